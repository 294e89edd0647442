"""Loads the samples, and runs the commands in their READMEs."""

import json
import runpy
import shutil
import sys
from unittest import mock

from tests.docs.pages import blocks
from tests.support import sdks
from tests.support.engine_tools import ROOT

SAMPLES = ROOT / "samples"


def load(sample):
    """The sample's Provider. Its entry file stays out of `sys.modules`, since every sample's has the same name."""
    with mock.patch.object(sys, "path", [str(SAMPLES / sample), *sys.path]):
        return runpy.run_path(str(SAMPLES / sample / "provider.py"))["provider"]


def readme_blocks(stack, sample):
    """Runs the README's shell blocks in a copy of the YAML example, one for each `next`, and yields their output."""
    copy = shutil.copytree(SAMPLES / sample, stack.folder / sample)
    env = stack.env | {"PATH": f"{sdks.BIN}:{stack.env['PATH']}", "PULUMI_SKIP_CONFIRMATIONS": "true"}
    for block in blocks((copy / "README.md").read_text(), "sh"):
        yield sdks.run("sh", "-ec", block, cwd=copy / "examples/yaml", env=env)


def listed(stack, plugin, token, *flags):
    text = stack.cli("do", "--package", plugin, token, "list", *flags)
    return [found["id"] for found in json.loads(text[text.index("[") :])]
