"""Keeps stdout for the port, which the engine reads from its first line.

`purvey/__init__.py` imports this before anything else, so it uses the standard library alone.
"""

import os
import re
import sys

_ENGINE_ARGUMENTS = re.compile(
    r"(?:(?:--logtostderr|--logflow|-v=\d+|--tracing[ =]\S+) )*(?:127\.0\.0\.1|localhost):\d+"
)

_reserved: list[int] = []


def is_plugin() -> bool:
    """Whether this process has the command line that the engine gives a plugin."""
    return bool(_ENGINE_ARGUMENTS.fullmatch(" ".join(sys.argv[1:])))


def reserve() -> None:
    """Until `announce`, whatever is written to stdout, by a child process too, goes to stderr."""
    if not _reserved:
        _reserved.append(os.dup(1))
        os.dup2(2, 1)


def announce(port: int) -> None:
    reserve()
    sys.stdout.flush()
    real = _reserved.pop()
    os.write(real, f"{port}\n".encode())
    os.dup2(real, 1)
    os.close(real)
