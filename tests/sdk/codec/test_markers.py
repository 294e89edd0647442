"""Key, Enforced, RecordOnly and Private, at depth and in the harness."""

import uuid
from typing import Annotated

import pytest
from pydantic import ConfigDict, Field, create_model

from purvey import (
    Computed,
    DefinitionError,
    Enforced,
    Key,
    Model,
    Private,
    RecordOnly,
    Replace,
    Secret,
    Unreadable,
)
from purvey.testing import UNKNOWN, OperationFailed, check_lifecycle, secret
from tests.support.served import Served


class Rule(Model):
    name: str
    protocol: str = "tcp"
    port: Annotated[int, Enforced()] = 80
    zone: Annotated[str | None, Computed(), Replace()] = None
    password: Annotated[Secret[str] | None, Unreadable()] = None
    note: str | None = None
    token: str = Field(default_factory=lambda: uuid.uuid4().hex)
    drain: Annotated[bool, RecordOnly()] = False


class RuleState(Rule):
    handle: Annotated[Secret[str] | None, Private()] = None


class Args(Model):
    rules: Annotated[list[Rule], Key("name", "protocol")]


class State(Model):
    rules: Annotated[list[RuleState], Key("name", "protocol")]


def sorting(args):
    chosen = [{"zone": r.zone or f"zone-{r.name}", "drain": False, "handle": f"handle-{r.name}"} for r in args.rules]
    rules = [
        RuleState(**dict(rule) | more | {"port": min(rule.port, 9000)})
        for rule, more in zip(args.rules, chosen, strict=True)
    ]
    return State(rules=sorted(rules, key=lambda rule: rule.name))


def rules(*entries):
    return {"rules": [{"name": entry} if isinstance(entry, str) else entry for entry in entries]}


@pytest.fixture
def wall():
    served = Served(Args, State, sorting)
    served.up(rules("c", "a", "b"))
    return served


def tokens(step):
    return {rule["name"]: rule["token"] for rule in step.inputs["rules"]}


def test_order_is_no_change_and_defaults_follow_the_key(wall):
    before = tokens(wall.up(rules("c", "a", "b")))
    step = wall.up(rules("b", {"name": "c", "protocol": "tcp"}, "a"))
    assert step.action == "same" and tokens(step) == before
    wall.edit(rules=wall.held["t1"].rules[2:] + wall.held["t1"].rules[:1])
    assert wall.refresh().action == "update"
    step = wall.preview(rules("b", "c", "a"))
    assert step.changes == {"rules[0]"} and [tokens(step)[name] for name in "ca"] == [before[name] for name in "ca"]


@pytest.mark.parametrize(
    ("given", "changes", "replaces"),
    [
        (rules({"name": "b", "port": 1}, "a", "c"), {"rules[0].port"}, set()),
        (rules("new", "c", "a", "b"), {"rules[0]"}, set()),
        (rules("b", "c"), {"rules[1]"}, set()),
        (rules({"name": "a", "zone": "zone-a"}, "b", "c"), set(), set()),
        (rules({"name": "a", "zone": "zone-c"}, "b", "c"), {"rules[0].zone"}, {"rules[0].zone"}),
        (rules({"name": UNKNOWN}, "b", "c"), {"rules"}, {"rules"}),
    ],
)
def test_diffs_and_nested_markers_follow_the_key(wall, given, changes, replaces):
    step = wall.preview(given)
    assert (step.changes, step.replaces) == (changes, replaces)


def test_a_repeated_key_is_an_input_error(wall):
    with pytest.raises(OperationFailed, match=r"rules\[2\]: it has the same name and protocol as element 0"):
        wall.preview(rules("a", {"name": "a", "protocol": "udp"}, "a"))


def test_secrets_and_unreadable_values_follow_the_key(wall):
    step = wall.up(rules({"name": "c", "note": secret("hidden")}, {"name": "a", "password": "password-a"}, "b"))
    assert step.secrets == {"rules[2].note", "rules[0].password"}
    wall.edit(rules=[rule.model_copy(update={"password": None}) for rule in reversed(wall.held["t1"].rules)])
    step = wall.refresh()
    assert step.action == "same" and step.secrets == {"rules[0].note", "rules[2].password"}
    assert step.state.rules[2].password == "password-a"


def test_an_enforced_field_inside_a_list(wall):
    with pytest.raises(OperationFailed, match=r"rules\[0\].port should be 9999, but the server has 9000"):
        wall.up(rules({"name": "c", "port": 9999}, "a", "b"))
    assert wall.up(rules("c", "a", "b")).action == "update" and wall.held["t1"].rules[2].port == 80


