"""Shares the terminal with a provider's handlers: masks what they print, and gives their debuggers turns."""

import os
import pdb
import sys
import threading
from collections.abc import Callable
from typing import Any, TextIO

from purvey._server.launch import Relay

_TERMINAL = threading.RLock()


class _TakingTurns(pdb.Pdb):
    def interaction(self, *args: Any) -> None:
        with _TERMINAL:
            super().interaction(*args)


def _stop_here(*, header: str | None = None) -> None:
    debugger = _TakingTurns(nosigint=True)
    if header is not None:
        debugger.message(header)
    debugger.set_trace(sys._getframe(1))


def take_turns() -> None:
    """Lets one thread at a time read the terminal, unless the user has chosen another debugger."""
    if sys.breakpointhook is sys.__breakpointhook__ and not os.environ.get("PYTHONBREAKPOINT"):
        sys.breakpointhook = _stop_here


class _Terminal:
    """Stands in for `sys.stdout` or `sys.stderr` in a terminal. A flush shows a line with no end, such as a prompt."""

    def __init__(self, stream: TextIO, descriptor: int, mask: Callable[[str], str]) -> None:
        stream.flush()
        self._stream, self._is_terminal, self._lines = stream, stream.isatty(), threading.local()
        self._relay = Relay((descriptor,), os.dup(descriptor))
        self._relay.mask = mask

    def __getattr__(self, name: str) -> object:
        return getattr(self._stream, name)

    def isatty(self) -> bool:
        return self._is_terminal

    def write(self, text: str) -> int:
        whole, end, self._lines.rest = (getattr(self._lines, "rest", "") + text).rpartition("\n")
        self._relay.pass_on(whole + end)
        return len(text)

    def flush(self) -> None:
        self._stream.flush()
        self._relay.pass_on(vars(self._lines).pop("rest", ""))


def mask_output(mask: Callable[[str], str]) -> None:
    """Masks all that this process and its children print, and leaves stdin to a debugger."""
    sys.stdout, sys.stderr = _Terminal(sys.stdout, 1, mask), _Terminal(sys.stderr, 2, mask)
