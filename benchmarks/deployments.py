"""Measures `pulumi up` and `pulumi preview` of a new stack with the real CLI, under PULUMI_SKIP_CHECKPOINTS."""

import re
import shlex
import tempfile
import threading
import time
from contextlib import closing, suppress

from benchmarks.usage import cpu_seconds, peak_megabytes
from tests.support import engine_tools
from tests.support.stack import Stack

_GROUPS = """
import pulumi

for n in range({count}):
    inputs = dict(label=f"group-{{n}}", children={children}, seconds={seconds}, addresses=None)
    group = pulumi.ComponentResource("bench:index:Group", f"group-{{n}}", inputs, remote=True)
    pulumi.export(f"group-{{n}}", group.addresses)
"""

_BUCKETS = """
import pulumi

for n in range({count}):
    pulumi.CustomResource("bench:index:Bucket", f"bucket-{{n}}", dict(name=f"bucket-{{n}}", region="north", size=1))
"""

_SAMPLE_SECONDS = 0.02


def components(workspace, side, *, count, children, seconds, flags=()):
    program = _GROUPS.format(count=count, children=children, seconds=seconds)
    used, stored = _up(workspace, workspace.source(f"components_{side}"), program, flags)
    for n in range(count):
        group = stored[f"group-{n}"]
        assert group["outputs"]["addresses"] == [f"child://group-{n}"] * children
        assert all(stored[f"group-{n}-{index}"]["parent"] == group["urn"] for index in range(children))
    return used


def buckets(workspace, count):
    used, stored = _up(workspace, workspace.source("resources_purvey"), _BUCKETS.format(count=count), ())
    assert all(stored[f"bucket-{n}"]["outputs"]["url"] == f"bucket://bucket-{n}" for n in range(count))
    return used


def previews(workspace, command, count):
    """Sets up a YAML program of `count` new buckets, and gives the function that times a whole preview of it."""
    stack = _stack(workspace, "pulumi", "pulumi-language-yaml")
    plugin = stack.install("bench", command[0])
    if len(command) > 1:
        plugin.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
    else:
        plugin.unlink()
        plugin.symlink_to(command[0])
    names = [f"bucket-{n}" for n in range(count)]
    inputs = {"region": "north", "size": 1}
    stack.yaml({name: {"type": "bench:index:Bucket", "properties": {"name": name, **inputs}} for name in names})
    stack.cli("stack", "ls")  # The first command also creates the stack.

    def run():
        started = time.perf_counter()
        shown = stack.cli("preview")
        elapsed = time.perf_counter() - started
        assert set(re.findall(r"\+ +bench:index:Bucket (\S+) create", shown)) == set(names), shown
        return {"time": elapsed}

    return run


def _stack(workspace, *programs):
    stack = Stack(tempfile.mkdtemp(dir=workspace.folder), list(map(engine_tools.find, programs)))
    stack.env = workspace.env | {key: value for key, value in stack.env.items() if not key.startswith("PYTHON")}
    stack.env["PULUMI_SKIP_CHECKPOINTS"] = "true"
    return stack


def _up(workspace, command, program, flags):
    """Runs `pulumi up`. Returns its time with the `bench` plugin's CPU and memory, and the stored resources."""
    with closing(_stack(workspace, "pulumi")) as stack:
        pids = stack.folder / "pids"
        pids.touch()
        stack.install("children", workspace.sources / "children.py")
        script = f'#!/bin/sh\necho $$ >> {shlex.quote(str(pids))}\nexec {shlex.join(map(str, command))} "$@"\n'
        stack.install("bench", command[1]).write_text(script)
        stack.python(program)
        stack.cli("stack", "ls")  # The first command also creates the stack.
        seen, done = {}, threading.Event()
        watcher = threading.Thread(target=_watch, args=(pids, seen, done))
        watcher.start()
        try:
            started = time.perf_counter()
            stack.up(*flags)
            elapsed = time.perf_counter() - started
        finally:
            done.set()
            watcher.join()
        cpu, memory = zip(*seen.values(), strict=True)
        return {"time": elapsed, "CPU": sum(cpu), "memory": max(memory)}, stack.stored()


def _watch(pids, seen, done):
    """Samples each plugin's usage until `done` is set. The figures cannot be read once the engine has reaped it."""
    while not done.wait(_SAMPLE_SECONDS):
        for pid in pids.read_text().split():
            with suppress(FileNotFoundError, ProcessLookupError):
                seen[pid] = cpu_seconds(pid), peak_megabytes(pid)