def test_an_enforced_secret_is_not_shown():
    class Login(Model):
        pin: Annotated[Secret[int], Enforced()]

    with pytest.raises(OperationFailed, match=r"pin should be \[secret\], but the server has \[secret\]"):
        Served(Login, server=lambda args: Login(pin=1)).up({"pin": 2})


def test_a_record_only_field_is_recorded_with_no_handler_and_is_never_drift():
    seen = []
    wall = Served(Args, State, sorting, delete=lambda self, id, state: seen.extend(rule.drain for rule in state.rules))
    wall.up(rules("b", "a"))
    assert wall.up(rules({"name": "b", "drain": True}, "a")).changes == {"rules[0].drain"}
    assert wall.calls == ["create"] and wall.refresh().action == "same"
    wall.destroy()
    assert seen == [False, True]


def test_a_record_only_field_replaces_nothing_even_below_a_replace():
    class Mount(Model):
        model_config = ConfigDict(frozen=True)
        path: str
        force: Annotated[bool, RecordOnly()] = False

    class Disk(Model):
        mounts: Annotated[frozenset[Mount], Replace()]

    disk = Served(Disk)
    disk.up({"mounts": [{"path": "a"}]})
    assert disk.up({"mounts": [{"path": "a", "force": True}]}).action == "update" and disk.calls == ["create"]


def test_a_private_field_reaches_handlers_alone_and_stays_secret(tmp_path):
    seen = []
    wall = Served(
        Args, State, sorting, read=lambda self, id, state: seen.extend(r.handle for r in state.rules) or state
    )
    step = wall.up(rules("b", "a"))
    assert "handle" not in str(step.outputs) + str(wall.provider.schema()) + str(wall.preview(rules("a")).outputs)
    assert wall.refresh().state.rules[0].handle == "handle-a" and seen == ["handle-a", "handle-b"]
    wall.harness.save(tmp_path / "stack.json")
    assert '"plaintext": "\\"handle-a\\""' in (tmp_path / "stack.json").read_text()


@pytest.mark.parametrize("becomes_private", [True, False])
def test_a_field_that_becomes_private_or_public_moves_with_no_handler_called(tmp_path, becomes_private):
    class Named(Model):
        name: str = "a"

    def release(private, **options):
        state = create_model("Tagged", __base__=Named, etag=(Annotated[str, Private()] if private else str, "fresh"))
        return Served(Named, state, **options)

    first = release(not becomes_private)
    first.up({})
    first.harness.save(tmp_path / "stack.json")
    second = release(becomes_private, saved=tmp_path / "stack.json")
    assert ("etag" in second.up({}).outputs) != becomes_private
    assert second.calls == [] and second.up({}).action == "same"


def test_the_lifecycle_check_knows_the_markers():
    wall = Served(Args, State, sorting)
    steps = [rules({"name": "b", "drain": True}, "a"), rules({"name": "a", "port": 1}, "b"), rules("c", "b")]
    assert check_lifecycle(wall.provider, wall.cls, steps) == {}


class Row(Model):
    model_config = ConfigDict(frozen=True)
    size: Annotated[int, Enforced()]


@pytest.mark.parametrize(
    ("annotation", "message"),
    [
        (Annotated[list[Rule], Key("nmae")], "no field of Rule; did you mean 'name'"),
        (Annotated[list[Rule], Key("token")], "a key has to be given by the user"),
        (Annotated[list[str], Key("name")], "Key names fields of the objects in a list"),
        (Annotated[str, Private()], "a user cannot give a Private field"),
        (Annotated[str, RecordOnly(), Replace()], "neither replace nor be enforced"),
        (frozenset[Row], "put Enforced.. on the set"),
    ],
)
def test_a_marker_that_cannot_work_is_a_definition_error(annotation, message):
    with pytest.raises(DefinitionError, match=message):
        Served(create_model("Given", __base__=Model, value=(annotation, ...)))


def test_an_enforced_input_needs_a_field_in_the_state():
    with pytest.raises(DefinitionError, match="Model has no readable field"):
        Served(Row, create_model("Model", __base__=Model, other=(int, 1)))


@pytest.mark.parametrize("left", [None, "value"])
def test_an_update_passes_over_a_nested_output_that_a_new_release_has_removed(tmp_path, left):
    class Disk(Model):
        size: int

    class Machine(Model):
        disk: Disk

    def release(saved=None, **outputs):
        disk = create_model("DiskState", __base__=Disk, serial=(str, "s"), **outputs)
        state = create_model("MachineState", __base__=Model, disk=(disk, ...))
        return Served(Machine, state, lambda args: state(disk=disk(size=args.disk.size)), saved=saved)

    first = release(label=(str | None, left))
    first.up({"disk": {"size": 1}})
    first.harness.save(tmp_path / "stack.json")
    assert release(tmp_path / "stack.json").up({"disk": {"size": 2}}).state.disk.size == 2
