"""Stands between a plugin's code and the standard streams that the engine gave it.

The engine reads the port from the first line of stdout, shows all later output, and waits until every process that
holds those streams has closed them. So purvey keeps them to itself, and points stdout and stderr at a pipe of its own.
A thread masks the secrets in whatever comes through that pipe, and passes it on to the real stderr.

This module is imported before anything else, so it uses the standard library alone.
"""

import atexit
import functools
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

_FLUSH = b"\0purvey: flush\0\n"
"""A marker that `flush` sends through the pipe. When it comes out, everything before it has been passed on."""

_FLUSH_SECONDS = 0.5


class Streams:
    def __init__(self) -> None:
        self.mask: Callable[[str], str] = str
        """Masks the secrets in each line.

        It does nothing until the plugin serves, since no secret is known before then.
        """
        self.stdin, self.stdout, self._stderr = os.dup(0), os.dup(1), os.dup(2)
        self._flushed = threading.Semaphore(0)
        self._pid = os.getpid()
        reader, self._writer = os.pipe()
        empty = os.open(os.devnull, os.O_RDONLY)
        for source, target in ((empty, 0), (self._writer, 1), (self._writer, 2)):
            os.dup2(source, target)
        os.close(empty)
        threading.Thread(target=self._relay, args=[reader], name="purvey-output", daemon=True).start()
        sys.stdout.flush()
        sys.stdout, sys.stderr = (
            open(descriptor, "w", buffering=1, encoding="utf-8", errors="backslashreplace", closefd=False)  # noqa: SIM115
            for descriptor in (1, 2)
        )
        atexit.register(self.flush)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=functools.partial(self._let_go, [reader]))

    def announce(self, port: int) -> None:
        os.write(self.stdout, f"{port}\n".encode())

    def flush(self) -> None:
        """Waits until everything that has been printed so far has reached the engine."""
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError, ValueError):
                stream.flush()
        if os.getpid() == self._pid:
            os.write(self._writer, _FLUSH)
            self._flushed.acquire(timeout=_FLUSH_SECONDS)

    def _relay(self, reader: int) -> None:
        # This reads the descriptor directly. A buffered reader holds a lock, which breaks the interpreter's exit.
        line = bytearray()
        while chunk := os.read(reader, 2**16):
            *ends, rest = chunk.split(b"\n")
            for end in ends:
                line += end + b"\n"
                self._pass_on(line.removesuffix(_FLUSH))
                if line.endswith(_FLUSH):
                    self._flushed.release()
                line.clear()
            line += rest

    def _pass_on(self, line: bytearray) -> None:
        data = self.mask(line.decode(errors="backslashreplace")).encode()
        with suppress(OSError):  # The engine has gone.
            while data:
                data = data[os.write(self._stderr, data) :]

    def _let_go(self, reader: list[int]) -> None:
        """Closes the engine's streams in a forked child, which would otherwise keep the engine waiting."""
        # Close them only in the first fork. In a grandchild, the same descriptor numbers may belong to other files.
        if reader:
            for descriptor in (self.stdin, self.stdout, self._stderr, reader.pop()):
                os.close(descriptor)


@functools.cache
def taken() -> Streams:
    """Takes over the streams at the first call, for the rest of the process's life."""
    return Streams()
