"""Finds the rules that a schema's standard keys cannot hold, for `language.purvey` and for the descriptions.

`docs/reference/schema-tools.md` describes the entry.
"""

import builtins
import datetime
import enum
import hashlib
import inspect
import json
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any

import pydantic.types

from purvey._codec.dump import dump, has_factory, static_default
from purvey._codec.fitting import map_parts, narrow
from purvey._codec.renames import oldest, respelt
from purvey._definitions.model import CustomResource
from purvey._definitions.whole import is_constant
from purvey._types import adapters
from purvey._types.annotations import outer_metadata, parts
from purvey._types.markers import (
    AutoName,
    Compare,
    Computed,
    Env,
    Key,
    Marker,
    RecordOnly,
    Replace,
    ReplaceOnChanges,
    Unreadable,
)
from purvey._types.members import kind_of
from purvey._types.shapes import Array, Choice, Field, Map, OneOf, Primitive, Record, RecordType, Scalar, Shape
from purvey._values.model import Value
from purvey._values.walk import equal, has_secret, reveal

ELEMENT, KEY = "[*]", "{key}"
LIMITS = {
    "gt": "be greater than {}",
    "ge": "be at least {}",
    "lt": "be less than {}",
    "le": "be at most {}",
    "multiple_of": "be a multiple of {}",
    "min_length": "have a length of at least {}",
    "max_length": "have a length of at most {}",
    "min_items": "have at least {} items",
    "max_items": "have at most {} items",
    "max_digits": "have at most {} digits",
    "decimal_places": "have at most {} decimal places",
    "pattern": "match the regular expression {}",
}
"""pydantic's constraints, each with the words for it in a description."""

_BY_NAME = (AutoName, Computed, RecordOnly, ReplaceOnChanges, Unreadable)
_PLAIN = (str, int, float, type(None), list, tuple, set, frozenset, dict, enum.Enum)
_BUILDERS = (list, tuple, set, frozenset, dict, sorted)


def of_field(field: Field, *, settable: bool) -> dict[str, Any]:
    """The rules of one property. An output has only those that bear on reading it from a stack."""
    shape = field.shape
    limits: dict[str, dict[str, Any]] = {}
    markers: list[str] = []
    for where, level in _levels(shape):
        found = _limits(level, field) if settable else {}
        if isinstance(level, Scalar) or (where.endswith(KEY) and _form(level) != "string"):
            found["format"] = _form(level)
        elif isinstance(level, Array) and level.fixed and len(forms := [*map(_form, level.items)]) > 1:
            found["format"] = ", ".join(forms)
        # The schema has no type for a key, and no constant for a `Renamed` field.
        if isinstance(level, Choice) and (where.endswith(KEY) or (field.names[1:] and is_constant(level))):
            found["values"] = sorted(map(str, level.options))
        if settable and level.nullable and where.endswith(ELEMENT):
            markers.append(f"null on {where}")
        if found:
            limits.setdefault(where, {}).update(found)
        markers += [f"{name} on {where}" if where else name for name in _markers(level)] if settable else []
    rules = {"constraints": limits, "markers": sorted(set(markers)), "renamed": list(field.names[:-1])}
    if settable:
        rules["environment"] = list(env.names) if (env := shape.marker(Env)) else []
    return {key: value for key, value in rules.items() if value} | (_default(field) if settable else {})


def of_resource(resource: CustomResource) -> dict[str, Any]:
    rules = {
        "stateVersion": resource.version,
        "migrations": sorted(resource.migrations),
        "id": id_form(resource),
        "fixed": sorted(resource.fixed & resource.rigid),
        "deleteBeforeReplace": bool(resource.delete_before_replace),
    }
    return {key: value for key, value in rules.items() if value}


def of_record(record: RecordType) -> dict[str, Any]:
    """The type of each value in the `Private` fields, by a digest of its path, since no schema names them."""
    hidden = [field for field in record.fields if field not in record.public]
    forms = {_digest(path): form for field in hidden for path, form in _forms(field.shape, field.names[0], frozenset())}
    return {"private": forms} if forms else {}


def id_form(resource: CustomResource) -> str | None:
    """The `id=` template with schema names. `{id}` alone says nothing about an ID's form, and counts as none."""
    if resource.id is None or resource.id.text == "{id}":
        return None
    fields = resource.outputs.type.by_name
    return "".join(literal + (f"{{{fields[name].wire}}}" if name else "") for literal, name in resource.id.pieces)


def _levels(shape: Shape, where: str = "") -> Iterator[tuple[str, Shape]]:
    """A field's shape and those of its members, elements and keys, each with its place in the field."""
    yield where, shape
    if isinstance(shape, Map):
        yield where + KEY, shape.key
    for child in () if isinstance(shape, Record) else shape.children():
        yield from _levels(child, where if isinstance(shape, OneOf) else where + ELEMENT)


def _forms(shape: Shape, path: str, above: frozenset[RecordType]) -> Iterator[tuple[str, str]]:
    if isinstance(shape, Record):
        for field in () if shape.type in above else shape.type.fields:
            yield from _forms(field.shape, f"{path}.{field.names[0]}", above | {shape.type})
    elif isinstance(shape, Array | Map):
        yield path, "list" if isinstance(shape, Array) else "map"
        yield from _forms(shape.children()[0], path + ELEMENT, above)
    else:
        yield path, " | ".join(sorted({_form(level) for _, level in _levels(shape) if not isinstance(level, OneOf)}))


