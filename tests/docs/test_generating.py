"""Follows the two pages that generate a provider, as a reader would."""

import json
import os
import runpy
import shlex
import sys

import yaml

from purvey.testing import Harness, check_lifecycle
from tests.docs.pages import DOCS, blocks, commands
from tests.sdk.cli.support import purvey
from tests.support.json_server import json_server


def assert_prints(block, folder):
    shown = commands(block)
    assert len(shown) == block.count("$ ")
    for command, lines in shown:
        program, *arguments = shlex.split(command)
        assert program == "purvey"
        assert purvey(*arguments, cwd=folder).stdout.replace(os.sep, "/") == "".join(f"{line}\n" for line in lines)


def test_from_a_schema(tmp_path):
    page = (DOCS / "reference/from-schema.md").read_text("utf-8")
    [schema], [console] = blocks(page, "yaml"), blocks(page, "console")
    (tmp_path / "shop.yaml").write_text(schema)
    assert_prints(console, tmp_path)

    main = tmp_path / "shop/__main__.py"
    source = main.read_text().replace("class ShelfArgs", "SHELVES = {}\n\n\nclass ShelfArgs")
    for body in (
        'return SHELVES.setdefault(str(args.aisle), ShelfState(id=str(args.aisle), door_code="open sesame"))',
        "return SHELVES.get(id)",
        "return SHELVES[id]",
        "SHELVES.pop(id, None)",
    ):
        assert "raise NotImplementedError" in source
        source = source.replace("raise NotImplementedError", body, 1)
    main.write_text(source)
    assert_prints(console[console.index("$ purvey diff") :], tmp_path)

    steps = [{"aisle": 1}, {"aisle": 1, "size": "xl"}, {"aisle": 2}]
    check_lifecycle(runpy.run_path(str(main))["provider"], "shop:stock:Shelf", steps)


def test_from_openapi(tmp_path, monkeypatch):
    page = (DOCS / "how-to/generate-from-openapi.md").read_text("utf-8")
    [document, guessed, corrected, program], [generate, again] = blocks(page, "yaml"), blocks(page, "console")
    (tmp_path / "notes.yaml").write_text(document)
    assert_prints(generate, tmp_path)

    plan = tmp_path / "notes/plan.yaml"
    assert guessed in plan.read_text()
    plan.write_text(plan.read_text().replace(guessed, corrected))
    assert_prints(again, tmp_path)

    note = {}

    def answer(method, path, headers, body):
        if method == "DELETE":
            note.clear()
            return 204, b""
        if body:
            note.update(id=1, title=body["title"], body=body["text"])
        return 201 if method == "POST" else 200 if note else 404, json.dumps(note).encode()

    monkeypatch.syspath_prepend(tmp_path / "notes")
    [declared] = yaml.safe_load(program)["resources"].values()
    token, inputs = declared["type"], declared["properties"]
    try:
        provider = runpy.run_path(str(tmp_path / "notes/__main__.py"))["provider"]
        with json_server(answer) as url, Harness(provider, config={"base_url": url}) as harness:
            assert harness.up(token, inputs).state.note_id == 1
            note["body"] = "Bread"
            assert harness.refresh(token).state.text == "Bread"
            harness.up(token, inputs)
            assert note == {"id": 1, "title": "Shopping", "body": "Milk"}
    finally:
        for name in [name for name in sys.modules if name.partition(".")[0] == "notes_provider"]:
            del sys.modules[name]
