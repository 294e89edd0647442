"""Finds the differences between two values, and formats them for the message of a failed check."""

from collections.abc import Iterator
from typing import NamedTuple

from purvey._codec.compare import Comparer
from purvey._codec.fitting import narrow, part
from purvey._types.shapes import Shape
from purvey._values import paths
from purvey._values.model import UNKNOWN, Value
from purvey._values.paths import Path
from purvey._values.walk import child, elements, entries, equal, has_unknown, unwrap

_MAX_SHOWN = 300


class Difference(NamedTuple):
    path: Path
    first: Value
    second: Value
    note: str = ""


def at(value: Value, path: Path) -> Value:
    for step in path:
        value = child(value, step)
    return value


def between(shape: Shape, first: Value, second: Value) -> list[Difference]:
    """The places where the two values differ in meaning."""
    changes = Comparer(inputs=False).changes(shape, first, second)
    return [Difference(change.path, at(first, change.path), at(second, change.path)) for change in changes]


def broken(shape: Shape, promised: Value, actual: Value, path: Path = (), note: str = "") -> Iterator[Difference]:
    """The places where `actual` is not what a preview showed. An unknown in the preview matches any value."""
    a, b = unwrap(promised), unwrap(actual)
    kept = [type(marker).__name__ for marker in shape.markers if type(marker).__name__ in ("Stable", "DependsOn")]
    note = f"marked {kept[0]}" if kept else note
    if a is UNKNOWN or equal(a, b):
        return
    alike = type(a) is type(b) and (type(a) is dict or (type(a) is list and len(a) == len(elements(b))))
    # The keys inside a secret are secret too.
    if alike and (a is promised or has_unknown(a)):
        shape = narrow(shape, b)
        for step in sorted({*a, *entries(b)}) if type(a) is dict else range(len(elements(a))):
            yield from broken(part(shape, step), child(promised, step), child(actual, step), (*path, step), note)
    else:
        yield Difference(path, promised, actual, note)


def table(differences: list[Difference], first: str, second: str) -> str:
    """Formats differences as a diff. `first` and `second` label the two sides. A secret shows as [secret]."""
    width = max(len(first), len(second)) + 1
    lines = []
    for found in differences:
        lines.append(f"  {paths.render(found.path)}" + (f" ({found.note})" if found.note else ""))
        lines.append(f"    - {first + ':':{width}} {_shown(found.first, found.second)}")
        lines.append(f"    + {second + ':':{width}} {_shown(found.second, found.first)}")
    return "\n".join(lines)


def _shown(value: Value, other: Value) -> str:
    text, beside = "(not set)" if value is None else repr(value), repr(other)
    if len(text) <= _MAX_SHOWN:
        return text
    same = next((n for n, pair in enumerate(zip(text, beside, strict=False)) if pair[0] != pair[1]), len(beside))
    start = max(min(same, len(text)) - _MAX_SHOWN // 2, 0)
    return f"{'...' * bool(start)}{text[start : start + _MAX_SHOWN]}..."
