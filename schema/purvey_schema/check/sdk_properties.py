"""Warns of properties that Pulumi accepts, but that break a generated SDK."""

import re
from collections.abc import Iterator

from purvey_schema.check.keywords import JAVASCRIPT
from purvey_schema.findings import Finding, warning
from purvey_schema.index import Group, Index, Role
from purvey_schema.model import Property
from purvey_schema.names import python_name

_PYTHON_CLASHES: dict[Role, tuple[str, ...]] = {
    "input": ("resource_name", "opts"),
    "argument": ("opts", "dict"),
    "result": ("list", "dict", "str"),
}


def findings(index: Index) -> Iterator[Finding]:
    for group in index.groups:
        for name, spec in group.properties.items():
            for message in (*_name_problems(group, name), *_value_problems(group, name, spec)):
                yield warning((*group.place, name), message)


def _name_problems(group: Group, name: str) -> Iterator[str]:
    if not name.replace("$", "_").isidentifier():
        languages = "Node and Go SDKs" if re.search("[./@]", name) else "Node SDK"
        yield f"the name is not an identifier, which breaks the {languages}"
    if name.startswith("__") and (name != "__self__" or group.role != "argument"):
        yield "the engine treats names that start with __ as its own"
    if group.role in _PYTHON_CLASHES and python_name(name) in _PYTHON_CLASHES[group.role]:
        yield f"the Python SDK already uses the name {python_name(name)} here"
    if group.role == "input" and name in ("id", "urn"):
        yield f"the Node SDK never sends an input called {name}"
    if group.role == "config" and name == "version":
        yield "the engine keeps the plugin's version under this name"
    if group.role == "config" and name in JAVASCRIPT:
        yield "the name is a reserved word, which breaks the Node SDK"


def _value_problems(group: Group, name: str, spec: Property) -> Iterator[str]:
    for key, value in (("default", spec.default), ("const", spec.const)):
        if isinstance(value, str) and re.search(r"['\\\n]", value):
            yield f"the Python SDK does not escape the quote, backslash or line break in this {key}"
    if group.role == "input" and spec.default is not None and spec.const is None and name in group.required:
        yield "the Node SDK demands a required input even though it has a default; make it optional"
    if "*/" in spec.deprecation_message:
        yield "*/ in a deprecation message ends a comment in the Node SDK"
