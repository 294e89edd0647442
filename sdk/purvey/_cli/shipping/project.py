"""Loads the project to ship: a provider, its folder, and the modules that it imports as it loads."""

import contextlib
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from packaging.requirements import Requirement
from pydantic import AfterValidator, BaseModel, Field, ValidationError

from purvey._cli.errors import Refused
from purvey._cli.target import entry_file, load_provider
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

    def dependencies(self) -> list[Requirement]:
        return [Requirement(text) for text in self.pyproject.project.dependencies]

    def own_modules(self) -> set[Path]:
        """The files of the author's own loaded modules. A virtual environment inside the folder does not count."""
        return {file for name, file in self.loaded.items() if import_root(name, file) == self.folder}


def import_root(module: str, file: Path) -> Path:
    """The folder that has to be on `sys.path` for `file` to be `module`."""
    depth = module.count(".") + (file.stem == "__init__")
    return file.parents[min(depth, len(file.parents) - 1)]


def load_project(target: str) -> Project:
    before = set(sys.modules)
    # The provider may change the working folder as it loads.
    with contextlib.chdir("."):
        provider = load_provider(target)
    # Only `__spec__` is read, since any other attribute would load an SDK's lazy module.
    specs = {name: getattr(module, "__spec__", None) for name, module in [*sys.modules.items()] if name not in before}
    loaded = {
        name: Path(spec.origin).absolute()
        for name, spec in specs.items()
        if spec and spec.name == name and spec.has_location and spec.origin
    }
    folder: Path | None
    if file := entry_file(target):
        folder, entry = file.parent, file.name
    else:
        module, entry = target.partition(":")[0], target
        folder = Path.cwd() if module in loaded and import_root(module, loaded[module]) == Path.cwd() else None
    return Project(provider, folder, entry, loaded, _read_pyproject(folder))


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
