"""What needs no engine to show: the options of `.new`, secrets in errors and config, and a method's `self`."""

from typing import Annotated, TypedDict

import pulumi
import pytest
from pulumi import Output, ResourceOptions
from pydantic import model_validator

from purvey import Component, Input, Model, Provider, Replace, Resource, Secret, method
from purvey.testing import OperationFailed, secret

SIGN = "aws:s3:Bucket/sign"


class Rule(Model):
    from_port: int


class KeyArgs(Model):
    key_name: str
    port_rules: list[Rule] = []
    key_tags: dict[str, str] = {}
    zone: Annotated[str, Replace()] = "north"


class KeyState(KeyArgs):
    api_key: str


class Key(Resource[KeyArgs, KeyState]):
    def create(self, args):
        return "id", KeyState(**dict(args), api_key="generated")

    def update(self, id, args, state):
        return self.create(args)[1]


class Storage(Component):
    def construct(self):
        pulumi.CustomResource("aws:s3:Bucket", "bucket", {})
        pulumi.CustomResource("gcp:storage:Bucket", "mirror", {})


class Config(Model):
    token: Secret[str] = "config-token"
    host: str = "example.test"
    url: str = ""

    @model_validator(mode="after")
    def complete(self):
        object.__setattr__(self, "url", f"https://{self.token}@{self.host}")
        return self


class TextArgs(Model):
    text: Input[str] = "text"


@pytest.fixture
def around(purvey_harness):
    """A harness, and a component whose `construct` is `body`."""

    def make(body, **options):
        class Outer(Component[TextArgs]):
            note: Output[str] | None
            config: Config

            def construct(self, args):
                body(self, args)

            @method
            def has_note(self) -> bool:
                return self.note is not None

        provider = Provider("keys", version="1.0.0")
        provider.config(Config)
        provider.resource(Key)
        provider.component(Storage)
        provider.component(Outer)
        return purvey_harness(provider, **options), Outer

    return make


@pytest.mark.parametrize("others", [lambda gcp: [gcp], lambda gcp: {"gcp": gcp}], ids=["list", "dict"])
def test_another_packages_provider_reaches_the_children_of_a_nested_component(around, others):
    def body(self, args):
        aws, gcp = pulumi.ProviderResource("aws", "east"), pulumi.ProviderResource("gcp", "west")
        Storage.new("storage", opts=ResourceOptions(provider=aws, providers=others(gcp)))

    harness, outer = around(body)
    step = harness.up(outer)
    assert (step.child("bucket").provider, step.child("mirror").provider) == ("east", "west")


@pytest.mark.parametrize("name", ["api_key", "apiKey"])
def test_an_additional_secret_output_goes_by_either_name(around, name):
    opts = ResourceOptions(additional_secret_outputs=[name])
    harness, outer = around(lambda self, args: Key.new("key", key_name="a", opts=opts))
    assert harness.up(outer).child("key").secrets == {"apiKey"}
    assert opts.additional_secret_outputs == [name]


def test_a_misspelt_additional_secret_output_fails_before_anything_is_stored(around):
    opts = ResourceOptions(additional_secret_outputs=["api_kye"])
    harness, outer = around(lambda self, args: Key.new("key", key_name="a", opts=opts))
    with pytest.raises(OperationFailed, match=r"Key has no output 'api_kye'.*api_key"):
        harness.up(outer)


@pytest.mark.parametrize("option", ["ignore_changes", "replace_on_changes"])
def test_paths_in_options_take_python_names(around, option):
    expected = {
        "key_name": "keyName",
        "port_rules[0].from_port": "portRules[0].fromPort",
        "portRules[*].from_port": "portRules[*].fromPort",
        "key_tags.key_name": "keyTags.key_name",
        'key_tags["a.b"]': 'keyTags["a.b"]',
        "keyTags.*": "keyTags.*",
        "*": "*",
    }
    opts = ResourceOptions(**{option: list(expected)})
    harness, outer = around(lambda self, args: Key.new("key", key_name="a", opts=opts))
    assert harness.up(outer).child("key").options[option] == list(expected.values())


def signed(args):
    bucket = pulumi.CustomResource("aws:s3:Bucket", "bucket", {})
    return pulumi.runtime.call(SIGN, {"__self__": bucket}, res=bucket)


@pytest.mark.parametrize(
    "source",
    [lambda args: args.text.apply(str.upper), lambda args: Output.secret("HUSH-HUSH"), signed],
    ids=["computed", "made here", "from another package's method"],
)
def test_a_secret_output_is_masked_in_an_error(around, source):
    def refuse(value):
        raise ValueError(f"cannot use {value}")

    harness, outer = around(lambda self, args: source(args).apply(refuse), stubs={SIGN: {"url": secret("HUSH-HUSH")}})
    with pytest.raises(OperationFailed, match=r"cannot use .*\[secret\]") as failure:
        harness.up(outer, {"text": secret("hush-hush")})
    assert "HUSH-HUSH" not in str(failure.value)


def test_a_config_field_into_which_a_validator_copied_a_secret_is_secret(around):
    harness, outer = around(lambda self, args: Key.new("key", key_name=self.config.url))
    with pytest.raises(OperationFailed, match="the config field 'url' is secret"):
        harness.up(outer)

    harness, outer = around(
        lambda self, args: Key.new("key", key_name=self.context.secret("url"), zone=self.config.host)
    )
    key = harness.up(outer).child("key")
    assert (key.state.key_name, key.secrets) == ("https://config-token@example.test", {"keyName"})


def test_an_unset_output_is_none_in_a_previewed_method_too(around):
    harness, outer = around(lambda self, args: None)
    assert harness.call(outer.has_note, on=harness.preview(outer), preview=True).value is False
    assert harness.call(outer.has_note, on=harness.up(outer)).value is False


def test_a_method_that_reads_an_attribute_from_construct_is_told_why_it_is_gone(purvey_harness):
    provider = Provider("keys", version="1.0.0")

    @provider.component
    class Forgetful(Component):
        def construct(self):
            self._count = 1

        @method
        def count(self) -> int:
            return self._count

    harness = purvey_harness(provider)
    with pytest.raises(OperationFailed, match=r"no attribute '_count'.*\nA method's `self` is rebuilt from"):
        harness.call(Forgetful.count, on=harness.up(Forgetful))


class OrdinaryArgs(TypedDict):
    text: pulumi.Input[str]


@pytest.mark.parametrize("registered", [None, {}, {"extra": 1}])
def test_a_method_of_an_ordinary_component_sees_outputs_that_it_did_not_register(purvey_harness, registered):
    provider = Provider("keys", version="1.0.0")

    @provider.component
    class Ordinary(pulumi.ComponentResource):
        end_point: Output[str]

        def __init__(self, name: str, args: OrdinaryArgs, opts=None):
            super().__init__("keys:index:Ordinary", name, {}, opts)
            self.end_point = args["text"]
            if registered is not None:
                self.register_outputs(registered)

        @method
        def address(self) -> Output[str]:
            return self.end_point.apply(lambda found: f"https://{found}")

    harness = purvey_harness(provider)
    reply = harness.call(Ordinary.address, on=harness.up(Ordinary, {"text": secret("host")}))
    assert (reply.value, reply.secrets) == ("https://host", {"result"})
