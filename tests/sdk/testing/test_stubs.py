"""Stubs and the other parts of the harness cannot make a wrong component pass."""

import json
from collections.abc import Sequence
from typing import Any, Optional

import pulumi
import pytest
from pulumi import Output

from purvey import Component, Input, Model, Provider, Resource
from purvey.testing import Invoke, OperationFailed, output

# These classes and the function are written as Pulumi's generator writes them.
BIN, WHO = "acloud:store/bin:Bin", "acloud:index/getWho:getWho"


@pulumi.output_type
class BinSite(dict):
    def __init__(self, host_name=None, zone_id=None):
        pulumi.set(self, "host_name", host_name)
        pulumi.set(self, "zone_id", zone_id)

    @property
    @pulumi.getter(name="hostName")
    def host_name(self) -> str:
        return pulumi.get(self, "host_name")

    @property
    @pulumi.getter(name="zoneId")
    def zone_id(self) -> Optional[str]:  # noqa: UP045
        return pulumi.get(self, "zone_id")


@pulumi.input_type
class BinArgs:
    def __init__(self):
        vars(self).update(bin_arn=None, web_sites=None)


@pulumi.type_token(BIN)
class Bin(pulumi.CustomResource):
    def __init__(self, name):
        super().__init__(BIN, name, BinArgs())

    @property
    @pulumi.getter(name="binArn")
    def bin_arn(self) -> Output[str]:
        return pulumi.get(self, "bin_arn")

    @property
    @pulumi.getter(name="webSites")
    def web_sites(self) -> Output[Optional[Sequence[BinSite]]]:  # noqa: UP045
        return pulumi.get(self, "web_sites")


@pulumi.output_type
class GetWhoResult:
    def __init__(self, account_id=None):
        pulumi.set(self, "account_id", account_id)

    @property
    @pulumi.getter(name="accountId")
    def account_id(self) -> str:
        return pulumi.get(self, "account_id")


def get_who(**args):
    found = pulumi.runtime.invoke("acloud:index/getWho:getWho", args, typ=GetWhoResult).value
    return GetWhoResult(pulumi.get(found, "account_id"))


class Module(pulumi.runtime.ResourceModule):
    mod_info = json.loads(f'{{"fqn": "{__name__}", "classes": {{"{BIN}": "Bin", "{WHO}": ""}}}}')

    def version(self):
        return None

    def construct(self, name, typ, urn):
        raise NotImplementedError


pulumi.runtime.register_resource_module("acloud", "store/bin", Module())


class NoteArgs(Model):
    text: str


class NoteState(NoteArgs):
    page_url: str


class Note(Resource[NoteArgs, NoteState]):
    def create(self, args):
        return "note", NoteState(text=args.text, page_url="real")


class Inner(Component):
    def construct(self, args):
        Note.new(f"{self.context.name}-note", text="deep")


class Args(Model):
    name: Input[str] = ""


@pytest.fixture
def harness_of(purvey_harness):
    """Makes a harness for the component `lib:Top`, whose output `value` is what `body` makes of its args."""

    def make(body=lambda args: None, **options):
        class Top(Component[Args]):
            value: Output[Any] | None

            def construct(self, args):
                self.value = body(args)

        provider = Provider("lib", version="1.0.0")
        provider.resource(Note)
        provider.component(Inner)
        provider.component(Top)
        return purvey_harness(provider, **options)

    return make


def policy(args):
    return Bin("data").bin_arn.apply(lambda arn: f"{arn}/*")


def site(field):
    return lambda args: Bin("data").web_sites.apply(lambda sites: f"https://{getattr(sites[0], field)}")


@pytest.mark.parametrize("key", [Bin, BIN, "acloud:store:Bin"])
@pytest.mark.parametrize(
    "stub",
    [
        {"binArn": "arn:data"},
        {"bin_arn": "arn:data"},
        lambda inputs, name: {"bin_arn": f"arn:{name}"},
        lambda inputs, prefix="arn": {"bin_arn": f"{prefix}:data"},
    ],
)
def test_a_stub_is_found_by_any_key_and_takes_either_name(harness_of, key, stub):
    step = harness_of(policy, stubs={key: stub}).up("lib:Top")
    assert step.outputs == {"value": "arn:data/*"}
    assert step.child("data", "acloud:store:Bin").outputs == {"binArn": "arn:data"}


@pytest.mark.parametrize(("declared", "stubbed"), [("binArn", "bin_arn"), ("bin_arn", "binArn")])
def test_a_resource_with_no_sdk_takes_either_name(harness_of, declared, stubbed):
    def body(args):
        return getattr(pulumi.CustomResource("raw:index:Bin", "data", {declared: None}), declared)

    assert harness_of(body, stubs={"raw:Bin": {stubbed: "arn"}}).up("lib:Top").outputs == {"value": "arn"}


