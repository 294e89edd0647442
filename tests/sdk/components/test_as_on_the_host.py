"""What a library gets from Pulumi's own host, or expects of any host."""

import functools
import json
import subprocess
import sys
from typing import TypedDict

import pulumi
import pulumi.dynamic
import pytest
from pulumi import Output

from purvey import Component, Provider, method
from purvey.testing import OperationFailed
from tests.support.stack import is_secret

RECORDED = """
import pulumi
from purvey import Component, Input, Model, Provider, Resource, Secret

provider = Provider("lib", version="0.1.0")

class NoteArgs(Model):
    text: str

@provider.resource
class Note(Resource[NoteArgs]):
    def create(self, args):
        return "note", args

class Args(Model):
    team: Input[str]
    tags: dict[str, Input[str]]
    password: Secret[Input[str]]
    token: Input[str]

@provider.component
class Store(Component[Args]):
    token: Secret[pulumi.Output[str]]

    def construct(self, args):
        self.token = args.token
        Note.new("note", text="fixed")

provider.main()
"""
PROGRAM = """
import pulumi

def changed(args):
    pulumi.log.warn(f"hook: {{(args.old_inputs or {{}}).get('team')}} to {{args.new_inputs['team']}}")

tags = {{"a": "b", "hidden": pulumi.Output.secret("hush-tag")}}
inputs = {{"team": {team!r}, "tags": tags, "password": "hush-password", "token": "hush-token"}}
hooks = pulumi.ResourceHookBinding(after_update=[changed])
options = pulumi.ResourceOptions(hooks=hooks, ignore_changes=["tags.a"], replace_on_changes=["*"])
pulumi.ComponentResource("lib:index:Store", "store", inputs, options, remote=True)
"""


@pytest.mark.engine
def test_inputs_are_recorded_and_an_old_stack_changes_in_nothing_else(stack):
    (stack.folder / "lib.py").write_text(RECORDED)
    stack.install("lib", stack.folder / "lib.py")
    stack.python(PROGRAM.format(team="core"))
    stack.up()
    inputs = stack.stored()["store"]["inputs"]
    assert (inputs["team"], inputs["tags"]["a"]) == ("core", "b")
    assert all(map(is_secret, (inputs["password"], inputs["token"], inputs["tags"]["hidden"])))
    assert "hush-" not in stack.everything_stored()
    stack.preview("--expect-no-changes")

    old = json.loads(stack.cli("stack", "export"))
    next(found for found in old["deployment"]["resources"] if found["type"] == "lib:index:Store").pop("inputs")
    (stack.folder / "old.json").write_text(json.dumps(old))
    stack.cli("stack", "import", "--file", stack.folder / "old.json")
    assert stack.up().changes == {"store": "update"}

    stack.python(PROGRAM.format(team="edge"))
    run = stack.up()
    assert run.changes == {"store": "update"} and "hook: core to edge" in run.text


class NoArgs(TypedDict):
    pass


class Named:
    @property
    def vpc_id(self) -> Output[str]:
        """The network's ID."""
        return self._id

    @functools.cached_property
    def zones(self) -> "Output[list[str]]":
        return Output.from_input(["a"])

    @property
    def size(self) -> int:
        return 1

    @method
    def describe(self) -> Output[str]:
        return Output.concat("vpc ", self.vpc_id)


