"""No delete reaches an object that a live resource holds, and no kill loses an object that has an ID."""

import json
import uuid
from typing import Annotated

import pytest
from pydantic import create_model

from purvey import AutoName, Computed, Model, ProviderError, Replace, Secret, Unreadable
from purvey._server.status import Rejection
from purvey.testing import OperationFailed
from tests.sdk.operations.helpers import serve
from tests.support.plugin import secret
from tests.support.served import Served


class Args(Model):
    name: Annotated[str, Replace()] = "web"
    zone: Annotated[str, Replace()] = "north"
    size: int = 1


def named(address, read, **options):
    """A resource whose ID is its name, and whose object is kept at `address(id, state)`."""
    held = {}

    def create(self, args):
        held[address(args.name, args)] = args
        return args.name, args

    reads = {
        "real": lambda self, id, state: held.get(address(id, state)),
        "strict": lambda self, id, state: {"north": held, "south": held}[state.zone].get(address(id, state)),
        "echo": lambda self, id, state: state if address(id, state) in held else None,
        "stub": lambda self, id, state: state,
    }
    thing = Served(
        Args, held=held, create=create, delete=lambda self, id, state: held.pop(address(id, state)), **options
    )
    if read:
        thing.cls.read = reads[read]
    else:
        thing.harness._sandbox.definition(thing.cls).handlers.pop("read")
    return thing


def by_name(id, state):
    return id


def by_zone(id, state):
    return state.zone, id


@pytest.mark.parametrize("read", ["real", "strict", "echo"])
@pytest.mark.parametrize("address", [by_name, by_zone])
def test_read_tells_one_object_from_two(address, read):
    thing = named(address, read)
    thing.up({})
    thing.up({"zone": "south"})
    assert [found.zone for found in thing.held.values()] == ["south"]


@pytest.mark.parametrize("read", [None, "stub"])
@pytest.mark.parametrize("address", [by_name, by_zone])
def test_if_nothing_can_tell_nothing_is_deleted(address, read):
    thing = named(address, read)
    thing.up({})
    with pytest.raises(OperationFailed, match=r"its replacement has the same ID, 'web'.*pulumi state delete 'urn:"):
        thing.up({"zone": "south"})
    assert len(thing.held) == (2 if address is by_zone else 1)


@pytest.mark.parametrize(
    ("read", "options", "inputs"),
    [(None, {}, {}), (None, {"id": "{name}"}, {"size": 2}), ("real", {}, {"size": 2}), ("echo", {}, {"size": 2})],
)
def test_the_object_of_a_renamed_resource_stays_until_its_last_record_goes(read, options, inputs):
    thing = named(by_name, read, options=options)
    thing.up({}, name="old")
    thing.up(inputs, name="new")
    assert "stays, because the resource 'new' holds it" in thing.destroy(name="old").logs[0].message
    assert thing.held
    thing.destroy(name="new")
    assert not thing.held


@pytest.mark.parametrize("read", [None, "stub"])
def test_a_template_does_not_show_that_two_zones_have_one_object(read):
    thing = named(by_zone, read, options={"id": "{name}"})
    thing.up({}, name="a")
    thing.up({"zone": "south"}, name="b")
    with pytest.raises(OperationFailed, match="'b' has the same ID, 'web', and nothing shows"):
        thing.destroy(name="a")
    assert len(thing.held) == 2


def test_a_template_does_not_hide_two_objects_that_read_tells_apart():
    thing = named(by_zone, "real", options={"id": "{name}"})
    thing.up({}, name="a")
    thing.up({"zone": "south"}, name="b")
    thing.destroy(name="a")
    assert [*thing.held] == [("south", "web")]


@pytest.mark.parametrize(
    ("given", "id", "deletes_first"), [("web", "web", True), ("web", "7", False), (None, "", False)]
)
def test_a_replacement_that_keeps_an_explicit_automatic_name_deletes_first(given, id, deletes_first):
    cls = create_model("Args", __base__=Args, name=(Annotated[str, AutoName(), Replace()], ...))
    thing = Served(cls, create=lambda self, args: (id or args.name, args))
    thing.up({"name": given})
    assert thing.preview({"name": given, "zone": "south"}).delete_before_replace == deletes_first


def test_a_constant_id_needs_no_field():
    thing = Served(Args, create=lambda self, args: args, id="settings")
    assert thing.up({}).id == "settings" and thing.preview({"zone": "south"}).delete_before_replace


class State(Args):
    id: str


