"""Nothing that a failure leaves behind is lost."""

import asyncio
import logging
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from purvey import Context, Model, ProviderError
from purvey._server.status import Rejection
from tests.sdk.operations.helpers import serve
from tests.support.plugin import public


class Args(Model):
    name: str


class State(Args):
    size: int = 0
    blob: str | None = None


NEWS = {"name": "a"}


def failing(*saved):
    def create(self, args):
        self.context.checkpoint(*saved)
        raise ProviderError("the server gave up")

    return create


def test_a_checkpointed_resource_is_finished_by_one_update_even_after_a_refresh():
    def update(self, id, args, state):
        return State(name=args.name, size=state.size + (self.context.resuming and self.context.changed("name")))

    plugin = serve(
        Args,
        State,
        create=failing("id", State(name="pending", size=1)),
        update=update,
        read=lambda self, id, state: State(name="pending", size=5),
    )
    stored, reason = plugin.fail_create(NEWS)
    assert (stored["id"], stored["outputs"]["size"], reason) == ("id", 1, "the server gave up")
    refreshed = plugin.refresh(stored)
    assert refreshed["inputs"] == NEWS and plugin.changes(refreshed, NEWS) == {}
    finished = plugin.update(refreshed, NEWS)
    assert finished["outputs"]["size"] == 6 and plugin.changes(finished, NEWS) is None


def test_without_update_it_is_replaced_and_deleted_first():
    plugin = serve(Args, State, create=failing("id", State(name="a")), update=None)
    response = plugin.diff(plugin.fail_create(NEWS)[0], NEWS)
    assert response.replaces and response.deleteBeforeReplace


def test_a_checkpoint_without_a_state_gets_one_from_read():
    seen = []

    def read(self, id, state):
        seen.append(state)
        return State(name="a", size=7)

    plugin = serve(
        Args,
        State,
        create=failing("id"),
        read=read,
        update=lambda self, id, args, state: state,
        delete=lambda self, id, state: seen.append(state.size),
    )
    stored, _ = plugin.fail_create(NEWS)
    assert seen == [] and public(stored["outputs"]) == {}
    plugin.delete(stored)
    assert seen == [None, 7]
    assert plugin.update(stored, NEWS)["outputs"]["size"] == 7


def test_with_neither_state_nor_read_the_id_is_recorded_and_delete_gets_none():
    seen = []
    plugin = serve(Args, State, create=failing(42), delete=lambda self, id, state: seen.append((id, state)))
    stored = plugin.refresh(plugin.fail_create(NEWS)[0])
    assert plugin.diff(stored, NEWS).replaces
    plugin.delete(stored)
    assert seen == [("42", None)]


@pytest.mark.parametrize(
    ("result", "kept", "message"),
    [
        (("id", None), {}, "invalid State"),
        (("id", State(name="a", size=2**60)), {"name": "a", "blob": None}, "size: Pulumi carries numbers as doubles"),
        (("id", State.model_construct(size=1)), {"size": 1, "blob": None}, "name: is required"),
        ("id", {}, "its state, as a pair"),
    ],
)
def test_an_id_with_a_bad_state_is_still_recorded(result, kept, message):
    stored, reason = serve(Args, State, create=lambda self, args: result).fail_create(NEWS)
    assert (stored["id"], public(stored["outputs"])) == ("id", kept) and message in reason


def test_an_empty_id_is_a_clear_error():
    with pytest.raises(Rejection, match="ID that is empty") as caught:
        serve(Args, create=lambda self, args: ("", args)).create(NEWS)
    assert caught.value.detail is None


def test_the_largest_values_of_a_huge_partial_state_are_dropped_with_a_warning():
    plugin = serve(Args, State, create=failing("id", State(name="a", blob="x" * 5_000_000)))
    assert public(plugin.fail_create(NEWS)[0]["outputs"]) == {"name": "a", "size": 0}
    assert plugin.log.lines == [("WARNING", "not all of the state can be recorded after a failure, so it lacks blob")]


def test_a_failed_update_records_its_checkpoint_and_otherwise_nothing():
    def update(self, id, args, state):
        if args.name == "halfway":
            self.context.checkpoint(id, State(name="halfway", size=1))
        raise ProviderError("no")

    plugin = serve(Args, State, update=update)
    details = []
    for name in ("halfway", "at once"):
        plugin.servicer.instance.begin_run()
        with pytest.raises(Rejection) as caught:
            plugin.update(plugin.create(NEWS), {"name": name})
        details.append(caught.value.detail)
    assert public(details[0].properties) == {"name": "halfway", "size": 1, "blob": None} and details[1] is None


