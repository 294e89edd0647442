"""`check_upgrade`, and how the harness moves a component's children."""

import functools
import json
from typing import Annotated

import pulumi
import pytest
from pydantic import Field

from purvey import AutoName, Component, Input, Model, Provider, Replace, Resource, Secret
from purvey.testing import Harness, OperationFailed, check_upgrade
from tests.support.sdks import RECENT_PULUMI

CLUSTER, STORE = "acme:index:Cluster", "acme:index:Store"


class Args(Model):
    name: Annotated[str, AutoName(), Replace()]
    zones: Annotated[list[str], Replace()] = ["a"]
    nodes: int = 1
    token: Secret[str] | None = None


class StoreArgs(Model):
    size: int = 1


def release(args=Args, state=None, children=lambda name, cluster, args: None, world=None, **options):
    provider, state = Provider("acme", version="1.0.0"), state or args
    world = {} if world is None else world

    @provider.resource(**options)
    class Cluster(Resource[args, state]):
        def create(self, args):
            world[args.name] = dict(args)
            return args.name, state(**dict(args))

        def read(self, id, stored):
            return state(**world[id]) if id in world else None

        def update(self, id, args, stored):
            world[id] = dict(args)
            return state(**dict(args))

        def delete(self, id, stored):
            del world[id]

    @provider.component
    class Store(Component[StoreArgs]):
        def construct(self, args):
            children(self.context.name, Cluster, args)

    return provider


@pytest.fixture
def save(tmp_path):
    def save(provider, like_an_export=False, **declared):
        with Harness(provider) as harness:
            for name, inputs in declared.items():
                harness.up(STORE if name.startswith("store") else CLUSTER, inputs, name=name)
            harness.save(file := tmp_path / "1.0.0.json")
        if like_an_export:
            document = json.loads(file.read_text())
            for resource in document["deployment"]["resources"]:
                resource.pop("purveyDeclared", None)
            file.write_text(json.dumps(document), encoding="utf-16")  # As PowerShell's `>` writes it.
        return file

    return save


def complaints(provider, saved, **options):
    with pytest.raises(AssertionError) as failure:
        check_upgrade(provider, saved, **options)
    return {line.split()[0]: line for line in str(failure.value).split("\n- ")[1:]}


def named(*names, **options):
    def children(name, cluster, args):
        for child in names:
            cluster.new(f"{name}-{child}", nodes=args.size, opts=pulumi.ResourceOptions(**options))

    return children


@pytest.mark.parametrize("like_an_export", [False, True])
def test_the_same_code_passes_and_touches_nothing(save, like_an_export):
    world = {}
    provider = release(children=named("a"), world=world)
    saved = save(provider, like_an_export, web={"token": "hush"}, store={"size": 2})
    before = json.dumps(world), saved.read_bytes()
    for refresh in (False, True):
        steps = check_upgrade(provider, saved, refresh=refresh)
        assert [(step.name, step.action) for step in steps] == [("web", "same"), ("store", "same"), ("store-a", "same")]
    assert (json.dumps(world), saved.read_bytes()) == before


def test_one_error_names_everything(save):
    class Later(Model):
        name: Annotated[str, AutoName(), Replace()]
        zones: Annotated[list[str], Replace()] = ["a", "b"]
        nodes: int = 1

    saved = save(release(children=named("a", "b")), web={}, own={"zones": ["a"]}, db={"token": "hush-hush"}, store={})
    later = release(Later, children=named("a"))
    found = complaints(later, saved)
    assert found.keys() == {"web", "db", "store-a", "store-b"}
    assert "replaced, because zones[1] would change" in found["web"] and "deleted" in found["store-b"]
    assert "refused" in found["db"] and "token" in found["db"] and "hush" not in found["db"]
    assert complaints(later, saved, allow=[*found]).keys() == {"db"}

    edits = {"db": {"token": None, "zones": ["a"]}}
    steps = check_upgrade(later, saved, edits=edits, allow=["web", "store-a", "store-b"])
    actions = {"web": "replace", "own": "same", "db": "same", "store": "update", "store-a": "replace"}
    assert {step.name: step.action for step in steps} == actions | {"store-b": "delete"}


def test_a_component_with_no_recorded_inputs_asks_for_edits(save):
    provider = release(children=named("a"))
    saved = save(provider, store={"size": 2})
    document = json.loads(saved.read_text())
    del document["deployment"]["resources"][0]["inputs"], document["deployment"]["resources"][0]["purveyDeclared"]
    saved.write_text(json.dumps(document))
    (line,) = complaints(provider, saved, allow=["store"]).values()
    assert "not checked" in line and "edits={'store'" in line
    assert check_upgrade(provider, saved, edits={"store": {"size": 2}})[1].action == "same"


def test_a_component_that_fails_does_not_hide_the_next(save):
    def children(name, cluster, args):
        assert name != "store1", "broken"

    saved = save(release(children=named("a")), store1={}, store2={})
    found = complaints(release(children=children), saved)
    assert found.keys() == {"store1", "store2-a"} and "broken" in found["store1"]


