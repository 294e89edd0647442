"""Follows the README, the tutorial and the guide to releasing as a reader would."""

import json
import re
import shlex
import shutil
import signal
import socket
from contextlib import ExitStack

import pytest

from tests.docs.pages import DOCS, blocks, commands
from tests.docs.running import use_inline
from tests.sdk.cli.support import Dev, activated, members, serving, shell
from tests.support.engine_tools import ROOT

pytestmark = pytest.mark.engine

BLOCK = re.compile(r"(?:^`(?P<file>[^`\n]+)`:\n\n)?^```(?P<kind>\w+)\n(?P<body>.*?)^```$", re.MULTILINE | re.DOTALL)
COMPONENT, PROGRAM = (DOCS / "tutorial/component.md").read_text().split("## Call the method from a program")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return str(server.getsockname()[1])


def assert_shows(text, lines):
    for line in lines:
        assert line in text, f"{line!r} is not in:\n{text}"


class Reader:
    """Writes the files that a page shows, and types its console commands."""

    def __init__(self, folder, stack):
        self.folder, self.stack, self.env, self.ran = folder, stack, activated(stack.env), set()

    def follow(self, page, *, skip=(), replacing=False):
        with ExitStack() as running:
            for block in BLOCK.finditer(page):
                if block["file"]:
                    file = self.folder / block["file"]
                    assert file.exists() or not replacing, "the page replaces a file that `new` does not write"
                    file.write_text(block["body"])
                for command, lines in commands(block["body"]) if block["kind"] == "console" else ():
                    if command not in skip:
                        self.type(command, lines, running)

    def type(self, command, lines, running):
        self.ran.add(command)
        if command.startswith("cd "):
            self.folder = (self.folder / command.removeprefix("cd ")).resolve()
        elif command.startswith("purvey dev"):
            self.dev = running.enter_context(Dev(shlex.split(command), self.folder, self.env))
            running.callback(self.dev.stop, signal.SIGINT)
            assert_shows(self.dev.shown, lines)
        else:
            assert_shows(shell([command], self.folder, self.env), lines)


@pytest.fixture(scope="module")
def reader(tmp_path_factory, new_stack):
    """A reader who has followed the tutorial up to the program in Python."""
    reader = Reader(tmp_path_factory.mktemp("tutorial"), new_stack())
    for page in ("resource", "deploy"):
        reader.follow((DOCS / f"tutorial/{page}.md").read_text().replace("7531", free_port()), replacing=True)
    reader.follow(COMPONENT)
    return reader


def test_the_deployment_is_traced_and_leaves_neither_the_key_nor_the_file(reader):
    [traced] = blocks((DOCS / "tutorial/deploy.md").read_text(), "text")
    assert_shows(reader.dev.shown, traced.splitlines())
    assert "swordfish" not in reader.dev.shown + reader.stack.everything_stored()
    assert not (reader.folder / "example/service.json").exists()


def test_a_plugin_with_no_components_does_without_pulumi_and_what_that_needs(reader):
    carried = members(next(reader.folder.glob("dist/*.tar.gz")))
    assert [name for name in carried if re.search("site-packages/(pulumi|dill|semver|click|jsonschema)", name)] == []


def test_the_provider_passes_mypy(reader):
    assert "Success" in shell(["mypy ."], reader.folder, reader.env)


def test_the_guide_to_releasing(reader):
    before = set(reader.ran)
    reader.follow((DOCS / "how-to/release-a-plugin.md").read_text(), skip={c for c in before if "check" not in c})
    assert reader.ran > before


def test_users_install_and_upgrade_as_the_guide_to_releasing_says(reader, stack, tmp_path):
    _, install, upgrade = blocks((DOCS / "how-to/release-a-plugin.md").read_text(), "sh")
    shell([f"purvey build --version {each} --out '{tmp_path}'" for each in ("0.2.0", "0.3.0")], reader.folder)
    stack.yaml({"file": {"type": "settings:index:File", "properties": {"path": "a.json", "apiKey": "swordfish"}}})
    with serving(tmp_path) as address:
        shell([re.sub(r"github://\S+", address, install)], stack.project, stack.env)
        program = stack.project / "Pulumi.yaml"
        program.write_text(program.read_text().replace("0.2.0", "0.3.0"))
        shell([upgrade.removesuffix("pulumi up\n")], stack.project, stack.env)
        stack.up()
    providers = [each for each in stack.stored().values() if each["type"] == "pulumi:providers:settings"]
    assert [each["inputs"]["version"] for each in providers] == ["0.3.0"]


@pytest.mark.language_host
@pytest.mark.skipif(not shutil.which("pulumi-language-python"), reason="pulumi-language-python is not on PATH")
def test_the_program_in_python_as_the_page_runs_it(reader):
    user = Reader(reader.folder, reader.stack)
    user.follow(PROGRAM)
    assert list(user.folder.glob("shop*.json")) == []


def test_the_program_in_python_as_an_inline_program(reader, stack, gensdk, tmp_path):
    use_inline(stack, gensdk, tmp_path, reader.folder / "__main__.py", *blocks(PROGRAM, "python"))
    stack.configure("apiKey", "swordfish", "--secret")
    assert_shows(stack.up().text, ['workerPath: "./shop-mail.json"', "+ 4 created"])
    assert json.loads((stack.project / "shop-mail.json").read_text()) == {"log_level": "info", "api_key": "swordfish"}
    assert "swordfish" not in stack.everything_stored()


def test_the_readmes_provider_and_program(stack, gensdk, tmp_path):
    readme = (ROOT / "README.md").read_text()
    (tmp_path / "notes.py").write_text(*blocks(readme, "python"))
    use_inline(stack, gensdk, tmp_path, tmp_path / "notes.py", *blocks(readme, "py"))
    stack.up()
    written = {file.name: file.read_text() for file in stack.project.glob("*.txt")}
    assert written == {"todo.txt": "Buy milk.", "diary-cover.txt": "My diary", "diary-monday.txt": "It rained."}
    stack.destroy()
    assert list(stack.project.glob("*.txt")) == []
