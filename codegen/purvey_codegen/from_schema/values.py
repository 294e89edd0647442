"""Writes defaults, constants and the members of enums."""

import math
import re

from purvey_codegen.from_schema.names import RESERVED, Namespace, snake
from purvey_codegen.from_schema.plan import Plan, is_of_type
from purvey_codegen.from_schema.syntax import Expr, literal
from purvey_schema.model import EnumValue, NamedType, Scalar
from purvey_schema.shapes import Basic, Named, Shape, Union

INT32 = range(-(2**31), 2**31)


def typed(value: Scalar | None, type_name: str) -> Expr:
    """The literal for a value of a primitive type. JSON does not tell 1 from 1.0, but Python does."""
    if isinstance(value, int | float) and type_name in ("integer", "number") and abs(value) < 1e300:
        return literal(int(value) if type_name == "integer" else float(value))
    return literal(value)


def enum_members(named: NamedType) -> dict[str, EnumValue]:
    """The members whose values have the enum's type, by their Python names."""
    names, members = Namespace(RESERVED), [it for it in named.enum if is_of_type(it.value, named.type)]
    return {names.identifier(_constant(member.constant)): member for member in members}


def _constant(name: str) -> str:
    return snake(name.lower() if name.isupper() else name).upper()


def default_of(plan: Plan, shape: Shape, value: Scalar) -> Expr | None:
    """The expression for `value` as a value of `shape`, or None if the value does not fit."""
    if isinstance(shape, Union):
        return next(filter(None, (default_of(plan, member, value) for member in shape.members)), None)
    if isinstance(shape, Basic):
        return typed(value, shape.name) if shape.name == "Any" or is_of_type(value, shape.name) else None
    if isinstance(shape, Named) and shape.package and shape.section == "types":
        return literal(value)  # Another package's type is not loaded, and may be an enum.
    if isinstance(shape, Named) and (named := plan.index.definition(shape)) and is_of_type(value, named.type):
        found = (name for name, member in enum_members(named).items() if member.value == value)
        return next((f"{plan.entry(shape).identifier}.{name}" for name in found), None)
    return None


def is_published(plan: Plan, shape: Shape, value: Scalar | None) -> bool:
    """Whether purvey puts this default or constant in a schema. It leaves out those that SDK generators garble."""
    named = plan.index.definition(shape)
    kind = named.type if named else str(shape)
    if not is_of_type(value, kind):
        return False
    if isinstance(value, str):
        return value.isprintable() and not re.search(r"['\\]", value)
    return value is not None and (int(value) in INT32 if kind == "integer" else math.isfinite(value))
