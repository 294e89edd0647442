"""The life of a plugin process, from its arguments to its exit."""

import atexit
import os
import queue
import re
import signal
import stat
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple, NoReturn

from purvey._definitions.model import Package
from purvey._runtime.logs import forward_logging
from purvey._server import collector, stdout
from purvey._server.service import Observer, Service

_GRACE_SECONDS = 1.5
"""With the time for closing clients, this stays under the five seconds after which the engine sends SIGKILL."""


class Arguments(NamedTuple):
    engine: str | None
    """None for a process started by hand, for an engine to attach to."""
    verbose: bool


def parse_arguments(argv: Sequence[str]) -> Arguments:
    """The engine's address comes last, after flags of which a newer engine may have more."""
    words = ["", *argv]
    last = words[-1] if words[-2:-1] != ["--tracing"] and re.fullmatch(r"[^-]\S*:\d+", words[-1]) else None
    return Arguments(last, any(re.fullmatch(r"-v=[1-9]\d*", word) for word in words))


def serve(
    package: Package,
    argv: Sequence[str],
    started: Callable[[int], None] = stdout.announce,
    *,
    port: int = 0,
    observer: Observer | None = None,
) -> NoReturn:
    arguments = parse_arguments(argv)
    # A queue, since a signal handler may not take a lock.
    stop: queue.SimpleQueue[object] = queue.SimpleQueue()
    if threading.current_thread() is threading.main_thread():
        for name in ("SIGINT", "SIGTERM", "SIGBREAK"):
            if hasattr(signal, name):
                signal.signal(getattr(signal, name), lambda number, _: stop.put(number))
    forward_logging(verbose=arguments.verbose)
    service = Service(package, arguments.engine, verbose=arguments.verbose, observer=observer)
    if arguments.engine:
        threading.Thread(target=_watch_engine, args=(stop, os.getppid()), name="purvey-watch", daemon=True).start()
    collector.serving()
    started(service.start(port))
    while stop.empty():
        # Waking up lets the handler run for a signal that the kernel gave to another thread.
        with suppress(queue.Empty):
            stop.put(stop.get(timeout=0.2))
    service.stop(_GRACE_SECONDS)
    _exit(service)


def _watch_engine(stop: queue.SimpleQueue[object], parent: int) -> None:
    """A killed engine sends no signal, but its pipe to stdin closes. A source plugin has only its parent to watch."""
    with suppress(OSError):
        if stat.S_ISFIFO(os.fstat(0).st_mode):
            while os.read(0, 4096):
                pass
            stop.put(None)
            return
    while os.getppid() == parent:
        time.sleep(1)
    stop.put(None)


def _exit(service: Service) -> NoReturn:
    """Runs the exit handlers, but waits for no thread that the author's code left running."""
    threading.Timer(_GRACE_SECONDS, os._exit, [0]).start()
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()
    service.send_spans()
    os._exit(0)