@pytest.mark.parametrize("has_read", [False, True])
@pytest.mark.parametrize("moves", [False, True])
def test_a_new_id_is_followed_only_if_the_object_has_moved(has_read, moves):
    held = {}

    def write(self, args):
        held.clear()
        made = held[f"v{args.size * 111}" if moves else "web-1"] = State(**dict(args), id=f"v{args.size * 111}")
        return made

    plugin = serve(
        Args,
        State,
        create=lambda self, args: (made := write(self, args)) and (next(iter(held)), made),
        update=lambda self, id, args, state: write(self, args),
        read=(lambda self, id, state: held.get(id)) if has_read else None,
        delete=lambda self, id, state: held.pop(id),
    )
    plugin.delete(plugin.refresh(plugin.update(plugin.create({}), {"size": 2})))
    assert held == {}


class Disk(Model):
    name: Annotated[str, AutoName(), Replace()]
    zone: Annotated[str, Replace()] = "north"
    note: str | None = None
    password: Secret[str] | None = None


class Killed:
    """A provider that was killed in a create, once it had noted the object `disk-1`."""

    def __init__(self, home, inputs=None, **handlers):
        self.home, self.held, self.handlers, self.dying = home, {}, handlers, True
        first = self.start()
        first.fail_create(inputs or {})  # The engine never hears of this, and sends no Cancel.
        self.dying = False

    def start(self, stack="one", engine=None, **config):
        def create(_, args):
            self.held[id := f"disk-{len(self.held) + 1}"] = args
            _.context.checkpoint(id, args)
            if self.dying:
                raise ProviderError("killed")
            return id, args

        def update(_, id, args, state):
            assert _.context.resuming and args.name == state.name
            return args

        handlers = {"create": create, "update": update, "read": lambda _, id, state: self.held.get(id)}
        plugin = serve(Disk, **handlers | {"delete": lambda _, id, state: self.held.update({id: None})} | self.handlers)
        instance = plugin.servicer.instance
        instance.home, instance.engine.address = self.home, engine or uuid.uuid4().hex
        instance.configure(type(instance.settings)(id=stack, values=config))
        return plugin

    def notes(self):
        return [json.loads(file.read_text()) for file in self.home.glob("journal/*")]


def test_the_next_create_finishes_the_object_and_the_note_goes_when_the_run_ends(tmp_path):
    killed = Killed(tmp_path, {"note": secret("hush-note"), "password": "hush-password"})
    [note] = killed.notes()
    assert note["id"] == "disk-1" and "hush" not in str(note)
    plugin = killed.start()
    stored = plugin.create({"note": "other", "password": "hush-other"})
    assert (stored["id"], stored["inputs"]["name"], len(killed.held)) == ("disk-1", killed.held["disk-1"].name, 1)
    assert killed.notes()
    plugin.call("Cancel")
    assert killed.notes() == []


@pytest.mark.parametrize(
    ("start", "inputs", "doubt"),
    [
        ({"stack": "two"}, {"note": "a"}, "another stack"),
        ({"region": "west"}, {"note": "a"}, "config has changed"),
        ({}, {"note": "a", "zone": "south"}, "inputs have changed"),
        ({}, {}, "inputs have changed"),
    ],
)
def test_in_doubt_it_fails_once_and_names_the_object(tmp_path, start, inputs, doubt):
    killed = Killed(tmp_path, {"note": "a"})
    with pytest.raises(Rejection, match=f"'disk-1'.*{doubt}") as caught:
        killed.start(**start).create(inputs)
    assert caught.value.detail is None and killed.start(**start).create(inputs)["id"] == "disk-2"


def test_a_stack_in_another_backend_leaves_the_note_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("PULUMI_BACKEND_URL", "file://one")
    killed = Killed(tmp_path)
    monkeypatch.setenv("PULUMI_BACKEND_URL", "file://two")
    assert killed.start("two").create({})["id"] == "disk-2"
    monkeypatch.setenv("PULUMI_BACKEND_URL", "file://one")
    assert killed.start().create({})["id"] == "disk-1"


def test_an_object_that_has_been_imported_is_not_taken_over(tmp_path):
    killed = Killed(tmp_path)
    killed.start().import_("disk-1")
    with pytest.raises(Rejection, match="may have been imported"):
        killed.start().create({})
    killed = Killed(tmp_path)
    imported = killed.start().import_("disk-1")
    killed.start().diff(imported, {})
    assert killed.notes() == []


