"""Fits a wire value to its shape: checks its type, finds its member of a union, and gives each part its shape."""

import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date, datetime
from functools import reduce
from typing import Any, TypeAlias

from purvey._types import sdks
from purvey._types.markers import AutoName, Private, Referable, Replace, ReplaceOnChanges, reference_class
from purvey._types.shapes import (
    ANY,
    Anything,
    Array,
    Choice,
    Content,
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
    ResourceValue,
    SecretValue,
    Value,
)
from purvey._values.paths import MapKey, Path, parse_urn
from purvey._values.walk import child, elements, entries, steps, unwrap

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


def fits(shape: Shape, value: Value) -> bool:
    """Whether `value` has the type that `shape` describes.

    Constraints are not checked, and an unknown fits anything.
    """
    value = unwrap(value)
    if value is None or value is UNKNOWN:
        return value is UNKNOWN or shape.nullable or type(shape) is type(ANY)
    try:
        match shape:
            case Primitive():
                read_primitive(shape, value)
            case Scalar():
                read_scalar(shape, value)
            case Choice():
                read_choice(shape, value)
            case Content():
                read_content(shape, value)
            case ResourceShape():
                read_resource(shape, value)
            case OneOf():
                return any(fits(member, value) for member in _by_tag(shape, value) or _plausible(shape, value))
            case Array() | Map() | Record():
                return _fits_container(shape, value)
    except Mismatch:
        return False
    return True


def _fits_container(shape: Array | Map | Record, value: Value) -> bool:
    if not is_container_for(shape, value):
        return False
    if isinstance(shape, Array):
        return all(fits(shape.item(index), item) for index, item in enumerate(elements(value)))
    given = entries(value).items()
    if isinstance(shape, Map):
        return all(fits(shape.key, read_key(shape.key, k)) and fits(shape.value, v) for k, v in given)
    fields = shape.type.by_wire
    return _has_keys(shape, value) and all(fits(fields[k].shape, v) for k, v in given if v is not None)


def _has_keys(shape: Record, value: Value) -> bool:
    fields = shape.type.by_wire
    given = {key for key, item in entries(value).items() if item is not None}
    needed = {key for key, field in fields.items() if field.required and not _may_be_missing(field.shape)}
    return needed <= given <= fields.keys()


def _may_be_missing(shape: Shape) -> bool:
    return bool(shape.markers and (shape.marker(AutoName) or shape.marker(Private)))


def tags_agree(member: Shape, value: Any, *, by_name: bool = False) -> bool:
    """Whether the mapping `value` could be the union member `member`, judged only by its Literal and enum fields.

    For example, `{"kind": "dog"}` cannot be a record with `kind: Literal["cat"]`. A field that is missing or is not
    text rules nothing out.
    """
    if not (isinstance(member, Record) and isinstance(value, Mapping)):
        return True
    tags = ((f.shape, unwrap(value.get(f.name if by_name else f.wire))) for f in member.type.fields)
    return all(tag in shape.options for shape, tag in tags if isinstance(shape, Choice) and type(tag) is str)


def _plausible(shape: OneOf, value: Value) -> Sequence[Shape]:
    """The members that `value` could be, judged by its top level alone, because a deep check at every level is slow."""
    if type(value) is not dict and type(value) is not list:
        return shape.members
    found = [m for m in shape.members if is_container_for(m, value) or isinstance(m, Anything)]
    return [m for m in found if not isinstance(m, Record) or (_has_keys(m, value) and tags_agree(m, value))]


def is_container_for(shape: Shape, value: Value) -> bool:
    if isinstance(shape, Array):
        return type(value) is list and (not shape.fixed or len(value) == len(shape.items))
    return type(value) is dict and isinstance(shape, Map | Record)


def _by_tag(shape: OneOf, value: Value) -> list[Shape]:
    if shape.discriminator is None or type(value) is not dict:
        return []
    name, members = shape.discriminator
    tag = unwrap(value.get(name))
    return [members[tag]] if type(tag) is str and tag in members else []


def candidates(shape: OneOf, value: Value) -> list[Shape]:
    """The members of a union that `value` could be, best first.

    If no member fits an object or list, the result is the member that the value was most likely meant for.
    """
    value = unwrap(value)
    plausible = _by_tag(shape, value) or _plausible(shape, value)
    if len(plausible) == 1 and type(value) in (dict, list):
        return list(plausible)
    found = [member for member in plausible if fits(member, value)]
    scalars = [member for member in found if isinstance(member, Scalar) and type(value) is str]
    if len(scalars) > 1:
        # "2024-01-31" is valid both as a date and as a datetime. Prefer a member that writes the same text back.
        exact = [m for m in scalars if m.codec.dump_python(read_scalar(m, value), mode="json") == value]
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
    if not isinstance(shape, OneOf):
        return shape
    known = unwrap(value) is not None and unwrap(value) is not UNKNOWN
    return next(iter(candidates(shape, value) if known else ()), ANY)


def part(shape: Shape, step: str | int) -> Shape:
    """The shape of one entry or element of `shape`, which must not be a union."""
    if isinstance(shape, Record):
        field = shape.type.by_wire.get(step) if isinstance(step, str) else None
        return field.shape if field else ANY
    if isinstance(shape, Array):
        return shape.item(step) if isinstance(step, int) else ANY
    return shape.value if isinstance(shape, Map) else ANY


def may_replace(shape: Shape) -> bool:
    return not shape.markers_below.isdisjoint({Replace, ReplaceOnChanges})


def map_parts(shape: Shape, value: Value, change: Callable[[Shape, Value, str | int], Value]) -> Value:
    """A copy of `value` with `change(shape, part, step)` in place of each entry or element.

    Secret and output wrappers around `value` are kept.
    """
    if type(value) is SecretValue:
        return SecretValue(map_parts(shape, value.value, change))
    if type(value) is OutputValue:
        return OutputValue(map_parts(shape, value.value, change), value.dependencies)
    shape = narrow(shape, value)
    if type(value) is list:
        return [change(part(shape, index), item, index) for index, item in enumerate(value)]
    if type(value) is dict:
        step = str if isinstance(shape, Record) else MapKey
        return {key: change(part(shape, key), item, step(key)) for key, item in value.items()}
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
    if type(value) is SecretValue:
        return SecretValue(edited(value.value, path, new))
    if type(value) is dict and len(path) == 1 and new is None:
        return {key: item for key, item in value.items() if key != path[0]}
    return map_parts(ANY, value, lambda _, item, step: edited(item, path[1:], new) if step == path[0] else item)
