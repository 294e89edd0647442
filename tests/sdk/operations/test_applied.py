"""When `up` succeeds, no input is known to be unapplied, and no value that only the stack holds is lost."""

import uuid
from datetime import date, datetime, timedelta
from typing import Annotated, Literal

import pytest
from pydantic import BeforeValidator, Field, PlainSerializer, create_model, field_validator

from purvey import (
    Compare,
    Computed,
    DependsOn,
    Enforced,
    Key,
    Migration,
    Model,
    ProviderError,
    Replace,
    Secret,
    Unreadable,
)
from purvey._server.status import Rejection
from purvey.testing import OperationFailed, secret
from tests.sdk.operations.helpers import serve
from tests.support.plugin import public
from tests.support.served import Served, warnings_of

Once = Annotated[Secret[str] | None, Unreadable()]


def model(base=Model, **fields):
    return create_model("Args", __base__=base, **fields)


class Part(Model):
    name: str
    port: int = 0


def one_write(annotation, first, held, second, then):
    """Gives a field `first` and then `second`, while the server holds `held` and then `then`. Returns the error."""
    cls, values = model(value=(annotation, None), other=(int, 0)), iter([held])
    thing = Served(cls, server=lambda args: cls(value=next(values, then), other=args.other))
    try:
        thing.up({"value": first})
        thing.up({"value": second, "other": 1})
    except OperationFailed as failure:
        return str(failure).partition("failed: ")[2].partition(" had no effect")[0].removeprefix("the write of ")
    return None


class Plain(Model):
    kind: Literal["plain"]


class Tls(Model):
    kind: Literal["tls"]


Tags, Words = dict[str, str] | None, list[str] | None
Keyed = Annotated[list[Part], Key("name")] | None


@pytest.mark.parametrize(
    ("annotation", "first", "held", "second", "then", "ignored"),
    [
        (str | None, "1Gi", "1024Mi", "2Gi", "2048Mi", None),
        (str | None, "1Gi", "1024Mi", "2Gi", "1024Mi", "value"),
        (str | None, "web", "web", " WEB", "web", None),
        (str | None, "a", "a", None, "the default", None),
        (str | None, "a", "a", "", None, None),
        (str | None, "a", "a", "b", "", "value"),
        (int | None, 1, 1, 20, 10, None),
        (float | None, 1, 1, 2, 1, "value"),
        (bool | None, False, True, False, True, "value"),
        (bool | None, True, True, False, None, None),
        (Tags, {"a": "1"}, {"a": "1", "by": "server"}, {"a": "2"}, {"a": "2", "by": "server"}, None),
        (Tags, {"a": "1", "b": "1"}, {"a": "1", "b": "1"}, {"a": "2"}, {"a": "2", "b": "1"}, "value.b"),
        (Tags, {}, {}, {"Team": "1"}, {"team": "1"}, None),
        (Tags, {}, {}, {"a": "1"}, {"b": "1"}, "value.a"),
        (Words, ["b", "a"], ["a", "b"], ["a", "b"], ["a", "b"], None),
        (Words, ["b", "a", "c"], ["a", "b", "c"], ["c", "a", "b"], ["a", "b", "c"], None),
        (Words, ["a", "b"], ["a", "b"], ["b", "a"], ["a", "b"], "value"),
        (Words, ["a"], ["a"], ["a", "a"], ["a"], None),
        (Words, ["a"], ["a"], ["a", "b", "c"], ["a", "b/32", "c/32", "d"], None),
        (Words, ["a"], ["a", "own"], ["a", "b", "c"], ["a", "own"], "value[1], value[2]"),
        (set[str] | None, ["a", "b"], ["a", "b"], ["a", "c"], ["a", "b", "c"], "value[2]"),
        (Keyed, [{"name": "a"}], [{"name": "a"}], [], [{"name": "a"}], "value[0]"),
        (Keyed, [], [], [{"name": "A"}], [{"name": "a"}], None),
        (Words, ["a", "b"], ["a", "b"], ["c", "b", "a"], ["a", "b", "c"], None),
        (Tags, {}, {}, {"cost-center": "1"}, {"cost_center": "1"}, None),
        (dict[str, int] | None, {"a": 0}, {"a": 0}, {}, {"a": 0}, "value.a"),
        (str | None, "/Data", "/Data", "/data", "/Data", "value"),
        (Plain | Tls | None, {"kind": "plain"}, {"kind": "plain"}, {"kind": "tls"}, {"kind": "plain"}, "value"),
        (Plain | Tls | None, {"kind": "tls"}, {"kind": "plain"}, None, None, "value"),
        (Part | None, None, None, {"name": "a"}, None, "value"),
        (Annotated[str | None, Computed()], "a", "a", None, "a", None),
        (Annotated[str | None, Unreadable()], "a", None, "b", None, None),
        (Annotated[Words, Compare(lambda words: len(words or ()))], ["a"], ["a"], ["b", "c"], ["a", "d"], None),
    ],
)
def test_which_writes_had_no_effect(annotation, first, held, second, then, ignored):
    assert one_write(annotation, first, held, second, then) == ignored


