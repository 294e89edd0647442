"""What purvey gets right about a real API's habits when the author has used no marker for them."""

import json
import re
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

import pytest
from pydantic import AfterValidator, ConfigDict, FutureDatetime, model_validator

from purvey import Compare, Computed, Migration, Model, ProviderError, Replace
from purvey._server.status import Rejection
from purvey.testing import OperationFailed
from tests.sdk.operations.helpers import serve
from tests.support.served import Served, warnings_of


class Rule(Model):
    name: str
    port: int = 0


class Limits(Model):
    low: int = 0
    high: int = 9


class Args(Model):
    note: str | None = None
    size: int = 1
    limits: Limits = Limits()
    rules: list[Rule] = []
    extra: dict[str, Any] = {}


def rules(**ports):
    return [Rule(name=name, port=port) for name, port in ports.items()]


def sort(args):
    return args.model_copy(update={"rules": sorted(args.rules, key=lambda rule: rule.name)})


@pytest.mark.parametrize(
    ("server", "first", "second", "ignored"),
    [
        (lambda a: a.model_copy(update={"size": 1}), {}, {"size": 2, "note": "b"}, "size"),
        (lambda a: a.model_copy(update={"note": "a"}), {"note": "a"}, {}, "note"),
        (
            lambda a: a.model_copy(update={"limits": Limits(low=a.limits.low)}),
            {},
            {"limits": {"low": 1, "high": 5}},
            "limits.high",
        ),
        (
            lambda a: Args(rules=rules(a=a.rules[1].port, b=1)),
            {"rules": rules(b=1, a=1)},
            {"rules": rules(b=2, a=2)},
            "rules[0].port",
        ),
        (lambda a: Args(note=a.note.lower()), {"note": "A"}, {"note": "B"}, None),
        (sort, {"rules": rules(b=1, a=1)}, {"rules": rules(b=1, a=2)}, None),
    ],
)
def test_an_ignored_write_fails_until_it_is_applied_but_a_respelt_or_sorted_one_passes(server, first, second, ignored):
    habit = [server]
    thing = Served(Args, server=lambda args: habit[0](args))
    thing.up(first)
    for _ in range(2 if ignored else 0):
        with pytest.raises(OperationFailed, match=re.escape(f"the write of {ignored} had no effect")):
            thing.up(second)
        thing.refresh()
        assert ignored in thing.preview(second).changes
    habit[0] = (lambda args: args) if ignored else server
    assert not warnings_of(thing.up(second))
    assert thing.preview(second).action == "same"


def test_a_write_that_a_create_ignored_fails_and_is_tried_again():
    thing = Served(Args, server=lambda a: Args())
    for _ in range(2):
        with pytest.raises(OperationFailed, match="the write of note, size had no effect"):
            thing.up({"note": "a", "size": 2})
    assert thing.calls == ["create", "update"]


def test_an_update_does_not_bury_drift_where_the_program_sets_nothing():
    thing, wanted = Served(Args, server=lambda args: args.model_copy(update=edits)), {"limits": {"low": 1}}
    edits = {}
    thing.up({})
    edits["note"] = "theirs"
    assert warnings_of(thing.up(wanted)).startswith("note has changed outside Pulumi")
    thing.refresh()
    assert thing.preview(wanted).changes == {"note"}


def test_drift_that_a_second_update_cannot_mend_fails_and_is_not_buried():
    thing, wanted = Served(Args, server=lambda args: args.model_copy(update=edits)), {"limits": {"low": 1}}
    edits = {}
    thing.up({})
    edits["size"] = 5
    with pytest.raises(OperationFailed, match="size has changed outside Pulumi, and a second update did not set it"):
        thing.up(wanted)
    thing.refresh()
    assert "size" in thing.preview(wanted).changes


@pytest.mark.parametrize(
    ("found", "recorded"),
    [
        (rules(a=443, b=443), rules(b=443, a=443)),
        (rules(a=443, b=22), rules(b=22, a=443)),
        (rules(b=443), rules(b=443)),
        (rules(a=22, aa=1, b=443), rules(b=443, a=22, aa=1)),
    ],
)
def test_drift_in_a_sorted_list_lands_on_the_right_element(found, recorded):
    thing = Served(Args, server=sort)
    thing.up({"rules": rules(b=443, a=22)})
    thing.edit(rules=found)
    assert thing.refresh().inputs["rules"] == [rule.model_dump() for rule in recorded]


def test_a_new_order_is_drift_where_the_server_had_kept_the_order():
    thing = Served(Args)
    thing.up({"rules": rules(b=1, a=2)})
    thing.edit(rules=rules(a=2, b=1))
    assert thing.refresh().action == "update"


def test_a_null_entry_reaches_update_but_replaces_nothing():
    class Fixed(Model):
        extra: Annotated[dict[str, Any], Replace()]

    for cls, calls in ((Args, ["create", "update"]), (Fixed, ["create"])):
        thing = Served(cls)
        thing.up({"extra": {"a": {}}})
        assert thing.up({"extra": {"a": {"b": None}}}).action == "update" and thing.calls == calls


class Named(Model):
    name: str = "a"


class WithKind(Named):
    kind: Annotated[str, Replace()] = "plain"


@pytest.mark.parametrize("default_recorded", [False, True])
def test_writing_down_what_a_refresh_found_for_a_new_input_is_no_change(tmp_path, default_recorded):
    old = Served(Named)
    old.up({})
    old.harness.save(tmp_path / "stack.json")
    new = Served(WithKind, saved=tmp_path / "stack.json", held={"t1": WithKind(kind="merged")})
    new.refresh()
    assert not default_recorded or new.up({}).action == "same"
    assert [new.preview({"kind": kind}).action for kind in ("merged", "other")] == ["same", "replace"]


