import json
import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from purvey._cli import main
from tests.codegen.from_schema.cases import KEPT, schema
from tests.codegen.from_schema.round_trip import RoundTrip
from tests.docs.pages import blocks
from tests.support.engine_tools import ROOT

MANUAL = (ROOT / "docs/reference/from-schema.md").read_text("utf-8")


def run(line):
    return CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)  # So that what loading a TARGET adds is undone.
    Path("shop.yaml").write_text(blocks(MANUAL, "yaml")[0])
    return Path("shop/__main__.py")


def test_the_manual_shows_what_is_printed_and_written(shop):
    shown = re.findall(r"^\$ purvey (.*)\n((?:[^$`].*\n)*)", MANUAL, re.MULTILINE)
    results = [run(line) for line, _ in shown]
    assert [result.output for result in results] == [output for _, output in shown]
    assert [result.exit_code for result in results] == [0, 0]
    assert f"```python\n{shop.read_text()}```" in MANUAL


def test_filled_in_handlers_are_overwritten_only_with_force(shop):
    run("from-schema shop.yaml --out shop")
    generated = shop.read_text()
    shop.write_text("mine")
    refused = run("from-schema shop.yaml --out shop")
    assert (refused.exit_code, shop.read_text()) == (2, "mine")
    assert refused.output == f"Error: would overwrite {shop}; pass --force to allow that\n"
    assert run("from-schema shop.yaml --out shop --force").exit_code == 0
    assert shop.read_text() == generated


@pytest.mark.parametrize("text", [None, "", "{", "[]", "{}", '{"name": "p", "resources": 1}', "[" * 100])
def test_a_bad_file_gets_one_line_and_nothing_is_written(shop, text):
    if text is not None:
        Path("bad.json").write_text(text)
    result = run("from-schema bad.json --out shop")
    assert (result.exit_code, result.output.count("\n"), shop.parent.exists()) == (2, 1, False)
    assert result.output.startswith("Error: bad.json: ")


@pytest.mark.engine
def test_the_engine_runs_a_generated_provider_once_a_handler_is_filled_in(stack, tmp_path):
    edits = ("defaults", "enum names and aliases", "config types declared twice", "methods", "discriminator")
    document = schema(*(KEPT[name] for name in edits), {"resources p:index:Box inputProperties d default": "get"})
    # The engine finds no plugin whose name is one letter.
    result = RoundTrip(json.loads(re.sub(r'\bp(?=[:"])', "toys", json.dumps(document))), tmp_path)
    (stack.project / "schema.json").write_text(json.dumps(result.schema))
    assert stack.cli("schema", "check", "schema.json") == ""

    stack.install("toys", tmp_path / "__main__.py", version="1.0.0")
    stack.yaml({"box": {"type": "toys:Box", "properties": {"label": "toys"}}}, outputs={"label": "${box.label}"})
    assert "NotImplementedError" in stack.up(fails=True).text

    create = "args: BoxArgs) -> BoxState:\n        "
    body = 'return BoxState(id="1", label=f"{args.label} {args.c} {args.d.name}")'
    (tmp_path / "__main__.py").write_text(result.source.replace(f"{create}raise NotImplementedError", create + body))
    stack.install("toys", tmp_path / "__main__.py", version="1.0.0")
    stack.up()
    assert stack.outputs() == {"label": 'toys say "hi" GET'}
