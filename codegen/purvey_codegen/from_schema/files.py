"""Puts members, their imports and the provider together as files."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from purvey_codegen.formatting import LINE_LENGTH, Draft
from purvey_codegen.from_schema.layout import Module, in_order, split
from purvey_codegen.from_schema.names import IMPORTS, snake
from purvey_codegen.from_schema.syntax import Expr, Text, call, lay_out
from purvey_codegen.from_schema.text import INDENT
from purvey_codegen.from_schema.unit import Lines, Unit

_ONE_FILE = 500
"""A provider with up to this many lines of definitions is written as one file."""
_IMPORT_LENGTH = 88
"""The line length for imports. It is ruff's default, so that the imports count as sorted under any settings."""
_STANDARD = ("collections.abc", "enum", "typing")
_MAIN = ['if __name__ == "__main__":', f"{INDENT}provider.main()"]
_SETTINGS = {
    "ruff.toml": f"""\
line-length = {LINE_LENGTH}

[lint]
# In a schema, `int | float` is not the same as `float`.
ignore = ["PYI041"]
"""
}


def assemble(name: str, provider: Expr, units: Sequence[Unit]) -> dict[str, str]:
    title, setup = f"The {name} provider.", lay_out(provider, before="provider = ")
    if sum(len(lines) for unit in units for lines in (*unit.support, unit.definition)) <= _ONE_FILE:
        body = [lines for unit in in_order(units) for lines in unit.source("provider", "index")]
        imports = _imports(["Provider", *(name for unit in units for name in unit.uses)], [])
        return {"__main__.py": source_file(title, imports, [setup, *body, _MAIN]), **_SETTINGS}

    package, modules = f"{snake(name)}_provider", split(units)
    homes = {unit.entry.identifier: home for home, members in modules.items() for unit in members}
    files = {"__main__.py": source_file(title, [[f"from {package}.provider import provider"]], [_MAIN]), **_SETTINGS}
    # When a router is included by name, a type with no decorator would get the router's module. So if any member is
    # outside `index`, every type gets a decorator.
    if any(unit.entry.module != "index" for unit in units if unit.kind not in ("alias", "config", "text")):
        for unit in units:
            unit.implicit = False
    for home, members in modules.items():
        for depth in range(len(home)):
            files["/".join([package, *home[:depth], "__init__.py"])] = ""
        files[f"{package}/{'/'.join(home)}.py"] = _module(home, members, homes)
    local = []
    # At run time, purvey looks for a member first in the file that is named after it, and then in the module's other
    # files, in the order of these includes.
    for home in sorted(modules, key=lambda home: (home[:-1], home[-1] != "functions", home[-1] == "types", home[-1])):
        path, members = ".".join(home), modules[home]
        if any(unit.kind == "config" for unit in members):
            local.append(import_from(f".{path}", ["router"]))
            setup += lay_out(call("provider.include", "router"))
        elif any(unit.is_registered for unit in members):
            setup += lay_out(call("provider.include", Text(f"{package}.{path}:router"), module=_schema_module(members)))
    return files | {
        f"{package}/provider.py": source_file(title, _imports(["Provider"], local, postponed=False), [setup])
    }


def _schema_module(units: Sequence[Unit]) -> str:
    """The schema module for a file's router, which is the module of more than half of the file's members.

    With no such majority, it is the members' common first part (`s3` for `s3/a` and `s3/b`), or else `index`.
    """
    registered = [unit for unit in units if unit.is_registered]
    leading = [unit for unit in registered if unit.kind != "type"] or registered
    counts = Counter("index" if unit.kind == "config" else unit.entry.module for unit in leading)
    tops = {module.partition("/")[0] for module in counts}
    above = tops.pop() if len(tops) == 1 else "index"
    return next((module for module, count in counts.most_common(1) if 2 * count > counts.total()), above)


def _module(home: Module, units: Sequence[Unit], homes: Mapping[str, Module]) -> str:
    used = {name for unit in units for name in unit.uses}
    borrowed = defaultdict(list)
    for name in used:
        if homes.get(name, home) != home:
            within = len(home) > 1 and home[:-1] == homes[name][:-1]
            borrowed[f".{homes[name][-1]}" if within else "." * len(home) + ".".join(homes[name])].append(name)
    paths = sorted(borrowed, key=lambda path: (not path.startswith(".."), _natural(path)))
    registered, module = any(unit.is_registered for unit in units), _schema_module(units)
    setup = [lay_out(call("Router", module=module != "index" and module), before="router = ")] if registered else []
    local = [import_from(path, borrowed[path]) for path in paths]
    imports = _imports({*used, "Router"} if registered else used, local, postponed=bool(used))
    return source_file("", imports, [*setup, *(lines for unit in units for lines in unit.source("router", module))])


def _natural(name: str) -> list[object]:
    """Sorts as ruff's import rules do: without case, and with numbers by value."""
    parts = re.findall(r"\d+|\D", name.lower())
    return [
        (part[0], 0) if not part.isdigit() else ("0", part) if part[0] == "0" else ("1", int(part)) for part in parts
    ]


def import_from(module: str, names: Iterable[str]) -> Lines:
    ordered = sorted(names, key=lambda it: (not (it.isupper() and len(it) > 1), it[0].islower(), _natural(it), it))
    line = f"from {module} import {', '.join(ordered)}"
    return (
        [line]
        if len(line) <= _IMPORT_LENGTH
        else [f"from {module} import (", *(f"{INDENT}{it}," for it in ordered), ")"]
    )


def _imports(used: Iterable[str], local: list[Lines], *, postponed: bool = True) -> list[Lines]:
    modules, names = defaultdict(list), set(used)
    for name in (names - {"pulumi"}) & IMPORTS.keys():
        modules[IMPORTS[name]].append(name)
    standard: Lines = []
    others = ["import pulumi"] if "pulumi" in names else []
    for module in sorted(modules):
        (standard if module in _STANDARD else others).extend(import_from(module, modules[module]))
    future = ["from __future__ import annotations"] if postponed else []
    return [future, standard, others, [line for lines in local for line in lines]]


def source_file(title: str, imports: list[Lines], statements: list[Lines]) -> str:
    lines: Lines = []
    for section in filter(None, [[f'"""{title}"""'] if title else [], *imports]):
        lines += [*section, ""]
    first, *rest = statements
    lines += ["", *first] if first[0].startswith(("@", "class ")) else first
    lines += [line for statement in rest for line in ("", "", *statement)]
    return Draft("\n".join(lines) + "\n")
