"""Sets up a temporary folder with the plugins to measure, both from source and built."""

import json
import os
import runpy
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

from benchmarks import large

SIDES = ("purvey", "peer")


class Workspace:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.sources = shutil.copytree(Path(__file__).with_name("providers"), self.folder / "providers")
        self.schema = runpy.run_path(str(self.sources / "resources_purvey.py"))["provider"].schema()
        (self.sources / "schema.json").write_text(json.dumps(self.schema))
        # Both sides run from cached bytecode, as an installed package does, whatever this environment holds.
        self.env = {key: value for key, value in os.environ.items() if not key.startswith(("PULUMI_", "PYTHON"))}
        self.env["PYTHONPYCACHEPREFIX"] = str(self.folder / "bytecode")
        self._built = {}

    def source(self, name):
        """The command that runs a provider from source."""
        return [sys.executable, self.sources / f"{name}.py"]

    def many_types(self, routers, each):
        """The command for a provider of `routers` routers with `each` resource types."""
        return [sys.executable, large.write(self.folder / f"types-{routers}-{each}", routers, each)]

    def built(self, side):
        """The command that runs the built resource provider. Both sides use PyInstaller's faster one-folder mode."""
        if side not in self._built:
            self._built[side] = self._build(side)
        return self._built[side]

    def _build(self, side):
        work = self.folder / f"built-{side}"
        work.mkdir()
        file = shutil.copy(self.sources / f"resources_{side}.py", work)
        if side == "peer":
            data = f"--add-data={self.sources / 'schema.json'}:."
            self._run(work, sys.executable, "-m", "PyInstaller", "--onedir", "--noupx", "--name=peer", data, file)
            return [work / "dist" / "peer" / "peer"]
        self._run(work, Path(sys.executable).with_name("purvey"), "build", file)
        with tarfile.open(next(work.glob("dist/*.tar.gz"))) as archive:
            archive.extractall(work / "plugin", filter="data")
        return [work / "plugin" / "pulumi-resource-bench"]

    def _run(self, folder, *command):
        done = subprocess.run(command, cwd=folder, env=self.env, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"the build failed:\n{done.stderr}")
