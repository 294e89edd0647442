"""Finds the Pulumi CLI and its companions, building them from `engine/` once when they are missing."""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path

from filelock import FileLock

ROOT = Path(__file__).resolve().parents[2]
SOURCE = ROOT / "engine"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "purvey"


class Unavailable(Exception):
    """A program that a test needs is neither installed nor buildable here."""


def find(program):
    """The path of `pulumi`, `pulumi-language-yaml` or `gensdk`: from PATH, else from our own build."""
    on_path = shutil.which(program)
    return Path(on_path) if on_path else _built() / program


def _built():
    digest = hashlib.sha256()
    for path in sorted(SOURCE.rglob("*")):
        if path.is_file():
            digest.update(path.read_bytes())
    folder = CACHE / f"engine-{digest.hexdigest()[:12]}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / "engine.lock"):
        if not folder.exists():
            _build(folder)
    return folder


def _build(folder):
    if not shutil.which("go"):
        raise Unavailable("put the Pulumi CLI on PATH, or install Go so that the tests can build it from engine/")
    staging = folder.with_suffix(".partial")
    done = subprocess.run(["sh", SOURCE / "build", staging], capture_output=True, text=True)
    if done.returncode:
        raise Unavailable(f"put the Pulumi CLI on PATH; building it from engine/ failed:\n{done.stderr[-2000:]}")
    staging.rename(folder)
