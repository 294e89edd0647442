"""Recognises the classes of Pulumi's own package and of installed provider SDKs, without importing either."""

import inspect
import json
import sys
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from purvey._types.annotations import Unsupported


class Dependency(NamedTuple):
    """Another Pulumi package, from the `pulumi-plugin.json` of its SDK."""

    name: str
    version: str
    entry: str
    """Its entry in a schema's `dependencies`, as JSON."""


def is_pulumi(cls: Any, name: str) -> bool:
    """Whether `cls` is a subclass of `pulumi.<name>`."""
    base = getattr(sys.modules.get("pulumi"), name, None)
    return base is not None and isinstance(cls, type) and issubclass(cls, base)


def is_sdk_object(cls: Any) -> bool:
    """Whether `cls` was made with `@pulumi.input_type` or `@pulumi.output_type`."""
    return isinstance(cls, type) and (hasattr(cls, "_pulumi_input_type") or hasattr(cls, "_pulumi_output_type"))


def wire_names(cls: type) -> dict[str, str]:
    """Returns the schema names of an SDK type's properties, by Python name. `FooArgsDict` uses those of `FooArgs`."""
    if not is_sdk_object(cls):
        twin = getattr(sys.modules.get(cls.__module__), cls.__name__.removesuffix("Dict"), None)
        return wire_names(twin) if isinstance(twin, type) and is_sdk_object(twin) else {}
    getters = {name: vars(value.fget) for name, value in inspect.getmembers(cls) if isinstance(value, property)}
    return {name: attributes["_pulumi_name"] for name, attributes in getters.items() if "_pulumi_name" in attributes}


def own_token(cls: type) -> str | None:
    token = getattr(cls, "pulumi_type", None)
    return token if isinstance(token, str) else None


def dependency(cls: type) -> Dependency | None:
    """The package whose SDK `cls` belongs to, if any."""
    return _read_plugin_file(cls.__module__.partition(".")[0])


@cache
def _read_plugin_file(package: str) -> Dependency | None:
    files = (Path(folder, "pulumi-plugin.json") for folder in getattr(sys.modules.get(package), "__path__", ()))
    file = next((file for file in files if file.is_file()), None)
    if file is None or package == "pulumi":
        return None
    plugin = json.loads(file.read_bytes())
    if not plugin.get("version"):
        raise Unsupported(f"{file} names no version; generate {package} from a schema that has one")
    entry = {"name": plugin["name"], "version": plugin["version"]}
    if plugin.get("server"):
        entry["downloadURL"] = plugin["server"]
    if plugin.get("parameterization"):
        entry["parameterization"] = plugin["parameterization"]
    named = plugin.get("parameterization") or plugin
    return Dependency(named["name"], named["version"], json.dumps(entry))


def object_token(cls: type) -> str | None:
    """Infers the token of an SDK's nested object type from the resources in its module. SDKs do not record it."""
    home, _, module = cls.__module__.rpartition(".")
    package = dependency(cls) if module in ("_inputs", "outputs") else None
    if package is None:
        return None
    name = cls.__name__.removesuffix("Dict").removesuffix("Args") if module == "_inputs" else cls.__name__
    folder = "/".join(home.split(".")[1:]) or "index"
    for neighbour in vars(sys.modules[home]).values():
        token = own_token(neighbour) if is_pulumi(neighbour, "Resource") else None
        if token and token.startswith(f"{package.name}:"):
            _, folder, resource = token.split(":")
            parent, _, last = folder.rpartition("/")
            if parent and last.lower() == resource.lower():
                # A package bridged from Terraform gives every type a module of its own.
                if name.startswith("Get") and name[3:4].isupper():
                    name = "get" + name[3:].removesuffix("Result" if module == "outputs" else "")
                folder = f"{parent}/{name}"
            break
    return f"{package.name}:{folder}:{name}"
