"""Finds the modules, data and metadata of installed packages that PyInstaller misses when it follows imports."""

import sys
import sysconfig
from collections.abc import Iterable, Iterator
from importlib import metadata, util
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from purvey._cli.errors import Refused

_NOT_DATA = (".py", ".pyc", ".pyi", ".pyx", ".pxd", ".pyd", ".c", ".cc", ".cpp", ".h", ".proto", "py.typed")
_EXTENSIONS = (".abi3.so", str(sysconfig.get_config_var("EXT_SUFFIX")))
_NOT_SHIPPED = {"__pycache__", "tests"}
_LOCAL_METADATA = {"RECORD", "direct_url.json", "INSTALLER", "REQUESTED"}
"""These metadata files describe the author's machine, so they are not shipped."""


def top_level_names(requirements: Iterable[Requirement]) -> set[str]:
    """The import names of the declared dependencies.

    purvey and its own dependencies are left out, because PyInstaller finds their modules by following imports.
    """
    wanted = _names(requirements) - _names(map(Requirement, metadata.requires("purvey") or ())) - {"purvey"}
    for name in sorted(wanted):
        if not any(metadata.distributions(name=name)):
            raise Refused(
                f"pyproject.toml depends on {name}, which is not installed for {sys.executable}; "
                "install the project's dependencies there, and build again"
            )
    owners = metadata.packages_distributions() if wanted else {}
    found = {top for top, names in owners.items() if wanted & set(map(canonicalize_name, names))}
    return {top for top in found | {name.replace("-", "_") for name in wanted} if top.isidentifier()} - _NOT_SHIPPED


def _names(requirements: Iterable[Requirement]) -> set[str]:
    return {canonicalize_name(each.name) for each in requirements if not each.marker or each.marker.evaluate()}


def is_sdk(top: str) -> bool:
    return top != "pulumi" and any((folder / "pulumi-plugin.json").is_file() for folder in _folders(top))


def all_modules(top: str) -> dict[str, Path]:
    """Every module of an installed package, found without importing any."""
    spec = util.find_spec(top)
    found = {top: Path(spec.origin)} if spec and spec.origin and spec.has_location else {}
    for folder in _folders(top):
        found |= modules_among((file.relative_to(folder.parent) for file in folder.rglob("*.py")), folder.parent)
    return {name: file for name, file in found.items() if not _NOT_SHIPPED & set(name.split("."))}


def modules_among(files: Iterable[Path], root: Path) -> dict[str, Path]:
    """The importable modules among `files`, by name. The files are relative to `root`."""
    found = {}
    for file in files:
        parts = file.parent.parts if file.stem == "__init__" else (*file.parent.parts, file.stem)
        if file.suffix == ".py" and parts and file.stem != "__main__" and all(map(str.isidentifier, parts)):
            found[".".join(parts)] = root / file
    return found


def _folders(top: str) -> list[Path]:
    spec = util.find_spec(top)
    return [Path(folder) for folder in (spec and spec.submodule_search_locations) or ()]


def data_files(modules: dict[str, Path]) -> Iterator[tuple[Path, Path]]:
    """The data of the packages among `modules`, as (place in the bundle, file)."""
    packages = {name: file.parent for name, file in modules.items() if file.stem == "__init__"}
    for name, folder in packages.items():
        if name.rpartition(".")[0] in packages or name.partition(".")[0] in sys.stdlib_module_names:
            continue
        for file in folder.rglob("*"):
            inside = file.relative_to(folder)
            hidden = any(part.startswith(".") or part in _NOT_SHIPPED for part in inside.parts)
            if file.is_file() and not hidden and not file.name.endswith(_NOT_DATA + _EXTENSIONS):
                yield Path(*name.split("."), inside), file


def metadata_files(tops: Iterable[str]) -> Iterator[tuple[Path, Path]]:
    """The metadata and licences of the distributions behind these import names, as (place in the bundle, file)."""
    owners = metadata.packages_distributions()
    # An editable install lists none of its modules, so try the import name as the distribution's name.
    for name in {canonicalize_name(name) for top in tops for name in owners.get(top, [top])}:
        # No public API gives the metadata's own folder, and `Distribution.files` lists the package's files too.
        folder = getattr(next(iter(metadata.distributions(name=name)), None), "_path", None)
        if isinstance(folder, Path):
            kept = (file for file in folder.rglob("*") if file.is_file() and file.name not in _LOCAL_METADATA)
            yield from ((file.relative_to(folder.parent), file) for file in kept)
