"""The Linux CLI deploys with a provider under Wine or qemu. `scripts/windows` and `scripts/arm64` run this."""

import os
import shlex
import sys
import tarfile

import pytest

from purvey.testing._launchers import write_launcher
from tests.sdk.cli.support import members, purvey
from tests.support.sdks import run

PYTHON, QEMU = os.environ.get("WINE_PYTHON", ""), os.environ.get("ARM64_EMULATOR", "")

ADDITIONS = """

import multiprocessing
import sqlite3
import ssl
import subprocess
import sys
import sysconfig
import zoneinfo

from purvey import Secret


class Facts(Model):
    platform: str
    child: str
    worker: str


def work() -> str:
    ssl.create_default_context()
    return sqlite3.connect(":memory:").execute("select ?", [zoneinfo.ZoneInfo("Asia/Tokyo").key]).fetchone()[0]


@provider.function
def look(password: Secret[str]) -> Facts:
    print("printed \\u2713", password)
    child = subprocess.check_output([sys.executable, "-c", "print('from a child')"], text=True)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return Facts(platform=sysconfig.get_platform(), child=child.strip(), worker=pool.apply_async(work).get(200))
"""


@pytest.fixture
def project(tmp_path):
    (folder := tmp_path / "mein Büro").mkdir()
    purvey("new", "acme", cwd=folder)
    module = folder / "acme/acme_provider/__init__.py"
    module.write_text(module.read_text() + ADDITIONS)
    return folder / "acme"


def unpacked(project, platform, program):
    [archive], folder = project.glob(f"dist/*-{platform}.tar.gz"), project.with_name("plugin")
    assert {name.partition("/")[0] for name in members(archive)} == {program, "acme-runtime"}
    with tarfile.open(archive) as tar:
        tar.extractall(folder, filter="data")
    return folder / program


def windows_from_source(project, env):
    return ["wine", PYTHON, project / "__main__.py"]


WARM_THE_CACHE = """
import pathlib, sys
from purvey._cli.shipping import cache, platforms
platforms.PYTHON, cache.folder = "3.12", lambda: pathlib.Path(sys.argv[1])
from purvey._cli.shipping import interpreter
interpreter.lay_out(platforms.PLATFORMS["windows-amd64"])
"""


def windows_built_there(project, env):
    """Wine may fail to check a certificate for revocation, so Linux downloads the interpreter."""
    cache = run("wine", PYTHON, "-c", "from purvey._cli.shipping import cache; print(cache.folder())").strip()
    run(sys.executable, "-c", WARM_THE_CACHE, run("winepath", cache).strip())
    run("wine", PYTHON.replace("python.exe", "purvey.exe"), "build", cwd=project)
    return windows_archive(project, env)


def windows_built_on_linux(project, env):
    purvey("build", "--platform", "windows-amd64", cwd=project)
    return windows_archive(project, env)


def windows_archive(project, env):
    # The plugin has to do without the folders of any other Python.
    del env["WINEPATH"]
    env["PYTHONHOME"] = "C:\\nowhere"
    return ["wine", unpacked(project, "windows-amd64", "pulumi-resource-acme.exe")]


def arm64_built_on_amd64(project, env):
    purvey("build", "--platform", "linux-arm64", cwd=project)
    launcher = unpacked(project, "linux-arm64", "pulumi-resource-acme")
    # The kernel may have no handler for arm64 programs, so a script takes the place of Python and starts it in qemu.
    [python] = launcher.parent.glob("*/python/bin/python3.*")
    real = python.rename(python.with_name("emulated"))
    python.write_text(f'#!/bin/sh\nexec {shlex.join([QEMU, str(real)])} "$@"\n')
    python.chmod(0o755)
    env["PYTHONHOME"] = "/nowhere"
    return [launcher]


UNDER_WINE = pytest.mark.skipif(not PYTHON, reason="scripts/windows runs this")
UNDER_QEMU = pytest.mark.skipif(not QEMU, reason="scripts/arm64 runs this")
WINDOWS = windows_from_source, windows_built_there, windows_built_on_linux


@pytest.mark.parametrize(
    ("plugin", "platform"),
    [
        *(pytest.param(each, "win-amd64", marks=UNDER_WINE) for each in WINDOWS),
        pytest.param(arm64_built_on_amd64, "linux-aarch64", marks=UNDER_QEMU),
    ],
)
def test_a_stack_is_created_updated_refreshed_and_destroyed(project, stack, plugin, platform):
    (installed := stack.folder / "home/plugins/resource-acme-v0.1.0").mkdir(parents=True)
    write_launcher(installed / "pulumi-resource-acme", plugin(project, stack.env))

    def program(text):
        resources = {
            "note": {"type": "acme:index:Note", "properties": {"path": "é.txt", "text": text}},
            "diary": {"type": "acme:index:Notebook", "properties": {"folder": "diary", "title": "${note.words} words"}},
        }
        look = {"function": "acme:index:look", "arguments": {"password": "hunter22"}}
        stack.yaml(resources, variables={"facts": {"fn::invoke": look}}, outputs={"facts": "${facts}"})

    program("buy milk")
    text = stack.up("--debug").text
    assert "printed ✓ [secret]" in text
    assert (stack.project / "diary/cover.txt").read_text() == "2 words"
    assert stack.outputs()["facts"] == {"platform": platform, "child": "from a child", "worker": "Asia/Tokyo"}

    program("buy more milk")
    assert stack.up().changes.items() >= {"note": "update", "diary-cover": "update"}.items()
    assert (stack.project / "é.txt").read_text() == "buy more milk"
    (stack.project / "é.txt").write_text("drifted")
    stack.refresh()
    assert stack.stored()["note"]["outputs"]["words"] == 1
    stack.destroy()
    assert list(stack.project.rglob("*.txt")) == []
