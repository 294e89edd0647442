"""Sets up a plugin process in its first moments, and stands between its code and the engine's standard streams.

The engine reads the port from the first line of stdout, shows all later output, and waits until every process that
holds those streams has closed them. So purvey keeps them to itself, and points stdout and stderr at a pipe of its own.
A thread masks the secrets in whatever comes through that pipe, and passes it on to the real stderr.

This module is imported before anything else, so it uses the standard library alone.
"""

import atexit
import functools
import gc
import os
import re
import stat
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

_ENGINE_ARGUMENTS = r"(?:(?:--logtostderr|--logflow|-v=\d+|--tracing[ =]\S+) )*127\.0\.0\.1:\d+"
_WHILE_LOADING = 0.0002
"""A built plugin answers while it imports. By default, each step of an answer would wait 5 ms for its turn."""


def at_fork(**hooks: Callable[[], None]) -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(**hooks)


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
    taken()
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


_FLUSH = b"\0purvey: flush\0\n"
"""A marker that `flush` sends through the pipe. When it comes out, everything before it has been passed on."""

_FLUSH_SECONDS = 0.5


class Relay:
    """Points the descriptors `sources` at a pipe, and passes each line from that pipe on to `target`, masked."""

    def __init__(self, sources: tuple[int, ...], target: int) -> None:
        self.mask: Callable[[str], str] = str
        """It does nothing until the plugin serves, since no secret is known before then."""
        self._target = target
        self._flushed = threading.Semaphore(0)
        self._pid = os.getpid()
        self._reader, self._writer = os.pipe()
        for source in sources:
            os.dup2(self._writer, source)
        threading.Thread(target=self._relay, name="purvey-output", daemon=True).start()
        atexit.register(self.flush)

    def flush(self) -> None:
        """Waits until everything that has been printed so far has been passed on."""
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError, ValueError):
                stream.flush()
        if os.getpid() == self._pid:
            os.write(self._writer, _FLUSH)
            self._flushed.acquire(timeout=_FLUSH_SECONDS)

    def _relay(self) -> None:
        # This reads the descriptor directly. A buffered reader holds a lock, which breaks the interpreter's exit.
        line = bytearray()
        while chunk := os.read(self._reader, 2**16):
            *ends, rest = chunk.split(b"\n")
            for end in ends:
                line += end + b"\n"
                self.pass_on(line.removesuffix(_FLUSH).decode(errors="backslashreplace"))
                if line.endswith(_FLUSH):
                    self._flushed.release()
                line.clear()
            line += rest

    def pass_on(self, text: str) -> None:
        data = self.mask(text).encode(errors="backslashreplace")
        with suppress(OSError):  # The engine or the terminal has gone.
            while data:
                data = data[os.write(self._target, data) :]


class Streams(Relay):
    def __init__(self) -> None:
        self.stdin, self.stdout = os.dup(0), os.dup(1)
        self._announced = False
        super().__init__((1, 2), os.dup(2))
        empty = os.open(os.devnull, os.O_RDONLY)
        os.dup2(empty, 0)
        os.close(empty)
        sys.stdout.flush()
        sys.stdout, sys.stderr = (
            open(descriptor, "w", buffering=1, encoding="utf-8", errors="backslashreplace", closefd=False)  # noqa: SIM115
            for descriptor in (1, 2)
        )
        at_fork(after_in_child=functools.partial(self._let_go, [self._reader]))

    def announce(self, port: int) -> None:
        self._announced = True
        os.write(self.stdout, f"{port}\n".encode())

    def pass_on(self, text: str) -> None:
        if not self._announced and text.strip().isdecimal() and _pulumi_is_serving():
            self.announce(int(text))
        else:
            super().pass_on(text)

    def _let_go(self, reader: list[int]) -> None:
        """Closes the engine's streams in a forked child, which would otherwise keep the engine waiting."""
        # Close them only in the first fork. In a grandchild, the same descriptor numbers may belong to other files.
        if reader:
            for descriptor in (self.stdin, self.stdout, self._target, reader.pop()):
                os.close(descriptor)


def _pulumi_is_serving() -> bool:
    """Whether a provider server of Pulumi's own is running. Its plugin only imports purvey, and prints the port."""
    for frame in sys._current_frames().values():
        while frame.f_back:
            if str(frame.f_globals.get("__name__")).startswith("pulumi.provider."):
                return True
            frame = frame.f_back
    return False


@functools.cache
def taken() -> Streams:
    """Takes over the streams at the first call, for the rest of the process's life."""
    return Streams()
