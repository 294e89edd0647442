"""The harness with components and methods."""

import asyncio
import logging

import pulumi
import pytest
from pulumi import Output, ResourceOptions

from purvey import Component, Input, Model, ProviderError, Reference, method
from purvey.testing import UNKNOWN, OperationFailed, secret
from tests.sdk.testing.cloud import Cloud, Database, provider_of
from tests.support.sdks import MARKS_UNKNOWN_SECRETS

BUCKET, ZONES, SIGN = "aws:s3/bucket:Bucket", "aws:index/getZones:getZones", "aws:s3/bucket:Bucket/sign"


class StoreArgs(Model):
    size: Input[int] = 1
    replicas: int = 0


class Store(Component[StoreArgs]):
    host: Output[str]

    def construct(self, args):
        logging.info("storing")
        main = Database.new(f"{self.context.name}-main", size=args.size)
        for number in range(args.replicas):
            Database.new(f"{self.context.name}-{number}", tags={"source": main.host})
        self.host = main.host

    @method
    def add_cache(self, size: Input[int]) -> Output[str]:
        return Database.new(f"{self.context.name}-cache", size=size, tags={"source": self.host}).host


class App(Component[StoreArgs]):
    url: Output[str]

    def construct(self, args):
        zone = pulumi.runtime.invoke(ZONES, {"region": "eu"}).value["first"]
        store = Store.new("app", size=args.size)
        inputs = {"host": store.host, "zone": zone, "arn": None}
        bucket = pulumi.CustomResource(BUCKET, "app", inputs, ResourceOptions(protect=True))
        signed = pulumi.runtime.call(SIGN, {"__self__": bucket, "arn": bucket.arn}, res=bucket)
        self.url = signed["url"]


STUBS = {
    ZONES: lambda args: {"first": f"{args['region']}-1"},
    BUCKET: {"id": "b-1", "arn": "arn:b"},
    SIGN: lambda args: {"url": secret(f"https://{args['arn']}")},
}


@pytest.fixture
def cloud():
    return Cloud()


@pytest.fixture
def harness_of(purvey_harness, cloud):
    def make(*components, **options):
        provider = provider_of(Database)
        for component in (Store, *components):
            provider.component(component)
        return purvey_harness(provider, clients={Cloud: cloud}, **options)

    return make


def running(body):
    class Custom(Component):
        def construct(self):
            body(self)

    return Custom


@pytest.mark.parametrize(
    ("body", "advice"),
    [
        (lambda self: Database("main", size=1), "call the class's `new` method"),
        (lambda self: pulumi.export("host", "a"), "Only a program can call pulumi.export"),
        (lambda self: self.context.name.apply(len), "wrap the value in Output.from_input(...)"),
    ],
)
def test_a_habit_from_programs_gets_advice_and_its_line(harness_of, body, advice):
    component = running(body)
    with pytest.raises(OperationFailed) as caught:
        harness_of(component).up(component)
    assert advice in str(caught.value) and f'{__file__}", line {body.__code__.co_firstlineno}' in str(caught.value)


def test_a_checkpoint_in_a_component_only_warns(harness_of):
    component = running(lambda self: self.context.checkpoint("id"))
    [log] = harness_of(component).up(component).logs
    assert log.level == "warning" and f"does nothing in a component or a function ({__file__}:" in log.message


def test_the_tree_has_inputs_parents_providers_and_dependencies(harness_of, cloud):
    app = harness_of(App, stubs=STUBS).up(App, {"size": 3}, providers={"aws": "east", "cloud": "own"})
    assert [(child.type, child.name) for child in app.children] == [(BUCKET, "app"), ("cloud:index:Store", "app")]
    bucket, store = app.children
    main = app.child("app-main")
    assert (bucket.parent, store.parent, main.parent) == (app.urn, app.urn, store.urn)
    assert (bucket.provider, main.provider) == ("east", "own")
    assert (bucket.id, bucket.options) == ("b-1", {"protect": True})
    assert bucket.inputs == {"host": "db-1.cloud.test", "zone": "eu-1"} and main.urn in bucket.dependencies
    assert main.state.size == cloud.objects["db-1"]["size"] == store.inputs["size"] == 3
    assert (app.state, app.secrets) == ({"url": "https://arn:b"}, {"url"})
    assert (store.logs[0], len(store.logs), len(main.logs), bucket.logs) == (("info", "storing"), 2, 1, [])
    assert app.child("app", BUCKET) == bucket
    with pytest.raises(LookupError, match="2 children match 'app'"):
        app.child("app")


