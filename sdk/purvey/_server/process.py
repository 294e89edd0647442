"""The life of a plugin process, from its arguments to its exit."""

import atexit
import os
import queue
import re
import signal
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple, NoReturn

from purvey._definitions.model import Package
from purvey._runtime import logs
from purvey._server import launch, streams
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
    started: Callable[[int], None] | None = None,
    *,
    port: int = 0,
    observer: Observer | None = None,
) -> NoReturn:
    """`started` is told the port. Without it the port goes to stdout, and the standard streams are taken over."""
    arguments = parse_arguments(argv)
    # A queue, since a signal handler may not take a lock.
    stop: queue.SimpleQueue[object] = queue.SimpleQueue()
    _catch_signals(stop)
    logs.forward_logging(verbose=arguments.verbose)
    service = Service(package, arguments.engine, verbose=arguments.verbose, observer=observer)
    if started is None:
        own = streams.taken()
        started, own.mask, service.flush_output = own.announce, logs.mask_anywhere, own.flush
        if arguments.engine:
            watching = stop, own.stdin, os.getppid()
            threading.Thread(target=_watch_engine, args=watching, name="purvey-watch", daemon=True).start()
    launch.settle()
    started(service.start(port))
    while stop.empty():
        # Waking up lets the handler run for a signal that the kernel gave to another thread.
        with suppress(queue.Empty):
            stop.put(stop.get(timeout=0.2))
    service.stop(_GRACE_SECONDS)
    _exit(service)


def _catch_signals(stop: queue.SimpleQueue[object]) -> None:
    on_main_thread = threading.current_thread() is threading.main_thread()
    names = [name for name in ("SIGINT", "SIGTERM", "SIGBREAK") if on_main_thread and hasattr(signal, name)]
    numbers = [getattr(signal, name) for name in names]
    usual = {number: signal.signal(number, lambda caught, _: stop.put(caught)) for number in numbers}

    def in_forked_child() -> None:
        """A worker of `multiprocessing` has to die of SIGTERM, and cannot use its parent's gRPC channel for logs."""
        while usual:
            signal.signal(*usual.popitem())
        logs.to_stderr()

    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=in_forked_child)


def _watch_engine(stop: queue.SimpleQueue[object], stdin: int, parent: int) -> None:
    """A killed engine sends no signal, but its pipe to stdin closes. A source plugin has only its parent to watch."""
    if launch.is_pipe(stdin):
        while os.read(stdin, 4096):
            pass
    else:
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
