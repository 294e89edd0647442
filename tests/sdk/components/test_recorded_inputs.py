"""The record of a component's inputs shows no secret that the caller wrote as a plain value."""

import json
import threading

import pulumi
import pytest
from pulumi import Output

from purvey import Component, Input, Model, Provider, Resource, Secret, lift


class Login(Model):
    pin: Input[str]


class KeptLogin(Model):
    pin: Secret[str]


class Admin(Model):
    root_password: Input[str]


class Args(Model):
    team: Input[str]
    code: Secret[Input[str]]
    url: Input[str]
    login: Login
    admins: list[Admin]


class Store(Component[Args]):
    login: Output[KeptLogin]

    def construct(self, args):
        self.login = Output.from_input(KeptLogin(pin=args.login.pin))


def test_a_plain_input_that_is_a_secret_elsewhere_is_recorded_as_one(purvey_harness, tmp_path):
    provider = Provider("lib", version="1.0.0")
    provider.component(Store)
    harness = purvey_harness(provider)
    inputs = {"code": "hush-code", "url": "db://hush-code@host", "login": {"pin": "hush-pin"}}
    harness.up(Store, {**inputs, "team": "core", "admins": [{"root_password": "hush-root"}]})
    harness.save(tmp_path / "stack.json")
    saved = json.loads((tmp_path / "stack.json").read_text())["deployment"]["resources"][0]["inputs"]
    assert saved["team"] == "core"
    assert all("plaintext" in value for value in (saved["url"], saved["login"], saved["admins"][0]["rootPassword"]))


class SafeArgs(Model):
    combination: Secret[str]


class Safe(Resource[SafeArgs]):
    def create(self, args):
        return "safe", args


class OfficeArgs(Model):
    team: str
    digits: str


def hidden_by_an_sdk(digits):
    data = Output.secret({"nested": [{"digits": digits}]})
    pulumi.CustomResource("kubernetes:core/v1:Secret", "safe", {"data": data})


@pytest.mark.parametrize(
    "declare",
    [
        lambda digits: Safe.new("safe", combination=digits),
        lambda digits: Safe.new("safe", SafeArgs(combination=lift(Output.from_input(digits)))),
        hidden_by_an_sdk,
    ],
    ids=["keyword", "lifted", "another package"],
)
def test_a_plain_input_that_only_a_child_marks_secret_is_recorded_as_one(purvey_harness, tmp_path, declare):
    provider = Provider("lib", version="1.0.0")
    provider.resource(Safe)

    @provider.component
    class Office(Component[OfficeArgs]):
        def construct(self, args):
            pulumi.runtime.invoke("other:index:where", {})
            pulumi.CustomResource("other:index:Thing", "first", {})
            pulumi.runtime.invoke("other:index:where", {})
            declare(args.digits)

    harness = purvey_harness(provider, stubs={"other:index:where": {}})
    harness.up(Office, {"team": "core", "digits": "hush-digits"})
    harness.save(tmp_path / "stack.json")
    saved = json.loads((tmp_path / "stack.json").read_text())["deployment"]["resources"][0]["inputs"]
    assert saved["team"] == "core" and "plaintext" in saved["digits"]


def test_an_invoke_that_polls_for_a_child_does_not_hold_the_child_back(purvey_harness, monkeypatch):
    monkeypatch.setattr("purvey._components.construct._INVOKE_SECONDS", 0.01)
    provider, made = Provider("lib", version="1.0.0"), threading.Event()

    @provider.component
    class Office(Component):
        def construct(self, args):
            pulumi.CustomResource("other:index:Thing", "thing", {}).id.apply(lambda _: made.set())
            assert pulumi.runtime.invoke("lib:index:poll", {}).value["ready"]

    class Status(Model):
        ready: bool

    @provider.function
    def poll() -> Status:
        return Status(ready=made.wait(60))

    assert purvey_harness(provider).up(Office).child("thing")


def test_the_context_has_the_urn_before_the_component_is_registered(purvey_harness):
    provider, seen = Provider("lib", version="1.0.0"), []

    @provider.component
    class Inner(Component):
        def construct(self, args):
            seen.append(self.context.urn)

    @provider.component
    class Outer(Component):
        def construct(self, args):
            seen.append(self.context.urn)
            Inner.new("inner")

    step = purvey_harness(provider).up(Outer)
    assert seen == [step.urn, step.child("inner").urn]


LATE = """
import pulumi
from purvey import Component, Model, Provider, Resource, Secret

provider = Provider("lib", version="0.1.0")

class SafeArgs(Model):
    combination: Secret[str]

@provider.resource
class Safe(Resource[SafeArgs]):
    def create(self, args):
        return "safe", args

class OfficeArgs(Model):
    digits: str

@provider.component
class Office(Component[OfficeArgs]):
    own_urn: pulumi.Output[str]

    def construct(self, args):
        pulumi.log.warn("said before the registration")
        self.own_urn = self.context.urn
        Safe.new("safe", combination=args.digits)

provider.main()
"""


@pytest.mark.engine
def test_the_engine_stores_no_input_in_clear_that_a_child_marks_secret(stack):
    (stack.folder / "lib.py").write_text(LATE)
    stack.install("lib", stack.folder / "lib.py")
    stack.yaml({"office": {"type": "lib:Office", "properties": {"digits": "hush-digits"}}})
    assert "said before the registration" in stack.up().text
    office = stack.stored()["office"]
    assert office["outputs"]["ownUrn"] == office["urn"]
    assert "hush-digits" not in json.dumps(json.loads(stack.cli("stack", "export")))
    stack.preview("--expect-no-changes")


GUESTS = """
import pulumi
from purvey import Component, Model, Provider, Resource, method

provider = Provider("lib", version="0.1.0")

class NoteArgs(Model):
    text: str = ""

@provider.resource
class Note(Resource[NoteArgs]):
    def create(self, args):
        return self.context.name, args

@provider.component
class Host(Component):
    def construct(self, args):
        pass

    @method
    def welcome(self) -> None:
        Note.new("by-method")

class GuestArgs(Model):
    host: Host

@provider.component
class Guest(Component[GuestArgs]):
    def construct(self, args):
        Note.new("below-the-host", opts=pulumi.ResourceOptions(parent=args.host))
        Note.new("below-the-guest")
        args.host.welcome()

provider.main()
"""

REFUSED = """
import pulumi

def refuse(event):
    raise ValueError("no guests")

host = pulumi.ComponentResource("lib:index:Host", "host", remote=True)
hooks = pulumi.ResourceHookBinding(before_create=[pulumi.ResourceHook("refuse", refuse)])
pulumi.ComponentResource("lib:index:Guest", "guest", {"host": host}, pulumi.ResourceOptions(hooks=hooks), remote=True)
"""


@pytest.mark.engine
@pytest.mark.parametrize(("flags", "may_go_on"), [((), set()), (("--continue-on-error",), {"by-method"})])
def test_a_hook_that_refuses_a_component_stops_all_its_children(stack, flags, may_go_on):
    """What a method declares belongs to the method's own component, which has not failed."""
    (stack.folder / "lib.py").write_text(GUESTS)
    stack.install("lib", stack.folder / "lib.py")
    stack.python(REFUSED)
    assert "no guests" in stack.up(*flags, fails=True).text
    assert {name for name, found in stack.stored().items() if found["type"] == "lib:index:Note"} <= may_go_on
