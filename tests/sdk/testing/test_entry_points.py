"""The ways into the kit: the demo, the sample's tests, the pytest fixtures and the manual's pages."""

import json
import os
import shlex
import shutil
import subprocess
import sys

import pytest

from purvey import Provider, testing
from tests.docs.pages import python_blocks
from tests.support import sdks
from tests.support.engine_tools import ROOT, find

SAMPLE = ROOT / "samples/files"


def run(*command, cwd, path=()):
    """With only the system's programs on PATH, and those in `path`."""
    env = os.environ | {"PATH": os.pathsep.join([*map(str, path), os.defpath]), "TMPDIR": str(cwd)}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def run_pytest(*arguments, **options):
    return run(
        sys.executable, "-m", "pytest", "-q", "-rs", "-c", os.devnull, "-p", "no:cacheprovider", *arguments, **options
    )


def test_the_demo_prints_the_schema_and_each_step_and_leaves_nothing(tmp_path):
    # A copy whose environment is set up already, so that the test installs nothing into the one in use.
    copy, empty = tmp_path / "copy", tmp_path / "empty"
    for folder in ("scripts", "samples/files"):
        shutil.copytree(ROOT / folder, copy / folder)
    for folder in (copy / ".venv/bin", empty):
        folder.mkdir(parents=True)
    for name in ("pyproject.toml", ".venv/pyproject.installed"):
        shutil.copy(ROOT / "pyproject.toml", copy / name)
    (copy / ".venv/bin/python").write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n')
    (copy / ".venv/bin/python").chmod(0o755)

    schema, *story = run(copy / "scripts/demo", cwd=empty).split("\n\n")
    assert set(json.loads(schema.partition("\n")[2])["resources"]) == {"files:index:File", "files:index:Site"}
    actions = [part.splitlines()[1].strip(" +-~").split()[0] for part in story]
    assert " ".join(actions) == "create create update replace update update create create update delete"
    assert "size=UNKNOWN" in story[0] and "on disk: nothing" in story[0]
    assert "'about.html': 'About us', 'index.html': 'Welcome'" in story[-2] and "on disk: nothing" in story[-1]
    assert list(empty.iterdir()) == []


def test_the_samples_own_tests_pass(tmp_path):
    assert "3 passed in" in run_pytest(cwd=shutil.copytree(SAMPLE, tmp_path / "files"))


def test_the_plugin_loads_none_of_the_kit_and_custom_resources_do_without_pulumi(tmp_path):
    script = """if True:
        import sys, purvey.testing._pytest
        print([name for name in sys.modules if name.startswith(("purvey.testing.", "grpc", "pulumi"))])
        from purvey.testing import *
        print("pulumi" in sys.modules)
    """
    assert run(sys.executable, "-c", script, cwd=tmp_path).splitlines() == ["['purvey.testing._pytest']", "False"]


@pytest.mark.engine
def test_the_manuals_tests_pass_under_pytest_and_the_stack_is_destroyed(pulumi_bin, tmp_path):
    first, *others = python_blocks(ROOT / "docs/reference/testing.md")
    (tmp_path / "provider.py").write_text(first)
    (tmp_path / "schema.json").write_text(run(sdks.BIN / "purvey", "schema", cwd=tmp_path))
    committed = "def test_committed():\n    check_schema(provider, 'schema.json')"
    (tmp_path / "test_page.py").write_text("\n".join(["from provider import *", *others, committed]))
    path = [pulumi_bin.parent, find("pulumi-language-yaml").parent]
    assert "7 passed in" in run_pytest("--basetemp", tmp_path / "temp", "test_page.py", cwd=tmp_path, path=path)
    state = json.loads((tmp_path / "temp/stack0/state/.pulumi/stacks/test/dev.json").read_text())
    assert not state["checkpoint"]["latest"].get("resources")


def test_the_guides_tests_pass_without_the_cli(tmp_path):
    *provider, tests = python_blocks(ROOT / "docs/how-to/write-a-resource.md")
    (tmp_path / "provider.py").write_text("\n".join(provider))
    (tmp_path / "test_provider.py").write_text(f"from provider import Api, User, UserArgs, provider\n{tests}")
    assert "2 passed in" in run_pytest(cwd=tmp_path)


def test_the_stack_fixture_skips_without_the_cli(request, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(pytest.skip.Exception, match="the Pulumi CLI is not on PATH"):
        request.getfixturevalue("purvey_stack")
    with pytest.raises(FileNotFoundError, match="cannot find the Pulumi CLI as 'pulumi'"):
        testing.Stack(tmp_path)


@pytest.mark.engine
def test_a_stack_says_what_went_wrong(pulumi_bin, tmp_path):
    with testing.Stack(tmp_path, pulumi=pulumi_bin) as stack:
        with pytest.raises(FileNotFoundError, match=r"absent\.py is not a file"):
            stack.install(Provider("absent"), "absent.py")
        with pytest.raises(AssertionError, match=r"(?s)the CLI exited with [1-9].*nonsense"):
            stack.cli("nonsense")
        with pytest.raises(AssertionError, match="the CLI exited with 0"):
            stack.cli("version", fails=True)
    with pytest.raises(LookupError, match="no diff of a resource named 'a'"):
        testing.Run("", []).diff("a")