def test_a_preview_makes_nothing_and_passes_on_unknowns_and_secrets(harness_of, cloud):
    harness = harness_of()
    store = harness.preview(Store, {"size": secret(UNKNOWN), "replicas": 1})
    assert (store.action, store.unknowns, store.child("test-main").provider) == ("create", {"host"}, None)
    assert "size" in store.child("test-main").unknowns
    assert ("size" in store.child("test-main").secrets) == MARKS_UNKNOWN_SECRETS
    cache = harness.call(Store.add_cache, {"size": 2}, on=store, preview=True)
    assert cache.value is UNKNOWN and cache.child("test-cache").inputs["tags"] == {"source": UNKNOWN}
    assert cloud.objects == {}
    with pytest.raises(ValueError, match="'test' is not in the stack"):
        harness.call(Store.add_cache, {"size": 2}, on=store)
    with pytest.raises(ValueError, match=r"Store\.add_cache needs on="):
        harness.call(Store.add_cache, {"size": 2})


def test_a_later_up_changes_and_deletes_children_but_spares_those_of_methods(harness_of, cloud):
    harness = harness_of()
    store = harness.up(Store, {"replicas": 2})
    cache = harness.call(Store.add_cache, {"size": 2}, on=store)
    assert cache.value == "db-4.cloud.test" and cache.children[0].parent == store.urn
    for deploy in (harness.preview, harness.up):
        actions = {child.name: child.action for child in deploy(Store, {"size": 2, "replicas": 1}).children}
        assert actions == {"test-main": "update", "test-0": "same", "test-1": "delete"}
    cloud.objects["db-4"]["size"] = 9
    assert harness.refresh(Store).child("test-cache").changes == {"size"}
    assert (len(harness.destroy(Store).children), cloud.objects) == (3, {})


def test_own_resources_and_components_can_be_stubbed(harness_of, cloud):
    assert harness_of(stubs={Database: {"host": "stubbed"}}).up(Store).state == {"host": "stubbed"}
    app = harness_of(App, stubs=STUBS | {Store: {"host": "whole"}}).up(App)
    assert app.child("app", BUCKET).inputs["host"] == "whole" and app.child("app", "cloud:index:Store").children == []
    assert cloud.objects == {}


def test_a_missing_or_broken_stub_is_named(harness_of):
    with pytest.raises(OperationFailed, match=f"{ZONES} was called, and has no stub"):
        harness_of(App).up(App)
    with pytest.raises(OperationFailed, match=f"the stub of {ZONES} failed: KeyError: 'nope'"):
        harness_of(App, stubs={ZONES: lambda args: args["nope"]}).up(App)


def test_a_failure_names_its_cause_and_leaves_the_other_children_to_be_cleaned_up(harness_of, cloud):
    def refuse(_):
        raise ProviderError("no room")

    component = running(lambda self: Database.new("first").host.apply(refuse))
    with harness_of(component) as harness:
        with pytest.raises(OperationFailed, match="cloud:index:Custom 'test' failed: no room"):
            harness.up(component)
        with pytest.raises(OperationFailed, match="replicas: this input is plain, so it cannot take a secret"):
            harness.up(Store, {"replicas": secret(1)})
        assert list(cloud.objects) == ["db-1"]
    assert cloud.objects == {}


def test_two_children_cannot_share_a_name(harness_of):
    component = running(lambda self: [Database.new("twin"), Database.new("twin")])
    with pytest.raises(OperationFailed, match="two resources of type cloud:index:Database are named 'twin'"):
        harness_of(component).up(component)


def test_what_it_cannot_imitate_it_refuses(harness_of):
    def own_provider(self):
        Database.new("a", opts=ResourceOptions(provider=pulumi.ProviderResource("cloud", "other")))

    component = running(own_provider)
    with pytest.raises(OperationFailed, match="configured itself"):
        harness_of(component).up(component)

    harness = harness_of()
    harness.up("pulumi:providers:cloud", {"region": "east"}, name="east")
    with pytest.raises(OperationFailed, match="configured itself"):
        harness.up(Store, providers={"cloud": "east"})


