"""Chooses the files of the provider's folder that go into a plugin."""

import json
import os
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from functools import cache
from pathlib import Path
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from purvey._cli.errors import Refused
from purvey._cli.shipping.archives import Contents
from purvey._cli.shipping.declarations import text_of
from purvey._cli.shipping.project import Project

_LITTER = (
    *("__pycache__", ".*_cache", ".hypothesis", ".git", ".pulumi", ".DS_Store"),
    *("pulumi-resource-*.tar.gz", "pulumi-resource-*-checksums.txt"),
)
"""Tools leave these behind. Nobody means to deploy them, so they do not count as left out."""
_SKIPPED_ANYWHERE = (
    *(".*", "*.env", "node_modules", "*.egg-info", "*.pyc"),
    *("test_*.py", "*_test.py", "conftest.py"),
    *("Pulumi.yaml", "Pulumi.yml", "Pulumi.*.yaml", "Pulumi.*.yml"),
)
_SKIPPED_AT_THE_TOP = ("tests", "dist", "build")
_ENVIRONMENT_SIGNS = ("pyvenv.cfg", "conda-meta")
_PROGRAM_SIGNS = ("Pulumi.yaml", "Pulumi.yml")


class Choice(NamedTuple):
    files: Contents
    left_out: list[str]
    """The files that the author neither included nor excluded. A folder stands for all that is in it."""
    excluded: frozenset[Path] = frozenset()


def choose(project: Project, include: Sequence[str], exclude: Sequence[str], out: Path) -> Choice:
    """The files to ship, relative to the project's folder. The modules that the provider imported always ship."""
    folder = project.folder
    if folder is None:
        if include or exclude:
            raise Refused(
                f"--include and --exclude need a provider's folder, and {project.entry} is an installed module; "
                "give the provider's folder or file as TARGET"
            )
        return Choice({}, [])
    chosen = set(_walk(folder, {Path(os.path.realpath(out)), *(folder / name for name in _SKIPPED_AT_THE_TOP)}))
    for pattern in include:
        chosen |= _matching(folder, pattern, "--include")
    excluded = {file for pattern in exclude for file in _matching(folder, pattern, "--exclude")}
    return _choice(folder, folder, (chosen - excluded) | project.own_modules(), excluded)


def of_package(path: Path, project: Project, chosen: Choice) -> Choice:
    """The files of a module or package that is used from its source, relative to the folder that holds it.

    The package may be the provider's folder or inside it, so what was `chosen` for that folder holds here too.
    """
    if path.is_file():
        return Choice({path.name: path}, [])
    found = set() if path == project.folder else set(_walk(path, set())) - chosen.excluded
    wanted = (*chosen.files.values(), *project.loaded.values())
    found |= {file for file in wanted if isinstance(file, Path) and file.is_relative_to(path)}
    return _choice(path, path.parent, found, set(chosen.excluded))


def manifest(project: Project, folder: str, left_out: Sequence[str]) -> bytes:
    """What `purvey._shipped` reads in the plugin. `folder` is the provider's folder, as the manifest sees it."""
    recorded = {
        "name": project.provider.name,
        "version": project.provider.version,
        "folder": folder,
        "entry": project.entry,
        "roots": [root.relative_to(project.roots[0]).as_posix() for root in project.roots],
        "leftOut": sorted(left_out) if project.may_deploy() else [],
    }
    return json.dumps(recorded, indent=2).encode()


def _choice(folder: Path, root: Path, chosen: set[Path], excluded: set[Path]) -> Choice:
    decided = chosen | excluded
    entered = {folder, *(parent for file in decided for parent in file.parents if parent.is_relative_to(folder))}
    rest = (path for parent in entered for path in _entries(parent) if path not in decided and path not in entered)
    # The project's own environment is no part of it, but one further down may belong to a function's code.
    tooling = {path for path in _entries(folder) if _has(path, _ENVIRONMENT_SIGNS) or path.suffix == ".egg-info"}
    left_out = (path for path in rest if path not in tooling and any(_everything(path)))
    return Choice(
        {file.relative_to(root).as_posix(): file for file in sorted(chosen)},
        sorted(path.relative_to(root).as_posix() for path in left_out),
        frozenset(excluded),
    )


