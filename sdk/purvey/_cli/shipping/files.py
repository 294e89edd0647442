"""Chooses the files of the provider's folder that go into a plugin."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path

from purvey._cli.errors import Refused
from purvey._cli.shipping.project import Project

_SKIPPED_ANYWHERE = (
    *(".*", "__pycache__", "node_modules", "*.egg-info", "*.pyc"),
    *("test_*.py", "*_test.py", "conftest.py"),
    *("Pulumi.yaml", "Pulumi.yml", "Pulumi.*.yaml", "Pulumi.*.yml", "pulumi-resource-*.tar.gz"),
)
_SKIPPED_AT_THE_TOP = ("tests", "dist", "build")
_FOREIGN_SIGNS = ("pyvenv.cfg", "conda-meta", "Pulumi.yaml", "Pulumi.yml")
"""A folder that has one of these entries is a Python environment or a Pulumi program, and is left out."""


def choose(project: Project, include: Sequence[str], exclude: Sequence[str], out: Path) -> list[Path]:
    """The files to ship, relative to the project's folder. The modules that the provider imported always ship."""
    folder = project.folder
    if folder is None:
        if include:
            raise Refused(
                f"--include needs a provider's folder, and {project.entry} is an installed module; "
                "give the provider's folder or file as TARGET"
            )
        return []
    chosen = set(_walk(folder, folder, {Path(os.path.realpath(out))}, (folder.resolve(),)))
    for pattern in include:
        chosen |= _matching(folder, pattern, "--include")
    for pattern in exclude:
        chosen -= _matching(folder, pattern, "--exclude")
    return sorted(file.relative_to(folder) for file in chosen | project.own_modules())


def copy(project: Project, files: Sequence[Path], into: Path) -> None:
    into.mkdir(parents=True)
    for file in files:
        assert project.folder is not None
        (into / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(project.folder / file, into / file)


def _walk(root: Path, folder: Path, skipped: set[Path], above: tuple[Path, ...]) -> Iterator[Path]:
    patterns = _SKIPPED_ANYWHERE + (_SKIPPED_AT_THE_TOP if folder == root else ())
    # Git does not look inside a submodule, so ask again in each one.
    if folder == root or (folder / ".git").exists():
        skipped = skipped | _ignored_by_git(folder)
    for path in folder.iterdir():
        if path in skipped or any(fnmatch(path.name, pattern) for pattern in patterns):
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and path.resolve() not in above and not any((path / n).exists() for n in _FOREIGN_SIGNS):
            yield from _walk(root, path, skipped, (*above, path.resolve()))


def _ignored_by_git(folder: Path) -> set[Path]:
    """The paths in `folder` that Git ignores.

    If the folder is in no repository, or in one that ignores the whole folder, only the folder's own .gitignore files
    count.
    """
    if not shutil.which("git"):
        return set()

    def ask(*options: str) -> set[Path]:
        command = ["git", *options, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]
        listed = subprocess.run(command, cwd=folder, capture_output=True).stdout
        return {folder / os.fsdecode(name) for name in listed.split(b"\0") if name}

    # Exit status 1 means that the folder is in a repository and is not ignored.
    if subprocess.run(["git", "check-ignore", "-q", "."], cwd=folder, capture_output=True).returncode == 1:
        return ask()
    with tempfile.TemporaryDirectory() as empty:
        subprocess.run(["git", "init", "--bare", empty], capture_output=True)
        return ask(f"--git-dir={empty}", "--work-tree=.")


def _matching(folder: Path, pattern: str, option: str) -> set[Path]:
    if Path(pattern).anchor or ".." in Path(pattern).parts or not Path(pattern).parts:
        raise Refused(f"{option} {pattern!r} has to name something inside {folder}, relative to it")
    try:
        found = list(folder.glob(pattern))
    except ValueError as error:
        raise Refused(f"{option} {pattern!r}: {error}") from None
    if not found:
        raise Refused(f"{option} {pattern!r} matches nothing in {folder}; a pattern is relative to that folder")
    return {file for path in found for file in (path, *path.rglob("*")) if file.is_file()}
