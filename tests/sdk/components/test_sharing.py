"""Components share Outputs and resources, and nothing depends on which of them runs first."""

import functools
from pathlib import Path
from typing import TypedDict

import pulumi
import pytest

from purvey import Component, Model, Provider, Resource
from purvey.testing import OperationFailed

KINDS = ["Store", "Queue", "Classic"]


def program(kinds, *, in_turn):
    options = [{"dependsOn": [f"${{{before}}}"]} if in_turn and before else {} for before in ["", *kinds[:-1]]]
    return {kind: {"type": f"sharers:{kind}", "options": found} for kind, found in zip(kinds, options, strict=True)}


@pytest.mark.engine
def test_a_shared_resource_is_the_same_whichever_component_comes_first(kit_stack):
    stack = kit_stack()
    stack.install("sharers", Path(__file__).with_name("providers") / "sharers.py")
    stack.env["PARTY"] = "3"
    stack.yaml(program(KINDS, in_turn=False), outputs={kind: f"${{{kind}.value}}" for kind in KINDS})
    stack.preview()
    stack.up()
    assert stack.outputs() == dict.fromkeys(KINDS, "key-1 for all")
    stored = stack.stored()
    assert stored["key"]["urn"].split("::")[2] == "sharers:index:Key" and "parent" not in stored["key"]
    for kind in KINDS:
        thing = stored[f"{kind}-thing"]
        assert thing["dependencies"] == [stored["key"]["urn"]] and thing["provider"].startswith(stored["east"]["urn"])

    stack.env["PARTY"] = "1"
    for kinds in (["Queue", "Classic", "Store"], ["Classic", "Store", "Queue"]):
        stack.yaml(program(kinds, in_turn=True))
        assert stack.preview().changes.keys() & {"key", "east"} == set()


class KeyArgs(Model):
    label: str


class Key(Resource[KeyArgs]):
    def create(self, args):
        return args.label, args


class NoArgs(TypedDict):
    pass


@pytest.fixture
def library(purvey_harness):
    """Makes a harness and a component whose one child is given the ID of what `shared` returns."""

    def make(shared, **options):
        class Store(Component):
            def construct(self, args):
                Key.new(f"{self.context.name}-user", label=shared().id)

        class Classic(pulumi.ComponentResource):
            def __init__(self, name: str, args: NoArgs, opts=None):
                super().__init__("lib:index:Classic", name, {}, opts)
                Key.new(f"{name}-user", label=shared().id, opts=pulumi.ResourceOptions(parent=self))

        provider = Provider("lib", version="1.0.0")
        provider.resource(Key)
        provider.component(Store)
        provider.component(Classic)
        return purvey_harness(provider, **options)

    return make


def new_key():
    return Key.new("key", label="shared")


cached_key = functools.cache(new_key)


def by_hand():
    kept = []
    return lambda: kept[0] if kept else kept.append(new_key()) or kept[0]


class Holder:
    @staticmethod
    @functools.lru_cache(maxsize=1)
    def key():
        return Key.new("key", label="shared")


class Shared:
    kept = None

    @functools.cached_property
    def key(self):
        return new_key()

    @property
    @functools.cache  # noqa: B019
    def same_key(self):
        return new_key()

    @classmethod
    def in_class(cls):
        if not cls.kept:
            cls.kept = new_key()
        return cls.kept

    def in_instance(self):
        if self.kept is None:
            self.kept = new_key()
        return self.kept


SHARED, KEYS, KEY = Shared(), {}, None


def in_global():
    global KEY
    if KEY is None:
        KEY = new_key()
    return KEY


def in_dict():
    if "one" not in KEYS:
        KEYS["one"] = new_key()
    return KEYS["one"]


def after_return():
    key = KEYS.get("two")
    if key is not None:
        return key
    key = new_key()
    KEYS["two"] = key
    return key


def recorded():
    KEYS["latest"] = new_key()
    return KEYS["latest"]


@pytest.mark.parametrize("shared", [in_global, in_dict, after_return, Shared.in_class, SHARED.in_instance])
def test_a_resource_that_fills_an_empty_variable_is_shared(library, shared, monkeypatch):
    monkeypatch.setattr(Shared, "kept", None)
    harness = library(shared)
    assert harness.up("lib:Store", name="one").child("key").parent is None
    assert harness.up("lib:Store", name="two").child("two-user").state.label == "shared"
    assert {step.action for step in harness.up("lib:Store", name="one").descendants} == {"same"}


@pytest.mark.parametrize("own", [lambda: Shared().key, lambda: Shared().in_instance(), recorded])
def test_a_resource_that_is_made_for_each_component_stays_its_child(library, own):
    store = library(own).up("lib:Store")
    assert store.child("key").parent == store.urn


CACHED = [cached_key, functools.cache(lambda: new_key()), Holder.key, lambda: SHARED.key, lambda: SHARED.same_key]
CACHED += [functools.cache(lambda: cached_key())]