@pytest.mark.parametrize(
    ("annotation", "given", "held"),
    [(str | None, "A", "a"), (Words, ["b", "a"], ["a", "b"]), (Tags, {"A": "1"}, {"a": "1"}), (int | None, 20, 10)],
)
def test_enforced_allows_no_respelling(annotation, given, held):
    assert "should be" in one_write(Annotated[annotation, Enforced()], given, held, given, held)


def test_an_empty_list_that_the_server_fills_with_the_declared_default_had_no_effect():
    cls = model(words=(list[str], ["a"]))
    with pytest.raises(OperationFailed, match="the write of words had"):
        Served(cls, server=lambda args: cls()).up({"words": []})


def test_an_unapplied_key_of_a_secret_map_is_neither_shown_nor_stored_in_clear():
    cls = model(tags=(dict[str, str], ...))
    plugin = serve(cls, update=lambda self, id, args, state: state)
    stored = plugin.create({"tags": {}})
    with pytest.raises(Rejection, match="the write of tags had") as caught:
        plugin.update(
            stored,
            {"tags": {"4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270", "value": {"k": "1"}}},
        )
    assert "value" in caught.value.detail.properties["__attempted"]["tags"]


def test_a_retry_tells_a_respelt_change_that_took_effect_from_one_that_did_not():
    cls, stuck = model(disk=(str, ...), memory=(str, ...)), []
    thing = Served(cls, server=lambda args: cls(disk=f"{args.disk}B", memory=stuck[0] if stuck else f"{args.memory}B"))
    thing.up({"disk": "1", "memory": "1"})
    stuck.append("1B")
    for _ in range(2):
        with pytest.raises(OperationFailed, match="the write of memory had"):
            thing.up({"disk": "2", "memory": "2"})
        thing.refresh()
    stuck.clear()
    assert thing.up({"disk": "2", "memory": "2"}).outputs == {"disk": "2B", "memory": "2B"}


class Sized(Model):
    zone: Annotated[str, Replace()] = "north"
    size: int = 1
    note: str | None = None


def guarded(self, id, args, state):
    """An update that writes only what has changed."""
    self.held[id] = self.held[id].model_copy(update={name: getattr(args, name) for name in self.context.changes})
    return self.held[id]


def with_guarded_update(cls, held=None, **more):
    held = {} if held is None else held
    thing = Served(cls, held=held, update=guarded, **more)
    thing.cls.held = held
    return thing


def test_drift_that_an_update_reveals_is_mended_in_the_same_run():
    thing = with_guarded_update(Sized)
    thing.up({"size": 2})
    thing.edit(size=7)
    assert not warnings_of(thing.up({"size": 2, "note": "b"}))
    assert thing.held["t1"] == Sized(size=2, note="b")


