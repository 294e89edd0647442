"""A provider needs none of the tools in the extra `build`, and a command that lacks one says what to install."""

import subprocess
import sys
from importlib import metadata

import pytest
from packaging.requirements import Requirement

WITHOUT_TOOLS = """
import sys
sys.modules.update(dict.fromkeys(["distlib", "platformdirs", "rattler", "ruamel", "ruff", "uv", "watchfiles"]))
from purvey._cli import main
main()
"""


def run(line, folder):
    command = [sys.executable, "-c", WITHOUT_TOOLS, *line.split()]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def test_a_provider_installs_no_tools():
    needed = {each.name for each in map(Requirement, metadata.requires("purvey")) if not each.marker}
    assert "pydantic" in needed and needed.isdisjoint({"ruff", "watchfiles", "uv", "py-rattler"})


@pytest.mark.parametrize("line", ["dev", "build", "from-schema s.json --out x", "from-openapi s.json --name x --out x"])
def test_a_command_that_lacks_a_tool_names_the_extra(line, tmp_path):
    result = run(line, tmp_path)
    assert (result.returncode, "purvey[build]" in result.stderr, [*tmp_path.iterdir()]) == (2, True, [])


@pytest.mark.parametrize("line", ["--help", "new acme"])
def test_other_commands_need_no_tools(line, tmp_path):
    result = run(line, tmp_path)
    assert result.returncode == 0, result.stderr
