"""Prints the provider's schema, then creates, changes and deletes its resources in a temporary folder."""

import contextlib
import json
import tempfile
from pathlib import Path

from provider import File, Site, provider

from purvey.testing import Harness, Step

SIGNS = {"create": "+", "update": "~", "replace": "+-", "delete": "-", "same": ""}


def show(step: Step, depth: int = 1) -> None:
    changed = f" [{', '.join(sorted(step.changes))}]" if step.changes else ""
    outputs = " ".join(f"{key}={value!r}" for key, value in sorted(step.outputs.items()))
    print(f"{'  ' * depth}{SIGNS[step.action]:2} {step.action} {step.type} {step.name}{changed}: {outputs}")
    for child in step.children:
        show(child, depth + 1)


def report(title: str, *steps: Step) -> None:
    print(f"\n{title}")
    for step in steps:
        show(step)
    print("  on disk:", {path.name: path.read_text() for path in sorted(Path().iterdir())} or "nothing")


def run(harness: Harness) -> None:
    note = {"path": "note.txt", "content": "Hello"}
    report("Preview a file", harness.preview(File, note, name="note"))
    report("Create it", harness.up(File, note, name="note"))

    note["content"] = "Hello again"
    report("Change its content", harness.up(File, note, name="note"))
    note["path"] = "moved.txt"
    report("Change its path", harness.up(File, note, name="note"))

    Path("moved.txt").write_text("Edited by hand")
    report("Edit it by hand, and refresh", harness.refresh(File, name="note"))
    report("Put it right", harness.up(File, note, name="note"))

    site = harness.up(Site, {"root": ".", "title": "Home"}, name="site")
    report("Create a site, which is a component", site)
    page = harness.call(Site.add_page, {"slug": "about", "body": "About us"}, on=site)
    report(f"Call its method add_page, which returns {page.value!r}", *page.children)
    report("Change its title", harness.up(Site, {"root": ".", "title": "Welcome"}, name="site"))

    report("Destroy everything", harness.destroy(Site, name="site"), harness.destroy(File, name="note"))


if __name__ == "__main__":
    print("The schema, derived from samples/files/provider.py")
    print(json.dumps(provider.schema(), indent=2))
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), Harness(provider) as harness:
        run(harness)
