"""Defines shapes, which say what type a spec means however it is written.

Two shapes that differ only in `plain` are equal.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

from purvey_schema.model import Discriminator

PRIMITIVES = ("boolean", "integer", "number", "string")
BUILTINS = {f"pulumi.json#/{name}": name for name in ("Any", "Json", "Asset", "Archive")}


@dataclass(frozen=True, slots=True)
class _Level:
    plain: bool = field(default=False, compare=False, kw_only=True)


@dataclass(frozen=True, slots=True)
class Basic(_Level):
    name: str
    """A primitive, `Any` (which `Json` also is), `Asset` or `Archive`."""
    json: bool = field(default=False, compare=False)
    """Whether an `Any` was spelt `Json`."""

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, slots=True)
class Array(_Level):
    element: Shape

    def __str__(self) -> str:
        return f"list of {_nested(self.element)}"


@dataclass(frozen=True, slots=True)
class Map(_Level):
    element: Shape

    def __str__(self) -> str:
        return f"map of {_nested(self.element)}"


@dataclass(frozen=True, slots=True)
class Named(_Level):
    """An object, enum or resource. A provider is the resource `pulumi:providers:<package>`."""

    section: str
    """`types` or `resources`."""
    token: str
    package: str = ""
    """Empty for the schema's own members."""
    version: str = field(default="", compare=False)

    def __str__(self) -> str:
        return self.token if self.section == "types" else f"resource {self.token}"


@dataclass(frozen=True, slots=True)
class Union(_Level):
    members: tuple[Shape, ...]
    fallback: str = field(default="", compare=False)
    discriminator: Discriminator | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return " or ".join(map(_nested, self.members))


@dataclass(frozen=True, slots=True)
class Invalid(_Level):
    """A spec that `check` reports an error for."""

    def __str__(self) -> str:
        return "an invalid type"


Shape: TypeAlias = Basic | Array | Map | Named | Union | Invalid


def _nested(shape: Shape) -> str:
    return f"({shape})" if isinstance(shape, Union) else str(shape)


def levels(shape: Shape) -> Iterator[Shape]:
    """Yield a shape and every element and member in it, without following references."""
    yield shape
    if isinstance(shape, (Array, Map)):
        yield from levels(shape.element)
    elif isinstance(shape, Union):
        for member in shape.members:
            yield from levels(member)