def test_lookups_and_imports_reach_read_and_are_not_deleted(harness_of, cloud):
    def body(self):
        Database.new("found", name="a", opts=ResourceOptions(id="db-1"))
        Database.new("adopted", name="a", opts=ResourceOptions(import_="db-1"))
        pulumi.CustomResource(BUCKET, "theirs", {"arn": None}, ResourceOptions(id="b-7"))

    harness_of().up(Database, {"name": "a"})
    component = running(body)
    with harness_of(component, stubs={BUCKET: {"arn": "arn:7"}}) as harness:
        found = {child.name: (child.action, child.id) for child in harness.up(component).children}
    assert found == {
        "adopted": ("import", "db-1"),
        "found": ("read", "db-1"),
        "theirs": ("read", "b-7"),
    }
    assert list(cloud.objects) == ["db-1"]


def test_a_component_keeps_its_children_when_its_token_changes(harness_of, purvey_harness, cloud, tmp_path):
    old = harness_of()
    old.up(Store, {"replicas": 2})
    old.save(tmp_path / "old.json")
    provider = provider_of(Database)
    provider.component(module="data", aliases=["cloud:index:Store"])(Store)
    harness = purvey_harness(provider, clients={Cloud: cloud}, saved=tmp_path / "old.json")
    for deploy in (harness.preview, harness.up):
        store = deploy(Store, {"replicas": 1})
        assert [store.action, *(child.action for child in store.children)] == ["update", "same", "delete", "same"]
    harness.destroy(Store)
    assert cloud.objects == {}


def test_an_async_test_can_run_components_and_methods(harness_of):
    async def test():
        harness = harness_of()
        return harness.call(Store.add_cache, {"size": 1}, on=harness.up(Store)).value

    assert asyncio.run(test()) == "db-2.cloud.test"


def test_a_component_reads_the_stacks_config(harness_of):
    class Settings(Component):
        seen: Output[list[str]]
        password: Output[str]

        def construct(self):
            own = pulumi.Config()
            self.seen = [pulumi.Config("aws").require("region"), *own.require_object("zones")]
            self.password = own.require_secret("password")
            logging.info("using %s", own.require("password"))

    settings = {"aws:region": "eu", "zones": ["a", "b"], "password": secret("stack-password")}
    step = harness_of(Settings, stack_config=settings).up(Settings)
    assert step.state == {"seen": ["eu", "a", "b"], "password": "stack-password"}
    assert step.secrets == {"password"} and ("info", "using [secret]") in step.logs


def test_a_misspelt_output_in_a_stub_is_named(harness_of):
    with pytest.raises(OperationFailed, match="there is no output 'hots'; did you mean 'host'"):
        harness_of(stubs={Database: {"hots": "a"}}).up(Store)


def test_two_instances_cannot_share_a_child_until_one_is_destroyed(harness_of):
    class Fixed(Component):
        def construct(self):
            Database.new("main")

        @method
        def grow(self) -> None:
            Database.new("extra")

    harness = harness_of(Fixed, stubs={Database: {}})
    harness.up(Fixed, name="one")
    assert harness.up(Fixed, name="one").child("main").action == "same"
    for deploy in (harness.preview, harness.up):
        with pytest.raises(OperationFailed, match=r"duplicate resource URN .*::main'.*::one has declared it too"):
            deploy(Fixed, name="two")
    harness.destroy(Fixed, name="one")
    assert harness.up(Fixed, name="two").child("main").action == "create"


def test_methods_of_two_instances_cannot_share_a_child(harness_of):
    class Growing(Component):
        def construct(self):
            pass

        @method
        def grow(self) -> None:
            Database.new("extra")

    harness = harness_of(Growing)
    one, two = (harness.up(Growing, name=name) for name in ("one", "two"))
    assert [harness.call(Growing.grow, on=one).child("extra").action for _ in range(2)] == ["create", "same"]
    with pytest.raises(OperationFailed, match="duplicate resource URN"):
        harness.call(Growing.grow, on=two)


def test_protect_stops_a_delete_and_a_replacement_but_not_the_cleaning_up(harness_of, cloud, tmp_path):
    class Args(Model):
        zone: str | None
        protect: bool = True

    class Vault(Component[Args]):
        def construct(self, args):
            if args.zone:
                Database.new("main", zone=args.zone, opts=ResourceOptions(protect=args.protect))

    with harness_of(Vault) as harness:
        harness.up(Vault, {"zone": "a"})
        for deploy in (harness.preview, harness.up):
            with pytest.raises(OperationFailed, match="'main' cannot be replaced, because it is protected"):
                deploy(Vault, {"zone": "b"})
            with pytest.raises(OperationFailed, match="'main' cannot be deleted, because it is protected"):
                deploy(Vault, {"zone": None})
        with pytest.raises(OperationFailed, match="protected"):
            harness.destroy(Vault)
        assert list(cloud.objects) == ["db-1"]
        assert harness.up(Vault, {"zone": "b", "protect": False}).child("main").action == "replace"
        harness.up(Vault, {"zone": "b"})
    assert cloud.objects == {}

    earlier = harness_of(Vault)
    earlier.up(Vault, {"zone": "a"})
    earlier.save(tmp_path / "saved.json")
    with pytest.raises(OperationFailed, match="protected"):
        harness_of(Vault, saved=tmp_path / "saved.json").destroy(Vault)


