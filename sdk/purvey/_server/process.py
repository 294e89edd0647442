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
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from purvey._server import launch
from purvey._server.recordings import Recordings
from purvey._server.service import Service

if TYPE_CHECKING:
    from purvey._definitions.model import Package
    from purvey._server.dispatch import Observer

_GRACE_SECONDS = 1.5
"""How long running operations get to reply at exit.

With the time for closing clients, this stays under the five seconds after which the engine sends SIGKILL.
"""

_built: list[_Process] = []
"""Holds the process that `run_built` has started, so that `serve` continues with it."""


class Arguments(NamedTuple):
    engine: str | None
    """The engine's address. It is None for a process that was started by hand, for an engine to attach to."""
    verbose: bool


def parse_arguments(argv: Sequence[str]) -> Arguments:
    """Reads a plugin's arguments.

    The engine's address comes last. Unknown flags are ignored, for newer engines' sake.
    """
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
    """Serves `package` until the process is told to stop, and then exits. It returns only in a spawned worker.

    `started` is called with the port. Without `started`, the port goes to stdout and the standard streams are taken
    over.
    """
    if sys.modules.get("__mp_main__", sys.modules["__main__"]) is not sys.modules["__main__"]:
        # A worker of `multiprocessing` is importing a script that calls `main` with no guard.
        return  # type: ignore[misc]
    from purvey._runtime import logs
    from purvey._server.dispatch import Dispatcher

    _prefer_spawn()
    process = _built[0] if _built else _Process(argv, Recordings())
    engine, verbose = process.arguments
    process.catch_signals()
    logs.forward_logging(verbose=verbose)
    _at_fork(after_in_child=logs.to_stderr)  # A forked child cannot use its parent's gRPC channel.
    dispatcher = Dispatcher(package, engine, verbose=verbose, observer=observer)
    if started is None:
        launch.taken().mask = logs.mask_anywhere
    else:
        launch.mask_terminal(lambda text: logs.mask_for(dispatcher.instances, text))
    launch.settle()
    process.service.provide(dispatcher)
    if not process.listening:
        process.listen(started, port)
    process.wait()
    process.exit()


def _prefer_spawn() -> None:
    """Makes `multiprocessing` start its workers afresh. gRPC restarts its threads in a fork, which can crash it."""
    import multiprocessing.context

    # `set_start_method` can be called only once, so that call is left to the author.
    multiprocessing.context._default_context._default_context = multiprocessing.get_context("spawn")  # type: ignore[attr-defined]
    script = sys.modules["__main__"]
    if getattr(script.__spec__, "name", None) == "__main__":
        script.__spec__ = None  # Otherwise a worker would not import a folder's `__main__.py`, nor find its functions.


def run_built(load: Callable[[], object], recordings: Path) -> None:
    """Starts a built plugin. It listens first if an engine is waiting, and then runs `load`.

    `load` runs the author's code, which ends by calling `serve`.
    """
    process = _Process(sys.argv[1:], Recordings(recordings))
    _built.append(process)
    if process.arguments.engine:
        process.catch_signals()
        process.listen()
        threading.Thread(target=process.exit_if_stopped_early, name="purvey-stop", daemon=True).start()
    pid = os.getpid()
    try:
        load()
    except BaseException as error:
        if not process.listening or os.getpid() != pid:
            raise
        from purvey._server.status import LoadFailure

        process.catch_signals()
        process.service.fail(LoadFailure(error, process.arguments.engine).refuse)
        process.wait()
        process.exit()


class _Process:
    def __init__(self, argv: Sequence[str], recordings: Recordings) -> None:
        self.arguments = parse_arguments(argv)
        self.service = Service(recordings)
        self.listening = False
        # The request to stop goes in a queue, since a signal handler may not take a lock. A reader puts the request
        # back, so that the other readers see it too.
        self._stop: queue.SimpleQueue[object] = queue.SimpleQueue()
        self._exiting = threading.Lock()
        self._usual_handlers: dict[int, Any] = {}
        self._forking = threading.local()
        _at_fork(before=self._hold_signals, after_in_parent=self._resume_signals, after_in_child=self._release_signals)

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

    def listen(self, started: Callable[[int], None] | None = None, port: int = 0) -> None:
        if started is None:
            own = launch.taken()
            started, self.service.flush_output = own.announce, own.flush
            if self.arguments.engine:
                watching = self._stop, own.stdin, _parent(own.stdout)
                threading.Thread(target=_watch_engine, args=watching, name="purvey-watch", daemon=True).start()
        started(self.service.start(port))
        self.listening = True

    def wait(self) -> None:
        """Returns at a signal, or when the engine has gone."""
        while self._stop.empty():
            # Wake up regularly. If the kernel gave a signal to another thread, Python runs the signal's handler only
            # when this thread wakes.
            with suppress(queue.Empty):
                self._stop.put(self._stop.get(timeout=0.2))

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
        if self.service.dispatcher:
            self.service.dispatcher.send_spans()
        os._exit(0)


def _at_fork(**hooks: Callable[[], None]) -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(**hooks)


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
