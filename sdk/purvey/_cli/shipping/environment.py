"""Finds which installed packages, and which modules of no package, a provider uses."""

import ast
import csv
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib import metadata, util
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

from packaging.utils import canonicalize_name

from purvey._cli.origin import origin
from purvey._cli.shipping.project import Project


class Usage(NamedTuple):
    imported: set[str]
    """The packages that the author's code imports anywhere, even inside a function."""
    loaded: set[str]
    """The packages that loading the provider imported. They include those that another package uses if it can."""
    loose: set[Path]
    """The top-level modules that are outside the provider's folder and in no package, as on PYTHONPATH."""
    modules: set[str]
    """The names of all imported and loaded modules."""


@cache
def installed() -> dict[str, metadata.Distribution]:
    """The installed packages, by their normalized names. Call it after the provider has loaded."""
    found: dict[str, metadata.Distribution] = {}
    for each in metadata.distributions():
        name = canonicalize_name(each.metadata["Name"] or "")
        # setuptools leaves an `.egg-info` folder in a project, which says less than what the installer wrote.
        if name and (name not in found or (each.read_text("RECORD") and not found[name].read_text("RECORD"))):
            found[name] = each
    return found


def recorded(package: metadata.Distribution) -> list[str]:
    """The files that the installer wrote, relative to `site-packages`."""
    return [row[0] for row in csv.reader((package.read_text("RECORD") or "").splitlines()) if row]


def local_source(package: metadata.Distribution) -> Path | None:
    """The folder or file on this machine that the package was installed from."""
    address = urlsplit(origin(package).get("url", ""))
    return Path(url2pathname(address.path)).resolve() if address.scheme == "file" else None


def is_editable(package: metadata.Distribution) -> bool:
    source = origin(package)
    return bool(source.get("dir_info", {}).get("editable") or (source and not recorded(package)))


@cache
def editable_modules(package: metadata.Distribution) -> set[Path]:
    """The top-level modules and packages of an editable install, which does not record them."""
    if not is_editable(package):
        return set()
    names = {*(package.read_text("top_level.txt") or "").split(), canonicalize_name(package.name).replace("-", "_")}
    for file in recorded(package):
        for line in Path(str(package.locate_file(file))).read_text().splitlines() if file.endswith(".pth") else ():
            if Path(line).is_absolute():
                names |= {found.parent.name for found in Path(line).glob("*/__init__.py")}
                # A folder named `src` holds only what is installed, such as single modules and namespace packages.
                entries = Path(line).glob("[!.]*") if Path(line).name == "src" else ()
                names |= {name for each in entries if (name := each.name.removesuffix(".py")).isidentifier()}
    return {
        path
        for name in names - {"test", "tests", "__pycache__"}
        for path in _locations(name)
        if not _is_installed(path)
    }


def usage(project: Project, chosen: Iterable[str]) -> Usage:
    own = [project.roots[0] / name for name in chosen if name.endswith(".py")]
    found = Usage(set(), set(), set(), set())
    pending, scanned = [*project.own_modules()], set()

    def use(module: str, packages: set[str]) -> None:
        found.modules.add(module)
        top = module.partition(".")[0]
        # One of the author's modules may hide an installed module of the same name.
        if (package := _owner(module)) and any(path.parent not in project.roots for path in _locations(top)):
            packages.add(package)
        if top in scanned or top in sys.stdlib_module_names:
            return
        scanned.add(top)
        for path in _locations(top):
            if path.parent in project.roots:
                pending.extend(_modules_in(path, own))
            elif not _is_installed(path):
                owners = {name for name, each in installed().items() if path in editable_modules(each)}
                packages.update(owners)
                if not owners:
                    found.loose.add(path)
                    pending.extend(_modules_in(path, [path] if path.is_file() else path.rglob("*.py")))

    for module in project.loaded:
        use(module, found.loaded)
    seen = set()
    while pending:
        if (file := pending.pop()) not in seen:
            seen.add(file)
            for module in _imports(file):
                use(module, found.imported)
    return found


def _modules_in(path: Path, files: Iterable[Path]) -> list[Path]:
    """The modules of a package. A folder in it that has no `__init__.py` may be data, such as a function's code."""
    inside = [file for file in files if file.is_relative_to(path)]
    return [file for file in inside if path in (file, file.parent) or file.with_name("__init__.py").exists()]


def _imports(file: Path) -> Iterator[str]:
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


@cache
def _locations(top: str) -> list[Path]:
    """The file or folder of a top-level module. A namespace package can have several folders."""
    try:
        spec = util.find_spec(top)
    except (ImportError, ValueError):
        return []
    if spec is None:
        return []
    places = spec.submodule_search_locations or ([spec.origin] if spec.has_location and spec.origin else [])
    return [path.parent.resolve() / path.name for path in map(Path, places) if path.exists()]


def _is_installed(path: Path) -> bool:
    standard = Path(sysconfig.get_path("stdlib")).resolve()
    return path.parent in (standard, standard / "lib-dynload") or path in _index()[1]


def _owner(module: str) -> str | None:
    while module and module not in _index()[0]:
        module = module.rpartition(".")[0]
    return _index()[0].get(module)


@cache
def _index() -> tuple[dict[str, str], set[Path]]:
    """The package of each installed module, and the top-level files and folders that those modules are in."""
    owners: dict[str, str] = {}
    tops: set[Path] = set()
    for name, package in installed().items():
        if is_editable(package):
            continue
        listed = (package.read_text("top_level.txt") or "").split()
        files = recorded(package) or [f"{top}{end}" for top in listed for end in (".py", "/__init__.py")]
        files = [file for file in files if file.endswith((".py", ".so", ".pyd")) and not file.startswith("..")]
        for file in files:
            owners.setdefault(file.partition(".")[0].removesuffix("/__init__").replace("/", "."), name)
        site = Path(str(package.locate_file(""))).resolve()
        tops |= {site / top for top in {file.partition("/")[0] for file in files}}
    return owners, tops