def test_a_transform_reaches_the_children_of_a_child_and_of_its_methods(harness_of, cloud):
    def grow(args):
        if args.custom:
            options = ResourceOptions.merge(args.opts, ResourceOptions(ignore_changes=["tags"]))
            return pulumi.ResourceTransformResult({**args.props, "size": 7}, options)

    component = running(lambda self: Store.new("s", opts=ResourceOptions(transforms=[grow])).add_cache(1))
    made = harness_of(component).up(component)
    assert [found["size"] for found in cloud.objects.values()] == [7, 7]
    assert made.child("s-main").options == {"ignore_changes": ["tags"]}

    broken = running(lambda self: Database.new("a", opts=ResourceOptions(transforms=[lambda args: 1 / 0])))
    with pytest.raises(OperationFailed, match=r"(?s)a transform of 'a' failed.*division by zero"):
        harness_of(broken).up(broken)


def test_a_hook_can_stop_a_create_and_an_error_hook_can_repeat_one(harness_of, cloud):
    def veto(args):
        raise ValueError(f"not {args.name}")

    def hooked(**hooks):
        return Database.new("a", opts=ResourceOptions(hooks=pulumi.ResourceHookBinding(**hooks)))

    component = running(lambda self: hooked(before_create=[pulumi.ResourceHook("veto", veto)]))
    harness = harness_of(component)
    assert harness.preview(component).child("a").action == "create"
    with pytest.raises(OperationFailed, match=r"(?s)the before_create hook 'veto' of 'a' failed.*not a"):
        harness.up(component)
    assert cloud.objects == {}

    seen, cloud.numbers = [], (1 // number for number in [0])

    def again(args):
        seen.append((args.failed_operation, len(args.errors)))
        cloud.numbers = iter([5])
        return True

    component = running(lambda self: hooked(on_error=[pulumi.ErrorHook("again", again)]))
    assert harness_of(component).up(component).child("a").id == "db-5"
    assert seen == [("create", 1)]


def test_a_delete_hook_must_outlive_its_resource(harness_of):
    class Hooked(Component[StoreArgs]):
        def construct(self, args):
            if args.replicas:
                hooks = pulumi.ResourceHookBinding(before_delete=[pulumi.ResourceHook("bye", lambda args: None)])
                Database.new("a", opts=ResourceOptions(hooks=hooks))

    harness = harness_of(Hooked)
    harness.up(Hooked, {"replicas": 1})
    with pytest.raises(OperationFailed, match="the hook 'bye' was not registered"):
        harness.up(Hooked)


def test_another_packages_resource_and_provider_are_inputs(harness_of):
    class Args(Model):
        bucket: Input[pulumi.CustomResource]
        cloud: pulumi.ProviderResource

    class Logs(Component[Args]):
        def construct(self, args):
            inputs = {"bucket": Output.from_input(args.bucket).apply(lambda bucket: bucket.id)}
            pulumi.CustomResource("aws:s3/object:Object", "log", inputs, ResourceOptions(provider=args.cloud))

    harness = harness_of(Logs, stubs=STUBS)
    east = harness.up("pulumi:providers:aws", {"region": "east"}, name="east")
    bucket = harness.up(BUCKET, {"acl": "private"}, name="logs")
    assert bucket.state == {"acl": "private", "arn": "arn:b"}
    log = harness.up(Logs, {"bucket": bucket, "cloud": east}).child("log")
    assert (log.inputs, log.provider) == ({"bucket": "b-1"}, "east")

    @pulumi.type_token(BUCKET)
    class Bucket(pulumi.CustomResource):
        """As an SDK declares it."""

    assert harness.up(Bucket, {"acl": "private"}, name="logs").action == "same"
    bare = Reference(f"urn:pulumi:dev::test::{BUCKET}::other", "b-2")
    assert harness.up(Logs, {"bucket": bare, "cloud": east}).child("log").inputs == {"bucket": "b-2"}