def test_a_type_that_is_gone_needs_an_alias(save):
    saved = save(release(), web={})
    assert "aliases=['acme:index:Cluster']" in complaints(release(name="Group"), saved)["web"]
    (step,) = check_upgrade(release(name="Group", aliases=[CLUSTER]), saved)
    assert (step.action, step.type) == ("same", "acme:index:Group")


def test_a_state_that_no_longer_opens_is_refused(save):
    class Before(Args):
        port: str = "http"
        link: str = "here"

    class After(Args):
        port: int = 80
        url: str

    saved = save(release(state=Before), web={})
    assert "no usable value for port, url" in complaints(release(state=After), saved)["web"]


def test_a_refresh_shows_an_unapplied_input_and_an_object_that_is_not_found(save):
    class Later(Args):
        backups: bool = True

    world = {}
    saved = save(release(world=world), web={"name": "web"})
    world["web"]["backups"] = False
    assert check_upgrade(release(Later, world=world), saved)[0].action == "same"
    assert check_upgrade(release(Later, world=world), saved, refresh=True)[0].changes == {"backups"}
    assert "`read` finds nothing" in complaints(release(Later), saved, refresh=True)["web"]


def test_another_packages_child_that_changes_is_not_passed(save):
    def bucket(region):
        return lambda name, cluster, args: pulumi.CustomResource("aws:s3:Bucket", name, {"region": region})

    saved = save(release(children=bucket("eu")), store={})
    document = json.loads(saved.read_text())
    document["deployment"]["resources"][1]["inputs"] |= {"bucket": "store-1a2b", "__defaults": ["bucket"]}
    saved.write_text(json.dumps(document))
    assert check_upgrade(release(children=bucket("eu")), saved)[1].action == "same"
    assert "may be replaced: region would change" in complaints(release(children=bucket("us")), saved)["store"]


def test_another_packages_component_stands_for_its_children(save):
    def network(zones):
        return lambda name, cluster, args: pulumi.ComponentResource("awsx:ec2:Vpc", "vpc", {"n": zones}, remote=True)

    saved = save(release(children=network(2)), store={})
    assert "may be replaced" in complaints(release(children=network(3)), saved)["vpc"]
    assert "deleted" in complaints(release(), saved)["vpc"]

    document = json.loads(saved.read_text())
    vpc = document["deployment"]["resources"][1]["urn"]
    subnet = {"urn": vpc.replace("::vpc", "$aws:ec2:Subnet::net"), "custom": True, "id": "1", "parent": vpc}
    document["deployment"]["resources"].append(subnet)
    saved.write_text(json.dumps(document))
    assert [step.action for step in check_upgrade(release(children=network(2)), saved)] == ["same", "same"]


@pytest.mark.parametrize("like_an_export", [False, True])
def test_a_shared_resource(save, like_an_export):
    def sharing():
        shared = functools.cache(lambda cluster: cluster.new("shared"))
        return release(children=lambda name, cluster, args: shared(cluster))

    saved = save(sharing(), like_an_export, store1={"size": 1}, store2={"size": 2})
    assert {step.name: step.action for step in check_upgrade(sharing(), saved)}["shared"] == "same"
    if not like_an_export:
        assert complaints(release(), saved).keys() == {"shared"}


def test_what_checks_nothing_does_not_pass(save):
    saved = save(release(), web={})
    with pytest.raises(AssertionError, match="nothing was checked"):
        check_upgrade(Provider("other", version="1.0.0"), saved)
    with pytest.raises(ValueError, match="did you mean 'web'"):
        check_upgrade(release(), saved, edits={"wbe": {}})
    with pytest.raises(TypeError, match="list of names"):
        check_upgrade(release(), saved, allow="web")


def test_the_saved_config_is_checked_too(save):
    def configured(limit):
        provider = release()

        @provider.config
        class Config(Model):
            retries: int = Field(le=limit)

        return provider

    saved = save(release(), web={})
    document = json.loads(saved.read_text())
    urn = "urn:pulumi:dev::test::pulumi:providers:acme::default_1_0_0"
    document["deployment"]["resources"].append({"urn": urn, "custom": True, "inputs": {"retries": "7", "version": "1"}})
    saved.write_text(json.dumps(document))
    assert len(check_upgrade(configured(9), saved)) == 1
    assert "retries" in complaints(configured(5), saved, config={"retries": 1})["default_1_0_0"]


def test_a_components_step_shows_that_a_child_would_go(save):
    with Harness(release(children=named("b")), saved=save(release(children=named("a")), store={})) as harness:
        step = harness.preview(STORE, name="store")
        assert (step.action, step.child("store-a").action) == ("update", "delete")


def nested(outer, inner, aliased):
    def children(name, cluster, args):
        def options(old, **more):
            return pulumi.ResourceOptions(aliases=[pulumi.Alias(name=old)] if aliased else None, **more)

        group = pulumi.ComponentResource("my:index:Group", outer, None, options("old"))
        cluster.new(f"{outer}-{inner}", opts=options(f"{outer}-a", parent=group))

    return children


