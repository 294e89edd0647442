"""Turns wire values into instances of an author's classes.

`Validator` is for the inputs that a user gave, and enforces every constraint and validator. `load` is for stored
values, and goes by type alone, because a rule that was tightened after a value was stored must not block a delete.
"""

import copy
from collections.abc import Collection, Mapping
from itertools import islice
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from purvey._codec.fitting import (
    ANY_RESOURCE,
    Mismatch,
    Resolver,
    as_reference,
    candidates,
    is_container_for,
    mismatch,
    narrow,
    read_choice,
    read_content,
    read_key,
    read_primitive,
    read_resource,
    read_scalar,
    read_text,
    safe_integer,
)
from purvey._errors import InputError, suggestion
from purvey._types import adapters
from purvey._types.members import Kind
from purvey._types.shapes import (
    Anything,
    Array,
    Choice,
    Content,
    Field,
    Map,
    OneOf,
    Primitive,
    Record,
    RecordType,
    ResourceShape,
    Scalar,
    Shape,
)
from purvey._values import paths
from purvey._values.model import UNKNOWN, OutputValue, Properties, ResourceValue, SecretValue, Value
from purvey._values.paths import MapKey, Path
from purvey._values.walk import elements, has_unknown, map_leaves, reveal, unwrap


def load(shape: Shape, value: Value, resolve: Resolver = as_reference) -> Any:
    """The Python value for a wire value, which must hold no unknowns."""
    value = unwrap(value)
    if value is None:
        return None
    shape = narrow(shape, value)
    try:
        loaded = _load(shape, value, resolve)
    except Mismatch:
        loaded = map_leaves(reveal(value), lambda x: resolve(ANY_RESOURCE, x) if type(x) is ResourceValue else x)
    return shape.box(loaded) if shape.box else loaded


def _load(shape: Shape, value: Value, resolve: Resolver) -> Any:
    match shape:
        case Primitive():
            return read_primitive(shape, value)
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
            return {load(shape.key, read_key(shape.key, k)): load(shape.value, v, resolve) for k, v in value.items()}
        case Choice():
            return read_choice(shape, value)
        case Scalar():
            return read_scalar(shape, value)
        case Content():
            return read_content(shape, value)
        case ResourceShape() if type(value) is ResourceValue:
            return resolve(shape, value)
    raise Mismatch


def load_fields(shape: Record, value: Properties, resolve: Resolver = as_reference) -> dict[str, Any]:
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


MISSING = "missing required property"
_MOST_LISTED = 10


class Problem(NamedTuple):
    path: Path
    reason: str
    detail: str = ""
    """The rest of the message. It may quote a piece of the value, so it is left out for a secret."""


class _Pending(Mismatch):
    """The value cannot be validated yet, because a part of it is unknown."""


