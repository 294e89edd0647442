"""Config changes, new provider releases and stacks of earlier formats, with the real engine."""

import json
from pathlib import Path

import pytest

from tests.support.stack import is_secret

pytestmark = pytest.mark.engine


def test_config_clients_and_functions(cloud):
    stack = cloud.stack
    patience = {"fn::invoke": {"function": "cloud:patience", "arguments": {}}}
    stack.yaml({"web": cloud.resource()}, outputs={"patience": patience})
    del stack.env["CLOUD_FOLDER"]
    assert "pulumi config set cloud:folder" in stack.preview(fails=True).text

    stack.env |= {"CLOUD_FOLDER": str(cloud.folder), "CLOUD_TOKEN": "first-token"}
    stack.configure("cloud:retries", "[1, 2]")
    stack.up()
    assert stack.outputs() == {"patience": {"result": 3}} and (cloud.folder / "closed").exists()

    stack.env["CLOUD_TOKEN"] = "rotated-token"
    stack.configure("cloud:retries", "[5]")
    stack.yaml({"web": cloud.resource(), "db": cloud.resource()}, outputs={"patience": patience})
    assert stack.up().changes == {"db": "create"}
    assert cloud.calls() == ["create web with first-token", "create db with rotated-token"]
    assert stack.outputs() == {"patience": {"result": 5}}
    assert "-token" not in stack.everything_stored() and "folder" not in stack.stored()["default"]["inputs"]

    stack.configure("cloud:region", "south")
    assert stack.preview().changes == {"web": "replace", "db": "replace"}


def test_a_new_release_migrates_and_replaces_nothing_and_the_old_one_then_refuses(cloud):
    stack = cloud.stack

    def program(version, **disk):
        options = {"version": version}
        resources = {"disk": cloud.resource("Disk", options, **disk), "web": cloud.resource(options=options)}
        resources["topic"] = cloud.resource("Topic", options | {"ignoreChanges": ["partitions"]}, name=f"v{version}")
        stack.yaml(resources, outputs={"size": "${disk.sizeMb}"} if "sizeMb" in disk else {})

    key = {"fn::secret": "a short key"}
    program("1.0.0", sizeGb=2, key=key)
    stack.up()
    cloud.release(2)
    program("2.0.0", sizeMb=2048, passphrase=key)
    assert stack.up().changes == {"disk": "update", "topic": "update"}
    assert [stack.stored()["topic"][side]["partitions"] for side in ("inputs", "outputs")] == [1000, 1000]
    assert stack.outputs() == {"size": 2048} and is_secret(stack.stored()["disk"]["outputs"]["passphrase"])
    stack.up("--expect-no-changes")

    cloud.release(1)
    program("1.0.0", sizeGb=2, key=key)
    assert "upgrade the provider" in stack.preview(fails=True).text


def test_a_stack_of_format_1_opens_whole(cloud):
    """The export was written by the first release, and must never be regenerated."""
    stack, saved = cloud.stack, json.loads(Path(__file__).with_name("format_1.json").read_text())
    for id, fields in saved["cloud"].items():
        cloud.edit(id, **fields)
    cloud.release(2)
    stack.yaml(saved["program"])
    (stack.project / "export.json").write_text(json.dumps(saved["export"]))
    (stack.project / "Pulumi.dev.yaml").write_text(saved["settings"])
    stack.cli("stack", "import", "--file", "export.json")

    assert stack.preview().changes == {"half": "update", "link": "replace", "imported": "update"}
    stack.refresh()
    assert stack.up().changes == {"half": "update", "link": "replace", "imported": "update"}
    assert sorted(cloud.calls()) == ["delete link-link None", "resume half"]
    assert cloud.objects().keys() == saved["cloud"].keys()
    stack.destroy()
    assert cloud.objects() == {}
