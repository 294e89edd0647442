import copy
import uuid
from datetime import datetime
from typing import Annotated, Any

import pytest
from pydantic import Field, create_model

from purvey import Asset, AutoName, Compare, Computed, Model, Replace, Secret
from purvey._server.status import Rejection
from tests.sdk.operations.helpers import serve
from tests.support.plugin import UNKNOWN, asset, secret


class Disk(Model, frozen=True):
    kind: Annotated[str, Replace()] = "ssd"
    label: str = ""


class Args(Model):
    zone: Annotated[str | None, Replace()] = None
    size: Annotated[int, Replace(lambda old, new: new < old)] = 10
    host: Annotated[str | None, Compare(str.lower)] = None
    aliases: set[Annotated[str, Compare(str.lower)]] | None = None
    tags: dict[str, str] | None = None
    ports: set[int] | None = None
    disks: list[Disk] | None = None
    spares: set[Disk] | None = None
    network: Annotated[dict[str, list[int]] | None, Replace()] = None
    extra: Any = None
    expires: datetime | None = None
    script: Asset | None = None
    keys: Secret[dict[str, str]] | None = None
    count: int | None = None


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ({"tags": {"a": "1"}}, {"tags": {"a": "1"}}, None),
        (
            {"tags": {"a": "1", "b": "2"}},
            {"tags": {"a": "3", "c": "4"}},
            {"tags.a": "UPDATE", "tags.b": "DELETE", "tags.c": "ADD"},
        ),
        ({"tags": {}}, {"tags": {"k8s.io/x": "1", 'q"é': "1"}}, {'tags["k8s.io/x"]': "ADD", r'tags["q\"é"]': "ADD"}),
        ({"tags": {}}, {"tags": {"": "1", "end\\": "1"}}, {"tags": "UPDATE"}),
        ({}, {"tags": {"a": "1"}}, {"tags.a": "ADD"}),
        ({}, {"count": None}, None),
        ({}, {"count": 0, "tags": {}, "host": ""}, {"count": "ADD", "tags": "ADD", "host": "ADD"}),
        ({"zone": "a"}, {}, {"zone": "DELETE_REPLACE"}),
        ({"zone": "a"}, {"zone": UNKNOWN}, {"zone": "UPDATE_REPLACE"}),
        ({}, {"size": 11}, {"size": "UPDATE"}),
        ({}, {"size": 9}, {"size": "UPDATE_REPLACE"}),
        ({}, {"size": UNKNOWN}, {"size": "UPDATE_REPLACE"}),
        ({"host": "a"}, {"host": "A"}, None),
        ({"host": "a"}, {"host": "b"}, {"host": "UPDATE"}),
        ({"aliases": ["a", "B"]}, {"aliases": ["b", "A"]}, None),
        ({"ports": [1, 2]}, {"ports": [2, 1, 2]}, None),
        ({"ports": [1, 2]}, {"ports": [1]}, {"ports": "UPDATE"}),
        ({"ports": [1, 2]}, {"ports": [1, 2, UNKNOWN]}, {"ports": "UPDATE"}),
        ({"disks": [{}, {}]}, {"disks": [{}, {"label": "x"}]}, {"disks[1].label": "UPDATE"}),
        ({"disks": [{}]}, {"disks": [{"kind": "hdd"}]}, {"disks[0].kind": "UPDATE_REPLACE"}),
        ({"disks": [{}]}, {"disks": UNKNOWN}, {"disks": "UPDATE_REPLACE"}),
        ({"spares": [{"label": "a"}]}, {"spares": [{"label": "b"}]}, {"spares": "UPDATE"}),
        ({"spares": [{}]}, {"spares": [{"kind": "hdd"}]}, {"spares": "UPDATE_REPLACE"}),
        ({"network": {"a": [1]}}, {"network": {"a": [1, 2]}}, {"network.a[1]": "ADD_REPLACE"}),
        ({"extra": {"a": [1], "b": None}}, {"extra": {"a": [True]}}, {"extra.a[0]": "UPDATE", "extra.b": "DELETE"}),
        ({"expires": "2020-01-01T00:00:00Z"}, {"expires": "2020-01-01T01:00:00+01:00"}, None),
        ({"script": asset(text="a", hash="1")}, {"script": asset(path="moved", hash="1")}, None),
        ({"script": asset(hash="1")}, {"script": asset(hash="2")}, {"script": "UPDATE"}),
        ({"keys": {"hidden": "1"}}, {"keys": {"hidden": "2"}}, {"keys": "UPDATE"}),
        ({"host": secret("a")}, {"host": "a"}, None),
    ],
)
def test_the_automatic_diff(old, new, expected):
    plugin = serve(Args)
    stored = plugin.create(old)
    assert plugin.changes(stored, new) == expected
    response = plugin.diff(stored, new)
    assert response.hasDetailedDiff and all(entry.inputDiff for entry in response.detailedDiff.values())
    assert set(response.diffs) == {path.replace("[", ".").split(".")[0] for path in expected or ()}
    assert bool(response.replaces) == any("REPLACE" in kind for kind in (expected or {}).values())
    assert not response.deleteBeforeReplace


