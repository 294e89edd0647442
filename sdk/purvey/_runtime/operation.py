"""Tracks one request in progress, with its secrets, deadline and interruption, and calls the author's code for it."""

from __future__ import annotations

import asyncio
import contextvars
import inspect
import logging
import random
import sys
import threading
import time
from collections import deque
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence, Set
from concurrent import futures
from typing import Any, TypeVar

from google.protobuf.struct_pb2 import Struct

from purvey._api.context import RUNNING, Context
from purvey._definitions.model import CustomResource, Needs
from purvey._errors import NotFound, ProviderError, RetryLater, suggestion
from purvey._runtime import tracing
from purvey._runtime.clients import Clients
from purvey._runtime.instance import Instance
from purvey._runtime.secrets import Secrets
from purvey._runtime.threads import LOOK_AGAIN_SECONDS, SIDE_WORK, run_shared
from purvey._values import wire
from purvey._values.model import MAX_DEPTH, Properties
from purvey._values.paths import parse_urn
from purvey._values.walk import has_bytes

T = TypeVar("T")

_SHORTEST_PAUSE, _FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 0.5, 30.0

RETRY_SECONDS = 20 * 60
"""How long to keep retrying after RetryLater, in an operation that has no custom timeout."""

CURRENT: contextvars.ContextVar[Operation | None] = contextvars.ContextVar("operation", default=None)

_running: dict[Operation, None] = {}
_last: deque[Operation] = deque(maxlen=1)


class StillWaiting(ProviderError):
    """Time has run out while the author's code was still raising RetryLater."""


def recent() -> list[Operation]:
    """The operations running anywhere in this process or, if there are none, the last one."""
    return list(_running) or list(_last)


def refuse_bytes(values: Properties, which: str) -> None:
    if keys := ", ".join(key for key, value in values.items() if has_bytes(value)):
        raise ProviderError(f"{keys}: holds bytes that are not UTF-8 text, which {which}; use pydantic.Base64Bytes")


