"""The conditions under which pydantic builds a validator."""

import sys
import threading

_EXTRA_FRAMES = 20_000
"""pydantic descends some forty frames for each model that leads to another, so this is room for about 500."""


class _Building:
    """A lock, since building is not safe from two threads at once. Its holder also gets a deeper stack."""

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