def interrupted(plugin, started, call):
    with ThreadPoolExecutor() as pool:
        pending = pool.submit(call)
        assert started.wait(60)
        plugin.call("Cancel")
        return pending.result(60)


def test_cancel_reaches_a_handler_through_its_context_and_the_provider_serves_again():
    started = threading.Event()

    def create(self, args):
        self.context.checkpoint("id", args)
        self.context.poll(lambda: started.set() or args.name == "quick", interval=600)
        return "id", args

    plugin = serve(Args, create=create)
    assert interrupted(plugin, started, lambda: plugin.fail_create(NEWS))[1] == "interrupted while waiting"
    assert plugin.create({"name": "quick"})["id"] == "id"


def test_an_async_create_is_cancelled_only_after_its_checkpoint():
    started = threading.Event()

    async def create(self, args):
        started.set()
        while not self.context.cancelled:
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.05)
        if args.name == "a":
            self.context.checkpoint("id", args)
            await asyncio.sleep(600)
        return "whole", args

    plugin = serve(Args, create=create)
    assert interrupted(plugin, started, lambda: plugin.fail_create(NEWS))[1] == "interrupted"
    started.clear()
    assert interrupted(plugin, started, lambda: plugin.create({"name": "b"}))["id"] == "whole"


def test_a_timeout_cancels_an_async_handler_and_the_reply_waits_for_its_threads():
    events = []

    def work(deadline_passed):
        deadline_passed.wait(60)
        threading.Event().wait(0.1)
        events.append("thread ended")

    async def delete(self, id, state):
        passed = threading.Event()
        try:
            await asyncio.to_thread(work, passed)
        finally:
            passed.set()
            await asyncio.sleep(0)
            events.append("cleaned up")

    plugin = serve(Args, delete=delete)
    with pytest.raises(Rejection, match=r"^timed out$"):
        plugin.delete(plugin.create(NEWS), timeout=1)
    assert sorted(events) == ["cleaned up", "thread ended"]


def test_a_handler_that_overruns_its_deadline_is_waited_for_and_recorded():
    def create(self, args):
        with pytest.raises(ProviderError, match="timed out"):
            self.context.poll(lambda: None, interval=600)
        return "late", args

    assert serve(Args, create=create).create(NEWS, timeout=0.05)["id"] == "late"


def test_polling_returns_the_first_real_result_or_gives_up():
    results = iter([None, False, 0] * 2)

    async def ready():
        return next(results, None)

    assert Context().poll(lambda: next(results), interval=0) == 0
    assert asyncio.run(Context().poll_async(ready, interval=0)) == 0
    with pytest.raises(ProviderError, match="timed out"):
        asyncio.run(Context().poll_async(ready, interval=600, timeout=0.01))


def broken(self, args):
    return {}["key"]


async def leaving(self, args):
    sys.exit(2)


@pytest.mark.parametrize(
    ("create", "headline", "line"),
    [
        (broken, "KeyError: 'key'", 'return {}["key"]'),
        (leaving, "the provider's code called sys.exit(2)", "sys.exit(2)"),
    ],
)
def test_an_unexpected_failure_shows_the_authors_frames_alone(create, headline, line):
    with pytest.raises(Rejection) as caught:
        serve(Args, create=create).create(NEWS)
    first, place, source = caught.value.message.splitlines()
    assert (first, source.strip()) == (headline, line) and __file__ in place


def test_logging_and_status_reach_the_engine():
    def create(self, args):
        logging.getLogger("acme").info("made %s", args.name)
        logging.warning("careful")
        self.context.status("waiting")
        return "id", args

    plugin = serve(Args, create=create)
    plugin.create(NEWS)
    assert plugin.log.lines == [("INFO", "made a"), ("WARNING", "careful"), ("status", "waiting")]


def test_a_resource_whose_state_can_never_be_written_is_still_deleted(tmp_path):
    deleted, state = [], State(name="a", size=2**60)
    plugin = serve(
        Args,
        State,
        create=lambda self, args: (tmp_path, state),
        read=lambda self, id, _: state,
        delete=lambda self, id, state: deleted.append(id),
    )
    plugin.delete(plugin.fail_create(NEWS)[0])
    assert deleted == [str(tmp_path)]
