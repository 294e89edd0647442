"""Separates the code in a description from its prose."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

CODE_SPAN = r"(?<!`)(?P<ticks>`{1,8})(?!`)(?P<code>.{1,1000}?)(?<!`)(?P=ticks)(?!`)"
"""A pattern for inline code on one line, with the group `code`."""
_FENCE = re.compile(r"(?P<indent>[ \t]*)(?P<fence>`{3,}+(?=[^`]*$)|~{3,})(?P<info>.*)")


@dataclass(frozen=True, slots=True)
class Code:
    language: str
    lines: list[str]


def blocks(text: str) -> Iterator[str | Code]:
    """Yield each line of prose and each fenced block. A fence that is never closed runs to the end."""
    lines = iter(text.splitlines())
    for line in lines:
        opening = _FENCE.fullmatch(line)
        if not opening:
            yield line
            continue
        indent, fence = opening["indent"], opening["fence"]
        body = []
        for inner in lines:
            if inner.lstrip().startswith(fence) and not inner.strip().strip(fence[0]):
                break
            body.append(inner.removeprefix(indent))
        yield Code(opening["info"].strip().partition(" ")[0], body)
