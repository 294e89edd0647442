"""Waits again and again on much the same futures. `asyncio.wait` would subscribe to each anew every time."""

import asyncio
from collections.abc import Iterable
from typing import Any


class Waiter:
    def __init__(self) -> None:
        self._watched: set[asyncio.Future[Any]] = set()
        self._wake = asyncio.Event()

    async def wait(self, pending: Iterable[asyncio.Future[Any]], timeout: float) -> None:
        """Until all of `pending` are done, one fails, or `timeout` seconds have passed."""
        before, self._watched = self._watched, set(pending)
        for future in self._watched - before:
            future.add_done_callback(self._done)
        self._wake.clear()
        timer = asyncio.get_running_loop().call_later(timeout, self._wake.set)
        try:
            await self._wake.wait()
        finally:
            timer.cancel()

    def _done(self, future: asyncio.Future[Any]) -> None:
        self._watched.discard(future)
        if not self._watched or (not future.cancelled() and future.exception()):
            self._wake.set()
