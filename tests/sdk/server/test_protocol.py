"""The oldest CLI, what older ones stored, byte strings, and errors that have to fit in a header."""

import base64
from typing import Annotated, Any
from urllib.parse import quote

import grpc
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from purvey import Model, Private, Provider, Reference, Replace, Resource, RetryLater, Secret, Unreadable
from purvey._errors import Failure, InvalidInputs, MissingConfig
from purvey._server import engine, status
from purvey._server.status import Rejection
from purvey_proto import errors_pb2
from tests.sdk.server.launched import launched
from tests.support.plugin import Plugin, byte_string, data, public, reference, secret

provider = Provider("wire", version="1.0.0")
PEER = "urn:pulumi:dev::test::wire:index:Peer::a"
BINARY = b"\xff\x00binary"


@provider.resource
class Peer(Resource[Model]):
    def create(self, args):
        return "peer", args


class Args(Model):
    peer: Annotated[Reference[Peer] | None, Replace()] = None
    anything: Annotated[Any, Replace()] = None
    or_text: Annotated[Reference[Peer] | str | None, Replace()] = None
    or_number: Annotated[Reference[Peer] | int | None, Replace()] = None
    text: str | None = None
    blob: bytes | None = None
    key: Secret[bytes] | None = None
    fault: str | None = None


class State(Args):
    seen: bytes | None = None
    page: str | None = None
    token: Annotated[Secret[str] | None, Unreadable()] = None
    cursor: Annotated[str | None, Private()] = None


SERVER = {}


@provider.resource
class Thing(Resource[Args, State]):
    def create(self, args):
        state = State(**vars(args), **SERVER)
        if args.fault != "busy":
            self.context.checkpoint("thing", state)
        if args.fault in ("busy", "slow"):
            raise RetryLater("not yet", after=60)
        if args.fault:
            raise RuntimeError(f"{args.fault} {args.key}")
        return "thing", state

    def read(self, id, state):
        return state.model_copy(update=SERVER | {"token": None})

    def update(self, id, args, state):
        if args.fault != "busy":
            self.context.checkpoint(id, state)
        raise RetryLater("not yet", after=60)


class FileArgs(Model):
    path: bytes


@provider.resource(id="{path}", lock="{path}")
class File(Resource[FileArgs]):
    def create(self, args):
        return args

    def read(self, id, state):
        return FileArgs(**self.context.id_parts)


@pytest.fixture
def plugin():
    SERVER.clear()
    return Plugin(provider, "Thing")


@pytest.fixture
def limited(plugin, monkeypatch):
    plugin.log.address = "limited"
    monkeypatch.setattr(engine, "takes_large_headers", lambda address: False)
    return plugin


def given_values(struct):
    return {key: value for key, value in public(struct).items() if value is not None}


def failure(call, *args, **fields):
    with pytest.raises(Rejection) as caught:
        call(*args, **fields)
    return caught.value


def header_bytes(rejection):
    """As HTTP/2 counts them, with 32 bytes for each header."""
    message = quote(rejection.headline, bytes(range(0x20, 0x7F)).replace(b"%", b""))
    headers = {":status": "200", "content-type": "application/grpc", "grpc-status": "2", "grpc-message": message}
    headers |= {name: base64.b64encode(value) for name, value in rejection.trailers()}
    return sum(32 + len(name) + len(value) for name, value in headers.items())


def test_an_old_cli_is_refused_in_a_line_with_or_without_a_handshake():
    with launched() as process:
        for _ in range(2):
            for method in ("CheckConfig", "DiffConfig", "Configure"):
                with pytest.raises(grpc.RpcError) as caught:
                    process.call(method)
                assert caught.value.details() == "the steady provider needs Pulumi CLI 3.206 or later; upgrade the CLI"
            process.call("Handshake", configure_with_urn=True, supports_views=True)
        process.call("Handshake", invoke_with_preview=True)
        assert not process.call("CheckConfig").failures


@pytest.mark.parametrize("field", ["peer", "anything", "orText", "orNumber"])
def test_a_bare_id_that_an_old_engine_stored_is_no_change(plugin, field):
    stored = {"id": "thing", "inputs": {field: "its-id"}, "outputs": {field: "its-id", "__version": 1}}
    assert plugin.changes(stored, {field: reference(PEER, id="its-id")}) is None
    assert plugin.changes(stored, {field: reference(PEER, id="other")}) == {field: "UPDATE_REPLACE"}
    assert plugin.changes(plugin.refresh(stored), {field: reference(PEER, id="its-id")}) is None


def test_only_a_write_that_took_no_checkpoint_is_awaiting(plugin):
    stored = plugin.create({})
    for call in (plugin.create, lambda news, **fields: plugin.update(stored, news, **fields)):
        assert type(failure(call, {"fault": "busy"}, timeout=1).detail) is errors_pb2.ErrorResourceAwaitFailed
        assert plugin.log.lines[-1] == ("WARNING", "timed out while waiting to try again: not yet")
        assert failure(call, {"fault": "slow"}, timeout=1).detail.id == "thing"


