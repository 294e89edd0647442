"""Requests that no engine should send, against one real plugin process that has to outlive them all."""

import grpc
import pytest

from purvey._server.service import MAX_MESSAGE_BYTES
from tests.sdk.server.launched import METHODS, THING, launched, request
from tests.support.plugin import SIGNATURE, archive, asset, output, reference, secret

LIST_LEVEL = [b"\x0a", b"\x32"]
OBJECT_LEVEL = [b"\x0a\x01a\x12", b"\x0a", b"\x2a"]
CHECKS_DATA = [b"\x0a\x04data\x12", b"\x0a", b"\x1a"]
"""Each is what comes before a length on the wire, from the inside out."""


@pytest.fixture(scope="module")
def plugin():
    with launched() as started:
        started.configure()
        yield started


def refusal(plugin, method, data, code=grpc.StatusCode.INVALID_ARGUMENT):
    with pytest.raises(grpc.RpcError) as caught:
        plugin.send(method, data)
    assert caught.value.code() is code, caught.value.details()
    assert not plugin.call("Check", urn=THING, news={"text": "next"}).failures
    return caught.value.details()


def nested(heads):
    """Written as bytes, since protobuf's own writer would overflow this process's stack."""
    parts, size = [b"\x08\x00"], 2
    for head in heads:
        groups = [size >> shift & 127 for shift in range(0, size.bit_length(), 7)]
        parts.append(head + bytes([*(group | 128 for group in groups[:-1]), groups[-1]]))
        size += len(parts[-1])
    return b"".join(reversed(parts))


@pytest.mark.parametrize("level", [LIST_LEVEL, OBJECT_LEVEL], ids=["lists", "objects"])
@pytest.mark.parametrize("depth", [65, 300, 10_000, 21_000, 32_000, 100_000])
def test_any_depth_is_refused(plugin, level, depth):
    message = refusal(plugin, "Check", request("Check", urn=THING) + nested(level * depth + CHECKS_DATA))
    assert message == "data: the value is nested more than 64 levels deep" or "far more than 100 levels" in message


@pytest.mark.parametrize("size", [2048, 100_000])
def test_so_are_unknown_groups_which_nest_with_every_byte(plugin, size):
    assert "not a valid CheckRequest" in refusal(plugin, "Check", b"\x7b" * size)


def test_a_request_that_is_too_large_is_refused(plugin):
    message = refusal(plugin, "Check", bytes(MAX_MESSAGE_BYTES + 1), grpc.StatusCode.RESOURCE_EXHAUSTED)
    assert str(MAX_MESSAGE_BYTES) in message


@pytest.mark.parametrize("method", ["Check", "List", "Construct", "Cancel"])
def test_bytes_that_are_no_message(plugin, method):
    assert f"not a valid {METHODS[method].input_type.name}" in refusal(plugin, method, b"\x0a\xff")


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ({SIGNATURE: "other"}, "signature that this provider does not know"),
        ({SIGNATURE: [1]}, "signature that this provider does not know"),
        ({SIGNATURE: secret(1)[SIGNATURE]}, "a secret has no value"),
        (output(dependencies="urn"), "not a list of URNs"),
        (reference(""), "has no URN"),
        (asset(text=1), "is not a string"),
        (archive(assets={"a": "b"}), "other than named assets"),
    ],
)
def test_a_bad_signature_is_refused_with_its_property(plugin, value, message):
    found = refusal(plugin, "Create", request("Create", urn=THING, properties={"data": [value]}))
    assert found.startswith("data: ") and message in found


@pytest.mark.parametrize(
    ("method", "fields", "message"),
    [
        *((method, {}, "'' is not a Pulumi URN") for method in ("Check", "Diff", "Create", "Read", "Update", "Delete")),
        ("Check", {"urn": THING.replace("Thing", "Thong")}, "steady:index:Thong"),
        ("Invoke", {"tok": "steady:index:width"}, "steady:index:width"),
        ("List", {"token": "nothing"}, "nothing"),
        ("List", {"token": "steady:index:Thing", "continuation_token": "-1"}, "continuation token"),
        ("Construct", {"type": "steady:index:Gruop"}, "steady:index:Gruop"),
        ("Construct", {"type": "steady:index:Group"}, "names no resource monitor"),
        ("Call", {"tok": "steady:index:Group/whisper"}, "whisper"),
        ("Call", {"tok": "steady:index:Group/shout"}, "has no __self__"),
        ("Diff", {"urn": THING, "id": "a", "ignoreChanges": ["a[b"]}, "not a property path"),
        ("GetSchema", {"version": 7}, "schema format 7"),
    ],
)
def test_what_it_does_not_have_is_named(plugin, method, fields, message):
    assert message in refusal(plugin, method, request(method, **fields))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({}, "gives the component no name"),
        ({"name": "it", "providers": {"a": "b"}}, "'b' is not a Pulumi URN"),
        ({"name": "it", "parent": "b"}, "'b' is not a Pulumi URN"),
    ],
)
def test_a_construct_with_bad_names(plugin, fields, message):
    whole = {"type": "steady:index:Group", "monitorEndpoint": plugin.engine, "inputs": {"text": "a"}, **fields}
    assert message in refusal(plugin, "Construct", request("Construct", **whole))


def test_calls_out_of_order():
    with launched() as plugin:
        plugin.call("Cancel")
        for method in ("Create", "Read", "Update", "Delete"):
            early = request(method, urn=THING, **{} if method == "Create" else {"id": "a"})
            assert "before a successful Configure" in refusal(plugin, method, early)
        plugin.configure()
        plugin.configure()
        assert plugin.call("Create", urn=THING).id == "thing"