def test_an_object_that_has_been_deleted_is_made_anew(tmp_path):
    killed = Killed(tmp_path)
    killed.held["disk-1"] = None
    assert killed.start().create({})["id"] == "disk-2"


@pytest.mark.parametrize("missing", ["read", "update"])
def test_an_object_that_cannot_be_finished_is_recorded_and_then_replaced(tmp_path, missing):
    killed = Killed(tmp_path, **{missing: None})
    stored, reason = killed.start().fail_create({})
    plugin = killed.start()
    assert "'disk-1'" in reason and plugin.diff(stored, {}).replaces
    plugin.delete(stored)
    assert killed.held == {"disk-1": None} and killed.notes() == []


class Account(Model):
    password: Annotated[Secret[str] | None, Unreadable(), Computed()] = None


class Keyed(Account):
    key: Annotated[Secret[str] | None, Unreadable()] = None


class Coded(Account):
    code: str | None = None


@pytest.mark.parametrize(
    ("made", "inputs", "lost"),
    [
        (Keyed(password="given-one", key="shown-once"), {"password": "given-one"}, "key"),
        (Coded(password="given-one", code="shown-once"), {"password": "given-one"}, "code"),
        (Account(password="shown-once"), {}, "password"),
        (Coded(password="given-one"), {"password": "given-one"}, None),
    ],
)
def test_a_value_that_was_lost_in_a_kill_fails_one_run(tmp_path, made, inputs, lost):
    def create(self, args):
        self.context.checkpoint("it", made)
        raise ProviderError("killed")

    def start():
        handlers = {"read": lambda self, id, state: state, "update": lambda self, id, args, state: state}
        plugin = serve(Account, type(made), create=create, **handlers)
        plugin.servicer.instance.home = tmp_path
        return plugin

    start().fail_create(inputs)
    assert "shown-once" not in "".join(file.read_text() for file in tmp_path.glob("journal/*"))
    if lost:
        stored, reason = start().fail_create(inputs)
        assert f"will not show its {lost} again" in reason and "--replace" in reason
        assert "__incomplete" not in start().update(stored, inputs)["outputs"]
    else:
        assert start().create(inputs)["id"] == "it"


def test_a_home_that_cannot_be_written_fails_nothing_and_the_id_is_logged(tmp_path):
    (tmp_path / "file").touch()
    plugin = Killed(tmp_path / "file").start()
    assert plugin.create({})["id"] == "disk-2" and ("INFO", "the new object has the ID 'disk-2'") in plugin.log.lines


def test_a_list_of_live_resources_counts_only_while_its_process_lives(tmp_path):
    killed = Killed(tmp_path)
    keeper = killed.start(engine="run")
    stored = keeper.create({})
    killed.start(engine="run").delete(stored)
    assert killed.held["disk-1"]
    for record in keeper.servicer.instance._records.values():
        if file := getattr(record, "_file", None):
            file.close()
    killed.start(engine="run").delete(stored)
    assert killed.held == {"disk-1": None}


def test_the_old_record_of_a_killed_replacement_does_not_use_up_the_note(tmp_path):
    killed = Killed(tmp_path, {"name": "x", "zone": "south"})
    values = {"name": "x", "zone": "north"}
    killed.start().diff({"id": "disk-1", "inputs": values, "outputs": values}, {"name": "x", "zone": "south"})
    assert len(killed.notes()) == 1


@pytest.mark.parametrize(
    ("new_note", "old_note", "outcome"), [("b", "b", "stays"), ("b", "a", "deleted"), ("a", "a", "nothing shows")]
)
def test_a_new_resource_under_another_config_may_hold_the_same_object(tmp_path, new_note, old_note, outcome):
    """`old_note` is what the old provider finds on its object, once the new provider has created its own."""
    seen = []

    def start(timeout):
        plugin = serve(
            Disk,
            read=lambda self, id, state: Disk(name="x", note=old_note),
            delete=lambda self, id, state: seen.append("deleted"),
        )
        instance = plugin.servicer.instance
        instance.home, instance.engine.address = tmp_path, "run"
        plugin.urn = f"{plugin.urn}{timeout}"
        instance.configure(type(instance.settings)(values={"timeout": timeout}))
        return plugin

    stored, keeper, old = serve(Disk).create({"name": "x", "note": "a"}), start(60), start(30)
    keeper.create({"name": "x", "note": new_note})
    try:
        old.delete(stored)
    except Rejection as refusal:
        seen.append(refusal.message)
    assert outcome in str([seen, old.log.lines])
