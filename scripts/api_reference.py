"""Writes the manual's API reference from the signatures and docstrings in the source.

The pages are committed, so that they can be read without building the site. `scripts/docs` writes them again.
"""

import subprocess
import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

import griffe

import purvey

ROOT = Path(__file__).resolve().parents[1]
PAGES = {name: ROOT / f"docs/reference/api/{name}.md" for name in ("purvey", "purvey.rest", "purvey.testing")}
NOTICE = "<!-- scripts/docs writes this page from the docstrings. Edit those, and run it again. -->"
MADE_BY_PURVEY = ("Component", "OperationFailed", "Reply", "Run", "Step")
"""Authors never call these classes, so the reference leaves their constructors out."""


def pages() -> dict[Path, str]:
    """The text that each page should have."""
    package = griffe.load("purvey", search_paths=[ROOT / "sdk"], docstring_parser="google", allow_inspection=False)
    return {path: _formatted(_page(package.modules_collection[name])) for name, path in PAGES.items()}


def _page(module: griffe.Module) -> Iterator[str]:
    names = sorted(import_module(module.path).__all__, key=str.lower)
    yield from (f"# `{module.path}`", NOTICE, *_prose(module))
    rows = [f"| [`{name}`](#{name.lower()}) | {_summary(module[name])} |" for name in names]
    yield "\n".join(["| Name | Summary |", "|---|---|", *rows])
    for name in names:
        found = module[name]
        yield from _entry(f"## `{name}`", name, found)
        for member in _members(found) if found.is_class else ():
            yield from _entry(f"### `{name}.{member.name}`", member.name, member)


def _members(cls: griffe.Class) -> list[griffe.Object]:
    """The documented members of a class, with those that it inherits from purvey's private classes."""
    private = [base for base in cls.mro() if base.name.startswith("_")]
    members = {name: member for owner in (cls, *private) for name, member in owner.members.items()}
    return [member for name, member in members.items() if not name.startswith("_") and member.docstring]


def _entry(heading: str, name: str, found: griffe.Object) -> Iterator[str]:
    yield heading
    if code := _signature(name, found):
        yield f"```py\n{code}\n```"
    yield from _prose(found)


def _summary(found: griffe.Object) -> str:
    return _cell(found.docstring.value.partition("\n\n")[0])


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")


def _prose(found: griffe.Object) -> Iterator[str]:
    for section in found.docstring.parse(warnings=False):
        if section.kind is griffe.DocstringSectionKind.text:
            yield section.value
        elif section.kind is griffe.DocstringSectionKind.parameters:
            rows = [f"| `{row.name}` | {_cell(row.description)} |" for row in section.value]
            yield "\n".join(["| Argument | Meaning |", "|---|---|", *rows])
        else:
            raise ValueError(f"{found.path}: a docstring may hold Markdown and an Args: section, not {section.kind}")


def _signature(name: str, found: griffe.Object) -> str:
    """The declaration as Python code, or nothing for a type alias or a constant."""
    if found.is_class:
        bases = ", ".join(str(base) for base in found.bases if not _is_private(base))
        init = None if name in MADE_BY_PURVEY else found.members.get("__init__")
        return f"class {name}({bases}):\n    {_function(init) if init else '...'}"
    if found.is_function:
        return "\n".join(map(_function, found.overloads or [found]))
    return f"{name}: {found.annotation}" if found.parent.is_class and found.annotation else ""


def _is_private(base: griffe.Expr) -> bool:
    return base.canonical_path.startswith("purvey.") and base.canonical_name not in purvey.__all__


def _function(function: griffe.Function) -> str:
    kinds, written = griffe.ParameterKind, []
    parameters = list(function.parameters)
    for before, parameter in zip([None, *parameters], parameters, strict=False):
        if parameter.kind is kinds.keyword_only and not any(text.startswith("*") for text in written):
            written.append("*")
        if before and before.kind is parameter.kind is kinds.positional_only:
            written.pop()
        if parameter.kind is kinds.var_keyword and str(parameter.annotation).startswith("Unpack["):
            written += ["*", *_keywords(function.modules_collection[parameter.annotation.slice.canonical_path])]
            continue
        stars = {kinds.var_positional: "*", kinds.var_keyword: "**"}.get(parameter.kind, "")
        annotation = f": {parameter.annotation}" if parameter.annotation else ""
        default = f" = {parameter.default}" if parameter.default is not None and not stars else ""
        written.append(f"{stars}{parameter.name}{annotation}{default}")
        if parameter.kind is kinds.positional_only:
            written.append("/")
    labels = [f"@{label}\n" for label in ("classmethod", "staticmethod") if label in function.labels]
    returns = f" -> {function.returns}" if function.returns else ""
    keyword = "async def" if "async" in function.labels else "def"
    return f"{''.join(labels)}{keyword} {function.name}({', '.join(written)}){returns}: ..."


def _keywords(options: griffe.Class) -> list[str]:
    """The keys of a TypedDict of options, as keyword parameters."""
    keys = (key for owner in reversed((options, *options.mro())) for key in owner.members.values())
    return [f"{key.name}: {key.annotation} = ..." for key in keys]


def _formatted(parts: Iterator[str]) -> str:
    """Joins the parts of a page, and has ruff lay out its code blocks."""
    command = [sys.executable, "-m", "ruff", "format", "--isolated", "--stdin-filename", "page.md"]
    page = "\n\n".join(parts) + "\n"
    return subprocess.run(command, input=page, capture_output=True, encoding="utf-8", check=True).stdout


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8", newline="\n")
