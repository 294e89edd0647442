"""Reads and writes the names by which the engine points at things: property paths, schema names and URNs.

A property path is written as `a.b`, `a[0]` or `a["x.y"]`, with `*` as a wildcard.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

from purvey._errors import BadRequest

Path: TypeAlias = tuple[str | int, ...]

WILDCARD = "*"

_STEP = r'\.?\["(?P<quoted>(?:\\"|[^"])*+)"\]|\.?\[(?P<index>[0-9]{1,18}|\*)\]|(?:^|\.)(?P<bare>[^.\[]+)'


class MapKey(str):
    """A step in a path that is a key of a map, not a field's name.

    It is the user's data, so it is secret if the map is.
    """

    __slots__ = ()


def writable(path: Path) -> Path:
    """`path` cut off at the first key that the syntax cannot express: a key that is empty or ends in a backslash."""
    for index, step in enumerate(path):
        if isinstance(step, str) and (not step or step.endswith("\\")):
            return path[:index]
    return path


def render(path: Path) -> str:
    parts = []
    for step in writable(path):
        if isinstance(step, int):
            parts.append(f"[{step}]")
        elif step.isascii() and step.isidentifier():
            parts.append(f".{step}" if parts else str(step))
        else:
            # The quote is the only escape. Backslashes and other characters stand for themselves.
            parts.append('["' + step.replace('"', '\\"') + '"]')
    return "".join(parts)


def parse(text: str) -> Path:
    steps: list[str | int] = []
    position = 0
    while position < len(text):
        found = re.compile(_STEP).match(text, position)
        if found is None:
            raise BadRequest(f"{text!r} is not a property path: it breaks off at character {position + 1}")
        if found["quoted"] is not None:
            steps.append(found["quoted"].replace('\\"', '"'))
        elif found["index"] is not None:
            steps.append(WILDCARD if found["index"] == WILDCARD else int(found["index"]))
        else:
            steps.append(found["bare"])
        position = found.end()
    return tuple(steps)


def any_covers(patterns: Iterable[Path], path: Path) -> bool:
    """Whether `path` lies at or below one of `patterns`."""
    return any(covers(pattern, path) for pattern in patterns)


def covers(pattern: Path, path: Path) -> bool:
    """Whether `path` lies at or below `pattern`."""
    return 0 < len(pattern) <= len(path) and all(p in (WILDCARD, s) for p, s in zip(pattern, path, strict=False))


def wire_name(name: str) -> str:
    """`s3_bucket` gives `s3Bucket`, `k8s_name` gives `k8sName`, and `lambda_` gives `lambda`."""
    first, *rest = name.split("_")
    return first + "".join(map(upper_first, rest))


def upper_first(name: str) -> str:
    return name[:1].upper() + name[1:]


class Urn(NamedTuple):
    project: str
    type: str
    name: str


def parse_urn(urn: str) -> Urn:
    """Splits `urn:pulumi:<stack>::<project>::<parent types$type>::<name>`."""
    parts = urn.split("::", 3)
    if len(parts) != 4 or not urn.startswith("urn:pulumi:"):
        raise BadRequest(f"{urn!r} is not a Pulumi URN")
    return Urn(parts[1], parts[2].rpartition("$")[2], parts[3])
