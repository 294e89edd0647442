"""Defines `lift`, and tracks the models that a component makes so that `.new` can send them as they were written."""

import dataclasses
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import Any, TypeVar, overload

import pulumi
from pydantic import BaseModel
from pydantic_core import PydanticUndefined

from purvey import _bridge
from purvey._codec import instances
from purvey._codec.dump import Dumper, DumpError
from purvey._codec.remote import shape_of
from purvey._components import internals, nesting
from purvey._types.markers import is_eventual
from purvey._types.names import suggestion
from purvey._types.shapes import ANY
from purvey._values.model import UNKNOWN

T = TypeVar("T")


class _Models:
    """Initialises each `Model` that is made during one request, and remembers the keywords that it was given."""

    def __init__(self) -> None:
        self.lifted: set[pulumi.Output[Any]] = set()
        self._made: dict[int, tuple[BaseModel, dict[str, Any], BaseModel]] = {}

    def initialise(self, model: BaseModel, given: dict[str, Any], validate: Callable[..., None]) -> None:
        """Fills in a new model. A model that holds a lifted Output is not validated here, but by the child."""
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
            parts = nesting.parts(value)
            return instances.replaced(value, self.as_written(parts | _left_to_child(value))) if parts else value
        _, given, made = self._made[id(value)]
        fields = type(made).model_fields
        names = {info.alias or name: name for name, info in fields.items()}
        written = {name: None if info.default is PydanticUndefined else info.default for name, info in fields.items()}
        for key, item in given.items():
            if (name := names.get(key, key)) in fields:
                written[name] = item if _can_send(type(made), name, item) else getattr(made, name)
            elif any(found.info.mode != "after" for found in made.__pydantic_decorators__.model_validators.values()):
                # The key is not a field, but a model validator may have turned it into fields. Send the result.
                return instances.replaced(value, _left_to_child(value))
            else:
                raise TypeError(f"{type(made).__name__} has no field {key!r}{suggestion(key, fields)}")
        written |= {name: item for name, item in vars(value).items() if [item] != [vars(made).get(name)]}
        return instances.replaced(value, self.as_written(written))


def _can_send(cls: type, name: str, given: Any) -> bool:
    """Whether `given` fits its field as it is. It does not if pydantic had to convert it, as with "80" for an int."""
    field = shape_of(cls).type.by_name.get(name)
    try:
        Dumper(live=lambda shape, item, path: UNKNOWN).dump(field.shape if field else ANY, given)
    except DumpError:
        return False
    return True


def _left_to_child(value: Any) -> dict[str, None]:
    """Returns None for each field that a default factory filled in, so that the child runs the factory itself.

    A factory may give a new value on each run. Sending that value would change the child every time.
    """
    if isinstance(value, BaseModel):
        unset = ((name, info) for name, info in type(value).model_fields.items() if name not in value.model_fields_set)
        makers: dict[str, Any] = {
            n: info.default_factory for n, info in unset if not info.default_factory_takes_validated_data
        }
        return {
            name: None for name, make in makers.items() if make and (make() != make() or make() == getattr(value, name))
        }
    for field in dataclasses.fields(value):
        if field.default_factory is not dataclasses.MISSING and field.default_factory() != field.default_factory():
            raise TypeError(
                f"{type(value).__name__}.{field.name} gets a new default each time, and a dataclass does not tell "
                "whether you gave it a value; make the class a Model, or pass the inputs to .new as keywords and dicts"
            )
    return {}


def _containers_copied(value: Any) -> Any:
    """Copies lists, sets and dicts, which a loop may reuse for the next model. The models inside are not copied."""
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

    To a type checker, `lift` turns an `Input[T]` into a `T`. At run time an `Output` stays an `Output`, so you cannot
    use the result as a plain value. The child validates the value once it is known.

    Use `lift` only inside a component, in a `Model`, a dataclass or a `TypedDict` that you pass to `.new`. A plain
    pydantic `BaseModel` refuses a lifted `Output`. The keyword form of `.new` and a component's `Input[...]` fields
    need no `lift`.
    """
    lifted = internals.as_output(value) if is_eventual(value) else value
    if models := _MODELS.get():
        models.lifted.update(leaf for leaf in nesting.leaves(lifted) if isinstance(leaf, pulumi.Output))
    return lifted


def as_written(args: Any) -> Any:
    """Returns `args` with each `Model` holding the values that it was given or assigned, before any validation.

    The child validates its inputs and runs default factories itself. If the parent did so too, a validator that adds a
    prefix would add it twice, and a default factory would give a new value on every run.
    """
    models = _MODELS.get()
    return models.as_written(args) if models else args
