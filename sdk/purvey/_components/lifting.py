"""`lift`, and the models that are on their way to `.new`."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar

import pulumi
from pydantic import BaseModel

from purvey import _bridge
from purvey._components import internals, nesting
from purvey._types.markers import is_eventual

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
        names = {info.alias or name: name for name, info in type(made).model_fields.items()}
        changed = {name: item for name, item in vars(value).items() if [item] != [vars(made).get(name, item)]}
        return self.as_written({names.get(key, key): item for key, item in given.items()} | changed)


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


def lift(value: "pulumi.Input[T]") -> T:
    """Lets an Output stand where a model declares a plain value, in a model that is on its way to `.new`.

    To a type checker it turns an `Input[T]` into a `T`: `File.new("page", FileArgs(content=lift(args.title)))`.
    """
    lifted: Any = internals.as_output(value) if is_eventual(value) else value
    if models := _MODELS.get():
        models.lifted.update(leaf for leaf in nesting.leaves(lifted) if isinstance(leaf, pulumi.Output))
    return lifted  # type: ignore[no-any-return]


def as_written(args: Any) -> Any:
    """`args` with each `Model` as the keywords that it was made from, and whatever was assigned to it since.

    The child validates its inputs and fills in defaults itself. Done here too, a validator that adds a prefix would
    add it twice, and a default factory would give a new value on every run.
    """
    models = _MODELS.get()
    return models.as_written(args) if models else args
