"""`lift`, and the models that are on their way to `.new`."""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import Any, TypeVar, overload

import pulumi
from pydantic import BaseModel
from pydantic_core import PydanticUndefined

from purvey import _bridge
from purvey._codec import instances
from purvey._components import internals, nesting
from purvey._types.markers import is_eventual
from purvey._types.names import suggestion

T = TypeVar("T")


class _Models:
    """Makes the `Model`s of one request, and remembers what each was given."""

    def __init__(self) -> None:
        self.lifted: set[pulumi.Output[Any]] = set()
        self._made: dict[int, tuple[BaseModel, dict[str, Any], BaseModel]] = {}

    def initialise(self, model: BaseModel, given: dict[str, Any], validate: Callable[..., None]) -> None:
        """One that holds a lifted Output is not validated here. The child that gets it does that."""
        outputs = (leaf for leaf in nesting.leaves(given) if isinstance(leaf, pulumi.Output))
        if self.lifted and not self.lifted.isdisjoint(outputs):
            model.__setstate__(model.model_construct(**given).__getstate__())
        else:
            validate(**given)
        self._made[id(model)] = model, _containers_copied(given), nesting.map_leaves(model, lambda leaf: leaf)

    def as_written(self, value: Any) -> Any:
        if type(value) in (list, tuple):
            return list(map(self.as_written, value))
        if type(value) is dict:
            return {key: self.as_written(item) for key, item in value.items()}
        if id(value) not in self._made:
            return value
        _, given, made = self._made[id(value)]
        fields = type(made).model_fields
        names = {info.alias or name: name for name, info in fields.items()}
        written = {name: None if info.default is PydanticUndefined else info.default for name, info in fields.items()}
        for key, item in given.items():
            if names.get(key, key) not in fields:
                raise TypeError(f"{type(made).__name__} has no field {key!r}{suggestion(key, fields)}")
            written[names.get(key, key)] = item
        written |= {name: item for name, item in vars(value).items() if [item] != [vars(made).get(name)]}
        return instances.replaced(value, self.as_written(written))


def _containers_copied(value: Any) -> Any:
    """A loop may go on to reuse a list or dict for the next model. The models inside keep their identity."""
    if type(value) is dict:
        return {key: _containers_copied(item) for key, item in value.items()}
    return type(value)(map(_containers_copied, value)) if type(value) in (list, tuple, set) else value


_MODELS: ContextVar[_Models | None] = ContextVar("models", default=None)


def allow() -> None:
    """Lets `lift` work in the current context."""
    models = _Models()
    _MODELS.set(models)
    _bridge.MODEL_INITIALISER.set(models.initialise)


@overload
def lift(value: pulumi.Output[T]) -> T: ...
@overload
def lift(value: Awaitable[T]) -> T: ...
@overload
def lift(value: "pulumi.Input[T]") -> T: ...
def lift(value: Any) -> Any:
    """Lets an Output stand where a model declares a plain value, in a model that is on its way to `.new`.

    To a type checker it turns an `Input[T]` into a `T`: `File.new("page", FileArgs(content=lift(args.title)))`.
    """
    lifted = internals.as_output(value) if is_eventual(value) else value
    if models := _MODELS.get():
        models.lifted.update(leaf for leaf in nesting.leaves(lifted) if isinstance(leaf, pulumi.Output))
    return lifted


def as_written(args: Any) -> Any:
    """`args` with each `Model` holding what it was given, and whatever was assigned to it since.

    The child validates its inputs and runs default factories itself. Done here too, a validator that adds a prefix
    would add it twice, and a default factory would give a new value on every run.
    """
    models = _MODELS.get()
    return models.as_written(args) if models else args