def _form(shape: Shape) -> str:
    if isinstance(shape, Scalar):
        return str(getattr(shape.cls, "__name__", shape.type))
    return shape.type if isinstance(shape, Primitive | Choice) else type(shape).__name__.lower()


def _markers(shape: Shape) -> Iterator[str]:
    if isinstance(shape, Array) and shape.unordered:
        yield "set"
    for marker in shape.markers:
        if isinstance(marker, Replace):
            yield "Replace(when)" if marker.when else "Replace"
        elif isinstance(marker, Compare):
            # An author may rename a function freely, so only a built-in one is told by its name.
            name = "" if inspect.isfunction(marker.key) else getattr(marker.key, "__qualname__", "")
            yield f"Compare({name})" if name else "Compare"
        elif isinstance(marker, Key):
            record = next(level.type for _, level in _levels(shape) if isinstance(level, Record))
            yield f"Key({', '.join(sorted(record.by_name[name].names[0] for name in marker.fields))})"
        elif isinstance(marker, _BY_NAME):
            yield type(marker).__name__


def _limits(shape: Shape, field: Field) -> dict[str, Any]:
    found: dict[str, Any] = {}
    if isinstance(shape, Primitive) and shape.type == "string":
        config = adapters.config_of(field.record.cls)
        found = {"min_length": config.get("str_min_length"), "max_length": config.get("str_max_length")}
    elif isinstance(shape, Array) and shape.fixed:
        found = {"length": len(shape.items)}
    elif isinstance(shape, Scalar) and shape.cls in (datetime.date, datetime.datetime):
        # A class such as pydantic's `AwareDatetime` stands for a type and a constraint.
        classes = (bare for bare, _ in parts(shape.annotation) if inspect.getmodule(bare) is pydantic.types)
        found = {"kind": next((cls.__name__ for cls in classes if isinstance(cls, type)), None)}
    for item in () if type(shape.annotation) is type else outer_metadata(shape.annotation):
        for name in () if isinstance(item, Marker) else LIMITS:
            if (value := getattr(item, name, None)) is not None:
                # Under a name of its own, a list's limit cannot hide that of a string in the same union.
                found[name.replace("length", "items") if isinstance(shape, Array | Map) else name] = _limit(value)
    return {name: value for name, value in found.items() if value is not None}


def _limit(value: Any) -> Any:
    if isinstance(value, datetime.timedelta):
        value = value.total_seconds()
    if isinstance(value, float | Decimal):
        return None if abs(value) == float("inf") else int(value) if value == int(value) else float(value)
    return value if isinstance(value, int) else str(getattr(value, "pattern", value))


def _default(field: Field) -> dict[str, Any]:
    """A default that is secret or is not JSON is given as a digest, which is enough to see it change."""
    value = _constant(field) if has_factory(field) else static_default(field)
    if value is None:
        return {"generated": True} | _sampled(field) if has_factory(field) else {}
    if type(value) in (str, int, bool):
        return {"default": value}
    plain = reveal(respelt(field.shape, _own_part(field.shape, value), oldest))
    with suppress(TypeError, ValueError):
        if not has_secret(value):
            return {"default": json.loads(json.dumps(plain, allow_nan=False))}
    return {"defaultDigest": _digest(json.dumps(plain, sort_keys=True, default=repr))}


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _own_part(shape: Shape, value: Value) -> Value:
    """`value` without the fields that only repeat their own defaults, which their type's rules hold."""
    shape = narrow(shape, value)
    if isinstance(shape, Record) and type(value) is dict:
        fields = shape.type.settable
        value = {k: item for k, item in value.items() if k in fields and not equal(item, static_default(fields[k]))}
    return map_parts(shape, value, lambda inner, item, _: _own_part(inner, item))


def _constant(field: Field) -> Value:
    """What a default factory such as `lambda: ["a"]` gives, or None if it may read a clock, a file or the like."""
    factory: Any = field.member.info.default_factory
    if not field.member.info.default_factory_takes_validated_data and _builds_only(factory):
        with suppress(Exception):
            value = dump(field.shape, factory())
            made = (
                below for level in field.shape.descendants() if isinstance(level, Record) for below in level.type.fields
            )
            return None if any(has_factory(below) for below in made) else value
    return None


def _sampled(field: Field) -> dict[str, Any]:
    """A digest of what a factory such as `lambda data: data["name"] + "-logs"` makes of sample values.

    No stack stores such a default, so a change to it reaches every existing resource.
    """
    factory: Any = field.member.info.default_factory
    if field.member.info.default_factory_takes_validated_data and _builds_only(factory):
        numbers = ("integer", "number")
        data = {it.name: 7 if _form(it.shape) in numbers else f"A {it.names[0]}" for it in field.record.fields}
        with suppress(Exception):
            return {"defaultDigest": _digest(json.dumps(factory(data), sort_keys=True))}
    return {}


def _builds_only(factory: Any) -> bool:
    """Whether a function uses nothing but constants, containers, enums and models."""
    if not inspect.isfunction(factory):
        return kind_of(factory) is not None
    scope = vars(builtins) | factory.__globals__
    used = [scope[name] for name in factory.__code__.co_names if name in scope]
    used += [cell.cell_contents for cell in factory.__closure__ or ()]
    members = {name for it in used if isinstance(it, enum.EnumType) for name in it.__members__}
    nested = any(inspect.iscode(constant) for constant in factory.__code__.co_consts)
    harmless = (isinstance(it, (*_PLAIN, enum.EnumType)) or it in _BUILDERS or kind_of(it) for it in used)
    return not nested and all(harmless) and set(factory.__code__.co_names) <= {*scope, *members, *vars(str), "copy"}
