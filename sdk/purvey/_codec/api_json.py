"""Converts between an author's classes and the JSON of the API that they describe."""

import sys
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from typing import Any

from pydantic import ValidationError

from purvey._codec.dump import Dumper, DumpError
from purvey._codec.fitting import fits, map_parts, narrow, part, tags_agree
from purvey._codec.load import build_instance, load_fields
from purvey._errors import ProviderError
from purvey._types import adapters, sdks
from purvey._types.inference import Reader
from purvey._types.markers import Computed, RecordOnly, Remote
from purvey._types.members import Problems
from purvey._types.shapes import ANY, Array, Field, Map, OneOf, Primitive, Record, Shape
from purvey._values.model import UNKNOWN, Archive, Asset, OutputValue, ResourceValue, SecretValue, Value
from purvey._values.paths import Path
from purvey._values.walk import child, entries, equal, reveal

_WHOLE = Dumper(private=True)
_ABSENT = object()


@cache
def shape_of(cls: type) -> Record:
    """The shape of a class, read without a provider.

    Mistakes in the class are ignored, since a provider reports them.
    """
    shape = Reader(lambda resource: None, {}, Problems(), {}).shape(cls)
    assert isinstance(shape, Record)
    return shape


@cache
def place_of(field: Field) -> tuple[str, ...]:
    """The keys that lead to a field's value in the API's JSON."""
    if marker := field.shape.marker(Remote):
        return marker.steps
    return (getattr(field.record.cls, "__purvey_remote__", str)(field.name),)


def put(into: dict[str, Any], field: Field, value: Any) -> None:
    *parents, last = place_of(field)
    for step in parents:
        into = into.setdefault(step, {})
    both = isinstance(value, dict) and isinstance(into.get(last), dict)
    into[last] = into[last] | value if both else value


def to_remote(shape: Shape, instance: Any) -> Any:
    live: list[tuple[Shape, Any]] = []

    def set_aside(inner: Shape, item: Any, path: Path) -> Value:
        # Until the layout is done, an Output is an unknown, which fits any member of a union.
        live.append((inner, item))
        return OutputValue(UNKNOWN, (str(len(live) - 1),))

    dumped = Dumper(private=True, live=set_aside).dump(shape, instance)
    return _outward(shape, dumped, live)


def _later(shape: Shape, item: Any, hidden: bool) -> Any:
    """An Output of the API's JSON for an Output or a live resource, which exist only once `pulumi` is imported."""
    output = sys.modules["pulumi"].Output
    if sdks.is_pulumi(type(item), "Resource"):
        return item.id if sdks.is_pulumi(type(item), "CustomResource") else item.urn
    converted = (item if isinstance(item, output) else output.from_input(item)).apply(
        lambda value: None if value is None else to_remote(shape, value)
    )
    return output.secret(converted) if hidden or shape.holds_secrets else output.from_input(converted)


def _outward(shape: Shape, value: Value, live: Sequence[tuple[Shape, Any]] = (), hidden: bool = False) -> Any:
    if type(value) is SecretValue:
        return _outward(shape, value.value, live, True)
    if type(value) is OutputValue:
        return _later(*live[int(value.dependencies[0])], hidden) if live else _outward(shape, value.value)
    shape = narrow(shape, value)
    if isinstance(shape, Record) and type(value) is dict:
        data: dict[str, Any] = {}
        for key, field in shape.type.by_wire.items():
            if value.get(key) is not None and not field.shape.marker(RecordOnly):
                put(data, field, _outward(field.shape, value[key], live, hidden))
        return data
    if isinstance(value, Asset | Archive):
        raise ProviderError("an asset or archive has no JSON form; leave it out, and send its content yourself")
    if type(value) is ResourceValue:
        return value.id or value.urn
    return map_parts(shape, value, lambda inner, item, _: _outward(inner, item, live, hidden))


def merge_patch(
    shape: Record, olds: Sequence[Value], new: Value, names: Collection[str], *, whole: bool
) -> dict[str, Any]:
    """A JSON merge patch that sets the fields `names` to their values in `new`.

    `olds` lists the values that the server may hold at present, and the patch is right for each of them. With `whole`,
    the patch also repeats the nested values that have not changed.
    """
    fields = [field for field in shape.type.fields if field.name in names]
    return _patch_fields(fields, [*map(reveal, olds)], reveal(new), whole)


