import json
import os
import shutil
import sys
import zipfile

import pytest
import yaml
from click.testing import CliRunner

from purvey._cli import main, origin
from purvey._cli.shipping.archives import PLATFORMS
from tests.cli.support import activated, purvey, shell, write
from tests.support.engine_tools import ROOT
from tests.support.sdks import run


def new(name):
    return CliRunner().invoke(main, ["new", "--", name])


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        *((name, "ASCII letter first") for name in ("", "9lives", "-x", "my thing", "café", "../up", "a.b", "ab\n")),
        ("x", "one letter"),
        ("acme-", "ends in '-'"),
        ("pulumi", "reserves"),
        ("class", "Python keyword"),
        ("a" * 65, "64 characters"),
    ],
)
def test_an_unusable_name_is_refused(tmp_path, name, reason):
    result = new(name)
    assert result.exit_code == 2
    assert reason in result.output
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", ["json", "My_Cloud-2"])
def test_an_awkward_name_works(tmp_path, name):
    assert new(name).exit_code == 0
    schema = json.loads(purvey("schema", cwd=tmp_path / name).stdout)
    assert set(schema["resources"]) == {f"{name}:index:Note", f"{name}:index:Notebook"}
    assert set(schema["functions"]) == {f"{name}:index:Notebook/addPage"}


def test_only_an_empty_folder_or_a_fresh_clone_is_filled(tmp_path):
    write(tmp_path, {"taken/notes.txt": "mine", "file": "mine", "clone/.git/HEAD": ""})
    assert "taken exists and is not empty" in new("taken").output
    assert new("file").exit_code == 2
    assert [path.name for path in (tmp_path / "taken").iterdir()] == ["notes.txt"]
    assert (tmp_path / "file").read_text() == "mine"
    assert new("clone").exit_code == 0


def test_the_steps_make_an_environment_when_the_tools_are_not_on_path(monkeypatch):
    monkeypatch.setenv("PATH", os.defpath)
    assert '. .venv/bin/activate\n    pip install -e ".[dev]"\n    pytest' in new("acme").output


def test_the_workflow_builds_for_platforms_that_pulumi_knows(tmp_path):
    new("acme")
    job = yaml.safe_load((tmp_path / "acme/.github/workflows/release.yml").read_text())["jobs"]["build"]
    assert {entry["platform"] for entry in job["strategy"]["matrix"]["include"]} == set(PLATFORMS) - {"windows-arm64"}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (None, "purvey==0.3.0"),
        ({"url": "file:///a%20b/purvey", "dir_info": {"editable": True}}, "purvey @ file:///a%20b/purvey"),
        (
            {"url": "https://example.com/r", "vcs_info": {"vcs": "git", "commit_id": "abc"}, "subdirectory": "x"},
            "purvey @ git+https://example.com/r@abc#subdirectory=x",
        ),
    ],
)
def test_the_project_depends_on_this_copy(tmp_path, monkeypatch, source, expected):
    record = {"direct_url.json": json.dumps(source)} if source else {}
    write(tmp_path / "purvey-0.3.0.dist-info", {"METADATA": "Name: purvey\nVersion: 0.3.0\n"} | record)
    monkeypatch.syspath_prepend(tmp_path)
    assert origin.purvey_requirement() == expected


def test_the_wheel_has_the_templates(tmp_path):
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT)
    packed = zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist()
    templates = [path.relative_to(ROOT / "codegen") for path in ROOT.glob("codegen/purvey_codegen/new/templates/*")]
    assert templates
    assert set(map(str, templates)) <= set(packed)


@pytest.mark.engine
@pytest.mark.language_host
@pytest.mark.skipif(not shutil.which("pulumi-language-python"), reason="pulumi-language-python is not on PATH")
def test_the_project_is_a_source_plugin(tmp_path, stack):
    new("acme")
    shutil.copy(tmp_path / "acme/example/Pulumi.yaml", stack.project)
    steps = ["pulumi stack init dev", f"pulumi package add '{tmp_path / 'acme'}'", "pulumi up --yes"]
    shell(steps, stack.project, activated(stack.env))
    assert (stack.project / "notes/diary/cover.txt").read_text() == "A shopping list of 4 words"
