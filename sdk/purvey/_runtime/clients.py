"""Makes each client at first use, and closes it at the end."""

from __future__ import annotations

import asyncio
import inspect
import logging
import threading
from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager, AsyncExitStack, ExitStack, asynccontextmanager, contextmanager
from typing import TYPE_CHECKING, Any

from purvey._definitions.model import Client
from purvey._runtime import tracing
from purvey._runtime.threads import SIDE_WORK, Outcome, run_shared, shared_loop

if TYPE_CHECKING:
    from purvey._runtime.operation import Operation

_log = logging.getLogger("purvey")


class _Attempt:
    """One try at opening a client. Every operation that needs the client meanwhile shares its outcome."""

    def __init__(self) -> None:
        self.outcome: Outcome[Any] = Outcome()
        self.waiting = 0
        self.give_up: Callable[[], object] = lambda: None


class Clients:
    """The clients of one configured provider. If a client fails to open, the next operation tries again."""

    def __init__(self, definitions: Mapping[Any, Client], fakes: Mapping[Any, Any]) -> None:
        self._definitions = definitions
        self._fakes = fakes
        self._lock = threading.Lock()
        self._attempts: dict[Any, _Attempt] = {}
        self._closers: list[Callable[[], None]] = []

    def get(self, key: Any, operation: Operation) -> Any:
        if key in self._fakes:
            return self._fakes[key]
        client = self._definitions[key]
        supplied = operation.supply(client.needs)
        with self._lock:
            attempt = self._attempts.get(key)
            first = attempt is None or (attempt.outcome.done() and attempt.outcome.exception() is not None)
            if attempt is None or first:
                attempt = self._attempts[key] = _Attempt()
            attempt.waiting += 1
        try:
            if not first:
                return operation.wait(attempt.outcome)
            with tracing.handler(client.function):
                self._open(client, supplied, attempt)
                return operation.wait(attempt.outcome)
        finally:
            with self._lock:
                attempt.waiting -= 1
                if not attempt.waiting and not attempt.outcome.done():
                    del self._attempts[key]
                    attempt.give_up()

    def _open(self, client: Client, supplied: dict[str, Any], attempt: _Attempt) -> None:
        """Opens a `def` client on this thread.

        An async client opens on the shared loop, so the wait can be interrupted.
        """
        try:
            made = client.function(**supplied)
            if client.is_async:
                holding = self._hold(client, made, attempt.outcome)
                attempt.give_up = asyncio.run_coroutine_threadsafe(holding, shared_loop()).cancel
            elif client.yields:
                stack = ExitStack()
                opened = stack.enter_context(contextmanager(lambda: made)() if inspect.isgenerator(made) else made)
                self._closers.append(stack.close)
                attempt.outcome.set_result(opened)
            else:
                self._closers.append(lambda: _close(made))
                attempt.outcome.set_result(made)
        except BaseException as error:
            attempt.outcome.set_exception(error)

    async def _hold(self, client: Client, made: Any, opening: Outcome[Any]) -> None:
        """Opens an async client and holds it until it is closed.

        One task does both, because task groups and cancel scopes inside the client require that.
        """
        SIDE_WORK.set(None)
        loop, done = asyncio.get_running_loop(), asyncio.Event()
        closing: Outcome[None] = Outcome()

        def release() -> None:
            loop.call_soon_threadsafe(done.set)
            closing.result()

        try:
            async with AsyncExitStack() as stack:
                if client.yields:
                    opened = await stack.enter_async_context(as_async_manager(made))
                else:
                    opened = await made
                    self._closers.append(lambda: _close(opened))
                self._closers.append(release)
                opening.set_result(opened)
                await done.wait()
            closing.set_result(None)
        except BaseException as error:
            (closing if opening.done() else opening).set_exception(error)

    def close(self) -> None:
        """Closes the clients, the newest first. A failure to close one client does not stop the others."""
        while self._closers:
            try:
                self._closers.pop()()
            except (Exception, SystemExit, asyncio.CancelledError):
                _log.warning("a client failed to close", exc_info=True)


def as_async_manager(made: Any) -> AbstractAsyncContextManager[Any]:
    """A context manager for what an async client's function returned, which is a generator or a context manager."""
    return asynccontextmanager(lambda: made)() if inspect.isasyncgen(made) else made


def closer_of(client: Any) -> Any:
    """The method that closes a client which was returned and not yielded, or None."""
    return getattr(client, "aclose", None) or getattr(client, "close", None)


def _close(client: Any) -> None:
    close = closer_of(client)
    if inspect.iscoroutinefunction(close):
        run_shared(close())
    elif callable(close):
        close()
