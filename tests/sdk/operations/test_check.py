import re
import string
import uuid
from typing import Annotated

import pytest
from pydantic import Field, field_validator, model_validator

from purvey import AutoName, InputError, Model, Secret
from tests.sdk.operations.helpers import serve
from tests.support.plugin import UNKNOWN, public, secret


class Rule(Model):
    port: Annotated[int, Field(gt=0)]
    protocol: str = "tcp"


class Range(Model):
    name: str
    low: int = 0
    high: int = 10
    rules: list[Rule] = []

    @field_validator("name")
    @classmethod
    def prefixed(cls, name):
        assert name != "bad", "not that name"
        return f"x-{name}"

    @field_validator("high")
    @classmethod
    def not_low(cls, high, info):
        assert high != info.data["low"], "equals low"
        return high

    @model_validator(mode="after")
    def ordered(self):
        if self.low > self.high:
            raise InputError("low", "is above high")
        return self


def test_all_failures_come_at_once_with_wire_paths():
    news = {"nmae": "a", "low": "1", "rules": [{"port": 1}, {"port": 1.5}, {"port": 0, "protocl": "udp"}]}
    assert dict(serve(Range).failures(news)) == {
        "name": "missing required property",
        "nmae": "unknown property; did you mean 'name'?",
        "low": "expected an integer, got a string",
        "rules[1].port": "expected an integer, got a number with a fraction",
        "rules[2].port": "Input should be greater than 0",
        "rules[2].protocl": "unknown property; did you mean 'protocol'?",
    }


def test_the_stored_inputs_are_the_users_plus_defaults_and_a_validator_runs_once():
    stored = serve(Range, create=lambda self, args: ("id", args)).create(
        {"name": "a", "low": None, "rules": [{"port": 1}]}
    )
    assert stored["inputs"] == {"name": "a", "low": 0, "high": 10, "rules": [{"port": 1, "protocol": "tcp"}]}
    assert stored["outputs"]["name"] == "x-a"


@pytest.mark.parametrize("unknown", [UNKNOWN, secret(UNKNOWN)])
def test_unknowns_pass_while_known_siblings_are_validated_and_cross_field_validators_wait(unknown):
    plugin = serve(Range)
    news = {"name": "a", "low": unknown, "high": -5, "rules": [unknown, {"port": unknown}]}
    assert plugin.check(news) == news | {"rules": [unknown, {"port": unknown, "protocol": "tcp"}]}
    found = plugin.failures({"name": "bad", "low": unknown, "rules": [unknown, {"port": 0}]})
    assert [path for path, _ in found] == ["name", "rules[1].port"]
    assert plugin.failures({"name": "a", "low": 11}) == [("low", "is above high")]


class Tokened(Model):
    token: str = Field(default_factory=lambda: uuid.uuid4().hex)
    tags: dict[str, str] = Field(default_factory=dict)


def test_a_default_from_a_factory_holds_still_unless_the_user_had_set_it():
    plugin = serve(Tokened)
    first = plugin.check({"tags": {"a": "b"}})
    assert plugin.check({}, first) == first | {"tags": {}}
    assert plugin.check({})["token"] != first["token"]
    assert plugin.check({}, plugin.check({"token": "mine"}))["token"] != "mine"


def named(marker, **limits):
    class Args(Model):
        name: Annotated[str, marker, Field(**limits)]

    plugin = serve(Args)
    plugin.urn = plugin.urn.removesuffix("it") + "My Bucket"
    return plugin


def test_an_automatic_name_is_stable_and_fresh_on_replacement():
    plugin = named(AutoName())
    first = plugin.check({})
    assert re.fullmatch("My Bucket-[0-9a-f]{7}", first["name"])
    assert plugin.check({}, first) == first
    assert plugin.check({})["name"] != first["name"]
    assert plugin.check({"name": "mine"}, first) == {"name": "mine"}


@pytest.mark.parametrize(
    ("marker", "limits", "pattern"),
    [
        (AutoName(charset=string.ascii_lowercase + string.digits + "-"), {}, "my-bucket-[0-9a-f]{7}"),
        (AutoName(charset=string.ascii_uppercase, random_length=3), {}, "MYBUCKET[A-Z]{3}"),
        (AutoName(max_length=12, separator="_"), {}, "My B_[0-9a-f]{7}"),
        (AutoName(), {"max_length": 8}, "[0-9a-f]{7}"),
    ],
)
def test_an_automatic_name_keeps_to_its_limits(marker, limits, pattern):
    assert re.fullmatch(pattern, named(marker, **limits).check({})["name"])


def test_the_stacks_autonaming_modes():
    plugin = named(AutoName(max_length=12, charset=string.ascii_lowercase + "-", random_length=4))
    assert plugin.check({}, autonaming={"proposedName": "Dev-Bucket-Name-wxyz"})["name"] == "dev-buckwxyz"
    assert plugin.check({}, autonaming={"mode": "ENFORCE", "proposedName": "exact"})["name"] == "exact"
    [(path, reason)] = plugin.failures({}, autonaming={"mode": "ENFORCE", "proposedName": "Exact"})
    assert path == "name" and "'Exact'" in reason and "at most 12 characters" in reason
    assert plugin.failures({}, autonaming={"mode": "DISABLE"}) == [
        ("name", "automatic naming is disabled for this stack, so give a name")
    ]
    assert plugin.check({"name": "mine"}, autonaming={"mode": "DISABLE"}) == {"name": "mine"}


class Login(Model):
    user_name: str
    password: Secret[str] | None = None


def test_a_check_handler_adjusts_known_inputs_or_refuses_one():
    def check(self, args):
        if args.user_name == "root":
            raise InputError("user_name", "is reserved")
        return args.model_copy(update={"user_name": args.user_name.lower()})

    plugin = serve(Login, check=check)
    assert public(plugin.check({"userName": secret("ANN"), "password": "p"})) == {
        "userName": secret("ann"),
        "password": secret("p"),
    }
    assert plugin.failures({"userName": "root"}) == [("userName", "is reserved")]
    assert plugin.check({"userName": "root", "password": UNKNOWN})["userName"] == "root"


def test_a_check_handlers_edits_do_not_preview_as_changes_when_another_input_is_unknown():
    plugin = serve(Login, check=lambda self, args: args.model_copy(update={"user_name": args.user_name.lower()}))
    stored = plugin.create({"userName": "ANN", "password": "p"})
    assert plugin.changes(stored, {"userName": "ANN", "password": UNKNOWN}) == {"password": "UPDATE"}


def test_a_generated_value_that_ignore_changes_hands_back_still_holds_still():
    plugin = serve(Tokened)
    first = plugin.check({})
    assert plugin.check({}, plugin.check({"token": first["token"]}, first)) == first


def test_a_reason_may_quote_a_file_name_that_is_not_text():
    class Args(Model):
        file: str = ""

    def check(self, args):
        raise InputError("file", "it clashes with caf\udce9.txt")

    assert serve(Args, check=check).failures({}) == [("file", r"it clashes with caf\udce9.txt")]
