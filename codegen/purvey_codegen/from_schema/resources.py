"""Writes custom resources and components."""

from dataclasses import replace

from purvey_codegen.from_schema.catalog import Entry
from purvey_codegen.from_schema.fields import Field, read_fields
from purvey_codegen.from_schema.functions import keywords, write_methods
from purvey_codegen.from_schema.hints import Style
from purvey_codegen.from_schema.plan import Plan, Use
from purvey_codegen.from_schema.unit import MODEL_ATTRIBUTES, Lines, Unit
from purvey_schema.index import Group, groups_of
from purvey_schema.model import Resource
from purvey_schema.names import python_name

_ENGINE = frozenset({"id", "urn"})
_MODEL = MODEL_ATTRIBUTES | {"id", "opts"}
_RESOURCE = {"check", "context", "create", "delete", "diff", "list_ids", "new", "preview", "read", "update"}
_COMPONENT = frozenset(
    {"construct", "context", "get_provider", "method", "new", "register_outputs", "urn"}
    | {"pulumi_resource_name", "pulumi_resource_type", "translate_input_property", "translate_output_property"}
)
_ID = Field("id", "id", "str", optional=False, default=None, markers=(), alias="", deprecated="", description="")
"""A schema does not say what an ID is made of. With the whole ID in one field, any ID in a stack stays as it is."""


def write_resource(plan: Plan, entry: Entry, resource: Resource) -> Unit:
    aliases = [alias for alias in resource.alias_tokens if alias.count(":") == 2]
    if len(aliases) < len(resource.aliases):
        plan.losses.add((*entry.place, "aliases"), "dropped the aliases that are not type tokens")
    options = {"aliases": aliases, "deprecated": resource.deprecation_message}
    unit = Unit(plan, entry, "component" if resource.is_component else "resource", options=options)
    keys = ["isOverlay", "overlaySupportedLanguages", "language", "plain", "plainInputs"]
    plan.losses.unsupported(entry.place, resource, *keys, *(["stateInputs", "listInputs"] * resource.is_component))
    (_component if resource.is_component else _custom)(unit, resource)
    return unit


def _component(unit: Unit, resource: Resource) -> None:
    plan, name = unit.plan, unit.entry.identifier
    takes, gives, *_ = groups_of(unit.entry.place, resource)
    args = unit.model(f"{name}Args", read_fields(plan, takes, Style({Use.COMPONENT_INPUT}, "", _MODEL, _ENGINE)))
    outputs = read_fields(plan, gives, Style({Use.COMPONENT_OUTPUT}, "Output", _COMPONENT, _ENGINE))
    methods = list(write_methods(unit, resource, outputs, {*_COMPONENT, *(it.name for it in outputs)}))
    construct = unit.stub("construct", ["self", f"args: {args}"], "None")
    doc = unit.describe(resource.description)
    unit.definition = unit.cls(name, f"Component[{args}]", doc, unit.attributes(outputs), construct, *methods)


def _custom(unit: Unit, resource: Resource) -> None:
    plan, place, name = unit.plan, unit.entry.place, unit.entry.identifier
    takes, gives, lookup, filters = groups_of(place, resource)
    inputs = read_fields(plan, takes, Style({Use.INPUT}, "", _MODEL, _ENGINE))
    outputs = read_fields(plan, gives, Style({Use.OUTPUT}, "", _MODEL, _ENGINE))
    _check_secrets(plan, takes, inputs, gives, outputs)
    # The state's `id` would clash with an output such as `ID`, and would make an input `id` a part of the ID.
    if all(python_name(it.wire) != "id" for it in (*inputs, *outputs)):
        outputs, unit.options["id"] = [_ID, *outputs], "{id}"
    args, state = _models(unit, inputs, outputs)
    if spec := resource.state_inputs:
        plan.losses.unsupported((*place, "stateInputs"), spec, "language", "plain")
        fields = read_fields(plan, lookup, Style({Use.QUERY}, reserved=MODEL_ATTRIBUTES))
        doc = unit.docstring((*place, "stateInputs"), spec.description)
        unit.references["lookup"] = unit.model(f"{name}Lookup", fields, doc)
    handlers = _handlers(unit, args, state)
    if spec := resource.list_inputs:
        plan.losses.unsupported((*place, "listInputs"), spec, "description", "language", "plain")
        for key in filters.required:
            plan.losses.add((*filters.place, key), "no longer required: every filter has a default")
        fields = read_fields(plan, replace(filters, required=()), Style({Use.QUERY}, reserved={"self"}))
        handlers.append(unit.stub("list_ids", ["self", *keywords(fields)], "Iterable[str]"))
    handlers += write_methods(unit, resource, outputs, _RESOURCE)
    unit.definition = unit.cls(name, f"Resource[{args}, {state}]", unit.describe(resource.description), *handlers)


def _handlers(unit: Unit, args: str, state: str) -> list[Lines]:
    return [
        unit.stub("create", ["self", f"args: {args}"], state if "id" in unit.options else f"tuple[str, {state}]"),
        unit.stub("read", ["self", "id: str", f"state: {state} | None"], f"{state} | None"),
        unit.stub("update", ["self", "id: str", f"args: {args}", f"state: {state}"], state),
        unit.stub("delete", ["self", "id: str", f"state: {state}"], "None"),
    ]


def _models(unit: Unit, inputs: list[Field], outputs: list[Field]) -> tuple[str, str]:
    """Writes the args and state classes, and returns their names. A field that they share is declared once."""
    name, kept = unit.entry.identifier, {it.name: it for it in outputs}
    shared = {it.name: it for it in inputs if it.name in kept and _serves_as(it, kept[it.name])}
    own = [it for it in outputs if it.name not in shared]
    if all(it.name in kept and _narrows(kept[it.name], it) for it in inputs):
        args = unit.model(f"{name}Args", inputs)
        return args, unit.model(f"{name}State", own, base=args)
    # The state lacks an input or gives it another type, so it cannot inherit from the args. Both inherit the shared
    # fields from a third class.
    base = unit.model(f"{name}Common", list(shared.values())) if shared else "Model"
    args = unit.model(f"{name}Args", [it for it in inputs if it.name not in shared], base=base)
    return args, unit.model(f"{name}State", own, base=base)


def _serves_as(given: Field, output: Field) -> bool:
    """Whether the state class can inherit the input `given`, and still have `output` in the schema.

    The two fields may differ in three ways. The schema shows no default on an output, it shows no `Replace` on an
    output, and an output is secret whenever its input is.
    """
    markers = tuple(it for it in given.markers if it != "Replace()")
    same_type = given.type in (output.type, f"Secret[{output.type}]")
    return same_type and output == replace(given, type=output.type, default=output.default, markers=markers)


def _narrows(output: Field, given: Field) -> bool:
    """Whether a subclass may declare `output` in place of `given`."""
    same_type = given.type in (output.type, f"Secret[{output.type}]")
    same_type = same_type or output.type == f"Secret[{given.type}]"
    return same_type and output.wire == given.wire and output.optional <= given.optional


def _check_secrets(plan: Plan, takes: Group, inputs: list[Field], gives: Group, outputs: list[Field]) -> None:
    secret = [it for it, spec in zip(inputs, takes.properties.values(), strict=True) if spec.secret]
    names, wires = {it.name for it in secret}, {it.wire for it in secret}
    for it, (key, spec) in zip(outputs, gives.properties.items(), strict=True):
        if not spec.secret and (it.name in names or it.wire in wires):
            plan.losses.add((*gives.place, key, "secret"), "now secret, like the input of the same name")
