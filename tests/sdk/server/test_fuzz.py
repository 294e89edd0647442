"""Arbitrary input ends in a result or a clear refusal. FUZZ_EXAMPLES=N makes this a long run with fresh seeds."""

import contextlib
import json
import os

import pytest
import yaml
from google.protobuf import json_format, struct_pb2
from hypothesis import given, settings
from hypothesis import strategies as st

from purvey._errors import BadRequest
from purvey._server.dispatch import parse
from purvey._server.status import Rejection
from purvey._values import paths, walk, wire
from purvey._values.redaction import Redactor, secret_texts
from purvey_proto import provider_pb2 as pb
from purvey_schema.check import check
from purvey_schema.findings import SchemaError
from purvey_schema.load import read_document
from tests.sdk.server.launched import THING, request
from tests.sdk.server.steady import provider
from tests.support.plugin import SIGNATURE, UNKNOWN, Plugin, archive, asset, output, reference, secret

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 0))
fuzz = settings(max_examples=EXAMPLES or 100, derandomize=not EXAMPLES)

SIGNATURES = st.sampled_from([form[SIGNATURE] for form in (secret(1), output(), reference(""), asset(), archive())])
WORDS = st.sampled_from(["", UNKNOWN, THING, "a", "\0", "*", "a[", "x" * 5000]) | st.text(max_size=3)
PARTS = st.sampled_from(["value", "secret", "dependencies", "urn", "id", "text", "path", "uri", "hash", "assets"])
FIELDS = st.sampled_from(["text", "password", "data", "hidden", "tree", "leaf", "next", "either", "many", "size"])
MARKS = st.sampled_from(["__version", "__format", "__incomplete", "__unread", "__generated", "__provider"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers(0, 2) | WORDS,
    lambda inner: st.one_of(
        st.lists(inner, max_size=2),
        st.dictionaries(FIELDS | WORDS | st.just(SIGNATURE), inner, max_size=2),
        inner.map(secret),
        st.builds(
            lambda sign, parts: {SIGNATURE: sign, **parts}, SIGNATURES, st.dictionaries(PARTS, inner, max_size=3)
        ),
    ),
    max_leaves=6,
)
PROPERTIES = st.dictionaries(FIELDS | MARKS, VALUES, max_size=2)
PATH_TEXTS = st.lists(st.sampled_from([*'ab.[]"\\*0-\n٣', '["', '"]', "9" * 19]), max_size=10).map("".join)


def mutations(seeds, pieces):
    """One of `seeds`, with a few stretches replaced."""

    def mutate(seed, edits):
        for place, length, piece in edits:
            start = place % (len(seed) + 1)
            seed = seed[:start] + piece + seed[start + length :]
        return seed

    edits = st.lists(st.tuples(st.integers(0, 2**16), st.integers(0, 8), pieces), min_size=1, max_size=3)
    return st.builds(mutate, st.sampled_from(seeds), edits)


def decodes_stably(struct):
    try:
        values = wire.decode(struct)
    except BadRequest:
        return
    again = struct_pb2.Struct()
    wire.encode(values, again)
    # An unknown, or an archive with neither hash nor source, does not even equal itself.
    assert walk.equal(wire.decode(again), values) or not walk.equal(values, values)
    known = secret_texts(values)
    redactor = Redactor(known)
    assert all(text not in redactor.mask(text) or text in "[secret]" for text in known)


@fuzz
@given(VALUES)
def test_the_decoder_on_values(value):
    decodes_stably(json_format.ParseDict({"v": value}, struct_pb2.Struct()))


SEED = {"a": [1, secret({"b": None}), output(value=True), reference(THING, id="i"), archive(assets={"c": asset()})]}


@fuzz
@given(mutations([request("Check", urn=THING, news=SEED)], st.binary(max_size=8)))
def test_the_decoder_on_damaged_bytes(data):
    with contextlib.suppress(Rejection):
        decodes_stably(parse(pb.CheckRequest, data).news)


@pytest.fixture(scope="module")
def plugin():
    return Plugin(provider, "Thing")


@fuzz
@given(st.sampled_from(["Check", "Diff", "Create", "Read", "Update", "Delete"]), PROPERTIES, PROPERTIES, st.data())
def test_no_request_meets_a_bug(plugin, method, olds, news, data):
    change = {"id": "a", "olds": olds, "oldInputs": olds, "news": news, "ignoreChanges": []}
    if method in ("Diff", "Update"):
        change["ignoreChanges"] = data.draw(st.lists(FIELDS | PATH_TEXTS, max_size=1))
    fields = {
        "Check": {"olds": olds, "news": news},
        "Diff": change,
        "Create": {"properties": news, "preview": bool(olds)},
        "Read": {"id": "a", "properties": olds, "inputs": news},
        "Update": change | {"preview": len(olds) == 1},
        "Delete": {"id": "a", "properties": olds, "oldInputs": news},
    }
    try:
        plugin.call(method, urn=THING, **fields[method])
    except Rejection as rejection:
        # Only an unexpected exception is shown with its type, or with frames.
        assert "Error" not in rejection.message and "File " not in rejection.message, rejection.message


@fuzz
@given(PATH_TEXTS)
def test_a_path_is_refused_or_means_the_same_when_written_again(text):
    try:
        path = paths.parse(text)
    except BadRequest as error:
        assert "is not a property path" in str(error)
    else:
        assert paths.parse(paths.render(path)) == paths.writable(path)


@fuzz
@given(st.lists(PATH_TEXTS | st.integers(0, 2**53), max_size=4).map(tuple))
def test_any_key_can_be_written_in_a_path(path):
    assert paths.parse(paths.render(path)) == paths.writable(path)


SCHEMA = provider.schema()
SYNTAX = [
    *"{}[]:,\"'\\#&*!|>-?%\n\t\0",
    "&a ",
    "*a",
    "<<: ",
    "!!int ",
    "!!set ",
    "!!binary ",
    "!!float ",
    "---\n",
    "null",
]
SYNTAX += ["1e999", ".nan", "0x", "0o9", "\\ud800", "\\U00110000", "#/types/", "%zz", "9" * 5000, "[" * 100, "\x85"]
PIECES = st.sampled_from(SYNTAX).map(str.encode) | st.binary(max_size=3)


@pytest.mark.parametrize(("name", "write"), [("schema.json", json.dumps), ("schema.yaml", yaml.safe_dump)])
def test_the_schema_loader_on_damaged_files(tmp_path, name, write):
    @fuzz
    @given(mutations([write(SCHEMA).encode(), write({"name": "a", "meta": {}}).encode()], PIECES))
    def load(data):
        (tmp_path / name).write_bytes(data)
        try:
            document = read_document(tmp_path / name)
            messages = list(map(str, check(document)))
            assert json.loads(json.dumps(document, allow_nan=False)) == document
        except SchemaError as error:
            messages = [str(error)]
        assert all(message.isprintable() for message in messages)

    load()
