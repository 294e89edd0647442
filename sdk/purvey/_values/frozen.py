"""Defines dataclasses quickly, for purvey's own use."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from typing_extensions import dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(field,))
def frozen(*, kw_only: bool = False) -> Callable[[type[T]], type[T]]:
    """Makes a dataclass that compares by identity, and that only the type checker treats as frozen.

    `dataclass(frozen=True)` compiles six methods for each class, at every start of a plugin. This compiles one.
    """

    def define(cls: type[T]) -> type[T]:
        cls.__doc__ = cls.__doc__ or cls.__name__  # Without a docstring, `dataclass` spends time making one.
        return dataclass(cls, eq=False, repr=False, kw_only=kw_only)

    return define
