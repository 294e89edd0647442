"""What an ordinary handler can do to lose a resource, leak a secret or hang, tried in this process."""

import asyncio
import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pytest
from pydantic import AnyUrl
from pydantic._internal._generate_schema import GenerateSchema

from purvey import Archive, Asset, Model, Provider, ProviderError, Reference, Resource, Secret
from purvey._server.status import Rejection
from tests.sdk.operations.helpers import serve
from tests.support.plugin import UNKNOWN, Plugin, secret
from tests.support.waiting import wait_until

URN = "urn:pulumi:dev::test::t:index:Thing::other"


class Args(Model):
    password: Secret[str] | None = None
    owners: Secret[dict[str, int]] | None = None
    note: str | None = None


class State(Args):
    value: Any = None


def returning(make, **handlers):
    return serve(Args, State, create=lambda self, args: ("id", State(**dict(args), value=make(args))), **handlers)


@pytest.mark.parametrize(
    ("content", "key", "text"),
    [
        (Asset(path=Path(__file__)), "path", __file__),
        (Archive(path=Path("site")), "path", "site"),
        (Asset(uri=AnyUrl("file:///site/a.txt")), "uri", "file:///site/a.txt"),
    ],
)
def test_a_path_or_url_object_stands_for_its_text(content, key, text):
    assert returning(lambda args: content).create({})["outputs"]["value"][key] == text


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (Reference(URN, 5), "the id of a Reference must be a string"),
        (Reference(URN, ""), "an ID that is None or not empty"),
        (Asset(text=b"bytes"), "the text of an asset must be a string"),
        (Archive(assets={"a": "text"}), "an archive can hold only assets and archives"),
        (UNKNOWN, "the text that Pulumi reserves"),
    ],
)
def test_a_state_that_cannot_be_sent_leaves_the_resource_on_record(value, reason):
    stored, message = returning(lambda args: value).fail_create({"note": "kept"})
    assert (stored["id"], stored["outputs"]["note"]) == ("id", "kept") and reason in message


def test_a_failure_while_the_reply_is_built_leaves_the_resource_on_record(monkeypatch):
    monkeypatch.setattr("purvey._server.servicer.MAX_MESSAGE_BYTES", 100)
    stored, message = returning(lambda args: "x" * 100).fail_create({})
    assert stored["id"] == "id" and "larger than" in message


class Problems(Exception):
    def __len__(self):
        return 0


@pytest.mark.parametrize("handler", ["read", "delete"])
def test_an_exception_that_is_falsy_is_still_a_failure(handler):
    async def fail(self, id, state):
        raise Problems("refused")

    plugin = serve(Args, **{handler: fail})
    stored = plugin.create({})
    with pytest.raises(Rejection, match="refused"):
        plugin.refresh(stored) if handler == "read" else plugin.delete(stored)


def test_a_log_call_that_cannot_be_formatted_only_warns():
    class Broken:
        def __repr__(self):
            raise RuntimeError("not loaded")

    plugin = returning(lambda args: logging.warning("made %r", Broken()))
    assert plugin.create({})["id"] == "id"
    assert [message.rpartition(" ")[2] for _, message in plugin.log.lines] == ["RuntimeError"]


PASSWORD = " p@ss/w%41rd^é & more "


@pytest.mark.parametrize(
    "make",
    [
        lambda password: f"db://app:{password.strip()}@host",
        lambda password: AnyUrl.build(scheme="https", host="host", path=password),
        lambda password: Asset(uri=f"file:///a?token={password}"),
        lambda password: Archive(assets={"a": Archive(assets={".env": Asset(text=f"PASSWORD={password}")})}),
    ],
)
def test_an_output_that_holds_a_secret_in_another_form_is_secret_and_masked(make):
    plugin = returning(lambda args: logging.warning("%s", make(args.password)) or make(args.password))
    stored = plugin.create({"password": PASSWORD})["outputs"]["value"]
    assert stored == secret(stored["value"])
    assert "more" not in plugin.log.lines[0][1]


def test_the_previous_password_is_still_a_secret_after_a_rotation():
    def update(self, id, args, state):
        return State(password=args.password, value=f"was {state.password}")

    plugin = returning(lambda args: None, update=update)
    updated = plugin.update(plugin.create({"password": "first password"}), {"password": "second password"})
    assert updated["outputs"]["value"] == secret("was first password")


