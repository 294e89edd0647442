"""The tools for real APIs together with validators, failures, secrets and providers that were written without them."""

import json
import threading
from datetime import timedelta
from typing import Annotated, Literal

import pytest
from pydantic import AfterValidator, Field, create_model

from purvey import Compare, Computed, DefinitionError, Enforced, Key, Model, Private, RecordOnly, Replace, RetryLater
from purvey._runtime.logs import mask_anywhere
from purvey._values.redaction import Redactor
from purvey.testing import OperationFailed, secret
from tests.sdk.operations.helpers import serve
from tests.sdk.operations.walls_api import merged
from tests.support import plugin as wire
from tests.support.served import Served, warnings_of

Lower = Annotated[str, AfterValidator(str.lower)]


def model(**fields):
    return create_model("Args", __base__=Model, **fields)


def patching(cls, habit=lambda held: held):
    """A resource whose server applies merge patches to JSON, and then has its way with it."""

    def store(data):
        held["json"] = habit(data)
        return cls.from_remote(held["json"])

    held = {}
    return Served(
        cls,
        held=held,
        create=lambda self, args: ("id", store(args.to_remote())),
        read=lambda self, id, state: cls.from_remote(held["json"]),
        update=lambda self, id, args, state: store(merged(held["json"], self.context.patch())),
    )


def test_enforced_shows_no_value_of_an_input_that_holds_a_secret():
    thing = patching(
        model(words=(Annotated[list[str], Enforced()], ...)), lambda held: {"words": [held["words"][1][:-1]]}
    )
    with pytest.raises(OperationFailed, match=r"words\[0\] should be \[secret\]") as failure:
        thing.up({"words": ["public", secret("hunter2hunter2!")]})
    assert "hunter2" not in str(failure.value)


class Rule(Model):
    name: Annotated[Lower, Enforced()]
    port: int = 0


def test_enforced_allows_for_validators_sorting_and_what_was_never_given():
    cls = model(rules=(list[Rule], ...), size=(Annotated[int | None, Enforced()], None))
    thing = patching(cls, lambda held: {"size": 5, "rules": sorted(held["rules"], key=str)})
    assert not warnings_of(thing.up({"rules": [{"name": "Web"}, {"name": "Admin"}]}))


def test_reverting_a_failed_update_takes_back_what_it_did_apply():
    cls = model(size=(Annotated[int, Enforced()], 1), note=(str | None, None), tags=(dict[str, str], {}))
    thing = patching(cls, lambda held: held | {"size": 1})
    thing.up({})
    with pytest.raises(OperationFailed):
        thing.up({"size": 3, "note": "n", "tags": {"a": "b"}})
    thing.up({})
    assert thing.held["json"] == {"size": 1, "tags": {}}


class Limits(Model):
    low: int | None = 1


class Local(Model):
    kind: Literal["local"]
    options: dict[str, str]


class Shared(Model):
    kind: Literal["shared"]
    options: dict[str, str]


def test_a_patch_mends_a_nested_null_and_clears_the_last_member_of_a_union():
    thing = patching(model(limits=(Limits, ...), disk=(Local | Shared, ...)))
    thing.up({"limits": {}, "disk": {"kind": "local", "options": {"a": "1"}}})
    thing.held["json"]["limits"]["low"] = None
    thing.refresh()
    thing.up({"limits": {}, "disk": {"kind": "shared", "options": {"b": "2"}}})
    assert thing.held["json"] == {"limits": {"low": 1}, "disk": {"kind": "shared", "options": {"b": "2"}}}


def test_a_required_record_only_input_needs_no_help_from_the_handler():
    assert patching(model(force=(Annotated[bool, RecordOnly()], ...))).up({"force": True}).state.force is True


def test_drift_beside_a_removed_element_or_in_a_changed_map_is_not_buried():
    cls = model(rules=(Annotated[list[Rule], Key("name")], ...), tags=(dict[str, str], ...))
    asked = []

    def update(self, id, args, state):
        asked.append(self.context.patch())
        return args if asked[1:] else cls(rules=[Rule(name="b", port=9)], tags={"a": "2"})

    thing = Served(cls, update=update)
    thing.up({"rules": [{"name": "a"}, {"name": "b"}], "tags": {"a": "1", "b": "1"}})
    step = thing.up({"rules": [{"name": "b"}], "tags": {"a": "2", "b": "1"}})
    assert (step.state.rules[0].port, step.state.tags) == (0, {"a": "2", "b": "1"})
    assert asked[1] == {"rules": [{"name": "b", "port": 0}], "tags": {"b": "1"}}


