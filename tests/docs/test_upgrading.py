"""For each change in the how-to on upgrades, made well and made badly, `check_upgrade` agrees with the engine."""

import re

import pytest

from purvey.testing import Harness, check_upgrade
from tests.docs.pages import DOCS, blocks

PAGE = (DOCS / "how-to" / "rename-a-field-or-a-type.md").read_text()
OLD, _, NEW, _, VOLUMES = blocks(PAGE, "python")
DISKS = """
from purvey import Model, Provider, Resource
provider = Provider("acme", version="1.0.0")

class DiskArgs(Model):
    size_gb: int

@provider.resource
class Disk(Resource[DiskArgs]):
    def create(self, args):
        return "disk-1", args
"""


def changed(old, new):
    assert old in NEW
    return NEW.replace(old, new)


def provider_of(code):
    module = {"__name__": "release"}
    exec(code, module)
    return module["provider"]


def install(stack, code, version):
    file = stack.folder / f"acme-{version}.py"
    file.write_text(f"{code}\nprovider.main()\n")
    stack.install("acme", file, version)
    return provider_of(code)


def export(stack):
    file = stack.folder / "export.json"
    stack.cli("stack", "export", "--show-secrets", "--file", str(file))
    return file


def verdicts(provider, saved, **options):
    """What `check_upgrade` says would happen to each resource that it objects to."""
    with pytest.raises(AssertionError) as failure:
        check_upgrade(provider, saved, **options)
    return dict(re.findall(r"^- (\S+) \(\S+\) would be (\w+)", str(failure.value), re.MULTILINE))


def program(stack, **properties):
    stack.yaml({"store": {"type": "acme:index:Store", "properties": properties}})


@pytest.fixture(scope="module")
def released(new_stack):
    """A stack of release 1.0.0, with its export and with the harness's file for the same program."""
    stack = new_stack()
    with Harness(install(stack, OLD, "1.0.0")) as harness:
        harness.up("acme:index:Store", {"team": "sales"}, name="store")
        harness.save(stack.folder / "saved.json")
    program(stack, team="sales")
    stack.up()
    return stack, [export(stack), stack.folder / "saved.json"]


@pytest.mark.engine
def test_an_input_with_no_marker_is_refused(released):
    stack, files = released
    provider = install(stack, changed('Annotated[Input[str], Renamed("team")]', "Input[str]"), "2.0.0")
    assert "team" in stack.preview(fails=True).text
    for file in files:
        assert verdicts(provider, file) == {"store": "refused"}
        check_upgrade(provider, file, edits={"store": {"team": None, "owner": "sales"}})


@pytest.mark.engine
def test_a_child_with_no_alias_is_deleted(released):
    stack, files = released
    provider = install(stack, changed(", opts=moved", ""), "2.0.0")
    assert stack.preview().changes == {"store-cache": "create", "store-tmp": "delete"}
    for file in files:
        assert verdicts(provider, file) == {"store-tmp": "deleted"}
        steps = check_upgrade(provider, file, allow=["store-tmp"])
        children = {step.name: step.action for step in steps[1:] if step.action != "same"}
        assert children == {"store-cache": "create", "store-tmp": "delete"}
    with pytest.raises(AssertionError) as failure:
        check_upgrade(provider, file)
    assert str(failure.value).replace(str(file), "1.0.0.json").split() == blocks(PAGE, "text")[0].split()


@pytest.mark.engine
def test_a_split_with_no_state_migration_creates_the_part_again(released):
    stack, files = released
    provider = install(stack, changed("state_migrations=[split]", ""), "2.0.0")
    assert stack.preview().steps == [("create", "store-files")]
    for file in files:
        steps = [(step.action, step.type) for step in check_upgrade(provider, file) if step.action != "same"]
        assert steps == [("create", "acme:index:Policy")]


@pytest.mark.engine
def test_a_split_that_makes_up_an_id_is_refused(released):
    stack, files = released
    provider = install(stack, changed("bucket | policy,", 'bucket | policy | {"id": "other"},'), "2.0.0")
    assert "cannot import" in stack.preview(fails=True).text
    for file in files:
        assert verdicts(provider, file) == {"store-files": "refused"}