def test_the_keys_of_a_secret_map_are_masked_but_not_the_names_of_fields():
    def create(self, args):
        raise ProviderError(f"owners has no {next(iter(args.owners))}")

    with pytest.raises(Rejection, match=r"^owners has no \[secret\]$"):
        serve(Args, create=create).create({"owners": {"token-1": 2}})


def test_a_task_that_outlives_its_operation_is_masked():
    go, tasks = asyncio.Event(), []

    async def later(password):
        await go.wait()
        logging.warning("still using %s", password)

    async def create(self, args):
        if args.password:
            tasks.append(asyncio.create_task(later(args.password)))
        else:
            go.set()
            await tasks[0]
        return "id", args

    plugin = serve(Args, create=create)
    plugin.create({"password": "abcd"})
    plugin.create({})
    assert plugin.log.lines == [("WARNING", "still using [secret]")]


def test_only_distinctive_secrets_are_masked_in_the_messages_of_other_resources():
    plugin = returning(lambda args: args.note and logging.warning(args.note))
    for news in ({"password": "true"}, {"password": "distinctive"}, {"note": "true and distinctive"}):
        plugin.create(news)
    assert plugin.log.lines == [("WARNING", "true and [secret]")]


def test_a_lookup_may_pass_a_secret_that_the_state_lacks():
    class Lookup(Model):
        key: Secret[str]

    def read(self, id, state):
        return State(value=f"opened with {self.context.lookup['key']}")

    plugin, given = serve(Args, State, options={"lookup": Lookup}, read=read), {"key": "long secret key"}
    assert plugin.read(id="a", properties=given, inputs=given)["outputs"]["value"] == secret(
        "opened with long secret key"
    )


class Api: ...


def connecting(connect):
    provider = Provider("t")
    provider.client(connect)

    @provider.function
    def ping(api: Api) -> None: ...

    return Plugin(provider, "Thing")


def test_a_client_that_is_still_connecting_obeys_an_interrupt():
    events = []

    async def connect() -> Api:
        events.append("connecting")
        try:
            await asyncio.Event().wait()
        finally:
            events.append("given up")

    plugin = connecting(connect)
    with ThreadPoolExecutor() as pool:
        call = pool.submit(plugin.invoke, "ping")
        wait_until(lambda: events)
        plugin.call("Cancel")
        assert call.exception(60).message == "interrupted"
    wait_until(lambda: events == ["connecting", "given up"])


def test_a_client_that_is_still_connecting_obeys_the_timeout():
    async def connect() -> Api:
        await asyncio.Event().wait()

    provider = Provider("t")
    provider.client(connect)

    @provider.resource
    class Thing(Resource[Args]):
        api: Api

        def create(self, args):
            return "id", args

    with pytest.raises(Rejection, match="timed out"):
        Plugin(provider, "Thing").create({}, timeout=0.1)


def test_a_client_that_fails_to_open_fails_all_who_wait_at_once_and_is_then_tried_again():
    attempts, release = [], threading.Event()

    def connect() -> Api:
        attempts.append(1)
        release.wait(60)
        raise ProviderError("no route")

    plugin = connecting(connect)
    clients = plugin.servicer.instance.clients()
    with ThreadPoolExecutor(5) as pool:
        calls = [pool.submit(plugin.invoke, "ping") for _ in range(5)]
        wait_until(lambda: attempts and clients._attempts[connect].waiting == 5)
        release.set()
        assert [call.exception(60).message for call in calls] == ["no route"] * 5
    assert len(attempts) == 1
    with pytest.raises(Rejection):
        plugin.invoke("ping")
    assert len(attempts) == 2


def test_only_the_first_requests_build_a_validator(monkeypatch):
    def life():
        plugin.delete(plugin.refresh(plugin.update(plugin.create({"note": "a"}), {"note": "b"})))

    plugin = serve(Args, State, read=lambda self, id, state: state, delete=lambda self, id, state: None)
    life()
    monkeypatch.setattr(GenerateSchema, "generate_schema", lambda *_: pytest.fail("a validator was built"))
    monkeypatch.setattr("purvey._api.model._borrowed_names", lambda *_: pytest.fail("a model was rebuilt"))
    life()
