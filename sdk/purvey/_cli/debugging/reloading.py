"""Imports the provider again when one of its files is saved."""

import importlib.util
import logging
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import click
import grpc

from purvey._cli.debugging.trace import Trace
from purvey._cli.errors import Refused
from purvey._cli.target import entry_file, load_provider
from purvey._definitions.catalog import Catalog
from purvey._server.servicer import Servicer
from purvey._types.members import forget_files


class Reloader(Trace):
    """Traces calls, and reloads the provider when its files change.

    A provider instance keeps the version of the code that it started with. No call runs while the modules are swapped.
    """

    def __init__(self, target: str) -> None:
        file = entry_file(target)
        self._target = str(file or target)
        self._folder = file.parent if file else Path.cwd()
        self._earlier = set(sys.modules)
        self._path = list(sys.path)
        self._turn = threading.Condition()
        self._calls = 0
        self._broken = False
        self.provider = load_provider(target)
        super().__init__(self.provider._package())

    def newest(self) -> Catalog:
        with self._turn:
            return self.provider._package()

    def handle(self, servicer: Servicer, method: str, request: Any, context: grpc.ServicerContext) -> Any:
        # New calls may start while a reload waits. A component in progress cannot finish until the calls for its
        # children have been served.
        with self._turn:
            self._calls += 1
        try:
            return super().handle(servicer, method, request, context)
        finally:
            with self._turn:
                self._calls -= 1
                self._turn.notify_all()

    def watch(self) -> None:
        """Starts watching the provider's files in a thread, and returns once the watcher would notice an edit."""
        import watchfiles

        logging.getLogger("watchfiles").setLevel(logging.WARNING)
        batches = watchfiles.watch(
            self._folder,
            watch_filter=lambda _, path: path.endswith(".py"),
            rust_timeout=100,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        )
        try:
            first = next(batches)
        except OSError as error:
            _say(f"warning: cannot watch {self._folder}, so restart after an edit: {error}", "yellow")
            return

        def follow() -> None:
            self._notice({Path(path) for _, path in first})
            for batch in batches:
                self._notice({Path(path) for _, path in batch})

        threading.Thread(target=follow, name="purvey-reload", daemon=True).start()

    def _notice(self, files: set[Path]) -> None:
        if not files:
            return
        for file in files:
            # Delete the cached bytecode. Python would reuse it after an edit that keeps the file's size and is made
            # within the same second.
            with suppress(OSError):
                Path(importlib.util.cache_from_source(str(file))).unlink()
        # After a failed import any change causes a reload, because the fix may be in a file that was never loaded.
        if self._broken or any(place in files for module in self._own().values() for place in _places(module)):
            with self._turn:
                if self._calls:
                    _say("The code has changed. It reloads when the calls in progress have ended.")
                self._turn.wait_for(lambda: not self._calls)
                self._reload()

    def _reload(self) -> None:
        working, path = self._own(), list(sys.path)
        self._swap({}, self._path)
        importlib.invalidate_caches()
        forget_files()
        try:
            self.provider, self._broken = load_provider(self._target), False
        except Refused as error:
            self._swap(working, path)
            self._broken = True
            _say(f"error: {error.message}\nStill serving the last version that loaded.", "red")
        else:
            _say(f"Reloaded {self.provider.name} {self.provider.version}.", "green")

    def _swap(self, modules: dict[str, ModuleType], path: list[str]) -> None:
        for name in self._own():
            del sys.modules[name]
        sys.modules.update(modules)
        sys.path[:] = path

    def _own(self) -> dict[str, ModuleType]:
        """The modules from the provider's folder, but not those of a virtual environment or generated SDK in it."""
        new = {name: module for name, module in sys.modules.copy().items() if name not in self._earlier}

        def is_own(place: Path) -> bool:
            return place.is_relative_to(self._folder) and "site-packages" not in place.relative_to(self._folder).parts

        own = {name: module for name, module in new.items() if any(map(is_own, _places(module)))}
        # Generated SDKs are not reloaded, because Pulumi refuses an SDK that registers itself twice.
        sdks = {name for name, module in own.items() if any(map(_is_sdk, _places(module)))}
        return {name: module for name, module in own.items() if name.partition(".")[0] not in sdks}


def _places(module: ModuleType) -> Iterator[Path]:
    """A module's file and, for a package, its folders. Reads `__dict__`, as `getattr` would load a lazy module."""
    spec = object.__getattribute__(module, "__dict__").get("__spec__") if issubclass(type(module), ModuleType) else None
    if spec:
        files = [spec.origin] if spec.has_location else []
        # Iterating a namespace package's folders needs its parent, which a failed import has removed.
        folders = getattr(spec.submodule_search_locations, "_path", spec.submodule_search_locations)
        yield from (Path(place).resolve() for place in [*files, *(folders or ())])


def _is_sdk(place: Path) -> bool:
    return (place / "pulumi-plugin.json").is_file()


def _say(text: str, color: str | None = None) -> None:
    with suppress(OSError, ValueError):  # The terminal may be gone.
        click.secho(text, fg=color, err=True)
