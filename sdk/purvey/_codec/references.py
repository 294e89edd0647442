"""Reads the bare URNs and IDs that an engine without resource references sends, and that its stacks go on holding."""

from functools import cache

from purvey._codec.structure import map_parts
from purvey._types.shapes import ResourceShape, Shape
from purvey._values.model import ResourceValue, SecretValue, Value


def with_references(shape: Shape, value: Value) -> Value:
    """A component's URN, or a custom resource's ID, becomes a reference wherever `shape` has one."""
    if not isinstance(shape, ResourceShape):
        holds = _holds_references(shape)
        return map_parts(shape, value, lambda inner, item, _: with_references(inner, item)) if holds else value
    if type(value) is SecretValue:
        return SecretValue(with_references(shape, value.value))
    if type(value) is not str:
        return value
    return ResourceValue(value) if value.startswith("urn:pulumi:") else ResourceValue("", value)


@cache
def _holds_references(shape: Shape) -> bool:
    return any(isinstance(below, ResourceShape) for below in shape.descendants())
