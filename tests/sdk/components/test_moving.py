"""A stack deployed with Pulumi's `component_provider_host` stays as it is under purvey."""

import json
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support import sdks

pytestmark = pytest.mark.engine

SOURCE = Path(__file__).with_name("providers") / "classic.py"
FULL = {
    "displayName": "${source.region}",
    "replicas": 2,
    "tier": "paid",
    "routes": [{"urlPath": "/a", "note": "n"}, {"urlPath": "${source.id}"}],
    "labels": {"snake_case": "x", "camelCase": "${source.value}"},
    "password": {"fn::secret": "classic-password"},
    "anchor": "${source}",
}
RESOURCES = {
    "east": {"type": "pulumi:providers:other", "properties": {"region": "east"}},
    "source": {"type": "other:Thing", "properties": {"value": "v"}},
    "full": {"type": "classic:App", "properties": FULL, "options": {"providers": ["${east}"]}},
    "least": {"type": "classic:App", "properties": {"displayName": "d", "replicas": 1, "tier": "free", "routes": []}},
    "reader": {"type": "other:Thing", "properties": {"value": "${full.address.hostName} ${full.firstRegion}"}},
}


@pytest.fixture(scope="module")
def moved(kit_stack):
    stack = kit_stack()
    plugin = stack.install("classic", SOURCE)
    stack.yaml(RESOURCES)
    stack.env["CLASSIC_HOST"] = "pulumi"
    (stack.folder / "old.json").write_text(stack.cli("package", "get-schema", plugin))
    stack.up()
    stack.env["CLASSIC_HOST"] = "purvey"
    stack.install("classic", SOURCE)
    return SimpleNamespace(stack=stack, before=stack.stored())


def test_nothing_changes(moved):
    assert moved.stack.preview("--expect-no-changes").changes == {}
    assert moved.stack.up().changes == {}

    def essence(stored):
        keys = ("urn", "id", "parent", "provider", "inputs", "outputs")
        return {
            name: [sorted(found.get("dependencies", ())), *(masked(found.get(key)) for key in keys)]
            for name, found in stored.items()
        }

    assert essence(moved.stack.stored()) == essence(moved.before)
    assert moved.before["reader"]["inputs"] == {"value": "full-0 east"}
    assert "classic-password" not in moved.stack.everything_stored()


def masked(value):
    return json.loads(json.dumps(value), object_hook=lambda found: "secret" if "ciphertext" in found else found)


def test_the_schema_differs_only_as_documented(moved):
    command = [sdks.BIN / "purvey", "diff", moved.stack.folder / "old.json", SOURCE]
    lines = subprocess.run(command, env=moved.stack.env, capture_output=True, text=True).stdout.splitlines()
    assert [line.split()[1] for line in lines if line.startswith("breaking")] == [
        "#/resources/classic:index:App/inputProperties/anchor:",
        "#/types/classic:index:Tier/enum/0/name:",
        "#/types/classic:index:Tier/enum/1/name:",
    ]


def test_whole_numbers_and_dataclasses_arrive_as_the_manual_says(kit_stack):
    stack = kit_stack()
    stack.install("classic", SOURCE)
    counter = {"type": "classic:Counter", "properties": {"count": 3, "extra": {"size": 3}}}
    stack.yaml({"counter": counter, "label": {"type": "classic:Label", "properties": {"text": "t"}}})
    floats = '3.0 {"size": 3.0}'
    for host, expected in (("pulumi", [floats, floats, "dict"]), ("purvey", ['3 {"size": 3}', floats, "LabelArgs"])):
        stack.env["CLASSIC_HOST"] = host
        plan = stack.preview()
        assert [plan.planned(name)["value"] for name in ("counter-text", "counter-cured", "label-class")] == expected


def test_a_class_rewritten_as_a_component_keeps_its_resources_with_the_manuals_cures(kit_stack):
    stack = kit_stack()
    stack.install("classic", SOURCE)
    site = {"type": "classic:Site", "properties": {"title": "t"}, "options": {"providers": ["${east}"]}}
    stack.yaml({"east": RESOURCES["east"], "site": site})
    stack.env["CLASSIC_HOST"] = "pulumi"
    stack.up()

    stack.env["CLASSIC_HOST"] = "rewritten"
    plan = stack.preview()
    assert {name for step, name in plan.steps if step == "delete"} >= {"site", "page", "place", "stray"}
    stack.env["CLASSIC_HOST"] = "cured"
    assert stack.up().changes == {"site": "update"}  # Its inputs are now recorded.
    assert stack.stored()["place"]["inputs"] == {"value": "default-region"}
