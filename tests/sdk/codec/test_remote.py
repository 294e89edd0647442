"""A model as an API's JSON, and the patch between two of them."""

from dataclasses import dataclass
from datetime import UTC, datetime
from enum import Enum
from typing import Annotated, Any, Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import Field, FutureDatetime, SecretStr
from pydantic.alias_generators import to_camel

from purvey import Computed, Context, Model, ProviderError, RecordOnly, Remote, Replace, current_context
from tests.sdk.operations.helpers import serve
from tests.sdk.operations.walls_api import merged


class Tier(Enum):
    FREE = "free"


@dataclass
class Window:
    start_hour: Annotated[int, Remote("from")]


class Disk(Model, remote=to_camel):
    kind: Literal["disk"]
    size_gb: int


class Share(Model):
    kind: Literal["share"]
    host_name: str


class Machine(Model, remote=to_camel):
    display_name: Annotated[str, Field(max_length=5)]
    owner: Annotated[str | None, Remote("ownedBy.login")] = None
    team: Annotated[str | None, Remote('ownedBy["a.b"]')] = None
    tier: Tier | None = None
    expires_at: FutureDatetime | None = None
    password: SecretStr | None = None
    windows: dict[str, Window] = {}
    volumes: list[Disk | Share] = []
    force: Annotated[bool, RecordOnly()] = False


class MachineState(Machine):
    serial_number: str


JSON = {
    "displayName": "a",
    "ownedBy": {"login": "ann", "a.b": "ops"},
    "tier": "free",
    "expiresAt": "2999-01-01T00:00:00Z",
    "password": "hidden",
    "windows": {"week_days": {"from": 3}},
    "volumes": [{"kind": "disk", "sizeGb": 1}, {"kind": "share", "host_name": "h"}],
}


def test_there_and_back_at_every_depth():
    machine = Machine.from_remote(JSON | {"unknown": 1, "force": True})
    assert (machine.team, machine.tier, machine.windows, machine.force) == (
        "ops",
        Tier.FREE,
        {"week_days": Window(3)},
        False,
    )
    assert machine.volumes == [Disk(kind="disk", size_gb=1), Share(kind="share", host_name="h")]
    assert machine.to_remote() == JSON


def test_nulls_numbers_and_extra_values():
    state = MachineState.from_remote({"ownedBy": None, "volumes": None, "serialNumber": 7}, display_name="b")
    assert state == MachineState(display_name="b", serial_number="7")
    assert state.to_remote() == {"displayName": "b", "windows": {}, "volumes": [], "serialNumber": "7"}


def test_the_server_may_break_a_rule_for_inputs():
    machine = Machine.from_remote({"displayName": "far too long", "expiresAt": "2001-01-01T00:00:00Z"})
    assert (machine.display_name, machine.expires_at) == ("far too long", datetime(2001, 1, 1, tzinfo=UTC))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({}, "not a valid Machine: displayName: is required"),
        ({"displayName": "a", "windows": {"w": {"from": "noon"}}}, "startHour: expected an integer"),
        ([], "takes a JSON object, and the API gave a list"),
    ],
)
def test_json_of_the_wrong_shape_is_refused_by_place(data, message):
    with pytest.raises(ProviderError, match=message):
        Machine.from_remote(data)


@pytest.mark.parametrize("path", ["", "a..b", "items[0]"])
def test_a_bad_path_is_refused(path):
    with pytest.raises(TypeError, match="keys of objects"):
        Remote(path)


class Limits(Model, remote=to_camel):
    max_size: int | None = None
    zone: Annotated[str | None, Computed()] = None


class Args(Model):
    name: Annotated[str, Replace()] = "a"
    owner: Annotated[str | None, Remote("ownedBy.login")] = None
    team: Annotated[str | None, Remote("ownedBy.team")] = None
    limits: Limits | None = None
    extra: dict[str, Any] | None = None
    force: Annotated[bool, RecordOnly()] = False


def patch_between(old, new):
    seen = []

    def update(self, id, args, state):
        assert current_context() is self.context
        seen.append((self.context.old_args.to_remote(), self.context.patch(), args.to_remote(), self.context.changes))
        return args

    plugin = serve(Args, update=update)
    plugin.update(plugin.create(old), new)
    return seen[0]


@pytest.mark.parametrize(
    ("old", "new", "patch"),
    [
        ({"owner": "a", "team": "t"}, {"team": "t", "force": True}, {"ownedBy": {"login": None}}),
        ({"limits": {"maxSize": 1, "zone": "z"}}, {"limits": {"maxSize": 2}}, {"limits": {"maxSize": 2}}),
        (
            {"extra": {"a": {"b": 1, "c": [1]}}},
            {"extra": {"a": {"c": [1], "d": 2}}},
            {"extra": {"a": {"b": None, "d": 2}}},
        ),
        ({"extra": {"a": 1}}, {}, {"extra": None}),
    ],
)
def test_a_patch_has_only_what_changes(old, new, patch):
    _, found, _, changes = patch_between(old, new)
    assert found == patch and len(changes) == 1


DATA = st.recursive(
    st.integers(0, 2) | st.lists(st.integers(0, 1), max_size=1),
    lambda inner: st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=4,
)


@given(st.dictionaries(st.sampled_from("ab"), DATA), st.dictionaries(st.sampled_from("ab"), DATA))
def test_a_patch_turns_the_old_json_into_the_new(old, new):
    before, patch, after, _ = patch_between({"extra": old}, {"extra": new})
    assert merged(before, patch) == after


def test_a_context_for_calling_a_handler_directly():
    context = Context(changed=["size"], patch={"size": 2}, id_parts={"org": "a"})
    assert (context.changes, context.patch(), context.id_parts) == ({"size"}, {"size": 2}, {"org": "a"})
    with pytest.raises(RuntimeError, match="only while purvey is running"):
        current_context()
