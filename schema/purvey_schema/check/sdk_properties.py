"""Warns of properties that Pulumi accepts, but that break a generated SDK."""

import re
from collections.abc import Iterator

from purvey_schema.check.keywords import JAVASCRIPT
from purvey_schema.findings import Finding, warning
from purvey_schema.index import Group, Index, Role, member_name
from purvey_schema.model import Property
from purvey_schema.names import python_name

_PYTHON_CLASHES: dict[Role, tuple[str, ...]] = {
    "input": ("resource_name", "opts"),
    "argument": ("opts", "dict"),
    "result": ("list", "dict", "str"),
}


def findings(index: Index) -> Iterator[Finding]:
    for group in index.groups:
        owner = _csharp_class(index, group)
        for name, spec in group.properties.items():
            for message in (*_name_problems(group, name), *_value_problems(group, name, spec)):
                yield warning((*group.place, name), message)
            if owner and _csharp_name(name, spec) == owner:
                advice = "give the property another name there, under language.csharp.name"
                yield warning((*group.place, name), f"C# refuses a member named like its class, {owner}; {advice}")


def _csharp_class(index: Index, group: Group) -> str:
    """The name of the C# class that holds the group's properties, or "" if they are not outputs.

    Classes of inputs do not matter here, because their names have a suffix.
    """
    if group.place[0] == "provider":
        return "Provider" if group.role == "output" else ""
    token = str(group.place[1])
    holds_outputs = group.role == "output" or (group.role == "field" and "output" in index.directions.get(token, ()))
    return _title(member_name(token)) if holds_outputs else ""


def _csharp_name(name: str, spec: Property) -> object:
    options = (spec.language or {}).get("csharp")
    return (isinstance(options, dict) and options.get("name")) or _title(name)


def _title(name: str) -> str:
    return name[:1].upper() + name[1:]


def _name_problems(group: Group, name: str) -> Iterator[str]:
    if not name.replace("$", "_").isidentifier():
        languages = "Node and Go SDKs" if re.search("[./@]", name) else "Node SDK"
        yield f"the name is not an identifier, which breaks the {languages}"
    if name.startswith("__") and (name != "__self__" or group.role != "argument"):
        yield "the engine treats names that start with __ as its own; rename the property"
    if group.role in _PYTHON_CLASHES and python_name(name) in _PYTHON_CLASHES[group.role]:
        yield f"the Python SDK already uses the name {python_name(name)} here; rename the property"
    if group.role == "input" and name in ("id", "urn"):
        yield f"the Node SDK never sends an input called {name}; rename the property"
    if group.role == "config" and name == "version":
        yield "the engine keeps the plugin's version under this name; rename the variable"
    if group.role == "config" and name in JAVASCRIPT:
        yield "the name is a reserved word, which breaks the Node SDK; rename the variable"


def _value_problems(group: Group, name: str, spec: Property) -> Iterator[str]:
    for key, value in (("default", spec.default), ("const", spec.const)):
        if isinstance(value, str) and re.search(r"['\\\n]", value):
            yield f"the Python SDK does not escape the quote, backslash or line break in this {key}"
    if group.role == "input" and spec.default is not None and spec.const is None and name in group.required:
        yield "the Node SDK demands a required input even though it has a default; make it optional"
    yield from deprecation_problems(spec.deprecation_message)


def deprecation_problems(message: str) -> Iterator[str]:
    if "\\" in message:
        yield "the Python SDK does not escape a backslash in a deprecation message, which garbles it or breaks the SDK"
    if "*/" in message:
        yield "*/ in a deprecation message ends a comment in the Node SDK"
