"""Drives a provider in this process with the messages that the engine would send."""

import asyncio
import logging
import os
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from google.protobuf.struct_pb2 import Struct

from purvey._definitions.catalog import Catalog
from purvey._runtime.instance import Instance
from purvey._runtime.logs import forward_logging
from purvey._server.servicer import Servicer
from purvey._server.status import Rejection
from purvey._values import wire
from purvey._values.model import Properties
from purvey.testing._ledger import Entry, Event
from purvey.testing._results import Log, OperationFailed
from purvey.testing._values import hashes_only
from purvey_proto import errors_pb2
from purvey_proto import provider_pb2 as pb


def struct(values: Properties) -> Struct:
    message = Struct()
    wire.encode(values, message)
    return message


class LeftIncomplete(OperationFailed):
    """A create or update failed after a checkpoint."""

    id: str
    outputs: Properties


class InputsRefused(OperationFailed):
    """The provider reported invalid inputs, as opposed to crashing on them."""


class Journal:
    """Stands in for the engine's log."""

    address: str | None = None
    verbose = False

    def __init__(self) -> None:
        self.lines: list[tuple[str, Log]] = []
        """Each message, after the URN that it was logged against."""

    def log(self, level: int, message: str, urn: str, *, ephemeral: bool = False) -> None:
        if level >= logging.INFO:
            severity = "error" if level >= logging.ERROR else "warning" if level >= logging.WARNING else "info"
            self.lines.append((urn, Log("status" if ephemeral else severity, message)))


