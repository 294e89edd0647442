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
        """The command that runs the built resource provider, or the peer on the Python of a built plugin."""
        if side not in self._built:
            source = (self.sources / "resources_purvey.py").read_text()
            if side == "purvey":
                self._built[side] = [self._build(side, source) / "pulumi-resource-bench"]
            else:  # The peer needs the `pulumi` package.
                [python] = self._build(side, f"{source}\nimport pulumi").glob("*/python/bin/python3.*")
                self._built[side] = [python, "-I", self.sources / "resources_peer.py"]
        return self._built[side]

    def _build(self, side, source):
        work = self.folder / f"built-{side}"
        work.mkdir()
        (work / "provider.py").write_text(source)
        self.run(work, Path(sys.executable).with_name("purvey"), "build")
        with tarfile.open(next(work.glob("dist/*.tar.gz"))) as archive:
            archive.extractall(work / "plugin", filter="data")
        return work / "plugin"

    def run(self, folder, *command):
        done = subprocess.run(command, cwd=folder, env=self.env, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"the build failed:\n{done.stderr}")
