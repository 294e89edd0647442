"""Reads and writes the harness's stack in the format of `pulumi stack export --show-secrets`."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from google.protobuf import json_format

from purvey._errors import BadRequest
from purvey._values import urns, wire
from purvey._values.model import SIGNATURE_KEY, SecretValue, Value
from purvey.testing._ledger import Entry, Ledger, in_order
from purvey.testing._plugin import struct

_ROOT = "pulumi:pulumi:Stack"
_FLAGS = {"retain_on_delete": "retainOnDelete", "protect": "protect"}


class _Encrypted(Exception):
    pass


def read(file: Path) -> Ledger:
    try:
        resources = _parse(file.read_text(encoding="utf-8"))["deployment"].get("resources", ())
        ledger = Ledger()
        for saved in resources:
            ledger.stack, ledger.project = saved["urn"].removeprefix("urn:pulumi:").split("::")[:2]
            if urns.parse(saved["urn"]).type != _ROOT:
                _add(ledger, saved)
    except _Encrypted:
        raise ValueError(f"{file} has encrypted secrets; export the stack with --show-secrets") from None
    except (KeyError, TypeError, AttributeError, ValueError, BadRequest) as error:
        reason = f"{type(error).__name__}: {error}"
        raise ValueError(f"{file} is not from `pulumi stack export` or Harness.save ({reason})") from None
    return ledger


def _add(ledger: Ledger, saved: dict[str, Any]) -> None:
    parent = ledger.entries.get(saved.get("parent", ""))
    entry = Entry(
        saved["urn"],
        custom=saved.get("custom", False),
        id=saved.get("id", ""),
        inputs=saved.get("inputs", {}),
        outputs=saved.get("outputs", {}),
        parent=parent.urn if parent else "",
        dependencies=saved.get("dependencies", ()),
        options={option: True for option, key in _FLAGS.items() if saved.get(key)},
        origin=parent.origin if parent else saved["urn"],
        external=saved.get("external", False),
    )
    if saved.get("delete"):
        ledger.replaced.append(entry)
    else:
        ledger.entries[entry.urn] = entry


def _parse(text: str) -> Any:
    return json.loads(text, object_hook=_special)


def _special(entries: dict[str, Any]) -> Value:
    if "ciphertext" in entries and SIGNATURE_KEY in entries:
        raise _Encrypted
    if entries.get(SIGNATURE_KEY) == wire.SECRET_SIGNATURE and "plaintext" in entries:
        entries = {**entries, "value": _parse(entries["plaintext"])}
    return wire.special(entries) if SIGNATURE_KEY in entries else entries


def write(ledger: Ledger, file: Path) -> None:
    """Writes the stack, and marks its resources as saved so that closing the harness does not delete them."""
    resources = [_saved(entry) for entry in in_order(ledger.entries.values())]
    resources += [_saved(entry) | {"delete": True} for entry in ledger.replaced]
    text = json.dumps({"version": 3, "deployment": {"resources": resources}}, indent=2, sort_keys=True, default=_json)
    file.write_text(text + "\n", encoding="utf-8")
    ledger.entries = {urn: replace(entry, temporary=False) for urn, entry in ledger.entries.items()}
    ledger.replaced = [replace(entry, temporary=False) for entry in ledger.replaced]


def _saved(entry: Entry) -> dict[str, Any]:
    names = ("urn", "type", "custom", "id", "inputs", "outputs", "parent", "dependencies", "external")
    fields = {name: getattr(entry, name) for name in names} | {key: entry.options.get(o) for o, key in _FLAGS.items()}
    return {key: value for key, value in fields.items() if value}


def _json(value: Value) -> Any:
    if type(value) is SecretValue:
        return {SIGNATURE_KEY: wire.SECRET_SIGNATURE, "plaintext": json.dumps(value.value, default=_json)}
    return json_format.MessageToDict(struct({"value": value}))["value"]
