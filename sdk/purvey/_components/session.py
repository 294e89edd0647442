"""Runs one Construct or Call, with its own event loop, context variables and client of the monitor."""

from __future__ import annotations

import contextvars
import functools
import json
import threading
from collections.abc import Callable, Coroutine, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

import pulumi

from purvey import _bridge
from purvey._codec.dump import DumpError, dump
from purvey._components import internals, nesting, providers
from purvey._components.clients import OwnClients
from purvey._components.connection import Connection
from purvey._components.engine import Engine
from purvey._components.loop import Loop
from purvey._components.monitor import Monitor
from purvey._components.work import Work
from purvey._operations.requests import Deployment
from purvey._runtime.operation import Operation
from purvey._types.shapes import ANY
from purvey._values.model import Value, secret

T = TypeVar("T")


class Session:
    def __init__(self, operation: Operation, deployment: Deployment) -> None:
        internals.prepare()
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
        self.monitor = Monitor(Connection.acquire(deployment.monitor), operation.secrets)
        self._deployment = deployment
        self._context = contextvars.copy_context()
        self._loop = Loop()
        # Every failure that matters is reported once, by `work`. asyncio's own report would quote values.
        self._loop.set_exception_handler(lambda loop, details: None)
        self.work = Work(self._loop, self.hide)

    def own(self, component: pulumi.Resource, urn: str, references: Mapping[str, str] | None) -> None:
        """Makes `component` the default parent, and its providers the default providers, for this request."""
        self.owner, self.knows_providers, self.operation.urn = component, references is not None, urn
        internals.make_default_parent(component)
        providers.inherit(urn, references, self.monitor.connection.info)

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
        self.operation.secrets.learn(secret(parts))

    def run(self, body: Callable[[Session], Coroutine[Any, Any, T]], declare: Callable[..., Any]) -> T:
        """Runs `body` on the calling thread, and cancels whatever it leaves unfinished.

        While it runs, `.new` calls `declare`, with this session as the first argument.
        """

        async def main() -> tuple[T, bool]:
            _bridge.DECLARER.set(functools.partial(declare, self))
            self.operation.on_interrupt = functools.partial(self._from_any_thread, self.work.interrupt)
            if self.operation.interrupted.is_set():
                self.work.interrupt()
            self.monitor.route_to(self.operation.instance)
            await internals.start(self._whole_deployment(), self.monitor, Engine(self.operation))
            result = await self.work.supervise(body(self))
            return result, internals.serves_callbacks()

        try:
            result, lingers = self._loop.run_until_complete(self._loop.create_task(main(), context=self._context))
            if lingers:
                self._keep_running()
        except BaseException:
            self._close()
            self.work.restore_tracebacks()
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

    def _close(self) -> None:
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
