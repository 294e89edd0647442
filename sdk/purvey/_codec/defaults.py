"""Fills in the defaults and automatic names of the inputs that a user left out."""

from collections.abc import Callable, Set
from functools import cache

from purvey._codec.dump import dump
from purvey._codec.structure import map_parts, narrow
from purvey._types.markers import AutoName
from purvey._types.shapes import Array, Field, OneOf, Record, Shape
from purvey._values import paths
from purvey._values.model import OutputValue, Properties, SecretValue, Value
from purvey._values.paths import Path
from purvey._values.walk import child, equal

_EMPTY_FACTORIES = (None, list, dict, set, frozenset, tuple)


@cache
def static_default(field: Field) -> Value:
    """The default that is the same on every run, as a wire value, or None."""
    if not field.has_default or field.member.info.default_factory not in _EMPTY_FACTORIES:
        return None
    default = field.member.info.get_default(call_default_factory=True)
    return None if default is None else dump(field.shape, default)


@cache
def _fillable(shape: Record) -> list[tuple[str, Field]]:
    """The fields that may need filling in: those with a default, an automatic name or a record inside."""
    return [
        (key, field)
        for key, field in shape.type.settable.items()
        if field.has_default or field.shape.holds_records or field.shape.marker(AutoName)
    ]


class Filler:
    """Adds defaults to a value, and drops the null fields of its records, because a null means an omitted field.

    A default from a factory, or an automatic name, is generated once. Later runs copy it from the previous inputs.
    """

    def __init__(
        self, generated_before: Set[str] = frozenset(), name: Callable[[Field, Path], Value] | None = None
    ) -> None:
        """Sets up the filler.

        `generated_before` has the paths of the values that the last run generated. `name` is the function that makes
        the value of an `AutoName` field.
        """
        self.generated: list[Path] = []
        """The paths of the values that came from a default factory or from `AutoName`."""
        self._generated_before = generated_before
        self._name = name

    def fill(self, shape: Shape, value: Value, old: Value = None, path: Path = ()) -> Value:
        if type(shape) is Record and type(value) is dict:
            return self.fill_record(shape, value, old, path)
        if not shape.holds_records:
            return value
        if type(value) is SecretValue:
            return SecretValue(self.fill(shape, value.value, old, path))
        if type(value) is OutputValue:
            return OutputValue(self.fill(shape, value.value, old, path), value.dependencies)
        if type(shape) is Array and type(value) is list:
            return self._fill_array(shape, value, old, path)
        if type(shape) is OneOf:
            return self.fill(narrow(shape, value), value, old, path)
        return self._fill_parts(shape, value, old, path)

    # These two are methods of their own because a closure inside `fill` would slow down every call of `fill`.
    def _fill_array(self, shape: Array, value: list[Value], old: Value, path: Path) -> Value:
        return [self.fill(shape.item(i), item, child(old, i), (*path, i)) for i, item in enumerate(value)]

    def _fill_parts(self, shape: Shape, value: Value, old: Value, path: Path) -> Value:
        return map_parts(shape, value, lambda part, item, step: self.fill(part, item, child(old, step), (*path, step)))

    def fill_record(self, shape: Record, value: Properties, old: Value = None, path: Path = ()) -> Properties:
        filled: Properties = (
            {k: v for k, v in value.items() if v is not None} if None in value.values() else value.copy()
        )
        for key, field in _fillable(shape):
            item = filled.get(key)
            if item is None:
                item = self._default(field, old, (*path, key))
                if item is None:
                    continue
            elif self._generated_before and self._was_made(field, (*path, key)) and equal(item, child(old, key)):
                # `ignoreChanges` copies a generated value into the new inputs, where it looks like the user's own. Keep
                # it on the list of generated values.
                self.generated.append((*path, key))
            if field.shape.holds_records:
                item = self.fill(field.shape, item, child(old, key), (*path, key))
            filled[key] = item
        return filled

    def _was_made(self, field: Field, path: Path) -> bool:
        return field.member.info.default_factory is not None and paths.render(path) in self._generated_before

    def _default(self, field: Field, old_record: Value, path: Path) -> Value:
        info = field.member.info
        name = self._name if field.shape.marker(AutoName) else None
        if not name and info.default_factory in _EMPTY_FACTORIES:
            return static_default(field)
        old = child(old_record, field.wire)
        if name:
            made = name(field, path) if old is None else old
        elif info.default_factory_takes_validated_data:
            return None  # This default is made from other fields, so pydantic computes it each time.
        elif old is not None and (self._was_made(field, path) or paths.WILDCARD in self._generated_before):
            made = old
        else:
            made = dump(field.shape, info.get_default(call_default_factory=True), path)
        self.generated.append(path)
        return made


def has_factories(shape: Shape) -> bool:
    records = (below.type for below in shape.descendants() if isinstance(below, Record))
    return any(
        field.member.info.default_factory not in _EMPTY_FACTORIES for record in records for field in record.fields
    )
