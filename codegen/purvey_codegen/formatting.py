"""Has ruff lay out generated Python."""

import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

LINE_LENGTH = 120
_EXCUSE = "# Descriptions keep the schema's line breaks.\n# ruff: noqa: E501, RUF100\n"


class Draft(str):
    """Python source that runs as it is, with each statement on one line. It is formatted when it is written."""


def formatted(files: Mapping[str, str]) -> dict[str, str]:
    """`files` with every draft laid out, in one run of ruff. Raises `subprocess.CalledProcessError`."""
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
    """A formatter never breaks text, so the linter is told. No character has more columns than bytes."""
    return _EXCUSE * any(len(line) > LINE_LENGTH for line in source.splitlines()) + source.decode()
