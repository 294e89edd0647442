import re

from tests.support.engine_tools import ROOT

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md")), *sorted(ROOT.glob("samples/*/README.md"))]


def python_blocks(page):
    return blocks(page.read_text(), "python")


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)


def commands(block):
    """Each command of a console block, with the lines that it is said to print."""
    parts = (part.splitlines() for part in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:])
    return [(command, lines) for command, *lines in parts]


def name_of(page):
    return page.relative_to(ROOT).as_posix()
