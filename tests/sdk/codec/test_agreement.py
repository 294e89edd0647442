"""Draws types and values, and finds the schema, decoding and encoding in agreement."""

import dataclasses
import enum
import itertools
import typing
from datetime import date, timedelta
from decimal import Decimal
from typing import Any, Literal, NamedTuple
from urllib.parse import unquote
from uuid import UUID

import pydantic
from hypothesis import given
from hypothesis import strategies as st

from purvey import Input, Model
from purvey._codec.load import load
from purvey._values import wire
from purvey_schema.check import check
from tests.sdk.types.helpers import provider_for, without_nulls
from tests.sdk.types.zoo import identical
from tests.support.plugin import Plugin, public

_numbers = itertools.count()


class Drawn(NamedTuple):
    annotation: Any
    values: st.SearchStrategy
    """Of (what a handler should get, what travels)."""


def same(annotation, values):
    return Drawn(annotation, values.map(lambda value: (value, value)))


def as_text(annotation, values, write=str):
    return Drawn(annotation, values.map(lambda value: (value, write(value))))


class Size(enum.Enum):
    S = "s"
    L = "l"


TEXT = same(str, st.text(max_size=5))
WHOLE = same(int, st.integers(-(2**53) + 1, 2**53 - 1))
FLAG = same(bool, st.booleans())
LEAVES = [
    TEXT,
    WHOLE,
    FLAG,
    same(float, st.floats(allow_nan=False, allow_infinity=False)),
    same(Literal["a", "b"], st.sampled_from("ab")),
    same(Any, st.dictionaries(st.sampled_from(["a_b", "cD"]), st.integers(0, 9) | st.lists(st.booleans(), max_size=2))),
    as_text(Size, st.sampled_from(Size), lambda member: member.value),
    as_text(date, st.dates()),
    as_text(UUID, st.uuids()),
    as_text(Decimal, st.decimals(-99, 99, places=2)),
    as_text(
        timedelta, st.integers(1, 59).map(lambda seconds: timedelta(seconds=seconds)), lambda span: f"PT{span.seconds}S"
    ),
    Drawn(frozenset[int], st.frozensets(st.integers(0, 99), max_size=4).map(lambda items: (items, sorted(items)))),
]
NAMES = {"s3_bucket": "s3Bucket", "lambda_": "lambda", "name": "name", "ipv4_address": "ipv4Address"}


def sequence(container, item):
    annotation = list[item.annotation] if container is list else tuple[item.annotation, ...]
    pairs = st.lists(item.values, max_size=3)
    return Drawn(annotation, pairs.map(lambda found: (container(a for a, _ in found), [b for _, b in found])))


def mapping(item):
    entries = st.dictionaries(st.sampled_from(["a_b", "cD", "x.y", ""]), item.values, max_size=3)
    split = entries.map(lambda found: tuple({key: pair[side] for key, pair in found.items()} for side in (0, 1)))
    return Drawn(dict[str, item.annotation], split)


def either(scalar, item):
    container = sequence(list, item)
    return Drawn(scalar.annotation | container.annotation, scalar.values | container.values)


def record(kind, fields):
    """`fields` maps names to (drawn, optional)."""
    name = f"Type{next(_numbers)}"
    annotations = {
        key: drawn.annotation | None if optional else drawn.annotation for key, (drawn, optional) in fields.items()
    }
    if kind == "model":
        cls = pydantic.create_model(name, __base__=Model, **{key: (value, ...) for key, value in annotations.items()})
    elif kind == "dataclass":
        cls = dataclasses.make_dataclass(name, annotations.items())
    else:
        cls = typing.TypedDict(name, annotations)
    make = cls.model_construct if kind == "model" else cls
    parts = {
        key: drawn.values | st.just((None, None)) if optional else drawn.values
        for key, (drawn, optional) in fields.items()
    }

    def pair(found):
        sent = {NAMES[key]: sent for key, (_, sent) in found.items() if sent is not None}
        return make(**{key: value for key, (value, _) in found.items()}), sent

    return Drawn(cls, st.fixed_dictionaries(parts).map(pair))


def records(inner):
    fields = st.dictionaries(st.sampled_from(list(NAMES)), st.tuples(inner, st.booleans()), min_size=1, max_size=3)
    return st.builds(record, st.sampled_from(["model", "dataclass", "dict"]), fields)


TYPES = st.recursive(
    st.sampled_from(LEAVES),
    lambda inner: st.one_of(
        st.builds(sequence, st.sampled_from([list, tuple]), inner),
        st.builds(mapping, inner),
        st.builds(either, st.sampled_from([TEXT, WHOLE, FLAG]), inner),
        inner.map(lambda drawn: Drawn(Input[drawn.annotation], drawn.values)),
        records(inner),
    ),
    max_leaves=6,
)


def conforms(value, spec, schema):
    """A reading of the schema that shares no code with purvey's."""
    if spec.get("$ref", "").startswith("pulumi.json"):
        return True
    if "$ref" in spec:
        return conforms(value, schema["types"][unquote(spec["$ref"].removeprefix("#/types/"))], schema)
    if "oneOf" in spec:
        return any(conforms(value, member, schema) for member in spec["oneOf"])
    if "enum" in spec:
        return value in [entry["value"] for entry in spec["enum"]]
    if "properties" in spec:
        declared = (
            isinstance(value, dict) and set(spec.get("required", ())) <= value.keys() <= spec["properties"].keys()
        )
        return declared and all(conforms(item, spec["properties"][key], schema) for key, item in value.items())
    if spec["type"] == "array":
        return isinstance(value, list) and all(conforms(item, spec["items"], schema) for item in value)
    if spec["type"] == "object":
        return isinstance(value, dict) and all(
            conforms(item, spec["additionalProperties"], schema) for item in value.values()
        )
    return type(value) is {"string": str, "integer": int, "number": float, "boolean": bool}[spec["type"]]


@given(records(TYPES), st.data())
def test_schema_decoding_and_encoding_agree(drawn, data):
    provider, seen = provider_for(drawn.annotation)
    schema, plugin = provider.schema(), Plugin(provider, "Thing")
    assert [finding for finding in check(schema) if finding.severity == "error"] == []
    instance, sent = data.draw(drawn.values)
    written = schema["resources"]["t:index:Thing"]
    assert conforms(
        sent, {"properties": written["inputProperties"], "required": written.get("requiredInputs", ())}, schema
    )
    assert conforms(sent, written, schema)

    stored = plugin.create(sent)
    assert identical(seen[0], instance)
    assert without_nulls(public(stored["outputs"])) == sent
    assert plugin.changes(stored, sent) is None

    response = plugin.call("Create", urn=plugin.urn, properties=sent)
    assert identical(
        load(provider._package().resource(plugin.token).outputs, wire.decode(response.properties)), instance
    )
