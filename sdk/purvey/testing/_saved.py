"""Reads and writes the harness's stack in the format of `pulumi stack export --show-secrets`."""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from google.protobuf import json_format

from purvey._errors import BadRequest
from purvey._values import wire
from purvey._values.model import SIGNATURE_KEY, SecretValue, Value
from purvey._values.paths import parse_urn
from purvey.testing._ledger import Entry, Ledger, in_order
from purvey.testing._plugin import struct
from purvey.testing._results import OPTIONS

_ROOT = "pulumi:pulumi:Stack"
_OPTIONS = {
    name: OPTIONS[name]
    for name in ("protect", "retain_on_delete", "ignore_changes", "replace_on_changes", "additional_secret_outputs")
}
_DECLARED = "purveyDeclared"
"""The one key that an export lacks. It has the type and the inputs that a test gave, or says that components did."""


class _Encrypted(Exception):
    pass


def read(file: Path) -> Ledger:
    try:
        resources = _parse(file.read_bytes())["deployment"].get("resources", ())
        ledger = Ledger()
        for saved in resources:
            ledger.stack, ledger.project = saved["urn"].removeprefix("urn:pulumi:").split("::")[:2]
            if parse_urn(saved["urn"]).type != _ROOT:
                _add(ledger, saved)
    except _Encrypted:
        raise ValueError(f"{file} has encrypted secrets; export the stack with --show-secrets") from None
    except (KeyError, TypeError, AttributeError, ValueError, BadRequest) as error:
        reason = f"{type(error).__name__}: {error}"
        raise ValueError(f"{file} is not from `pulumi stack export` or Harness.save ({reason})") from None
    return ledger


def _add(ledger: Ledger, saved: dict[str, Any]) -> None:
    parent = ledger.entries.get(saved.get("parent", ""))
    origin = parent.origin if parent else "" if saved.get(_DECLARED, {}).get("shared") else saved["urn"]
    entry = replace(_entry(saved), parent=parent.urn if parent else "", origin=origin)
    if saved.get("delete"):
        ledger.replaced.append(entry)
    else:
        ledger.entries[entry.urn] = entry


def _entry(saved: dict[str, Any]) -> Entry:
    return Entry(
        saved["urn"],
        custom=saved.get("custom", False),
        id=saved.get("id", ""),
        inputs=saved.get("inputs") or {},
        outputs=saved.get("outputs") or {},
        parent=saved.get("parent", ""),
        provider=saved.get("provider", ""),
        dependencies=saved.get("dependencies") or (),
        options={option: saved[key] for option, key in _OPTIONS.items() if saved.get(key)},
        input_dependencies=saved.get("propertyDependencies") or {},
        trigger=saved.get("replacementTrigger"),
        import_id=saved.get("importID", ""),
        declared=saved.get(_DECLARED, {}).get("inputs"),
        declared_as=saved.get(_DECLARED, {}).get("type", ""),
        external=saved.get("external", False),
    )


def to_checkpoint(entries: Iterable[Entry]) -> str:
    """Resources as a state migration gets them."""
    return json.dumps([{"custom": False} | _saved(entry) for entry in entries], default=_json)


def from_checkpoint(text: str) -> list[Entry]:
    resources = _parse(text)
    for saved in resources:
        if saved["type"] != parse_urn(saved["urn"]).type or saved.get("aliases"):
            raise ValueError(f"{saved['urn']} must have the type that its URN names, and no aliases")
    return [_entry(saved) for saved in resources]


def _parse(text: str | bytes) -> Any:
    return json.loads(text, object_hook=_special)


def _special(entries: dict[str, Any]) -> Value:
    if "ciphertext" in entries and SIGNATURE_KEY in entries:
        raise _Encrypted
    if entries.get(SIGNATURE_KEY) == wire.SECRET_SIGNATURE and "plaintext" in entries:
        entries = {**entries, "value": _parse(entries["plaintext"])}
    return wire.special(entries) if SIGNATURE_KEY in entries else entries


def write(ledger: Ledger, file: Path) -> None:
    """Writes the stack, and marks its resources as saved so that closing the harness does not delete them."""
    resources = [_saved(entry) | _declaration(entry) for entry in in_order(ledger.entries.values())]
    resources += [_saved(entry) | {"delete": True} for entry in ledger.replaced]
    text = json.dumps({"version": 3, "deployment": {"resources": resources}}, indent=2, sort_keys=True, default=_json)
    file.write_text(text + "\n", encoding="utf-8")
    ledger.entries = {urn: replace(entry, temporary=False) for urn, entry in ledger.entries.items()}
    ledger.replaced = [replace(entry, temporary=False) for entry in ledger.replaced]


def _saved(entry: Entry) -> dict[str, Any]:
    names = ("urn", "type", "custom", "id", "inputs", "outputs", "parent", "provider", "dependencies", "external")
    fields = {name: getattr(entry, name) for name in names} | {key: entry.options.get(o) for o, key in _OPTIONS.items()}
    fields["importID"] = entry.import_id
    trigger = {} if entry.trigger is None else {"replacementTrigger": entry.trigger}
    return {key: value for key, value in fields.items() if value} | trigger


def _declaration(entry: Entry) -> dict[str, Any]:
    if entry.declared is not None:
        return {_DECLARED: {"type": entry.declared_as or entry.type, "inputs": entry.declared}}
    shared = not (entry.origin or entry.parent or entry.type.startswith("pulumi:providers:"))
    return {_DECLARED: {"shared": True}} if shared else {}


def _json(value: Value) -> Any:
    if type(value) is SecretValue:
        return {SIGNATURE_KEY: wire.SECRET_SIGNATURE, "plaintext": json.dumps(value.value, default=_json)}
    return json_format.MessageToDict(struct({"value": value}))["value"]
