"""Decides which file each member goes in, so that no files import each other in a circle."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter

from purvey_codegen.from_schema.names import RESERVED, Namespace, snake
from purvey_codegen.from_schema.unit import Unit

Module = tuple[str, ...]
"""A file's dotted path inside the generated package."""

_COMMON = ("config", "descriptions", "functions", "provider", "types")
_STEMS = {"config": "config", "function": "functions", "text": "descriptions"}
_DEVICES = ("aux", "con", "nul", "prn")  # No file can have these names on Windows.


def in_order(units: Sequence[Unit]) -> list[Unit]:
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


def split(units: Sequence[Unit]) -> dict[Module, list[Unit]]:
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
    return {home: in_order(members) for home, members in sorted(files.items())}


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
