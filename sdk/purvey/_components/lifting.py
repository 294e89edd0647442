"""Defines `lift`, and the Outputs that raise where code would take them for plain values."""

from collections.abc import Awaitable
from enum import Enum
from typing import Any, NoReturn, TypeVar, overload

import pulumi

from purvey._codec.fitting import part
from purvey._components import internals, nesting
from purvey._types.markers import is_eventual
from purvey._types.shapes import Choice, OneOf, Primitive, Record, Shape

T = TypeVar("T")


class _Guarded(pulumi.Output[Any]):
    """An Output that has no text and cannot be compared. Its attributes and elements are guarded in the same way."""

    def __str__(self) -> NoReturn:
        raise TypeError(
            "this value is an Output, so it cannot be formatted as text; "
            'use Output.concat or Output.format, as in Output.format("{0}/*", value)'
        )

    def __format__(self, spec: str) -> NoReturn:
        self.__str__()

    def __repr__(self) -> str:
        return internals.NO_TEXT

    def __hash__(self) -> int:
        """That of the value, if it is known. A set or a dict that has the value then compares, and so raises."""
        return int(vars(self).get("_hash", id(self)))

    def __eq__(self, other: object) -> bool:
        """Refuses a comparison with a plain value, which would be false whatever the Output holds."""
        return _refuse_branching() if self._could_hold(other) else self is other

    def _could_hold(self, other: object) -> bool:
        return other is not None and not isinstance(other, pulumi.Output)

    def __getattr__(self, item: str) -> pulumi.Output[Any]:
        return self._part(super().__getattr__(item), item)

    def __getitem__(self, key: Any) -> pulumi.Output[Any]:
        return self._part(super().__getitem__(key), key)

    def _part(self, output: pulumi.Output[Any], step: Any) -> pulumi.Output[Any]:
        return internals.recast(output, type(self))


def _refuse_branching() -> NoReturn:
    raise TypeError(
        "this value is an Output, so a condition cannot test it; test it inside an apply, "
        'as in Output.from_input(value).apply(lambda on: "yes" if on else "no")'
    )


class Lifted(_Guarded):
    """What `lift` returns. A type checker takes it for a plain value, and so allows any use of it."""

    def __bool__(self) -> NoReturn:
        _refuse_branching()


class _Arrived(_Guarded):
    """An input that the caller gave as an Output. It is true, as in `args.name or "default"`, unless it is a bool."""

    _shape: Shape

    def __bool__(self) -> bool:
        return not _may_be_bool(self._shape) or _refuse_branching()

    def _could_hold(self, other: object) -> bool:
        # `args.name == ""` asks whether the input was given, as `not args.name` does.
        return isinstance(other, str | int | float | Enum | list | dict) and other not in ("", [], {})

    def _part(self, output: pulumi.Output[Any], step: Any) -> pulumi.Output[Any]:
        field = self._shape.type.by_name.get(step) if isinstance(self._shape, Record) else None
        return arrived(output, field.shape if field else part(self._shape, step))


def _may_be_bool(shape: Shape) -> bool:
    if isinstance(shape, OneOf):
        return any(map(_may_be_bool, shape.members))
    if isinstance(shape, Choice):
        return any(type(option) is bool for option in shape.options)
    return isinstance(shape, Primitive) and shape.type == "boolean"


def arrived(output: pulumi.Output[Any], shape: Shape, value: object = None) -> pulumi.Output[Any]:
    key = value if isinstance(value, str | int | float | Enum) else output
    return internals.recast(output, _Arrived, _shape=shape, _hash=hash(key))


@overload
def lift(value: pulumi.Output[T]) -> T: ...
@overload
def lift(value: Awaitable[T]) -> T: ...
@overload
def lift(value: "pulumi.Input[T]") -> T: ...
def lift(value: Any) -> Any:
    """Lets you put an `Output` into a field that is declared as a plain value, in the args that you pass to `.new`.

    ```python
    class NoteArgs(Model):
        text: str


    @provider.resource
    class Note(Resource[NoteArgs]):
        def create(self, args: NoteArgs) -> tuple[str, NoteArgs]:
            return self.context.name, args


    class BoardArgs(Model):
        title: Input[str]


    @provider.component
    class Board(Component[BoardArgs]):
        def construct(self, args: BoardArgs) -> None:
            Note.new(f"{self.context.name}-title", NoteArgs(text=lift(args.title)))
    ```

    To a type checker, `lift` turns an `Input[T]` into a `T`. At run time an `Output` stays an `Output`, and the result
    raises `TypeError` if you format it, compare it or branch on it. The child validates the value once it is known.

    Use `lift` only inside a component, in a `Model`, a dataclass or a `TypedDict` that you pass to `.new`. A plain
    pydantic `BaseModel` refuses a lifted `Output`. The keyword form of `.new` and a component's `Input[...]` fields
    need no `lift`.
    """

    def lifted(leaf: Any) -> Any:
        return internals.recast(internals.as_output(leaf), Lifted, _hash=hash(leaf)) if is_eventual(leaf) else leaf

    return nesting.map_leaves(value, lifted) if any(map(is_eventual, nesting.leaves(value))) else value
