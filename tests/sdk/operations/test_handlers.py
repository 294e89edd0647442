"""ID templates, locks, NotFound, RetryLater, options as attributes, and paging."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

import pytest
from hypothesis import given
from hypothesis import strategies as st

from purvey import Compare, Component, DefinitionError, Model, NotFound, Provider, Replace, Resource, RetryLater, Secret
from purvey._runtime.operation import CURRENT
from purvey._server.status import Rejection
from purvey.testing import Harness, OperationFailed
from tests.sdk.operations.helpers import serve
from tests.support.plugin import Plugin
from tests.support.served import Served
from tests.support.waiting import wait_until


class Args(Model):
    org: str = "acme"
    number: int = 1
    zone: Annotated[str, Replace()] = "north"
    note: str = ""


def echoing(template, state=Args, **handlers):
    defaults = {"create": lambda self, args: args, "read": lambda self, id, state: Args(**self.context.id_parts)}
    return serve(Args, state, options={"id": template}, **defaults | handlers)


@given(
    st.sampled_from(["{org}/{number}", "orgs/{number}:{org}", "{org}·{number}-{note}", "{org}"]),
    st.text(min_size=1),
    st.integers(-5, 5),
)
def test_the_parts_of_an_id_come_back_typed_whatever_they_hold(template, org, number):
    plugin = echoing(template)
    outputs = plugin.import_(plugin.create({"org": org, "number": number})["id"])["outputs"]
    assert (outputs["org"], outputs["number"]) == (org, number if "number" in template else 1)


@pytest.mark.parametrize("id", ["acme", "acme/", "acme/one", "acme/1/2"])
def test_a_malformed_id_gets_the_expected_form(id):
    with pytest.raises(Rejection, match=r"form \{org\}/\{number\}, where number is an integer; write %2F for a '/'"):
        echoing("{org}/{number}").import_(id)


@pytest.mark.parametrize(("change", "deletes_first"), [({"org": "other"}, False), ({"zone": "south"}, True)])
def test_inputs_in_the_id_replace_and_a_replacement_that_keeps_it_deletes_first(change, deletes_first):
    plugin = echoing("{org}/{number}")
    plan = plugin.diff(plugin.create({}), change)
    assert (list(plan.replaces), plan.deleteBeforeReplace) == (list(change), deletes_first)


def test_the_apis_own_id_can_be_a_part_also_of_a_resource_from_before_the_template():
    class State(Args):
        id: int

    seen = []
    plugin = echoing(
        "{org}/{id}",
        State,
        create=lambda self, args: State(id=7),
        read=lambda self, id, state: seen.append(state.id) or state,
    )
    stored = plugin.create({})
    assert stored["id"] == plugin.refresh(stored | {"id": "7"})["id"] == plugin.refresh(stored)["id"] == "acme/7"
    assert seen == [7, 7] and not plugin.diff(stored, {"zone": "south"}).deleteBeforeReplace


def test_a_stored_id_with_the_right_parts_keeps_its_spelling():
    plugin = echoing("{org}/{number}")
    stored = plugin.create({"org": "a b"}) | {"id": "a%20b/1"}
    assert plugin.refresh(stored)["id"] == "a%20b/1" and "__id" not in plugin.update(stored, {"org": "a b"})["outputs"]


def test_a_create_that_returns_no_state_is_recorded_under_the_id_of_its_inputs():
    assert echoing("{org}/{number}", create=lambda self, args: None).fail_create({})[0]["id"] == "acme/1"


class Odd(Args):
    key: Secret[str] = ""
    tags: list[str] = []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"id": "{orgs}"}, "did you mean 'org'"),
        ({"id": "{org}{number}"}, "with punctuation between them"),
        ({"id": "{org"}, "not text with fields in braces"),
        ({"id": "{key}"}, "stores and shows IDs in clear"),
        ({"lock": "{tags}"}, "neither text nor an integer"),
        ({"lock": "{org.__class__}"}, "can only name a field of Odd"),
    ],
)
def test_a_template_that_cannot_work_is_a_definition_error(options, message):
    with pytest.raises(DefinitionError, match=message):
        Served(Odd, options=options)


def test_a_lock_is_shared_across_types_and_its_wait_can_time_out():
    provider, inside, release = Provider("t"), [], threading.Event()

    class Base(Resource[Args]):
        lock = "org {org}"

        def create(self, args):
            inside.append(args.note)
            release.wait(60)
            return "id", args

    for name in ("One", "Two"):
        provider.resource(type(name, (Base,), {}))
    one, two = Plugin(provider, "One"), Plugin(provider, "Two")
    two.servicer = one.servicer
    with ThreadPoolExecutor() as pool:
        calls = [pool.submit(one.create, {"note": "first"}), pool.submit(two.create, {"org": "b", "note": "beside"})]
        wait_until(lambda: len(inside) == 2)
        calls.append(pool.submit(two.create, {"note": "after"}))
        with pytest.raises(Rejection, match="timed out"):
            two.create({"note": "never"}, timeout=0.2)
        assert sorted(inside) == ["beside", "first"]
        release.set()
    assert [call.result()["id"] for call in calls] == ["id"] * 3 and inside[2:] == ["after"]


def missing(*arguments):
    raise NotFound("no such thing")


def test_not_found_means_gone_done_or_refresh():
    plugin = serve(
        Args,
        read=lambda self, id, state: missing(),
        update=lambda s, id, args, state: missing(),
        delete=lambda self, id, state: missing(),
    )
    stored = plugin.create({})
    assert plugin.refresh(stored) is None and plugin.delete(stored) is None
    with pytest.raises(Rejection, match=r"^no such thing; if it was deleted outside Pulumi, run `pulumi refresh`"):
        plugin.update(stored, {"note": "b"})


def test_not_found_from_opening_a_client_does_not_mean_that_the_resource_is_gone():
    provider = Provider("t")

    @provider.client
    def connect() -> Provider:
        raise NotFound("no such tenant")

    @provider.resource
    class Thing(Resource[Args]):
        def create(self, args):
            return "id", args

        def read(self, id, state, client: Provider):
            return state

    plugin = Plugin(provider, "Thing")
    with pytest.raises(Rejection, match="no such tenant"):
        plugin.refresh(plugin.create({}))


def test_retry_later_never_creates_twice_after_a_checkpoint():
    calls = []

    def step(name, retries):
        calls.append(name)
        if calls.count(name) <= retries:
            raise RetryLater("busy", after=0)

    async def create(self, args):
        step("before", 1)
        self.context.checkpoint("id")
        step("after", 1)

    def read(self, id, state):
        calls.append("read")
        return Args(note="read") if calls.count("read") > 1 else None

    def update(self, id, args, state):
        step("update", 1)
        assert (
            self.context.resuming
            and state.note == "read"
            and self.context.patch() == {"org": "acme", "number": 1, "note": ""}
        )
        return args

    plugin = serve(Args, create=create, read=read, update=update)
    assert "__incomplete" not in plugin.create({})["outputs"]
    assert calls == ["before", "before", "after", "read", "read", "update", "read", "update"]
    assert plugin.log.lines[0] == ("status", "busy; trying again in 0.1 s")


def test_a_create_that_cannot_be_resumed_stays_on_record():
    def create(self, args):
        self.context.checkpoint("id", args)
        raise RetryLater("busy")

    stored, message = serve(Args, create=create, update=None).fail_create({})
    assert stored["id"] == "id" and "needs an `update` handler" in message


def test_retrying_ends_at_the_timeout_and_at_an_interrupt():
    def create(self, args):
        raise RetryLater("busy", after=args.number)

    plugin = serve(Args, create=create)
    with pytest.raises(Rejection, match="timed out while waiting to try again: busy"):
        plugin.create({"number": 600}, timeout=60)
    with ThreadPoolExecutor() as pool:
        call = pool.submit(plugin.create, {"number": 600})
        wait_until(lambda: plugin.log.lines)
        plugin.call("Cancel")
        assert call.exception(60).message == "interrupted while waiting to try again: busy"


def test_a_function_is_retried_too():
    provider, tries = Provider("t"), iter([False, True])

    @provider.function
    def ready() -> bool:
        if not next(tries):
            raise RetryLater("busy", after=0)
        return True

    with Harness(provider) as harness:
        assert harness.call(ready).value is True


def test_an_option_may_be_a_class_attribute_unless_its_value_is_for_something_else():
    thing = Served(Args, delete_before_replace=True, aliases=["t:index:Old"], lock=threading.Lock(), lookup=time.time)
    thing.up({})
    assert thing.preview({"zone": "south"}).delete_before_replace
    assert thing.provider.schema()["resources"]["t:index:Thing"]["aliases"] == [{"type": "t:index:Old"}]
    with pytest.warns(UserWarning, match="Thing.name does not choose its token; pass name="):
        assert "t:index:Thing" in Served(Args, name="Other").provider.schema()["resources"]


def test_the_harness_refreshes_before_an_update_if_the_resource_asks():
    thing = Served(Args, options={"refresh_before_update": True})
    thing.up({"note": "mine"})
    thing.edit(note="theirs")
    assert thing.up({"note": "mine"}).changes == {"note"}
    thing.held.clear()
    assert thing.up({"note": "mine"}).action == "create"


@pytest.mark.parametrize("deletes_first", [False, True])
def test_a_replacement_with_the_old_id_keeps_its_object(deletes_first):
    held = {}

    def create(self, args):
        held["same"] = args
        return "same", args

    thing = Served(Args, held=held, create=create, delete_before_replace=deletes_first)
    thing.up({})
    thing.up({"zone": "south"})
    assert held["same"].zone == "south"
    thing.destroy()
    assert held == {}


def test_an_id_that_a_failing_update_changed_is_followed():
    class State(Args):
        id: str

    def update(self, id, args, state):
        self.context.checkpoint("renamed", State(id="renamed"))
        raise RuntimeError("half way")

    thing = Served(Args, State, lambda args: State(id="t1"), update=update)
    thing.up({})
    with pytest.raises(OperationFailed):
        thing.up({"note": "b"})
    thing.held["renamed"] = State(id="renamed")
    assert thing.refresh().id == "renamed"


@pytest.mark.parametrize("asynchronous", [False, True])
def test_each_page_of_a_list_goes_on_where_the_last_stopped(asynchronous):
    made = []

    def list_ids(self):
        for number in range(5):
            made.append((number, self.context.cancelled))
            yield number, f"name-{number}"

    async def list_async(self):
        for item in list_ids(self):
            yield item

    def page(plugin, token):
        *results, last = plugin.call("List", token=plugin.token, pageSize=2, continuationToken=token)
        return [(found.result.id, found.result.name) for found in results], last.continuation.continuation_token

    plugins = [serve(Args, list_ids=list_async if asynchronous else list_ids) for _ in range(2)]
    first, token = page(plugins[0], "")
    second = page(plugins[0], token)
    assert first + second[0] == [(str(n), f"name-{n}") for n in range(4)]
    assert made == [(n, False) for n in range(5)]
    assert page(plugins[1], token) == second, "another process can serve the page too"


def test_a_lock_follows_compare():
    class Hosted(Model):
        host: Annotated[str, Compare(str.lower)]

    def create(self, args):
        held.append(set(CURRENT.get().instance.locks._held))
        return args.host, args

    held, thing = [], Served(Hosted, create=create, lock="dns:{host}")
    thing.up({"host": "A.test"}, name="upper")
    thing.up({"host": "a.test"}, name="lower")
    assert held == [{"dns:a.test"}] * 2


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("user", ["function", "component"])
def test_retry_later_from_a_client_is_waited_out_for_every_user(user, is_async):
    provider, tries = Provider("t", version="1.0.0"), []

    class Api: ...

    def connect() -> Api:
        tries.append(user)
        if len(tries) < 3:
            raise RetryLater("starting", after=0)
        return Api()

    async def connect_async() -> Api:
        return connect()

    provider.client(connect_async if is_async else connect)

    @provider.function
    async def ping(api: Api) -> None: ...

    @provider.component
    class Site(Component):
        api: Api

        async def construct(self, args: None) -> None: ...

    with Harness(provider) as harness:
        harness.call(ping) if user == "function" else harness.up(Site)
    assert tries == [user] * 3
