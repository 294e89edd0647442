"""Wire values, both ways, and property paths."""

import math

import pytest
from google.protobuf import json_format, struct_pb2
from hypothesis import given
from hypothesis import strategies as st

from purvey import Archive, Asset
from purvey._errors import BadRequest
from purvey._values import paths, wire
from purvey._values.model import UNKNOWN, OutputValue, ResourceValue, SecretValue
from purvey._values.walk import equal
from tests.support import plugin
from tests.support.plugin import SIGNATURE, archive, asset, output, reference, secret

URN = "urn:pulumi:dev::test::a:index:B::c"
EMPTY_HASH = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"


def decoded(data):
    return wire.decode(json_format.ParseDict({"v": data}, struct_pb2.Struct()))["v"]


def sent(value):
    struct = struct_pb2.Struct()
    wire.encode({"v": value}, struct)
    return struct_pb2.Struct.FromString(struct.SerializeToString())


WORDS = st.text(min_size=1, max_size=4)
ASSETS = st.one_of(
    *(st.builds(Asset, hash=st.none() | WORDS, **{source: WORDS}) for source in ("text", "path", "uri")),
    st.builds(Asset, hash=WORDS),
)
ARCHIVES = st.recursive(
    st.builds(Archive, path=WORDS, hash=st.none() | WORDS)
    | st.builds(Archive, uri=WORDS)
    | st.builds(Archive, hash=WORDS),
    lambda inner: st.builds(Archive, assets=st.dictionaries(WORDS, ASSETS | inner, max_size=2)),
    max_leaves=3,
)
VALUES = st.recursive(
    st.one_of(
        st.none(),
        st.booleans(),
        st.integers(-(2**53) + 1, 2**53 - 1),
        st.floats(allow_nan=False).filter(lambda number: not number.is_integer()),
        st.text(max_size=4),
        st.just(UNKNOWN),
        st.builds(ResourceValue, st.just(URN), st.none() | st.just(UNKNOWN) | WORDS, st.sampled_from(["", "1.2.3"])),
        ASSETS,
        ARCHIVES,
    ),
    lambda inner: st.one_of(
        st.lists(inner, max_size=3),
        st.dictionaries(st.text(max_size=4), inner, max_size=3),
        st.builds(SecretValue, inner.filter(lambda value: type(value) is not SecretValue)),
        st.builds(OutputValue, inner, st.lists(st.just(URN), max_size=2).map(tuple)),
    ),
    max_leaves=10,
)


def strictly(value):
    """Comparable in a way that tells 1 from 1.0 and from True."""
    if isinstance(value, SecretValue | OutputValue):
        return type(value), strictly(value.value), getattr(value, "dependencies", None)
    if isinstance(value, dict):
        return {key: strictly(item) for key, item in value.items()}
    return list(map(strictly, value)) if isinstance(value, list) else (type(value), value)


@given(VALUES)
def test_a_value_survives_the_round_trip(value):
    assert strictly(wire.decode(sent(value))["v"]) == strictly(value)


@pytest.mark.parametrize(
    ("data", "value"),
    [
        (secret({"a": None}), SecretValue({"a": None})),
        (secret(plugin.UNKNOWN), SecretValue(UNKNOWN)),
        (output(value=1, secret=True, dependencies=[URN]), OutputValue(SecretValue(1), (URN,))),
        (output(secret=False, dependencies=[]), OutputValue(UNKNOWN)),
        (reference(URN), ResourceValue(URN)),
        (reference(URN, id=""), ResourceValue(URN, UNKNOWN)),
        (reference(URN, id="x", packageVersion="1.0.0"), ResourceValue(URN, "x", "1.0.0")),
        (asset(hash="h"), Asset(hash="h")),
        (archive(assets={"a": asset(path="p")}, hash="h"), Archive(assets={"a": Asset(path="p")}, hash="h")),
    ],
)
def test_the_engines_forms_both_ways(data, value):
    assert decoded(data) == value
    assert plugin.data(sent(value))["v"] == data


@pytest.mark.parametrize(
    ("data", "value"),
    [
        (secret(secret("a")), SecretValue("a")),
        (secret(None), SecretValue(None)),
        (output(value=None), OutputValue(None)),
        (reference(URN, id=plugin.UNKNOWN), ResourceValue(URN, UNKNOWN)),
        (asset(hash=EMPTY_HASH), Asset(text="", hash=EMPTY_HASH)),
        (3.0, 3),
        (2.0**53, 2.0**53),
        ("1c4a061d-8072-4f0a-a4cb-0ff528b18fe7", UNKNOWN),
        ("3eeb2bf0-c639-47a8-9e75-3b44932eb421", UNKNOWN),
        ("6a19a0b0-7e62-4c92-b797-7f8e31da9cc2", UNKNOWN),
        ("dd056dcd-154b-4c76-9bd3-c8f88648b5ff", UNKNOWN),
        ("030794c1-ac77-496b-92df-f27374a8bd58", UNKNOWN),
        ("e48ece36-62e2-4504-bad9-02848725956a", UNKNOWN),
    ],
)
def test_forms_that_only_arrive(data, value):
    assert strictly(decoded(data)) == strictly(value)


def test_nan_survives_and_is_no_change():
    assert equal(wire.decode(sent(math.nan))["v"], math.nan)


@pytest.mark.parametrize(
    "data",
    [
        {SIGNATURE: "new"},
        {SIGNATURE: secret(1)[SIGNATURE]},
        reference(5),
        output(dependencies="x"),
        archive(assets={"a": 1}),
    ],
)
def test_a_malformed_value_is_refused(data):
    with pytest.raises(BadRequest):
        decoded(data)


def test_nesting_is_allowed_up_to_the_limit():
    value = 1
    for _ in range(wire.MAX_DEPTH):
        value = {"a": value}
    assert wire.decode(sent(value))["v"] == value
    with pytest.raises(BadRequest, match="more than 100 levels"):
        wire.decode(sent([value]))


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (("rules", 2, "port"), "rules[2].port"),
        (("a", "x.y"), 'a["x.y"]'),
        (("x-y", "b"), '["x-y"].b'),
        (("a", 'say "hi"'), r'a["say \"hi\""]'),
        (("a", "é\\n"), 'a["é\\n"]'),
        (("a", "0"), 'a["0"]'),
    ],
)
def test_paths_are_written_as_the_engine_reads_them(path, text):
    assert paths.render(path) == text and paths.parse(text) == path


@given(st.lists(st.text('ab.[]"\\*é0', max_size=4) | st.integers(0, 99), max_size=4).map(tuple))
def test_a_path_reads_back_as_far_as_it_can_be_written(path):
    assert paths.parse(paths.render(path)) == paths.writable(path)
