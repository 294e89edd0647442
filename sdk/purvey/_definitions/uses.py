"""Lists where a package's types are used, and in which role."""

from collections.abc import Iterator

from purvey._definitions.model import ComponentResource, Config, CustomResource, Function, Returns
from purvey._types import sdks
from purvey._types.markers import Private, Role
from purvey._types.shapes import Record, Shape
from purvey._values.frozen import frozen


@frozen()
class Use:
    """One place where a member uses a shape, such as a resource's inputs or a function's result."""

    shape: Shape
    role: Role
    inline: bool = True
    """Whether the schema lists the shape's fields in the member itself, so that the shape needs no token."""
    classic: bool = False
    is_method: bool = False


def uses_of(definition: CustomResource | ComponentResource | Config | Function) -> Iterator[Use]:
    if isinstance(definition, Function):
        yield from _function(definition, Role.ARGUMENT, Role.RESULT)
        return
    roles = Role.METHOD_ARGUMENT, Role.RESULT
    classic = isinstance(definition, ComponentResource) and definition.classic
    if isinstance(definition, Config):
        yield Use(definition.shape, Role.CONFIG)
    elif isinstance(definition, CustomResource):
        yield Use(definition.inputs, Role.INPUT)
        yield Use(definition.outputs, Role.OUTPUT)
        yield from (Use(extra, Role.METHOD_ARGUMENT) for extra in (definition.lookup, definition.filters) if extra)
    else:
        roles = Role.COMPONENT_INPUT, Role.RESULT
        yield Use(definition.inputs, Role.COMPONENT_INPUT, classic=classic)
        yield Use(definition.outputs, Role.COMPONENT_OUTPUT, classic=classic)
    for method in definition.methods:
        yield from _function(method, *roles)


def _function(function: Function, arguments: Role, result: Role) -> Iterator[Use]:
    yield Use(function.arguments, arguments, is_method=bool(function.owner))
    if function.result is not None:
        yield Use(function.result, result, function.returns is Returns.OBJECT, is_method=True)


def own_shapes(shape: Shape, *, public: bool = False) -> Iterator[Shape]:
    """Yields `shape` and every shape nested in it, in a fixed order, without looking inside other packages' types.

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
    """Yields a field's shape and those of its elements and union members. It does not enter the fields of a class."""
    yield shape
    for child in () if isinstance(shape, Record) else shape.children():
        yield from levels(child)
