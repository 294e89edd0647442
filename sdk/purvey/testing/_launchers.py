"""Writes the scripts that Pulumi starts in place of a plugin's executable."""

import os
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path


def write_launcher(path: Path, command: Sequence[str | os.PathLike[str]]) -> Path:
    """Writes a script that passes its arguments on to `command`. Gives its path, which on Windows gains `.cmd`."""
    words = [os.fspath(word) for word in command]
    if sys.platform == "win32":
        path = path.with_name(f"{path.name}.cmd")
        quoted = " ".join(f'"{word}"' for word in words).replace("%", "%%")
        # cmd.exe reads a script in the console's code page.
        path.write_text(f"@{quoted} %*\n", encoding="oem")
    else:
        path.write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n', encoding="utf-8")
        path.chmod(0o755)
    return path