def _entries(folder: Path) -> Iterator[Path]:
    """The files and folders in a folder, without litter and without links that lead in a circle."""
    above = {parent.resolve() for parent in (folder, *folder.parents)}
    for path in folder.iterdir():
        if not _is_any(path, _LITTER) and (path.is_file() or (path.is_dir() and path.resolve() not in above)):
            yield path


def _everything(path: Path) -> Iterator[Path]:
    if path.is_file():
        yield path
    elif path.is_dir() and os.access(path, os.R_OK):
        for entry in _entries(path):
            yield from _everything(entry)


def _walk(folder: Path, skipped: set[Path]) -> Iterator[Path]:
    # Without Git to say so, a .gitignore above the folder counts if it is in the same repository or project.
    above = [parent for parent in folder.parents if parent != Path.home()]
    roots = [parent for parent in (folder, *above) if _has(parent, (".git",))]
    roots += [parent for parent in (folder, *above) if _has(parent, ("pyproject.toml",))]
    rules = [parent for parent in above if roots and parent.is_relative_to(roots[0])]
    return _walk_in(folder, skipped, [] if _is_ignored(folder, rules) else rules, _ignored_by_git(folder))


def _walk_in(folder: Path, skipped: set[Path], above: list[Path], ignored: set[Path] | None) -> Iterator[Path]:
    rules = [folder, *above]
    for path in _entries(folder):
        if path in skipped or _is_any(path, _SKIPPED_ANYWHERE) or _has(path, _ENVIRONMENT_SIGNS + _PROGRAM_SIGNS):
            continue
        # Git takes a link to a folder for a file, and does not look inside it or inside a submodule.
        linked = path.is_dir() and path.is_symlink()
        if path in (ignored or ()) or ((ignored is None or linked) and _is_ignored(path, rules)):
            continue
        if path.is_file():
            yield path
        elif _has(path, (".git",)):
            yield from _walk_in(path, skipped, [], _ignored_by_git(path))
        else:
            yield from _walk_in(path, skipped, rules, None if linked else ignored)


def _is_any(path: Path, patterns: Sequence[str]) -> bool:
    return any(fnmatch(path.name, pattern) for pattern in patterns)


def _has(path: Path, names: Sequence[str]) -> bool:
    return any(os.path.exists(path / name) for name in names)


def _ignored_by_git(folder: Path) -> set[Path] | None:
    """The paths in `folder` that Git ignores. None means that there is no Git, or no repository that has the folder."""
    # Exit status 1 means that the folder is in a repository and is not ignored.
    check = ["git", "check-ignore", "-q", "."]
    if not shutil.which("git") or subprocess.run(check, cwd=folder, capture_output=True).returncode != 1:
        return None
    command = ["git", "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]
    done = subprocess.run(command, cwd=folder, capture_output=True)
    return None if done.returncode else {folder / os.fsdecode(name) for name in done.stdout.split(b"\0") if name}


def _is_ignored(path: Path, folders: list[Path]) -> bool:
    """Whether the .gitignore files of these folders ignore a path. The nearest one that mentions it decides."""
    names = ((folder, path.relative_to(folder).as_posix() + "/" * path.is_dir()) for folder in folders)
    verdicts = (_rules(folder / ".gitignore").check_file(name).include for folder, name in names)
    return next((each for each in verdicts if each is not None), False)


@cache
def _rules(file: Path) -> GitIgnoreSpec:
    try:
        return GitIgnoreSpec.from_lines(text_of(file).splitlines() if file.is_file() else [])
    except ValueError as error:
        raise Refused(f"{file}: {error}") from None


def _matching(folder: Path, pattern: str, option: str) -> set[Path]:
    if Path(pattern).anchor or ".." in Path(pattern).parts or not Path(pattern).parts:
        raise Refused(f"{option} {pattern!r} has to name something inside {folder}, relative to it")
    try:
        # A name such as `pages/[id]` stands for itself.
        found = [*folder.glob(pattern), *filter(os.path.exists, [folder / pattern])]
    except ValueError as error:
        raise Refused(f"{option} {pattern!r}: {error}") from None
    if not found:
        raise Refused(f"{option} {pattern!r} matches nothing in {folder}; a pattern is relative to that folder")
    return {file for path in found if "__pycache__" not in path.parts for file in _everything(path)}
