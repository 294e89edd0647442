"""`Component`."""

from __future__ import annotations

from collections.abc import Awaitable
from typing import Any, Generic, NoReturn, Self, overload

import pulumi
from typing_extensions import TypeVar

from purvey import _bridge
from purvey._api.context import Context
from purvey._types.references import Referable

A = TypeVar("A", default=None)


class Component(pulumi.ComponentResource, Referable, Generic[A]):
    """A component with inputs `A`, whose outputs are its `Output[...]` attributes.

    purvey registers it and its outputs, and makes it the default parent in `construct` and in its methods.
    """

    context: Context
    """The Construct or Call in progress."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        name = type(self).__name__
        raise TypeError(f"a {name} is not made by calling its class; inside another component, use {name}.new(...)")

    @overload
    @classmethod
    def new(cls, name: str, args: A, /, *, opts: pulumi.ResourceOptions | None = None) -> Self: ...
    @overload
    @classmethod
    def new(cls, name: str, /, *, opts: pulumi.ResourceOptions | None = None, **inputs: Any) -> Self: ...
    @classmethod
    def new(cls, name: str, args: Any = None, /, *, opts: pulumi.ResourceOptions | None = None, **inputs: Any) -> Self:
        """Declares one of these inside another component or its methods.

        Give the inputs as one object, which type checkers check, or as keywords with their Python names.
        """
        declared: Self = _bridge.declare(cls, name, args, opts, inputs)
        return declared

    def construct(self, args: A) -> Awaitable[None] | None:
        """Declares the children and sets the outputs. It may be `def` or `async def`."""
        raise NotImplementedError

    def register_outputs(self, outputs: pulumi.Inputs) -> NoReturn:
        """Not for authors: the engine takes a component's outputs once, and purvey sends them."""
        raise TypeError("purvey registers a Component's outputs itself; assign them to its Output[...] attributes")
