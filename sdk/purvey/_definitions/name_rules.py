"""Reports the names that Pulumi, its generated SDKs or purvey cannot accept."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from purvey._definitions.model import ComponentResource, Config, CustomResource, Use
from purvey._types.markers import Role
from purvey._types.shapes import Field, Record, RecordType
from purvey._types.source import Problems
from purvey_schema.names import python_name

ENGINE_CONFIG_KEYS = frozenset({"version", "pluginDownloadURL", "pluginChecksums"})

_RESERVED = {
    Role.INPUT: {"id", "urn"},
    Role.COMPONENT_INPUT: {"urn"},
    Role.OUTPUT: {"id", "urn"},
    Role.COMPONENT_OUTPUT: {"urn"},
    Role.CONFIG: ENGINE_CONFIG_KEYS,
    Role.ARGUMENT: {"opts"},
}
_COMPONENT_ATTRIBUTES = frozenset({"context", "construct", "new", "get_provider", "register_outputs"})
_RESOURCE_MEMBERS = frozenset({"id", "urn", "get", "getProvider"})
_RENAME = "rename it, or give it another schema name with Field(alias=...)"


def check_fields(record: RecordType, problems: Problems) -> None:
    seen: dict[str, Field] = {}
    for field in record.fields:
        wire = field.wire
        other = seen.setdefault(python_name(wire), field)
        if other is not field:
            message = f"{wire!r} and the name of {other.name} become the same in generated SDKs"
        elif wire == "pulumi" or wire.startswith("__"):
            message = f"Pulumi reserves the name {wire!r}"
        elif not wire.isprintable() or re.search(r"\s", wire) or not re.search("[A-Za-z]", wire):
            message = f"{wire!r} is no valid property name, because a name needs an ASCII letter and no spaces"
        else:
            continue
        problems.add(field.member.owner, field.name, f"{message}; {_RENAME}")


def check_top_level(use: Use, problems: Problems) -> None:
    for field in use.shape.type.fields if use.inline and isinstance(use.shape, Record) else ():
        wire, owner = field.wire, field.member.owner
        if use.is_method:
            if use.role is not Role.RESULT and wire < "__self__":
                message = "generated SDKs cannot call a method with an argument that starts with a capital or digit"
                problems.add(owner, field.name, f"{message}; {_RENAME}")
        elif use.role is Role.OUTPUT and field.name == "id":
            continue
        elif wire in _RESERVED.get(use.role, ()) and not use.classic:
            # Outside config the engine accepts these names. So an author who needs one can choose it with an alias.
            if field.member.alias is None or use.role is Role.CONFIG:
                problems.add(owner, field.name, f"Pulumi reserves the name {wire!r} for {use.role.value}; {_RENAME}")
        elif field.name == "opts" and use.role in (Role.INPUT, Role.COMPONENT_INPUT):
            problems.add(owner, field.name, "`.new` takes the resource's options under this name; call it `opts_`")
        elif use.role is Role.COMPONENT_OUTPUT and not use.classic and field.name in _COMPONENT_ATTRIBUTES:
            problems.add(owner, field.name, f"Component has an attribute of this name; call it `{field.name}_`")


def check_methods(definitions: Iterable[CustomResource | ComponentResource | Config], problems: Problems) -> None:
    for definition in definitions:
        outputs = definition.shape if isinstance(definition, Config) else definition.outputs
        taken = {python_name(name) for name in (*outputs.type.by_wire, *_RESOURCE_MEMBERS)}
        for method in definition.methods:
            if python_name(method.name) in taken or not re.fullmatch(r"[A-Za-z]\w*", method.name, re.ASCII):
                reason = (
                    "an output, another method or Pulumi itself has that name"
                    if python_name(method.name) in taken
                    else "a name has to start with a letter and use only letters, digits and '_'"
                )
                message = f"generated SDKs cannot call a method named {method.name!r}, because {reason}"
                problems.add(method.function, None, f"{message}; choose another with @method(name=...)")
            taken.add(python_name(method.name))


def check_modules(tokens: Mapping[Any, str], module_format: object, problems: Problems) -> None:
    """Reports module names that Pulumi refuses.

    With a `module_format`, an SDK's modules differ from those in the tokens, so this is left to `purvey check`.
    """
    modules = {token.split(":")[1].lower() for token in tokens.values()}
    for target, token in tokens.items() if not module_format else ():
        _, module, name = token.lower().split(":")
        if module.startswith("index/"):
            problems.add(target, None, "no module can lie below `index`, which is the root; drop 'index/' from module=")
        elif name != "index" and (name if module == "index" else f"{module}/{name}") in modules:
            message = "a module has the same name as this member, which Pulumi refuses; change name= or that module="
            problems.add(target, None, message)
