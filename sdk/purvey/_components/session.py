"""The runtime of one Construct or Call: its own event loop, context and view of the monitor."""

from __future__ import annotations

import asyncio
import contextvars
import functools
import json
import logging
import re
import threading
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, NoReturn, TypeVar

import grpc
import pulumi
from pulumi.runtime.proto import engine_pb2, engine_pb2_grpc

from purvey._components import internals, lazy_modules, shortcuts
from purvey._components.monitor import Connection, Monitor
from purvey._components.origins import Origins
from purvey._errors import ProviderError
from purvey._operations.requests import Deployment
from purvey._runtime.operation import Operation
from purvey._runtime.threads import new_loop
from purvey._values import urns
from purvey._values.model import UNKNOWN_TEXT, secret

T = TypeVar("T")

HOME = "__constructedBy"
"""Among the registered outputs of a component with methods: the explicit provider that constructed it."""

_CURRENT: contextvars.ContextVar[Session | None] = contextvars.ContextVar("session", default=None)

_DEFAULT_PROVIDER = re.compile(r"default(_\d.*)?")
_LEVELS = {engine_pb2.INFO: logging.INFO, engine_pb2.WARNING: logging.WARNING, engine_pb2.ERROR: logging.ERROR}

lazy_modules.make_thread_safe()
shortcuts.install()


class Session:
    def __init__(self, operation: Operation, monitor: Monitor, preview: bool) -> None:
        self.operation = operation
        self.package = operation.instance.package
        self.monitor = monitor
        self.preview = preview
        self.owner: pulumi.Resource | None = None
        self.live: dict[str, Any] = {}
        """The resources that references have been turned into, by URN."""

    def own(self, component: pulumi.Resource, urn: str, providers: Mapping[str, str] | None) -> None:
        """Makes `component` the parent, and its providers the providers, of whatever names none."""
        self.owner, self.monitor.owner, self.monitor.providers = component, urn, providers
        self.operation.urn = urn
        internals.make_default_parent(component)

    def own_provider(self) -> pulumi.ProviderResource | None:
        """This very provider instance, if the engine has said which it is."""
        reference = self.own_reference
        return internals.provider(reference) if reference else None

    @property
    def own_reference(self) -> str | None:
        settings = self.operation.instance.settings
        return f"{settings.urn}::{settings.id or UNKNOWN_TEXT}" if settings.urn else None

    @property
    def explicit_reference(self) -> str | None:
        """`own_reference`, unless this is a default provider."""
        urn = self.operation.instance.settings.urn
        return self.own_reference if urn and not _DEFAULT_PROVIDER.fullmatch(urns.parse(urn).name) else None

    @property
    def own_version(self) -> str | None:
        """The version option that leads back to this process, if it is a default provider."""
        urn = self.operation.instance.settings.urn
        return None if urn and urns.parse(urn).name == "default" else self.package.metadata.version


def current(action: str) -> Session:
    return _CURRENT.get() or _refuse(action)


def _refuse(action: str) -> NoReturn:
    raise ProviderError(
        f"{action} works only in a component's `construct` and in its methods, on their own thread. "
        "A function or handler cannot create resources: make it a @method of a component"
    )


def forbid_resources() -> None:
    internals.forbid(lambda args: _refuse(f"declaring a {args.type_}"))


def run(operation: Operation, deployment: Deployment, body: Callable[[Session], Awaitable[T]]) -> T:
    """Runs `body` on the calling thread. Whatever it leaves unfinished is cancelled."""
    connection = Connection.acquire(deployment.monitor)
    loop, context = new_loop(), contextvars.copy_context()
    origins = Origins(loop, functools.partial(internals.learn_secret, operation.secrets))
    # Every failure that matters is reported once, by `drain`. asyncio's own report would quote values.
    loop.set_exception_handler(lambda loop, details: None)

    async def main() -> tuple[T, bool]:
        # The engine leaves these two out of a Call.
        info = connection.info
        whole = (
            replace(deployment, organization=info.organization, secret_keys=info.configSecretKeys)
            if info
            else deployment
        )
        operation.secrets.learn(secret([_parts(whole.config[key]) for key in whole.secret_keys if key in whole.config]))
        session = Session(operation, Monitor(connection, operation.secrets), deployment.preview)
        _CURRENT.set(session)
        internals.start(whole, session.monitor, _Engine(operation))
        await internals.load_features()
        return await body(session), internals.serves_callbacks()

    linger = False
    try:
        result, linger = loop.run_until_complete(loop.create_task(main(), context=context))
        return result
    finally:
        if linger:
            _keep_running(operation, loop, origins, connection)
        else:
            _close(loop, origins, connection)
            origins.restore()


def _parts(text: str) -> list[Any]:
    """A structured setting arrives as JSON text, and its parts are what code prints."""
    with suppress(ValueError, RecursionError):
        return [text, json.loads(text)]
    return [text]


def _close(loop: asyncio.AbstractEventLoop, origins: Origins, connection: Connection) -> None:
    async def finish() -> None:
        await internals.stop_callbacks()
        others = origins.unfinished - {asyncio.current_task()}
        for task in others:
            task.cancel()
        if others:
            await asyncio.wait(others, timeout=1)

    try:
        with suppress(SystemExit):
            loop.run_until_complete(finish())
    finally:
        loop.close()
        connection.release()


def _keep_running(
    operation: Operation, loop: asyncio.AbstractEventLoop, origins: Origins, connection: Connection
) -> None:
    """The engine calls a child's transforms and hooks until the run ends, and they are served from this loop."""

    def serve() -> None:
        try:
            loop.run_forever()
        finally:
            _close(loop, origins, connection)

    def stop() -> None:
        with suppress(RuntimeError):
            loop.call_soon_threadsafe(loop.stop)

    threading.Thread(target=serve, name="purvey-callbacks", daemon=True).start()
    operation.instance.close_later(stop)


class _Engine:
    """Stands in for the engine's stub, so that `pulumi.log` is masked and its debug chatter costs no round trips."""

    def __init__(self, operation: Operation) -> None:
        self._operation = operation

    def Log(self, request: Any) -> None:
        operation, level = self._operation, _LEVELS.get(request.severity, logging.DEBUG)
        if level > logging.DEBUG or operation.instance.engine.verbose:
            message = operation.secrets.mask(request.message)
            operation.instance.engine.log(level, message, request.urn or operation.urn, ephemeral=request.ephemeral)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)

        def call(request: Any) -> Any:
            with grpc.insecure_channel(self._operation.instance.engine.address or "") as channel:
                return getattr(engine_pb2_grpc.EngineStub(channel), name)(request)

        return call
