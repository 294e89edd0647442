"""Reads config by its declared types, whether it comes as text, as JSON text or as native values."""

import json
from functools import cache

from pydantic import TypeAdapter, ValidationError

from purvey._codec.structure import fits, is_container_for, map_parts
from purvey._types.shapes import Anything, Choice, OneOf, Primitive, Scalar, Shape
from purvey._values.model import MAX_DEPTH, SIGNATURE_KEY, UNKNOWN, UNKNOWN_TEXT, SecretValue, Value, secret
from purvey._values.wire import special


@cache
def _parser(kind: str) -> TypeAdapter[Value]:
    return TypeAdapter({"integer": int, "number": float, "boolean": bool}[kind])


def from_text(shape: Shape, value: Value, *, top: bool = True) -> Value:
    """Reads a config value as its declared type.

    A value that cannot be read is left as it is, for validation to report.
    """
    if type(value) is SecretValue:
        return secret(from_text(shape, value.value, top=top))
    if value is None or value is UNKNOWN:
        return value
    if isinstance(shape, Primitive | Scalar | Choice):
        return _scalar(shape, value)
    if isinstance(shape, Anything):
        return _parsed(value) if top else value
    if isinstance(shape, OneOf):
        readings = [_parsed(value), value] if top else [value]
        readings += [from_text(member, value, top=top) for member in shape.members]
        return next((reading for reading in readings if fits(shape, reading)), readings[0])
    parsed = _parsed(value)
    if not is_container_for(shape, parsed.value if type(parsed) is SecretValue else parsed):
        return value
    return map_parts(shape, parsed, lambda part, item, _: from_text(part, item, top=False))


def _scalar(shape: Primitive | Scalar | Choice, value: Value) -> Value:
    if shape.type == "string":
        if type(value) in (int, float, bool):
            return json.dumps(value)
        # Some SDKs send an enum as JSON text, quotes included.
        return _parsed(value) if isinstance(shape, Choice) and not fits(shape, value) else value
    try:
        return _parser(shape.type).validate_python(value) if type(value) is str else value
    except ValidationError:
        return value


def _parsed(value: Value) -> Value:
    if type(value) is not str:
        return value
    try:
        return _specials(json.loads(value), 0)
    except (ValueError, RecursionError):
        return value


def _specials(value: Value, depth: int) -> Value:
    """Decodes the secrets, unknowns and other special values that are written into parsed JSON text."""
    if depth > MAX_DEPTH:
        raise RecursionError
    if type(value) is list:
        return [_specials(item, depth + 1) for item in value]
    if type(value) is dict:
        entries = {key: _specials(item, depth + 1) for key, item in value.items()}
        return special(entries) if SIGNATURE_KEY in entries else entries
    return UNKNOWN if value == UNKNOWN_TEXT else value