def test_writing_down_a_computed_field_inside_a_set_is_no_change():
    class Row(Model):
        model_config = ConfigDict(frozen=True)
        name: str
        zone: Annotated[str | None, Computed()] = None

    class Rows(Model):
        rows: Annotated[frozenset[Row], Replace()]

    thing = Served(Rows, server=lambda args: Rows(rows={Row(name=row.name, zone=row.name * 2) for row in args.rows}))
    thing.up({"rows": [{"name": "a"}, {"name": "b"}]})
    plans = [thing.preview({"rows": [{"name": "a", "zone": zone}, {"name": "b"}]}).action for zone in ("aa", "bb")]
    assert plans == ["same", "replace"]


class Compared(Model):
    groups: Annotated[list[str] | None, Compare(lambda groups: groups or [])] = None
    host: Annotated[str | None, Compare(str.lower)] = None
    policy: Annotated[str, Compare(json.loads)] = "{}"


def test_compare_is_asked_about_none_and_an_older_key_still_works():
    thing = Served(Compared)
    thing.up({})
    assert thing.preview({"groups": [], "host": "A"}).changes == {"host"}


def test_a_value_that_the_key_cannot_read_is_correctable_if_remote_and_refused_if_new():
    thing = Served(Compared)
    thing.up({})
    with pytest.raises(OperationFailed, match=r"policy: the provider cannot read this value \(JSONDecodeError\)"):
        thing.preview({"policy": "{"})
    thing.edit(policy="")
    assert thing.refresh().changes == thing.up({}).changes == {"policy"}


def test_a_rule_that_a_value_has_come_to_break_blocks_only_a_change_to_it():
    limit = [9]

    def within(size):
        assert size <= limit[0], "too large"
        return size

    class Strict(Model):
        size: Annotated[int, AfterValidator(within)]
        note: str = ""

    thing = Served(Strict)
    thing.up({"size": 5})
    limit[0] = 1
    assert thing.up({"size": 5, "note": "b"}).state.note == "b" and thing.refresh().action == "same"
    with pytest.raises(OperationFailed, match="size: too large"):
        thing.preview({"size": 4})


def test_a_rule_across_fields_still_holds_for_an_unchanged_field():
    class Range(Limits):
        @model_validator(mode="after")
        def ordered(self):
            assert self.low <= self.high, "out of order"
            return self

    thing = Served(Range)
    thing.up({})
    with pytest.raises(OperationFailed, match="out of order"):
        thing.preview({"low": 10})


def test_a_start_time_that_has_passed_blocks_nothing():
    class Job(Model):
        start: FutureDatetime
        note: str = ""

    seen, past = [], (datetime.now(UTC) - timedelta(days=1)).strftime("%Y-%m-%dT%H:%M:%SZ")
    plugin = serve(
        Job,
        read=lambda self, id, state: state,
        update=lambda self, id, args, state: args,
        delete=lambda self, id, state: seen.append(state.start),
    )
    stored = plugin.create({"start": "2999-01-01T00:00:00Z"})
    stored["inputs"]["start"] = stored["outputs"]["start"] = past
    plugin.delete(plugin.update(plugin.refresh(stored), {"start": past, "note": "b"}))
    assert seen == [datetime.fromisoformat(past)]


def test_state_from_another_framework_is_refreshed_and_keeps_what_no_field_declares():
    seen = []
    plugin = serve(Rule, read=lambda self, id, state: seen.append(state) or Rule(name="a", port=2))
    values = {"name": "a", "port": 1, "recoveryCode": "shown once"}
    fresh = plugin.refresh({"id": "r", "inputs": values, "outputs": values})
    assert seen == [Rule(name="a", port=1)] and fresh["inputs"]["port"] == 2
    assert plugin.update(fresh, {"name": "b"})["outputs"]["recoveryCode"] == "shown once"


def test_a_nested_value_that_no_field_declares_is_kept():
    plugin = serve(Args, read=lambda self, id, state: state)
    stored = plugin.create({"rules": [{"name": "a"}, {"name": "b"}]})
    stored["outputs"]["limits"]["burst"] = stored["outputs"]["rules"][0]["code"] = 3
    outputs = plugin.update(plugin.refresh(stored), {"rules": [{"name": "b"}, {"name": "a"}]})["outputs"]
    assert (outputs["limits"]["burst"], [rule.get("code") for rule in outputs["rules"]]) == (3, [None, 3])


@pytest.mark.parametrize("mistake", [lambda v: v.update(nmae=v.pop("title")), lambda v: v.update(rules=[{}], name="a")])
def test_a_migration_that_loses_a_required_output_fails(mistake):
    class State(Rule):
        rules: list[Rule] = []

    plugin = serve(State, options={"migrations": [Migration(2, state=mistake, inputs=dict)]})
    outputs = {"title": "a", "rules": [{"name": "r"}], "__version": 1}
    with pytest.raises(Rejection, match=r"leaves out the required (rules\[0\]\.)?name"):
        plugin.refresh({"id": "r", "inputs": {}, "outputs": outputs})


@pytest.mark.parametrize("ending", ["destroy", "refresh destroy", "refresh up"])
def test_an_incomplete_object_that_cannot_be_seen_stays_until_a_delete_is_sent(ending):
    deleted = []

    def create(self, args):
        if deleted:
            return "second", args
        self.context.checkpoint("slow")
        raise ProviderError("not ready")

    thing = Served(Named, create=create, delete=lambda self, id, state: deleted.append((id, state.name)))
    with pytest.raises(OperationFailed):
        thing.up({"name": "mine"})
    for command in ending.split():
        assert deleted == []
        thing.up({"name": "mine"}) if command == "up" else getattr(thing, command)()
    assert deleted == [("slow", "mine")]
