"""Defines places in a schema, and the errors and warnings that are reported at them."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

Place: TypeAlias = tuple[str | int, ...]
"""The keys and indexes that lead from the top of a schema to one of its values."""


class SchemaError(Exception):
    """A schema cannot be read. The message is one line that names the cause and the place."""


def printable(text: str) -> str:
    """Spell out line breaks and control characters, so that a schema's text cannot disturb a terminal or a log."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def pointer(place: Place) -> str:
    """Write a place as Pulumi does: `#/types/pkg:a%2Fb:Name/required/0`."""
    return printable("/".join(["#", *(str(step).replace("%", "%25").replace("/", "%2F") for step in place)]))


def quoted(value: object) -> str:
    """Show a value from a schema inside a message, shortened if it is long."""
    text = str(value).lower() if isinstance(value, bool) else repr(value)
    return text if len(text) <= 160 else f"{text[:157]}..."


@dataclass(frozen=True, slots=True)
class Finding:
    severity: Literal["error", "warning"]
    place: Place
    message: str

    def __str__(self) -> str:
        return f"{self.severity}: {pointer(self.place)}: {printable(self.message)}"


def error(place: Place, message: str) -> Finding:
    return Finding("error", place, message)


def warning(place: Place, message: str) -> Finding:
    return Finding("warning", place, message)
