"""The messages for a first-time author's usual mistakes. Each says what is wrong, where, and what to do instead."""

import socket
import warnings
from typing import Annotated

import pytest
from pulumi import Output
from pydantic import create_model

from purvey import Compare, Context, Migration, Model, Provider, Replace, Resource, Secret
from purvey.testing import Harness, OperationFailed
from tests.sdk.operations.helpers import serve
from tests.sdk.types.helpers import provider_for


class Args(Model):
    name: str
    disk_gb: int = 1
    password: Secret[str] | None = None


class State(Args):
    ip_address: str


def made(args):
    return State(**vars(args), ip_address="10.0.0.1")


def harness(*, saved=None, options=None, **handlers):
    class Base(Resource[Args, State]):
        def create(self, args):
            return "id", made(args)

        def update(self, id, args, state):
            return made(args)

    provider = Provider("t", version="1.0.0")
    provider.resource(**(options or {}))(type("Thing", (Base,), handlers))
    return Harness(provider, saved=saved)


def failure(action, *args):
    with pytest.raises(OperationFailed) as caught:
        action("t:index:Thing", *args)
    return str(caught.value)


def test_an_unknown_input_with_no_near_name_gets_a_list():
    message = failure(harness().up, {"name": "a", "zzz": 1})
    assert message.endswith("zzz: unknown property (the valid names are name, diskGb, password)")
    wide = create_model("Wide", __base__=Model, **{f"a{n}": (int, 0) for n in range(12)})
    assert serve(wide).failures({"zzz": 1})[0][1].endswith("a8, a9 and 2 more)")


@pytest.mark.parametrize(
    ("result", "advice", "orphan"),
    [
        (made, "write `return id, state`, or give the resource an id= template", True),
        (lambda args: "id", "write `return id, state`, or give", False),
        (lambda args: (made(args), "id"), "write `return id, state`, with a string or an integer as the ID", True),
        (lambda args: ("id", args), "The state must be an instance of State, but it is an instance of Args", False),
        (lambda args: ("id", State), "The state must be an instance of State, but it is the class State", False),
        (lambda args: ("id", None), "The state must be an instance of State, but it is None", False),
    ],
)
def test_create_returns_the_wrong_thing(result, advice, orphan):
    message = failure(harness(create=lambda self, args: result(args)).up, {"name": "a"})
    assert advice in message and ("remove by hand" in message) == orphan


@pytest.mark.parametrize(
    ("handlers", "advice"),
    [
        ({"check": lambda self, args: True}, "result must be an instance of Args, but it is an instance of bool"),
        ({"preview": lambda self, args, outputs: made(args)}, "not State; edit the dict `outputs` that it is given"),
        ({"preview": lambda self, args, outputs: {"ipAddress": ""}}, "name of an output; did you mean 'ip_address'?"),
        ({"preview": lambda self, args, outputs: {"ip_address": 1}}, "preview returned an invalid output: ipAddress"),
    ],
)
def test_an_optional_handler_returns_the_wrong_thing(handlers, advice):
    assert advice in failure(harness(**handlers).preview, {"name": "a"})


def test_an_attribute_whose_client_is_not_registered():
    provider = Provider("t", version="1.0.0")

    @provider.resource
    class Thing(Resource[Args]):
        api: socket.socket

        def create(self, args):
            return getattr(self, args.name), args

    message = failure(Harness(provider).up, {"name": "api"})
    assert f"Thing.api ({__file__}:" in message and "@provider.client" in message
    assert "@provider.client" not in failure(Harness(provider).up, {"name": "misspelt"})


@pytest.mark.parametrize(
    ("name", "handler", "order"),
    [
        ("update", lambda self, id, state, args: state, "self, id, args, state"),
        ("delete", lambda self, state, id: None, "self, id, state"),
        ("read", staticmethod(lambda state, id: id), "self, id, state"),
    ],
)
def test_swapped_parameters_get_a_warning_and_still_load(name, handler, order):
    with pytest.warns(UserWarning, match=rf"Thing\.{name} \(.*test_mistakes\.py.* by position; write \({order}\)"):
        assert harness(**{name: handler}).up("t:index:Thing", {"name": "a"}).id == "id"