def test_an_input_that_the_server_spells_anew_at_each_write_is_no_drift():
    cls, days = model(expires=(str, ...), note=(str, "")), iter(["day 1", "day 2", "day 2"])
    thing = Served(cls, server=lambda args: cls(expires=next(days), note=args.note))
    thing.up({"expires": "30d"})
    step = thing.up({"expires": "30d", "note": "b"})
    assert (step.state.expires, warnings_of(step)) == ("day 2", "")


def test_a_value_follows_the_name_in_a_list_with_no_key():
    class Member(Model):
        role: str
        name: str

    state = model(members=(list[create_model("Keyed", __base__=Member, key=(Once, None))], ...))

    def reply(args, first=False):
        return state(members=[dict(member) | {"key": member.name if first else None} for member in args.members])

    thing = Served(model(members=(list[Member], ...)), state, reply, create=lambda self, args: ("t", reply(args, True)))
    for roles in ("ab", "ba"):
        step = thing.up({"members": [{"role": role, "name": name} for role, name in zip(roles, "xy", strict=True)]})
    assert [member.key for member in step.state.members] == ["x", "y"]


def test_nothing_inside_an_omitted_computed_input_is_drift():
    cls, ports = model(parts=(Annotated[list[Part] | None, Computed()], None), note=(str, "")), iter(range(9))
    thing = Served(cls, server=lambda args: cls(parts=[Part(name="own", port=next(ports))], note=args.note))
    thing.up({})
    step = thing.up({"note": "b"})
    assert (step.state.parts[0].port, warnings_of(step)) == (1, "")


def test_drift_that_only_a_replacement_could_mend_fails_and_is_not_buried():
    thing = with_guarded_update(Sized)
    thing.up({})
    thing.edit(zone="south")
    with pytest.raises(OperationFailed, match="zone has changed outside Pulumi, and only a replacement"):
        thing.up({"note": "b"})
    thing.refresh()
    assert thing.preview({"note": "b"}).replaces == {"zone"}


def test_changed_and_patch_cover_the_given_inputs_in_a_create():
    seen = []
    thing = Served(
        Sized, create=lambda self, args: seen.append((self.context.changes, self.context.patch())) or ("t", args)
    )
    thing.up({"size": 2})
    assert seen == [({"zone", "size"}, {"size": 2})]


@pytest.mark.parametrize(
    ("found", "action"),
    [({"zone": "south"}, "replace"), ({"zone": "NORTH"}, "update"), ({"note": "the server's", "size": 1}, "update")],
)
def test_an_unfinished_create_drifts_only_from_what_the_program_gives(found, action):
    def create(self, args):
        self.context.checkpoint("t1", args)
        raise ProviderError("not ready")

    thing = Served(Sized, held={"t1": Sized(**{"size": 3} | found)}, create=create)
    with pytest.raises(OperationFailed):
        thing.up({"size": 3})
    thing.refresh()
    plan = thing.preview({"size": 3})
    assert (plan.action, plan.changes) == (action, plan.replaces)


def test_a_checkpoint_that_repeats_the_inputs_does_not_make_a_respelling_look_like_drift():
    def update(self, id, args, state):
        self.context.checkpoint(id, args)
        raise ProviderError("half way")

    thing = Served(Sized, server=lambda args: args.model_copy(update={"zone": "zones/north"}), update=update)
    thing.up({})
    with pytest.raises(OperationFailed):
        thing.up({"size": 2})
    thing.refresh()
    assert thing.preview({"size": 2}).action == "update"


@pytest.fixture
def upgraded(tmp_path):
    """Makes the next release of a resource that was created before its field `added` existed."""

    def release(annotation, default, found):
        old = Served(Sized)
        old.up({})
        old.harness.save(tmp_path / "stack.json")
        cls = model(Sized, added=(annotation, default))
        return with_guarded_update(cls, {"t1": cls(added=found)}, saved=tmp_path / "stack.json")

    return release


