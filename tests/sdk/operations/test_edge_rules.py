"""Rules of diffs, drift and secrecy that only an unusual definition or server brings out."""

from typing import Annotated

import pytest
from pydantic import ConfigDict, create_model

from purvey import Key, Model, ProviderError, RecordOnly, Replace, ReplaceOnChanges, Secret, Unreadable
from purvey.testing import OperationFailed, secret
from tests.sdk.operations.helpers import serve
from tests.support.served import Served


def model(base=Model, **fields):
    return create_model("Args", __base__=base, **fields)


class Part(Model):
    name: str


class PartState(Part):
    revision: int


def test_an_output_that_shares_only_its_name_with_an_input_shows_no_ignored_write():
    state = create_model("State", __base__=Model, size=(str, ...))
    thing = Served(model(size=(int, ...)), state, lambda args: state(size="small"))
    thing.up({"size": 1})
    assert thing.up({"size": 2}).outputs == {"size": "small"}


def test_an_added_element_that_the_server_already_had_in_another_order_is_applied():
    cls, held = model(groups=(list[list[str]], ...)), [["x"], ["c", "d"], ["own"]]
    thing = Served(cls, server=lambda args: cls(groups=held))
    thing.up({"groups": [["x"]]})
    assert thing.up({"groups": [["x"], ["d", "c"]]}).outputs == {"groups": held}


def test_an_update_stores_a_new_output_inside_an_unchanged_input():
    state = create_model("State", __base__=Model, part=(PartState, ...), size=(int, ...))
    args = model(part=(Part, ...), size=(int, ...))
    thing = Served(args, state, lambda args: state(part=PartState(name="a", revision=args.size), size=args.size))
    thing.up({"part": {"name": "a"}, "size": 1})
    assert thing.up({"part": {"name": "a"}, "size": 2}).outputs["part"] == {"name": "a", "revision": 2}


def test_an_update_that_reveals_a_new_order_sets_the_order_back():
    def update(self, id, args, state):
        thing.edit(**{name: getattr(args, name) for name in ("steps", "size") if self.context.changed(name)})
        return thing.held[id]

    thing = Served(model(steps=(list[str], ...), size=(int, 1)), update=update)
    thing.up({"steps": ["a", "b"]})
    thing.edit(steps=["b", "a"])
    thing.up({"steps": ["a", "b"], "size": 2})
    assert thing.held["t1"].steps == ["a", "b"]


def test_a_server_that_keeps_no_order_fails_no_update():
    cls = model(steps=(list[str], ...), size=(int, 1))
    thing = Served(cls, server=lambda args: cls(steps=sorted(args.steps, reverse=args.size > 1), size=args.size))
    thing.up({"steps": ["a", "b"]})
    assert thing.up({"steps": ["a", "b"], "size": 2}).outputs["size"] == 2


def test_a_retry_accepts_the_order_that_the_failed_attempt_left():
    def update(self, id, args, state):
        thing.edit(steps=sorted(args.steps))
        self.context.checkpoint(id, thing.held[id])
        if not self.context.resuming:
            raise ProviderError("half way")
        return thing.held[id]

    thing = Served(model(steps=(list[str], [])), update=update)
    thing.up({})
    with pytest.raises(OperationFailed, match="half way"):
        thing.up({"steps": ["b", "a"]})
    assert thing.up({"steps": ["b", "a"]}).outputs == {"steps": ["a", "b"]}


def test_a_refresh_clears_an_output_that_has_gone():
    state = create_model("State", __base__=Model, warning=(Part | None, ...))
    thing = Served(model(), state, lambda args: state(warning=Part(name="slow")))
    assert thing.up({}).outputs == {"warning": {"name": "slow"}}
    thing.edit(warning=None)
    assert thing.refresh().state.warning is None


def test_a_new_field_inside_an_input_that_replaces_on_changes_takes_the_objects_value(tmp_path):
    inputs = {"part": {"name": "a"}}
    old = Served(model(part=(Annotated[Part, ReplaceOnChanges()], ...)))
    old.up(inputs)
    old.harness.save(tmp_path / "stack.json")
    wider = create_model("Part", __base__=Part, mode=(str, "plain"))
    cls = model(part=(Annotated[wider, ReplaceOnChanges()], ...))
    thing = Served(cls, held={"t1": cls(part=wider(name="a", mode="merged"))}, saved=tmp_path / "stack.json")
    thing.refresh()
    assert thing.preview(inputs).action == "same"


