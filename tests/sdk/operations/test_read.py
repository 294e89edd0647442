import uuid
from typing import Annotated

import pytest
from pydantic import Field

from purvey import Model, Replace, Secret, Unreadable
from purvey._server.status import Rejection
from tests.sdk.operations.helpers import serve
from tests.support.plugin import public, secret


class User(Model):
    login: str
    password: Annotated[Secret[str] | None, Unreadable()] = None


class Shared(Model):
    name: Annotated[str, Replace()]
    note: str | None = None
    tier: str | None = "basic"
    tags: dict[str, str] = {}
    users: list[User] = []
    seed: Annotated[str | None, Unreadable(), Replace()] = None
    token: Annotated[str, Replace()] = Field(default_factory=lambda: uuid.uuid4().hex)


class Args(Shared):
    owner: str | None = None
    boot_script: str | None = None


class State(Shared):
    id: str
    owner: User | None = None
    key: Annotated[Secret[str] | None, Unreadable()] = None


@pytest.fixture
def plugin():
    server, calls = {}, []

    def create(self, args):
        server.update(vars(args), name=args.name.lower(), tags=args.tags | {"added": "by the server"}, id="id-1")
        server["owner"] = args.owner and User(login=args.owner)
        return "id-1", State(**server, key="made-once")

    def read(self, id, state):
        calls.append(("read", state and state.id, dict(self.context.lookup)))
        users = [User(login=user.login) for user in server.get("users", ())]
        return State(**server | {"users": users, "seed": None}) if server else None

    def update(self, id, args, state):
        calls.append(("update", args.boot_script, self.context.changed("seed")))
        return create(self, args)[1]

    made = serve(Args, State, create=create, read=read, update=update)
    made.server, made.calls = server, calls
    return made


USERS = [{"login": "a", "password": "pa"}, {"login": "b", "password": "pb"}]
NEWS = {"name": "Web", "tags": {"a": "1"}, "users": USERS, "seed": "s", "owner": "ann", "bootScript": "echo"}


def test_a_refresh_without_drift_changes_nothing_though_the_server_normalised_and_cannot_read_all(plugin):
    stored = plugin.create(NEWS)
    assert stored["outputs"]["name"] == "web" and "id" not in stored["outputs"]
    assert plugin.refresh(stored) == stored
    assert plugin.calls == [("read", "id-1", {})]


@pytest.mark.parametrize(
    ("drift", "expected"),
    [
        ({"note": "scribbled"}, {"note": "DELETE"}),
        ({"tier": None}, {"tier": "ADD"}),
        ({"tags": {"a": "2", "added": "by the server"}}, {"tags.a": "UPDATE"}),
        ({"tags": {"a": "1", "added": "by the server", "b": "2"}}, {"tags.b": "DELETE"}),
        ({"users": [User(login="a")]}, {"users": "UPDATE"}),
        ({"name": "renamed"}, {"name": "UPDATE_REPLACE"}),
    ],
)
def test_drift_shows_in_the_next_diff_and_only_where_it_is(plugin, drift, expected):
    stored = plugin.create(NEWS)
    plugin.server.update(drift)
    changes = plugin.changes(plugin.refresh(stored), NEWS)
    assert changes == expected or {path.partition("[")[0] for path in changes} == set(expected) == {"users"}


def test_unreadable_values_stay_with_their_elements_when_the_server_reorders(plugin):
    stored = plugin.create(NEWS)
    plugin.server["users"] = plugin.server["users"][::-1]
    assert plugin.refresh(stored)["outputs"]["users"] == secret(USERS[::-1])


def test_a_vanished_resource_is_an_empty_reply_in_every_use(plugin):
    stored = plugin.create(NEWS)
    plugin.server.clear()
    assert [plugin.refresh(stored), plugin.import_("x"), plugin.read(id="x", properties={}, inputs={})] == [None] * 3


def test_an_import_derives_the_inputs_and_plans_nothing(plugin):
    token = plugin.create(NEWS)["inputs"]["token"]
    imported = plugin.import_("web")
    news = {"name": "web", "tags": {"a": "1", "added": "by the server"}, "users": [{"login": "a"}, {"login": "b"}]}
    assert imported["id"] == "id-1" and public(imported["inputs"]) == news | {"tier": "basic", "token": token}
    assert plugin.changes(imported, news) is None
    assert plugin.refresh(imported) == imported


