"""Through the real engine: a live object is never deleted, and an object with an ID is never lost."""

import subprocess
from pathlib import Path

import pytest

from tests.support import sdks

pytestmark = pytest.mark.engine

SOURCE = Path(__file__).with_name("store.py")


@pytest.fixture
def store(stack, tmp_path):
    stack.env["STORE"] = str(tmp_path)
    stack.install("store", SOURCE)
    return lambda: {file.name: file.read_text() for file in tmp_path.iterdir()}


def file(options=None, **properties):
    return {"type": "store:File", "properties": {"name": "web", **properties}, "options": options or {}}


def test_an_object_outlives_each_of_its_old_records(stack, store):
    stack.yaml({"a": file()})
    stack.up()

    stack.up("--replace", stack.stored()["a"]["urn"])
    assert [*store()] == ["web"]

    stack.yaml({"b": file(zone="south")})
    assert "stays, because the resource 'b' holds it" in stack.up().text

    stack.yaml({"c": file({"import": "web"}, zone="south")})
    assert stack.up().changes == {"c": "import", "b": "delete"}

    # The old record is left for a later run to delete.
    stack.yaml(
        {"c": file({"deleteBeforeReplace": False}), "bad": file({"dependsOn": ["${c}"]}, name="x", zone="nowhere")}
    )
    stack.up(fails=True)
    stack.yaml({"c": file()})
    assert "stays, because its replacement holds it" in stack.up().text

    # The old record is deleted by the process of its own provider.
    stack.yaml({"other": {"type": "pulumi:providers:store"}, "d": file({"provider": "${other}"})})
    assert "stays, because the resource 'd' holds it" in stack.up().text
    assert store() == {"web": "ready "}

    stack.yaml({"other": {"type": "pulumi:providers:store"}, "d": file({"provider": "${other}"}, zone="west")})
    assert stack.up().steps[0][0] == "delete-replaced" and store() == {"web": "ready west"}
    stack.destroy()
    assert store() == {}
    assert [path for path in Path(stack.env["PULUMI_HOME"], "purvey").rglob("*") if path.is_file()] == []


@pytest.mark.parametrize("victim", ["provider", "cli", "interrupts"])
def test_the_run_after_a_kill_finishes_the_same_object(stack, store, victim):
    stack.yaml({"a": {"type": "store:File"}})
    stack.cli("stack", "ls")  # The first command creates the stack.
    stack.env["TROUBLE"] = victim
    # The output goes nowhere, since a pipe would stay open in the processes that outlive the CLI.
    command = ["pulumi", "up", "--yes", "--skip-preview", "--non-interactive"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    assert subprocess.run(command, cwd=stack.project, env=stack.env, timeout=240, **quiet).returncode
    del stack.env["TROUBLE"]
    [name] = store()
    stack.cli("cancel", "--yes")
    stack.up()
    assert store() == {name: "ready "} and stack.stored()["a"]["id"] == name


def test_a_pool_runs_and_a_resource_with_no_inputs_survives_a_refresh(stack, store):
    stack.yaml({"key": {"type": "store:Key"}})
    stack.up()
    stack.refresh()
    assert stack.stored()["key"]["id"] == "14" and stack.preview().changes == {}


RETRIED = """
    import pulumi
    import pulumi_store as store

    again = pulumi.ErrorHook("again", lambda failure: len(failure.errors) < 3)
    store.File("a", name="web", opts=pulumi.ResourceOptions(hooks=pulumi.ResourceHookBinding(on_error=[again])))
    pulumi.export("exists", [store.Key.exists("14", zone=zone) for zone in ("north", "south")])
"""


def test_a_failed_retry_keeps_the_resource_and_exists_is_a_lookup(stack, store, gensdk, tmp_path_factory):
    site = sdks.install_python(gensdk, tmp_path_factory.mktemp("sdk"), sdks.schema_of(SOURCE, env=stack.env))
    stack.python(RETRIED, site)
    stack.env["TROUBLE"] = "update"
    stack.up(fails=True)
    assert stack.stored()["a"]["id"] == "web"
    del stack.env["TROUBLE"]
    assert stack.up().changes == {"a": "update"} and stack.outputs() == {"exists": [True, False]}
