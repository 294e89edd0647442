"""Makes and closes the async clients of one request. They work only on the loop that made them, so none is shared."""

import asyncio
import inspect
import logging
from contextlib import AsyncExitStack
from typing import Any

from purvey._api.context import Context
from purvey._definitions.model import Client, Needs
from purvey._errors import RetryLater
from purvey._runtime import tracing
from purvey._runtime.clients import as_async_manager, closer_of
from purvey._runtime.operation import Operation

_log = logging.getLogger("purvey")

_CLOSE_SECONDS = 3.0


class OwnClients:
    def __init__(self, operation: Operation) -> None:
        self._operation = operation
        self._made: dict[Any, Any] = {}
        self._holders: list[tuple[asyncio.Task[None], asyncio.Event]] = []

    async def supply(self, needs: Needs, context: Context | None = None) -> dict[str, Any]:
        """Makes the async clients in `needs`. Config, sync clients and a test's fakes come from the operation."""
        instance, supplied = self._operation.instance, {}
        for name, key in needs.items():
            client = instance.package.clients.get(key)
            if client and client.is_async and key not in instance.fakes:
                if key not in self._made:
                    self._made[key] = await self._retrying(client, await self.supply(client.needs))
                supplied[name] = self._made[key]
            else:
                supplied |= self._operation.supply({name: key}, context)
        return supplied

    async def _retrying(self, client: Client, supplied: dict[str, Any]) -> Any:
        pause = self._operation.pauses()
        while True:
            try:
                return await self._open(client, supplied)
            except RetryLater as signal:
                await asyncio.sleep(pause(signal))

    async def _open(self, client: Client, supplied: dict[str, Any]) -> Any:
        """One task both opens and closes the client, as task groups and cancel scopes inside it require."""
        opened: asyncio.Future[Any] = asyncio.Future()
        release = asyncio.Event()

        async def hold() -> None:
            async with AsyncExitStack() as stack:
                with tracing.handler(client.function):
                    opened.set_result(await _enter(client, client.function(**supplied), stack))
                await release.wait()

        holder = asyncio.create_task(hold())
        await asyncio.wait([opened, holder], return_when=asyncio.FIRST_COMPLETED)
        if not opened.done():
            await holder
        self._holders.append((holder, release))
        return opened.result()

    async def close(self) -> None:
        """Closes the clients, newest first. A client that fails to close does not stop the others."""
        for holder, release in reversed(self._holders):
            release.set()
            try:
                await asyncio.wait_for(holder, _CLOSE_SECONDS)
            except Exception:
                _log.warning("a client failed to close", exc_info=True)


async def _enter(client: Client, made: Any, stack: AsyncExitStack) -> Any:
    if client.yields:
        return await stack.enter_async_context(as_async_manager(made))
    opened = await made
    close = closer_of(opened)
    if inspect.iscoroutinefunction(close):
        stack.push_async_callback(close)
    elif callable(close):
        stack.callback(close)
    return opened
