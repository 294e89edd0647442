"""Matches a wire value with its shape: finds which member of a union the value is, and the shape of each part."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import reduce
from typing import Any

from purvey._codec import leaves
from purvey._types.markers import AutoName, Private, Replace, ReplaceOnChanges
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
from purvey._values.model import UNKNOWN, OutputValue, SecretValue, Value
from purvey._values.paths import MapKey, Path
from purvey._values.walk import child, elements, entries, steps, unwrap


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
                leaves.read_primitive(shape, value)
            case Scalar():
                leaves.read_scalar(shape, value)
            case Choice():
                leaves.read_choice(shape, value)
            case Content():
                leaves.read_content(shape, value)
            case ResourceShape():
                leaves.read_resource(shape, value)
            case OneOf():
                return any(fits(member, value) for member in _by_tag(shape, value) or _plausible(shape, value))
            case Array() | Map() | Record():
                return _fits_container(shape, value)
    except leaves.Mismatch:
        return False
    return True


def _fits_container(shape: Array | Map | Record, value: Value) -> bool:
    if not is_container_for(shape, value):
        return False
    if isinstance(shape, Array):
        return all(fits(shape.item(index), item) for index, item in enumerate(elements(value)))
    given = entries(value).items()
    if isinstance(shape, Map):
        return all(fits(shape.key, leaves.read_key(shape.key, k)) and fits(shape.value, v) for k, v in given)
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
        exact = [m for m in scalars if m.codec.dump_python(leaves.read_scalar(m, value), mode="json") == value]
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