def test_a_childs_alias_combines_with_its_parents(save):
    saved = save(release(children=nested("old", "a", False)), store={})
    steps = check_upgrade(release(children=nested("new", "b", True)), saved)
    assert {step.name: step.action for step in steps} == {"store": "same", "new": "same", "new-b": "same"}


def test_two_children_cannot_share_an_alias(save):
    saved = save(release(children=named("a")), store={})
    later = release(children=named("b", "c", aliases=[pulumi.Alias(name="store-a")]))
    with Harness(later, saved=saved) as harness, pytest.raises(OperationFailed, match="alias on one resource only"):
        harness.preview(STORE, name="store")


def renaming(edit=lambda state: state, successors=True):
    def migration(given):
        moves = {it["urn"]: it["urn"].removesuffix("-a") + "-b" for it in given.old_state if it["urn"].endswith("-a")}
        state = [it | {"urn": moves.get(it["urn"], it["urn"])} for it in given.old_state]
        return pulumi.StateMigrationResult([state[0], edit(state[1])], moves if successors else None) if moves else None

    return grouped("b", state_migrations=[migration])


def grouped(child, **options):
    def children(name, cluster, args):
        group = pulumi.ComponentResource("my:index:Group", "group", None, pulumi.ResourceOptions(**options))
        cluster.new(f"group-{child}", token="hush", opts=pulumi.ResourceOptions(parent=group))

    return children


@RECENT_PULUMI
def test_a_state_migration_lasts_only_if_it_is_deployed(save):
    saved = save(release(children=grouped("a")), store={})
    later = {"children": renaming()}
    with Harness(release(children=lambda *given: later["children"](*given)), saved=saved) as harness:
        assert harness.preview(STORE, name="store").child("group-b").action == "same"
        later["children"] = grouped("b")
        assert harness.preview(STORE, name="store").child("group-a").action == "delete"
        later["children"] = renaming()
        assert harness.up(STORE, name="store").child("group-b").secrets == {"token"}
        later["children"] = grouped("b")
        assert {step.action for step in harness.up(STORE, name="store").descendants} == {"same"}


@pytest.mark.parametrize(
    ("children", "reason"),
    [
        (renaming(successors=False), "nor names its successor"),
        (renaming(lambda it: it | {"id": "other"}), "changes the ID"),
        (renaming(lambda it: it | {"protect": True}), "changes the option protect"),
        (renaming(lambda it: it | {"parent": ""}), "must be below it"),
        (renaming(lambda it: it | {"type": "acme:index:Other"}), "type that its URN names"),
        (renaming(lambda it: 1 / 0), "division by zero"),
    ],
)
@RECENT_PULUMI
def test_a_state_migration_that_the_engine_refuses_is_refused(save, children, reason):
    saved = save(release(children=grouped("a")), store={})
    with pytest.raises(AssertionError, match=f"(?s)store .* would be refused.*{reason}"):
        check_upgrade(release(children=children), saved)


def using(region, used=True):
    def children(name, cluster, args):
        provider = pulumi.ProviderResource("aws", "aws", {"region": region})
        pulumi.CustomResource("aws:s3:Bucket", "b", {}, pulumi.ResourceOptions(provider=provider if used else None))

    return children


def foreign(type="aws:s3:Bucket", kind=pulumi.CustomResource, **options):
    return lambda name, cluster, args: kind(type, "b", {}, pulumi.ResourceOptions(**options))


def following(zone):
    def children(name, cluster, args):
        cluster.new("b", opts=pulumi.ResourceOptions(replace_with=[cluster.new("a", zones=[zone])]))

    return children


WAS_A_BUCKET = [pulumi.Alias(type_="aws:s3:Bucket")]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (using("eu"), using("eu", used=False), "leaves the provider 'aws'"),
        (using("eu", used=False), using("eu"), "moves to the provider 'aws'"),
        (using("eu"), using("us"), "its provider 'aws' may be"),
        (foreign(replacement_trigger=0), foreign(replacement_trigger=1), "replacement_trigger"),
        (following("a"), following("b"), "replace_with"),
        (foreign(import_="one"), foreign(import_="two"), "another ID"),
        (foreign(), foreign("gcp:storage:Bucket", aliases=WAS_A_BUCKET), "was a aws:s3:Bucket"),
        (foreign(), foreign("my:index:Group", pulumi.ComponentResource, aliases=WAS_A_BUCKET), "was a aws:s3:Bucket"),
    ],
)
def test_a_child_that_is_replaced_for_more_than_its_inputs(save, old, new, cause):
    saved = save(release(children=old), store={})
    assert {step.action for step in check_upgrade(release(children=old), saved)} == {"same"}
    assert cause in complaints(release(children=new), saved, allow=["aws", "a"])["b"]


def test_a_plain_input_that_is_recorded_as_a_secret(save):
    class Login(Model):
        pin: Secret[Input[str]]
        url: str

    provider = Provider("acme", version="1.0.0")

    @provider.component
    class Store(Component[Login]):
        def construct(self, args):
            pass

    saved = save(provider, True, store={"pin": "hush-hush", "url": "db://hush-hush@host"})
    assert [step.action for step in check_upgrade(provider, saved)] == ["same"]
