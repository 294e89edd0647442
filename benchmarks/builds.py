"""Measures `purvey build`: its time beside that of release 0.1.0, and the size of its archives."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

_ROOT = Path(__file__).parents[1]
_RELEASE = "4a90ef44c0229ec13f9067555f5d199b63ffb025"
_UV = [sys.executable, "-m", "uv", "--quiet"]


def with_boto3(workspace, *, released):
    """A run that builds a provider which imports boto3, in an environment of its own."""
    folder = workspace.folder / f"boto3-{released}"
    source, env, project = (folder / name for name in ("purvey", "venv", "project"))
    if released:
        source.mkdir(parents=True)
        subprocess.run(["tar", "-xC", source], input=subprocess.check_output(["git", "archive", _RELEASE], cwd=_ROOT))
    workspace.run(workspace.folder, *_UV, "venv", "--python", sys.executable, env)
    wanted = f"{source if released else _ROOT}[build]", "boto3"
    workspace.run(folder, *_UV, "pip", "install", "--compile-bytecode", "--python", env, *wanted)
    project.mkdir()
    (project / "provider.py").write_text("import boto3\n" + (workspace.sources / "resources_purvey.py").read_text())
    (project / "pyproject.toml").write_text('[project]\nname = "bench"\ndependencies = ["boto3"]\n')

    def run():
        started, before = time.perf_counter(), os.times()
        workspace.run(project, env / "bin/purvey", "build", "--force")
        return {"time": time.perf_counter() - started, "CPU": sum(os.times()[2:4]) - sum(before[2:4])}

    return run


def largest_archive(workspace):
    """The size in MB of the largest of the five archives of a provider that has no components."""
    (folder := workspace.folder / "every-platform").mkdir(exist_ok=True)
    file = shutil.copy(workspace.sources / "resources_purvey.py", folder)
    workspace.run(folder, Path(sys.executable).with_name("purvey"), "build", file, "--platform", "all", "--force")
    return {"size": max(archive.stat().st_size for archive in folder.glob("dist/*.tar.gz")) / 1e6}