def test_the_first_value_of_an_unreadable_input_is_recorded_if_it_would_replace_and_is_set_if_not(plugin):
    plugin.create({"name": "web"})
    imported, news = plugin.import_("web"), {"name": "web", "tags": {"added": "by the server"}, "seed": "s"}
    plugin.calls.clear()
    assert plugin.changes(imported, news) == {"seed": "ADD"}
    recorded = plugin.update(imported, news)
    assert plugin.calls == [] and recorded["outputs"]["seed"] == "s"
    assert plugin.changes(recorded, news) is None
    assert plugin.changes(recorded, news | {"seed": "t"}) == {"seed": "UPDATE_REPLACE"}

    plugin.update(imported, news | {"bootScript": "echo"})
    assert plugin.calls == [("update", "echo", False)]


def test_without_update_the_first_value_is_only_recorded_and_a_required_one_may_stay_ignored():
    class State(Model):
        name: str

    class Args(State):
        password: Secret[str]

    plugin = serve(Args, State, update=None, read=lambda self, id, state: State(name=id))
    imported = plugin.import_("a")
    assert plugin.changes(imported, {"name": "a"}, ignoreChanges=["password"]) is None
    assert plugin.changes(imported, {"name": "a", "password": "p"}) == {"password": "ADD"}
    recorded = plugin.update(imported, {"name": "a", "password": "p"})
    assert plugin.changes(recorded, {"name": "a", "password": "q"}) == {"password": "UPDATE_REPLACE"}
    assert plugin.failures({"name": "a"}, recorded["inputs"]) == [("password", "missing required property")]


def test_a_get_passes_its_values_as_the_lookup_and_no_state(plugin):
    plugin.create({"name": "web", "note": "n"})
    given = {"note": secret("n"), "bootScript": "x"}
    found = plugin.read(id="web", properties=given, inputs=given)
    assert plugin.calls[0] == ("read", None, {"note": "n", "boot_script": "x"})
    assert found["outputs"]["note"] == secret("n")


def test_without_read_a_refresh_keeps_the_state_and_an_import_is_refused():
    plugin = serve(User)
    stored = plugin.create({"login": "a"})
    assert plugin.refresh(stored) == stored
    with pytest.raises(Rejection, match="t:index:Thing cannot be imported"):
        plugin.import_("a")


def test_a_tightened_constraint_blocks_neither_refresh_nor_delete():
    class Tight(Model):
        login: Annotated[str, Field(min_length=5)]
        added: int

    seen = []
    stored = serve(User).create({"login": "a"})
    plugin = serve(
        Tight,
        read=lambda self, id, state: Tight(login="longer", added=1),
        delete=lambda self, id, state: seen.append((state, self.context.old_args)),
    )
    plugin.delete(stored)
    assert [(found.login, found.added) for found in seen[0]] == [("a", None)] * 2
    assert plugin.refresh(stored)["inputs"] == {"login": "longer"}


def list_sync(self, prefix: str = "id"):
    return (f"{prefix}{number}" for number in range(5))


async def list_async(self, prefix: str = "id"):
    for id in list_sync(self, prefix):
        yield id


@pytest.mark.parametrize("list_ids", [list_sync, list_async])
def test_list_pages_and_limits(list_ids):
    plugin = serve(User, list_ids=list_ids)

    def page(**fields):
        responses = plugin.call("List", token=plugin.token, **fields)
        return [response.result.id or f"more:{response.continuation.continuation_token}" for response in responses]

    assert page() == ["id0", "id1", "id2", "id3", "id4"]
    assert page(limit=2, query={"prefix": "x"}) == ["x0", "x1"]
    assert page(pageSize=3) == ["id0", "id1", "id2", "more:3"]
    assert page(pageSize=2, continuationToken="3") == ["id3", "id4"]
    with pytest.raises(Rejection, match="did you mean 'prefix'"):
        page(query={"prefx": "x"})


class Net(Model):
    zone: Annotated[str, Replace()] = "a"


def test_an_output_that_moves_inside_an_omitted_input_is_no_drift():
    class Seen(Net):
        last_seen: int

    class Args(Model):
        net: Net | None = None

    class State(Model):
        net: Seen

    plugin = serve(
        Args,
        State,
        create=lambda self, args: ("id", State(net=Seen(last_seen=1))),
        read=lambda self, id, state: State(net=Seen(last_seen=2)),
    )
    assert plugin.changes(plugin.refresh(plugin.create({})), {}) is None


def test_drift_in_a_default_from_a_factory_is_mended():
    class Args(Model):
        acl: list[str] = Field(default_factory=lambda: ["private"])

    plugin = serve(Args, read=lambda self, id, state: Args(acl=["public"]))
    assert plugin.changes(plugin.refresh(plugin.create({})), {}) == {"acl[0]": "UPDATE"}


def test_an_import_shows_a_missing_default_only_where_an_update_can_mend_it():
    class Args(Model):
        days: int | None = 30
        net: Net | None = Net()

    plugin = serve(Args, read=lambda self, id, state: Args(days=None, net=None))
    assert plugin.changes(plugin.import_("id"), {}) == {"days": "ADD"}
