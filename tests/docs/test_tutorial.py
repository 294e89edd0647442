"""Follows the tutorial, and then the shipping page, as a reader would."""

import re
import shlex
import signal
import socket
from contextlib import ExitStack

import pytest

from tests.sdk.cli.support import Dev, activated, members, shell
from tests.support.engine_tools import ROOT

BLOCK = re.compile(r"(?:^`(?P<file>[^`\n]+)`:\n\n)?^```(?P<kind>\w+)\n(?P<body>.*?)^```$", re.MULTILINE | re.DOTALL)


def commands(block):
    """Each command of a console block, with the lines that it is said to print."""
    parts = (part.splitlines() for part in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:])
    return [(command, lines) for command, *lines in parts]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return str(server.getsockname()[1])


def assert_shows(text, lines):
    for line in lines:
        assert line in text, f"{line!r} is not in:\n{text}"


@pytest.mark.engine
def test_the_pages_run(tmp_path, stack, shared_python):
    folder, env, ran = tmp_path, activated(stack.env), set()
    page = (ROOT / "docs/tutorial/resource.md").read_text().replace("7531", free_port())
    with ExitStack() as running:
        for block in BLOCK.finditer(page):
            if block["kind"] != "console":
                assert (folder / block["file"]).exists(), "the page replaces a file that `new` does not write"
                (folder / block["file"]).write_text(block["body"])
                continue
            for command, lines in commands(block["body"]):
                ran.add(command)
                if command.startswith("cd "):
                    folder /= command.removeprefix("cd ")
                elif command.startswith("purvey dev"):
                    dev, traced = running.enter_context(Dev(shlex.split(command), folder, env)), lines
                else:
                    assert_shows(shell([command], folder, env), lines)
        dev.stop(signal.SIGINT)
    assert_shows(dev.shown, traced)
    assert "swordfish" not in dev.shown + stack.everything_stored()
    assert not (folder / "example/service.json").exists()

    # This provider has no components, so its plugin does without `pulumi` and what that needs.
    carried = members(next(folder.glob("dist/*")))
    assert [name for name in carried if re.search("/(pulumi|dill|semver|click|jsonschema)", name)] == []

    for block in BLOCK.finditer((ROOT / "docs/reference/plugins.md").read_text()):
        for command, lines in commands(block["body"]):
            if command not in ran:
                assert_shows(shell([command], folder, env), lines)