class _Forwarding:
    """Forwards `logging` records only while a request runs, and then restores the root logger for the test."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._level = logging.NOTSET
        self._added: list[logging.Handler] = []

    @contextmanager
    def __call__(self) -> Iterator[None]:
        root = logging.getLogger()
        with self._lock:
            if not self._users:
                self._level, before = root.level, list(root.handlers)
                forward_logging()
                self._added = [handler for handler in root.handlers if handler not in before]
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    root.setLevel(self._level)
                    for handler in self._added:
                        root.removeHandler(handler)


_forwarding = _Forwarding()


class Plugin:
    def __init__(self, package: Catalog, clients: Mapping[Any, Any]) -> None:
        self.journal = Journal()
        self.instance = Instance(package, self.journal, clients)
        self._servicer = Servicer(self.instance)
        self._servicer.handle("Handshake", pb.ProviderHandshakeRequest(accepts_byte_string=True))

    @property
    def package(self) -> Catalog:
        return self.instance.package

    def send(self, method: str, request: Any, what: str) -> Any:
        """Sends a request, and raises OperationFailed if it fails. `what` names the request in that error."""
        try:
            with _forwarding():
                response = self._handle(method, request)
        except Rejection as rejection:
            raise _failure(what, rejection, self.package) from None
        if failures := getattr(response, "failures", ()):
            raise InputsRefused(f"{what} failed: " + "; ".join(_blame(f.property, f.reason) for f in failures))
        return response

    def _handle(self, method: str, request: Any) -> Any:
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            pass
        else:
            # The test is async, and a component runs a loop of its own on the thread that serves it.
            with ThreadPoolExecutor(1) as thread:
                return thread.submit(self._servicer.handle, method, request).result()
        return self._servicer.handle(method, request)

    def _about(self, method: str, entry: Entry, request: Any) -> Any:
        request.urn = entry.urn
        return self.send(method, request, f"{method.lower()} of {entry.type} {entry.name!r}")

    def parameterize(self, **parameters: Any) -> None:
        self.send("Parameterize", pb.ParameterizeRequest(**parameters), "parameterize")

    def configure(self, urn: str, id: str, config: Properties) -> None:
        checked = self.send("CheckConfig", pb.CheckRequest(urn=urn, news=struct(config)), "config").inputs
        request = pb.ConfigureRequest(urn=urn, id=id, args=checked)
        self.send("Configure", request, "config")

    def config_replaces(self, urn: str, olds: Properties, news: Properties) -> list[str]:
        """Checks a provider's new config, and returns the keys whose change replaces the provider."""
        checked = self.send("CheckConfig", pb.CheckRequest(urn=urn, news=struct(news)), "config").inputs
        return [
            *self.send("DiffConfig", pb.DiffRequest(urn=urn, old_inputs=struct(olds), news=checked), "config").replaces
        ]

    def refreshes_first(self, old: Entry) -> bool:
        return self.package.resource(old.type).refresh_before_update

    def check(self, goal: Entry, olds: Properties) -> Entry:
        request = pb.CheckRequest(olds=struct(olds), news=struct(goal.inputs), randomSeed=os.urandom(32))
        return replace(goal, inputs=wire.decode(self._about("Check", goal, request).inputs))

    def diff(self, old: Entry, new: Entry) -> Event:
        request = pb.DiffRequest(
            id=old.id,
            olds=_stored(old.outputs),
            old_inputs=_stored(old.inputs),
            news=_stored(new.inputs),
            ignoreChanges=new.options.get("ignore_changes", ()),
        )
        found = self._about("Diff", new, request)
        if found.changes != pb.DiffResponse.DIFF_SOME:
            return Event("same", new)
        kinds = {path: pb.PropertyDiff.Kind.Name(change.kind) for path, change in found.detailedDiff.items()}
        changes = {path: kind.endswith("_REPLACE") for path, kind in kinds.items()}
        if found.replaces:
            return Event("replace", new, changes, found.deleteBeforeReplace)
        return Event("update", new, changes)

    def create(self, new: Entry, preview: bool) -> Entry:
        made = self._about("Create", new, pb.CreateRequest(properties=struct(new.inputs), preview=preview))
        return replace(new, id=made.id, outputs=wire.decode(made.properties))

    def update(self, old: Entry, new: Entry, preview: bool) -> Entry:
        request = pb.UpdateRequest(
            id=old.id,
            olds=_stored(old.outputs),
            old_inputs=_stored(old.inputs),
            news=struct(new.inputs),
            ignoreChanges=new.options.get("ignore_changes", ()),
            preview=preview,
        )
        return replace(new, id=old.id, outputs=wire.decode(self._about("Update", new, request).properties))

    def read(self, entry: Entry, *, importing: bool = False) -> Entry | None:
        inputs = _stored(entry.inputs) if entry.inputs and not importing else None
        request = pb.ReadRequest(id=entry.id, properties=_stored(entry.outputs), inputs=inputs)
        found = self._about("Read", entry, request)
        if not found.HasField("properties"):
            return None
        return replace(entry, id=found.id, inputs=wire.decode(found.inputs), outputs=wire.decode(found.properties))

    def delete(self, old: Entry) -> None:
        request = pb.DeleteRequest(id=old.id, properties=_stored(old.outputs), old_inputs=_stored(old.inputs))
        self._about("Delete", old, request)

    def invoke(self, token: str, arguments: Properties, preview: bool) -> Properties:
        request = pb.InvokeRequest(tok=token, args=struct(arguments), preview=preview)
        return wire.decode(getattr(self.send("Invoke", request, token), "return"))

    def listed(self, token: str, query: Properties, limit: int) -> Iterator[tuple[str, str]]:
        """Follows the pages, as the engine does."""
        request = pb.ListRequest(token=token, query=struct(query), limit=limit)
        while True:
            page = self.send("List", request, f"list of {token}")
            yield from ((item.result.id, item.result.name) for item in page if item.HasField("result"))
            if not (page and page[-1].HasField("continuation")):
                return
            request.continuation_token = page[-1].continuation.continuation_token

    def close(self) -> None:
        with _forwarding():
            self.instance.close()


def _stored(values: Properties) -> Struct:
    return struct(hashes_only(values))


def _blame(path: str, reason: str) -> str:
    return f"{path}: {reason}" if path else reason


def _failure(what: str, rejection: Rejection, package: Catalog) -> OperationFailed:
    message, detail = f"{what} failed: {rejection.message}", rejection.detail
    if isinstance(detail, errors_pb2.ErrorResourceInitFailed):
        failure = LeftIncomplete(message)
        failure.id, failure.outputs = detail.id, wire.decode(detail.properties)
        return failure
    if isinstance(detail, errors_pb2.InputPropertiesError) and detail.errors:
        return InputsRefused(f"{message}: " + "; ".join(_blame(it.property_path, it.reason) for it in detail.errors))
    if isinstance(detail, errors_pb2.ConfigureErrorMissingKeys) and package.config:
        fields = package.config.shape.type.by_wire
        entries = (f'"{fields[key.name.partition(":")[2]].name}": ...' for key in detail.missingKeys)
        message += f"; in a test, pass config={{{', '.join(entries)}}}"
    return OperationFailed(message)
