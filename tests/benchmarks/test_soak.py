"""A short run of `benchmarks/soak.py`."""

import subprocess
import sys

from benchmarks import soak
from tests.sdk.server.launched import launched
from tests.support.engine_tools import ROOT
from tests.support.waiting import wait_until


def test_calls_and_constructs_leave_nothing_behind():
    with launched() as plugin:
        plugin.configure()
        pid, rounds = plugin.process.pid, soak.rounds(plugin, calls=500, constructs=30)
        next(rounds)
        warm = soak.usage(pid)
        for _ in range(3):
            next(rounds)
        rounds.close()
        # Idle workers take a moment to end, and gRPC's own pool of threads grows a little under load.
        wait_until(lambda: soak.usage(pid).threads <= warm.threads and soak.usage(pid).descriptors <= warm.descriptors)
        assert soak.usage(pid).megabytes < warm.megabytes + 8


def test_the_command_prints_a_row_for_each_round():
    command = [sys.executable, "-m", "benchmarks.soak", "--calls=10", "--constructs=1", "--rounds=1"]
    *_, row = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    assert row.startswith("| 10 | 1 | ")
