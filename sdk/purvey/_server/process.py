"""Runs a plugin process, from reading its arguments to its exit.

A built plugin listens before it has loaded the provider, so this module imports neither pydantic nor protobuf.
"""

from __future__ import annotations

import atexit
import os
import queue
import re
import signal
import sys
import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from purvey._server import launch
from purvey._server.service import Service

if TYPE_CHECKING:
    from purvey._definitions.catalog import Catalog
    from purvey._server.dispatch import Dispatcher

_GRACE_SECONDS = 1.5
"""How long running operations get to reply at exit.

With the time for closing clients, this stays under the five seconds after which the engine sends SIGKILL.
"""


def parse_arguments(argv: Sequence[str]) -> tuple[str | None, bool]:
    """The engine's address, and whether the engine shows debug messages. Unknown flags are ignored.

    The address comes last. A process that was started by hand, for an engine to attach to, has none.
    """
    words = ["", *argv]
    last = words[-1] if words[-2:-1] != ["--tracing"] and re.fullmatch(r"[^-]\S*:\d+", words[-1]) else None
    return last, any(re.fullmatch(r"-v=[1-9]\d*", word) for word in words)


def serve(package: Catalog, argv: Sequence[str]) -> NoReturn:
    """Serves `package` until the process is told to stop, and then exits. It returns only in a spawned worker."""
    if sys.modules.get("__mp_main__", sys.modules["__main__"]) is not sys.modules["__main__"]:
        # A worker of `multiprocessing` is importing a script that calls `main` with no guard.
        return  # type: ignore[misc]
    from purvey._runtime import logs
    from purvey._server.dispatch import Dispatcher

    process = Process.early or Process(argv)
    launch.taken().mask = logs.mask_anywhere
    process.provide(Dispatcher(package, process.engine, process.verbose))
    if not (Process.early and process.engine):
        process.listen()
    process.run()


def _prefer_spawn() -> None:
    """Makes `multiprocessing` start its workers afresh. gRPC restarts its threads in a fork, which can crash it."""
    import multiprocessing.context

    # `set_start_method` can be called only once, so that call is left to the author.
    multiprocessing.context._default_context._default_context = multiprocessing.get_context("spawn")  # type: ignore[attr-defined]
    script = sys.modules["__main__"]
    if getattr(script.__spec__, "name", None) == "__main__":
        script.__spec__ = None  # Otherwise a worker would not import a folder's `__main__.py`, nor find its functions.


class Process:
    early: Process | None = None
    """The process of a built plugin. It is made before the author's code loads, and listens if an engine waits."""

    def __init__(self, argv: Sequence[str], recordings: Iterable[Path] = ()) -> None:
        self.engine, self.verbose = parse_arguments(argv)
        self.service = Service(recordings)
        # The request to stop goes in a queue, since a signal handler may not take a lock. A reader puts the request
        # back, so that the other readers see it too.
        self._stop: queue.SimpleQueue[object] = queue.SimpleQueue()
        self._exiting = threading.Lock()
        self._usual_handlers: dict[int, Any] = {}
        self._forking = threading.local()
        launch.at_fork(
            before=self._hold_signals, after_in_parent=self._resume_signals, after_in_child=self._release_signals
        )

    def provide(self, dispatcher: Dispatcher) -> None:
        """Readies the process for the author's handlers, and lets the calls through to them."""
        from purvey._runtime import logs

        _prefer_spawn()
        self.catch_signals()
        logs.forward_logging(verbose=self.verbose)
        launch.at_fork(after_in_child=logs.to_stderr)  # A forked child cannot use its parent's gRPC channel.
        launch.settle()
        self.service.provide(dispatcher)

    def catch_signals(self) -> None:
        if threading.current_thread() is threading.main_thread():
            for number in (getattr(signal, name, None) for name in ("SIGINT", "SIGTERM", "SIGBREAK")):
                if number and (usual := signal.signal(number, self._caught)) != self._caught:
                    self._usual_handlers[number] = usual

    def _caught(self, number: int, frame: object) -> None:
        self._stop.put(number)

    def _hold_signals(self) -> None:
        """Delays signals during a fork. A new child would lose one that came before it had its usual handlers back."""
        if sys.platform != "win32":
            self._forking.mask = signal.pthread_sigmask(signal.SIG_BLOCK, self._usual_handlers)

    def _resume_signals(self) -> None:
        if sys.platform != "win32":
            signal.pthread_sigmask(signal.SIG_SETMASK, self._forking.mask)

    def _release_signals(self) -> None:
        """Restores the usual signal handlers in a forked child, so that SIGTERM ends a worker of `multiprocessing`."""
        while self._usual_handlers:
            signal.signal(*self._usual_handlers.popitem())
        self._resume_signals()

    def listen(self) -> None:
        """Starts the server, and tells the engine its port."""
        own = launch.taken()
        self.service.flush_output = own.flush
        if self.engine:
            watching = self._stop, own.stdin, _parent(own.stdout)
            threading.Thread(target=_watch_engine, args=watching, name="purvey-watch", daemon=True).start()
        own.announce(self.service.start())

    def run(self) -> NoReturn:
        """Waits for a signal, or for the engine to go, and then exits."""
        while self._stop.empty():
            # Wake up regularly. If the kernel gave a signal to another thread, Python runs the signal's handler only
            # when this thread wakes.
            with suppress(queue.Empty):
                self._stop.put(self._stop.get(timeout=0.2))
        self.exit()

    def exit_if_stopped_early(self) -> None:
        """Exits if told to stop while the provider loads. An engine that only wanted the schema then need not wait."""
        self._stop.put(self._stop.get())
        if self.service.dispatcher is None:
            self.exit()

    def exit(self) -> NoReturn:
        """Runs the exit handlers, but waits for no thread that the author's code left running."""
        self._exiting.acquire()
        self.service.stop(_GRACE_SECONDS)
        threading.Timer(_GRACE_SECONDS, os._exit, [0]).start()
        atexit._run_exitfuncs()
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError, ValueError):
                stream.flush()
        self.service.flush()
        os._exit(0)


def _watch_engine(stop: queue.SimpleQueue[object], stdin: int, parent: int) -> None:
    """Stops the process when the engine has gone, since a killed engine sends no signal.

    An executable plugin sees its stdin pipe close. A source plugin has no such pipe, and watches its parent process.
    """
    if launch.is_pipe(stdin):
        while os.read(stdin, 4096):
            pass
    else:
        _outlive(parent)
    stop.put(None)


if sys.platform == "win32":

    def _parent(stdout: int) -> int:
        """The ID of the process that made the stdout pipe, or 0.

        The real parent is of no use. In a virtual environment it is a launcher that only waits for this process.
        """
        import ctypes.wintypes
        import msvcrt

        maker, handle = ctypes.wintypes.ULONG(), ctypes.wintypes.HANDLE(msvcrt.get_osfhandle(stdout))
        return maker.value if ctypes.windll.kernel32.GetNamedPipeServerProcessId(handle, ctypes.byref(maker)) else 0

    def _outlive(parent: int) -> None:
        """Waits for the process `parent` to end.

        Windows does not give a child a new parent, so polling would not work.
        """
        import _winapi

        try:
            _winapi.WaitForSingleObject(_winapi.OpenProcess(_winapi.SYNCHRONIZE, False, parent), _winapi.INFINITE)
        except OSError as error:
            # Any other error means that it has ended already.
            if not parent or isinstance(error, PermissionError):
                threading.Event().wait()

else:

    def _parent(stdout: int) -> int:
        return os.getppid()

    def _outlive(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(1)
