"""Fits a wire value to its shape: checks its type, finds its member of a union, and gives each part its shape."""

import re
import sys
from collections.abc import Callable, Iterator, Mapping
from datetime import date, datetime
from functools import reduce
from typing import Any

from purvey._types import sdks
from purvey._types.markers import AutoName, Private, Referable, Replace, ReplaceOnChanges
from purvey._types.shapes import (
    ANY,
    Anything,
    Array,
    Choice,
    Content,
    Field,
    Map,
    OneOf,
    Primitive,
    Record,
    ResourceShape,
    Scalar,
    Shape,
)
from purvey._values.model import (
    MAX_SAFE_INTEGER,
    UNKNOWN,
    Archive,
    Asset,
    OutputValue,
    Properties,
    ResourceValue,
    SecretValue,
    Value,
)
from purvey._values.paths import MapKey, Path, parse_urn
from purvey._values.walk import child, entries, steps, unwrap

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
    if (type(value) is str and wanted == "string") or (type(value) is bool and wanted == "boolean"):
        return value
    if (type(value) is int or type(value) is float) and wanted in ("number", "integer"):
        if wanted == "integer" and type(value) is float and not value.is_integer():
            raise Mismatch("expected an integer, got a number with a fraction")
        return float(value) if wanted == "number" else safe_integer(int(value))
    if type(value) is bytes and holds_raw_bytes(shape):
        return value
    raise mismatch(shape, value)


def holds_raw_bytes(shape: Shape) -> bool:
    return isinstance(shape, Scalar) and shape.cls is bytes and not shape.encoding


def safe_integer(value: int) -> int:
    if abs(value) > MAX_SAFE_INTEGER:
        raise Mismatch("Pulumi carries numbers as doubles, which round integers of 2^53 and more; use a string")
    return value


def read_text(shape: Scalar, value: Value) -> Any:
    """The JSON value of a scalar. A number is refused as a date, because pydantic would read "3" as a day in 1970."""
    is_date = shape.cls in (datetime, date) and not shape.encoding
    if is_date and type(value) is str and re.fullmatch(r"[-+]?[0-9.]+", value):
        raise Mismatch("expected a date in ISO 8601 form, got a number as text")
    return read_primitive(shape, value)


def read_leaf(shape: Shape, value: Value) -> Any:
    """The Python value of a wire value that has no parts, by type alone. A reference to a resource stays as it is."""
    if type(shape) is Primitive:
        return read_primitive(shape, value)
    if type(shape) is Choice:
        if (key := read_primitive(shape, value)) not in shape.options:
            raise Mismatch(f"expected {expected(shape)}")
        return shape.options[key]
    if type(shape) is Scalar:
        text = read_text(shape, value)
        try:
            return shape.codec.validate_python(text)
        except Exception:  # The codec may include an author's validator, which can raise anything.
            raise Mismatch(f"not a valid {getattr(shape.cls, '__name__', 'value')}") from None
    # In a schema, and so in generated SDKs, `Asset` admits an archive too. purvey is stricter, so that an author's code
    # gets only the class that it declared.
    if type(shape) is Content and type(value) is (Archive if shape.archive else Asset):
        return to_pulumi_content(value) if shape.pulumi else value
    if type(shape) is ResourceShape and type(value) is ResourceValue:
        return of_declared_type(shape, value)
    raise mismatch(shape, value)


def read_key(shape: Shape, key: str) -> Value:
    """Converts a map's key, which always travels as text, to a wire value of the key's shape."""
    if getattr(shape, "type", None) != "integer":
        return key
    try:
        return int(key)
    except ValueError:
        raise Mismatch("expected keys that are integers") from None


def to_pulumi_content(item: Asset | Archive) -> Any:
    """Converts `item` to Pulumi's own class.

    An item that is only a hash has no such class, and is returned as it is.
    """
    pulumi = sys.modules["pulumi"]
    if isinstance(item, Asset) and item.text is not None:
        return pulumi.StringAsset(item.text)
    if isinstance(item, Archive) and item.assets is not None:
        return pulumi.AssetArchive({name: to_pulumi_content(member) for name, member in item.assets.items()})
    if item.path is not None:
        return (pulumi.FileAsset if isinstance(item, Asset) else pulumi.FileArchive)(item.path)
    if item.uri is not None:
        return (pulumi.RemoteAsset if isinstance(item, Asset) else pulumi.RemoteArchive)(item.uri)
    return item


