"""`Renamed`, in the harness and under the engine."""

import shutil
from typing import Annotated, Literal

import pytest

from purvey import DefinitionError, Migration, Model, Provider, Renamed, Resource
from purvey.testing import UNKNOWN, Harness, OperationFailed, check_lifecycle, check_upgrade
from tests.sdk.testing import renaming
from tests.support import sdks
from tests.support.stack import is_secret

BUCKET, STORE = "acme:index:Bucket", "acme:index:Store"
OLD = {"team": "a", "gigs": 5, "pass_word": "hush-hush", "rules": [{"port_number": 80}]}
NEW = {"owner": "a", "size": 5, "password": "hush-hush", "rules": [{"port": 80}]}


@pytest.fixture
def saved(tmp_path):
    with Harness(renaming.first()) as harness:
        harness.up(BUCKET, OLD)
        harness.up(STORE, {"team": "a"}, name="store")
        harness.save(tmp_path / "1.0.0.json")
    return tmp_path / "1.0.0.json"


@pytest.fixture
def calls():
    return []


@pytest.fixture
def harness(saved, calls):
    with Harness(renaming.second(calls), saved=saved) as harness:
        yield harness


@pytest.mark.parametrize("inputs", [OLD, NEW])
def test_stored_values_move_with_no_change_and_no_handler(harness, calls, inputs):
    step = harness.up(BUCKET, inputs)
    assert (step.action, step.changes, calls) == ("update", set(), [])
    assert step.state.name == step.id and step.state.etag == "t1"
    assert step.outputs["url"] == step.outputs["link"] == "at/a" and step.outputs["team"] == step.outputs["owner"]
    assert step.outputs["rules"] == [{"port": 80, "portNumber": 80}]
    assert step.secrets == {"password", "passWord"} and not {"tag", "etag"} & step.outputs.keys()
    assert [harness.up(BUCKET, again).action for again in (OLD, NEW, NEW, OLD)] == ["same"] * 4
    assert harness.up(BUCKET, inputs | {"note": "x"}).changes == {"note"}
    assert calls == ["update t1 ['note'] size=5"]


def test_a_saved_stack_passes(saved):
    assert all(not step.changes for step in check_upgrade(renaming.second([]), saved))


def test_a_real_change_under_the_old_name_is_seen(harness):
    assert harness.preview(BUCKET, OLD | {"team": "b"}).replaces == {"owner"}
    assert harness.preview(BUCKET, OLD | {"team": UNKNOWN}).replaces == {"owner"}


@pytest.mark.parametrize("name", ["test", "fresh"])
@pytest.mark.parametrize("extra", [{"team": "a"}, {"team": "b"}, {"rules": [{"port": 1, "port_number": 2}]}])
def test_both_names_are_refused(harness, name, extra):
    with pytest.raises(OperationFailed, match="not both"):
        harness.up(BUCKET, NEW | extra, name=name)


def test_both_names_of_a_secret_are_refused_without_showing_it(harness):
    with pytest.raises(OperationFailed, match="not both") as failure:
        harness.up(BUCKET, NEW | {"password": "one-secret", "pass_word": "two-secret"})
    assert "-secret" not in str(failure.value)


def test_an_object_from_an_output_can_be_an_input(harness):
    rules = harness.up(BUCKET, NEW).outputs["rules"]
    assert harness.up(BUCKET, NEW | {"rules": rules}).action == "same"


def test_a_required_input_is_still_required(harness):
    for name in ("test", "fresh"):
        with pytest.raises(OperationFailed, match=r"owner: .*required"):
            harness.up(BUCKET, {"size": 5}, name=name)


def test_an_input_can_be_removed(harness, calls):
    harness.up(BUCKET, NEW)
    fewer = {key: value for key, value in NEW.items() if key != "size"}
    assert harness.up(BUCKET, fewer).changes == {"size"} and calls == ["update t1 ['size'] size=1"]
    steps = [harness.up(BUCKET, fewer) for _ in range(2)]
    assert [(step.action, step.inputs["size"]) for step in steps] == [("same", 1)] * 2
    assert harness.up(BUCKET, NEW).changes == {"size"}


