"""Decides which parts of a value are secret. The engine restores almost none of this by itself."""

from collections.abc import Collection, Iterator
from functools import cache

from purvey._codec.load import load
from purvey._codec.structure import is_container_for, map_parts, narrow, part
from purvey._types.shapes import ANY, Record, Scalar, Shape
from purvey._values.assets import Asset
from purvey._values.model import OutputValue, SecretValue, Value, secret
from purvey._values.redaction import secret_texts, texts
from purvey._values.walk import has_secret, reveal

MIN_RECOGNISED_LENGTH = 8
"""A shorter secret could turn up inside another value by chance."""


def conceal(shape: Shape, value: Value) -> Value:
    """`value` with every part marked that `shape` declares secret."""
    if not shape.holds_secrets:
        return value
    if shape.secret:
        if type(value) is OutputValue:
            return OutputValue(secret(value.value), value.dependencies)
        return secret(value)
    member = narrow(shape, value)
    misfit = member is ANY or (member.holds_secrets and not is_container_for(member, value))
    if misfit and type(value) in (str, int, float, dict, list):
        # It will fail validation, and whatever was meant for the secret inside must not be printed then.
        return secret(value)
    if isinstance(member, Record) and member.holds_secrets:
        # Likewise for a misspelt property.
        declared = member.type.by_wire
        return map_parts(
            member, value, lambda inner, item, key: conceal(inner, item) if key in declared else secret(item)
        )
    return map_parts(member, value, lambda inner, item, _: conceal(inner, item))


def carry(shape: Shape, value: Value, source_shape: Shape, source: Value) -> Value:
    """`value` with a part made secret wherever the part of the same name in `source` is."""
    if value is None or type(value) is SecretValue or not has_secret(source):
        return value
    if type(value) is not dict or type(source) is not dict:
        # Lists get reordered, so positions prove nothing: one secret element covers the whole.
        return secret(reveal(value))
    shape, source_shape = narrow(shape, value), narrow(source_shape, source)
    if isinstance(shape, Record) and isinstance(source_shape, Record):
        carried = dict(value)
        for key, field in shape.type.by_wire.items():
            twin = source_shape.type.twin(field)
            if twin and key in value:
                carried[key] = carry(field.shape, value[key], twin.shape, source.get(twin.wire))
        return carried
    if not isinstance(source_shape, Record) and any(has_secret(source[key]) for key in source.keys() - value.keys()):
        # The server may have changed the secret's key.
        return secret(reveal(value))
    return map_parts(
        shape, value, lambda inner, item, key: carry(inner, item, part(source_shape, key), source.get(key))
    )


def decoded_secrets(shape: Shape, value: Value) -> list[str]:
    """What the secrets in `value` say once a type such as Base64Str has decoded them."""
    found = (load(scalar, text) for scalar in _encoded_scalars(shape) for text in secret_texts(value))
    return [text.decode(errors="replace") if isinstance(text, bytes) else str(text) for text in found]


@cache
def _encoded_scalars(shape: Shape) -> list[Shape]:
    return [below for below in shape.descendants() if isinstance(below, Scalar) and below.encoding]


def whole_lists(value: Value) -> Value:
    """`value` with each list secret as a whole if anything in it is."""
    if type(value) is dict:
        return {key: whole_lists(item) for key, item in value.items()}
    return secret(reveal(value)) if type(value) in (list, SecretValue) and has_secret(value) else value


def recognisable(known: Collection[str]) -> list[str]:
    return [text for text in known if len(text) >= MIN_RECOGNISED_LENGTH]


def quotes(value: Value, known: Collection[str]) -> bool:
    return any(hidden in text for text in texts(value) for hidden in known)


def mark_quotations(value: Value, known: Collection[str]) -> Value:
    """`value` with every string secret that contains one of `known`, and every map that has such a key."""
    kind = type(value)
    if kind is dict:
        if quotes(list(value), known):
            return secret(reveal(value))
        return {key: mark_quotations(item, known) for key, item in value.items()}
    if kind is list:
        return [mark_quotations(item, known) for item in value]
    return secret(value) if kind in (str, int, Asset) and quotes(value, known) else value


def public_leaves(value: Value) -> Iterator[Value]:
    """The leaves that a stack would store in clear."""
    if type(value) is dict or type(value) is list:
        for item in value.values() if type(value) is dict else value:
            yield from public_leaves(item)
    elif value is not None and type(value) is not SecretValue:
        yield value