def test_nested_outputs_and_functions_take_python_names(harness_of):
    stubs = {Bin: {"web_sites": [{"host_name": "here"}]}}
    assert harness_of(site("host_name"), stubs=stubs).up("lib:Top").outputs == {"value": "https://here"}
    for key in (get_who, WHO, "acloud:getWho"):
        step = harness_of(lambda args: get_who(depth=1).account_id, stubs={key: {"account_id": "7"}}).up(
            "lib:Top", providers={"acloud": "east"}
        )
        assert (step.outputs, step.invokes) == ({"value": "7"}, [Invoke(WHO, {"depth": 1}, "east")])


@pytest.mark.parametrize(
    ("stub", "said"),
    [({"bin_ar": "x"}, "'bin_ar'; did you mean 'bin_arn'"), ({"webSites": [{"host": "x"}]}, r"'webSites\[0\].host'")],
)
def test_a_key_that_the_class_does_not_have_is_an_error(harness_of, stub, said):
    with pytest.raises(OperationFailed, match=f"there is no output {said}"):
        harness_of(policy, stubs={BIN: stub}).up("lib:Top")


@pytest.mark.parametrize(
    "token", ["acloud:store:Bim", "acloud:stor:Bin", "acloud:storage:Bin", "acloud:store/bim:Bin", "lib:Not", "Bin"]
)
def test_a_misspelt_token_is_an_error(harness_of, token):
    with pytest.raises(ValueError, match="cannot stub"):
        harness_of(stubs={token: {}})


def test_a_misspelt_token_is_an_error_with_no_sdk_too(harness_of):
    def body(args):
        pulumi.CustomResource("raw:s3/bucket:Bucket", "data", {})

    with pytest.raises(OperationFailed, match="did you mean 'raw:s3/bucket:Bucket'"):
        harness_of(body, stubs={"raw:s3:Buckte": {}}).up("lib:Top")
    assert harness_of(body, stubs={"raw:s3:BucketV2": {}}).up("lib:Top").child("data")


@pytest.mark.parametrize(
    ("body", "stubs", "said"),
    [
        (policy, {}, "'bin_arn' of acloud:store/bin:Bin 'data' is used, but no stub gave it"),
        (site("host_name"), {Bin: {"webSites": [{"zoneId": "z"}]}}, "BinSite.host_name is used, but no stub"),
        (site("zone_id"), {Bin: {"webSites": [{"hostName": "h"}]}}, "read BinSite.zone_id, which no stub gave"),
        (lambda args: f"arn:{get_who().account_id}", {WHO: {}}, "GetWhoResult.account_id is used, but no stub"),
        (lambda args: Note.new("note", text="t").page_url, {Note: {}}, "'page_url' of lib:index:Note 'note' is used"),
    ],
)
def test_an_output_that_no_stub_gave_is_an_error_when_it_is_used(harness_of, body, stubs, said):
    with pytest.raises(OperationFailed, match=said):
        harness_of(body, stubs=stubs).up("lib:Top")


def test_an_output_that_is_unused_or_stubbed_as_none_is_no_error(harness_of):
    def body(args):
        return Bin("data").web_sites.apply(lambda sites: len(sites or ()))

    assert harness_of(body, stubs={Bin: {"web_sites": None}}).up("lib:Top").outputs == {"value": 0}


def test_a_stack_reference_needs_only_its_outputs(harness_of):
    stubs = {"pulumi:pulumi:StackReference": {"outputs": {"vpc": "vpc-1"}}}
    harness = harness_of(lambda args: pulumi.StackReference("acme/network/prod").get_output("vpc"), stubs=stubs)
    assert harness.up("lib:Top").outputs == {"value": "vpc-1"}


def test_a_test_sets_a_known_output_the_stack_and_options_and_sees_every_descendant(harness_of):
    def body(args):
        Inner.new("inner")
        return [pulumi.get_stack(), isinstance(args.name, Output), args.name]

    harness = harness_of(body, stack="prod")
    note = harness.up(Note, {"text": output("known")})
    top = harness.up("lib:Top", {"name": output("web")}, options={"protect": True, "depends_on": [note]})
    assert (note.inputs, top.outputs, top.secrets) == ({"text": "known"}, {"value": ["prod", True, "web"]}, set())
    assert top.urn.startswith("urn:pulumi:prod::") and top.dependencies == {note.urn}
    assert [(step.name, step.options["protect"]) for step in top.descendants] == [("inner", True), ("inner-note", True)]
    with pytest.raises(ValueError, match="did you mean 'protect'"):
        harness.up("lib:Top", options={"protected": True})
