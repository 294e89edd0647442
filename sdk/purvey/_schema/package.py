"""Writes the whole package schema."""

import base64
from collections.abc import Mapping
from typing import Any

from purvey._definitions.catalog import Catalog
from purvey._definitions.model import ComponentResource, Config, CustomResource, Function, Returns
from purvey._schema import docstrings, rules
from purvey._schema.types import RULES, Json, TypeWriter, compact, is_secret, required
from purvey._types.markers import Role
from purvey._types.shapes import Record

_LANGUAGES: Mapping[str, Json] = {
    "csharp": {},
    # `disableObjectDefaults` is set because Go's generated code for nested defaults does not compile for a required
    # plain object. The provider applies those defaults anyway.
    "go": {"disableObjectDefaults": True, "generateResourceContainerTypes": True},
    "java": {},
    "nodejs": {},
    "python": {"pyproject": {"enabled": True}},
}


def write_schema(package: Catalog) -> Json:
    metadata, whole = package.metadata, package.whole()
    writer = TypeWriter(whole, set())
    resources = {
        token: _resource(found, writer) if isinstance(found, CustomResource) else _component(found, writer)
        for token, found in whole.resources.items()
    }
    functions = {token: _function(function, writer) for token, function in whole.functions.items()}
    sections = _config(package.config, writer) if package.config else {}
    for name, members in ("types", writer.named_types()), ("resources", resources), ("functions", functions):
        sections[name] = dict(sorted(members.items()))
    # Without `respectSchemaVersion`, a generated SDK lacks the package's version and asks for no plugin version.
    language = {
        name: {"respectSchemaVersion": True, **_LANGUAGES.get(name, {}), **metadata.language.get(name, {})}
        for name in sorted({*_LANGUAGES, *metadata.language})
    }
    language["purvey"] = {"format": 1, **_take_rules(sections)}
    head = {"name": metadata.name, "version": metadata.version, **metadata.fields}
    if metadata.base:
        base = {"name": metadata.base.name, "version": metadata.base.version}
        head["parameterization"] = {"baseProvider": base, "parameter": base64.b64encode(metadata.parameter).decode()}
    return compact(head | {"dependencies": writer.dependencies(), "language": language} | sections)


def _take_rules(written: Json) -> Json:
    """Takes the rules out of a part of the schema, and returns them under the same keys."""
    found = {key: _take_rules(item) for key, item in written.items() if type(item) is dict and key != RULES}
    return {**written.pop(RULES, {}), **compact(found)}


def _config(config: Config, writer: TypeWriter) -> Json:
    inputs = writer.fields(config.shape.type.fields, Role.CONFIG)
    # The engine reports a provider's inputs as its outputs, but Pulumi's schema loader drops every provider output that
    # is not a string. So only the string fields are listed as outputs.
    strings = [field for field in config.shape.type.settable.values() if getattr(field.shape, "type", "") == "string"]
    provider = {
        "description": docstrings.of_class(config.cls),
        "type": "object",
        "inputProperties": inputs["properties"],
        "requiredInputs": inputs.get("required"),
        "properties": writer.properties(strings, Role.OUTPUT),
        "required": required(strings, Role.CONFIG),
        "methods": {method.name: method.token for method in config.methods},
    }
    # `defaults` is the schema's word for the required variables.
    settings = writer.for_config().fields(config.shape.type.fields, Role.CONFIG)
    variables = {"variables": settings["properties"], "defaults": settings.get("required")}
    return {"config": compact(variables), "provider": compact(provider)}


def _declared(definition: CustomResource | ComponentResource, inputs: Json, outputs: Json) -> Json:
    return compact(
        {
            "description": docstrings.of_class(definition.cls),
            "deprecationMessage": definition.deprecated,
            "type": "object",
            "isComponent": isinstance(definition, ComponentResource),
            "inputProperties": inputs["properties"],
            "requiredInputs": inputs.get("required"),
            **outputs,
            "aliases": [{"type": alias} for alias in definition.aliases],
            "methods": {method.name: method.token for method in definition.methods},
        }
    )


def _resource(resource: CustomResource, writer: TypeWriter) -> Json:
    state = [field for field in resource.outputs.type.public if field.name != "id"]
    outputs = writer.fields(state, Role.OUTPUT)
    for field in state:
        twin = resource.inputs.type.twin(field)
        if twin and is_secret(twin.shape):
            for name in field.names:
                outputs["properties"][name]["secret"] = True
    written = _declared(resource, writer.fields(resource.inputs.type.fields, Role.INPUT), outputs)
    written |= compact({"description": docstrings.of_resource(resource)})
    written[RULES] = rules.of_resource(resource) | rules.of_record(resource.outputs.type)
    for name in (name for field in resource.id_inputs if field for name in field.names):
        written["inputProperties"][name]["willReplaceOnChanges"] = True
    for key, extra in (("stateInputs", resource.lookup), ("listInputs", resource.filters)):
        if extra:
            written[key] = {"type": "object"} | compact(writer.fields(extra.type.fields, Role.METHOD_ARGUMENT))
    if resource.lookup:
        written["stateInputs"] |= compact({"description": docstrings.of_class(resource.lookup.type.cls)})
    return written


def _component(component: ComponentResource, writer: TypeWriter) -> Json:
    inputs = writer.fields(component.inputs.type.fields, Role.COMPONENT_INPUT)
    return _declared(component, inputs, writer.fields(component.outputs.type.fields, Role.COMPONENT_OUTPUT))


def _function(function: Function, writer: TypeWriter) -> Json:
    inputs = writer.fields(function.arguments.type.fields, function.role)
    given = vars(function.function).get("__purvey_description__")
    if function.owner:
        inputs["properties"] = {"__self__": writer.ref("resources", function.owner), **inputs["properties"]}
        inputs["required"] = ["__self__", *inputs.get("required", ())]
    return compact(
        {
            "description": docstrings.of_function(function.function)[0] if given is None else given.strip(),
            "deprecationMessage": function.deprecated,
            "inputs": inputs["properties"] and {"type": "object", **inputs},
            "outputs": _outputs(function, writer),
        }
    )


def _outputs(function: Function, writer: TypeWriter) -> Any:
    result = function.result
    if result is None:
        return None
    if isinstance(result, Record):
        written = writer.fields(result.type.fields, Role.RESULT)
        for entry in written["properties"].values() if result.secret else ():
            entry["secret"] = True
        if result.nullable:
            written.pop("required", None)
        head = compact({"description": docstrings.of_class(result.type.cls), "type": "object", "plain": function.plain})
        # An object with no properties would be read as a map of strings.
        return written["properties"] and head | written
    value = writer.reference(result, Role.RESULT)
    if function.returns is Returns.BARE:
        return value | compact({"plain": bool(function.owner)})
    key = Returns.BOXED.value
    boxed = {
        "properties": {key: value | compact({"secret": is_secret(result)})},
        "required": not result.nullable and [key],
    }
    return {"type": "object"} | compact(boxed)
