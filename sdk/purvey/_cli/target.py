"""Finds the provider that a TARGET names: a Python file, a provider's folder or `module:attribute`."""

import contextlib
import importlib
import importlib.util
import json
import os
import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from purvey._cli.errors import Refused
from purvey._definitions.catalog import Catalog
from purvey._definitions.names import to_semver
from purvey._errors import DefinitionError
from purvey._provider import INSPECTING, MainCalled, Provider
from purvey._runtime.tracebacks import describe
from purvey._schema.package import write_schema
from purvey._shipped import GIVEN_VERSION

MODULE_ATTRIBUTE = re.compile(r"(?P<module>[\w.]+):(?P<attribute>\w+)")


def load_provider(target: str, version: str | None = None) -> Provider:
    """Imports the provider and checks its definitions. What its modules print goes to stderr.

    `version` replaces the provider's own from the start, since a definition may use `provider.version`.
    """
    try:
        given = GIVEN_VERSION.set(None if version is None else to_semver(version))
    except DefinitionError:
        raise Refused(f"--version {version!r} is not a version that Pulumi takes; write it like 1.2.0") from None
    token = INSPECTING.set(True)
    try:
        with _stdout_to_stderr():
            provider = _find(target)
            provider._package().check_validators()
            return provider
    except Refused:
        raise
    except DefinitionError as error:
        raise Refused(str(error)) from None
    except (Exception, SystemExit) as error:
        raise Refused(f"cannot load {target}: {describe(error)}") from None
    finally:
        INSPECTING.reset(token)
        GIVEN_VERSION.reset(given)


@contextlib.contextmanager
def _stdout_to_stderr() -> Iterator[None]:
    """Sends stdout to stderr. The file descriptor is redirected too, because a child process writes to it."""
    real = os.dup(1)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(real, 1)
        os.close(real)


def _parameterized(provider: Provider, parameters: Sequence[str]) -> Catalog:
    from purvey._operations import parameterize
    from purvey._runtime.instance import Instance
    from purvey._runtime.operation import Operation
    from purvey._server.engine import EngineLog

    try:
        with _stdout_to_stderr():
            operation = Operation(Instance(provider._package(), EngineLog(None)))
            return parameterize.from_arguments(operation, list(parameters))
    except (Exception, SystemExit) as error:
        raise Refused(describe(error)) from None


def schema_of(provider: Provider, parameters: Sequence[str] = ()) -> dict[str, Any]:
    """The provider's schema. Raises `Refused` if a `language` option or a docstring cannot be written as JSON."""
    schema = write_schema(_parameterized(provider, parameters)) if parameters else provider.schema()
    try:
        json.dumps(schema, ensure_ascii=False, allow_nan=False).encode()
    except (TypeError, ValueError) as error:
        raise Refused(f"the schema of {schema['name']} cannot be written as JSON: {error}") from None
    return schema


def load_schema(target: str, parameters: Sequence[str] = ()) -> dict[str, Any]:
    """The schema of a TARGET.

    The provider's own modules are removed from `sys.modules` afterwards, because the next TARGET may have different
    modules with the same names.
    """
    path, modules = list(sys.path), set(sys.modules)
    try:
        # The provider may change the working folder as it loads.
        with contextlib.chdir("."):
            return schema_of(load_provider(target), parameters)
    finally:
        added = {Path(entry).absolute() for entry in (Counter(sys.path) - Counter(path))}
        new = sys.modules.keys() - modules
        own = {name for name in new if "." not in name and _homes(sys.modules[name]) & added}
        for name in new:
            if name.partition(".")[0] in own:
                del sys.modules[name]
        sys.path[:] = path


def _homes(module: ModuleType) -> set[Path]:
    """The entries of `sys.path` that a top-level module was found through."""
    spec = getattr(module, "__spec__", None)
    places = (spec.submodule_search_locations or [spec.origin]) if spec else []
    return {Path(place).absolute().parent for place in places if place and place not in ("built-in", "frozen")}


def entry_file(target: str) -> Path | None:
    """The Python file that a TARGET stands for, or None for `module:attribute`."""
    path = Path(target)
    if path.is_file():
        if path.suffix != ".py":
            raise Refused(f"{target} is not a Python file; give a .py file, a provider's folder or module:attribute")
        return path.resolve()
    if not path.is_dir():
        if MODULE_ATTRIBUTE.fullmatch(target):
            return None
        raise Refused(f"{target} does not exist; give a Python file, a provider's folder or module:attribute")
    if (path / "__main__.py").is_file():
        return (path / "__main__.py").resolve()
    sources = {file: file.read_bytes() for file in sorted(path.glob("*.py")) if file.is_file()}
    files = [file for file, source in sources.items() if re.search(rb"\bpurvey\b|\bprovider\b", source)]
    found = [file for file in files if b".main()" in sources[file]]
    found = found or [file for file in files if b"Provider(" in sources[file]]
    if len(found) != 1:
        names = ", ".join(file.name for file in found)
        detail = f"several files could hold the provider: {names}" if found else "no file in it calls provider.main()"
        raise Refused(f"{path.resolve()} has no __main__.py, and {detail}; give the provider's file as TARGET")
    return found[0].resolve()


def _find(target: str) -> Provider:
    file = entry_file(target)
    try:
        if file is not None:
            return _only_provider(_import_file(file), file)
        name, attribute = target.split(":")
        sys.path.insert(0, str(Path.cwd()))
        found = getattr(importlib.import_module(name), attribute, None)
    except MainCalled as call:
        return call.provider
    if not isinstance(found, Provider):
        raise Refused(f"{target} is not a purvey.Provider; after the colon, name the variable that holds your Provider")
    return found


def _import_file(file: Path) -> ModuleType:
    """Imports a file with its folder on `sys.path`, as `python FILE` does, but under a name other than `__main__`."""
    sys.path.insert(0, str(file.parent))
    name = (
        file.stem if file.stem.isidentifier() and file.stem not in sys.modules else f"_purvey_target_{len(sys.modules)}"
    )
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec is not None and spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _only_provider(module: ModuleType, file: Path) -> Provider:
    found = {id(value): value for value in vars(module).values() if isinstance(value, Provider)}
    if not found:
        raise Refused(f"{file} has no Provider at its top level; give the file that creates or imports your Provider")
    if len(found) > 1:
        raise Refused(f"{file} has {len(found)} Providers at its top level; choose one by giving module:attribute")
    return next(iter(found.values()))
