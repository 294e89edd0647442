"""What an update by PUT keeps, for each kind of type that can hold a value of the server's."""

import json
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any, Literal

import pytest
from httpx import Response
from pydantic import ConfigDict, SecretStr, create_model, field_validator

from purvey import Computed, Model, Remote, Unreadable
from purvey.rest import RestResource
from tests.sdk.rest.support import harness_for


class Port(Model):
    model_config = ConfigDict(frozen=True)
    number: Annotated[int, Remote("spec.port")]
    node: Annotated[int | None, Computed()] = None


class Cat(Model):
    kind: Literal["cat"]
    name: str


class Dog(Model):
    kind: Literal["dog"]
    name: str


class Size(StrEnum):
    S = "s"
    L = "l"


class Store:
    """One object, which a PUT replaces whole."""

    def __init__(self):
        self.thing, self.unwrap = None, lambda body: body

    def __call__(self, request):
        if request.method != "GET":
            self.thing = self.unwrap(json.loads(request.content)) if request.content else None
            return Response(204)
        return Response(200, json=self.thing) if self.thing else Response(404)


def serving(args, state=None):
    class Thing(RestResource[args, state or args]):
        create_route = update_route = "PUT /things/{name}"
        read_route = "GET /things/{name}"
        delete_route = "DELETE /things/{name}"

    return (store := Store()), *harness_for(Thing, store)


def port(number, **more):
    return {"spec": {"port": number, **({"mode": "x"} if more else {})}, **more}


CAT = {"kind": "cat", "name": "a"}
PORTS = [{"number": 1}], [port(1, node=9)], [{"number": 0}, {"number": 1}], [port(0), port(1, node=9)]


@pytest.mark.parametrize(
    ("type", "first", "held", "second", "kept"),
    [
        (list[Port], *PORTS),
        (frozenset[Port], *PORTS),
        (dict[str, Port], {"a": {"number": 1}}, {"a": port(1, node=9)}, {"a": {"number": 2}}, {"a": port(2, node=9)}),
        (Cat | Dog, CAT, CAT | {"lives": 9}, CAT | {"name": "b"}, CAT | {"name": "b", "lives": 9}),
        (Cat | Dog, CAT, CAT | {"lives": 9}, CAT | {"kind": "dog"}, CAT | {"kind": "dog"}),
        (dict[str, str], {"a": "1", "b": "2"}, {"a": "1", "b": "2"}, {"a": "1"}, {"a": "1"}),
        (Any, {"a": 1, "b": 2}, {"a": 1, "b": 2}, {"a": 1}, {"a": 1}),
        (Size, "s", "s", "l", "l"),
        (datetime, "2030-01-01T00:00:00Z", "2030-01-01T00:00:00Z", "2031-01-01T00:00:00Z", "2031-01-01T00:00:00Z"),
        (Annotated[SecretStr | None, Unreadable()], "first-secret", "********", "second-secret", "second-secret"),
    ],
)
def test_a_put_keeps_what_only_the_server_has(type, first, held, second, kept):
    store, harness, thing = serving(create_model("Args", __base__=Model, name=str, value=type))
    with harness:
        harness.up(thing, {"name": "a", "value": first})
        store.thing = {"value": held, "other": [{"deep": 1}]}
        harness.up(thing, {"name": "a", "value": second})
        assert store.thing == {"value": kept, "other": [{"deep": 1}]}
        assert harness.refresh(thing).action == "same"


def test_a_body_that_wraps_the_object_keeps_its_values_inside_the_wrapper():
    class Args(Model):
        name: str
        size: Annotated[int, Remote("widget.size")]
        tier: Annotated[str | None, Remote("widget.tier"), Computed()] = None

    class State(Model):
        name: str
        size: int
        tier: str | None = None

    store, harness, thing = serving(Args, State)
    store.unwrap = lambda body: body["widget"]
    harness.up(thing, {"name": "a", "size": 1})
    store.thing |= {"tier": "gold", "other": 1}
    harness.up(thing, {"name": "a", "size": 2})
    assert store.thing == {"size": 2, "tier": "gold", "other": 1}


def test_a_validator_may_convert_what_the_server_shows():
    class Args(Model):
        name: str
        owner: str

    class State(Args):
        @field_validator("owner", mode="before")
        @classmethod
        def login(cls, value):
            return value["login"] if isinstance(value, dict) else value

    store, harness, thing = serving(Args, State)
    harness.up(thing, {"name": "a", "owner": "ann"})
    store.thing = {"owner": {"login": "bob"}}
    assert harness.refresh(thing).state.owner == "bob"


@pytest.mark.parametrize(("type", "value"), [(str, "a"), (int, 3), (list[str], ["a"]), (dict[str, int], {"a": 1})])
def test_drift_to_an_empty_value_that_replies_leave_out(type, value):
    store, harness, thing = serving(create_model("Args", __base__=Model, name=str, label=str, value=type))
    harness.up(thing, inputs := {"name": "a", "label": "b", "value": value})
    del store.thing["value"]
    assert harness.refresh(thing).state.value == value.__class__()
    assert harness.preview(thing, inputs).action == "update"


def test_drift_to_an_object_of_empty_values_that_replies_leave_out():
    store, harness, thing = serving(create_model("Args", __base__=Model, name=str, label=str, value=Port))
    harness.up(thing, {"name": "a", "label": "b", "value": {"number": 80}})
    del store.thing["value"]
    assert harness.refresh(thing).state.value == Port(number=0)
