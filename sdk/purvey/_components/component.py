"""Defines `Component`, the base class of components."""

from __future__ import annotations

from collections.abc import Awaitable
from typing import Any, Generic, NoReturn, Self, overload

import pulumi
from typing_extensions import TypeVar

from purvey import _bridge
from purvey._api.context import Context
from purvey._types.markers import Referable

A = TypeVar("A", default=None)


class Component(pulumi.ComponentResource, Referable, Generic[A]):
    """The base class of a component, which groups other resources behind one typed interface.

    ```python
    class SiteArgs(Model):
        domain: Input[str]


    @provider.component
    class Site(Component[SiteArgs]):
        url: Output[str]

        def construct(self, args: SiteArgs) -> None:
            self.url = Output.concat("https://", args.domain)
    ```

    In `Component[A]`, `A` is the model of the inputs. A component with no inputs subclasses plain `Component` and
    defines `construct(self, args: None)`. purvey also accepts `construct(self)` there, but type checkers refuse it.

    Do not define `__init__`, and do not call the class. purvey makes the instance, registers it, runs `construct`,
    waits for every child and registers the outputs.

    The outputs are the public attributes and properties that are annotated with `Output[...]`. An output that
    `construct` never sets is an error, unless it is declared as `Output[T] | None`. `Secret[Output[T]]` declares a
    secret output. A public attribute with any other annotation is not an output, and purvey warns about it.

    To get the config or a client, annotate a class attribute or an extra parameter of `construct` with its type.
    """

    context: Context
    """The `Context` of the `construct` or the method call in progress."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        name = type(self).__name__
        raise TypeError(
            f"a {name} is not made by calling its class; inside another component, use {name}.new(...), "
            "and in a program, use the class of the generated SDK"
        )

    @overload
    @classmethod
    def new(cls, name: str, args: A, /, *, opts: pulumi.ResourceOptions | None = None) -> Self: ...
    @overload
    @classmethod
    def new(cls, name: str, /, *, opts: pulumi.ResourceOptions | None = None, **inputs: Any) -> Self: ...
    @classmethod
    def new(cls, name: str, args: Any = None, /, *, opts: pulumi.ResourceOptions | None = None, **inputs: Any) -> Self:
        """Declares this component as a child, inside another component's `construct` or one of its methods.

        Each output of the child is an attribute of the result, as in `Site.new("blog", args).url`. Calling one of the
        child's methods always gives an `Output`, although type checkers see the result that the method declares.

        Args:
            name: The child's name in the stack.
            args: The inputs as one object, which type checkers can check. Its `Input[...]` fields need no `lift`.
            opts: Pulumi's resource options. The default parent is the running component.
            **inputs: The inputs as keywords with their Python names, in place of `args`. They are checked only when the
                line runs.
        """
        declared: Self = _bridge.declare(cls, name, args, opts, inputs)
        return declared

    def construct(self, args: A) -> Awaitable[None] | None:
        """Declares the children and assigns the outputs. Every component needs this method.

        It may be `def` or `async def`, and it runs in previews too. A resource that you declare here with no `parent`
        becomes the component's child. Declare the provider's own resources with `.new`, and those of other packages
        with their SDKs.
        """
        raise NotImplementedError

    def register_outputs(self, outputs: pulumi.Inputs) -> NoReturn:
        """Raises `TypeError`, because purvey registers the outputs for you. Assign them to attributes instead."""
        raise TypeError("purvey registers a Component's outputs itself; assign them to its Output[...] attributes")
