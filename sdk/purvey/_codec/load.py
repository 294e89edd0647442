"""Turns stored values into instances by type alone.

No constraint or validator runs, and nothing fails, because a rule that was tightened after the value was stored must
not block a delete. A value that does not fit its type is passed on as plain data.
"""

from typing import Any

from purvey._codec import instances, leaves
from purvey._codec.leaves import Mismatch, Resolver
from purvey._codec.structure import is_container_for, narrow
from purvey._types.shapes import Array, Choice, Content, Map, Primitive, Record, ResourceShape, Scalar, Shape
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
            return instances.build(shape.type, load_fields(shape, value, resolve))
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
