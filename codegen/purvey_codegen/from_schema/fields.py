"""Turns properties, with their defaults, into the attributes of a class or the parameters of a function."""

import math
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

from purvey_codegen.from_schema.hints import Hints, Style, has_literal
from purvey_codegen.from_schema.names import RESERVED, Namespace, camel, snake
from purvey_codegen.from_schema.plan import Plan, is_of_type
from purvey_codegen.from_schema.text import call, literal, string
from purvey_schema.findings import Place
from purvey_schema.index import Group
from purvey_schema.model import EnumValue, NamedType, Property, Scalar
from purvey_schema.names import python_name
from purvey_schema.shapes import Basic, Named, Shape, Union

INT32 = range(-(2**31), 2**31)


@dataclass(frozen=True, slots=True)
class Field:
    name: str
    wire: str
    type: str
    optional: bool
    """Whether it may be None."""
    default: str | None
    markers: tuple[str, ...]
    alias: str
    deprecated: str
    description: str

    def declaration(self, *, described: bool) -> str:
        """The attribute or parameter. With `described`, it has the description, for a field that has no docstring."""
        hint = f"{self.type} | None" if self.optional else self.type
        info = call("Field", alias=self.alias, deprecated=self.deprecated, description=described and self.description)
        if extras := (self.markers if info == "Field()" else (*self.markers, info)):
            hint = f"Annotated[{hint}, {', '.join(extras)}]"
        return f"{self.name}: {hint}" + (f" = {self.default}" if self.default else "")


def read_fields(plan: Plan, group: Group, style: Style) -> list[Field]:
    for name in group.required:
        if name not in group.properties:
            plan.losses.add(group.required_place, f"dropped {name!r}, which is not a property")
    names, required = Namespace(RESERVED | style.reserved), set(group.required)
    wires = wire_names(group.properties, style)
    return [
        read_field(plan, (*group.place, key), spec, key in required, style, wires[key], names)
        for key, spec in group.properties.items()
    ]


def wire_names(properties: Mapping[str, Property], style: Style) -> dict[str, str]:
    """The schema name to use for each property.

    That is the property's own name where possible. A similar name is chosen if purvey refuses the name because Pulumi
    or a generated SDK would.
    """

    def valid(name: str) -> bool:
        reserved = name == "pulumi" or name.startswith("__") or name in style.refused or name < style.after
        return not reserved and name.isprintable() and " " not in name and bool(re.search("[A-Za-z]", name))

    taken, wires = Namespace(key=python_name), {}
    for name in sorted(properties, key=lambda name: not valid(name)):
        if valid(name) and name not in taken:
            wires[name] = taken.claim(name)
    for name in (name for name in properties if name not in wires):
        near = camel(snake(name))
        wires[name] = taken.claim(near if valid(near) else f"{near}Value")
    return wires


def read_field(
    plan: Plan,
    place: Place,
    spec: Property,
    required: bool,
    style: Style,
    wire: str,
    names: Namespace,
    environment: Collection[str] = (),
) -> Field:
    """Turns one property into a field. `environment` lists the variables that a config field reads with `Env`."""
    lose = partial(plan.losses.add, place)
    if wire != place[-1]:
        plan.losses.renamed(place, wire, "Pulumi or a generated SDK cannot take this name here")
    plan.losses.unsupported(place, spec, *(() if environment else ["defaultInfo"]))
    shape = plan.expressible(plan.index.shape(spec), lose)
    if spec.secret and shape.plain and style.keeps_plain:
        lose("no longer plain: a component takes a secret as an Output")
        shape = replace(shape, plain=False)

    constant = typed(spec.const, str(shape)) if has_literal(shape, spec, required, style) else None
    if spec.const is not None and not (constant and _is_published(plan, shape, spec.const)):
        plan.losses.add((*place, "const"), "enforced, but not in the schema" if constant else _NO_CONSTANT)
    default = _default(plan, place, spec, shape, style, constant)
    if default and required:
        lose("no longer required, since it has a default")
    elif constant and not required:
        default = constant

    hint = Hints(plan, style, lose).of(shape, constant and f"Literal[{constant}]")
    optional = not required and default is None
    if style.wrapper == "Output":
        hint, optional = f"{hint} | None" if optional else hint, False
    hint = f"{style.wrapper}[{hint}]" if style.wrapper else hint
    name = names.identifier(snake(wire))
    return Field(
        name=name,
        wire=wire,
        type=f"Secret[{hint}]" if spec.secret else hint,
        optional=optional,
        default="None" if optional else default,
        markers=tuple(_markers(plan, place, spec, style, environment)),
        alias=wire if camel(name) != wire or wire in style.insisted else "",
        deprecated=spec.deprecation_message,
        description=spec.description.strip(),
    )


