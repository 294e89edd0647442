"""Python expressions and statements, laid out as `ruff format` leaves them."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

from purvey_codegen.from_schema.text import INDENT, pieces, string, width

LINE_LENGTH = 120


@dataclass(frozen=True, slots=True)
class Text:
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
"""A `str` is source: a name, a dotted name or a number."""


def subscript(head: str, *items: Expr) -> Brackets:
    return Brackets(head, "[]", items)


def call(head: str, *items: Expr, **keywords: Any) -> Brackets:
    """A call. The values of `keywords` are data, and empty ones are left out."""
    named = (Labelled(f"{key}=", literal(value)) for key, value in keywords.items() if value)
    return Brackets(head, "()", (*items, *named))


def either(*options: Expr) -> Expr:
    found = dict.fromkeys(part for it in options for part in (it.options if isinstance(it, Either) else [it]))
    return Either(tuple(found)) if len(found) > 1 else next(iter(found))


def literal(value: Any) -> Expr:
    """A JSON value."""
    if isinstance(value, str):
        return Text(value)
    if isinstance(value, dict):
        return Brackets("", "{}", tuple(Labelled(f"{string(key)}: ", literal(it)) for key, it in value.items()))
    if isinstance(value, list):
        return Brackets("", "[]", tuple(map(literal, value)))
    if isinstance(value, float):
        return repr(value).replace("e+", "e") if math.isfinite(value) else call("float", Text(repr(value)))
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


def _fits(line: str) -> bool:
    return width(line) <= LINE_LENGTH


def lay_out(expr: Expr, indent: str = "", before: str = "", after: str = "") -> list[str]:
    """One line if that fits, and otherwise an item a line, which a trailing comma tells the formatter to keep."""
    line, inner = f"{indent}{before}{flat(expr)}{after}", indent + INDENT
    if isinstance(expr, str) or _fits(line):
        return [line]
    if isinstance(expr, Labelled):
        return lay_out(expr.value, indent, before + expr.label, expr.tail + after)
    if isinstance(expr, Text):
        parts = pieces(expr.value, LINE_LENGTH - len(inner))
        return [f"{indent}{before}(", *(inner + part for part in parts), f"{indent}){after}"]
    if isinstance(expr, Either):
        last = len(expr.options) - 1
        return [
            line
            for at, option in enumerate(expr.options)
            for line in lay_out(option, indent, "| " if at else before, after if at == last else "")
        ]
    if not expr.items:
        return [line]
    comma = "" if expr.head and expr.pair == "[]" and len(expr.items) == 1 else ","
    items = [line for item in expr.items for line in lay_out(item, inner, after=comma)]
    return [f"{indent}{before}{expr.head}{expr.pair[0]}", *items, f"{indent}{expr.pair[1]}{after}"]


def assignment(target: str, value: Expr) -> list[str]:
    """`target = value` in a class."""
    line, alone = f"{INDENT}{target} = {flat(value)}", INDENT * 2 + flat(value)
    if isinstance(value, Text) and not _fits(alone) and len(pieces(value.value, LINE_LENGTH - 2 * len(INDENT))) > 1:
        return lay_out(value, INDENT, f"{target} = ")
    wrapped = [f"{INDENT}{target} = (", alone, f"{INDENT})"]
    return wrapped if not _fits(line) and all(map(_fits, wrapped)) else [line]


def attribute(name: str, annotation: Expr, default: Expr | None) -> list[str]:
    """`name: annotation = default` in a class."""
    target = f"{name}: {flat(annotation)}"
    if default is not None and (isinstance(annotation, str) or _fits(f"{INDENT}{target} = (")):
        return assignment(target, default)
    tail = "" if default is None else f" = {flat(default)}"
    if isinstance(annotation, Brackets) or _fits(INDENT + target + tail):
        return lay_out(annotation, INDENT, f"{name}: ", tail)
    return [f"{INDENT}{name}: (", *lay_out(annotation, INDENT * 2), f"{INDENT}){tail}"]


def signature(name: str, parameters: list[Expr], result: Expr, indent: str) -> list[str]:
    head = Brackets(f"def {name}", "()", tuple(parameters))
    lines = lay_out(head, indent, after=f" -> {flat(result)}:")
    if _fits(lines[-1]):
        return lines
    opening = lines[-1].removesuffix(f"{flat(result)}:").lstrip()
    if isinstance(result, Brackets):
        return [*lines[:-1], *lay_out(result, indent, opening, ":")]
    wrapped = [f"{indent}{opening}(", *lay_out(result, indent + INDENT), f"{indent}):"]
    return [*lines[:-1], *wrapped] if isinstance(result, Either) or all(map(_fits, wrapped)) else lines
