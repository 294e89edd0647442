"""Reads the options of `@resource` and `@component` that a class gives as its own attributes."""

import warnings
from collections.abc import Callable, Collection
from typing import Any

from purvey._api.resource import Migration
from purvey._types.members import kind_of


def _is(*classes: type) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, classes)


_SEVERAL = (list, tuple, set, frozenset, dict)
_INHERITED: dict[str, Callable[[Any], object]] = {
    "delete_before_replace": _is(int, str),
    "refresh_before_update": _is(int, str),
    "migrations": _is(Migration, *_SEVERAL),
    "lookup": lambda value: kind_of(value) or isinstance(value, type),
    "id": _is(str),
    "lock": _is(str),
}
_OWN: dict[str, Callable[[Any], object]] = {
    "aliases": _is(str, *_SEVERAL),
    "deprecated": _is(str),
    "description": _is(str),
}


def class_options(cls: type, allowed: Collection[str], given: Collection[str]) -> dict[str, Any]:
    """Returns the `allowed` options that `cls` sets as attributes, except those that the decorator was `given`.

    An attribute counts if its value could be meant as the option, and is then checked as a keyword is. So a string for
    `aliases` is refused, and `lock = threading.Lock()` is left alone.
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
