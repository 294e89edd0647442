"""Shows each call from the engine as one line when it starts and one when it ends."""

import itertools
import json
import re
import threading
import time
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

import click
import grpc
from google.protobuf.struct_pb2 import Struct

from purvey._codec.secrecy import conceal
from purvey._definitions.catalog import Catalog
from purvey._definitions.model import ComponentResource
from purvey._errors import BadRequest
from purvey._runtime.instance import Instance
from purvey._server.dispatch import Dispatcher
from purvey._server.servicer import Servicer
from purvey._server.status import Rejection
from purvey._types.shapes import Record
from purvey._values import wire
from purvey._values.model import UNKNOWN, OutputValue, Properties, ResourceValue, SecretValue, Value
from purvey._values.paths import parse_urn
from purvey._values.redaction import MASK, Redactor, secret_texts
from purvey._values.walk import as_properties
from purvey_schema.findings import printable

_MAX_LINE = 600
_NEW_VALUES = {"Check": "news", "Diff": "news", "Update": "news", "Create": "properties", "Construct": "inputs"}
_NEW_VALUES |= {"CheckConfig": "news", "CheckConfig2": "new_inputs", "DiffConfig": "news", "Configure": "args"}
_NEW_VALUES |= {"Invoke": "args", "Call": "args", "List": "query"}
_UNMARKED = ("CheckConfig", "CheckConfig2", "DiffConfig", "Configure", "Invoke", "List")
"""A secret can arrive unmarked in these calls, so only the names of their properties are shown."""


class Trace(Dispatcher):
    def __init__(self, package: Catalog) -> None:
        super().__init__(package, None)
        self._showing = threading.Lock()
        self._count = itertools.count(1)
        self._numbers: WeakKeyDictionary[Instance, int] = WeakKeyDictionary()
        self._guessed: WeakSet[Instance] = WeakSet()

    def handle(self, servicer: Servicer, method: str, request: Any, context: grpc.ServicerContext) -> Any:
        instance = servicer.instance
        if context.peer() not in self.by_peer:
            self._warn_of_guess(instance)
        redactor = Redactor(instance.settings.secrets)
        given = _structs(request)
        values = given.get(_NEW_VALUES.get(method, ""), {})
        shape = _declared(instance.package, method, request)
        hidden = method in _UNMARKED or shape is None
        values = as_properties(conceal(shape, values)) if shape else values
        redactor.add(secret_texts(values, *given.values()))
        subject = f"{method} {_subject(request)}".strip()
        facts = [f"id={request.id}"] if getattr(request, "id", "") and method != "Configure" else []
        facts += ["(preview)"] if getattr(request, "preview", False) or getattr(request, "dryRun", False) else []
        self._show(instance, redactor, "->", subject, *facts, _text(values, hidden))

        start = time.monotonic()
        try:
            response = super().handle(servicer, method, request, context)
        except Rejection as rejection:
            self._show(instance, redactor, "<-", subject, "failed:", rejection.message, color="red")
            raise
        took = f"{(time.monotonic() - start) * 1000:.0f} ms"
        results = {} if isinstance(response, list) else _structs(response)
        redactor.add(secret_texts(*results.values()))
        self._show(instance, redactor, "<-", subject, took, *_outcome(method, response, results, hidden))
        return response

    def _warn_of_guess(self, instance: Instance) -> None:
        """Warns, once for each instance, that a call named no provider instance and was sent to this one."""
        if instance not in self._guessed:
            self._guessed.add(instance)
            text = "calls on a connection that named no provider instance go to the newest one, and use its config"
            self._show(instance, Redactor(), "warning:", text, color="yellow")

    def _show(self, instance: Instance, redactor: Redactor, *words: str, color: str | None = None) -> None:
        text = redactor.mask(" ".join(filter(None, words)))
        if color is None and len(text) > _MAX_LINE:
            text = text[:_MAX_LINE] + " ..."
        text = "\n    ".join(map(printable, text.splitlines() if color else [text]))
        # A closed terminal must not fail a call whose work is done.
        with self._showing, suppress(OSError, ValueError):
            if instance not in self._numbers:
                self._numbers[instance] = next(self._count)
            click.secho(f"[{self._numbers[instance]}] {text}", fg=color, err=True)


def _structs(message: Any) -> dict[str, Properties]:
    try:
        return {field.name: wire.decode(value) for field, value in message.ListFields() if isinstance(value, Struct)}
    except BadRequest:
        return {}


def _declared(package: Catalog, method: str, request: Any) -> Record | None:
    """The declared shape of a call's values, which tells which of them are secret even when they arrive unmarked."""
    if method == "Construct":
        components = (it for it in package.whole().resources.values() if isinstance(it, ComponentResource))
        return next((found.inputs for found in components if request.type in (found.token, *found.aliases)), None)
    if method == "Call":
        called = package.whole().functions.get(request.tok)
        return called.arguments if called else None
    try:
        return package.resource(parse_urn(getattr(request, "urn", "")).type).inputs
    except BadRequest:
        return None


def _subject(request: Any) -> str:
    if token := getattr(request, "tok", "") or getattr(request, "token", ""):
        return str(token)
    if getattr(request, "urn", ""):
        with suppress(BadRequest):
            return "{0.type} {0.name}".format(parse_urn(request.urn))
    return f"{getattr(request, 'type', '')} {getattr(request, 'name', '')}".strip()


def _outcome(method: str, response: Any, results: dict[str, Properties], hidden: bool) -> list[str]:
    if isinstance(response, list):
        return [f"{sum(item.HasField('result') for item in response)} results"]
    if failures := getattr(response, "failures", None):
        return ["invalid:", "; ".join(f"{failure.property}: {failure.reason}" for failure in failures)]
    if method in ("Diff", "DiffConfig"):
        # Show only the top-level property, because a longer path could reveal the keys of a secret map.
        replaces = {re.split(r"(?<=.)[.\[]", path)[0] for path in response.replaces}
        changes = [f"{key}{' (replaces)' if key in replaces else ''}" for key in response.diffs]
        return [f"changes {', '.join(changes)}" if response.changes == response.DIFF_SOME else "no changes"]
    if method == "Read" and not response.id:
        return ["gone"]
    shown = next((results[name] for name in ("properties", "state", "return", "inputs") if name in results), {})
    return [f"id={response.id}" if getattr(response, "id", "") else "", _text(shown, hidden)]


def _text(values: Value, names_only: bool) -> str:
    if type(values) is not dict:
        return _value(values)
    values = {key: value for key, value in sorted(values.items()) if not key.startswith("__")}
    return "" if not values else f"({', '.join(values)})" if names_only else _value(values)


def _value(value: Value) -> str:
    match value:
        case SecretValue():
            return MASK
        case OutputValue(inner):
            return _value(inner)
        case ResourceValue(urn):
            return f"[{urn}]"
        case dict():
            return "{" + ", ".join(f"{_value(key)}: {_value(item)}" for key, item in sorted(value.items())) + "}"
        case list():
            return f"[{', '.join(map(_value, value))}]"
        case None | str() | int() | float():
            return json.dumps(value, ensure_ascii=False)
    return "[unknown]" if value is UNKNOWN else f"[{type(value).__name__.lower()}]"
