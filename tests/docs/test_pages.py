"""The manual's code runs, its links lead somewhere, and it covers the public names."""

import inspect
import re
import sys
import types

import pytest

import purvey
import purvey.testing
from tests.docs.pages import PAGES, python_blocks
from tests.support.engine_tools import ROOT

# The tutorial's blocks are files of a project, and tests/cli runs them as such.
WITH_CODE = [page for page in PAGES if python_blocks(page) and page.name != "tutorial.md"]


@pytest.mark.parametrize("page", WITH_CODE, ids=lambda page: page.name)
def test_the_code_runs(page, tmp_path, monkeypatch):
    file = tmp_path / "page.py"
    file.write_text("\n\n".join(python_blocks(page)))
    module = types.ModuleType(f"docs_{page.stem}")
    module.__file__ = str(file)
    monkeypatch.setitem(sys.modules, module.__name__, module)
    exec(compile(file.read_text(), file, "exec"), vars(module))

    providers = [value for value in vars(module).values() if isinstance(value, purvey.Provider)]
    assert all(provider.schema()["name"] == provider.name for provider in providers)
    for name, test in list(vars(module).items()):
        if name.startswith("test_") and set(parameters := inspect.signature(test).parameters) <= {"tmp_path"}:
            (tmp_path / name).mkdir()
            test(**dict.fromkeys(parameters, tmp_path / name))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []


def test_the_public_names():
    """A name may be added here, and never removed."""
    assert set(purvey.__all__) == {
        "Published",
        *("Provider", "Router", "Model", "Resource", "Component", "method", "Context", "Diff", "Migration"),
        *("Input", "Secret", "Asset", "Archive", "Reference", "ProviderError", "InputError", "DefinitionError"),
        *("AutoName", "Compare", "Computed", "DependsOn", "Env", "Replace", "ReplaceOnChanges", "Stable", "Unreadable"),
        "Parameterized",
        *("Enforced", "Key", "Private", "RecordOnly", "Remote", "NotFound", "RetryLater", "current_context"),
        *("lift", "to_input"),
    }
    assert set(purvey.testing.__all__) == {
        *("check_lifecycle", "check_schema", "Harness", "Stack", "secret", "UNKNOWN"),
        *("Log", "OperationFailed", "Reply", "Run", "Step"),
    }
    assert {name for name in vars(purvey) if name[0].isalpha()} <= {*purvey.__all__, "testing", "rest"}


@pytest.mark.parametrize("module", [purvey, purvey.testing], ids=lambda module: module.__name__)
def test_every_public_name_has_a_docstring_and_a_place_in_the_docs(module):
    manual = "".join(page.read_text() for page in PAGES)
    for name in module.__all__:
        value = getattr(module, name)
        assert re.search(rf"`[^`\n]*\b{name}\b[^`\n]*`", manual), name
        assert not (inspect.isclass(value) or inspect.isfunction(value)) or value.__doc__, name
        for member, found in vars(value).items() if inspect.isclass(value) else ():
            if not member.startswith(("_", "model_")) and (inspect.isroutine(found) or isinstance(found, property)):
                assert getattr(value, member).__doc__, f"{name}.{member}"
