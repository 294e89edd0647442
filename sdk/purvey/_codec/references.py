"""Turns stored URNs and IDs into resource references.

A stack holds the bare form if it was written by an engine, or for a provider, that had no resource references.
"""

from functools import cache

from purvey._codec.structure import fits, map_parts
from purvey._types.shapes import OneOf, Record, ResourceShape, Shape
from purvey._values.model import Properties, ResourceValue, SecretValue, Value
from purvey._values.walk import entries


def with_references(shape: Record, values: Properties) -> Properties:
    """`values` with each bare URN or ID converted to a reference, wherever `shape` declares a reference."""
    return entries(_converted(shape, values)) if _holds_references(shape) else values


def _converted(shape: Shape, value: Value) -> Value:
    if not _holds_references(shape):
        return value
    if type(value) is SecretValue:
        return SecretValue(_converted(shape, value.value))
    if type(value) is str and _wants_reference(shape, value):
        return ResourceValue(value) if value.startswith("urn:pulumi:") else ResourceValue("", value)
    return map_parts(shape, value, lambda inner, item, _: _converted(inner, item))


def _wants_reference(shape: Shape, text: str) -> bool:
    if isinstance(shape, OneOf):
        return any(isinstance(member, ResourceShape) for member in shape.members) and not fits(shape, text)
    return isinstance(shape, ResourceShape)


@cache
def _holds_references(shape: Shape) -> bool:
    return any(isinstance(below, ResourceShape) for below in shape.descendants())
