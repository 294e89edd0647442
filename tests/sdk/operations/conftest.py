import json
from pathlib import Path

import pytest


class Cloud:
    """A stack with the pretend cloud's provider installed, and the cloud's own folder."""

    def __init__(self, stack, folder):
        self.stack, self.folder = stack, folder
        stack.env["CLOUD_FOLDER"] = str(folder)
        self.release(1)

    def release(self, number):
        self.stack.env["CLOUD_RELEASE"] = str(number)
        self.plugin = self.stack.install("cloud", Path(__file__).with_name("cloud.py"), f"{number}.0.0")

    def objects(self):
        return {file.stem: json.loads(file.read_text()) for file in self.folder.glob("*.json")}

    def edit(self, id, **fields):
        (self.folder / f"{id}.json").write_text(json.dumps(self.objects().get(id, {}) | fields))

    def faults(self, **by_name):
        for file in self.folder.glob("*.fault"):
            file.unlink()
        for name, fault in by_name.items():
            (self.folder / f"{name}.fault").write_text(fault)

    def calls(self, clear=True):
        log = self.folder / "calls.log"
        lines = log.read_text().splitlines() if log.exists() else []
        if clear:
            log.write_text("")
        return [line for line in lines if not line.endswith(" {}")]

    @staticmethod
    def resource(type="Server", options=None, **properties):
        return {"type": f"cloud:{type}", "properties": properties, "options": options or {}}


@pytest.fixture
def cloud(stack, tmp_path):
    return Cloud(stack, tmp_path)
