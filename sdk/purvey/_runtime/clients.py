"""Makes each client at first use, and closes it at the end."""

import asyncio
import inspect
import logging
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager, contextmanager
from typing import Any

from purvey._definitions.model import Client
from purvey._runtime import tracing
from purvey._runtime.threads import SIDE_WORK, Outcome, run_shared, shared_loop

_log = logging.getLogger("purvey")


class _Attempt(Outcome[Any]):
    """One try at opening a client. Every operation that needs the client meanwhile shares its outcome."""

    waiting = 0
    give_up: Callable[[], object] | None = None


class Clients:
    """The open clients of one configured provider, or the async clients of one component.

    Async clients live on `loop`, or else on the shared loop. The methods block, so they must run on another thread.
    """

    def __init__(self, loop: asyncio.AbstractEventLoop | None = None) -> None:
        self._loop = loop
        self._lock = threading.Lock()
        self._attempts: dict[Any, _Attempt] = {}
        self.closers: list[Callable[[], None]] = []

    def get(self, client: Client, supplied: dict[str, Any], wait: Callable[[Outcome[Any]], Any]) -> Any:
        """The open client. If it fails to open, the next caller tries again. `wait` may raise to stop waiting."""
        with self._lock:
            attempt = self._attempts.get(client.function)
            first = attempt is None or (attempt.done() and attempt.exception() is not None)
            if attempt is None or first:
                attempt = self._attempts[client.function] = _Attempt()
            attempt.waiting += 1
        try:
            if not first:
                return wait(attempt)
            with tracing.handler(client.function):
                self._open(client, supplied, attempt)
                return wait(attempt)
        finally:
            with self._lock:
                attempt.waiting -= 1
                if attempt.give_up and not attempt.waiting and not attempt.done():
                    del self._attempts[client.function]
                    attempt.give_up()

    def _open(self, client: Client, supplied: dict[str, Any], attempt: _Attempt) -> None:
        """Opens a `def` client on this thread. An async client opens on its loop, so the wait can be interrupted."""
        try:
            made = client.function(**supplied)
            if client.is_async:
                holding = self._hold(client, made, attempt)
                attempt.give_up = asyncio.run_coroutine_threadsafe(holding, self._loop or shared_loop()).cancel
                return
            stack = ExitStack()
            if client.yields:
                made = stack.enter_context(contextmanager(lambda: made)() if inspect.isgenerator(made) else made)
            else:
                stack.callback(lambda: run_shared(closing) if inspect.iscoroutine(closing := _close(made)) else None)
            self.closers.append(stack.close)
            attempt.set_result(made)
        except BaseException as error:
            attempt.set_exception(error)

    async def _hold(self, client: Client, made: Any, opening: _Attempt) -> None:
        """Opens an async client and holds it until it is closed.

        One task does both, because task groups and cancel scopes inside the client require that.
        """
        SIDE_WORK.set(None)
        loop, done = asyncio.get_running_loop(), asyncio.Event()
        closed: Outcome[None] = Outcome()

        def release() -> None:
            loop.call_soon_threadsafe(done.set)
            closed.result()

        try:
            if client.yields:
                manager = asynccontextmanager(lambda: made)() if inspect.isasyncgen(made) else made
            else:
                manager = _closing(await made)
            async with manager as opened:
                self.closers.append(release)
                opening.set_result(opened)
                await done.wait()
            closed.set_result(None)
        except BaseException as error:
            (closed if opening.done() else opening).set_exception(error)

    def close(self) -> None:
        """Closes the clients, the newest first. A failure to close one client does not stop the others."""
        while self.closers:
            try:
                self.closers.pop()()
            except (Exception, SystemExit, asyncio.CancelledError):
                _log.warning("a client failed to close", exc_info=True)


def _close(client: Any) -> Any:
    """Closes a client that was returned and not yielded. The result is a coroutine if the client's method is async."""
    close = getattr(client, "aclose", None) or getattr(client, "close", None)
    return close() if callable(close) else None


@asynccontextmanager
async def _closing(client: Any) -> AsyncIterator[Any]:
    try:
        yield client
    finally:
        if inspect.iscoroutine(closing := _close(client)):
            await closing
