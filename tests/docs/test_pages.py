"""The manual's code runs, and its links lead somewhere."""

import re

import pytest

from tests.docs.pages import DOCS, PAGES, name_of, python_blocks
from tests.docs.running import run
from tests.support.engine_tools import ROOT
from tests.support.sdks import RECENT_PULUMI

# test_tutorial.py runs the tutorial as the files of a project, and test_api.py runs the examples in the API reference.
WITH_CODE = [
    pytest.param(page, marks=[RECENT_PULUMI] if "StateMigrationArgs" in page.read_text() else [])
    for page in PAGES
    if python_blocks(page) and page.parent.name not in ("tutorial", "api")
]


@pytest.mark.parametrize("page", WITH_CODE, ids=name_of)
def test_the_code_runs(page, tmp_path, monkeypatch):
    run("\n\n".join(python_blocks(page)), tmp_path, monkeypatch)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_files_of_this_repository_that_it_names_exist(page):
    named = re.findall(
        r"`((?:samples|scripts|benchmarks|sdk|schema|codegen|proto|tests/\w+)/[\w./-]+)`", page.read_text()
    )
    assert [path for path in named if not (ROOT / path).exists()] == []


def test_the_contents_and_the_site_list_every_page():
    pages = [page.relative_to(DOCS).as_posix() for page in DOCS.glob("*/**/*.md")]
    assert [page for page in pages if f"({page})" not in (DOCS / "README.md").read_text()] == []
    assert [page for page in pages if f'"{page}"' not in (ROOT / "zensical.toml").read_text()] == []
