"""Formats generated Python with ruff."""

import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

LINE_LENGTH = 120
_EXCUSE = "# Descriptions keep the schema's line breaks.\n# ruff: noqa: E501, RUF100\n"


class Draft(str):
    """Valid Python source with each statement on one line. `write_files` formats it before writing it."""


def formatted(files: Mapping[str, str]) -> dict[str, str]:
    """`files` with every `Draft` formatted, in one run of ruff. Raises `subprocess.CalledProcessError`."""
    names = [name for name, text in files.items() if isinstance(text, Draft)]
    if not names:
        return dict(files)
    with tempfile.TemporaryDirectory() as folder:
        paths = {name: Path(folder, f"{number}.py") for number, name in enumerate(names)}
        for name, path in paths.items():
            path.write_bytes(files[name].encode())
        options = ["--isolated", "--no-cache", "--no-respect-gitignore", f"--line-length={LINE_LENGTH}"]
        subprocess.run([sys.executable, "-m", "ruff", "format", *options], cwd=folder, capture_output=True, check=True)
        return {**files, **{name: _excused(path.read_bytes()) for name, path in paths.items()}}


def _excused(source: bytes) -> str:
    """Adds a `noqa` header if a line may be too long, since the formatter never breaks a string.

    Lines are measured in bytes. That never underestimates, because no character has more columns than bytes.
    """
    return _EXCUSE * any(len(line) > LINE_LENGTH for line in source.splitlines()) + source.decode()