@pytest.mark.parametrize("upgraded_first", [False, True])
@pytest.mark.parametrize("listed", ["gigs", "size"])
@pytest.mark.parametrize("given", ["gigs", "size"])
def test_ignore_changes_works_under_either_name(harness, calls, given, listed, upgraded_first):
    if upgraded_first:
        harness.up(BUCKET, OLD)
    inputs = {key: value for key, value in OLD.items() if key != "gigs"} | {given: 9}
    options = {"ignore_changes": [listed]}
    if (given, listed, upgraded_first) == ("gigs", "size", False):
        with pytest.raises(OperationFailed, match="Use one name in the program and in ignoreChanges"):
            harness.up(BUCKET, inputs, options=options)
        return
    for _ in range(3):
        assert harness.up(BUCKET, inputs, options=options).changes == set()
        assert harness.refresh(BUCKET).action == "same"
    harness.up(BUCKET, inputs | {"note": "x"}, options=options)
    assert calls == ["update t1 ['note'] size=5"]
    assert harness.up(BUCKET, inputs | {"note": "x"}).changes == {"size"}


def test_an_old_programs_replace_on_changes_still_replaces(harness):
    assert harness.preview(BUCKET, OLD | {"gigs": 6}, options={"replace_on_changes": ["gigs"]}).replaces == {"size"}


def test_ignore_changes_works_inside_a_list(harness):
    for listed in ("rules[*].port", "rules[0].portNumber", "rules"):
        step = harness.up(BUCKET, NEW | {"rules": [{"port": 81}]}, options={"ignore_changes": [listed]})
        assert (step.changes, step.inputs["rules"]) == (set(), [{"port": 80}])


def test_an_output_that_was_secret_under_one_name_becomes_so_under_both(harness):
    harness.up(BUCKET, NEW, options={"additional_secret_outputs": ["link"]})
    assert {"link", "url"} <= harness.up(BUCKET, NEW).secrets
    assert harness.up(STORE, {"team": "spies"}, name="s").child("s-files").secrets == {"link", "url"}


@pytest.mark.parametrize("listed", ["link", "url"])
def test_a_replacement_hides_a_secret_output_under_both_names(harness, listed):
    options = {"additional_secret_outputs": [listed]}
    harness.up(BUCKET, OLD, options=options)
    step = harness.up(BUCKET, OLD | {"team": "b"}, options=options)
    assert step.action == "replace" and {"link", "url"} <= step.secrets


@pytest.mark.parametrize("inputs", [{"team": "a"}, {"owner": "a"}])
def test_a_component_and_its_method(harness, inputs):
    step = harness.up(STORE, inputs, name="store")
    assert (step.action, step.outputs) == ("same", {"url": "at/a", "link": "at/a"})
    for name in ("who", "person"):
        assert harness.call(f"{STORE}/greet", {name: "you"}, on=step).value == "hello you"
    with pytest.raises(OperationFailed, match="not both"):
        harness.up(STORE, {"team": "a", "owner": "a"}, name="store")


@pytest.mark.parametrize(("key", "argument"), [("area", "team"), ("region", "owner")])
def test_config_and_a_function(key, argument):
    with Harness(renaming.second([]), config={key: "south"}) as harness:
        assert harness.call("acme:index:find", {argument: "a"}).outputs == {"url": "south/a", "link": "south/a"}
    with pytest.raises(OperationFailed, match="not both"):
        Harness(renaming.second([]), config={"area": "south", "region": "south"})


@pytest.mark.filterwarnings("ignore:check_lifecycle")
def test_the_lifecycle_checks_pass():
    check_lifecycle(renaming.second([]), BUCKET, [NEW, NEW | {"size": 6}, NEW | {"owner": "b"}], skip=["gone"])


def provider_of(args, **options):
    provider = Provider("acme", version="1.0.0")

    @provider.resource(**options)
    class Thing(Resource[args]):
        def create(self, args):
            return "thing", args

    return provider


def test_a_field_of_a_unions_member_and_a_second_rename():
    class Cat(Model):
        kind: Literal["cat"] = "cat"
        lives: int

    class Dog(Model):
        kind: Literal["dog"] = "dog"
        tricks: Annotated[int, Renamed("feats"), Renamed("stunts")]

    class Args(Model):
        pets: dict[str, Cat | Dog]

    with Harness(provider_of(Args)) as harness:
        made = harness.up("acme:index:Thing", {"pets": {"feats": {"feats": 2}}})
        assert made.state.pets == {"feats": Dog(tricks=2)}
        assert harness.up("acme:index:Thing", {"pets": {"feats": {"stunts": 2}}}).action == "same"