def _patch_fields(fields: Collection[Field], olds: Sequence[Value], new: Value, whole: bool) -> dict[str, Any]:
    patch: dict[str, Any] = {}
    for field in fields:
        before, after = [child(old, field.wire) for old in olds], child(new, field.wire)
        # An omitted `Computed` input lets the server choose the value, so the patch must not clear it with a null.
        untouched = after is None and (field.shape.marker(Computed) or all(old is None for old in before))
        if not (untouched or field.shape.marker(RecordOnly)):
            put(patch, field, _patch(field.shape, before, after, whole))
    return patch


def _patch(shape: Shape, olds: Sequence[Value], new: Value, whole: bool) -> Any:
    if type(new) is not dict or not any(type(old) is dict for old in olds):
        return _outward(shape, new)
    member = narrow(shape, new)
    if any(type(old) is dict and narrow(shape, old) is not member for old in olds):
        return _patch(ANY, [_outward(shape, old) for old in olds], _outward(shape, new), whole)
    keys = dict.fromkeys(key for side in (*olds, new) for key in entries(side))
    changed = [key for key in keys if whole or not all(equal(child(old, key), new.get(key)) for old in olds)]
    if isinstance(member, Record):
        return _patch_fields([field for field in member.type.fields if field.wire in changed], olds, new, whole)
    return {key: _patch(part(member, key), [child(old, key) for old in olds], new.get(key), whole) for key in changed}


def from_remote(shape: Record, data: Any, extra: Mapping[str, Any]) -> Any:
    name = shape.type.name
    if not isinstance(data, Mapping):
        raise ProviderError(f"{name}.from_remote takes a JSON object, and the API gave a {type(data).__name__}")
    for unknown in extra.keys() - shape.type.by_name.keys():
        raise TypeError(f"{name} has no field {unknown!r}")
    try:
        return adapters.run(shape.adapter, _inward(shape, data, "name") | dict(extra))
    except ValidationError:
        # What the server returns is accepted even if it breaks a constraint, so long as the types are right.
        instance = build_instance(shape.type, load_fields(shape, _inward(shape, data, "wire")) | dict(extra))
    try:
        _WHOLE.dump(shape, instance)
    except DumpError as error:
        raise ProviderError(
            f"the API's JSON is not a valid {name}: {error}. Declare the field as the API gives it; if the API shows "
            "a value only once, give its field the default None and mark it Unreadable()"
        ) from None
    return instance


def _found(data: Any, field: Field) -> Any:
    for step in place_of(field):
        data = data.get(step, _ABSENT) if isinstance(data, Mapping) else None if data is None else _ABSENT
    return data


def _inward(shape: Shape, data: Any, naming: str) -> Any:
    """Rearranges the API's JSON into the layout of `shape`, and drops the keys that no field reads.

    `naming` is "name" to key the result by Python names, or "wire" to key it by schema names.
    """
    if isinstance(shape, OneOf) and isinstance(data, Mapping | list):
        kinds = Array if isinstance(data, list) else Map | Record
        members = [m for m in shape.members if isinstance(m, kinds) and tags_agree(m, data, _found)]
        if len(members) > 1:
            tried = [(member, _inward(member, data, "wire")) for member in members]
            members = [max(tried, key=lambda entry: (fits(*entry), len(entry[1])))[0]]
        return _inward(members[0], data, naming) if members else data
    if isinstance(shape, Record) and isinstance(data, Mapping):
        values = {}
        for field in shape.type.settable.values():
            item = _ABSENT if field.shape.marker(RecordOnly) else _found(data, field)
            if item is not None and item is not _ABSENT:
                values[getattr(field, naming)] = _inward(field.shape, item, naming)
            elif field.shape.nullable and (item is None or not field.has_default):
                values[getattr(field, naming)] = None
        return values
    if isinstance(shape, Map) and isinstance(data, Mapping):
        return {key: _inward(shape.value, item, naming) for key, item in data.items()}
    if isinstance(shape, Array) and isinstance(data, list):
        return [_inward(shape.item(index), item, naming) for index, item in enumerate(data)]
    # APIs often give a number where the model declares a string, above all for IDs.
    return str(data) if type(data) is int and isinstance(shape, Primitive) and shape.type == "string" else data
