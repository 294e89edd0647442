"""The modules that a generated SDK loads on first use, reached from two threads at once."""

import subprocess
import sys

import pytest

SDK = {
    "__init__.py": """
from threading import Event
from pulumi._utils import lazy_import

loading, other = Event(), Event()
storage = lazy_import("sdk.storage")
""",
    "storage/__init__.py": "from .access import *\nfrom .bucket import *\nfrom . import outputs",
    "storage/access.py": "import sdk, time\nsdk.loading.set()\nsdk.other.wait()\ntime.sleep(0.2)",
    "storage/bucket.py": "from . import outputs\nclass Bucket: ...",
    "storage/outputs.py": "",
}

PREPARE = "from purvey._components import patches\npatches.apply()"

RACE = """
from concurrent.futures import ThreadPoolExecutor

first = ThreadPoolExecutor().submit(lambda: sdk.storage.Bucket)
sdk.loading.wait()
sdk.other.set()
{second}
print(Bucket is first.result())
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "sdk/storage").mkdir(parents=True)
    for name, text in SDK.items():
        (tmp_path / "sdk" / name).write_text(text)
    (tmp_path / "helper.py").write_text("import sdk\nBucket = sdk.storage.Bucket")

    def run(code):
        command = [sys.executable, "-c", f"{PREPARE}\nimport sdk\n{code}"]
        return subprocess.check_output(command, cwd=tmp_path, text=True, timeout=60).strip()

    return run


@pytest.mark.parametrize(
    "second",
    [
        "Bucket = sdk.storage.Bucket",
        "from sdk.storage import Bucket",
        "from sdk.storage.bucket import Bucket",
        "from helper import Bucket",
    ],
)
def test_a_second_thread_gets_the_whole_module(run, second):
    assert run(RACE.format(second=second)) == "True"


def test_what_was_assigned_before_the_load_is_kept(run):
    assert run("sdk.other.set()\nsdk.storage.Bucket = 'patched'\nprint(sdk.storage.Bucket)") == "patched"
