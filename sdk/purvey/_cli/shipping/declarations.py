"""Reads what a project says about its dependencies, in pyproject.toml, requirements.txt and a lock file."""

import json
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from purvey._cli.errors import Refused
from purvey._cli.shipping import environment
from purvey._cli.shipping.project import Project

_LOCKS = ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml")


class Lock(NamedTuple):
    file: str
    versions: dict[str, list[Version]]
    """A package has several versions if they depend on the platform or on the version of Python."""


def declared(project: Project) -> list[tuple[str, Requirement]]:
    """Each requirement, with the name of the file that has it."""
    found = [("pyproject.toml", Requirement(text)) for text in project.pyproject.project.dependencies]
    if project.folder is None:
        return found
    if not found and (own := own_package(project)):
        # The build backend computes the dependencies, or reads them from a table of its own.
        found = [("pyproject.toml", Requirement(text)) for text in environment.installed()[own].requires or ()]
    for file, line in listed(project.folder / "requirements.txt"):
        if not line.startswith("-") or line.startswith(("-e", "--editable")):
            found += [(file.name, each) for each in _requirement(file, line, project)]
    return found


def own_package(project: Project) -> str | None:
    """The name under which the project itself is installed, if it is."""
    named = canonicalize_name(project.pyproject.project.name or "")
    packages = environment.installed().items() if project.folder else ()
    return next(
        (name for name, each in packages if name == named or environment.local_source(each) == project.folder), None
    )


def listed(file: Path, above: tuple[Path, ...] = ()) -> Iterator[tuple[Path, str]]:
    """The lines of a requirements file and of those that it includes, without comments."""
    if not file.is_file() or file.resolve() in above:
        return
    for line in text_of(file).replace("\\\n", " ").splitlines():
        line = re.sub(r"(^|\s)#.*", "", line).strip()
        if included := re.fullmatch(r"(?:-r|--requirement)[ =]*(.+)", line):
            yield from listed(file.parent / included[1], (*above, file.resolve()))
        elif line:
            yield file, line


def text_of(file: Path) -> str:
    """Reads a file that may be in UTF-16, as PowerShell writes it."""
    data = file.read_bytes()
    return data.decode(json.detect_encoding(data), "replace").replace("\r\n", "\n")


def _requirement(file: Path, line: str, project: Project) -> list[Requirement]:
    """The requirement on a line. A path stands for the package that was installed from it."""
    text = re.sub(r"^(-e|--editable)[ =]*|\s+--\w.*", "", line)
    place = re.sub(r"\[.*|;.*", "", text)
    extras_and_marker = text.removeprefix(place)
    path = (file.parent / place.strip().strip("\"'").removeprefix("file:")).resolve()
    if path == project.folder:
        return []
    names = [name for name, each in environment.installed().items() if environment.local_source(each) == path]
    try:
        return [Requirement(name + extras_and_marker) for name in names] or [Requirement(text)]
    except InvalidRequirement as error:
        if re.search(r"[/\\$]", text):  # An address has no name, so its package is found by the provider's imports.
            return []
        raise Refused(f"{file}: {line!r} is not a requirement: {str(error).splitlines()[0]}") from None


def lock(project: Project) -> Lock:
    files = [project.folder / name for name in _LOCKS] if project.folder else []
    if (file := next(filter(Path.is_file, files), None)) is None:
        return Lock("", {})
    versions: dict[str, list[Version]] = {}
    try:
        document = tomllib.loads(text_of(file))
        for package in document.get("package") or document.get("packages") or ():
            if "version" in package:
                versions.setdefault(canonicalize_name(package["name"]), []).append(Version(package["version"]))
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise Refused(f"{file} is not a lock file that purvey can read: {error}") from None
    return Lock(file.name, versions)
