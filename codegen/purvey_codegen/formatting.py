"""Formats generated Python, and tidies its imports, with ruff."""

import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

LINE_LENGTH = 120
_IMPORT_LENGTH = 88
"""The line length for imports. It is ruff's default, so that the imports count as sorted under any settings."""
_RUNS = (
    # Unused imports go first. Once an import is wrapped, it stays wrapped however few names are left.
    ["check", "--fix-only", "--select=F401"],
    ["check", "--fix-only", "--select=I", f"--line-length={_IMPORT_LENGTH}"],
    ["format", f"--line-length={LINE_LENGTH}"],
)
_EXCUSE = "# Descriptions keep the schema's line breaks.\n# ruff: noqa: E501, RUF100\n"


class Draft(str):
    """Python source that runs as it is. `write_files` wraps its lines, sorts its imports and drops the unused ones."""


def formatted(files: Mapping[str, str]) -> dict[str, str]:
    """`files` with every `Draft` formatted. Raises `subprocess.CalledProcessError`."""
    names = [name for name, text in files.items() if isinstance(text, Draft)]
    if not names:
        return dict(files)
    with tempfile.TemporaryDirectory() as folder:
        paths = {name: Path(folder, f"{number}.py") for number, name in enumerate(names)}
        for name, path in paths.items():
            path.write_bytes(files[name].encode())
        for run in _RUNS:
            command = [sys.executable, "-m", "ruff", *run, "--isolated", "--no-cache", "--no-respect-gitignore"]
            subprocess.run(command, cwd=folder, capture_output=True, check=True)
        return {**files, **{name: _excused(path.read_bytes()) for name, path in paths.items()}}


def _excused(source: bytes) -> str:
    """Adds a `noqa` header if a line may be too long, since the formatter never breaks a string.

    Lines are measured in bytes. That never underestimates, because no character has more columns than bytes.
    """
    return _EXCUSE * any(len(line) > LINE_LENGTH for line in source.splitlines()) + source.decode()