@pytest.mark.parametrize("steps", ["refresh up", "up refresh up", "edit"])
@pytest.mark.parametrize("inputs", [{}, {"added": 5}])
def test_a_new_input_is_applied_once_the_object_is_seen_to_differ(upgraded, inputs, steps):
    thing = upgraded(int, 5, 9)
    for step in steps.split():
        thing.refresh() if step == "refresh" else thing.up(inputs | ({"note": "b"} if step == "edit" else {}))
    assert thing.held["t1"].added == 5


@pytest.mark.parametrize("edited_first", [False, True])
def test_a_new_input_that_would_replace_takes_the_objects_value_unless_the_program_insists(upgraded, edited_first):
    thing, inputs = upgraded(Annotated[str, Replace()], "plain", "merged"), {"size": 1 + edited_first}
    thing.up(inputs)
    thing.refresh()
    for _ in range(2):
        step = thing.up(inputs)
        assert (step.action, step.inputs["added"]) == ("same", "merged")
        thing.refresh()
    with pytest.raises(OperationFailed, match="added: this input is newer than the object"):
        thing.preview(inputs | {"added": "plain"})


class Range(Model):
    low: int
    high: int = Field(default_factory=lambda data: data["low"] + 10)
    salt: Annotated[str, Replace()] = Field(default_factory=lambda data: uuid.uuid4().hex)


def test_a_default_that_follows_another_field_changes_with_it():
    thing = with_guarded_update(Range)
    thing.up({"low": 1})
    assert thing.preview({"low": 1}).action == "same"
    step = thing.up({"low": 2})
    assert (step.action, step.changes, step.state.high, warnings_of(step)) == ("update", {"low", "high"}, 12, "")


def test_a_generated_value_stays_with_its_element_when_another_is_put_before_it():
    class Member(Part):
        token: str = Field(default_factory=lambda: uuid.uuid4().hex)

    thing = Served(model(members=(list[Member], ...)))
    [first] = thing.up({"members": [{"name": "a"}]}).state.members
    added, kept = thing.up({"members": [{"name": "b"}, {"name": "a"}]}).state.members
    assert kept.token == first.token != added.token


class Client(Model):
    user: str | None = None
    key: Once = None


class Shown(Sized):
    key: Once = None
    codes: Annotated[list[str] | None, Unreadable()] = []
    client: Client | None = None
    clients: dict[str, Client] = {}
    derived: Annotated[str | None, Unreadable(), DependsOn("size")] = None


@pytest.mark.parametrize("checkpoints", [False, True])
@pytest.mark.parametrize(
    "later", [{}, {"key": "sk-****", "codes": ["****"]}, {"key": "", "codes": None}, {"client": Client(user="u")}]
)
def test_a_value_that_was_shown_once_survives_every_handler(checkpoints, later):
    once = {"key": "k", "codes": ["c"], "client": Client(user="u", key="ck"), "clients": {"a": Client(key="ak")}}

    def reply(args):
        return Shown(**dict(args), **{"clients": {"a": Client()}} | later)

    def create(self, args):
        made = Shown(**dict(args), **once, derived="d")
        self.context.checkpoint("t1", made if checkpoints else None)
        return "t1", reply(args) if checkpoints else made

    thing = Served(Sized, Shown, reply, create=create)
    thing.up({})
    assert thing.up({"note": "b"}).state == Shown(note="b", **once, derived="d")
    assert thing.refresh().state == Shown(note="b", **once, derived="d")
    assert thing.up({"size": 2}).state == Shown(size=2, **once)


def test_an_unreadable_input_is_output_as_it_was_last_written():
    cls = model(password=(Once, None), note=(str, ""))
    thing = Served(cls, server=lambda args: cls(password="********", note=args.note))
    outputs = [thing.up({"password": word, "note": str(word)}).state.password for word in ("one", "two", None)]
    assert outputs == ["one", "two", None]