def test_a_property_that_returns_an_output_is_an_output(purvey_harness):
    provider = Provider("lib", version="1.0.0")

    @provider.component
    class Classic(Named, pulumi.ComponentResource):
        def __init__(self, name: str, args: NoArgs, opts=None):
            super().__init__("lib:index:Classic", name, {}, opts)
            self._id = Output.from_input("vpc-1")

        @property
        def gateway(self) -> Output[str]:
            raise ValueError("there is no gateway")

    @provider.component
    class Inner(Named, Component):
        def construct(self, args):
            self._id = Output.from_input("vpc-1")

    @provider.component
    class Net(Named, Component):
        def construct(self, args):
            self._id = Inner.new("inner").vpc_id

    properties = provider.schema()["resources"]["lib:index:Net"]["properties"]
    assert properties.keys() == {"vpcId", "zones"} and properties["vpcId"]["description"] == "The network's ID."
    harness = purvey_harness(provider)
    net, classic = harness.up(Net), harness.up(Classic)
    assert net.outputs == classic.outputs == {"vpcId": "vpc-1", "zones": ["a"]}
    assert any("gateway is left out" in line.message for line in classic.logs)
    assert [harness.call(Named.describe, on=step).value for step in (net, classic)] == ["vpc vpc-1"] * 2


def test_a_property_that_misspells_an_attribute_is_not_taken_for_an_unset_output(purvey_harness):
    provider = Provider("lib", version="1.0.0")

    class Misspelling:
        @property
        def gateway(self) -> Output[str] | None:
            return self._gatewya

    @provider.component
    class Net(Misspelling, Component):
        def construct(self, args):
            self._gateway = Output.from_input("nat-1")

    @provider.component
    class Classic(Misspelling, pulumi.ComponentResource):
        def __init__(self, name: str, args: NoArgs, opts=None):
            super().__init__("lib:index:Classic", name, {}, opts)

    harness = purvey_harness(provider)
    with pytest.raises(OperationFailed, match="no attribute '_gatewya'"):
        harness.up(Net)
    assert any("gateway is left out" in line.message for line in harness.up(Classic).logs)


class Echo(pulumi.dynamic.ResourceProvider):
    def create(self, props):
        return pulumi.dynamic.CreateResult("echo", props)


def test_a_dynamic_resource_is_reported_with_the_way_to_a_real_one(purvey_harness):
    provider = Provider("lib", version="1.0.0")

    class Dynamic(pulumi.dynamic.Resource):
        pass

    @provider.component
    class Holder(Component):
        def construct(self, args):
            Dynamic(Echo(), "echo", {})

    (warning,) = purvey_harness(provider).up(Holder).logs
    assert warning.level == "warning" and "'echo' is a dynamic resource" in warning.message
    assert "@provider.resource" in warning.message


HOSTED = """
from typing import TypedDict
import pulumi, purvey
from pulumi.provider.experimental import component_provider_host

class Args(TypedDict):
    team: str

class Store(pulumi.ComponentResource):
    def __init__(self, name: str, args: Args, opts=None):
        super().__init__("lib:index:Store", name, {}, opts)
        print(8080)

purvey.Provider("unused")
component_provider_host([Store], name="lib", version="0.1.0")
"""


@pytest.mark.engine
def test_a_plugin_on_pulumis_host_may_import_purvey(stack):
    (stack.folder / "lib.py").write_text(HOSTED)
    stack.install("lib", stack.folder / "lib.py")
    stack.yaml({"store": {"type": "lib:Store", "properties": {"team": "core"}}})
    assert stack.up().changes == {"store": "create"}


UNPATCHED = """
import sys, pulumi

def names():
    modules = [module for name, module in sys.modules.items() if name.partition(".")[0] == "pulumi"]
    classes = [value for module in modules for value in vars(module).values() if type(value) is type]
    return {(id(owner), name): id(value) for owner in modules + classes for name, value in vars(owner).items()}

before = names()
from purvey import Model, Provider, Resource, method
from purvey.testing import Harness

provider = Provider("lib")

class Args(Model):
    text: str = ""

@provider.resource
class Note(Resource[Args]):
    def create(self, args):
        return "note", args

    @method
    def size(self) -> int:
        return 1

with Harness(provider) as harness:
    harness.call(Note.size, on=harness.up(Note))
after = names()
assert [key for key in before if after[key] != before[key]] == []
"""


def test_a_test_of_a_custom_resource_leaves_pulumi_unpatched():
    subprocess.run([sys.executable, "-c", UNPATCHED], check=True)