class Validator:
    """Validates values, and collects their `problems`.

    `validate` returns an instance with UNKNOWN in place of each part that is unknown or invalid.
    """

    def __init__(self, resolve: Resolver = as_reference, *, omit_absent: bool = False) -> None:
        self.problems: list[Problem] = []
        self._resolve = resolve
        self._omit_absent = omit_absent
        self._settled: dict[int, Any] = {}
        """The union values that have been validated already, keyed by `id()`. pydantic passes them through."""
        self._followed = True
        """Whether pydantic validates the current record with purvey's annotations. Only those consult `_settled`."""

    def validate(self, shape: Shape, value: Value, path: Path = (), adapter: TypeAdapter[Any] | None = None) -> Any:
        try:
            raw = self._raw(shape, value)
        except Mismatch as reason:
            raw = reason
        if isinstance(raw, Mismatch):
            return self._piecewise(shape, unwrap(value), path, raw)
        try:
            return adapters.run(adapter or shape.adapter, raw, self._settled)
        except ValidationError as error:
            self.problems += (_problem(shape, path, found) for found in error.errors(include_input=False))
            return UNKNOWN

    def _raw(self, shape: Shape, value: Value) -> Any:
        """Prepares `value` for pydantic: checks its JSON types, and gives its fields their Python names."""
        kind = type(value)
        if kind is shape.verbatim:
            return value
        if kind is SecretValue or kind is OutputValue:
            value = unwrap(value)
        if value is UNKNOWN:
            raise _Pending
        if value is None and shape.nullable:
            return None
        if type(shape) is Record and type(value) is dict:
            outer, follows = self._followed, shape.type.follows_purvey
            self._followed = outer if follows is None else follows
            try:
                return self._raw_record(shape, value)
            finally:
                self._followed = outer
        if type(shape) is Primitive:
            return read_primitive(shape, value)
        if type(shape) is Choice:
            return read_choice(shape, value)
        if type(shape) is Array and type(value) is list and is_container_for(shape, value):
            return self._raw_array(shape, value)
        match shape:
            case Map() if type(value) is dict:
                return self._raw_map(shape, value)
            case Scalar():
                return read_primitive(shape, value) if shape.may_rewrite else read_text(shape, value)
            case Anything():
                if has_unknown(value):
                    raise _Pending
                return map_leaves(reveal(value), self._any_leaf)
            case OneOf():
                return self._raw_member(shape, value)
            case Content():
                return read_content(shape, value)
            case ResourceShape():
                return self._reference(shape, read_resource(shape, value))
        raise mismatch(shape, value)

    def _raw_array(self, shape: Array, value: list[Value]) -> list[Any]:
        if shape.fixed:
            return list(map(self._raw, shape.items, value))
        inner, raw = shape.items[0], []
        for item in value:
            raw.append(item if type(item) is inner.verbatim else self._raw(inner, item))
        return raw

    def _raw_map(self, shape: Map, value: Properties) -> dict[Any, Any]:
        key = shape.key
        return {self._raw(key, read_key(key, k)): self._raw(shape.value, v) for k, v in value.items()}

    def _reference(self, shape: ResourceShape, value: ResourceValue) -> Any:
        # A Pulumi resource object can stand for a resource that has no ID yet. A Reference cannot.
        if value.id is UNKNOWN and (self._resolve is as_reference or shape.by_reference):
            raise _Pending
        return self._resolve(shape, value)

    def _any_leaf(self, value: Value) -> Any:
        return self._reference(ANY_RESOURCE, value) if type(value) is ResourceValue else value

    def _raw_record(self, shape: Record, value: Properties) -> Any:
        fields = shape.type.settable
        raw: dict[str, Any] = {}
        for key, item in value.items():
            if item is not None:
                if (found := fields.get(key)) is None:
                    raise Mismatch
                inner = found.shape
                if type(item) is inner.verbatim:
                    raw[found.name] = item
                elif type(item) is int and type(inner) is Primitive and inner.type == "integer":
                    raw[found.name] = safe_integer(item)
                else:
                    raw[found.name] = self._raw(inner, item)
        if len(raw) < len(fields):
            omit = self._omit_absent and shape.type.kind in (Kind.DICT, Kind.BARE)
            for field in fields.values():
                if field.name not in raw and not field.has_default and not field.member.omittable:
                    if field.required:
                        raise Mismatch
                    if not omit:
                        raw[field.name] = None
        # Inside a plain BaseModel, pydantic only checks that a value is an instance of an SDK's class, so the instance
        # has to be made here.
        return self._checked(shape, raw) if shape.type.kind is Kind.SDK else raw

    def _checked(self, shape: Shape, raw: Any) -> Any:
        try:
            return adapters.run(shape.adapter, raw, self._settled)
        except ValidationError:
            raise Mismatch from None

    def _raw_member(self, shape: OneOf, value: Value) -> Any:
        """Chooses the union member for `value`, and validates `value` as that member.

        purvey makes the choice because pydantic would convert the value to the first member that accepts it.
        """
        for member in candidates(shape, value):
            try:
                raw = self._raw(member, value)
                checked = self._checked(member, raw)
            except _Pending:
                raise
            except Mismatch:
                continue
            # Return the unvalidated value in two cases. With a discriminator, pydantic picks the right member by
            # itself. And if pydantic will not consult `_settled`, it would run the validators again on their own
            # result.
            if shape.discriminator or (not self._followed and member.may_rewrite):
                return raw
            return self._settled.setdefault(id(checked), checked)
        raise mismatch(shape, value)

    def _piecewise(self, shape: Shape, value: Value, path: Path, reason: Mismatch) -> Any:
        """Validates the parts of a value one by one. `reason` says why pydantic could not be given the whole value."""
        if isinstance(shape, OneOf) and value is not UNKNOWN and (found := candidates(shape, value)):
            if _names_no_member(shape, value):
                name, members = shape.discriminator or ("", {})
                self.problems.append(Problem((*path, name), f"expected one of {', '.join(map(repr, members))}"))
                return UNKNOWN
            # A partly unknown value may fit several members, and must not fail by the rules of the wrong member.
            if len(found) == 1 or not isinstance(reason, _Pending):
                return self.validate(found[0], value, path)
        elif isinstance(shape, Record) and type(value) is dict:
            return self._piecewise_record(shape.type, value, path)
        elif isinstance(shape, Array) and is_container_for(shape, value):
            return shape.container(
                self.validate(shape.item(i), item, (*path, i)) for i, item in enumerate(elements(value))
            )
        elif isinstance(shape, Map) and type(value) is dict:
            return {
                self._key(shape, k, path): self.validate(shape.value, v, (*path, MapKey(k))) for k, v in value.items()
            }
        if not isinstance(reason, _Pending):
            self.problems.append(Problem(path, str(reason)))
        return UNKNOWN

    def _key(self, shape: Map, key: str, path: Path) -> Any:
        try:
            return self.validate(shape.key, read_key(shape.key, key), (*path, MapKey(key)))
        except Mismatch as reason:
            self.problems.append(Problem((*path, MapKey(key)), str(reason)))
            return key

    def _piecewise_record(self, record: RecordType, value: Properties, path: Path) -> Any:
        values = {}
        for key, field in record.settable.items():
            if value.get(key) is not None:
                values[field.name] = self.validate(field.shape, value[key], (*path, key), field.adapter)
            elif field.required:
                self.problems.append(Problem((*path, key), MISSING))
        for key in sorted(value.keys() - record.settable.keys()):
            if value[key] is not None:
                reason = "unknown property" + alternatives(key, record.settable)
                self.problems.append(Problem((*path, MapKey(key)), reason))
        return build_instance(record, values, omit_absent=self._omit_absent)