def test_a_computed_input_is_compared_with_what_the_server_chose():
    class Args(Model):
        zone: Annotated[str | None, Computed(), Replace()] = None

    plugin = serve(Args, create=lambda self, args: ("id", Args(zone=args.zone or "chosen")))
    assert plugin.changes(plugin.create({"zone": "a"}), {}) is None
    assert plugin.changes(plugin.create({}), {"zone": "chosen"}) is None
    assert plugin.changes(plugin.create({}), {"zone": "other"}) == {"zone": "UPDATE_REPLACE"}


def test_ignored_paths_are_not_reported():
    plugin = serve(Args)
    news = {"disks": [{"kind": "hdd", "label": "x"}]}
    assert plugin.changes(plugin.create({"disks": [{}]}), news, ignoreChanges=["disks[*].kind"]) == {
        "disks[0].label": "UPDATE"
    }


class Named(Model):
    name: Annotated[str, AutoName()]
    size: int


@pytest.mark.parametrize(
    ("given", "options", "deletes_first"),
    [({"name": "fixed"}, {}, True), ({}, {}, False), ({}, {"delete_before_replace": True}, True)],
)
def test_without_update_a_change_replaces_and_deletes_first_unless_the_name_is_fresh(given, options, deletes_first):
    plugin = serve(Named, update=None, options=options)
    response = plugin.diff(plugin.create(given | {"size": 1}), given | {"size": 2})
    assert (list(response.replaces), response.deleteBeforeReplace) == (["size"], deletes_first)


@pytest.mark.parametrize("update", [{}, {"update": None}])
@pytest.mark.parametrize(
    ("annotation", "default"),
    [
        (str | None, None),
        (int, 5),
        (list[str], []),
        (Disk, Disk()),
        (str, Field(default_factory=lambda: uuid.uuid4().hex)),
    ],
)
def test_an_input_added_in_a_new_version_replaces_nothing_even_after_a_refresh(annotation, default, update):
    old = create_model("Args", __base__=Model, name=(str, ...))
    new = create_model("Args", __base__=old, added=(Annotated[annotation, Replace()], default))
    stored = serve(old).create({"name": "a"})
    from_server = {"added": "set by the server"} if default is None else {}
    upgraded = serve(new, read=lambda self, id, state: new(name="a", **from_server), **update)
    for resource in (stored, upgraded.refresh(stored)):
        assert not upgraded.diff(resource, {"name": "a"}).replaces
        assert upgraded.changes(resource, {"name": "a"}) == ({"added": "ADD"} if annotation is str else None)


