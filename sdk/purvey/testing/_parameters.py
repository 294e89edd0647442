"""Parameterizes the harness's plugin, and keeps the parameter in its stack where the engine does."""

import base64
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from purvey._values.model import Properties
from purvey.testing._ledger import Entry, Ledger
from purvey.testing._plugin import Plugin

_PROVIDER = "pulumi:providers:"


def checked(parameters: Sequence[str]) -> list[str]:
    """Validates `parameters`. An empty list is refused, since the CLI would then not parameterize the plugin."""
    if isinstance(parameters, str) or not parameters or not all(isinstance(word, str) for word in parameters):
        raise ValueError("parameters takes the arguments of `pulumi package add` as a list of one or more strings")
    return list(parameters)


def apply(plugin: Plugin, ledger: Ledger, parameters: Sequence[str] | None) -> None:
    """Parameterizes the plugin. Without `parameters` it uses a saved stack's source, as a refresh or a destroy does."""
    if parameters is None:
        if stored := _stored(ledger, plugin.package.metadata.name):
            name, version, value = stored
            plugin.parameterize(value={"name": name, "version": version, "value": base64.b64decode(value)})
        return
    plugin.parameterize(args={"args": checked(parameters)})
    metadata = plugin.package.metadata
    base = metadata.base
    assert base is not None
    internal: Properties = {"name": base.name, "version": base.version}
    internal["parameterization"] = base64.b64encode(metadata.parameter).decode()
    kind, inputs = _PROVIDER + metadata.name, dict[str, Any](version=metadata.version, __internal=internal)
    for entry in [entry for entry in ledger.entries.values() if entry.type == kind]:
        ledger.entries[entry.urn] = replace(entry, inputs=entry.inputs | inputs)
    urn = ledger.urn(kind, "default")
    ledger.entries.setdefault(urn, Entry(urn, id="default-id", inputs=inputs))


def _stored(ledger: Ledger, plugin: str) -> tuple[str, str, str] | None:
    found = set()
    for entry in ledger.entries.values():
        match entry.inputs:
            case {"version": str(version), "__internal": {"name": base, "parameterization": str(value)}}:
                if base == plugin and entry.type.startswith(_PROVIDER):
                    found.add((entry.type.removeprefix(_PROVIDER), version, value))
    if len(found) > 1:
        names = ", ".join(sorted(f"{name} {version}" for name, version, _ in found))
        raise ValueError(f"the saved stack has several packages of {plugin} ({names}); choose one with parameters=")
    return next(iter(found), None)
