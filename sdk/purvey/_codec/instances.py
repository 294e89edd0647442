"""Makes, reads and copies instances of an author's classes without running any of their validators."""

import copy
from collections.abc import Mapping
from typing import Any

from purvey._types.members import Kind
from purvey._types.shapes import Field, RecordType


def build(record: RecordType, values: dict[str, Any], *, omit_absent: bool = False) -> Any:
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


def get(instance: Any, field: Field) -> Any:
    if isinstance(instance, Mapping):
        return instance.get(field.name)
    # Read `__dict__` first, because reading a deprecated field as an attribute gives a warning.
    stored = getattr(instance, "__dict__", {})
    return stored[field.name] if field.name in stored else getattr(instance, field.name, None)


def replaced(instance: Any, changes: Mapping[str, Any]) -> Any:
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
