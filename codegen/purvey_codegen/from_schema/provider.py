"""Writes the `Provider(...)` call, and the one class behind both the `provider` and the `config` section."""

import re
from typing import Any

from purvey_codegen.from_schema.catalog import Entry
from purvey_codegen.from_schema.fields import Field, read_field, wire_names
from purvey_codegen.from_schema.functions import write_methods
from purvey_codegen.from_schema.hints import Style
from purvey_codegen.from_schema.names import RESERVED, Namespace
from purvey_codegen.from_schema.plan import Plan, Use
from purvey_codegen.from_schema.text import call, string
from purvey_codegen.from_schema.twins import same_property
from purvey_codegen.from_schema.unit import MODEL_ATTRIBUTES, Unit
from purvey_schema.findings import quoted
from purvey_schema.index import Group, groups_of
from purvey_schema.refs import PROVIDERS, SEMVER
from purvey_schema.shapes import levels

_SAME_NAME = (
    *("display_name", "description", "keywords", "homepage", "license", "attribution", "repository", "publisher"),
    *("logo_url", "plugin_download_url"),
)
_UNSUPPORTED = (
    *("configurationDocsUrl", "validateCredentialsOnNew", "allowedPackageNames", "parameterization"),
    "extensionParameterization",
)
# purvey turns these generator options on by default. The values here turn them off, as they are in a schema that does
# not set them.
_OFF: dict[str, dict[str, Any]] = {
    "csharp": {},
    "go": {"disableObjectDefaults": False, "generateResourceContainerTypes": False},
    "java": {},
    "nodejs": {},
    "python": {"pyproject": {}},
}
_STYLE = Style({Use.CONFIG}, refused={"version", "pluginDownloadURL", "pluginChecksums"})
_TAKEN = MODEL_ATTRIBUTES | {"method"}


def provider_call(plan: Plan) -> str:
    package, losses, name = plan.index.package, plan.losses, plan.catalog.package
    losses.unsupported((), package, *_UNSUPPORTED)
    losses.unsupported(("meta",), package.meta, "supportPack")
    if name != package.name:
        losses.add(("name",), f"became {quoted(name)}: purvey cannot use this name")
    options: dict[str, Any] = {}
    for key, pattern in (("version", f"v?{SEMVER}"), ("namespace", "[a-z][a-z0-9]*(-[a-z0-9]+)*")):
        if re.fullmatch(pattern, value := getattr(package, key)):
            options[key] = value
        elif value:
            losses.add((key,), "dropped: it is not valid")
    options |= {key: getattr(package, key) for key in _SAME_NAME}
    return call("Provider", string(name), **options, module_format=package.meta.module_format, language=_language(plan))


def _language(plan: Plan) -> dict[str, dict[str, Any]]:
    given, blocks = plan.index.package.language, {}
    for language in sorted({*given, *_OFF} - {"purvey"}):  # purvey writes that entry itself.
        block = given.get(language) or {}
        if not isinstance(block, dict):
            plan.losses.add(("language", language), "dropped: it is not an object")
            block = {}
        off = {"respectSchemaVersion": False, **_OFF.get(language, {})}
        blocks[language] = block | {option: value for option, value in off.items() if option not in block}
    return blocks


def write_config(plan: Plan) -> Unit | None:
    index, provider = plan.index, plan.index.provider
    keys = ["isOverlay", "overlaySupportedLanguages", "language", "plain", "plainInputs", "stateInputs", "listInputs"]
    plan.losses.unsupported(("provider",), provider, *keys, "aliases", "deprecationMessage", "isComponent")
    plan.losses.unsupported(("config",), index.package.config)
    inputs, outputs, *_ = groups_of(("provider",), provider)
    outputs = index.exposed(outputs)
    for key in (key for key in outputs.properties if key not in plan.settings):
        plan.losses.add((*outputs.place, key), "dropped: every output of a provider must also be one of its inputs")
    if not (plan.settings or provider.methods or provider.description):
        return None
    names = Namespace(RESERVED | _TAKEN)
    wires = wire_names(plan.settings, _STYLE)
    fields = [_setting(plan, inputs, outputs, key, wires[key], names) for key in plan.settings]
    entry = Entry(("provider",), PROVIDERS + plan.catalog.package, plan.catalog.config_class, "")
    unit = Unit(plan, entry, "config")
    methods = list(write_methods(unit, provider, fields, {*_TAKEN, *(it.name for it in fields)}))
    doc = unit.describe(provider.description)
    unit.definition = unit.cls(entry.identifier, "Model", doc, unit.attributes(fields), *methods)
    return unit


def _setting(plan: Plan, inputs: Group, outputs: Group, key: str, wire: str, names: Namespace) -> Field:
    index, losses, spec = plan.index, plan.losses, plan.settings[key]
    source, other = (inputs, index.config) if key in inputs.properties else (index.config, inputs)
    place, required, start = (*source.place, key), key in source.required, len(losses)
    # `Env` cannot be used on a field that has a `Replace` nested inside it, and only an object can have one.
    nested = any(named and not named.enum for named in map(index.definition, levels(index.shape(spec))))
    environment = spec.default_info.environment if spec.default_info and not nested else []
    field = read_field(plan, place, spec, required, _STYLE, wire, names, environment)
    altered = len(losses) > start

    twin = other.properties.get(key)
    if twin is None:
        losses.add((*other.place, wire), "added: one class declares both the provider's inputs and its config")
    elif same_property(index, spec, twin, plan.twins) and required == (key in other.required):
        losses.repeat(source.place, other.place, start)
    else:
        for name in dict.fromkeys([key, wire]):
            losses.add((*other.place, name), "changed to match the provider's input, since one field declares both")

    shape = plan.expressible(index.shape(spec), lambda _: None)
    named, output = index.definition(shape), outputs.properties.get(key)
    if (named.type if named else str(shape)) != "string":
        if output:
            losses.add((*outputs.place, key), "dropped: only a provider's string inputs are also its outputs")
    elif output is None:
        losses.add((*outputs.place, wire), "added: a provider's string inputs are also its outputs")
    else:
        derived = spec.model_copy(update={"default": None, "will_replace_on_changes": False})
        if altered or not same_property(index, derived, output, {}) or required != (key in outputs.required):
            for name in dict.fromkeys([key, wire]):
                losses.add((*outputs.place, name), "changed to match the provider's input, without its default")
    return field