class Operation:
    def __init__(
        self, instance: Instance, urn: str = "", timeout: float = 0, guard: Callable[[], None] = lambda: None
    ) -> None:
        """`guard` is called before each handler or function, in the context in which that code will run."""
        self._guard = guard
        self.instance = instance
        self.urn = urn
        self.deadline = time.monotonic() + timeout if timeout > 0 else None
        self.interrupted = threading.Event()
        self.secrets = Secrets(instance.memory, instance.settings.secrets)
        self.context: Context | None = None
        """The Context that was last passed to the author's code."""
        self.on_interrupt: Callable[[], None] = lambda: None
        self.running = False
        self.may_cancel = True
        """Whether an async handler may be cancelled now.

        Cancelling a create before its checkpoint would leave an orphan.
        """
        self.left_behind: Callable[[], tuple[str, Properties] | None] = lambda: None
        """Returns the ID and outputs for the stack to record if the operation fails at any point up to its reply."""
        self._cancel_task: Callable[[], object] | None = None

    # Not a `@contextmanager`, which assigns to the exception passing through it and so fails on a frozen one.
    def __enter__(self) -> None:
        self._tokens = CURRENT.set(self), RUNNING.set(self._context)
        self.running = True
        _running[self] = None
        self.instance.running.add(self.interrupt)

    def __exit__(self, *_: object) -> None:
        self.instance.running.discard(self.interrupt)
        _last.append(self)
        del _running[self]
        self.running = False
        CURRENT.reset(self._tokens[0])
        RUNNING.reset(self._tokens[1])

    def _context(self) -> Context:
        return self.context or LiveContext(self)

    @property
    def resource(self) -> CustomResource:
        """The definition of the custom resource that the request is about."""
        return self.instance.package.resource(parse_urn(self.urn).type)

    def decode(self, struct: Struct, limit: int = MAX_DEPTH) -> Properties:
        """Decodes values of the request. Their secrets are masked from here on."""
        return wire.decode(struct, self.secrets.learn, limit)

    def encode(self, values: Properties, into: Struct) -> None:
        if not self.instance.handshake.accepts_byte_string:
            refuse_bytes(values, "this Pulumi CLI cannot carry")
        wire.encode(values, into)

    def log(self, level: int, message: str, *, ephemeral: bool = False) -> None:
        self.instance.engine.log(level, self.secrets.mask(message), self.urn, ephemeral=ephemeral)

    def warn(self, message: str) -> None:
        self.log(logging.WARNING, message)

    def interrupt(self) -> None:
        self.interrupted.set()
        self.on_interrupt()
        self.cancel_if_due()

    def cancel_if_due(self) -> None:
        """Cancels the running async handler after an interrupt or the timeout, unless `may_cancel` forbids that."""
        if cancel := self._cancel_task:
            cancel()

    @property
    def _due(self) -> bool:
        return self.interrupted.is_set() or (self.deadline is not None and time.monotonic() >= self.deadline)

    def _stopped(self) -> ProviderError:
        return ProviderError("interrupted" if self.interrupted.is_set() else "timed out")

    def stop_if_due(self) -> None:
        if self._due:
            raise self._stopped()

    def retrying(self, attempt: Callable[[], T]) -> T:
        """Calls `attempt` until it does not raise RetryLater, the user interrupts, or time runs out."""
        end, longest = self.deadline or time.monotonic() + RETRY_SECONDS, _FIRST_PAUSE
        while True:
            try:
                return attempt()
            except RetryLater as signal:
                reason = signal
            wait = random.uniform(longest / 2, longest) if reason.after is None else max(reason.after, _SHORTEST_PAUSE)
            longest = min(2 * longest, _LONGEST_PAUSE)
            if time.monotonic() + wait >= end:
                raise StillWaiting(f"timed out while waiting to try again: {reason}")
            self.log(logging.INFO, f"{reason}; trying again in {wait:.1f} s", ephemeral=True)
            if self.interrupted.wait(wait):
                raise ProviderError(f"interrupted while waiting to try again: {reason}")

    def wait(self, outcome: futures.Future[T]) -> T:
        """Waits for work on another thread, and returns its result.

        Raises ProviderError at an interrupt or the timeout.
        """
        while not outcome.done():
            self.stop_if_due()
            futures.wait([outcome], LOOK_AGAIN_SECONDS)
        return outcome.result()

    def supply(self, needs: Needs, context: Context | None = None, own: Clients | None = None) -> dict[str, Any]:
        """The value for each name in `needs`: the `context`, a client or the provider's config.

        A component has its `own` async clients, because they work only on the event loop that made them.
        """
        return {name: context if key is Context else self._supplied(key, own) for name, key in needs.items()}

    def _supplied(self, key: Any, own: Clients | None) -> Any:
        instance = self.instance
        client = instance.package.clients.get(key)
        if client is None:
            return instance.config()
        if key in instance.fakes:
            return instance.fakes[key]
        own = own if client.is_async else None
        supplied = self.supply(client.needs, own=own)
        try:
            return self.retrying(lambda: (own or instance.clients()).get(client, supplied, self.wait))
        except NotFound as error:  # This says nothing about the resource, which a refresh would otherwise drop.
            raise ProviderError(str(error)) from None

    def call(
        self,
        function: Callable[..., Any],
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
        *,
        needs: Needs | None = None,
        locks: Set[str] = frozenset(),
        retry: bool = True,
    ) -> Any:
        """The way into a handler or a function, which runs it to its end.

        It supplies the `needs`, holds the named `locks`, traces the call and, with `retry`, waits out each RetryLater.
        """
        given = {**(kwargs or {}), **self.supply(needs or {}, self.context)}

        def attempt() -> Any:
            with self.instance.locks.held(locks, self.stop_if_due):
                return self._run(function, args, given)

        return self.retrying(attempt) if retry else attempt()

    def _run(self, function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        """Runs a `def` on this thread, and an `async def` on the shared loop."""

        def run() -> Any:
            self._guard()
            result = function(*args, **kwargs)
            if not inspect.isawaitable(result):
                return result
            side_work: list[futures.Future[Any]] = []
            SIDE_WORK.set(side_work)
            try:
                return run_shared(self._await(result))
            finally:
                # Cancelling a handler does not stop what it gave to `asyncio.to_thread`.
                futures.wait([work for work in side_work if work.running()])

        with tracing.handler(function):
            return contextvars.copy_context().run(run)

    async def _await(self, awaitable: Awaitable[Any]) -> Any:
        loop, task = asyncio.get_running_loop(), asyncio.current_task()
        assert task is not None
        over = False

        def cancel() -> None:
            nonlocal over
            # Cancel only once, so that the handler's clean-up can still await.
            if self.may_cancel and self._due and not over:
                over = True
                task.cancel()

        self._cancel_task = lambda: loop.call_soon_threadsafe(cancel)
        timer = loop.call_later(max(self.deadline - time.monotonic(), 0) + 0.001, cancel) if self.deadline else None
        loop.call_soon(cancel)
        try:
            return await awaitable
        except asyncio.CancelledError:
            if not over:
                raise
            raise self._stopped() from None
        finally:
            over = True
            self._cancel_task = None
            if timer:
                timer.cancel()


class LiveContext(Context[Any, Any]):
    """The Context that an author's code gets in a real operation."""

    def __init__(self, operation: Operation, *, fields: Collection[str] = (), **known: Any) -> None:
        """`fields` are the Python names of the inputs."""
        name = parse_urn(operation.urn).name if operation.urn else ""
        super().__init__(**{"changed": (), **known}, name=name, urn=operation.urn, deadline=operation.deadline)
        self._fields = fields
        self.belong_to(operation)

    def belong_to(self, operation: Operation) -> None:
        self._operation, self._interrupted, operation.context = operation, operation.interrupted, self

    def changed(self, *fields: str) -> bool:
        for field in fields:
            if field not in self._fields:
                hint = suggestion(field, self._fields)
                raise ValueError(f"changed() was asked about {field!r}, which is not the Python name of an input{hint}")
        return super().changed(*fields)

    def checkpoint(self, id: Any, state: Any = None) -> None:
        """Only warns. The Context of a custom resource's handlers overrides this method."""
        caller = sys._getframe(1)
        self._operation.warn(
            f"checkpoint() does nothing in a component or a function ({caller.f_code.co_filename}:{caller.f_lineno}); "
            "remove the call, or move the work to the `create` or `update` handler of a custom resource"
        )

    def status(self, message: str) -> None:
        self._operation.log(logging.INFO, message, ephemeral=True)
