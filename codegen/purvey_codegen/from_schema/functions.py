"""Writes functions and methods."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from purvey_codegen.from_schema.catalog import Entry
from purvey_codegen.from_schema.fields import Field, read_fields
from purvey_codegen.from_schema.hints import Hints, Style
from purvey_codegen.from_schema.names import RESERVED, Namespace, camel, pascal, snake
from purvey_codegen.from_schema.plan import Plan, Use
from purvey_codegen.from_schema.text import INDENT, call
from purvey_codegen.from_schema.unit import MODEL_ATTRIBUTES, Lines, Unit
from purvey_schema.findings import Place
from purvey_schema.index import groups_of
from purvey_schema.model import Function, Resource
from purvey_schema.names import python_name
from purvey_schema.shapes import Shape, levels

# purvey reads a docstring section with one of these headings as the descriptions of the parameters.
_SECTION = re.compile(r"^(?:(?:Args|Arguments|Parameters):$|Parameters\n-{3}|:param )", re.MULTILINE)
_SELF = "__self__"


def write_function(plan: Plan, entry: Entry, function: Function) -> Unit:
    unit = Unit(plan, entry, "function", camel(entry.identifier), {"deprecated": function.deprecation_message})
    arguments = _arguments(unit, entry.place, function, Style({Use.ARGUMENT}, insisted={"opts"}))
    result = _result(unit, entry.place, function, pascal(entry.identifier))
    doc = unit.describe(function.description, misread=bool(_SECTION.search(function.description.strip())))
    unit.definition = unit.stub(entry.identifier, arguments, result, doc, indent="")
    return unit


def write_methods(unit: Unit, owner: Resource, outputs: Iterable[Field], taken: Iterable[str]) -> Iterator[Lines]:
    """Writes the methods of a resource or provider. `taken` lists the attribute names that its class already has."""
    plan, entry = unit.plan, unit.entry
    wires = Namespace(["id", "urn", "get", "getProvider", *(it.wire for it in outputs)], python_name)
    names = Namespace({*RESERVED, "method", "tuple", *taken})
    if unit.kind == "component":
        style = Style({Use.COMPONENT_INPUT}, reserved={"self"}, after=_SELF)
    else:
        style = Style({Use.QUERY}, reserved={"self", "id", "state"}, after=_SELF)
    for key, token in owner.methods.items():
        function, place = plan.index.package.functions.get(token), ("functions", token)
        if function is None:
            plan.losses.add((*entry.place, "methods", key), "dropped: there is no such function")
            continue
        wire = wires.claim(key if re.fullmatch(r"[A-Za-z]\w*", key, re.ASCII) else camel(snake(key)))
        if wire != key:
            plan.losses.renamed((*entry.place, "methods", key), wire, "generated SDKs cannot call it by this name")
        if token != f"{entry.token}/{wire}":
            plan.losses.add((*entry.place, "methods", key), f"its function is now {entry.token}/{wire}")
            plan.losses.renamed(place, f"{entry.token}/{wire}", "a method's token follows from its resource's")
        _check_receiver(plan, entry, place, function)
        name = names.identifier(snake(wire))
        arguments = _arguments(unit, place, function, style)
        result = _result(
            unit, place, function, pascal(wire) if unit.kind == "config" else entry.identifier + pascal(wire)
        )
        doc = unit.docstring(
            place, function.description, INDENT * 2, misread=bool(_SECTION.search(function.description.strip()))
        )
        decorator = call("@method", name=camel(name) != wire and wire, deprecated=function.deprecation_message)
        yield [INDENT + decorator.removesuffix("()"), *unit.stub(name, ["self", *arguments], result, doc)]


def _check_receiver(plan: Plan, owner: Entry, place: Place, function: Function) -> None:
    group = groups_of(place, function)[0]
    spec = group.properties.get(_SELF)
    usual = spec and spec.model_fields_set <= {"ref", "type"} and _SELF in group.required
    if not (spec and usual and str(plan.index.shape(spec)) == f"resource {owner.token}"):
        plan.losses.add((*group.place, _SELF), "became a required reference to the resource, with no other settings")


def _arguments(unit: Unit, place: Place, function: Function, style: Style) -> list[str]:
    losses, group = unit.plan.losses, groups_of(place, function)[0]
    losses.unsupported(place, function, "isOverlay", "overlaySupportedLanguages", "language", "multiArgumentInputs")
    if not function.plain:
        losses.add((*place, "plain"), "dropped: SDKs get both the direct form and the Output form of the function")
    if function.inputs:
        losses.unsupported((*place, "inputs"), function.inputs, "description", "language", "plain")
        if unit.kind != "function" and not function.inputs.properties:
            losses.add((*place, "inputs"), f"added the input {_SELF}, which every method takes")
    if unit.kind != "function":
        properties = {name: spec for name, spec in group.properties.items() if name != _SELF}
        group = replace(group, properties=properties, required=[name for name in group.required if name != _SELF])
    return keywords(read_fields(unit.plan, group, style))


def keywords(fields: Sequence[Field]) -> list[str]:
    """Keyword-only parameters, so that one without a default may follow one with a default."""
    return ["*", *(it.declaration(described=True) for it in fields)] if fields else []


def _result(unit: Unit, place: Place, function: Function, stem: str) -> str:
    plan, outputs, at = unit.plan, function.outputs, (*place, "outputs")
    if outputs is None:
        return "None"
    lose, component = partial(plan.losses.add, at), unit.kind == "component"
    style = Style({Use.COMPONENT_OUTPUT if component else Use.OUTPUT}, "Input" * component, MODEL_ATTRIBUTES)
    returned = plan.index.returned(function)
    plan.losses.unsupported(at, outputs, "language", *(() if outputs.properties else ["description"]))
    if returned is None:
        if outputs.plain:
            lose("no longer plain: a component's method can ask for that with @method(plain=True)")
        if not outputs.properties:
            return "None"
        fields = read_fields(plan, groups_of(place, function)[1], style)
        return unit.model(f"{stem}Result", fields, unit.docstring(at, outputs.description))
    shape = plan.expressible(replace(returned, plain=False), lose)
    hint, named = Hints(plan, style, lose).of(shape), plan.index.definition(shape)
    if named and named.type == "object":
        lose(f"has the properties of {shape} in place of a reference to it")
    elif not _stays_bare(unit, function, shape):
        lose("became an object with the property `result`, since generated SDKs cannot return it directly")
        return f"Output[{hint}]" if component and not returned.plain else hint
    elif returned.plain and not component:
        lose("no longer plain: a result is plain only if it is a single value from a component's method")
    return hint


def _stays_bare(unit: Unit, function: Function, shape: Shape) -> bool:
    """Whether purvey returns this value as it is, instead of wrapping it in an object with the property `result`."""
    if unit.kind == "function":
        return bool(function.inputs and function.inputs.properties)
    objects = any(named and named.type == "object" for named in map(unit.plan.index.definition, levels(shape)))
    return unit.kind == "component" and bool(function.outputs and function.outputs.plain) and not objects
