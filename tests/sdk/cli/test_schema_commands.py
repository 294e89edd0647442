import json
import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from purvey._cli import check, diff, docs
from tests.support.engine_tools import ROOT

COMMANDS = {"check": check.command, "diff": diff.command, "docs": docs.command}
MANUAL = (ROOT / "docs/reference/schema-tools.md").read_text("utf-8")


def run(line):
    name, *arguments = shlex.split(line)
    return CliRunner().invoke(COMMANDS[name], arguments, catch_exceptions=False)


@pytest.fixture(autouse=True)
def manual_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in re.findall(r"`(\w+\.yaml)`:\n\n```yaml\n(.*?)```", MANUAL, re.DOTALL):
        Path(name).write_text(text)


def test_the_manual_shows_what_the_commands_print():
    shown = re.findall(r"^\$ purvey (.*)\n((?:[^$`].*\n)*)", MANUAL, re.MULTILINE)
    results = [run(line) for line, _ in shown]
    assert [result.output for result in results] == [output for _, output in shown]
    assert [result.exit_code for result in results] == [0, 1, 1, 0, 0, 0]


def test_warnings_and_harmless_changes_succeed():
    Path("next.yaml").write_text(Path("v1.yaml").read_text() + "license: MIT\nlicence: MIT\n")
    checked, compared = run("check next.yaml"), run("diff v1.yaml next.yaml")
    assert (checked.exit_code, checked.output.splitlines()[-1]) == (0, "0 errors, 1 warning")
    assert (compared.exit_code, compared.output) == (0, "harmless: #/license: added\n0 breaking, 1 harmless\n")


def test_diff_as_json():
    result = run("diff v1.yaml v2.yaml --json")
    assert result.exit_code == 1
    assert json.loads(result.output)["changes"][0] == {
        "breaking": True,
        "location": "#/resources/files:index:File/properties/size",
        "message": "now optional",
    }


@pytest.mark.parametrize("line", ["check bad.json", "diff v1.yaml bad.json", "docs bad.json --out out"])
@pytest.mark.parametrize("content", [None, "", "{", "[" * 5000], ids=["missing", "empty", "malformed", "nested"])
def test_an_unreadable_file_gets_one_line(line, content):
    if content is not None:
        Path("bad.json").write_text(content)
    result = run(line)
    assert result.exit_code == 2
    assert re.fullmatch(r"Error: bad\.json: .+\n", result.output)
    assert not Path("out").exists()


@pytest.mark.parametrize(("content", "place"), [("{}", "#/name"), ('{"name": "p", "types": []}', "#/types")])
def test_what_check_reports_the_others_refuse(content, place):
    Path("bad.json").write_text(content)
    checked, compared = run("check bad.json"), run("diff bad.json v1.yaml")
    assert (checked.exit_code, compared.exit_code) == (1, 2)
    assert checked.output.startswith(f"error: {place}: ")
    assert compared.output.startswith(f"Error: bad.json: {place}: ")


def test_docs_keeps_a_users_readme():
    Path("README.md").write_text("mine")
    result = run("docs v1.yaml --out .")
    assert (result.exit_code, result.output) == (2, "Error: would overwrite README.md; pass --force to allow that\n")
    assert (Path("README.md").read_text(), Path("provider.md").exists()) == ("mine", False)