@pytest.mark.parametrize("edited", ["gigs", "size"])
def test_a_migration_may_use_either_name(tmp_path, edited):
    class Old(Model):
        gigs: int

    class New(Model):
        size: Annotated[int, Renamed("gigs")]

    def convert(values):
        values[edited] *= 1024

    with Harness(provider_of(Old)) as harness:
        harness.up("acme:index:Thing", {"gigs": 2})
        harness.save(tmp_path / "saved.json")
    later = provider_of(New, migrations=[Migration(2, state=convert, inputs=convert)])
    (step,) = check_upgrade(later, tmp_path / "saved.json", edits={"test": {"size": 2048}})
    assert (step.changes, step.outputs) == (set(), {"size": 2048, "gigs": 2048})


def test_an_old_name_that_is_in_use_is_a_mistake():
    class Args(Model):
        team: str
        owner: Annotated[str, Renamed("team")]

    with pytest.raises(DefinitionError, match="belongs to the field team"):
        provider_of(Args).schema()


def test_the_schema_keeps_the_old_name_and_requires_neither():
    bucket = renaming.second([]).schema()["resources"][BUCKET]
    inputs = bucket["inputProperties"]
    assert inputs["team"] == inputs["owner"] | {"deprecationMessage": "Use `owner` instead."}
    assert "requiredInputs" not in bucket and "default" not in inputs["size"] | inputs["gigs"]
    assert inputs["passWord"]["secret"] and {"link", "url", "team", "owner"} <= {*bucket["required"]}


def install(stack, release, version):
    file = shutil.copy(renaming.__file__, stack.folder / f"{release}.py")
    stack.install("acme", file, version)
    return file


@pytest.mark.engine
def test_a_yaml_program_changes_its_names_when_it_likes(stack):
    def program(config, bucket, store, output, **options):
        resources = {"explicit": {"type": "pulumi:providers:acme", "properties": config}}
        resources["bucket"] = {"type": BUCKET, "properties": bucket, "options": {"provider": "${explicit}"} | options}
        resources["store"] = {"type": STORE, "properties": store}
        stack.yaml(resources, outputs={"bucket": f"${{bucket.{output}}}", "store": f"${{store.{output}}}"})

    install(stack, "first", "1.0.0")
    program({"area": "south"}, {"team": "a", "gigs": 5, "passWord": "hush-hush"}, {"team": "b"}, "link")
    stack.up()
    before = stack.stored()["bucket"]["id"]

    install(stack, "second", "1.1.0")
    new = {"owner": "a", "size": 9, "password": "hush-hush"}
    program({"region": "south"}, new, {"owner": "b"}, "url", ignoreChanges=["gigs"])
    changes = stack.up().changes
    assert {changes.pop("explicit", "update")} == {"update"}  # Its version has changed.
    assert changes == {"bucket": "update", "store-files": "update"}
    assert stack.outputs() == {"bucket": "at/a", "store": "at/b"}
    stack.up("--expect-no-changes", "--refresh")
    stored = stack.stored()["bucket"]
    assert (stored["id"], stored["outputs"]["size"]) == (before, 5) and is_secret(stored["outputs"]["passWord"])
    assert "hush-hush" not in stack.everything_stored()
    stack.cli("stack", "export", "--show-secrets", "--file", str(saved := stack.folder / "export.json"))
    assert {step.action for step in check_upgrade(renaming.second([]), saved)} == {"same"}


PROGRAM = """
import pulumi
import pulumi_acme as acme

bucket = acme.Bucket("bucket", team="a", rules=[acme.RuleArgs(port_number=80)])
store = acme.Store("store", team="b")
pulumi.export("all", [bucket.link, bucket.gigs, bucket.rules[0].port_number, store.link, acme.find(team="c").link])
"""


@pytest.mark.engine
def test_an_old_program_works_with_the_old_sdk_and_with_the_new(stack, gensdk, tmp_path):
    install(stack, "second", "1.1.0")
    for provider in (renaming.first(), renaming.second([])):
        schema = provider.schema() | {"version": "1.1.0"}
        (tmp_path / provider.schema()["version"]).mkdir()
        stack.python(PROGRAM, sdks.install_python(gensdk, tmp_path / provider.schema()["version"], schema))
        changes = stack.up().changes
        assert stack.outputs() == {"all": ["at/a", 1, 80, "at/b", "north/c"]}
    assert changes == {}
