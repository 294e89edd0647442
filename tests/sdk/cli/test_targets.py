import json

import pytest
from click.testing import CliRunner

from purvey._cli import main
from tests.sdk.cli.support import MAIN, TINY, purvey, refusal, write

PACKAGE = {"pkg/__init__.py": "", "pkg/core.py": TINY}
FORMS = {
    "a file": ({"a/my-provider.py": TINY}, ["a/my-provider.py"]),
    "a file that serves with no guard": ({"p.py": TINY + "print('hello')\nprovider.main()"}, ["p.py"]),
    "a file whose child process prints": ({"p.py": TINY + "import os\nos.system('echo hello')"}, ["p.py"]),
    "a folder": ({"ein Ördner/p.py": TINY + MAIN, "ein Ördner/other.py": "raise SystemExit"}, ["ein Ördner"]),
    "a folder with a folder named like a module": ({"p.py": TINY, "old.py/notes.txt": ""}, []),
    "the current folder": (PACKAGE | {"__main__.py": "from pkg.core import provider" + MAIN}, []),
    "an attribute": (PACKAGE, ["pkg.core:provider"]),
}


@pytest.mark.parametrize(("files", "target"), FORMS.values(), ids=FORMS)
def test_schema_of_every_form_of_target(tmp_path, files, target):
    schema = json.loads(purvey("schema", *target, cwd=write(tmp_path, files)).stdout)
    assert (schema["name"], schema["version"]) == ("tiny", "1.2.0")
    size = schema["resources"]["tiny:index:Thing"]["inputProperties"]["size"]
    assert size == {"type": "integer", "description": "How big it is."}


MISTAKES = {
    "missing": ({}, "nowhere", "nowhere does not exist"),
    "not Python": ({"a.txt": ""}, "a.txt", "a.txt is not a Python file"),
    "empty folder": ({}, ".", "no file in it calls provider.main()"),
    "ambiguous folder": (
        {"a.py": TINY + MAIN, "b.py": TINY + MAIN},
        ".",
        "several files could hold the provider: a.py, b.py",
    ),
    "no provider": ({"a.py": ""}, "a.py", "has no Provider at its top level"),
    "two providers": ({"a.py": TINY + "other = Provider('other')"}, "a.py", "has 2 Providers"),
    "wrong attribute": ({"a.py": TINY}, "a:Thing", "a:Thing is not a purvey.Provider"),
    "missing module": ({}, "absent:provider", "No module named 'absent'"),
    "crash": ({"a.py": "\n1 / 0"}, "a.py", 'a.py", line 2'),
    "not JSON": ({"a.py": TINY.replace("version=", "language={'go': {'a': {1}}}, version=")}, "a.py", "JSON"),
    "not UTF-8": ({"a.py": TINY.replace("How big", r"\ud800")}, "a.py", "surrogates not allowed"),
    "a call of Secret": ({"a.py": "from purvey import Secret\nSecret()"}, "a.py", "write Secret[str]"),
    "bad definition": ({"a.py": TINY.replace("size: int", "urn: int")}, "a.py", "ThingArgs.urn"),
}


@pytest.mark.parametrize(("files", "target", "reason"), MISTAKES.values(), ids=MISTAKES)
def test_a_bad_target_is_refused(tmp_path, files, target, reason):
    assert reason in refusal("schema", target, cwd=write(tmp_path, files))


def test_a_schema_file_with_another_ending_is_told_the_endings(tmp_path):
    assert "must end in .json, .yaml or .yml" in refusal("check", "a.txt", cwd=write(tmp_path, {"a.txt": "{}"}))


def test_a_missing_file_with_another_ending_is_told_the_endings(tmp_path):
    message = refusal("from-schema", "nope.txt", "--out", "out", cwd=tmp_path)
    assert "nope.txt does not exist; give a schema file (.json, .yaml or .yml), a Python file" in message


def test_check_diff_and_docs_take_targets(tmp_path):
    # Both have a module `core`, and each must get its own.
    entry = "from core import provider" + MAIN
    versions = {"old/core.py": TINY, "new/core.py": TINY.replace("size: int", "size: str")}
    write(tmp_path, versions | {"old/__main__.py": entry, "new/__main__.py": entry})
    assert "0 errors" in purvey("check", cwd=tmp_path / "old").stdout
    assert "size" in purvey("diff", "old", "new", cwd=tmp_path, status=1).stdout
    (tmp_path / "old.json").write_text(purvey("schema", "old", cwd=tmp_path).stdout)
    purvey("diff", "old.json", "old", cwd=tmp_path)
    purvey("docs", "core:provider", "--out", "pages", cwd=tmp_path / "old")
    assert any("How big it is." in page.read_text() for page in (tmp_path / "old/pages").rglob("*.md"))


@pytest.mark.parametrize("name", ["new", "schema", "check", "diff", "docs", "build", "dev"])
def test_help(name):
    result = CliRunner().invoke(main, [name, "--help"])
    assert result.exit_code == 0
    assert ("NAME" if name == "new" else "module:attribute") in result.output
