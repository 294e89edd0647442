"""Reads the bare URNs and IDs that an engine without resource references sends, and that its stacks go on holding."""

from functools import cache

from purvey._codec.structure import fits, map_parts
from purvey._types.shapes import OneOf, ResourceShape, Shape
from purvey._values.model import ResourceValue, SecretValue, Value


def with_references(shape: Shape, value: Value) -> Value:
    """A component's URN, or a custom resource's ID, becomes a reference wherever `shape` has one."""
    if not _holds_references(shape):
        return value
    if type(value) is SecretValue:
        return SecretValue(with_references(shape, value.value))
    if type(value) is str and _wants_reference(shape, value):
        return ResourceValue(value) if value.startswith("urn:pulumi:") else ResourceValue("", value)
    return map_parts(shape, value, lambda inner, item, _: with_references(inner, item))


def _wants_reference(shape: Shape, text: str) -> bool:
    if isinstance(shape, OneOf):
        return any(isinstance(member, ResourceShape) for member in shape.members) and not fits(shape, text)
    return isinstance(shape, ResourceShape)


@cache
def _holds_references(shape: Shape) -> bool:
    return any(isinstance(below, ResourceShape) for below in shape.descendants())
