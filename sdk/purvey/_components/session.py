"""Runs one Construct or Call, with its own event loop, context variables and state of Pulumi's runtime."""

import asyncio
import contextvars
import functools
import json
import re
import sys
import threading
from collections.abc import Callable, Coroutine, Mapping
from contextlib import suppress
from typing import Any, TypeVar

import pulumi

from purvey import _bridge
from purvey._codec.dump import DumpError, dump
from purvey._components import early, internals, nesting, patches, sharing
from purvey._components.monitor import Engine, Errands, Monitor, Request
from purvey._components.work import Work
from purvey._errors import ProviderError
from purvey._runtime.clients import Clients
from purvey._runtime.operation import Operation
from purvey._types.shapes import ANY
from purvey._values.model import UNKNOWN_TEXT, Value, secret
from purvey._values.paths import parse_urn

T = TypeVar("T")

CURRENT: contextvars.ContextVar["Session"] = contextvars.ContextVar("session")
"""The session that is running. An object that components share must use it, and not the session that made it."""

_CLOSE_SECONDS = 3.0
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
    def __init__(self, operation: Operation, request: Request) -> None:
        prepare()
        self.operation, self.request = operation, request
        self.package, self.preview = operation.instance.package, request.dryRun
        settings = operation.instance.settings
        name = parse_urn(settings.urn).name if settings.urn else ""
        self.provider = f"{settings.urn}::{settings.id or UNKNOWN_TEXT}" if settings.urn else None
        """The reference to the provider instance that this process serves, if the engine has said which it is."""
        self.explicit = None if re.fullmatch(r"default(_\d.*)?", name) else self.provider
        """The same reference for an explicit provider, and None for a default provider."""
        self.version = None if name == "default" else self.package.metadata.version
        """For a default provider, the `version` option that makes the engine pick this same instance for a child."""
        self.owner: pulumi.Resource | None = None
        """The component that becomes the parent of each resource that names no parent."""
        self.live: dict[str, Any] = {}
        """The resources that references have been turned into, by URN."""
        self.monitor = Monitor(operation, request)
        self._context = contextvars.copy_context()
        self._loop = _new_loop()
        self.share = sharing.Share(self._loop, operation, sharing.Run.of(request.monitorEndpoint, self.preview))
        self.clients = Clients(self._loop)
        self.work = Work(self._loop, self.hide)

    def own(self, component: pulumi.Resource, urn: str, providers: Mapping[str, str] | None) -> None:
        """Makes `component` the default parent, and its providers the default providers, for this request.

        `providers` is None for a method of a component that another process constructed.
        """
        self.owner, self.operation.urn = component, urn
        self.share.own(component, urn, providers)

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

    def run(self, body: Callable[["Session"], Coroutine[Any, Any, T]], declare: Callable[..., Any]) -> T:
        """Runs `body` on the calling thread, and cancels whatever it leaves unfinished. `.new` calls `declare`."""

        async def main() -> tuple[T, bool]:
            CURRENT.set(self)
            sharing.CURRENT.set(self.share)
            _bridge.DECLARER.set(declare)
            self.operation.on_interrupt = lambda: self._from_any_thread(self.work.fail, "interrupted")
            if self.operation.interrupted.is_set():
                self.work.fail("interrupted")
            await self._start_runtime()
            return await self.work.supervise(body(self)), internals.serves_callbacks()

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

    async def _start_runtime(self) -> None:
        request, instance = self.request, self.operation.instance
        self.monitor.register_package()
        about = self.monitor.connection.info or request  # A Call lacks the organization and the secret config keys.
        for text in (request.config[key] for key in about.configSecretKeys if key in request.config):
            self.hide(text)
            # A structured setting arrives as JSON text. Mask its parts too, since code prints those.
            with suppress(ValueError, RecursionError):
                self.hide(json.loads(text))
        settings = pulumi.runtime.Settings(
            project=request.project,
            stack=request.stack,
            monitor=self.monitor,
            engine=Engine(self.operation),
            parallel=request.parallel or None,
            dry_run=self.preview,
            organization=about.organization or "organization",
        )
        pulumi.runtime.configure(settings)
        early.configure(request.project, request.config, about.configSecretKeys)
        early.verify(None if instance.engine.address else instance.package.modules)
        # Until this has run, the runtime writes secrets in clear.
        await internals.private("runtime.settings._load_monitor_feature_support")()

    def _from_any_thread(self, action: Callable[..., None], *args: Any) -> None:
        with suppress(RuntimeError):  # The loop is closed, and there is nothing left to do.
            self._loop.call_soon_threadsafe(action, *args)

    def _close(self, error: BaseException | None = None) -> None:
        async def close() -> None:
            await internals.private("runtime.settings._shutdown_callbacks")()
            await self.work.cancel(authors_too=False)
            if self.clients.closers:
                await asyncio.wait([asyncio.create_task(asyncio.to_thread(self.clients.close))], timeout=_CLOSE_SECONDS)
            await self.work.cancel(authors_too=True)

        try:
            with suppress(SystemExit):
                self._loop.run_until_complete(self._loop.create_task(close(), context=self._context))
        finally:
            # Drop the operation's reference to this session, because the operation may live longer.
            self.operation.on_interrupt = lambda: None
            self._loop.close()
            self.monitor.close()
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