def test_an_ignored_input_may_drift_in_peace():
    cls = model(replicas=(Annotated[int, Enforced()], 1), note=(str, ""))
    plugin = serve(cls, update=lambda self, id, args, state: cls(replicas=7, note=args.note))
    updated = plugin.update(plugin.create({}), {"note": "b"}, ignoreChanges=["replicas"])
    assert plugin.log.lines == []
    assert updated["outputs"]["replicas"] == 1, "the next refresh has to find the drift, and record it as the input"


@pytest.mark.parametrize(
    ("part", "first", "second"),
    [
        ((Lower, ...), {"part": "Web"}, {"part": "WEB"}),
        ((Annotated[str | None, Computed()], None), {}, {"zone": "b"}),
        ((str, Field(default_factory=lambda: "same")), {}, {"zone": "b"}),
    ],
)
def test_a_replacement_deletes_first_however_its_id_comes_to_be_the_same(part, first, second):
    cls = model(part=part, zone=(Annotated[str, Replace()], "a"))
    thing = Served(cls, server=lambda args: cls(part=args.part or "chosen"), options={"id": "{part}"})
    thing.up(first)
    assert thing.preview(second).delete_before_replace


def test_an_id_from_before_the_template_is_not_taken_apart():
    cls, seen = model(org=(str, "acme")), []
    state = create_model("State", __base__=cls, id=(str, ...))
    plugin = serve(cls, state, options={"id": "{org}/{id}"}, delete=lambda self, id, state: seen.append(state.id))
    plugin.delete({"id": "walls/7", "inputs": {"org": "acme"}, "outputs": {"org": "acme", "__version": 1}})
    assert seen == ["walls/7"]


def test_the_apis_own_id_in_the_state_does_not_displace_the_resources():
    cls = model(note=(str, ""))
    state = create_model("State", __base__=cls, id=(str, "7"))
    plugin = serve(cls, state, create=lambda self, args: ("org/7", state()))
    assert "__id" not in plugin.update(plugin.create({}), {"note": "b"})["outputs"]


def test_even_a_short_secret_in_an_id_template_is_refused():
    thing = Served(model(name=(str, ...)), options={"id": "{name}"})
    with pytest.raises(OperationFailed, match="name: it is a part of the resource's ID"):
        thing.preview({"name": secret("abc")})


@pytest.mark.parametrize(
    ("attribute", "message"),
    [
        ({"lock": "/run/{}.lock"}, "lock= can only name a field"),
        ({"id": "{nmae}"}, "id= can only name a field"),
        ({"aliases": ["Old"]}, "aliases= takes a list of former tokens"),
        ({"migrations": [len]}, "migrations= takes a list of Migration"),
        ({"delete_before_replace": "no"}, "takes True or False"),
        ({"lookup": int}, "has no named fields"),
    ],
)
def test_a_malformed_option_is_refused_as_an_attribute_and_as_a_keyword(attribute, message):
    for spelling in (attribute, {"options": attribute}):
        with pytest.raises(DefinitionError, match=message):
            Served(model(), **spelling)


def test_an_attribute_that_cannot_be_meant_as_an_option_is_left_alone():
    assert Served(model(), lock=threading.Lock()).up({}).action == "create"


def test_a_default_need_not_suit_the_compare_key():
    assert Served(model(policy=(Annotated[str, Compare(json.loads)], ""))).up({}).action == "create"


def test_a_private_field_that_is_dropped_does_not_come_into_view():
    cls = model(note=(str, ""))
    stored = serve(cls, create_model("State", __base__=cls, etag=(Annotated[str, Private()], "hidden"))).create({})
    plugin = serve(cls)
    assert plugin.refresh(stored)["outputs"]["etag"] == wire.secret("hidden")


@pytest.mark.parametrize(("after", "seconds"), [("2", 2), (timedelta(minutes=1), 60), (0, 0), ("in a while", None)])
def test_retry_later_takes_a_header_or_a_duration(after, seconds):
    assert RetryLater("busy", after).after == seconds


def test_a_secret_of_short_lines_is_masked_a_line_at_a_time():
    serve(model(note=(str, ""))).create({"note": wire.secret("admin\nhunter2")})
    assert mask_anywhere("hunter2\n") == "[secret]\n"


def test_one_of_many_secrets_that_start_alike_is_found():
    redactor = Redactor(f"ghp_{number}x" for number in range(1000))
    assert redactor.mask("ghp_ghp_77x, ghp_1000x") == "ghp_[secret], ghp_1000x"