_NO_CONSTANT = "dropped: only a string, integer or boolean that is not an optional output can be a Literal"


def _default(plan: Plan, place: Place, spec: Property, shape: Shape, style: Style, constant: str | None) -> str | None:
    if spec.default is None:
        return None
    default, at = _default_of(plan, shape, spec.default), (*place, "default")
    if style.output or constant or default is None:
        reason = "the property has a const" if constant else "the default is not of the property's type"
        reason = "an output cannot have a default" if style.output else reason
        plan.losses.add(at, f"dropped: {reason}")
        return None
    if spec.secret or not _is_published(plan, shape, spec.default):
        plan.losses.add(at, "applied by the provider, but not in the schema")
    return default


def _markers(plan: Plan, place: Place, spec: Property, style: Style, environment: Collection[str]) -> Iterator[str]:
    if environment:
        plan.losses.add(place, "the provider reads its environment variables, so SDKs know of no default for it")
        yield call("Env", *map(string, environment))
    if spec.will_replace_on_changes and environment:
        plan.losses.add((*place, "willReplaceOnChanges"), "dropped: a value from the environment is never stored")
    elif spec.will_replace_on_changes and style.replaces:
        yield "Replace()"
    if spec.replace_on_changes:
        yield "ReplaceOnChanges()"
    language = {name: block for name, block in (spec.language or {}).items() if isinstance(block, dict)}
    for name in (spec.language or {}).keys() - language.keys():
        plan.losses.add((*place, "language", name), "dropped: it is not an object")
    noted = spec.will_replace_on_changes and not style.replaces
    if language or noted:
        yield call("Published", language=language, will_replace_on_changes=noted)


def typed(value: Scalar | None, type_name: str) -> str:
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


def _default_of(plan: Plan, shape: Shape, value: Scalar) -> str | None:
    """The expression for `value` as a value of `shape`, or None if the value does not fit."""
    if isinstance(shape, Union):
        return next(filter(None, (_default_of(plan, member, value) for member in shape.members)), None)
    if isinstance(shape, Basic):
        return typed(value, shape.name) if shape.name == "Any" or is_of_type(value, shape.name) else None
    if isinstance(shape, Named) and shape.package and shape.section == "types":
        return literal(value)  # Another package's type is not loaded, and may be an enum.
    if isinstance(shape, Named) and (named := plan.index.definition(shape)) and is_of_type(value, named.type):
        found = (name for name, member in enum_members(named).items() if member.value == value)
        return next((f"{plan.entry(shape).identifier}.{name}" for name in found), None)
    return None


def _is_published(plan: Plan, shape: Shape, value: Scalar | None) -> bool:
    """Whether purvey puts this default or constant in a schema. It leaves out those that SDK generators garble."""
    named = plan.index.definition(shape)
    kind = named.type if named else str(shape)
    if not is_of_type(value, kind):
        return False
    if isinstance(value, str):
        return value.isprintable() and not re.search(r"['\\]", value)
    return value is not None and (int(value) in INT32 if kind == "integer" else math.isfinite(value))