@pytest.mark.parametrize("update", [lambda self, id, state, old: old, lambda self, *args: args[2]])
def test_parameters_with_other_names_get_no_warning(update):
    with warnings.catch_warnings(action="error"):
        harness(update=update)


class Eventual(Model):
    name: Output[str]


def test_an_output_annotation_works_until_the_value_is_used_as_an_output():
    provider = Provider("t", version="1.0.0")
    uses = {"plain": str, "apply": lambda name: name.apply(str), "wrap": Output.from_input}

    @provider.resource
    class Thing(Resource[Eventual]):
        async def create(self, args):
            return "id", Eventual(name=uses[args.name](args.name))

    assert Harness(provider).up(Thing, {"name": "plain"}).state.name == "plain"
    assert "declare the field as T, not Output[T]" in failure(Harness(provider).up, {"name": "apply"})
    message = failure(Harness(provider).up, {"name": "wrap"})
    assert "invalid Eventual: name: " in message and "A state holds plain values" in message


@pytest.mark.parametrize(
    ("marker", "given", "advice"), [(Compare, "lower", "as in Compare(str.lower)"), (Replace, True, "write Replace()")]
)
def test_a_marker_without_a_function_warns_and_fails_only_when_it_is_needed(marker, given, advice):
    with pytest.warns(UserWarning) as caught:
        annotation = Annotated[str | None, marker(given)]
    assert caught[0].filename == __file__ and advice in str(caught[0].message)
    stack = Harness(provider_for(create_model("Args", __base__=Model, name=(annotation, None)))[0])
    stack.up("t:index:Thing", {})
    assert failure(stack.up, {"name": "a"}).endswith(str(caught[0].message))


def test_a_checkpoint_in_a_function_only_warns():
    provider = Provider("t", version="1.0.0")

    @provider.function
    def ping(context: Context) -> str:
        context.checkpoint("id")
        return "pong"

    reply = Harness(provider).call(ping)
    assert reply.value == "pong" and reply.logs[0].message.startswith("checkpoint() does nothing in a component or a f")


def test_a_missing_handler_is_named():
    assert failure(harness().import_, "id").endswith("because it has no `read` handler")
    assert failure(harness().list).endswith("because it has no `list_ids` handler")


def test_list_ids_that_returns_nothing_is_not_blamed_on_purvey():
    message = failure(harness(list_ids=lambda self: None).list)
    assert message.endswith("list_ids must yield the IDs or return a list of them, not NoneType")


def test_a_read_that_needs_the_state_is_told_of_import():
    assert "read is given None as its state" in failure(harness(read=lambda self, id, state: state.name).import_, "id")


@pytest.mark.parametrize(
    ("part", "function", "pieces"),
    [
        ("state", lambda old: old["disk_gb"], ["failed: KeyError: 'disk_gb'", "diskGb, ipAddress, name, password"]),
        ("inputs", lambda old: old.name, ["failed: AttributeError", "keys are: diskGb, name, password"]),
        ("inputs", lambda old: int(old["password"]), ["failed: ValueError", "[secret]", "test_mistakes.py"]),
        ("state", lambda old: old.pop("name"), ["must return a dict, not str", "return None"]),
        ("state", lambda old: {"name": object()}, ["returned a value that cannot be stored"]),
    ],
)
def test_a_failed_migration_is_named(part, function, pieces, tmp_path):
    inputs, file = {"name": "a", "password": "hunter2hunter2"}, tmp_path / "stack.json"
    with harness() as old:
        old.up("t:index:Thing", inputs)
        old.save(file)
    migration = Migration(2, **{"state": dict, "inputs": dict, part: function})
    message = failure(harness(saved=file, options={"migrations": [migration]}).up, inputs)
    assert f"the migration of t:index:Thing's {part} to version 2 " in message and "hunter2" not in message
    assert [piece for piece in pieces if piece not in message] == []
