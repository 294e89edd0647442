"""Warns of modules, resources, functions and enums that Pulumi accepts, but that break a generated SDK."""

import re
from collections.abc import Iterator

from purvey_schema.check.keywords import GO, JAVASCRIPT
from purvey_schema.check.sdk_properties import deprecation_problems
from purvey_schema.findings import Finding, Place, quoted, warning
from purvey_schema.index import Index, member_name
from purvey_schema.model import EnumValue, Function, NamedType, Resource
from purvey_schema.names import folded, python_name
from purvey_schema.shapes import Basic, Union

_DIGITS = ("Zero", "One", "Two", "Three", "Four", "Five", "Six", "Seven", "Eight", "Nine")
_SPELT_OUT = {"*": "Asterisk"} | {str(digit): word for digit, word in enumerate(_DIGITS)}


def findings(index: Index) -> Iterator[Finding]:
    modules: dict[str, Place] = {}
    types = {(index.module(token), member_name(token)): use for token, use in index.directions.items()}
    with_outputs = {module for (module, _), use in types.items() if "output" in use}
    for place, token, member in index.members():
        module, name = index.module(token), member_name(token)
        modules.setdefault(module, place)
        if isinstance(member, NamedType):
            yield from _enum(place, member)
            continue
        problems = list(_deprecation(member.deprecation_message))
        if len(place) > 1 and (name.lower() == "init" or (name.lower() == "doc" and not module)):
            problems.append(f"the name clashes with the Go SDK's own file {name.lower()}.go; choose another name")
        if module == "config" and index.config.properties:
            problems.append(
                "the Python SDK uses the module config for configuration, and does not export this member; "
                "move it to another module"
            )
        if isinstance(member, Resource):
            if name == "Outputs" and module in with_outputs:
                problems.append("the name clashes with the Python SDK's own file outputs.py; choose another name")
            if all("input" in types.get((module, name + suffix), ()) for suffix in ("", "Init")):
                problems.append(
                    f"the types {name} and {name}Init take both names that the Python SDK can give to this "
                    "resource's arguments; rename one of the types"
                )
        else:
            yield from _function(index, place, token, member)
        yield from (warning(place, problem) for problem in problems)
    yield from _modules(modules)


def _modules(first_members: dict[str, Place]) -> Iterator[Finding]:
    lowered: dict[str, str] = {}
    for module, place in first_members.items():
        if (other := lowered.setdefault(module.lower(), module)) != module:
            yield warning(place, f"the Python and Go SDKs merge the modules {quoted(module)} and {quoted(other)}")
        if module == "types":
            yield warning(place, "the Node SDK cannot be generated with a module called types; rename the module")
        if module.lower().rpartition("/")[2] in GO or "internal" in module.lower().split("/"):
            yield warning(place, f"Go programs cannot import a package for the module {quoted(module)}")


def _deprecation(message: str) -> Iterator[str]:
    if message.endswith('"'):
        yield 'a deprecation message that ends in " is a syntax error in the Python SDK'
    yield from deprecation_problems(message)


def _function(index: Index, place: Place, token: str, function: Function) -> Iterator[Finding]:
    returned, outputs = index.returned(function), function.outputs
    if token in index.method_owners:
        named = index.definition(returned)
        if outputs and returned and not outputs.plain and not (named and named.type == "object"):
            yield warning((*place, "outputs"), "SDKs drop a method's result unless it is an object or plain")
        if outputs and outputs.plain and index.package.parameterization:
            yield warning((*place, "outputs"), "a plain result fails in the Python SDK of a parameterized package")
    elif member_name(token) in JAVASCRIPT:
        yield warning(place, "the name is a reserved word, which breaks the Node SDK; rename the function")
    if outputs and outputs.properties == {}:
        yield warning((*place, "outputs"), "an object with no properties becomes a map of strings; leave outputs out")
    for name, spec in (outputs.properties or {}).items() if outputs else ():
        shape = index.shape(spec)
        if shape == Basic("Any") or isinstance(shape, Union):
            message = "the Python SDK raises TypeError for a result of this type unless its value is a map"
            yield warning((*place, "outputs", "properties", name), message)
    required = function.inputs.required if function.inputs else []
    after_optional = False
    for at, name in enumerate(function.multi_argument_inputs):
        where = (*place, "multiArgumentInputs", at)
        if name in JAVASCRIPT:
            yield warning(where, f"{quoted(name)} is a reserved word, which breaks the Node SDK")
        if after_optional and name in required:
            yield warning(where, "a required parameter after an optional one breaks the Node SDK")
        after_optional = after_optional or name not in required


def _is_numbered(stem: str, member: EnumValue, names: set[str]) -> bool:
    """Whether an enum member's name ends in a number only because the name `stem` was taken.

    That is not so when the number is part of the value, as with `api-v2` beside `api`.
    """
    own = re.sub("[^a-z0-9]", "", str(member.value).lower())
    return folded(stem) in names and own != folded(member.name)


def _enum(place: Place, named: NamedType) -> Iterator[Finding]:
    if named.type == "boolean":
        yield warning(place, "the Python SDK cannot be generated with a boolean enum; use a boolean instead")
        return
    first: dict[str, str] = {}
    names = {folded(member.name) for member in named.enum}
    for at, member in enumerate(named.enum):
        label = member.name or str(member.value)
        label = _SPELT_OUT.get(label, label)
        constant = re.sub("_+", "_", python_name(label)).upper()
        if not constant or (len(label) == 1 and label != "_" and not label.isalpha()):
            yield warning((*place, "enum", at), f"no constant can be named after {quoted(label)}; give it a name")
        elif constant in first:
            yield warning((*place, "enum", at), f"gets the same constant as {quoted(first[constant])}; give it a name")
        elif (numbered := re.fullmatch(rf"(.+)V{at + 1}X*", label)) and _is_numbered(numbered[1], member, names):
            yield warning(
                (*place, "enum", at),
                f"the name {quoted(label)} comes from the position of {quoted(member.value)}, so a value inserted "
                "before it could take the name; name the values with member_names=",
            )
        first.setdefault(constant, label)
