"""Writes a set of generated files into a folder: all of them, or none."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from purvey_codegen.formatting import formatted


class OutputError(Exception):
    """Nothing was written. The message is one line that says why."""


def write_files(folder: Path, files: Mapping[str, str], *, force: bool = False) -> None:
    """Write each text, as UTF-8, to its relative path under `folder`, and leave the folder's other files alone.

    A `Draft` is formatted first. A file that exists with other contents is replaced only with `force`.
    """
    try:
        root = Path(os.path.realpath(folder))
        targets = {_target(root, name): text.encode() for name, text in formatted(files).items()}
        changed = {path: data for path, data in targets.items() if not path.exists() or path.read_bytes() != data}
        taken = [path for path in changed if path.exists()]
        if taken and not force:
            first = folder / taken[0].relative_to(root)
            which = f"{first} and {len(taken) - 1} more files" if len(taken) > 1 else str(first)
            raise OutputError(f"would overwrite {which}; pass --force to allow that")
        _commit(root, changed)
    except subprocess.CalledProcessError as failure:
        reason = " ".join(failure.stderr.decode(errors="replace").split())
        raise OutputError(f"ruff could not format the source: {reason}") from None
    except OSError as failure:
        raise OutputError(
            f"cannot write {failure.filename2 or failure.filename or folder}: {failure.strerror}"
        ) from None


def _target(root: Path, name: str) -> Path:
    path = Path(os.path.realpath(root / name))
    if root not in path.parents:
        raise OutputError(f"{name!r} leads outside {root}")
    return path


def _commit(root: Path, files: dict[Path, bytes]) -> None:
    with ExitStack() as undo:
        _make_folder(root, undo)
        # Stage the files inside the folder, so that every move stays on one file system.
        staging = Path(tempfile.mkdtemp(prefix=".purvey-", dir=root))
        undo.callback(shutil.rmtree, staging)
        for number, data in enumerate(files.values()):
            (staging / f"new{number}").write_bytes(data)
        for number, path in enumerate(files):
            new, old = staging / f"new{number}", staging / f"old{number}"
            _make_folder(path.parent, undo)
            if path.exists():
                shutil.copymode(path, new)
                path.replace(old)
                undo.callback(old.replace, path)
            new.replace(path)
            undo.callback(path.unlink)
        undo.pop_all()
    shutil.rmtree(staging)


def _make_folder(folder: Path, undo: ExitStack) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent, undo)
        folder.mkdir()
        undo.callback(folder.rmdir)