def test_a_value_does_not_pass_to_an_object_of_another_kind():
    kinds = [create_model(kind.upper(), __base__=Client, kind=(Literal[kind], ...)) for kind in "ab"]
    state = model(Sized, client=(kinds[0] | kinds[1], ...))
    replies = iter([kinds[0](kind="a", key="k"), kinds[1](kind="b")])
    thing = Served(Sized, state, lambda args: state(**dict(args), client=next(replies)))
    thing.up({})
    assert thing.up({"size": 2}).state.client.key is None


@pytest.mark.parametrize("markers", [(Key("name"),), ()])
def test_after_an_import_each_element_gets_its_own_password(markers):
    class Login(Part):
        password: Annotated[str | None, Unreadable(), Replace()] = None

    cls = model(logins=(Annotated[list[Login], *markers, None], ...))
    thing = Served(cls, held={"t1": cls(logins=[Login(name="x"), Login(name="y")])})
    thing.import_("t1")
    given = [{"name": name, "password": secret(name * 2)} for name in ("yx" if markers else "xy")]
    assert {it.name: it.password for it in thing.up({"logins": given}).state.logins} == {"x": "xx", "y": "yy"}


def to_replicas(values):
    values["replicas"] = values.pop("count")


@pytest.mark.parametrize("default", [1, ...])
def test_an_ignored_input_keeps_its_value_through_a_rename(default):
    stored = serve(model(count=(int, 1), note=(str, ""))).create({"count": 7})
    options = {"migrations": [Migration(2, state=to_replicas, inputs=to_replicas)]}
    plugin = serve(model(replicas=(int, default), note=(str, "")), options=options)
    # The engine finds no `replicas` in the old inputs, and so removes it from the new ones.
    updated = plugin.update(stored, {"note": "b"}, ignoreChanges=["replicas"])
    assert public(updated["inputs"]) == public(updated["outputs"]) == {"replicas": 7, "note": "b"}


def test_an_input_that_is_dropped_in_the_run_that_renames_it_gets_its_default():
    stored = serve(model(count=(int, 1))).create({"count": 7})
    options = {"migrations": [Migration(2, state=to_replicas, inputs=to_replicas)]}
    plugin = serve(model(replicas=(int, 1)), options=options)
    updated = plugin.update(stored, {})
    assert updated["outputs"]["replicas"] == 1 and plugin.changes(updated, {}) is None
    assert plugin.changes(updated, {"replicas": 7}) == {"replicas": "UPDATE"}


def from_minutes(value):
    return timedelta(minutes=int(value[:-1])) if isinstance(value, str) else value


class Written(Model):
    ttl: Annotated[
        timedelta, BeforeValidator(from_minutes), PlainSerializer(lambda it: f"{it.seconds // 60}m", return_type=str)
    ]
    day: Annotated[date, PlainSerializer(lambda it: it.strftime("%d.%m.%Y"), return_type=str)]

    @field_validator("day", mode="before")
    @classmethod
    def read_day(cls, value):
        return datetime.strptime(value, "%d.%m.%Y").date() if isinstance(value, str) else value


def test_a_field_with_a_serializer_is_read_back_as_it_was_written():
    thing = Served(Written, read=lambda self, id, state: state)
    assert thing.up({"ttl": "5m", "day": "01.02.2024"}).outputs == {"ttl": "5m", "day": "01.02.2024"}
    assert dict(thing.refresh().state) == {"ttl": timedelta(minutes=5), "day": date(2024, 2, 1)}


def test_a_retry_by_an_error_hook_starts_from_what_the_failed_update_left():
    def update(self, id, args, state):
        if not self.context.resuming:
            self.context.checkpoint(id, Shown(**dict(args), key="rotated"))
        raise ProviderError("not yet")

    plugin = serve(Sized, Shown, update=update)
    stored = plugin.create({})
    for _ in range(2):  # The engine sends the same request again.
        with pytest.raises(Rejection) as caught:
            plugin.update(stored, {"size": 2})
        assert caught.value.detail.properties["key"]["value"] == "rotated"
