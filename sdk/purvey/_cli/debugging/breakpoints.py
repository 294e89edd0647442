"""Makes `breakpoint()` usable while several handlers run at the same time."""

import os
import pdb
import sys
import threading
from typing import Any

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