def alternatives(name: str, known: Collection[str]) -> str:
    """Text to append to the error for an unknown `name`. It offers the nearest `known` name, or else lists them."""
    if (nearest := suggestion(name, known)) or not known:
        return nearest
    rest = f" and {len(known) - _MOST_LISTED} more" if len(known) > _MOST_LISTED else ""
    return f" (the valid names are {', '.join(islice(known, _MOST_LISTED))}{rest})"


def _names_no_member(shape: OneOf, value: Value) -> bool:
    if shape.discriminator is None or type(value) is not dict:
        return False
    name, members = shape.discriminator
    tag = unwrap(value.get(name))
    if tag is None:
        return all(member.type.by_wire[name].required for member in members.values())
    return tag is not UNKNOWN and not (type(tag) is str and tag in members)


def _problem(shape: Shape, path: Path, error: ErrorDetails) -> Problem:
    """Converts one of pydantic's errors to a Problem whose path has schema names."""
    for step in error["loc"]:
        if isinstance(shape, Record):
            field = shape.type.by_name.get(str(step)) or shape.type.by_wire.get(str(step))
            if field:
                shape, path = field.shape, (*path, field.wire)
        elif isinstance(shape, Array) and isinstance(step, int):
            shape, path = shape.item(step), (*path, step)
        elif isinstance(shape, Map) and step != "[key]":
            shape, path = shape.value, (*path, MapKey(step))
    cause = error.get("ctx", {}).get("error")
    if isinstance(cause, InputError):
        return Problem(path + blamed_path(shape, cause), cause.reason)
    message = error["msg"].removeprefix("Value error, ").removeprefix("Assertion failed, ")
    if error["type"].endswith("_parsing"):
        reason, comma, detail = message.partition(", ")
        return Problem(path, reason, comma + detail)
    return Problem(path, message)


def blamed_path(shape: Shape, error: InputError) -> Path:
    """The path of the input that an InputError names, either by its Python name or by a property path."""
    field = shape.type.by_name.get(error.field) if isinstance(shape, Record) else None
    return (field.wire,) if field else paths.parse(error.field)
