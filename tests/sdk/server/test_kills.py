"""What two interrupts, a killed engine and a killed provider leave in mid-create, and the recovery in the manual."""

import contextlib
import os
import re
import shlex
import signal
from pathlib import Path

import pytest

from tests.sdk.operations.conftest import Cloud
from tests.support.engine_tools import ROOT
from tests.support.waiting import wait_until

pytestmark = pytest.mark.engine

PAGE = ROOT / "docs/explanation/failures.md"


def processes(cloud, program=b"cloud.py"):
    """The live processes that this cloud's stack started, told by their environment."""
    mark, found = f"CLOUD_FOLDER={cloud.folder}".encode(), []
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if program in (folder / "cmdline").read_bytes():
                found += [int(folder.name)] * (mark in (folder / "environ").read_bytes().split(b"\0"))
    return found


@pytest.fixture
def creating(stack, tmp_path):
    """The cloud, and a `pulumi up` whose create has made its server and will not stop for an interrupt."""
    cloud = Cloud(stack, tmp_path)
    stack.install("cloud", Path(__file__).with_name("deaf_cloud.py"), "1.0.0")
    stack.yaml({"web": cloud.resource(name="web-1")})
    cloud.faults(web="hang")
    process = stack.start("up", "--yes", "--skip-preview")
    try:
        wait_until(lambda: "waiting web" in cloud.calls(clear=False))
        assert processes(cloud)
        yield cloud, process
    finally:
        process.kill()
        process.wait()
        process.stdout.close()
        # Pulumi's own language host takes minutes to notice a killed engine.
        for pid in processes(cloud, b"pulumi-language-"):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)


def recover(cloud, *subcommands):
    """Runs those of the page's commands, once nothing of the provider is left."""
    wait_until(lambda: not processes(cloud))
    assert set(cloud.objects()) == {"web-1"} and "web" not in cloud.stack.stored()
    cloud.faults()
    cloud.calls()
    (block,) = re.findall(r"```sh\n(pulumi cancel.*?)```", PAGE.read_text(), re.DOTALL)
    commands = {words[1]: words[1:] for words in (shlex.split(line, comments=True) for line in block.splitlines())}
    texts = [cloud.stack.cli(*commands[name]) for name in subcommands]
    assert "pending" not in texts[-1]
    assert cloud.stack.stored()["web"]["id"] == "web-1"
    assert not [call for call in cloud.calls() if call.startswith("create")]
    assert cloud.stack.destroy().changes == {"web": "delete"}
    assert cloud.objects() == {}


def pending(stack):
    return "pending_operations" in stack.cli("stack", "export")


def test_two_interrupts_leave_a_pending_create(creating):
    cloud, process = creating
    process.send_signal(signal.SIGINT)
    wait_until((cloud.folder / "cancelled").exists)
    process.send_signal(signal.SIGINT)
    cloud.stack.finish(process, fails=True)
    assert pending(cloud.stack)
    recover(cloud, "refresh", "import", "up")


def test_a_killed_engine_leaves_a_pending_create_and_a_lock(creating):
    cloud, process = creating
    process.kill()
    process.wait()
    assert "currently locked" in cloud.stack.up(fails=True).text
    assert pending(cloud.stack)
    recover(cloud, "cancel", "refresh", "import", "up")


def test_a_killed_provider_leaves_no_record(creating):
    cloud, process = creating
    for pid in processes(cloud):
        os.kill(pid, signal.SIGKILL)
    cloud.stack.finish(process, fails=True)
    assert not pending(cloud.stack)
    recover(cloud, "import", "up")
