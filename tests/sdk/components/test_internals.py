"""One module uses the private names of `pulumi`, and a release that lacks one breaks only components."""

import ast
import importlib.metadata
import re
import tomllib
from pathlib import Path

import pytest

from purvey._components import internals
from tests.support.engine_tools import ROOT

SOURCE = """
import pulumi
from purvey import Component, Model, Provider, Resource, method

del pulumi.runtime.settings._shutdown_callbacks
provider = Provider("renamed", version="0.1.0")

class Args(Model):
    text: str = "text"

@provider.resource
class Note(Resource[Args]):
    def create(self, args):
        return "note", args

    @method
    def shout(self, state: Args) -> str:
        return state.text.upper()

@provider.component
class Book(Component):
    def construct(self):
        Note.new("page")

provider.main()
"""
PROGRAM = """
import pulumi
note = pulumi.CustomResource("renamed:index:Note", "note", {})
pulumi.export("shouted", pulumi.runtime.call("renamed:index:Note/shout", {"__self__": note}, note)["result"])
"""


@pytest.mark.engine
def test_a_missing_name_is_one_line_for_a_component_and_nothing_to_a_custom_resource(stack):
    (stack.folder / "renamed.py").write_text(SOURCE)
    stack.install("renamed", stack.folder / "renamed.py")
    stack.python(PROGRAM)
    stack.up()
    assert stack.outputs() == {"shouted": "TEXT"}

    stack.yaml({"book": {"type": "renamed:Book"}})
    text = stack.preview(fails=True).text
    assert (
        f"components do not work with pulumi {importlib.metadata.version('pulumi')}, which has no "
        f"pulumi.runtime.settings._shutdown_callbacks; install a release from {internals.OLDEST} to {internals.NEWEST}"
    ) in text
    assert "Traceback" not in text and 'File "' not in text


def test_the_names_that_are_checked_are_those_that_are_used():
    text = Path(internals.__file__).read_text()
    used = set(re.findall(r'_private\("([^"]+)"\)', text))
    assert used <= set(internals.NAMES)
    assert all(name.rpartition(".")[2] in text.partition("def _private")[2] for name in internals.NAMES)


@pytest.mark.parametrize("file", sorted(Path(internals.__file__).parent.glob("*.py")), ids=lambda file: file.name)
def test_no_other_module_reaches_into_pulumi(file):
    found = []
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("pulumi"):
            found += [node.module] * (node.module != "pulumi.runtime.proto")  # The protocol's messages.
        elif isinstance(node, ast.Attribute) and node.attr.startswith("_") and not node.attr.endswith("__"):
            found += [node.attr] * (ast.unparse(node.value).split(".")[0] not in ("self", "cls", "_IMPORTS"))
    allowed = {"internals.py": set(internals.ATTRIBUTES) | {"_loop"}, "handles.py": {"_purvey"}}
    assert set(found) <= allowed.get(file.name, set())


def test_the_oldest_release_named_is_the_oldest_allowed():
    dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert f"pulumi>={internals.OLDEST},<4" in dependencies
