"""The public names, their docstrings, and the API reference that is generated from those."""

import inspect
import pkgutil
import re
import textwrap

import pytest

import purvey
import purvey.rest
import purvey.testing
from scripts import api_reference
from tests.docs.pages import blocks
from tests.docs.running import run

# The API reference says that its examples leave these lines out.
PRELUDE = """
from typing import Annotated, Any
from pulumi import Output
from purvey import *
from purvey.rest import *
from purvey.testing import *
provider = Provider("acme", version="1.0.0")
"""


def test_the_public_names():
    """A name may be added here, and never removed."""
    assert set(purvey.__all__) == {
        "Published",
        *("Provider", "Router", "Model", "Resource", "Component", "method", "Context", "Diff", "Migration"),
        *("Input", "Secret", "Asset", "Archive", "Reference", "ProviderError", "InputError", "DefinitionError"),
        *("AutoName", "Compare", "Computed", "DependsOn", "Env", "Replace", "ReplaceOnChanges", "Stable", "Unreadable"),
        "Parameterized",
        *("Enforced", "Key", "Private", "RecordOnly", "Remote", "NotFound", "RetryLater", "current_context"),
        *("lift", "to_input", "Renamed"),
    }
    assert set(purvey.testing.__all__) == {
        *("check_lifecycle", "check_schema", "explore", "Harness", "Stack", "secret", "UNKNOWN"),
        *("Log", "OperationFailed", "Reply", "Run", "Step", "Invoke", "output", "check_upgrade"),
    }
    assert set(purvey.rest.__all__) == {"OpenApi", "RestResource"}
    assert {name for name in vars(purvey) if name[0].isalpha()} <= {*purvey.__all__, "testing", "rest"}


def test_type_checkers_see_the_same_public_names():
    seen = re.findall(r"^    from (\S+) import (\w+) as \2$", inspect.getsource(purvey), re.MULTILINE)
    assert sorted(name for _, name in seen) == purvey.__all__
    assert all(pkgutil.resolve_name(f"{home}:{name}") is getattr(purvey, name) for home, name in seen)


@pytest.mark.parametrize("module", [purvey, purvey.rest, purvey.testing], ids=lambda module: module.__name__)
def test_every_public_name_has_a_docstring_and_a_place_in_the_reference(module):
    page = api_reference.PAGES[module.__name__].read_text()
    for name in module.__all__:
        value = getattr(module, name)
        assert f"\n## `{name}`\n" in page, name
        assert not (inspect.isclass(value) or inspect.isfunction(value)) or value.__doc__, name
        for member, found in vars(value).items() if inspect.isclass(value) else ():
            if not member.startswith(("_", "model_")) and (inspect.isroutine(found) or isinstance(found, property)):
                assert getattr(value, member).__doc__, f"{name}.{member}"


@pytest.fixture(scope="module")
def pages():
    return api_reference.pages()


def test_the_committed_reference_is_current(pages):
    assert [path.name for path, text in pages.items() if path.read_text() != text] == [], "run scripts/docs"


def parameters(function):
    found = inspect.signature(function).parameters.values()
    return [(it.name, it.kind, it.default is it.empty) for it in found if it.name not in ("self", "cls")]


@pytest.mark.parametrize("module", api_reference.PAGES)
def test_each_signature_takes_the_arguments_that_the_code_takes(pages, module):
    compared = 0
    page = pages[api_reference.PAGES[module]]
    for name, code in re.findall(r"^#+ `(.*)`\n\n```py\n((?s:.*?))```", page, re.MULTILINE):
        if code.count("def ") == 1:  # Not an attribute, and not a set of overloads.
            shown = {}
            exec("from __future__ import annotations\n" + textwrap.dedent(re.sub(r"^(class |@).*", "", code)), shown)
            [function] = filter(inspect.isfunction, shown.values())
            real = pkgutil.resolve_name(f"{module}:{name}")
            assert parameters(function) == parameters(real.__init__ if inspect.isclass(real) else real), name
            compared += 1
    assert compared


@pytest.mark.parametrize("module", api_reference.PAGES)
def test_the_examples_run(pages, module, tmp_path, monkeypatch, subtests):
    entries = pages[api_reference.PAGES[module]].split("\n##")
    examples = {entry.split("`")[1]: code for entry in entries if (code := "\n".join(blocks(entry, "python")))}
    assert examples
    for name, code in examples.items():
        with subtests.test(name):
            (tmp_path / name).mkdir()
            run(PRELUDE + code, tmp_path / name, monkeypatch)
