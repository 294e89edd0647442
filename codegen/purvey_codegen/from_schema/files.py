"""Puts members, their imports and the provider together as files, none of which import each other in a circle."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from purvey_codegen.formatting import LINE_LENGTH, Draft
from purvey_codegen.from_schema.names import IMPORTS, RESERVED, Namespace, snake
from purvey_codegen.from_schema.text import INDENT, call, docstring, string
from purvey_codegen.from_schema.unit import Lines, Unit

Module = tuple[str, ...]
"""A file's dotted path inside the generated package."""

_COMMON = ("config", "descriptions", "functions", "provider", "types")
_STEMS = {"config": "config", "function": "functions", "text": "descriptions"}
_DEVICES = ("aux", "con", "nul", "prn")  # No file can have these names on Windows.
_ONE_FILE = 500
"""A provider with up to this many lines of definitions is written as one file."""
_FUTURE = "from __future__ import annotations"
_MAIN = ['if __name__ == "__main__":', f"{INDENT}provider.main()"]
_SETTINGS = {
    "ruff.toml": f"""\
line-length = {LINE_LENGTH}

[lint]
# In a schema, `int | float` is not the same as `float`.
ignore = ["PYI041"]
"""
}


def assemble(name: str, provider: str, units: Sequence[Unit]) -> dict[str, str]:
    title, setup = f"The {name} provider.", [f"provider = {provider}"]
    if sum(len(lines) for unit in units for lines in (*unit.support, unit.definition)) <= _ONE_FILE:
        body = [lines for unit in _in_order(units) for lines in unit.source("provider", "index")]
        imports = [[_FUTURE], *_imports({"Provider"}.union(*(unit.uses for unit in units)))]
        return {"__main__.py": source_file(title, imports, [setup, *body, _MAIN]), **_SETTINGS}

    package, modules = f"{snake(name)}_provider", _split(units)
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
    imports = _imports({"Provider"})
    # At run time, purvey looks for a member first in the file that is named after it, and then in the module's other
    # files, in the order of these includes.
    for home in sorted(modules, key=lambda home: (home[:-1], home[-1] != "functions", home[-1] == "types", home[-1])):
        path, members = ".".join(home), modules[home]
        if any(unit.kind == "config" for unit in members):
            imports.append(import_from(f".{path}", ["router"]))
            setup.append("provider.include(router)")
        elif any(unit.is_registered for unit in members):
            setup.append(call("provider.include", string(f"{package}.{path}:router"), module=_schema_module(members)))
    return files | {f"{package}/provider.py": source_file(title, imports, [setup])}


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
    imports = [[_FUTURE] if used else [], *_imports(used | {"Router"})]
    for name in sorted(used):
        if homes.get(name, home) != home:
            within = len(home) > 1 and home[:-1] == homes[name][:-1]
            path = f".{homes[name][-1]}" if within else "." * len(home) + ".".join(homes[name])
            imports.append(import_from(path, [name]))
    registered, module = any(unit.is_registered for unit in units), _schema_module(units)
    setup = [[f"router = {call('Router', module=module != 'index' and module)}"]] if registered else []
    return source_file("", imports, [*setup, *(lines for unit in units for lines in unit.source("router", module))])


def _imports(used: set[str]) -> list[Lines]:
    names = sorted(used & IMPORTS.keys())
    return [["import pulumi"] if name == "pulumi" else import_from(IMPORTS[name], [name]) for name in names]


def import_from(module: str, names: Iterable[str]) -> Lines:
    return [f"from {module} import {', '.join(names)}"]


def source_file(title: str, imports: list[Lines], statements: list[Lines]) -> str:
    parts = [docstring(title, ""), *imports, *statements]
    return Draft("\n\n\n".join("\n".join(lines) for lines in parts if lines) + "\n")


def _in_order(units: Sequence[Unit]) -> list[Unit]:
    """Orders the units of one file.

    Enums, aliases and descriptions come first. Every other member follows those that it uses, unless they use each
    other in a circle.
    """
    waiting = {unit.entry.identifier: unit for unit in units if not unit.early}
    ordered = [unit for unit in units if unit.early]
    stack: list[tuple[Unit | None, Iterator[str]]] = [(None, iter(list(waiting)))]
    while stack:
        unit, names = stack[-1]
        if needed := next((waiting.pop(name) for name in names if name in waiting), None):
            stack.append((needed, iter(needed.uses)))
        else:
            stack.pop()
            ordered += [unit] if unit else []
    return ordered


def _split(units: Sequence[Unit]) -> dict[Module, list[Unit]]:
    """Assigns the units to files.

    Each resource gets a file, and so do the functions of each module. A type that only one file uses goes into that
    file, and the other types go into `types.py`.
    """
    by_name = {unit.entry.identifier: unit for unit in units}
    root = Namespace([*RESERVED, *_COMMON, *_DEVICES])
    folders = {name: (root.identifier(name),) for name in dict.fromkeys(it.entry.folder for it in units) if name}
    spaces: dict[str, Namespace] = defaultdict(lambda: Namespace([*RESERVED, *_COMMON, *_DEVICES]), {"": root})
    homes: dict[str, Module] = {}
    for name, unit in by_name.items():
        entry, stem = unit.entry, _STEMS.get(unit.kind)
        if unit.kind not in ("alias", "type"):
            stem = stem or spaces[entry.folder].identifier(snake(entry.name)[:80])
            homes[name] = (*folders.get(entry.folder, ()), stem)
    users: dict[str, set[Module]] = defaultdict(set)
    pending = [(used, home) for name, home in homes.items() for used in by_name[name].uses]
    while pending:
        name, home = pending.pop()
        if name in by_name and name not in homes and home not in users[name] and len(users[name]) < 2:
            users[name].add(home)
            pending += [(used, home) for used in by_name[name].uses]
    for name, unit in by_name.items():
        if name not in homes:
            homes[name] = min(users[name]) if len(users[name]) == 1 else (*folders.get(unit.entry.folder, ()), "types")
    files = defaultdict(list)
    for name, home in _without_circles(homes, by_name).items():
        files[home].append(by_name[name])
    return {home: _in_order(members) for home, members in sorted(files.items())}


def _without_circles(homes: dict[str, Module], units: dict[str, Unit]) -> dict[str, Module]:
    """Merges each group of files that would import each other in a circle into one file."""
    imports: dict[Module, set[Module]] = defaultdict(set)
    for name, unit in units.items():
        imports[homes[name]].update(homes[used] for used in unit.uses if used in homes)
    while True:
        try:
            TopologicalSorter({home: sorted(needed - {home}) for home, needed in imports.items()}).prepare()
        except CycleError as error:
            circle = set(error.args[1])
            moved = dict.fromkeys(circle, min(circle))
            homes = {name: moved.get(home, home) for name, home in homes.items()}
            imports[min(circle)] = set().union(*(imports.pop(home) for home in circle))
            for needed in imports.values():
                if not needed.isdisjoint(circle):
                    needed -= circle
                    needed.add(min(circle))
        else:
            return homes
