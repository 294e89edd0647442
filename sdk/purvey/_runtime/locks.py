"""Provides the named locks behind a resource's `lock=` option."""

import threading
from collections.abc import Callable, Set
from contextlib import ExitStack

_LOOK_AGAIN_SECONDS = 0.05


class Locks:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._held: set[str] = set()

    def held(self, names: Set[str], check: Callable[[], None]) -> ExitStack:
        """Takes all the named locks at once, so that two callers cannot deadlock. `check` may raise to end the wait."""
        releasing = ExitStack()
        if names:
            with self._changed:
                while not self._held.isdisjoint(names):
                    check()
                    self._changed.wait(_LOOK_AGAIN_SECONDS)
                self._held |= names
            releasing.callback(self._release, names)
        return releasing

    def _release(self, names: Set[str]) -> None:
        with self._changed:
            self._held -= names
            self._changed.notify_all()