def of_declared_type(shape: ResourceShape, value: ResourceValue) -> ResourceValue:
    """Returns `value`, or raises Mismatch if it refers to a resource of another type."""
    # A stack may hold an ID alone, which tells nothing of the type.
    if shape.token and value.urn:
        found = parse_urn(value.urn).type
        # A plain ComponentResource picks its own token, so only the class name at the token's end can be checked.
        loose = sdks.is_pulumi(shape.cls, "ComponentResource") and shape.own and not issubclass(shape.cls, Referable)
        if found != shape.token and not (loose and found.endswith(f":{shape.cls.__name__}")):
            raise Mismatch(f"expected {expected(shape)}, got a {found}")
    return value


def fits(shape: Shape, value: Value) -> bool:
    """Whether `value` has the type that `shape` describes.

    Constraints are not checked, and an unknown fits anything.
    """
    value = unwrap(value)
    if value is UNKNOWN or type(shape) is Anything or (value is None and shape.nullable):
        return True
    if type(shape) is OneOf:
        return value is not None and any(fits(member, value) for member in _plausible(shape, value))
    if type(shape) is Record and type(value) is dict:
        return _has_keys(shape, value) and all(fits(part(shape, k), v) for k, v in value.items() if v is not None)
    try:
        if type(shape) is Map and type(value) is dict:
            return all(fits(shape.key, read_key(shape.key, k)) and fits(shape.value, v) for k, v in value.items())
        if is_container_for(shape, value):
            return all(fits(part(shape, index), item) for index, item in steps(value))
        read_leaf(shape, value)
    except Mismatch:
        return False
    return True


def _has_keys(shape: Record, value: Properties) -> bool:
    """Whether `value` has only keys that the record declares, and all that it needs."""
    fields, given = shape.type.by_wire, {key for key, item in value.items() if item is not None}
    lacking = (field.shape for key, field in fields.items() if field.required and key not in given)
    return given <= fields.keys() and all(inner.marker(AutoName) or inner.marker(Private) for inner in lacking)


def is_container_for(shape: Shape, value: Value) -> bool:
    if type(shape) is Array:
        return type(value) is list and (not shape.fixed or len(value) == len(shape.items))
    return type(value) is dict and type(shape) in (Map, Record)


def tags_agree(member: Shape, value: Any, find: Callable[[Any, Field], Any] | None = None) -> bool:
    """Whether the mapping `value` could be the union member `member`, judged only by its Literal and enum fields.

    For example, `{"kind": "dog"}` cannot be a record with `kind: Literal["cat"]`. A field that is missing or is not
    text rules nothing out. `find` gives a field's value, if the mapping's keys are not schema names.
    """
    for field in member.type.fields if type(member) is Record and isinstance(value, Mapping) else ():
        if type(field.shape) is Choice:
            tag = unwrap(find(value, field) if find else value.get(field.wire))
            if type(tag) is str and tag not in field.shape.options:
                return False
    return True


def _plausible(shape: OneOf, value: Value) -> list[Shape]:
    """The members that `value` could be, judged by its top level alone, because a deep check at every level is slow."""
    if type(value) is not dict and type(value) is not list:
        return list(shape.members)
    name, by_tag = shape.discriminator or ("", {})
    if type(tag := unwrap(entries(value).get(name))) is str and tag in by_tag:
        return [by_tag[tag]]
    found = (member for member in shape.members if type(member) is Anything or is_container_for(member, value))
    return [m for m in found if type(m) is not Record or (tags_agree(m, value) and _has_keys(m, entries(value)))]


