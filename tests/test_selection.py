"""The default run leaves out what needs more than Python and says so, and `--all` leaves out nothing."""

import os
import sys

import pytest

from tests.support.engine_tools import ROOT
from tests.support.sdks import run

TESTS = """
import pytest
def test_plain(): ...
@pytest.mark.engine
@pytest.mark.parametrize("case", [1, 2])
def test_engine(case): ...
@pytest.mark.tool
def test_tool(): ...
"""


def output(folder, *arguments):
    (folder / "test_some.py").write_text(TESTS)
    command = [sys.executable, "-m", "pytest", "-p", "tests.selection", *arguments]
    return run(*command, cwd=folder, env=os.environ | {"PYTHONPATH": str(ROOT)})


@pytest.mark.parametrize("workers", ["0", "1"])
def test_the_default_says_what_it_left_out(tmp_path, workers):
    text = output(tmp_path, "--numprocesses", workers)
    assert "= 1 passed" in text and "PostgreSQL): 2\n" in text and "Tests that need Git or Bash: 1\n" in text


def test_all_runs_everything(tmp_path):
    text = output(tmp_path, "--all")
    assert "= 4 passed" in text and "left out" not in text