def test_a_secret_inside_a_plain_input_is_recognised_in_an_output():
    state = create_model("State", __base__=Model, url=(str, ...))
    thing = Served(model(env=(dict[str, str], ...)), state, lambda args: state(url=f"db://{args.env['key']}@host"))
    assert "url" in thing.up({"env": {"key": secret("correct-horse-battery")}}).secrets


def test_a_nested_keyed_list_is_not_secret_as_a_whole():
    user = create_model("User", __base__=Part, password=(Secret[str], ...))
    team = create_model("Team", __base__=Model, users=(Annotated[list[user], Key("name")], ...))
    state = create_model("State", __base__=Model, team=(team, ...))
    thing = Served(model(), state, lambda args: state(team=team(users=[user(name="a", password="correct-horse")])))
    assert thing.up({}).secrets == {"team.users[0].password"}


def test_an_element_that_is_added_to_a_set_is_a_change():
    thing = Served(model(ports=(set[int], ...)))
    thing.up({"ports": [1]})
    assert thing.preview({"ports": [1, 2]}).changes == {"ports"}


def test_elements_of_a_set_that_differ_only_in_a_recorded_field_call_no_handler():
    class Member(Part):
        model_config = ConfigDict(frozen=True)
        note: Annotated[str, RecordOnly()]

    thing = Served(model(members=(frozenset[Member], ...)))
    for notes in ("xy", "xz"):
        step = thing.up({"members": [{"name": "a", "note": note} for note in notes]})
    assert (step.action, thing.calls) == ("update", ["create"])


@pytest.mark.parametrize(
    ("old", "new", "changes"),
    [
        ({}, {"a": None}, {"tags.a": "ADD"}),
        ({"a": None}, {}, {"tags.a": "DELETE"}),
        (None, {"a": None}, {"tags": "ADD"}),
    ],
)
def test_a_null_entry_of_a_map_is_added_and_deleted_like_any_other(old, new, changes):
    plugin = serve(model(tags=(dict[str, str | None] | None, None)))
    assert plugin.changes(plugin.create({"tags": old}), {"tags": new}) == changes


def test_a_replacement_creates_first_if_the_server_chooses_a_part_of_the_id():
    args = model(name=(str, ...), zone=(Annotated[str, Replace()], ...))
    state, serials = create_model("State", __base__=args, serial=(int, ...)), iter([1, 2])
    thing = Served(
        args,
        state,
        options={"id": "{name}-{serial}"},
        create=lambda self, args: state(**dict(args), serial=next(serials)),
    )
    thing.up({"name": "a", "zone": "north"})
    step = thing.preview({"name": "a", "zone": "south"})
    assert (step.action, step.delete_before_replace) == ("replace", False)


def test_an_id_follows_a_renamed_input_although_nothing_can_be_read():
    args = model(name=(str, ...))
    state = create_model("State", __base__=args, id=(str, ...))

    def saved(args):
        return state(name=args.name, id=f"org/{args.name}")

    deleted = []
    plugin = serve(
        args,
        state,
        create=lambda self, args: (f"org/{args.name}", saved(args)),
        update=lambda self, id, args, state: saved(args),
        delete=lambda self, id, state: deleted.append(id),
    )
    plugin.delete(plugin.update(plugin.create({"name": "old"}), {"name": "new"}))
    assert deleted == ["org/new"]


def test_a_second_failure_keeps_the_values_that_its_checkpoint_showed_once():
    issued = create_model("Issued", __base__=Part, token=(Annotated[Secret[str] | None, Unreadable()], None))
    state, tokens = create_model("State", __base__=Model, keys=(list[issued], [])), iter(["shown-only-once", None])

    def create(self, args):
        thing.held["t1"] = state()
        self.context.checkpoint("t1", state())
        raise ProviderError("half way")

    def update(self, id, args, stored):
        thing.edit(keys=[issued(name="a")])
        found = state(keys=[issued(name="a", token=(token := next(tokens)))])
        self.context.checkpoint(id, found)
        if token:
            raise ProviderError("half way")
        return found

    thing = Served(model(keys=(list[Part], ...)), state, create=create, update=update)
    for _ in range(2):
        with pytest.raises(OperationFailed, match="half way"):
            thing.up({"keys": [{"name": "a"}]})
    assert thing.up({"keys": [{"name": "a"}]}).state.keys[0].token == "shown-only-once"
