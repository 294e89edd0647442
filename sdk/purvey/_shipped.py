"""Applies what `purvey build` has recorded in a plugin: its version, and the files that the build left out.

A folder that has lost files would be deployed without them, and nobody would notice. So the plugin refuses to deploy
such a folder.
"""

import functools
import json
import os
import re
import sys
import threading
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from purvey import _bridge
from purvey._errors import ProviderError

MANIFEST = "purvey-plugin.json"
"""The build writes this file beside the plugin's Python or its `__main__.py`. Its paths are relative to its folder."""

GIVEN_VERSION: ContextVar[str | None] = ContextVar("version", default=None)
"""The `--version` of the command that is loading a provider."""

_LISTINGS = {"os.scandir": 1, "os.listdir": 1, "glob.glob": 1, "pathlib.Path.glob": 2, "pathlib.Path.rglob": 2}
"""The audit events of listing a folder, and how many of their arguments make up the path."""
_WALKS = ("os.walk", "shutil.copytree")
"""The audit events of taking a whole folder. Importing and looking for modules do not raise these."""


class Shipped:
    def __init__(self, manifest: Path) -> None:
        recorded = json.loads(manifest.read_bytes())
        self.name: str = recorded["name"]
        self.version: str = recorded["version"]
        self.home = manifest.parent.resolve()
        self.folder = Path(os.path.normpath(self.home / recorded["folder"]))
        """The provider's folder."""
        self.entry: str = recorded["entry"]
        """The name of a file in the folder, or `module:attribute`."""
        self.roots = [self.folder / root for root in recorded["roots"]]
        """The folders from which the author's own modules are imported."""
        self._left_out = [self.home / path for path in recorded["leftOut"]]
        self._thinned = {path.parent for path in self._left_out}
        if self._left_out:
            sys.addaudithook(self._watch_listings)

    def check_sent(self, struct: Any) -> None:
        if self._left_out and os.fsencode(self.home.name) in struct.SerializeToString():
            for text, is_content in _texts(struct):
                if self.home.name in text and "\0" not in text:
                    # A path may be part of a command, as in `aws s3 sync FOLDER s3://bucket`.
                    parts = re.findall(rf"{re.escape(str(self.home))}[^\s\"';:,&|)*]*", text)
                    for path in (Path(os.path.realpath(each)) for each in (text.removeprefix("file://"), *parts)):
                        if is_content or (path.is_relative_to(self.home) and not self._is_base(path)):
                            self._require_whole(path)

    def _watch_listings(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Notices a component that walks a folder to deploy each file. It may do so as the provider loads."""
        whole = event in _WALKS or (event == "pathlib.Path.rglob" and arguments[1] == "*")
        if whole and _bridge.DECLARER.get() and isinstance(arguments[0], str | os.PathLike):
            path = Path(os.path.realpath(arguments[0]))
            if path.is_relative_to(self.home):
                self._require_whole(path)
        if event not in _LISTINGS or not isinstance(arguments[0], str | os.PathLike):
            return
        deploying = _bridge.DECLARER.get() or threading.current_thread() is threading.main_thread()
        listed = os.path.join(*map(os.fsdecode, arguments[: _LISTINGS[event]]))
        if deploying and listed not in sys.path_importer_cache:
            path = Path(os.path.realpath(listed))
            if any(map(path.is_relative_to, self._left_out)) or (path in self._thinned and not self._holds_code(path)):
                self._require_whole(path)

    def _is_base(self, path: Path) -> bool:
        """Whether a folder is where the provider's own code starts, which a component names for many reasons."""
        return path in (self.home, *self.roots)

    def _holds_code(self, path: Path) -> bool:
        """Whether modules are imported from a folder. Such a folder is listed for many reasons."""
        return self._is_base(path) or any(
            os.path.realpath(entry) == str(path) for entry in sys.path_importer_cache.copy()
        )

    def _require_whole(self, path: Path) -> None:
        missing = [lost for lost in self._left_out if lost.is_relative_to(path) or path.is_relative_to(lost)]
        if not missing:
            return
        names = ", ".join(map(self._name, missing[:5])) + (" and more" if missing[5:] else "")
        cure = (
            f"build the plugin again with --include {self._name(missing[0])!r}, "
            "or with --exclude for the files that should not be deployed"
            if missing[0].is_relative_to(self.folder)
            else "build again with --include if the package is in the provider's folder, or install it from a wheel"
        )
        raise ProviderError(f"cannot deploy {self._name(path)}, because `purvey build` left out {names}; {cure}")

    def _name(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.folder if path.is_relative_to(self.folder) else self.home)).as_posix()


def _texts(struct: Any) -> Iterator[tuple[str, bool]]:
    """Each string in a protobuf Struct, and whether it is the location of an asset or an archive."""
    from purvey._values.model import SIGNATURE_KEY

    pending = [(struct, False)]
    while pending:
        value, is_content = pending.pop()
        if isinstance(value, str):
            yield value, is_content
        elif hasattr(value, "fields"):
            pending += [(item, SIGNATURE_KEY in value and key in ("path", "uri")) for key, item in value.items()]
        elif hasattr(value, "values"):
            pending += [(item, False) for item in value.items()]


@functools.cache
def current() -> Shipped | None:
    """What the build recorded, or None if this process is not a plugin that `purvey build` wrote."""
    files = (Path(entry, MANIFEST) for entry in (os.path.dirname(sys.prefix), *sys.path) if entry)
    return next((Shipped(file) for file in files if os.path.isfile(file)), None)


def version_of(name: str, declared: str) -> str:
    """The version of the provider called `name`. `--version` replaces it, in the build and in the plugin."""
    shipped = current()
    return shipped.version if shipped and shipped.name == name else GIVEN_VERSION.get() or declared


def check_sent(struct: Any) -> None:
    """Raises ProviderError if the values that a component sends name a folder from which the build left files out."""
    if shipped := current():
        shipped.check_sent(struct)
