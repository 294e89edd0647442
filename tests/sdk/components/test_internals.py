"""One module checks what purvey assumes of `pulumi`, and a release that differs breaks only components."""

import ast
import asyncio
import importlib.metadata
import re
import shutil
import subprocess
import sys
import threading
import tomllib
from pathlib import Path

import pulumi
import pytest
from pulumi.runtime._context import wrap_with_context
from pulumi.runtime.proto import resource_pb2

from purvey import Component, Provider
from purvey._components import assumptions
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
        f"pulumi.runtime.settings._shutdown_callbacks; install a release from {assumptions.OLDEST} to "
    ) in text
    assert "Traceback" not in text and 'File "' not in text


FOLDER = Path(assumptions.__file__).parent
USERS = [*FOLDER.glob("*.py"), *(FOLDER.parent / "testing" / name for name in ("_gaps.py", "_sdks.py"))]


def test_the_names_that_are_checked_are_those_that_are_used():
    text = "".join(file.read_text() for file in USERS if file.name != "assumptions.py")
    used = set(re.findall(r'private\("([^"]+)"\)', text))
    checked = [f"{owner}.{name}" for owner, names in assumptions.NAMES.items() for name in names.split()]
    assert all(any(name.startswith(found) for name in checked) for found in used)
    unused = [name for name in checked if name.rpartition(".")[2] not in text]
    assert unused == ["output._OutputToStringError"]  # The check itself uses it.


@pytest.mark.parametrize("file", sorted(FOLDER.glob("*.py")), ids=lambda file: file.name)
def test_no_module_uses_a_private_attribute_that_is_not_checked(file):
    tree = ast.parse(file.read_text())
    attributes = [node for node in ast.walk(tree) if isinstance(node, ast.Attribute)]
    own = {node.attr for node in attributes if ast.unparse(node.value) in ("self", "cls", "sys", "_IMPORTS")}
    own |= {node.name for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)}
    own |= {"_purvey", *" ".join(assumptions.NAMES.values()).split()}
    assert {node.attr for node in attributes if re.fullmatch("_[^_].*", node.attr)} <= own


CHANGES = [
    ("runtime/rpc.py", "unexpected input of type", "cannot send a", "its error for a value that it cannot send"),
    ("output.py", "Calling __str__", "Calling str", "the text of an Output"),
    ("resource.py", "Root resource is not", "The root is not", "its error for an export outside a program"),
    ("runtime/rpc.py", "resolvers", "setters", "pulumi.runtime.rpc.resolve_outputs(res,"),
    ("resource_hooks.py", "_registered", "_done", "pulumi.ErrorHook._registered"),
]


@pytest.mark.parametrize(("file", "old", "new", "fault"), CHANGES, ids=[change[1] for change in CHANGES])
def test_a_release_that_has_changed_is_refused_before_any_component_runs(tmp_path, file, old, new, fault):
    copy = shutil.copytree(Path(pulumi.__file__).parent, tmp_path / "pulumi") / file
    copy.write_text(copy.read_text().replace(old, new))
    script = "from purvey._components import patches; patches.apply()"
    run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert "components do not work with pulumi" in run.stderr and fault in run.stderr


def test_a_function_that_calls_the_monitor_twice_runs_once_and_gets_both_replies(purvey_harness):
    provider, runs = Provider("twice"), []

    def ask_twice():
        runs.append(threading.current_thread())
        requests = (resource_pb2.RegisterPackageRequest(name=name) for name in ("one", "two"))
        return [pulumi.runtime.settings.get_monitor().RegisterPackage(request).ref for request in requests]

    @provider.component
    class Asker(Component):
        replies: pulumi.Output[list[str]]

        async def construct(self, args):
            self.replies = await asyncio.get_running_loop().run_in_executor(None, wrap_with_context(ask_twice))

    assert purvey_harness(provider).up(Asker).outputs == {"replies": ["one", "two"]}
    assert runs == [threading.current_thread()]


def test_the_oldest_release_named_is_the_oldest_allowed():
    dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert f"pulumi>={assumptions.OLDEST},<4" in dependencies
