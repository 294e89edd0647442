"""Drives the files sample with the Automation API, on its generated SDK. The argument is an empty folder."""

import sys
from pathlib import Path

import pulumi
import pulumi_files as files
from pulumi import automation

folder = Path(sys.argv[1])
note = {"path": str(folder / "a.txt"), "content": "one"}


def program():
    file = files.File("note", **note)
    site = files.Site("site", root=str(folder), title=file.content)
    page = site.add_page(slug="about", body=file.size.apply(lambda size: f"{size} letters"))
    pulumi.export("about", page.path)


def up(**options):
    return {op: count for op, count in stack.up(**options).summary.resource_changes.items() if op != "same"}


def on_disk():
    return {path.name: path.read_text() for path in folder.iterdir()}


stack = automation.create_stack("automated", project_name="files-test", program=program)
assert stack.preview().change_summary == {"create": 5}
assert on_disk() == {}

assert stack.up().outputs["about"].value == str(folder / "about.html")
assert on_disk() == {"a.txt": "one", "index.html": "one", "about.html": "3 letters"}
assert up(expect_no_changes=True) == {}

note["content"] = "three"
assert up() == {"update": 4}
note["path"] = str(folder / "b.txt")
assert up() == {"replace": 1}
expected = {"b.txt": "three", "index.html": "three", "about.html": "5 letters"}
assert on_disk() == expected

(folder / "about.html").write_text("drift")
assert stack.refresh().summary.resource_changes["update"] == 1
assert up() == {"update": 1}
assert on_disk() == expected

stack.destroy()
assert on_disk() == {}
