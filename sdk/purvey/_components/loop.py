"""Provides the event loop of one request, which needs no file descriptor and no thread to wait for the engine."""

import asyncio
import selectors
import socket
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from purvey._components import internals
from purvey._components.connection import without_thread
from purvey._runtime.threads import WORKERS


class _Selector(selectors.BaseSelector):
    """A selector that sleeps on a lock. It takes the usual three descriptors only when a socket or pipe is used."""

    def __init__(self) -> None:
        self._asleep = threading.Lock()
        self._usual: selectors.BaseSelector | None = None
        self._bell: tuple[socket.socket, ...] = ()

    def _opened(self) -> selectors.BaseSelector:
        if self._usual is None:
            bell = socket.socketpair()
            for end in bell:
                end.setblocking(False)
            self._bell, self._usual = bell, selectors.DefaultSelector()
            self._usual.register(bell[0], selectors.EVENT_READ)
        return self._usual

    def register(self, fileobj: Any, events: int, data: Any = None) -> selectors.SelectorKey:
        return self._opened().register(fileobj, events, data)

    def unregister(self, fileobj: Any) -> selectors.SelectorKey:
        return self._opened().unregister(fileobj)

    def get_map(self) -> Mapping[Any, selectors.SelectorKey]:
        return self._usual.get_map() if self._usual else {}

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        if self._usual is None:
            if timeout != 0:
                self._asleep.acquire(timeout=-1 if timeout is None else timeout)
            return []
        events = self._usual.select(timeout)
        with suppress(BlockingIOError):
            self._bell[0].recv(4096)
        return [event for event in events if event[0].fileobj is not self._bell[0]]

    def wake(self) -> None:
        # Both ways of waking the loop can fail if it has been woken already.
        with suppress(RuntimeError, OSError):
            if self._bell:
                self._bell[1].send(b"\0")
            else:
                self._asleep.release()

    def close(self) -> None:
        for held in (*self._bell, self._usual):
            if held:
                held.close()


if sys.platform == "win32":
    # On Windows only this loop can start a subprocess, and there is no need to save file descriptors.
    _Base = asyncio.ProactorEventLoop
else:

    class _Base(asyncio.SelectorEventLoop):
        """A loop that its selector wakes, so that it does not need asyncio's own pair of sockets."""

        def __init__(self) -> None:
            selector = _Selector()
            self._write_to_self = selector.wake
            super().__init__(selector)

        def _make_self_pipe(self) -> None:
            pass

        def _close_self_pipe(self) -> None:
            pass


class Loop(_Base):
    def run_in_executor(self, executor: Any, func: Callable[..., Any], *args: Any) -> Any:  # type: ignore[override]
        if internals.is_monitor_call(func):
            return without_thread(func, *args)
        return super().run_in_executor(executor or WORKERS, func, *args)
