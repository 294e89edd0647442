"""Imports the Python package that a plan generates, without writing any file."""

import linecache
import sys
from collections.abc import Mapping, Sequence
from importlib import import_module
from importlib.abc import MetaPathFinder, SourceLoader
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_loader
from itertools import count
from types import ModuleType

from purvey_codegen.from_openapi.plan import Plan
from purvey_codegen.from_openapi.source import generated_files, own_files
from purvey_codegen.new import package_name

_SERIAL = count(1)


class _Importer(MetaPathFinder, SourceLoader):  # type: ignore[misc]
    def __init__(self, files: Mapping[str, str]) -> None:
        self._files = files
        self._paths = {path.removesuffix(".py").removesuffix("/__init__").replace("/", "."): path for path in files}

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        return spec_from_loader(name, self) if name in self._paths else None

    def get_filename(self, fullname: str) -> str:
        return self._paths[fullname]

    def get_data(self, path: str) -> bytes:
        # purvey reads the docstrings of fields through linecache. An entry whose time is None is never compared with a
        # file on disk.
        text = self._files[path]
        linecache.cache[path] = len(text), None, text.splitlines(keepends=True), path
        return text.encode()


def import_package(name: str, plan: Plan) -> ModuleType:
    """Imports the generated package. Its `provider` is the same as in a project from `purvey from-openapi`."""
    package = f"_{package_name(name)}_{next(_SERIAL)}"
    files = own_files(name, plan) | generated_files(name, plan, package)
    sys.meta_path.insert(0, _Importer({f"{package}/{path}": text for path, text in files.items()}))
    return import_module(package)
