"""Compiles a plugin's modules ahead of time. Bytecode is the same on every platform."""

import hashlib
import pickle
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from purvey._cli.shipping import cache
from purvey._cli.shipping.archives import read

# What `marshal` writes depends on what the process has done before, so each set of modules gets a new process.
# The header marks the bytecode as based on the source's hash, because unpacking changes the files' times.
_COMPILER = """
import importlib.util, marshal, pickle, sys
flags, sources = pickle.load(sys.stdin.buffer)
compiled = {}
for name, source in sources.items():
    try:
        code = compile(source, name, "exec")
    except (SyntaxError, ValueError, RecursionError):
        continue
    head = importlib.util.MAGIC_NUMBER + flags.to_bytes(4, "little") + importlib.util.source_hash(source)
    compiled[name] = head + marshal.dumps(code)
pickle.dump(compiled, sys.stdout.buffer)
"""
_TRUSTED, _CHECKED = 0b01, 0b11


def beside(contents: Mapping[str, Path | bytes]) -> dict[str, bytes]:
    """The bytecode of the modules among `contents`, each at its usual place in a `__pycache__` folder."""
    found = {PurePosixPath(name): code for name, code in _compiled(contents, own=False).items()}
    return {str(at.parent / f"__pycache__/{at.stem}.{sys.implementation.cache_tag}.pyc"): found[at] for at in found}


def apart(contents: Mapping[str, Path | bytes], *, own: bool = False) -> dict[str, bytes]:
    """The same for one flat folder, where `sitecustomize` looks. The file for `a/b.py` is `a%b.pyc`."""
    found = _compiled(contents, own=own).items()
    return {f"{name.replace('/', '%')}c": code for name, code in found if "%" not in name and len(name.encode()) < 200}


def _compiled(contents: Mapping[str, Path | bytes], *, own: bool) -> dict[str, bytes]:
    """The author's `own` modules change often, so they are not cached, and Python checks them against their source."""
    sources = {name: read(file) for name, file in sorted(contents.items()) if name.endswith(".py")}
    job = pickle.dumps((_CHECKED if own else _TRUSTED, sources))

    def make() -> dict[str, bytes]:
        command = [sys.executable, "-I", "-S", "-W", "ignore", "-c", _COMPILER]
        done = subprocess.run(command, input=job, stdout=subprocess.PIPE, check=True)
        return dict(pickle.loads(done.stdout))

    if own or not sources:
        return make() if sources else {}
    return cache.cached("compiled", (sys.version, _COMPILER, hashlib.sha256(job).digest()), make)
