"""The messages for a first-time author's usual mistakes. Each says what is wrong, where, and what to do instead."""

import pytest
from pydantic import create_model

from purvey import Migration, Model, Provider, Resource, Secret
from purvey.testing import Harness, OperationFailed
from tests.sdk.operations.helpers import serve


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
