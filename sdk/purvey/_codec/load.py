"""Turns stored values into instances by type alone.

No constraint or validator runs, and nothing fails, because a rule that was tightened after the value was stored must
not block a delete. A value that does not fit its type is passed on as plain data.

Makes, reads and copies instances of an author's classes without running any of their validators.
"""

import copy
from collections.abc import Mapping
from typing import Any

from purvey._codec import leaves
from purvey._codec.leaves import Mismatch, Resolver
from purvey._codec.structure import is_container_for, narrow
from purvey._types.members import Kind
from purvey._types.shapes import (
    Array,
    Choice,
    Content,
    Field,
    Map,
    Primitive,
    Record,
    RecordType,
    ResourceShape,
    Scalar,
    Shape,
)
from purvey._values.model import Properties, ResourceValue, Value
from purvey._values.walk import elements, map_leaves, reveal, unwrap


def load(shape: Shape, value: Value, resolve: Resolver = leaves.as_reference) -> Any:
    """The Python value for a wire value, which must hold no unknowns."""
    value = unwrap(value)
    if value is None:
        return None
    shape = narrow(shape, value)
    try:
        loaded = _load(shape, value, resolve)
    except Mismatch:
        loaded = map_leaves(reveal(value), lambda x: resolve(leaves.ANY_RESOURCE, x) if type(x) is ResourceValue else x)
    return shape.box(loaded) if shape.box else loaded


def _load(shape: Shape, value: Value, resolve: Resolver) -> Any:
    match shape:
        case Primitive():
            return leaves.read_primitive(shape, value)
        case Record() if type(value) is dict:
            return build_instance(shape.type, load_fields(shape, value, resolve))
        case Array() if is_container_for(shape, value):
            try:
                return shape.container(
                    load(shape.item(index), item, resolve) for index, item in enumerate(elements(value))
                )
            except TypeError:  # An element that no longer fits may not be hashable.
                raise Mismatch from None
        case Map() if type(value) is dict:
            return {
                load(shape.key, leaves.read_key(shape.key, k)): load(shape.value, v, resolve) for k, v in value.items()
            }
        case Choice():
            return leaves.read_choice(shape, value)
        case Scalar():
            return leaves.read_scalar(shape, value)
        case Content():
            return leaves.read_content(shape, value)
        case ResourceShape() if type(value) is ResourceValue:
            return resolve(shape, value)
    raise Mismatch


def load_fields(shape: Record, value: Properties, resolve: Resolver = leaves.as_reference) -> dict[str, Any]:
    """Loads the fields that `value` has, by Python name. A stored null is included if its field can be None."""
    return {
        field.name: load(field.shape, value[key], resolve)
        for key, field in shape.type.by_wire.items()
        if value.get(key) is not None or (key in value and field.shape.nullable and not field.member.omittable)
    }


def build_instance(record: RecordType, values: dict[str, Any], *, omit_absent: bool = False) -> Any:
    """An instance from values by Python name. A field with no value gets its default, or else None."""
    for field in record.fields:
        if field.name in values or field.member.derived:
            continue
        if field.has_default and not field.member.info.default_factory_takes_validated_data:
            values[field.name] = field.member.info.get_default(call_default_factory=True)
        elif not (field.member.omittable or (omit_absent and record.kind in (Kind.DICT, Kind.BARE))):
            values[field.name] = None
    if record.kind in (Kind.DICT, Kind.BARE):
        return values
    if record.kind is Kind.MODEL:
        # `model_construct` looks for each field under its alias first, and one field's alias may be another field's
        # name. So the values are passed by alias.
        members = ((record.by_name[name].member, value) for name, value in values.items())
        return record.cls.model_construct(**{m.info.alias or m.name: value for m, value in members if not m.derived})
    if record.kind is Kind.SDK:
        return record.cls(**values)
    instance = object.__new__(record.cls)
    for name, value in values.items():
        object.__setattr__(instance, name, value)
    return instance


def field_value(instance: Any, field: Field) -> Any:
    if isinstance(instance, Mapping):
        return instance.get(field.name)
    # Read `__dict__` first, because reading a deprecated field as an attribute gives a warning.
    stored = getattr(instance, "__dict__", {})
    return stored[field.name] if field.name in stored else getattr(instance, field.name, None)


def with_changes(instance: Any, changes: Mapping[str, Any]) -> Any:
    """A copy of `instance` with other values in some fields, even if it is frozen."""
    result = copy.copy(instance)
    for name, value in changes.items():
        if isinstance(result, dict):
            result[name] = value
        elif name in getattr(result, "__dict__", ()):
            vars(result)[name] = value
        else:
            object.__setattr__(result, name, value)
    return result