def candidates(shape: OneOf, value: Value) -> list[Shape]:
    """The members of a union that `value` could be, best first.

    If no member fits an object or list, the result is the member that the value was most likely meant for.
    """
    value = unwrap(value)
    plausible = _plausible(shape, value)
    if len(plausible) == 1 and type(value) in (dict, list):
        return plausible
    found = [member for member in plausible if fits(member, value)]
    scalars = [member for member in found if isinstance(member, Scalar) and type(value) is str]
    if len(scalars) > 1:
        # "2024-01-31" is valid both as a date and as a datetime. Prefer a member that writes the same text back.
        exact = [m for m in scalars if m.codec.dump_python(read_leaf(m, value), mode="json") == value]
        found = [member for member in found if member in exact or member not in scalars] if exact else found
    if found:
        return sorted(found, key=_precedence)
    near = [member for member in shape.members if is_container_for(member, value)]
    return [max(near, key=lambda member: _shared_keys(member, value))] if near else []


def _precedence(member: Shape) -> int:
    """Ranks the members that fit a value: a Literal or enum first, then int (so that 3 is an int), then the rest."""
    if isinstance(member, Choice):
        return 0
    return 1 if isinstance(member, Primitive) and member.type == "integer" else 2


def _shared_keys(member: Shape, value: Value) -> int:
    return len(member.type.by_wire.keys() & entries(value).keys()) if isinstance(member, Record) else 0


def narrow(shape: Shape, value: Value) -> Shape:
    """For a union, the member that `value` belongs to, or ANY if that cannot be told.

    Any other shape is returned as is.
    """
    if type(shape) is not OneOf:
        return shape
    found = () if unwrap(value) in (None, UNKNOWN) else candidates(shape, value)
    return found[0] if found else ANY


def part(shape: Shape, step: str | int) -> Shape:
    """The shape of one entry or element of `shape`, which must not be a union."""
    if type(shape) is Record and isinstance(step, str) and step in shape.type.by_wire:
        return shape.type.by_wire[step].shape
    if type(shape) is Array and isinstance(step, int):
        return shape.item(step)
    return shape.value if type(shape) is Map else ANY


def may_replace(shape: Shape) -> bool:
    return not shape.markers_below.isdisjoint({Replace, ReplaceOnChanges})


def rewrap(wrapped: Value, value: Value) -> Value:
    """`value` inside the secret and output wrappers that `wrapped` has at its top."""
    if type(wrapped) is OutputValue:
        return OutputValue(rewrap(wrapped.value, value), wrapped.dependencies)
    return SecretValue(rewrap(wrapped.value, value)) if type(wrapped) is SecretValue else value


def map_parts(shape: Shape, value: Value, change: Callable[[Shape, Value, str | int], Value]) -> Value:
    """A copy of `value`, in the same wrappers, with `change(shape, part, step)` in place of each entry or element."""
    shape, inner = narrow(shape, value), unwrap(value)
    if type(inner) is list:
        return rewrap(value, [change(part(shape, index), item, index) for index, item in enumerate(inner)])
    if type(inner) is dict:
        step = str if type(shape) is Record else MapKey
        return rewrap(value, {key: change(part(shape, key), item, step(key)) for key, item in inner.items()})
    return value


def undeclared(shape: Shape, value: Value, path: Path = ()) -> Iterator[Path]:
    """The paths at which a record in `value` has a key that none of its fields declares."""
    shape = narrow(shape, value)
    for step, item in steps(unwrap(value)) if shape.holds_records else ():
        if isinstance(shape, Record) and isinstance(step, str) and step not in shape.type.by_wire and item is not None:
            yield (*path, step)
        else:
            yield from undeclared(part(shape, step), item, (*path, step))


def at(value: Value, path: Path) -> Value:
    return reduce(child, path, value)


def edited(value: Value, path: Path, new: Value) -> Value:
    """A copy of `value` with `new` at `path`, if there is something at `path`. None removes an object's entry."""
    if not path:
        return new
    if len(path) == 1 and new is None and path[0] in entries(value):
        return rewrap(value, {key: item for key, item in entries(value).items() if key != path[0]})
    return map_parts(ANY, value, lambda _, item, step: edited(item, path[1:], new) if step == path[0] else item)
