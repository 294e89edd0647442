"""Checks one type spec, and the default or constant that it may have."""

from collections.abc import Iterator

from purvey_schema.findings import Finding, Place, error, quoted, warning
from purvey_schema.index import Index
from purvey_schema.model import Scalar, TypeSpec
from purvey_schema.refs import PROVIDERS, parse_ref
from purvey_schema.shapes import PRIMITIVES, Basic, Invalid, Named, Shape, Union


def type_findings(index: Index, place: Place, spec: TypeSpec) -> Iterator[Finding]:
    parts = {"oneOf": spec.one_of, "items": spec.items, "additionalProperties": spec.additional_properties}
    form = f"type {spec.type}"
    if spec.ref:
        form = "$ref"
        yield from _reference(index, (*place, "$ref"), spec)
    elif spec.one_of is not None:
        form = "oneOf"
        del parts["oneOf"]
        yield from _union(index, place, spec)
    elif spec.type in ("array", "object"):
        key = "items" if spec.type == "array" else "additionalProperties"
        if isinstance(element := parts.pop(key), TypeSpec):
            yield from type_findings(index, (*place, key), element)
        elif spec.type == "array":
            yield error(place, "an array needs items")
    elif spec.type not in PRIMITIVES:
        known = f"{quoted(spec.type)} is not one of array, object, {', '.join(PRIMITIVES)}"
        yield error((*place, "type"), known) if spec.type else error(place, "needs a type, a $ref or a oneOf")
        return
    for key, part in parts.items():
        if part:
            yield error((*place, key), f"cannot be combined with {form}")


def _union(index: Index, place: Place, spec: TypeSpec) -> Iterator[Finding]:
    members = spec.one_of or []
    if len(members) < 2:
        yield error((*place, "oneOf"), "a union needs at least two members")
    if spec.type and spec.type not in PRIMITIVES:
        yield error((*place, "type"), f"a union's fallback must be one of {', '.join(PRIMITIVES)}")
    if spec.discriminator and not spec.discriminator.property_name:
        yield error((*place, "discriminator"), "a discriminator needs a propertyName")
    for at, member in enumerate(members):
        yield from type_findings(index, (*place, "oneOf", at), member)


def _reference(index: Index, place: Place, spec: TypeSpec) -> Iterator[Finding]:
    shape = index.shape(spec)
    if isinstance(shape, Invalid):
        try:
            parse_ref(spec.ref)
        except ValueError as reason:
            yield error(place, str(reason))
    elif isinstance(shape, Named) and not shape.package:
        missing = shape.token == index.provider_token and index.package.extension_parameterization
        if missing or index.find(shape.section, shape.token) is None:
            yield error(place, f"there is no {quoted(shape.token)} under {shape.section}")
        elif shape.token.startswith(PROVIDERS) and parse_ref(spec.ref).section != "provider":
            yield warning(place, "this spelling is deprecated; write #/provider")


def value_problem(value: Scalar, primitive: str) -> str | None:
    """Say why a value is not of a primitive type, if it is not."""
    kind = "boolean" if isinstance(value, bool) else "string" if isinstance(value, str) else "number"
    if primitive == "integer" and kind == "number" and not isinstance(value, str):
        return None if -(2**31) <= value < 2**31 and value == int(value) else f"{quoted(value)} is not a 32-bit integer"
    return None if kind == primitive else f"{quoted(value)} is not of type {primitive}"


def constant_problem(value: Scalar, shape: Shape) -> str | None:
    if isinstance(shape, Basic) and shape.name in PRIMITIVES:
        return value_problem(value, shape.name)
    return None if isinstance(shape, Invalid) else f"a value cannot be given for {shape}"


def default_problem(index: Index, value: Scalar, shape: Shape) -> str | None:
    """Say why a value cannot be a default, if it cannot. Unlike a constant, it may be of an enum or a union."""
    if isinstance(shape, Union):
        options = [Basic(shape.fallback)] if shape.fallback else shape.members
        fits = any(default_problem(index, value, option) is None for option in options)
        return None if fits else f"{quoted(value)} is not of type {shape.fallback or shape}"
    if isinstance(shape, Named) and shape.section == "types":
        named = index.definition(shape)
        if named is None:  # The type is another package's, which is not loaded and may be an enum.
            return None
        if named.type in PRIMITIVES:
            return value_problem(value, named.type)
    return constant_problem(value, shape)
