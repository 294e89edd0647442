"""The files sample through the real engine, from YAML and from Python, and from installed copies of purvey."""

import hashlib
import hmac
import json
import os
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.support import sdks
from tests.support.engine_tools import ROOT
from tests.support.stack import UNKNOWN, is_secret

pytestmark = pytest.mark.engine

SAMPLE = ROOT / "samples/files/provider.py"
KEY = "a-signing-key-to-hide"


def test_pulumi_accepts_the_schema_and_the_plugin_serves_the_same(stack):
    schema = sdks.schema_of(SAMPLE.parent)
    (stack.project / "schema.json").write_text(json.dumps(schema))
    assert stack.cli("schema", "check", "schema.json") == ""
    served = json.loads(stack.cli("package", "get-schema", stack.install("files", SAMPLE)))
    assert served["resources"] == schema["resources"]


def yaml_program(stack, folder, name, content):
    stack.yaml(
        {
            "note": {"type": "files:File", "properties": {"path": str(folder / name), "content": content}},
            "site": {"type": "files:Site", "properties": {"root": str(folder), "title": "${note.size} letters"}},
        },
        variables={"signed": {"fn::invoke": {"function": "files:sign", "arguments": {"text": "hello"}}}},
        outputs={"index": "${site.index}", "signature": "${signed.hex}"},
    )


def test_a_yaml_program_takes_a_file_through_its_whole_life(stack, tmp_path):
    stack.install("files", SAMPLE)
    stack.configure("files:signingKey", KEY, "--secret")
    yaml_program(stack, tmp_path, "a.txt", "one")

    preview = stack.preview()
    assert preview.changes == {"note": "create", "site": "create", "site-index": "create"}
    assert preview.planned("note") == {"path": str(tmp_path / "a.txt"), "content": "one", "size": UNKNOWN}
    assert list(tmp_path.iterdir()) == []

    stack.up()
    assert (tmp_path / "index.html").read_text() == "3 letters"
    signature = hmac.new(KEY.encode(), b"hello", hashlib.sha256).hexdigest()
    assert stack.outputs() == {"index": str(tmp_path / "index.html"), "signature": signature}
    stored = stack.stored()
    assert stored["site-index"]["parent"] == stored["site"]["urn"]
    assert stored["site-index"]["provider"] == stored["note"]["provider"]
    assert stored["site-index"]["propertyDependencies"]["content"] == [stored["note"]["urn"]]
    assert is_secret(stored["default"]["inputs"]["signingKey"])
    stack.up("--expect-no-changes")

    yaml_program(stack, tmp_path, "a.txt", "three")
    assert stack.up().changes == {"note": "update", "site": "update", "site-index": "update"}
    assert (tmp_path / "index.html").read_text() == "5 letters"

    yaml_program(stack, tmp_path, "b.txt", "three")
    assert stack.up().changes == {"note": "replace"}
    assert sorted(path.name for path in tmp_path.iterdir()) == ["b.txt", "index.html"]

    (tmp_path / "b.txt").write_text("drift")
    stack.refresh()
    assert stack.stored()["note"]["inputs"]["content"] == "drift"
    assert stack.up().changes == {"note": "update"}
    assert (tmp_path / "b.txt").read_text() == "three"

    stack.destroy()
    assert list(tmp_path.iterdir()) == []
    assert KEY not in stack.transcript + stack.everything_stored()


def automate(stack, gensdk, tmp_path):
    site = sdks.install_python(gensdk, tmp_path / "sdk", sdks.schema_of(SAMPLE))
    (tmp_path / "files").mkdir()
    script = Path(__file__).with_name("files_automation.py")
    sdks.run(sys.executable, script, tmp_path / "files", cwd=stack.project, env=stack.env | {"PYTHONPATH": str(site)})


def test_a_python_program_does_the_same_and_calls_the_method(stack, gensdk, tmp_path):
    stack.install("files", SAMPLE)
    automate(stack, gensdk, tmp_path)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_deploys_with_purvey_installed_outside_the_checkout(source, stack, gensdk, tmp_path):
    copy, venv, uv = tmp_path / "copy", tmp_path / "venv", sdks.BIN / "uv"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "__pycache__", "tests", "engine", "node_modules"))
    sdks.run(sys.executable, "-m", "venv", "--without-pip", venv)
    # The dependencies come from the tests' own environment, whose editable purvey a plain path does not activate.
    (next(venv.glob("lib/*/site-packages")) / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    python = venv / "bin/python"
    if source == "wheel":
        sdks.run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", cwd=copy)
        requirement = next(copy.glob("dist/*.whl"))
    else:
        author = ["-c", "user.name=tests", "-c", "user.email=tests@localhost"]
        for command in (["init"], ["add", "."], [*author, "commit", "--message", "Copy"]):
            sdks.run("git", *command, cwd=copy)
        requirement = f"git+{copy.as_uri()}"
    sdks.run(
        uv, "pip", "install", "--no-cache", "--no-index", "--no-deps", "--no-build-isolation", "-p", python, requirement
    )
    sample = shutil.copy(SAMPLE, tmp_path)
    shutil.rmtree(copy)

    where = "import purvey, purvey_codegen, purvey_proto, purvey_schema as s; print(purvey.__path__[0], s.__path__[0])"
    for folder in sdks.run(python, "-c", where, cwd=tmp_path).split():
        assert os.path.isfile(f"{folder}/py.typed") and folder.startswith(str(venv))
    assert json.loads(sdks.run(venv / "bin/purvey", "schema", sample)) == sdks.schema_of(SAMPLE)
    stack.install("files", sample, python=python)
    automate(stack, gensdk, tmp_path)
