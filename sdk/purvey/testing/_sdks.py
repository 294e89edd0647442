"""Finds out what the imported SDKs of other packages know about a token, so that a stub can be checked against it."""

import difflib
import importlib
import inspect
import re
import sys
import types
import typing
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from purvey._errors import suggestion
from purvey._types import sdks
from purvey._values.model import SecretValue, Value
from purvey._values.walk import child, entries

TOKEN = re.compile(r"[\w-]+:([^:\s]*:)?[^:\s]+")


class Member(NamedTuple):
    """A resource or function of an SDK."""

    token: str
    outputs: type | None
    """The resource's class, or the class of the function's result."""


def short(token: str) -> str:
    """The form that the CLI prints, such as `aws:s3:Bucket` for `aws:s3/bucket:Bucket`."""
    package, *middle, name = token.split(":") if ":" in token else ("", token)
    module, _, last = "".join(middle).rpartition("/")
    return f"{package}:{(module if module and last.lower() == name.lower() else ''.join(middle)) or 'index'}:{name}"


def is_slip(written: str, token: str) -> bool:
    """Whether `written` is one slip of the keyboard away from either form of `token`."""

    def near(one: str, other: str) -> bool:
        if abs(len(one) - len(other)) > 1:
            return False
        common = sum(block.size for block in difflib.SequenceMatcher(None, one, other).get_matching_blocks())
        return max(len(one), len(other)) - common <= 1

    return near(written.lower(), token.lower()) or near(short(written).lower(), short(token).lower())


def member_of(target: Any) -> Member | None:
    """The member that an SDK's resource class or function stands for."""
    if sdks.is_pulumi(target, "Resource"):
        # Older SDKs have the token only in the code that registers the resource.
        written = [token for name in ("_internal_init", "__init__") for token in _tokens(vars(target).get(name))]
        token = sdks.own_token(target) or next((t for t in written if t.endswith(f":{target.__name__}")), None)
        return Member(token, target) if token else None
    for token in _tokens(target):
        used = (target.__globals__.get(name) for name in target.__code__.co_names)
        return Member(token, next((cls for cls in used if sdks.is_sdk_object(cls)), None))
    return None


def _tokens(function: Any) -> list[str]:
    constants = function.__code__.co_consts if inspect.isfunction(function) else ()
    return [text for text in constants if type(text) is str and text.count(":") == 2 and TOKEN.fullmatch(text)]


def _registered() -> Iterator[tuple[str, str, str]]:
    """The token, Python module and class name of each resource of the imported SDKs, loaded or not."""
    registry = getattr(sys.modules.get("pulumi.runtime.rpc"), "_RESOURCE_MODULES", {})
    for modules in list(registry.values()):
        for info in filter(None, (getattr(module, "mod_info", None) for module in modules)):
            yield from ((token, info["fqn"], name) for token, name in info["classes"].items())


def _in_module(token: str) -> list[Member] | None:
    """The members of the SDK's module that `token` names, or None if no imported SDK has such a module."""
    package, module, _ = short(token).split(":")
    known = {short(found).split(":")[1]: home for found, home, _ in _registered() if found.startswith(f"{package}:")}
    root = next(iter(known.values()), f"pulumi_{package.replace('-', '_')}").partition(".")[0]
    if module in known or (module == "index" and root in sys.modules):
        home = importlib.import_module(known.get(module, root))
        hasattr(home, "anything")  # Loads a lazy module.
        return list(filter(None, (member_of(value) for name, value in list(vars(home).items()) if name[0] != "_")))
    return None


def _classes() -> Iterator[type]:
    """Every resource class that has been defined, newest first among siblings."""
    pending = [sys.modules["pulumi"].Resource] if "pulumi" in sys.modules else []
    for cls in pending:
        yield cls
        pending += reversed(cls.__subclasses__())


def find(token: str) -> Member | None:
    name = token.rpartition(":")[2]
    members = _in_module(token) or filter(None, (member_of(c) for c in _classes() if c.__name__ in (name, "Provider")))
    return next((member for member in members if short(member.token) == short(token)), None)


def fault_in(token: str) -> str:
    """Says why no imported SDK can have this token, or is empty. An SDK may lack one, as for a Kubernetes CRD."""
    if "/" in token.rpartition(":")[2] or find(token):  # The token of a method is in no list.
        return ""
    neighbours = [member.token for member in _in_module(token) or ()]
    functions = [member.token for member in _in_module(re.sub("/[^/:]*:", ":", token)) or ()]
    near = [found for found in (*functions, *(found for found, _, _ in _registered())) if is_slip(token, found)]
    package, module, name = short(token).split(":")
    if "." not in module:  # The group of a CRD has a dot, and its kind may be a built-in one's too.
        near += [
            found for found, _, _ in _registered() if found.startswith(f"{package}:") and found.endswith(f":{name}")
        ]
    if not (near or neighbours):
        return ""
    return "its SDK has no such token" + suggestion(short(token), map(short, near or neighbours))


def by_schema_names(annotation: Any, value: Value, sent: Value, place: str = "") -> Value:
    """A stub's outputs with the SDK's schema names for keys. A key that the inputs in `sent` have is allowed too."""
    if type(value) is SecretValue:
        return SecretValue(by_schema_names(annotation, value.value, sent, place))
    arguments = [argument for argument in typing.get_args(annotation) if argument is not type(None)]
    origin = typing.get_origin(annotation)
    if sdks.is_pulumi(origin, "Output") or (origin in (typing.Union, types.UnionType) and len(arguments) == 1):
        return by_schema_names(arguments[0], value, sent, place)
    if type(value) is list and arguments:
        return [by_schema_names(arguments[0], item, child(sent, n), f"{place}[{n}]") for n, item in enumerate(value)]
    if type(value) is not dict:
        return value
    if origin in (dict, Mapping) and arguments:
        return {key: by_schema_names(arguments[-1], item, child(sent, key), place) for key, item in value.items()}
    fields = fields_of(annotation) if isinstance(annotation, type) else {}
    wires, renamed = {wire: name for name, (wire, _) in fields.items()}, {}
    for key, item in value.items():
        where = f"{place}.{key}" if place else key
        if key in wires or key in fields:
            wire, getter = fields[wires.get(key, key)]
            inner = _returned(getter) if isinstance(item, dict | list | SecretValue) else None
            renamed[wire] = by_schema_names(inner, item, child(sent, wire), where)
        elif not fields or key in entries(sent) or where == "id":
            renamed[key] = item
        else:
            raise ValueError(f"there is no output {where!r}{suggestion(key, fields)}")
    return renamed


def fields_of(cls: type) -> dict[str, tuple[str, Any]]:
    """The schema name and the getter of each output, by Python name. A class that is written by hand has no getters."""
    fields: dict[str, tuple[str, Any]] = {}
    for base in reversed(cls.__mro__):
        if base.__module__.partition(".")[0] != "pulumi":
            for name in inspect.get_annotations(base):
                fields[name] = getattr(vars(base).get(name), "name", name), None
            for name, value in vars(base).items():
                if isinstance(value, property) and hasattr(value.fget, "_pulumi_name"):
                    fields[name] = vars(value.fget)["_pulumi_name"], value.fget
    return fields


def _returned(getter: Any) -> Any:
    with suppress(NameError, AttributeError, TypeError):
        return typing.get_type_hints(getter).get("return")
    return None