@pytest.mark.engine
def test_the_release_on_the_page_changes_nothing_under_either_name(released):
    """This is the last test to use the stack, since it deploys."""
    stack, files = released
    provider = install(stack, NEW, "2.0.0")
    assert stack.preview().changes == {}
    program(stack, owner="sales")
    assert stack.up().changes == {}
    for file in [*files, export(stack)]:
        steps = check_upgrade(provider, file)
        assert [step.action for step in steps] == ["same"] * 4
    assert {step.urn for step in steps} <= {found["urn"] for found in stack._stored()}


@pytest.mark.engine
def test_a_disk_becomes_a_volume(stack):
    install(stack, DISKS, "1.0.0")
    stack.yaml({"data": {"type": "acme:index:Disk", "properties": {"sizeGb": 2}}})
    stack.up()
    saved, provider = export(stack), install(stack, VOLUMES.replace("storage", "provider"), "2.0.0")
    assert verdicts(provider, saved) == {"data": "refused"}
    (step,) = check_upgrade(provider, saved, edits={"data": {"size_gb": None, "size_mb": 2048}})
    assert (step.action, step.changes) == ("update", set())

    stack.yaml({"data": {"type": "acme:index:Volume", "properties": {"sizeMb": 2048}}})
    assert stack.up().changes == {"data": "update"}
    data = stack.stored()["data"]
    assert (data["type"], data["id"], data["outputs"]["sizeMb"]) == ("acme:index:Volume", "disk-1", 2048)


WIRED = """
from typing import Annotated
import pulumi
from purvey import Component, Model, Provider, Replace, Resource
provider = Provider("acme", version="1.0.0")

class DiskArgs(Model):
    label: Annotated[str, Replace()]

@provider.resource
class Disk(Resource[DiskArgs]):
    def create(self, args):
        return args.label, args

    def update(self, id, args, state):
        return args

@provider.component
class Store(Component[Model]):
    kept: pulumi.Output[str]
    url: pulumi.Output[str]

    def construct(self, args):
        first = Disk.new("first", label="first", opts=pulumi.ResourceOptions(replacement_trigger="v1"))
        Disk.new("second", label="second", opts=pulumi.ResourceOptions(replace_with=[first]))
        self.kept, self.url = pulumi.Output.from_input("kept"), pulumi.Output.from_input("at/v1")
"""


@pytest.mark.engine
def test_what_options_and_a_changed_output_replace(stack):
    provider = install(stack, WIRED, "1.0.0")
    labels = {"user": "${store.url}/x", "bystander": "${store.kept}"}
    disks = {name: {"type": "acme:index:Disk", "properties": {"label": label}} for name, label in labels.items()}
    stack.yaml({"store": {"type": "acme:index:Store"}} | disks)
    stack.up()
    saved = export(stack)
    assert {step.action for step in check_upgrade(provider, saved)} == {"same"}

    later = install(stack, WIRED.replace("v1", "v2").replace("1.0.0", "2.0.0"), "2.0.0")
    assert verdicts(later, saved) == dict.fromkeys(["first", "second", "user"], "replaced")
    assert stack.preview().changes == dict.fromkeys(["first", "second", "user"], "replace")


@pytest.mark.engine
def test_an_export_shows_whom_a_changed_default_replaces(stack):
    zoned = WIRED.replace("    label: Annotated", '    zone: Annotated[str, Replace()] = "north"\n    label: Annotated')
    provider = install(stack, zoned, "1.0.0")
    inputs = {"omits": {"label": "a"}, "gives": {"label": "b", "zone": "north"}}
    inputs["follows"] = {"label": "${gives.id}c", "zone": "north"}
    stack.yaml({name: {"type": "acme:index:Disk", "properties": given} for name, given in inputs.items()})
    stack.up("--skip-preview")
    later = install(stack, zoned.replace("north", "south").replace("1.0.0", "2.0.0"), "2.0.0")
    assert stack.preview().changes == {"omits": "replace"}
    assert verdicts(later, export(stack)) == {"omits": "replaced"}

    install(stack, zoned, "1.0.0")
    stack.refresh()
    assert {step.action for step in check_upgrade(provider, export(stack))} == {"same"}
