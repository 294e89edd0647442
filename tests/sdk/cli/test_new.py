import json
import os
import shutil
import subprocess
import sys
import zipfile

import pytest
import yaml
from click.testing import CliRunner

from purvey._cli import main, origin
from tests.sdk.cli.support import MAIN, TINY, activated, purvey, shell, write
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


def test_the_first_saved_stack_is_what_its_script_writes_and_its_test_sees_a_lost_child(tmp_path):
    new("My_Cloud-2")
    folder = tmp_path / "My_Cloud-2"
    options = {"cwd": folder, "env": os.environ | {"PYTHONPATH": str(folder)}, "capture_output": True, "text": True}
    subprocess.run([sys.executable, "tests/stacks/save.py", "0.2.0"], check=True, **options)
    assert (folder / "tests/stacks/0.2.0.json").read_text() == (folder / "tests/stacks/0.1.0.json").read_text()

    code = folder / "my_cloud_2_provider/__init__.py"
    # The size must change, because Python reuses the bytecode of a file that has the same size and second.
    code.write_text(code.read_text().replace("}-cover", "}-front-page"))
    tested = subprocess.run([sys.executable, "-m", "pytest", "-k", "upgrades"], **options)
    assert "2 failed" in tested.stdout and "diary-cover (My_Cloud-2:index:Note) would be deleted" in tested.stdout


def test_only_an_empty_folder_or_a_fresh_clone_is_filled(tmp_path):
    write(tmp_path, {"taken/notes.txt": "mine", "file": "mine", "clone/.git/HEAD": ""})
    assert "taken exists and is not empty" in new("taken").output
    assert new("file").exit_code == 2
    assert [path.name for path in (tmp_path / "taken").iterdir()] == ["notes.txt"]
    assert (tmp_path / "file").read_text() == "mine"
    assert new("clone").exit_code == 0


def test_the_steps_make_an_environment_when_the_tools_are_not_on_path(monkeypatch):
    monkeypatch.setenv("PATH", os.defpath)
    assert 'activate\n    pip install -e ".[dev]"\n    pytest' in new("acme").output


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
def test_the_workflow_passes_actionlint(tmp_path):
    new("acme")
    run("actionlint", tmp_path / "acme/.github/workflows/release.yml")


def run_step(folder, name, tag, tools):
    """Runs a step of the release job as GitHub does. `tools` defines shell functions in place of its programs."""
    steps = yaml.safe_load((folder / ".github/workflows/release.yml").read_text())["jobs"]["release"]["steps"]
    [script] = [step["run"] for step in steps if step.get("name", "").startswith(name)]
    env = activated() | {"GITHUB_REF_NAME": tag, "RUNNER_TEMP": str(folder.parent)}
    command = ["bash", "-eo", "pipefail", "-c", f"{tools}\n{script}"]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)


@pytest.mark.tool
@pytest.mark.parametrize(("tag", "early"), [("v1.0.0", "false"), ("v1.0.0-rc.1", "true"), ("v1.0.0+a-b", "false")])
def test_the_workflow_attaches_everything_and_marks_a_pre_release(tmp_path, tag, early):
    new("acme")
    write(tmp_path / "acme/dist", {"a.tar.gz": "", "schema.json": ""})
    words = run_step(tmp_path / "acme", "Publish", tag, 'gh() { echo "$@"; }').stdout.split()
    assert words[:5] == ["release", "create", tag, "dist/a.tar.gz", "dist/schema.json"]
    assert f"--prerelease={early}" in words


@pytest.mark.tool
@pytest.mark.parametrize(
    ("released", "tag", "diff", "last", "passes"),
    [
        ("", "v0.1.0", 1, None, True),
        ("v1.9.0 v1.10.0 nightly", "v1.11.0", 0, "v1.10.0", True),
        ("v1.9.0 v1.10.0", "v1.11.0-rc.1", 1, "v1.10.0", False),
        ("v2.0.0 v1.2.0", "v1.2.1", 1, "v1.2.0", False),
        ("v1.2.0", "v2.0.0", 1, "v1.2.0", True),
        ("v1.2.0", "v2.0.0", 2, "v1.2.0", False),
        ("v0.1.0", "v0.1.1", 1, "v0.1.0", False),
        ("v0.1.0", "v0.2.0", 1, "v0.1.0", True),
    ],
)
def test_the_workflow_lets_only_a_new_series_break(tmp_path, released, tag, diff, last, passes):
    new("acme")
    tools = f"""
    gh() {{ if [[ $2 == list ]]; then printf '%s\\n' {released}; else echo "$3"; fi; }}
    purvey() {{ return {diff}; }}
    """
    done = run_step(tmp_path / "acme", "Compare", tag, tools)
    assert (done.stdout.strip() or None, done.returncode == 0, done.stderr) == (last, passes, "")


def test_the_project_has_what_pulumi_needs_to_add_a_package(tmp_path):
    new("acme")
    options = yaml.safe_load((tmp_path / "acme/PulumiPlugin.yaml").read_text())["runtime"]["options"]
    assert options == {"toolchain": "pip", "virtualenv": ".venv"}
    assert "-e ." in (tmp_path / "acme/requirements.txt").read_text().splitlines()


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
    assert {path.as_posix() for path in templates} <= set(packed)


@pytest.mark.engine
@pytest.mark.language_host
@pytest.mark.skipif(not shutil.which("pulumi-language-python"), reason="pulumi-language-python is not on PATH")
def test_the_project_is_a_source_plugin(tmp_path, stack):
    new("acme")
    shutil.copy(tmp_path / "acme/example/Pulumi.yaml", stack.project)
    steps = ["pulumi stack init dev", f"pulumi package add '{tmp_path / 'acme'}'", "pulumi up --yes"]
    shell(steps, stack.project, activated(stack.env))
    assert (stack.project / "notes/diary/cover.txt").read_text() == "A shopping list of 4 words"


CRATE = """

import pulumi_tiny


@provider.component
class Crate(Component[NotebookArgs]):
    size: Output[int]

    def construct(self, args: NotebookArgs) -> None:
        self.size = pulumi_tiny.Thing("inner", size=7).size
"""


@pytest.mark.engine
@pytest.mark.language_host
@pytest.mark.skipif(not shutil.which("pulumi-language-python"), reason="pulumi-language-python is not on PATH")
def test_another_package_is_added_inside_the_project_and_built_into_the_plugin(tmp_path, stack):
    new("acme")
    project, outside = tmp_path / "acme", tmp_path / "outside"
    run(sys.executable, "-m", "venv", "--without-pip", outside)
    before = set(outside.rglob("*"))
    tiny = stack.install("tiny", write(tmp_path, {"tiny.py": TINY + MAIN}) / "tiny.py", "1.2.0")
    env = stack.env | {"PATH": f"{outside / 'bin'}{os.pathsep}{stack.env['PATH']}"}
    shell([f"pulumi package add '{tiny}'"], project, env)
    assert set(outside.rglob("*")) == before

    module = project / "acme_provider/__init__.py"
    module.write_text(module.read_text() + CRATE)
    steps = [". .venv/bin/activate", 'pip install -e ".[dev]"', "purvey build"]
    shell([*steps, "pulumi plugin install resource acme 0.1.0 --file dist/*"], project, env)
    shutil.rmtree(project)
    crate = {"type": "acme:index:Crate", "properties": {"folder": "a", "title": "b"}}
    stack.yaml({"crate": crate}, outputs={"size": "${crate.size}"})
    stack.up()
    assert stack.outputs() == {"size": 7}
    assert stack.stored()["inner"]["type"] == "tiny:index:Thing"
