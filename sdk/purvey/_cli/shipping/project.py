"""Loads the project to ship: a provider, its folder, and the modules that it imports as it loads."""

import contextlib
import os
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from packaging.requirements import Requirement
from pydantic import AfterValidator, BaseModel, Field, ValidationError

from purvey._cli.errors import Refused
from purvey._cli.target import entry_file, load_provider
from purvey._definitions.model import ComponentResource
from purvey._provider import Provider


class Declared(BaseModel):
    """The part of pyproject.toml's `project` table that a build needs."""

    name: str | None = None
    dependencies: list[Annotated[str, AfterValidator(lambda text: str(Requirement(text)))]] = []


class Pyproject(BaseModel):
    project: Declared = Declared()
    build_system: dict[str, Any] | None = Field(default=None, alias="build-system")


@dataclass(frozen=True)
class Project:
    provider: Provider
    folder: Path | None
    """The provider's folder, or None when the TARGET is `module:attribute` of an installed module."""
    entry: str
    """The name of a file in the folder, or `module:attribute`."""
    loaded: dict[str, Path]
    """The file of each module that loading the provider imported."""
    pyproject: Pyproject

    roots: list[Path]
    """The folders, inside the provider's folder, from which the author's own modules are imported."""

    def own_modules(self) -> set[Path]:
        """The files of the author's own loaded modules."""
        own = {file for name, file in self.loaded.items() if import_root(name, file) in self.roots}
        return own | ({self.folder / self.entry} if self.folder and self.entry.endswith(".py") else set())

    def may_deploy(self) -> bool:
        """Whether the provider declares resources. A parameterized provider may turn out to."""
        package = self.provider._package().whole()
        components = any(isinstance(found, ComponentResource) for found in package.resources.values())
        return components or any(function.owner for function in package.functions.values()) or bool(package.factory)


def import_root(module: str, file: Path) -> Path:
    """The folder that has to be on `sys.path` for `file` to be `module`."""
    depth = module.count(".") + (file.stem == "__init__")
    return file.parents[min(depth, len(file.parents) - 1)]


def _resolved(module: str, file: Path) -> Path:
    """Follows the links that lead to the module's root, and no others."""
    root = import_root(module, file)
    return root.resolve() / file.relative_to(root)


def load_project(target: str, version: str | None) -> Project:
    """Loads the provider. `version` replaces its own version."""
    before = set(sys.modules)
    sys.dont_write_bytecode = True  # A build adds nothing to the author's folders.
    # The provider may change the working folder as it loads.
    with contextlib.chdir("."):
        provider = load_provider(target, version)
    # Only `__spec__` is read, since any other attribute would load an SDK's lazy module.
    specs = {name: getattr(module, "__spec__", None) for name, module in [*sys.modules.items()] if name not in before}
    loaded = {
        name: _resolved(name, Path(os.path.abspath(spec.origin)))
        for name, spec in specs.items()
        if spec and spec.name == name and spec.has_location and spec.origin
    }
    folder: Path | None
    if file := entry_file(target):
        folder, entry = file.parent, file.name
    else:
        module, entry = target.partition(":")[0], target
        root = import_root(module, loaded[module]) if module in loaded else None
        folder = Path.cwd() if root in (Path.cwd(), Path.cwd() / "src") else None
    return Project(provider, folder, entry, loaded, _read_pyproject(folder), _roots(folder, loaded))


def _roots(folder: Path | None, loaded: dict[str, Path]) -> list[Path]:
    """Leaves out a virtual environment, and the SDKs that `pulumi package add` has written, which are packages."""
    if folder is None:
        return []
    entries = [folder, *(Path(entry).resolve() for entry in sys.path)]
    entries += [import_root(name, file) for name, file in sorted(loaded.items())]
    apart = [each for each in (folder / "sdks", Path(sys.prefix).resolve()) if folder in each.parents]
    return [
        entry
        for entry in dict.fromkeys(entries)
        if entry.is_relative_to(folder)
        and "site-packages" not in entry.relative_to(folder).parts
        and not any(map(entry.is_relative_to, apart))
    ]


def _read_pyproject(folder: Path | None) -> Pyproject:
    if folder is None or not (file := folder / "pyproject.toml").is_file():
        return Pyproject()
    try:
        return Pyproject.model_validate(tomllib.loads(file.read_text("utf-8-sig")))
    except ValidationError as error:
        first = error.errors()[0]
        raise Refused(f"{file}: {'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    except RecursionError:
        raise Refused(f"{file}: nested too deeply") from None
    except (OSError, ValueError) as error:
        raise Refused(f"{file}: {error}") from None