@pytest.mark.parametrize("shared", CACHED)
def test_the_harness_keeps_a_shared_resource_until_its_last_user_goes(library, shared):
    harness = library(shared)
    assert harness.preview("lib:Store", name="one").child("key").action == "create"
    one, two = harness.up("lib:Store", name="one"), harness.up("lib:Classic", name="two")
    assert (one.child("key").action, one.child("key").parent) == ("create", None)
    assert (two.child("key").action, two.child("two-user").state.label) == ("same", "shared")
    assert {step.action for step in harness.up("lib:Store", name="one").descendants} == {"same"}
    assert [step.name for step in harness.destroy("lib:Store", name="one").descendants] == ["one-user"]
    assert harness.destroy("lib:Classic", name="two").child("key").action == "delete"


def test_a_resource_that_a_stack_has_as_a_child_is_kept_when_it_becomes_shared(library, tmp_path):
    before = library(lambda: new_key())
    assert before.up("lib:Store").child("key").parent
    before.save(tmp_path / "stack.json")
    key = library(functools.cache(lambda: new_key()), saved=tmp_path / "stack.json").up("lib:Store").child("key")
    assert (key.action, key.parent) == ("same", None)


def test_a_variable_cannot_share_a_resource_whose_parent_is_the_first_component(library):
    harness = library(by_hand())
    harness.up("lib:Store", name="one")
    with pytest.raises(OperationFailed, match=r"shares 'key' with the component 'one'.*functools\.cache"):
        harness.up("lib:Store", name="two")


def test_a_variable_can_share_a_resource_that_has_no_parent_but_not_from_a_preview(library):
    harness = library(by_hand())
    harness.up("lib:Classic", name="one")
    assert harness.up("lib:Classic", name="two").child("two-user").state.label == "shared"
    assert [step.action for step in harness.up("lib:Classic", name="one").descendants] == ["same"]

    harness = library(by_hand())
    harness.preview("lib:Classic")
    with pytest.raises(OperationFailed, match="kept from an earlier preview"):
        harness.up("lib:Classic")


def test_a_cached_hook_serves_every_component(library):
    seen = []

    @functools.cache
    def hook():
        return pulumi.ResourceHook("audit", lambda args: seen.append(args.name))

    names = iter(["first", "second"])
    options = lambda: pulumi.ResourceOptions(hooks=pulumi.ResourceHookBinding(before_create=[hook()]))  # noqa: E731
    harness = library(lambda: Key.new(next(names), label="own", opts=options()))
    harness.up("lib:Store", name="one")
    harness.up("lib:Store", name="two")
    assert seen == ["first", "second"]


SIDE_BY_SIDE = """
import functools, threading, pulumi
from purvey import Component, Provider

provider = Provider("lib", version="0.1.0")
declared, borrowed = threading.Event(), threading.Event()

@functools.cache
def thing():
    return pulumi.CustomResource("other:index:Thing", "thing", {"value": "v"})

@provider.component
class First(Component):
    def construct(self, args):
        thing()
        declared.set()
        borrowed.wait(60)
        assert pulumi.get_stack() != pulumi.Config().get("failIn"), "the first has failed"

@provider.component
class Second(Component):
    def construct(self, args):
        declared.wait(60)
        pulumi.CustomResource("other:index:Thing", "user", {"value": thing().id})
        borrowed.set()

provider.main()
"""


@pytest.mark.engine
def test_a_conflict_of_providers_and_a_lender_that_fails_are_errors_and_not_hangs(kit_stack):
    stack = kit_stack()
    (stack.folder / "lib.py").write_text(SIDE_BY_SIDE)
    stack.install("lib", stack.folder / "lib.py")
    east = {"type": "pulumi:providers:other", "properties": {"region": "east"}}
    second = {"type": "lib:Second", "options": {"providers": ["${east}"]}}
    stack.yaml({"east": east, "first": {"type": "lib:First"}, "second": second})
    assert "which has another provider for other" in stack.preview(fails=True).text

    stack.yaml({"first": {"type": "lib:First"}, "second": {"type": "lib:Second"}})
    stack.configure("failIn", "dev")
    assert "the first has failed" in stack.preview(fails=True).text


UNGUARDED = """
import threading, typing, pulumi
from purvey import Provider

provider, both, kept = Provider("lib", version="0.1.0"), threading.Barrier(2), None

class Args(typing.TypedDict):
    pass

@provider.component
class Store(pulumi.ComponentResource):
    thing: pulumi.Output[str]

    def __init__(self, name: str, args: Args, opts=None):
        super().__init__("lib:index:Store", name, {}, opts)
        global kept
        if kept is None:
            both.wait(60)
            kept = pulumi.CustomResource("other:index:Thing", "thing", {"value": "v"})
        self.thing = kept.urn

provider.main()
"""


@pytest.mark.engine
def test_two_components_that_find_a_variable_empty_at_once_declare_one_resource(kit_stack):
    stack = kit_stack()
    (stack.folder / "lib.py").write_text(UNGUARDED)
    stack.install("lib", stack.folder / "lib.py")
    stack.yaml({name: {"type": "lib:Store"} for name in "ab"}, outputs={name: f"${{{name}.thing}}" for name in "ab"})
    stack.up()
    assert stack.outputs() == dict.fromkeys("ab", stack.stored()["thing"]["urn"])