def test_an_input_removed_in_a_new_version_is_no_change():
    new = create_model("Args", __base__=Model, name=(str, ...))
    stored = serve(create_model("Args", __base__=new, gone=(int, 1))).create({"name": "a"})
    assert serve(new, update=None).changes(stored, {"name": "a"}) is None


def test_an_engine_that_sends_no_old_inputs_is_answered_from_the_state():
    plugin = serve(Args)
    stored = plugin.create({"zone": "a", "count": 1})
    response = plugin.call(
        "Diff", urn=plugin.urn, id="id", olds=stored["outputs"], news=stored["inputs"] | {"count": 2}
    )
    assert list(response.detailedDiff) == ["count"]


def test_a_diff_handler_adjusts_the_automatic_diff():
    seen = []

    def diff(self, id, args, state, diff):
        seen.append(args and args.count)
        diff.changes.discard("zone")
        if self.context.changed("count"):
            diff.replaces.add("count")
            diff.delete_before_replace = True
        return diff

    plugin = serve(Args, diff=diff)
    stored = plugin.create({"zone": "a", "count": 1})
    assert plugin.changes(stored, {"zone": "b", "count": 1}) is None
    assert plugin.changes(stored, {"zone": "a", "count": UNKNOWN}) == {"count": "UPDATE_REPLACE"}
    assert plugin.diff(stored, {"zone": "a", "count": 2}).deleteBeforeReplace
    assert seen == [1, None, 2]


def test_update_sees_the_old_inputs_and_what_changed():
    def update(self, id, args, state):
        assert (self.context.name, self.context.old_args.count, state.count, self.context.resuming) == (
            "it",
            1,
            1,
            False,
        )
        assert self.context.changed("count", "zone") and self.context.changed() and not self.context.changed("host")
        with pytest.raises(ValueError, match="did you mean 'count'"):
            self.context.changed("cuont")
        return args

    plugin = serve(Args, update=update)
    assert plugin.update(plugin.create({"count": 1, "host": "a"}), {"count": 2, "host": "A"})["outputs"]["count"] == 2


def test_a_fresh_name_inside_a_list_is_not_the_objects_own():
    plugin = serve(create_model("Args", __base__=Model, parts=(list[Named], ...)), update=None)
    assert plugin.diff(plugin.create({"parts": [{"size": 1}]}), {"parts": [{"size": 2}]}).deleteBeforeReplace


class Nested(Model):
    boot_disk: Annotated[list[Disk], Replace()] = []
    size_gb: Annotated[int, Replace()] = 1


@pytest.mark.parametrize(
    "edit",
    [
        lambda diff: diff.replaces.remove("size_gb"),
        lambda diff: diff.replaces.difference_update(["sizeGb"]),
        lambda diff: setattr(diff, "replaces", diff.replaces - {"size_gb", "boot_disk[0].kind"}),
        lambda diff: "size_gb" in diff.changes and diff.changes == {"size_gb"} and diff.replaces.clear(),
        lambda diff: setattr(diff, "replaces", copy.deepcopy(diff).replaces - copy.copy(diff.changes) - {"size_gb"}),
        lambda diff: vars(diff).update(changes={"size_gb"}, replaces=set()),
    ],
)
def test_a_diff_takes_python_names_as_well_as_schema_names(edit):
    plugin = serve(Nested, diff=lambda self, id, args, state, diff: edit(diff) or diff)
    assert plugin.changes(plugin.create({}), {"sizeGb": 2}) == {"sizeGb": "UPDATE"}


@pytest.mark.parametrize("name", ["size_gv", "boot_disk[0].kinf"])
def test_a_diff_refuses_a_name_that_is_neither(name):
    plugin = serve(Nested, diff=lambda self, id, args, state, diff: diff.replaces.discard(name))
    with pytest.raises(Rejection, match=r"has no field .*did you mean"):
        plugin.diff(plugin.create({}), {"sizeGb": 2})
