"""Lists where a package's types are used, and in which role."""

from collections.abc import Iterator
from typing import Any

from purvey._definitions.model import ComponentResource, Config, CustomResource, Function, Returns
from purvey._types import sdks
from purvey._types.markers import Private, Role
from purvey._types.shapes import Record, Shape
from purvey._values.frozen import frozen


@frozen()
class Use:
    shape: Shape
    role: Role
    owner: Any
    """The class or function to point at."""
    inline: bool = True
    """Its fields are written in place, so it needs no token of its own."""
    classic: bool = False
    is_method: bool = False


def uses_of(definition: CustomResource | ComponentResource | Config | Function) -> Iterator[Use]:
    if isinstance(definition, Function):
        yield from _function(definition, Role.ARGUMENT, Role.RESULT)
        return
    cls = definition.cls
    roles = Role.METHOD_ARGUMENT, Role.RESULT
    classic = isinstance(definition, ComponentResource) and definition.classic
    if isinstance(definition, Config):
        yield Use(definition.shape, Role.CONFIG, cls)
    elif isinstance(definition, CustomResource):
        yield Use(definition.inputs, Role.INPUT, cls)
        yield Use(definition.outputs, Role.OUTPUT, cls)
        yield from (Use(extra, Role.METHOD_ARGUMENT, cls) for extra in (definition.lookup, definition.filters) if extra)
    else:
        roles = Role.COMPONENT_INPUT, Role.RESULT
        yield Use(definition.inputs, Role.COMPONENT_INPUT, cls, classic=classic)
        yield Use(definition.outputs, Role.COMPONENT_OUTPUT, cls, classic=classic)
    for method in definition.methods:
        yield from _function(method, *roles)


def _function(function: Function, arguments: Role, result: Role) -> Iterator[Use]:
    yield Use(function.arguments, arguments, function.function, is_method=bool(function.owner))
    if function.result is not None:
        yield Use(function.result, result, function.function, function.returns is Returns.OBJECT, is_method=True)


def own_shapes(shape: Shape, *, public: bool = False) -> Iterator[Shape]:
    """`shape` and all below it, in a steady order, without looking inside other packages' types.

    With `public`, it leaves out the Private fields.
    """
    seen, pending = set(), [shape]
    while pending:
        found = pending.pop()
        if found not in seen:
            seen.add(found)
            yield found
            if found is shape or not (isinstance(found, Record) and sdks.object_token(found.type.cls)):
                pending.extend(child for child in reversed(found.children()) if not (public and child.marker(Private)))


def levels(shape: Shape) -> Iterator[Shape]:
    """A field's shape and its elements, short of the fields of other classes."""
    yield shape
    for child in () if isinstance(shape, Record) else shape.children():
        yield from levels(child)
