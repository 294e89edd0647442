"""Reads and edits plain JSON, with no knowledge of the models that describe it."""

import json
import re
import zlib
from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from typing import Any, TypeAlias

from purvey._values import paths

Json: TypeAlias = dict[str, Any]
Where: TypeAlias = str | Sequence[str]
"""A place in JSON: a sequence of keys, or text such as `meta.next`."""

_WITHHELD = "hidden|filtered|masked|sensitive|encrypted"
_MASK = re.compile(
    r"(?i)\*{3,}|\S*(\*{4}|[\u2022\u25cf]{3})\S*|[\W_]*redacted[\W_]*"
    rf"|[<\[($_*]+({_WITHHELD}|secret)( value)?[>\])$_*]+"
)
_LOOSE_MASK = re.compile(rf"(?i)^(|x{{4,}}|{_WITHHELD}|\S*(\.\.\.|\u2026)\S*)$|\*{{3}}|\u2022|redacted")
SECRET_NAME = re.compile("(?i)passw|secret|token|credential|key$")


def _steps(where: Where) -> Sequence[Any]:
    return paths.parse(where) if isinstance(where, str) else where


def dig(data: Any, where: Where, missing: Any = None) -> Any:
    for step in _steps(where):
        if not (step in data if isinstance(data, dict) else isinstance(data, list) and step in range(len(data))):
            return missing
        data = data[step]
    return data


def gather(data: Any, where: Where) -> list[Any]:
    """The values at a place, other than null. The place may lead through all elements, as `rules[*].zone` does."""
    steps = _steps(where)
    if not steps:
        return [] if data is None else [data]
    if steps[0] == paths.WILDCARD and isinstance(data, list | dict):
        return [found for it in (data.values() if isinstance(data, dict) else data) for found in gather(it, steps[1:])]
    if isinstance(data, list) and isinstance(steps[0], str):
        return gather(data, [paths.WILDCARD, *steps])
    return gather(dig(data, steps[:1]), steps[1:])


def has(data: Any, where: Where) -> bool:
    return dig(data, where, ...) is not ...


def shows(places: Collection[Where], data: Any) -> bool:
    return any(dig(data, where) is not None for where in places)


def put(data: Json, where: Where, value: Any) -> Json:
    *parents, last = _steps(where)
    inner = data
    for step in parents:
        if not isinstance(inner.get(step), dict):
            inner[step] = {}
        inner = inner[step]
    inner[last] = value
    return data


def remove(data: Json, where: Sequence[str]) -> None:
    if isinstance(parent := dig(data, where[:-1]), dict):
        parent.pop(where[-1], None)


def over(first: Any, second: Any) -> Any:
    """`first`, with the keys that only `second` has added to its objects."""
    if not (isinstance(first, dict) and isinstance(second, dict)):
        return first
    return second | {key: over(it, second.get(key)) for key, it in first.items()}


def alike(one: Any, other: Any) -> bool:
    """Whether two values are the same, apart from case and from the difference between 7 and "7"."""
    return str(one).strip().casefold() == str(other).strip().casefold()


def same(one: Any, other: Any) -> bool:
    """Whether two values are the same, apart from order and from empty values, which a server may leave out."""
    return _folded(one) == _folded(other)


def are_among(values: list[Any], others: list[Any]) -> bool:
    """Whether each of `values` is the same as one of `others`, none of which counts twice."""
    return Counter(map(_folded, values)) <= Counter(map(_folded, others))


def _folded(value: Any) -> Hashable:
    if isinstance(value, dict):
        return frozenset((key, found) for key, it in value.items() if (found := _folded(it))) or None
    return frozenset(Counter(map(_folded, value)).items()) or None if isinstance(value, list) else value or None


def contains(data: Any, value: Any) -> bool:
    """Whether `data` is `value` in another form, as `{"login": "ann"}` is "ann", and `[{"id": 1}]` is `[1]`."""
    parts, wanted = ([*it.values()] if isinstance(it, dict) else it for it in (data, value))
    if not isinstance(parts, list):
        return alike(data, wanted[0] if isinstance(wanted, list) and len(wanted) == 1 else value)
    if isinstance(value, bool) and any(it is (not value) for it in parts):
        return False
    as_many = isinstance(wanted, list) and len(parts) == len(wanted)
    if as_many and all(any(contains(it, item) for it in parts) for item in wanted):
        return True
    return (isinstance(data, dict) or len(parts) == 1) and any(contains(it, value) for it in parts)


def mark(value: Any) -> int:
    """A checksum by which to recognise a value later. It is too short to give a secret away."""
    return zlib.crc32(json.dumps(value, sort_keys=True).encode()) % 2**16


def is_mask(value: Any, *, secret: bool = False) -> bool:
    """Whether a server shows `value` in place of one that it will not tell. For a `secret`, fewer signs are enough."""
    if isinstance(value, list | dict):
        items = value if isinstance(value, list) else value.values()
        return any(is_mask(it, secret=secret) for it in items if it and (secret or isinstance(it, str)))
    return isinstance(value, str) and bool(_MASK.fullmatch(value) or (secret and _LOOSE_MASK.search(value)))


def echo(data: Any, refused: Sequence[str] = (), depth: int = 0) -> Any:
    """A copy of what a server showed, to send back to it. It has no masks, and none of the `refused` keys.

    A key that was refused once is left out at the top only. If it was refused twice, it is left out everywhere.
    """
    if not isinstance(data, dict):
        return [echo(it, refused, 1) for it in data] if isinstance(data, list) else data
    return {
        key: echo(it, refused, 1)
        for key, it in data.items()
        if refused.count(key) <= depth
        if isinstance(it, dict) or not is_mask(it, secret=isinstance(it, str) and bool(SECRET_NAME.search(key)))
    }