def test_a_child_that_cannot_be_waited_out_fails(plugin):
    plugin.urn = plugin.urn.replace(plugin.token, f"other:index:Group${plugin.token}")
    refusal = failure(plugin.create, {"fault": "busy"}, timeout=1)
    assert refusal.detail is None and "not yet" in refusal.message


def test_byte_strings_pass_through_bytes_and_any_but_not_str(plugin):
    news = {"blob": byte_string(BINARY), "anything": [byte_string(BINARY)], "key": secret(byte_string(b"\xfehunter22"))}
    stored = plugin.create(news)
    assert given_values(stored["outputs"]) == news and plugin.refresh(stored) == stored
    assert plugin.changes(stored, news) is None
    assert plugin.changes(stored, news | {"blob": byte_string(b"\xff")}) == {"blob": "UPDATE"}
    assert plugin.create({"blob": "text é"})["outputs"]["blob"] == "text é"
    ((path, reason),) = plugin.failures({"text": byte_string(BINARY)})
    assert path == "text" and "expected a string, got bytes that are not UTF-8 text" in reason


def test_a_secret_byte_string_is_masked_and_hides_the_bytes_that_contain_it(plugin):
    SERVER["seen"] = b"\xff key=\xfehunter22"
    left, reason = plugin.fail_create({"key": byte_string(b"\xfehunter22"), "fault": "refused"})
    assert "refused" in reason and "hunter22" not in reason
    assert left["outputs"]["seen"] == secret(byte_string(SERVER["seen"]))


def test_a_byte_string_in_an_id_is_escaped():
    plugin = Plugin(provider, "File")
    stored = plugin.create({"path": byte_string(b"caf\xe9")})
    assert (stored["id"], stored["outputs"]["path"]) == ("caf\\xe9", byte_string(b"caf\xe9"))
    assert plugin.refresh(stored) == stored


def test_a_refresh_brings_no_first_byte_string_into_a_stack(plugin):
    stored = plugin.create({})
    SERVER["seen"] = BINARY
    assert "seen: holds bytes that are not UTF-8 text" in failure(plugin.refresh, stored).message


def test_a_cli_without_byte_strings_gets_none_and_keeps_the_id(plugin):
    plugin.call("Handshake", invoke_with_preview=True)
    SERVER.update(seen=BINARY, page="kept")
    left, reason = plugin.fail_create({})
    assert (left["id"], given_values(left["outputs"])) == ("thing", {"page": "kept"})
    assert "seen: holds bytes that are not UTF-8 text, which this Pulumi CLI cannot carry" in reason


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.sampled_from("a%\n日😀"), st.lists(st.integers(0, 60).map(lambda n: 2 * n * n), min_size=4, max_size=4))
def test_a_failed_create_fits_in_8_kb_and_keeps_what_is_shown_once(letter, sizes):
    with pytest.MonkeyPatch.context() as patch:
        plugin = Plugin(provider, "Thing")
        plugin.log.address = "limited"
        patch.setattr(engine, "takes_large_headers", lambda address: False)
        SERVER.clear()
        SERVER.update(page="p" * sizes[0], token="t0ken" + "t" * sizes[1], cursor="c" * sizes[2])
        rejection = failure(plugin.create, {"fault": "why" + letter * sizes[3]})
    outputs = data(rejection.detail.properties)
    assert header_bytes(rejection) < 8000
    assert rejection.detail.id == "thing" and "RuntimeError: why" in rejection.detail.reasons[0]
    assert sizes[1] > 4400 or outputs["token"] == secret(SERVER["token"])
    whole = {"page", "token", "__private", "fault"} <= outputs.keys()
    assert (outputs["__incomplete"] == "whole") == whole


def test_a_failed_update_leaves_the_stack_a_large_value_that_only_it_holds(limited):
    SERVER["token"] = "t" * 6000
    rejection = failure(limited.update, limited.create({}), {"fault": "slow"}, timeout=1)
    assert rejection.detail is None and "only the stack has token" in limited.log.lines[-1][1]

    SERVER.update(token="short-token", page="p" * 6000)
    rejection = failure(limited.update, limited.create({}), {"fault": "slow"}, timeout=1)
    assert given_values(rejection.detail.properties) == {"token": secret("short-token")}


@pytest.mark.parametrize(
    "error",
    [
        RuntimeError("first " + "日" * 2000),
        RuntimeError("first " + "%\n" * 4000),
        InvalidInputs([Failure(f"first{n}", "日" * 50) for n in range(200)]),
        MissingConfig({f"first{n}": "日" * 300 for n in range(20)}),
    ],
)
def test_every_kind_of_error_fits_in_8_kb(error):
    rejection = status.rejection(error, str, subject="a component")
    assert header_bytes(rejection) < 8000 and "first" in rejection.headline
