"""Keeps what a build has downloaded or compiled, so that the next build needs no network and little time."""

import hashlib
import os
import tempfile
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path


def folder() -> Path:
    from platformdirs import user_cache_path

    return user_cache_path("purvey", appauthor=False) / "build"


def cached(label: str, key: object, make: Callable[[], dict[str, bytes]]) -> dict[str, bytes]:
    """The files that `make` gives, by name. `make` is called unless the cache has them for this label and key.

    An entry is a zip file, so a damaged entry fails its checksums and is made again.
    """
    entry = folder() / f"{label}-{hashlib.sha256(repr(key).encode()).hexdigest()[:24]}.zip"
    with (
        suppress(OSError, EOFError, ValueError, NotImplementedError, zipfile.BadZipFile),
        zipfile.ZipFile(entry) as old,
    ):
        return {name: old.read(name) for name in old.namelist()}
    files = make()
    # A build also works where the cache is read-only. Other builds may be writing the same entry.
    with suppress(OSError):
        entry.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=entry.parent) as staging:
            with zipfile.ZipFile(Path(staging, "entry"), "w") as new:
                for name, data in files.items():
                    new.writestr(name, data)
            os.replace(Path(staging, "entry"), entry)
    return files
