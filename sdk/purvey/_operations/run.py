"""Remembers what the engine has shown so far in one run, above all which objects its live resources hold.

After an upgrade of the provider, the old records are deleted by another process than the one that keeps the new
records. So each process also lists its resources, without their secrets, in a file that lasts as long as the run.
"""

import json
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import TextIO

from purvey._codec.fitting import may_replace
from purvey._operations.stored import Inputs, Stored
from purvey._runtime.instance import Instance, Settings
from purvey._values.model import Properties, Value, frozen
from purvey._values.walk import has_secret, reveal, specials


@frozen()
class Holder:
    """A resource that the run keeps."""

    record: Stored
    config: str
    """A hash of its provider's config."""
    is_new: bool
    """Whether it has just been created or imported."""
    is_whole: bool = True
    """False if it comes from another process, and so lacks every value that is not plain and public."""


class Run:
    """Everything here is by URN."""

    def __init__(self, instance: Instance) -> None:
        self.declared: set[str] = set()
        """The resources that have had a Check. A refresh sends Diff too, but no Check."""
        self.awaiting: set[str] = set()
        """The resources whose write has been put off. The engine skips what depends on them, and never names it."""
        self.hidden: dict[str, set[str]] = {}
        """The `Renamed` outputs that the stack holds as secrets, for a replacement to hide under all their names.

        The engine hides only the name that `additionalSecretOutputs` lists, and tells Create nothing of the old record.
        """
        self.failures: dict[str, tuple[Properties, Properties]] = {}
        """The outputs that a failed update was sent, and those that it left."""
        self._instance = instance
        self._lock = threading.Lock()
        self._held: dict[str, tuple[str, Holder]] = {}
        self._folder = instance.home and instance.home / "runs"
        self._file: TextIO | None = None

    @property
    def config(self) -> str:
        """A hash of the provider's config."""
        return _config_digest(self._instance.settings)

    @cached_property
    def _place(self) -> str:
        """A hash of the config's `Replace` fields. Providers that differ in those manage different objects."""
        config, values = self._instance.package.config, self._instance.settings.values
        fields = config.shape.type.by_wire if config else {}
        return digest({key: values.get(key) for key in fields if may_replace(fields[key].shape)})

    def declare(self, urn: str) -> None:
        """Notes a Check. The engine checks a resource again if it is going to replace it, so any hold ends here."""
        self.declared.add(urn)
        with self._lock:
            self._release(urn)

    def hold(self, urn: str, token: str, record: Stored, *, is_new: bool) -> None:
        """Notes that the run keeps `record`, whose secrets must all be marked."""
        key = digest([token, record.id, self._place])
        self.awaiting.discard(urn)
        with self._lock:
            self._release(urn)
            self._held[urn] = key, Holder(record, self.config, is_new)
            self._share(
                key, urn, plain_entries(record.inputs.values), plain_entries(record.outputs), self.config, is_new
            )

    def _release(self, urn: str) -> None:
        if urn in self._held:
            self._share(self._held.pop(urn)[0], urn)

    def _share(self, key: str, *line: Value) -> None:
        if self._folder:
            with suppress(OSError):
                if self._file is None:
                    name = f"{digest(self._instance.engine.address)}-{os.urandom(8).hex()}"
                    _claim(file := open_private(self._folder / name))
                    self._file = file
                self._file.write(f"{key} {json.dumps(line)}\n")

    def holders(self, token: str, id: str) -> dict[str, Holder]:
        """The live resources that have this ID."""
        key, found = digest([token, id, self._place]), {}
        with self._lock:
            for line in self._shared_lines():
                with suppress(ValueError):  # The other process may be writing its last line.
                    match line.startswith(key) and json.loads(line[len(key) :]):
                        case [urn, inputs, outputs, config, is_new]:
                            found[urn] = Holder(Stored(id, Inputs(inputs), outputs), config, is_new, is_whole=False)
                        case [urn]:
                            found.pop(urn, None)
            return found | {urn: holder for urn, (held, holder) in self._held.items() if held == key}

    def _shared_lines(self) -> Iterator[str]:
        for file in self._folder.glob("*") if self._folder else ():
            with suppress(OSError):  # The other process may be ending.
                foreign = not (self._file and self._file.name == str(file))
                if foreign and _is_in_use(file) and file.name.startswith(digest(self._instance.engine.address)):
                    yield from file.read_text().splitlines()

    def tidy_up(self) -> None:
        with self._lock, suppress(OSError):
            if file := self._file:
                self._file = None
                file.close()
                os.unlink(file.name)


def digest(value: Value) -> str:
    """A short hash of `value`. That of a secret is slow to compute, so that it does not help to guess the secret."""
    import hashlib

    text = json.dumps(reveal(value), sort_keys=True, default=lambda item: getattr(item, "hash", None) or repr(item))
    if has_secret(value):
        return hashlib.pbkdf2_hmac("sha256", text.encode(), b"purvey", 20_000).hex()[:16]
    return hashlib.sha256(text.encode()).hexdigest()[:24]


@cache
def _config_digest(settings: Settings) -> str:
    return digest(settings.values)


def plain_entries(values: Properties) -> Properties:
    """The entries of `values` that are plain JSON data, and so hold no secret."""
    return {key: value for key, value in values.items() if next(specials(value), None) is None}


def open_private(file: Path) -> TextIO:
    """Opens a new file that only this user can read. Each line is written at once."""
    file.parent.mkdir(0o700, parents=True, exist_ok=True)
    return open(str(file), "w", buffering=1, opener=lambda name, flags: os.open(name, flags, 0o600))


def _claim(file: TextIO) -> None:
    """Marks an open file as in use until it is closed. Windows does that by itself."""
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _is_in_use(file: Path) -> bool:
    """Removes a list whose process was killed. A later run may have the same address, and must not believe it."""
    try:
        if file.stat().st_size:  # An empty list may not have been claimed yet.
            with file.open("a") as opened:
                _claim(opened)
            file.unlink()
    except OSError:
        return True
    return False
