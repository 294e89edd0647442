"""Runs one Construct or Call, with its own event loop, context variables and client of the monitor."""

from __future__ import annotations

import asyncio
import contextvars
import functools
import json
import sys
import threading
from collections.abc import Callable, Coroutine, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

import pulumi

from purvey import _bridge
from purvey._codec.dump import DumpError, dump
from purvey._components import early, internals, nesting, patches, providers, screening, sharing
from purvey._components.clients import OwnClients
from purvey._components.connection import Connection, Errands
from purvey._components.engine import Engine
from purvey._components.monitor import Monitor
from purvey._components.work import Work
from purvey._errors import ProviderError
from purvey._operations.requests import Deployment
from purvey._runtime.operation import Operation
from purvey._types.shapes import ANY
from purvey._values.model import Value, secret

T = TypeVar("T")

CURRENT: contextvars.ContextVar[Session] = contextvars.ContextVar("session")
"""The session that is running. An object that components share must use it, and not the session that made it."""

_DESCRIPTORS = 10_240
"""The most open files that every release of macOS lets a process ask for."""


@functools.cache
def prepare() -> None:
    """Readies the process for components. Raises ProviderError if the installed `pulumi` cannot run them."""
    patches.apply()
    if sys.platform != "win32":
        import resource

        # Each open request has an event loop with three descriptors, and macOS allows only 256 by default.
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < _DESCRIPTORS:
            with suppress(OSError, ValueError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (hard if 0 <= hard < _DESCRIPTORS else _DESCRIPTORS, hard))


def _new_loop() -> asyncio.AbstractEventLoop:
    try:
        loop = asyncio.new_event_loop()
    except OSError as error:
        advice = "lower --parallel, or raise the limit on open files"
        raise ProviderError(f"the provider cannot start another component ({error.strerror}); {advice}") from None
    loop.set_default_executor(Errands())
    # Every failure that matters is reported once, by `Work`. asyncio's own report would quote values.
    loop.set_exception_handler(lambda loop, details: None)
    return loop


class Session:
    def __init__(self, operation: Operation, deployment: Deployment) -> None:
        prepare()
        self.operation = operation
        self.package = operation.instance.package
        self.preview = deployment.preview
        self.itself = providers.Itself(operation.instance)
        self.clients = OwnClients(operation)
        self.owner: pulumi.Resource | None = None
        """The component that becomes the parent of each resource that names no parent."""
        self.knows_providers = True
        """False for a method of a component that another process constructed."""
        self.live: dict[str, Any] = {}
        """The resources that references have been turned into, by URN."""
        self.monitor = Monitor(Connection.acquire(deployment.monitor), operation.secrets, deployment.trace_handle)
        self._deployment = deployment
        self._context = contextvars.copy_context()
        self._loop = _new_loop()
        self.share = sharing.Share(self._loop, operation, deployment)
        self.work = Work(self._loop, self.hide)

    def own(self, component: pulumi.Resource, urn: str, references: Mapping[str, str] | None) -> None:
        """Makes `component` the default parent, and its providers the default providers, for this request."""
        self.owner, self.knows_providers, self.operation.urn = component, references is not None, urn
        self.share.own(component, urn, references)
        providers.inherit(self.share, self.monitor.connection.info)

    def hide(self, value: Any) -> None:
        """Masks every part of a Python value in this request's errors and logs."""
        parts: list[Value] = []
        for leaf in nesting.leaves(value):
            if type(leaf) in (int, float):
                # A number comes back from the engine as a float, and code prints it as either.
                parts += [str(leaf), str(leaf).removesuffix(".0")]
            elif not isinstance(leaf, pulumi.Output | pulumi.Resource):
                with suppress(DumpError):
                    parts.append(dump(ANY, leaf))
        self.operation.secrets.learn(secret(parts[0] if parts and not nesting.is_container(value) else parts))

    def run(self, body: Callable[[Session], Coroutine[Any, Any, T]], declare: Callable[..., Any]) -> T:
        """Runs `body` on the calling thread, and cancels whatever it leaves unfinished.

        While it runs, `.new` calls `declare`, with this session as the first argument.
        """

        async def main() -> tuple[T, bool]:
            CURRENT.set(self)
            sharing.CURRENT.set(self.share)
            _bridge.DECLARER.set(functools.partial(declare, self))
            self.operation.on_interrupt = functools.partial(self._from_any_thread, self.work.interrupt)
            if self.operation.interrupted.is_set():
                self.work.interrupt()
            self.monitor.route_to(self.operation.instance)
            await internals.start(self._whole_deployment(), self.monitor, Engine(self.operation))
            instance = self.operation.instance
            early.verify(None if instance.engine.address else instance.package.modules)
            screening.begin(self.operation)
            result = await self.work.supervise(body(self))
            return result, internals.serves_callbacks()

        try:
            result, lingers = self._loop.run_until_complete(self._loop.create_task(main(), context=self._context))
            if lingers:
                self._keep_running()
        except BaseException as error:
            self._close(error)
            raise
        if not lingers:
            self._close()
        return result

    def _from_any_thread(self, action: Callable[[], None]) -> None:
        with suppress(RuntimeError):  # The loop is closed, and there is nothing left to do.
            self._loop.call_soon_threadsafe(action)

    def _whole_deployment(self) -> Deployment:
        whole, info = self._deployment, self.monitor.connection.info
        if info:  # A Call request lacks the organization and the secret config keys.
            whole = replace(whole, organization=info.organization, secret_keys=info.configSecretKeys)
        for text in (whole.config[key] for key in whole.secret_keys if key in whole.config):
            self.hide(text)
            # A structured setting arrives as JSON text. Mask its parts too, since code prints those.
            with suppress(ValueError, RecursionError):
                self.hide(json.loads(text))
        return whole

    def _close(self, error: BaseException | None = None) -> None:
        async def close() -> None:
            await internals.stop_callbacks()
            await self.work.abandon()
            await self.clients.close()
            await self.work.cancel_the_rest()

        try:
            with suppress(SystemExit):
                self._loop.run_until_complete(self._loop.create_task(close(), context=self._context))
        finally:
            # Drop the operation's reference to this session, because the operation may live longer.
            self.operation.on_interrupt = lambda: None
            self._loop.close()
            self.monitor.connection.release()
            self.work.restore_tracebacks()
            self.share.end(error)

    def _keep_running(self) -> None:
        """Keeps the loop running on a thread, since the engine calls transforms and hooks until the run ends."""

        def serve() -> None:
            try:
                self._loop.run_forever()
            finally:
                self._close()

        def stop() -> None:
            self._from_any_thread(self._loop.stop)
            thread.join()

        thread = threading.Thread(target=serve, name="purvey-callbacks", daemon=True)
        thread.start()
        self.operation.instance.close_later(stop)
