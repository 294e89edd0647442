"""Reads the options of `@resource` and `@component` that a class gives as its own attributes."""

import re
import warnings
from collections.abc import Callable, Collection
from typing import Any

from purvey._api.resource import Migration
from purvey._types.members import kind_of


def _each(valid: Callable[[Any], object]) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, list | tuple) and all(map(valid, value))


def _is(cls: type) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, cls)


_INHERITED: dict[str, Callable[[Any], object]] = {
    "delete_before_replace": _is(bool),
    "refresh_before_update": _is(bool),
    "migrations": _each(_is(Migration)),
    "lookup": kind_of,
    "id": lambda value: isinstance(value, str) and re.search(r"\{\w+\}", value),
    "lock": _is(str),
}
_OWN: dict[str, Callable[[Any], object]] = {
    "aliases": _each(lambda token: isinstance(token, str) and token.count(":") == 2),
    "deprecated": _is(str),
    "description": _is(str),
}


def class_options(cls: type, allowed: Collection[str], given: Collection[str]) -> dict[str, Any]:
    """Returns the `allowed` options that `cls` sets as attributes, except those that the decorator was `given`.

    An attribute counts only if its value suits the option, so `lock = threading.Lock()` is left alone.
    """
    for option in ("name", "module"):
        if option not in given and isinstance(vars(cls).get(option), str):
            # Warn, and do not use the attribute. The class may have it for another purpose, and its token must not
            # change because of that.
            message = f"{cls.__name__}.{option} does not choose its token; pass {option}= to the decorator"
            warnings.warn(message, stacklevel=4)
    found = {option: value for option, valid in _INHERITED.items() if valid(value := getattr(cls, option, None))}
    found |= {option: value for option, valid in _OWN.items() if valid(value := vars(cls).get(option))}
    return {option: value for option, value in found.items() if option in allowed and option not in given}
