"""Reads the values that have no parts: primitives, scalars, choices, assets and references."""

import re
import sys
from collections.abc import Callable
from datetime import date, datetime
from typing import Any, TypeAlias

from purvey._types import sdks
from purvey._types.markers import Referable, reference_class
from purvey._types.shapes import Array, Choice, Content, Map, OneOf, Primitive, Record, ResourceShape, Scalar, Shape
from purvey._values.model import MAX_SAFE_INTEGER, UNKNOWN, Archive, Asset, ResourceValue, Value
from purvey._values.names import parse_urn

Resolver: TypeAlias = Callable[[ResourceShape, ResourceValue], Any]
"""A function that makes the object which an author's code gets for a resource reference."""

ANY_RESOURCE = ResourceShape(cls=None, token=None)

_NUMBER = re.compile(r"[-+]?[0-9.]+")
_JSON_WORDS = {"string": "a string", "integer": "an integer", "number": "a number", "boolean": "a boolean"}
_VALUE_WORDS: dict[type, str] = {
    str: "a string",
    bytes: "bytes that are not UTF-8 text",
    int: "a number",
    float: "a number",
    bool: "a boolean",
    list: "a list",
    dict: "an object",
    type(None): "null",
    Asset: "an asset",
    Archive: "an archive",
    ResourceValue: "a resource",
}


class Mismatch(Exception):
    """A value does not fit its shape. The message never quotes the value, which may be secret."""


def expected(shape: Shape) -> str:
    match shape:
        case Choice():
            options = ", ".join(map(repr, shape.options))
            return f"one of {options}" if len(shape.options) > 1 else options
        case Primitive() | Scalar():
            return _JSON_WORDS[shape.type]
        case Array():
            return f"a list of {len(shape.items)} elements" if shape.fixed else "a list"
        case Map() | Record():
            return "an object"
        case Content():
            return "an archive" if shape.archive else "an asset"
        case ResourceShape():
            return f"a {shape.token} resource" if shape.token else "a resource"
        case OneOf():
            return " or ".join(dict.fromkeys(map(expected, shape.members)))
    return "a value"


def mismatch(shape: Shape, value: Any) -> Mismatch:
    return Mismatch(f"expected {expected(shape)}, got {_VALUE_WORDS.get(type(value), f'a {type(value).__name__}')}")


def read_primitive(shape: Primitive | Scalar | Choice, value: Value) -> str | bytes | float | bool:
    """`value` as exactly the shape's JSON type. Nothing converts, except between kinds of number."""
    wanted = shape.type
    if type(value) is str:
        if wanted == "string":
            return value
    elif type(value) is bool:
        if wanted == "boolean":
            return value
    elif type(value) is int or type(value) is float:
        if wanted == "number":
            return float(value)
        if wanted == "integer":
            if type(value) is float and not value.is_integer():
                raise Mismatch("expected an integer, got a number with a fraction")
            return safe_integer(int(value))
    elif type(value) is bytes and holds_raw_bytes(shape):
        return value
    raise mismatch(shape, value)


def holds_raw_bytes(shape: Shape) -> bool:
    return isinstance(shape, Scalar) and shape.cls is bytes and not shape.encoding


def safe_integer(value: int) -> int:
    if abs(value) > MAX_SAFE_INTEGER:
        raise Mismatch("Pulumi carries numbers as doubles, which round integers of 2^53 and more; use a string")
    return value


def read_choice(shape: Choice, value: Value) -> Any:
    key = read_primitive(shape, value)
    if key not in shape.options:
        raise Mismatch(f"expected {expected(shape)}")
    return shape.options[key]


def read_text(shape: Scalar, value: Value) -> Any:
    """The JSON value of a scalar.

    A number is refused as a date, because pydantic would read "3" as a moment in 1970.
    """
    if shape.cls in (datetime, date) and not shape.encoding and type(value) is str and _NUMBER.fullmatch(value):
        raise Mismatch("expected a date in ISO 8601 form, got a number as text")
    return read_primitive(shape, value)


def read_scalar(shape: Scalar, value: Value) -> Any:
    text = read_text(shape, value)
    try:
        return shape.codec.validate_python(text)
    except Exception:  # The codec may include an author's validator, which can raise anything.
        raise Mismatch(f"not a valid {getattr(shape.cls, '__name__', 'value')}") from None


def read_key(shape: Shape, key: str) -> Value:
    """Converts a map's key, which always travels as text, to a wire value of the key's shape."""
    if getattr(shape, "type", None) != "integer":
        return key
    try:
        return int(key)
    except ValueError:
        raise Mismatch("expected keys that are integers") from None


def read_content(shape: Content, value: Value) -> Any:
    # In a schema, and so in generated SDKs, `Asset` admits an archive too. purvey is stricter, so that an author's code
    # gets only the class that it declared.
    if type(value) is not (Archive if shape.archive else Asset):
        raise mismatch(shape, value)
    return to_pulumi_content(value) if shape.pulumi else value


def to_pulumi_content(item: Asset | Archive) -> Any:
    """Converts `item` to Pulumi's own class.

    An item that is only a hash has no such class, and is returned as it is.
    """
    pulumi = sys.modules["pulumi"]
    asset = isinstance(item, Asset)
    if isinstance(item, Asset) and item.text is not None:
        return pulumi.StringAsset(item.text)
    if isinstance(item, Archive) and item.assets is not None:
        return pulumi.AssetArchive({name: to_pulumi_content(member) for name, member in item.assets.items()})
    if item.path is not None:
        return (pulumi.FileAsset if asset else pulumi.FileArchive)(item.path)
    if item.uri is not None:
        return (pulumi.RemoteAsset if asset else pulumi.RemoteArchive)(item.uri)
    return item


def read_resource(shape: ResourceShape, value: Value) -> ResourceValue:
    if type(value) is not ResourceValue:
        raise mismatch(shape, value)
    # A stack may hold an ID alone, which tells nothing of the type.
    if shape.token and value.urn:
        found = parse_urn(value.urn).type
        # A plain ComponentResource picks its own token, so only the class name at the token's end can be checked.
        loose = sdks.is_pulumi(shape.cls, "ComponentResource") and shape.own and not issubclass(shape.cls, Referable)
        if found != shape.token and not (loose and found.endswith(f":{shape.cls.__name__}")):
            raise Mismatch(f"expected {expected(shape)}, got a {found}")
    return value


def as_reference(shape: ResourceShape, value: ResourceValue) -> Any:
    cls = reference_class(None if shape.by_reference else shape.cls)
    return cls(value.urn, None if value.id is UNKNOWN else value.id)
