"""`Resource`, and the values that its optional handlers deal in."""

from __future__ import annotations

from collections.abc import AsyncIterable, Awaitable, Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, Self, TypeAlias, overload

from typing_extensions import TypeVar

from purvey import _bridge
from purvey._api.context import Context
from purvey._types.references import Referable

if TYPE_CHECKING:
    from pulumi import ResourceOptions

    from purvey._components.handles import Handle, OpenHandle

A = TypeVar("A")
S = TypeVar("S", default=A)
T = TypeVar("T")

_Listed: TypeAlias = str | T | Mapping[str, object] | tuple[str | T | Mapping[str, object], str]
_Convert: TypeAlias = Callable[[dict[str, Any]], dict[str, Any] | None]


@dataclass
class Diff:
    """What is about to change, as wire paths such as `rules[2].port`. A `diff` handler edits and returns it."""

    changes: set[str] = field(default_factory=set)
    """Every path that differs. With none, nothing happens."""
    replaces: set[str] = field(default_factory=set)
    """Those of `changes` that replace the resource. A new path added here counts as a change too."""
    delete_before_replace: bool = False


@dataclass(frozen=True)
class Migration:
    """Brings what a resource stored from state version `to - 1` to version `to`. Every resource starts at 1.

    Each function takes a dict with wire names and plain values, and returns the new one or edits it in place.
    """

    to: int
    _: KW_ONLY
    state: _Convert
    inputs: _Convert

    @staticmethod
    def from_dynamic(*, state: _Convert, inputs: _Convert) -> Migration:
        """Brings what a dynamic provider stored to state version 1."""
        return FromDynamic(1, state=state, inputs=inputs)


class FromDynamic(Migration):
    pass


class Resource(Referable, Generic[A, S]):
    """A custom resource with inputs `A` and state `S`, which defaults to `A`.

    Only `create` is required, and any handler may be `def` or `async def`. Each operation gets a fresh instance.
    To call a handler directly, pass what purvey would supply: `Repo(api=fake).create(args)`.
    """

    def __init__(self, **supplied: Any) -> None:
        vars(self).update(supplied)

    if not TYPE_CHECKING:

        def __class_getitem__(cls, arguments: Any) -> Any:
            # typing would fill in the default, `A` itself, and not what `A` stands for.
            lone = cls is Resource and not isinstance(arguments, tuple)
            return super().__class_getitem__((arguments, arguments) if lone else arguments)

    @cached_property
    def context(self) -> Context[A, S]:
        """The operation in progress."""
        return Context()

    @overload
    @classmethod
    def new(cls, name: str, args: A, /, *, opts: ResourceOptions | None = None) -> Handle[Self, S]: ...
    @overload
    @classmethod
    def new(cls, name: str, /, *, opts: ResourceOptions | None = None, **inputs: Any) -> OpenHandle[Self, S]: ...
    @classmethod
    def new(cls, name: str, args: Any = None, /, *, opts: ResourceOptions | None = None, **inputs: Any) -> Any:
        """Declares one of these inside a component or its methods.

        Give the inputs as one object, which type checkers check, or as keywords with their Python names.
        """
        return _bridge.declare(cls, name, args, opts, inputs)

    def create(self, args: A) -> tuple[str, S] | S | Awaitable[tuple[str, S] | S]:
        """Makes the resource, and returns its ID and state. With an `id=`, it may return the state alone."""
        raise NotImplementedError

    def read(self, id: str, state: S | None) -> S | Awaitable[S | None] | None:
        """Returns the resource's state as it is now, or None if it is gone. For import and `.get`, `state` is None."""
        raise NotImplementedError

    def update(self, id: str, args: A, state: S) -> S | Awaitable[S]:
        """Changes the resource in place, and returns its whole new state. Without it, every change replaces."""
        raise NotImplementedError

    def delete(self, id: str, state: S) -> Awaitable[None] | None:
        """Removes the resource. One that is already gone is a success."""
        raise NotImplementedError

    def check(self, args: A) -> A | Awaitable[A]:
        """Adjusts inputs that have passed validation, or raises InputError."""
        raise NotImplementedError

    def diff(self, id: str, args: A | None, state: S, diff: Diff) -> Diff | Awaitable[Diff]:
        """Adjusts the automatic diff. `args` is None while any input is unknown."""
        raise NotImplementedError

    def preview(self, args: A, outputs: dict[str, Any]) -> dict[str, Any] | Awaitable[dict[str, Any]]:
        """Adjusts the outputs that a preview knows, by Python name. It waits until all inputs are known."""
        raise NotImplementedError

    def list_ids(self) -> Iterable[_Listed[S]] | AsyncIterable[_Listed[S]] | Awaitable[Iterable[_Listed[S]]]:
        """Gives the ID, or the ID and name, of every such resource, in a steady order. Parameters become filters.

        With an `id=`, a state or a dict of the ID's parts may stand for the ID.
        """
        raise NotImplementedError
