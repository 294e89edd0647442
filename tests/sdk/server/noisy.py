"""A provider that writes to stdout in every way while it is imported."""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

from purvey import Model, Provider, Resource

print("from print", flush=True)
os.write(1, b"from the descriptor\n")
subprocess.run("echo from a child", shell=True, check=True)

provider = Provider("noisy", version="1.0.0a1")


@provider.config
class Config(Model):
    marker: str


@provider.client
def marker(config: Config) -> Iterator[Path]:
    yield Path(config.marker)
    Path(config.marker).write_text("closed")


class Args(Model):
    text: str


@provider.resource
class Stuck(Resource[Args]):
    marker: Path

    def create(self, args):
        self.marker.write_text("creating")
        threading.Event().wait()


@provider.function
def length(text: str, marker: Path) -> int:
    threading.Thread(target=threading.Event().wait, daemon=False).start()
    return len(text)


@provider.function
def leave() -> None:
    sys.exit(3)


provider.main()
