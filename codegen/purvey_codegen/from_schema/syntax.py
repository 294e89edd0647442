"""Builds Python expressions and statements, each on one line. The `formatting` module breaks the lines later."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

from purvey_codegen.from_schema.text import INDENT, string


@dataclass(frozen=True, slots=True)
class Text:
    """A string literal."""

    value: str


@dataclass(frozen=True, slots=True)
class Brackets:
    """A call, subscript, list or dict."""

    head: str
    pair: str
    items: tuple[Expr, ...]


@dataclass(frozen=True, slots=True)
class Either:
    options: tuple[Expr, ...]


@dataclass(frozen=True, slots=True)
class Labelled:
    """A keyword argument, dict entry or parameter."""

    label: str
    value: Expr
    tail: str = ""


Expr: TypeAlias = str | Text | Brackets | Either | Labelled
"""An expression. A `str` is written as it is, so it must be a name, a dotted name or a number."""


def subscript(head: str, *items: Expr) -> Brackets:
    return Brackets(head, "[]", items)


def call(head: str, *items: Expr, **keywords: Any) -> Brackets:
    """A call. The values of `keywords` are written as literals, and those that are empty or false are left out."""
    named = (Labelled(f"{key}=", literal(value)) for key, value in keywords.items() if value)
    return Brackets(head, "()", (*items, *named))


def either(*options: Expr) -> Expr:
    found = dict.fromkeys(part for it in options for part in (it.options if isinstance(it, Either) else [it]))
    return Either(tuple(found)) if len(found) > 1 else next(iter(found))


def literal(value: Any) -> Expr:
    """The Python literal for a JSON value."""
    if isinstance(value, str):
        return Text(value)
    if isinstance(value, dict):
        return Brackets("", "{}", tuple(Labelled(f"{string(key)}: ", literal(it)) for key, it in value.items()))
    if isinstance(value, list):
        return Brackets("", "[]", tuple(map(literal, value)))
    if isinstance(value, float):
        return repr(value) if math.isfinite(value) else call("float", Text(repr(value)))
    return repr(value)


def names_in(expr: Expr) -> Iterator[str]:
    """The global names that an expression may use."""
    if isinstance(expr, str):
        yield expr.partition(".")[0]
    elif isinstance(expr, Labelled):
        yield from names_in(expr.value)
    elif not isinstance(expr, Text):
        for part in expr.options if isinstance(expr, Either) else (expr.head, *expr.items):
            yield from names_in(part)


def flat(expr: Expr) -> str:
    if isinstance(expr, str):
        return expr
    if isinstance(expr, Brackets):
        return f"{expr.head}{expr.pair[0]}{', '.join(map(flat, expr.items))}{expr.pair[1]}"
    if isinstance(expr, Either):
        return " | ".join(map(flat, expr.options))
    return string(expr.value) if isinstance(expr, Text) else expr.label + flat(expr.value) + expr.tail


def lay_out(expr: Expr, indent: str = "", before: str = "", after: str = "") -> list[str]:
    """The lines of a statement that holds `expr`."""
    return [f"{indent}{before}{flat(expr)}{after}"]


def assignment(target: str, value: Expr) -> list[str]:
    """`target = value` in a class."""
    return lay_out(value, INDENT, f"{target} = ")


def attribute(name: str, annotation: Expr, default: Expr | None) -> list[str]:
    """`name: annotation = default` in a class."""
    return lay_out(annotation, INDENT, f"{name}: ", "" if default is None else f" = {flat(default)}")


def signature(name: str, parameters: list[Expr], result: Expr, indent: str) -> list[str]:
    return lay_out(call(f"def {name}", *parameters), indent, after=f" -> {flat(result)}:")
