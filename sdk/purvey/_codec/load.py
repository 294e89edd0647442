"""Turns wire values into instances of an author's classes.

`Validator` is for the inputs that a user gave, and enforces every constraint and validator. `load` is for stored
values, and goes by type alone, because a rule that was tightened after a value was stored must not block a delete.
"""

import copy
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from itertools import islice, repeat
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from purvey._codec import fitting
from purvey._codec.fitting import Mismatch, candidates, is_container_for, narrow, part, read_key, read_leaf
from purvey._errors import InputError, suggestion
from purvey._types import adapters
from purvey._types.markers import reference_class
from purvey._types.members import Kind
from purvey._types.shapes import (
    Anything,
    Array,
    Choice,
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
from purvey._values.walk import entries, has_unknown, map_leaves, reveal, steps, unwrap

Resolver = Callable[[ResourceShape, ResourceValue], Any]
"""A function that makes the object which an author's code gets for a resource reference."""

MISSING = "missing required property"
_MOST_LISTED = 10
_DICTS = (Kind.DICT, Kind.BARE)
_ANY_RESOURCE = ResourceShape(cls=None, token=None)


def as_reference(shape: ResourceShape, value: ResourceValue) -> Any:
    cls = reference_class(None if shape.by_reference else shape.cls)
    return cls(value.urn, None if value.id is UNKNOWN else value.id)


def _untyped(value: Value, resolve: Resolver) -> Any:
    return map_leaves(reveal(value), lambda leaf: resolve(_ANY_RESOURCE, leaf) if type(leaf) is ResourceValue else leaf)


def load(shape: Shape, value: Value, resolve: Resolver = as_reference) -> Any:
    """The Python value for a wire value, which must hold no unknowns.

    No validator runs, and nothing fails. A value that does not fit its type is passed on as plain data.
    """
    value = unwrap(value)
    if value is None:
        return None
    shape = narrow(shape, value)
    try:
        loaded = _load(shape, value, resolve)
    except Mismatch:
        loaded = _untyped(value, resolve)
    return shape.box(loaded) if shape.box else loaded


def _load(shape: Shape, value: Value, resolve: Resolver) -> Any:
    if type(shape) is Record and type(value) is dict:
        return build_instance(shape.type, load_fields(shape, value, resolve))
    if type(shape) is Array and is_container_for(shape, value):
        with suppress(TypeError):  # An element that no longer fits may not be hashable.
            return shape.container(load(part(shape, index), item, resolve) for index, item in steps(value))
    if type(shape) is Map and type(value) is dict:
        return {load(shape.key, read_key(shape.key, k)): load(shape.value, v, resolve) for k, v in value.items()}
    if type(shape) is ResourceShape and type(value) is ResourceValue:
        return resolve(shape, value)
    return read_leaf(shape, value)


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
        elif not (field.member.omittable or (omit_absent and record.kind in _DICTS)):
            values[field.name] = None
    if record.kind in _DICTS:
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


class Problem(NamedTuple):
    path: Path
    reason: str
    detail: str = ""
    """The rest of the message. It may quote a piece of the value, so it is left out for a secret."""


class _Pending(Exception):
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

    def validate(self, shape: Shape, value: Value, path: Path = (), adapter: TypeAdapter[Any] | None = None) -> Any:
        try:
            raw = self._raw(shape, value)
        except (Mismatch, _Pending) as reason:
            raw = reason
        if isinstance(raw, (Mismatch, _Pending)):
            return self._piecewise(shape, unwrap(value), path, raw)
        try:
            return adapters.run(adapter or shape.adapter, raw, self._settled)
        except ValidationError as error:
            self.problems += (_problem(shape, path, found) for found in error.errors(include_input=False))
            return UNKNOWN

    def _raw(self, shape: Shape, value: Value, followed: bool = True) -> Any:
        """Prepares `value` for pydantic: checks its JSON types, and gives its fields their Python names.

        `followed` says whether pydantic validates the enclosing record with purvey's annotations. Only those consult
        `_settled`.
        """
        if type(value) is SecretValue or type(value) is OutputValue:
            value = unwrap(value)
        if type(value) is shape.verbatim or (value is None and shape.nullable):
            return value
        if value is UNKNOWN or (type(shape) is Anything and has_unknown(value)):
            raise _Pending
        if type(shape) is Record and type(value) is dict:
            follows = shape.type.follows_purvey
            return self._raw_record(shape, value, followed if follows is None else follows)
        if type(shape) is Primitive or type(shape) is Choice:
            return read_leaf(shape, value)
        if type(shape) is Array and type(value) is list and is_container_for(shape, value):
            return self._raw_array(shape, value, followed)
        if type(shape) is Map and type(value) is dict:
            return self._raw_map(shape, value, followed)
        if type(shape) is Scalar:
            return fitting.read_primitive(shape, value) if shape.may_rewrite else fitting.read_text(shape, value)
        if type(shape) is OneOf:
            return self._raw_member(shape, value, followed)
        if type(shape) is Anything:
            return _untyped(value, self._resolve)
        leaf = read_leaf(shape, value)
        if type(shape) is not ResourceShape:
            return leaf
        # A Pulumi resource object can stand for a resource that has no ID yet. A Reference cannot.
        if leaf.id is UNKNOWN and (self._resolve is as_reference or shape.by_reference):
            raise _Pending
        return self._resolve(shape, leaf)

    def _raw_array(self, shape: Array, value: list[Value], followed: bool) -> list[Any]:
        if shape.fixed:
            return list(map(self._raw, shape.items, value, repeat(followed)))
        inner, raw = shape.items[0], []
        for item in value:  # For a short list, a loop is quicker than a comprehension.
            raw.append(item if type(item) is inner.verbatim else self._raw(inner, item, followed))
        return raw

    # This is a method of its own because a comprehension inside `_raw` would slow down every call of `_raw`.
    def _raw_map(self, shape: Map, value: Properties, followed: bool) -> dict[Any, Any]:
        key, inner = shape.key, shape.value
        if key.verbatim:
            return {k: v if type(v) is inner.verbatim else self._raw(inner, v, followed) for k, v in value.items()}
        return {self._raw(key, read_key(key, k)): self._raw(inner, v, followed) for k, v in value.items()}

    def _raw_record(self, shape: Record, value: Properties, followed: bool) -> Any:
        fields = shape.type.settable
        raw: dict[str, Any] = {}
        for key, item in value.items():
            if item is not None:
                if (field := fields.get(key)) is None:
                    raise Mismatch
                inner = field.shape
                if type(item) is inner.verbatim:
                    raw[field.name] = item
                elif type(item) is int and type(inner) is Primitive and inner.type == "integer":
                    raw[field.name] = fitting.safe_integer(item)
                else:
                    raw[field.name] = self._raw(inner, item, followed)
        for field in fields.values() if len(raw) < len(fields) else ():
            if field.name not in raw and not field.has_default and not field.member.omittable:
                if field.required:
                    raise Mismatch
                if not (self._omit_absent and shape.type.kind in _DICTS):
                    raw[field.name] = None
        # Inside a plain BaseModel, pydantic only checks that a value is an instance of an SDK's class, so the instance
        # has to be made here.
        return self._checked(shape, raw) if shape.type.kind is Kind.SDK else raw

    def _checked(self, shape: Shape, raw: Any) -> Any:
        try:
            return adapters.run(shape.adapter, raw, self._settled)
        except ValidationError:
            raise Mismatch from None

    def _raw_member(self, shape: OneOf, value: Value, followed: bool) -> Any:
        """Chooses the union member for `value`, and validates `value` as that member.

        purvey makes the choice because pydantic would convert the value to the first member that accepts it.
        """
        for member in candidates(shape, value):
            with suppress(Mismatch):
                raw = self._raw(member, value, followed)
                checked = self._checked(member, raw)
                # Return the unvalidated value in two cases. With a discriminator, pydantic picks the right member by
                # itself. And if pydantic will not consult `_settled`, it would run the validators again on their own
                # result.
                if shape.discriminator or (not followed and member.may_rewrite):
                    return raw
                return self._settled.setdefault(id(checked), checked)
        raise fitting.mismatch(shape, value)

    def _piecewise(self, shape: Shape, value: Value, path: Path, reason: Mismatch | _Pending) -> Any:
        """Validates the parts of a value one by one. `reason` says why pydantic could not be given the whole value."""
        if isinstance(shape, OneOf) and value is not UNKNOWN and (found := candidates(shape, value)):
            name, members = shape.discriminator or ("", {})
            if members and _names_no_member(members, name, unwrap(entries(value).get(name))):
                self.problems.append(Problem((*path, name), f"expected one of {', '.join(map(repr, members))}"))
                return UNKNOWN
            # A partly unknown value may fit several members, and must not fail by the rules of the wrong member.
            if len(found) == 1 or not isinstance(reason, _Pending):
                return self.validate(found[0], value, path)
        elif isinstance(shape, Record) and type(value) is dict:
            return self._piecewise_record(shape.type, value, path)
        elif isinstance(shape, Array) and is_container_for(shape, value):
            return shape.container(self.validate(part(shape, n), item, (*path, n)) for n, item in steps(value))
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


def _names_no_member(members: Mapping[Any, Record], name: str, tag: Value) -> bool:
    """Whether `tag`, which is the value of the discriminator `name`, rules out every member."""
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
