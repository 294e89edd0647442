"""Runs one Construct or Call, with its own event loop, context variables and client of the monitor.

Tracks a request's tasks, to tell when its work is done and when it has failed.

Each registration and each Output is a task of Pulumi's runtime, and is counted at the moment that it is made. Only a
task can make another task, so no more work can come once the count is zero.
"""

from __future__ import annotations

import asyncio
import contextvars
import functools
import json
import sys
import threading
from collections.abc import Callable, Coroutine, Mapping
from contextlib import suppress
from types import TracebackType
from typing import Any, TypeVar

import pulumi

from purvey import _bridge
from purvey._codec.dump import DumpError, dump
from purvey._components import early, internals, monitor, nesting, patches, providers, sharing
from purvey._components.connection import Connection, Engine, Errands
from purvey._components.internals import Deployment
from purvey._components.monitor import Monitor
from purvey._errors import ProviderError
from purvey._runtime.clients import Clients
from purvey._runtime.operation import Operation
from purvey._types.shapes import ANY
from purvey._values.model import Value, secret

T = TypeVar("T")

_CLEAN_UP_SECONDS, CLOSE_SECONDS = 1.0, 3.0


class Work:
    def __init__(self, loop: asyncio.AbstractEventLoop, hide: Callable[[Any], None]) -> None:
        """`hide` is called with the value of each secret Output, before the author's code sees that value."""
        self._hide = hide
        self._tasks: set[asyncio.Task[Any]] = set()
        """All tasks of this loop. `asyncio.all_tasks` would search the tasks of every loop in the process."""
        self._awaited: set[asyncio.Task[Any]] = set()
        """The runtime's tasks, which `finished` waits for. The author's own tasks are cancelled at the end."""
        self._body: asyncio.Task[Any] | None = None
        self.failure: BaseException | None = None
        self._idle, self._news = asyncio.Event(), asyncio.Event()
        self._origins: dict[int, tuple[BaseException, TracebackType | None]] = {}
        factory: Any = self._start
        loop.set_task_factory(factory)

    def _start(self, loop: asyncio.AbstractEventLoop, coroutine: Coroutine[Any, Any, Any], **options: Any) -> Any:
        options["context"] = options.get("context") or sharing.context_for_task()
        task = asyncio.Task(self._watch(coroutine), loop=loop, **options)
        self._tasks.add(task)
        if internals.is_runtime_work(coroutine):
            self._awaited.add(task)

        def done(_: object) -> None:
            # A task that is cancelled before it starts would leave a warning that it was never awaited.
            coroutine.close()
            self._tasks.discard(task)
            self._awaited.discard(task)
            if not self._awaited:
                self._idle.set()
            # Wake `supervise`. Once any task has raised, each task that ends may have passed that exception on to an
            # Output that nothing recovers from, which fails the request.
            if self._origins or task is self._body:
                self._news.set()

        task.add_done_callback(done)
        return task

    async def _watch(self, coroutine: Coroutine[Any, Any, Any]) -> Any:
        try:
            result = await coroutine
        except Exception as error:
            self._origins.setdefault(id(error), (error, error.__traceback__))
            raise
        except asyncio.CancelledError:
            # If something that this task awaited was cancelled, whatever needs its Output would wait for ever.
            task = asyncio.current_task()
            if task in self._awaited and not task.cancelling():
                self._fail(
                    "an Output that a resource needs was cancelled, as by a timeout while awaiting it; "
                    "wrap what you await in asyncio.shield(...), so that the timeout does not cancel the Output"
                )
            raise
        if (value := internals.secret_in(coroutine, result)) is not None:
            self._hide(value)
        return result

    async def finished(self) -> None:
        """Waits for every registration and Output so far, and for all that they lead to."""
        while self._awaited:
            self._idle.clear()
            await self._idle.wait()
        self._raise_failure()

    async def supervise(self, body: Coroutine[Any, Any, T]) -> T:
        """Returns the result of `body`. A failed registration or Output is raised at once, even if work is pending."""
        task = asyncio.create_task(body)
        self._body = task
        while not task.done():
            self._raise_failure()
            self._news.clear()
            await self._news.wait()
        return task.result()

    def interrupt(self) -> None:
        self._fail("interrupted")

    def _fail(self, reason: str) -> None:
        if self.failure is None:
            self.failure = ProviderError(reason)
        self._news.set()

    def _raise_failure(self) -> None:
        if self._origins and self.failure is None:
            self.failure = internals.failure()
        if self.failure is not None:
            raise self.failure

    async def abandon(self) -> None:
        """Cancels the body and the runtime's tasks, if a failure has left any."""
        await _cancel(self._tasks & {self._body, *self._awaited})

    async def cancel_the_rest(self) -> None:
        await _cancel(self._tasks - {asyncio.current_task()})

    def restore_tracebacks(self) -> None:
        """Restores the original tracebacks. Awaiting a failed Output rewrites one, and loses the author's line."""
        for error, traceback in self._origins.values():
            error.__traceback__ = traceback


async def _cancel(tasks: set[asyncio.Task[Any]]) -> None:
    for task in tasks:
        task.cancel()
    if tasks:
        await asyncio.wait(tasks, timeout=_CLEAN_UP_SECONDS)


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
        self.preview = deployment.dryRun
        self.itself = providers.Itself(operation.instance)
        self.owner: pulumi.Resource | None = None
        """The component that becomes the parent of each resource that names no parent."""
        self.knows_providers = True
        """False for a method of a component that another process constructed."""
        self.live: dict[str, Any] = {}
        """The resources that references have been turned into, by URN."""
        self.monitor = Monitor(
            Connection.acquire(deployment.monitorEndpoint), operation.secrets, deployment.stack_trace_handle
        )
        self._deployment = deployment
        self._context = contextvars.copy_context()
        self._loop = _new_loop()
        self.share = sharing.Share(self._loop, operation, deployment)
        self.clients = Clients(self._loop)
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
            monitor.begin(self.operation)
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
            whole.organization, whole.configSecretKeys[:] = info.organization, info.configSecretKeys
        for text in (whole.config[key] for key in whole.configSecretKeys if key in whole.config):
            self.hide(text)
            # A structured setting arrives as JSON text. Mask its parts too, since code prints those.
            with suppress(ValueError, RecursionError):
                self.hide(json.loads(text))
        return whole

    def _close(self, error: BaseException | None = None) -> None:
        async def close() -> None:
            await internals.stop_callbacks()
            await self.work.abandon()
            if self.clients.closers:
                await asyncio.wait([asyncio.create_task(asyncio.to_thread(self.clients.close))], timeout=CLOSE_SECONDS)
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
