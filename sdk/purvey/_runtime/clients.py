"""Makes each client at first use, and closes it at the end."""

import asyncio
import inspect
import logging
import threading
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, contextmanager
from typing import Any

from purvey._definitions.model import Client, Needs
from purvey._runtime import tracing
from purvey._runtime.threads import SIDE_WORK, run_shared

_log = logging.getLogger("purvey")


class Clients:
    """The clients of one configured provider. One whose factory fails is tried again the next time."""

    def __init__(self, definitions: Mapping[Any, Client], fakes: Mapping[Any, Any]) -> None:
        self._definitions = definitions
        self._made = dict(fakes)
        self._locks = {key: threading.Lock() for key in definitions}
        self._closers: list[Callable[[], None]] = []

    def get(self, key: Any, supply: Callable[[Needs], dict[str, Any]]) -> Any:
        with self._locks[key]:
            if key not in self._made:
                client = self._definitions[key]
                supplied = supply(client.needs)
                with tracing.handler(client.function):
                    made = client.function(**supplied)
                    self._made[key] = (
                        run_shared(self._open_async(client, made)) if client.is_async else self._open(client, made)
                    )
            return self._made[key]

    def _open(self, client: Client, made: Any) -> Any:
        if client.yields:
            stack = ExitStack()
            opened = stack.enter_context(contextmanager(lambda: made)() if inspect.isgenerator(made) else made)
            self._closers.append(stack.close)
            return opened
        self._closers.append(lambda: _close(made))
        return made

    async def _open_async(self, client: Client, made: Any) -> Any:
        """One task both opens and closes the client, as task groups and cancel scopes inside it require."""
        opened: asyncio.Future[Any] = asyncio.get_running_loop().create_future()
        done = asyncio.Event()

        async def hold() -> None:
            SIDE_WORK.set(None)
            async with AsyncExitStack() as stack:
                if client.yields:
                    manager = asynccontextmanager(lambda: made)() if inspect.isasyncgen(made) else made
                    opened.set_result(await stack.enter_async_context(manager))
                else:
                    opened.set_result(await made)
                await done.wait()

        async def release() -> None:
            done.set()
            await holder

        holder = asyncio.create_task(hold())
        await asyncio.wait([opened, holder], return_when=asyncio.FIRST_COMPLETED)
        if not opened.done():
            await holder
        if not client.yields:
            self._closers.append(lambda: _close(opened.result()))
        self._closers.append(lambda: run_shared(release()))
        return opened.result()

    def close(self) -> None:
        """Closes them in the reverse order of their making. A failure stops none of the others."""
        while self._closers:
            try:
                self._closers.pop()()
            except (Exception, SystemExit):
                _log.warning("a client failed to close", exc_info=True)


def _close(client: Any) -> None:
    close = getattr(client, "aclose", None) or getattr(client, "close", None)
    if inspect.iscoroutinefunction(close):
        run_shared(close())
    elif callable(close):
        close()
