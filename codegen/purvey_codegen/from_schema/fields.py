"""Turns properties into the attributes of a class or the parameters of a function."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

from purvey_codegen.from_schema.hints import Hints, has_literal
from purvey_codegen.from_schema.names import RESERVED, Namespace, camel, snake
from purvey_codegen.from_schema.plan import Plan
from purvey_codegen.from_schema.style import Style
from purvey_codegen.from_schema.syntax import Expr, Labelled, Text, call, either, flat, subscript
from purvey_codegen.from_schema.values import default_of, is_published, typed
from purvey_schema.findings import Place
from purvey_schema.index import Group
from purvey_schema.model import Property
from purvey_schema.names import python_name
from purvey_schema.shapes import Shape


@dataclass(frozen=True, slots=True)
class Field:
    name: str
    wire: str
    type: Expr
    optional: bool
    """Whether it may be None."""
    default: Expr | None
    markers: tuple[Expr, ...]
    alias: str
    deprecated: str
    description: str

    def annotation(self, *, described: bool) -> Expr:
        """The field's annotation. With `described`, it includes the description, for a field that has no docstring."""
        hint = either(self.type, "None") if self.optional else self.type
        info = call("Field", alias=self.alias, deprecated=self.deprecated, description=described and self.description)
        extras = (*self.markers, info) if info.items else self.markers
        return subscript("Annotated", hint, *extras) if extras else hint

    def parameter(self) -> Expr:
        tail = "" if self.default is None else f" = {flat(self.default)}"
        return Labelled(f"{self.name}: ", self.annotation(described=True), tail)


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
    if spec.const is not None and not (constant and is_published(plan, shape, spec.const)):
        plan.losses.add((*place, "const"), "enforced, but not in the schema" if constant else _NO_CONSTANT)
    default = _default(plan, place, spec, shape, style, constant)
    if default and required:
        lose("no longer required, since it has a default")
    elif constant and not required:
        default = constant

    hint = Hints(plan, style, lose).of(shape, constant and subscript("Literal", constant))
    optional = not required and default is None
    if style.wrapper == "Output":
        hint, optional = either(hint, "None") if optional else hint, False
    hint = subscript(style.wrapper, hint) if style.wrapper else hint
    name = names.identifier(snake(wire))
    return Field(
        name=name,
        wire=wire,
        type=subscript("Secret", hint) if spec.secret else hint,
        optional=optional,
        default="None" if optional else default,
        markers=tuple(_markers(plan, place, spec, style, environment)),
        alias=wire if camel(name) != wire or wire in style.insisted else "",
        deprecated=spec.deprecation_message,
        description=spec.description.strip(),
    )


_NO_CONSTANT = "dropped: only a string, integer or boolean that is not an optional output can be a Literal"


def _default(
    plan: Plan, place: Place, spec: Property, shape: Shape, style: Style, constant: Expr | None
) -> Expr | None:
    if spec.default is None:
        return None
    default, at = default_of(plan, shape, spec.default), (*place, "default")
    if style.output or constant or default is None:
        reason = "the property has a const" if constant else "the default is not of the property's type"
        reason = "an output cannot have a default" if style.output else reason
        plan.losses.add(at, f"dropped: {reason}")
        return None
    if spec.secret or not is_published(plan, shape, spec.default):
        plan.losses.add(at, "applied by the provider, but not in the schema")
    return default


def _markers(plan: Plan, place: Place, spec: Property, style: Style, environment: Collection[str]) -> Iterator[Expr]:
    if environment:
        plan.losses.add(place, "the provider reads its environment variables, so SDKs know of no default for it")
        yield call("Env", *map(Text, environment))
    if spec.will_replace_on_changes and environment:
        plan.losses.add((*place, "willReplaceOnChanges"), "dropped: a value from the environment is never stored")
    elif spec.will_replace_on_changes and style.replaces:
        yield call("Replace")
    if spec.replace_on_changes:
        yield call("ReplaceOnChanges")
    language = {name: block for name, block in (spec.language or {}).items() if isinstance(block, dict)}
    for name in (spec.language or {}).keys() - language.keys():
        plan.losses.add((*place, "language", name), "dropped: it is not an object")
    noted = spec.will_replace_on_changes and not style.replaces
    if language or noted:
        yield call("Published", language=language, will_replace_on_changes=noted)
