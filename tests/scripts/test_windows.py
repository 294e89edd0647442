"""The Linux CLI deploys with a provider that runs under Wine. `scripts/windows` sets Wine up and runs this."""

import os
import tarfile

import pytest

from purvey.testing._launchers import write_launcher
from tests.sdk.cli.support import members
from tests.support.sdks import run

PYTHON = os.environ.get("WINE_PYTHON", "")

pytestmark = pytest.mark.skipif(not PYTHON, reason="scripts/windows runs this")

ADDITIONS = """

import ctypes
import subprocess
import sys

from purvey import Secret


class Facts(Model):
    platform: str
    dll_directory: str
    child: str


@provider.function
def look(password: Secret[str]) -> Facts:
    print("printed \\u2713", password)
    folder = ctypes.create_unicode_buffer(1024)
    ctypes.windll.kernel32.GetDllDirectoryW(1024, folder)
    child = subprocess.check_output("echo from a child", shell=True, text=True)
    return Facts(platform=sys.platform, dll_directory=folder.value, child=child.strip())
"""


def purvey(*arguments, cwd):
    return run("wine", PYTHON.replace("python.exe", "purvey.exe"), *arguments, cwd=cwd)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mein Büro")
    purvey("new", "acme", cwd=folder)
    module = folder / "acme/acme_provider/__init__.py"
    module.write_text(module.read_text() + ADDITIONS)
    return folder / "acme"


def from_source(project, folder):
    return [PYTHON, project / "__main__.py"]


def from_its_archive(project, folder):
    purvey("build", "--platform", "windows-amd64", cwd=project)
    archive = project / "dist/pulumi-resource-acme-v0.1.0-windows-amd64.tar.gz"
    assert {name.partition("/")[0] for name in members(archive)} == {"pulumi-resource-acme.exe", "acme-runtime"}
    with tarfile.open(archive) as tar:
        tar.extractall(folder, filter="data")
    return [folder / "pulumi-resource-acme.exe"]


@pytest.mark.parametrize("plugin", [from_source, from_its_archive])
def test_a_stack_is_created_updated_refreshed_and_destroyed(project, stack, tmp_path, plugin):
    (installed := stack.folder / "home/plugins/resource-acme-v0.1.0").mkdir(parents=True)
    write_launcher(installed / "pulumi-resource-acme", ["wine", *plugin(project, tmp_path)])
    # The plugin has to find its libraries without the folders of the Python that built it.
    if plugin is from_its_archive:
        del stack.env["WINEPATH"]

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
    assert stack.outputs()["facts"] == {"platform": "win32", "dllDirectory": "", "child": "from a child"}

    program("buy more milk")
    assert stack.up().changes == {"note": "update", "diary-cover": "update"}
    assert (stack.project / "é.txt").read_text() == "buy more milk"
    (stack.project / "é.txt").write_text("drifted")
    stack.refresh()
    assert stack.stored()["note"]["outputs"]["words"] == 1
    stack.destroy()
    assert list(stack.project.rglob("*.txt")) == []
