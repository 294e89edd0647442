"""Sets up a plugin process in its first moments, before the author's modules are imported."""

import gc
import os
import re
import stat
import sys

_ENGINE_ARGUMENTS = r"(?:(?:--logtostderr|--logflow|-v=\d+|--tracing[ =]\S+) )*127\.0\.0\.1:\d+"
_WHILE_LOADING = 0.0002
"""A built plugin answers while it imports. By default, each step of an answer would wait 5 ms for its turn."""


def is_pipe(descriptor: int) -> bool:
    try:
        return stat.S_ISFIFO(os.fstat(descriptor).st_mode)
    except OSError:
        return False


def by_engine() -> bool:
    """Whether the Pulumi engine started this process as a plugin.

    The engine gives its own address as the last argument, and reads stdout through a pipe. An executable plugin also
    gets a pipe as its stdin, and a source plugin is a folder with a `PulumiPlugin.yaml`. A worker of `multiprocessing`
    has a copy of its parent's `argv`, but was not started with it.
    """
    return bool(
        re.fullmatch(_ENGINE_ARGUMENTS, " ".join(sys.argv[1:]))
        and sys.orig_argv[-1:] == sys.argv[-1:]
        and is_pipe(1)
        and (is_pipe(0) or os.path.isfile(os.path.join(sys.argv[0], "PulumiPlugin.yaml")))
    )


def begin() -> None:
    """Reserves stdout for the port, and makes garbage collection rare. Imports make many objects but little garbage."""
    from purvey._server import streams

    streams.taken()
    gc.set_threshold(500_000)
    sys.setswitchinterval(_WHILE_LOADING)


def settle() -> None:
    """Tunes garbage collection for serving, once the provider has loaded.

    The objects that exist by then last as long as the process, so they are frozen. Most objects that a request makes
    are in no cycle, so collections can stay infrequent.
    """
    gc.freeze()
    gc.set_threshold(10_000)
    if sys.getswitchinterval() < 2 * _WHILE_LOADING:
        sys.setswitchinterval(0.005)
