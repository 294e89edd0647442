"""Defines `BUILDING`, the lock that purvey holds while pydantic builds a validator."""

import sys
import threading

_EXTRA_FRAMES = 20_000
"""pydantic uses about forty stack frames for each model in a chain of models, so this leaves room for about 500."""


class _Building:
    """A lock that also raises the recursion limit while it is held. Building validators is not thread-safe."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._depth = 0
        self._limit = 0

    def __enter__(self) -> None:
        self._lock.acquire()
        self._depth += 1
        if self._depth == 1:
            self._limit = sys.getrecursionlimit()
            sys.setrecursionlimit(self._limit + _EXTRA_FRAMES)

    def __exit__(self, *error: object) -> None:
        self._depth -= 1
        try:
            if self._depth == 0:
                sys.setrecursionlimit(self._limit)
        finally:
            self._lock.release()


BUILDING = _Building()
