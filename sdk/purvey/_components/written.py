"""Recovers the values that a model was made from, so that `.new` can send a child its inputs as they were written.

The child validates its inputs and runs default factories itself. If it got what the validators have made, a validator
that adds a prefix would add it twice, and a default factory would give a new value on every run.
"""

import dataclasses
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from pydantic import BaseModel
from pydantic_core import PydanticUndefined

from purvey._api.model import Model, Origin
from purvey._codec import instances
from purvey._codec.dump import Dumper, DumpError
from purvey._codec.remote import shape_of
from purvey._components import nesting
from purvey._components.lifting import Lifted
from purvey._types.names import suggestion
from purvey._types.shapes import ANY, Record, Shape
from purvey._values.model import UNKNOWN


def initialise(model: Model, given: dict[str, Any], validate: Callable[..., None]) -> None:
    """Fills in a model that a component makes. If it holds a lifted Output, only the child validates it."""
    if any(isinstance(leaf, Lifted) for leaf in nesting.leaves(given)):
        model.__setstate__(model.model_construct(**given).__getstate__())
    else:
        validate(**given)
    remember(model, _containers_copied(given), by_hand=True)


def remember(made: Any, given: Any, *, by_hand: bool = False) -> None:
    """Notes in each `Model` inside `made` the part of `given` that validation turned into it."""
    if made is given:
        return
    if type(made) in (list, tuple) and type(given) in (list, tuple) and len(made) == len(given):
        for pair in zip(made, given, strict=True):
            remember(*pair)
        return
    if isinstance(given, BaseModel) and isinstance(made, BaseModel):
        given = {name: item for name, item in vars(given).items() if name in made.model_fields_set}
    given = nesting.parts(given) or given
    if isinstance(given, Mapping):
        for key, item in (made if isinstance(made, Mapping) else nesting.parts(made)).items():
            remember(item, given.get(key))
        if isinstance(made, Model) and (by_hand or not Origin.of(made)):
            Origin(dict(given), nesting.map_leaves(made, lambda leaf: leaf), by_hand).attach(made)


def as_written(shape: Shape, inputs: Any, *, keywords: bool) -> Any:
    """Returns a child's inputs with each `Model` holding what it was given or assigned, before any validation."""
    validated_again = {inner.type.cls for inner in shape.descendants() if isinstance(inner, Record)}

    def rewrite(value: Any) -> Any:
        if type(value) in (list, tuple):
            return list(map(rewrite, value))
        if type(value) is dict:
            return {key: rewrite(item) for key, item in value.items()}
        origin = Origin.of(value)
        if origin and (type(value) in validated_again or (origin.by_hand and not keywords)):
            changes = _written(value, origin)
        elif parts := nesting.parts(value):
            changes = parts | ({} if keywords else _left_to_child(value))
        else:
            return value
        return instances.replaced(value, rewrite(changes))

    return rewrite(inputs)


def _written(value: Model, origin: Origin) -> dict[str, Any]:
    """The fields of a model as they were given, except those that have been changed since."""
    cls, fields = type(value), type(value).model_fields
    names = {info.alias or name: name for name, info in fields.items()}
    # Outside a component, a model keeps no copy of what it was at first. Validating again tells that.
    made = origin.made or _made_again(cls, origin.given)
    if made is None:
        return nesting.parts(value) | _left_to_child(value)
    written = {name: None if info.default is PydanticUndefined else info.default for name, info in fields.items()}
    for key, item in origin.given.items():
        if (name := names.get(key, key)) in fields:
            written[name] = item if _can_send(cls, name, item) else getattr(made, name)
        elif any(found.info.mode != "after" for found in cls.__pydantic_decorators__.model_validators.values()):
            # The key is not a field, but a model validator may have turned it into fields. Send the result.
            return nesting.parts(value) | _left_to_child(value)
        elif origin.by_hand:
            raise TypeError(f"{cls.__name__} has no field {key!r}{suggestion(key, fields)}")
    changed = {name: item for name, item in vars(value).items() if not _same(item, vars(made).get(name))}
    return written | changed | ({} if origin.made else _left_to_child(value))


def _made_again(cls: type[Model], given: Mapping[str, Any]) -> Model | None:
    with suppress(ValueError):  # A list or dict in `given` has been changed since.
        return cls.model_validate(given)
    return None


def _same(one: Any, other: Any) -> bool:
    with suppress(TypeError):  # A lifted Output refuses to be compared with a plain value.
        return [one] == [other]
    return False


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
