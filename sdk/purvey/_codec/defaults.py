"""Fills in the defaults and automatic names of the inputs that a user left out."""

from collections.abc import Callable, Iterator, Set
from functools import cache, cached_property

from purvey._codec.dump import dump, has_factory, is_generated, static_default
from purvey._codec.fitting import map_parts, narrow, rewrap
from purvey._codec.load import Validator
from purvey._codec.matching import Matcher, Node, Place
from purvey._types.markers import AutoName
from purvey._types.shapes import Array, Field, Record, Shape
from purvey._values import paths
from purvey._values.model import UNKNOWN, Properties, Value
from purvey._values.paths import Path
from purvey._values.walk import elements, equal, has_unknown, unwrap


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
        """The paths of the values that the program leaves to purvey, and that later runs have to copy."""
        self.contested: list[Path] = []
        """The paths at which the program spells out a default, although the stack has adopted the object's value."""
        self._generated_before = generated_before
        self._name = name

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher()

    def fill(self, shape: Shape, value: Value, old: Node | None = None, path: Path = ()) -> Value:
        if type(shape) is Record and type(value) is dict:
            return self.fill_record(shape, value, old, path)
        return self._fill_parts(narrow(shape, value), value, old, path) if shape.holds_records else value

    # This is a method of its own because a closure inside `fill` would slow down every call of `fill`.
    def _fill_parts(self, shape: Shape, value: Value, old: Node | None, path: Path) -> Value:
        if type(shape) is Record and type(fields := unwrap(value)) is dict:
            return rewrap(value, self.fill_record(shape, fields, old, path))
        if type(shape) is Array and type(value) is list and not old:  # Large inputs spend most of their time here.
            return [self.fill(shape.item(index), item, None, (*path, index)) for index, item in enumerate(value)]
        pairs = self._matcher.pair(shape, elements(value), elements(old.value), by_index=True) if old else {}

        def visit(inner: Shape, item: Value, step: str | int) -> Value:
            before = old and (old.entry(step, shape) if isinstance(step, str) else old.element(pairs.get(step), shape))
            return self.fill(inner, item, before, (*path, step))

        return map_parts(shape, value, visit)

    def fill_record(self, shape: Record, value: Properties, old: Node | None = None, path: Path = ()) -> Properties:
        filled: Properties = {k: v for k, v in value.items() if v is not None} if None in value.values() else {**value}
        for key, field in _fillable(shape):
            item, before = filled.get(key), old and old.entry(key, shape)
            if item is None:
                item = self._default(field, before, (*path, key))
                if item is None:
                    continue
            elif before and self._was_made(field, before):
                # `ignoreChanges` copies a generated value into the new inputs, where it looks like the user's own. Keep
                # it on the list of generated values.
                if equal(item, before.value):
                    self.generated.append((*path, key))
                elif equal(item, static_default(field)):
                    self.contested.append((*path, key))
            if field.shape.holds_records:
                item = self.fill(field.shape, item, before, (*path, key))
            filled[key] = item
        return filled

    def _was_made(self, field: Field, old: Node) -> bool:
        return not field.shape.marker(AutoName) and paths.render(old.path) in self._generated_before

    def _default(self, field: Field, old: Node | None, path: Path) -> Value:
        before = old.detached() if old else None
        if self._name and field.shape.marker(AutoName):
            made = self._name(field, path) if before is None else before
        elif old and old.present and self._was_made(field, old):
            made = before
        elif not has_factory(field):
            return static_default(field)
        elif _is_follower(field):
            return None  # This default is made from other fields, so pydantic computes it each time.
        elif before is not None and paths.WILDCARD in self._generated_before:
            made = before
        else:
            made = dump(field.shape, field.member.info.get_default(call_default_factory=True), path)
        self.generated.append(path)
        return made


@cache
def _any_field(shape: Shape, test: Callable[[Field], bool]) -> bool:
    return any(test(field) for below in shape.descendants() if isinstance(below, Record) for field in below.type.fields)


def generates(shape: Shape) -> bool:
    """Whether purvey generates the value of any field in `shape`."""
    return _any_field(shape, is_generated)


def has_factories(shape: Shape) -> bool:
    return _any_field(shape, has_factory)


def has_followers(shape: Shape) -> bool:
    return _any_field(shape, _is_follower)


def _is_follower(field: Field) -> bool:
    """Whether the field's default follows other fields, as `default_factory=lambda data: ...` does."""
    return bool(field.member.info.default_factory_takes_validated_data)


def with_followers(shape: Shape, value: Value) -> Value:
    """`value` with the defaults that follow other fields. The stack does not store those, but they can change."""
    if not has_followers(shape):
        return value
    shape = narrow(shape, value)
    value = map_parts(shape, value, lambda inner, item, _: with_followers(inner, item))
    if not (isinstance(shape, Record) and type(value) is dict):
        return value
    data: dict[str, object] = {}
    for key, field in shape.type.settable.items():
        if key not in value and _is_follower(field):
            value[key] = _follower(field, data, has_unknown(value))
        if not has_unknown(item := value.get(key, static_default(field))):
            data[field.name] = None if item is None else Validator().validate(field.shape, item, (), field.adapter)
    return value


def _follower(field: Field, data: dict[str, object], waiting: bool) -> Value:
    try:
        first, second = (
            dump(field.shape, field.member.info.get_default(call_default_factory=True, validated_data=dict(data)))
            for _ in range(2)
        )
    except Exception:  # The factory needs a field that is unknown or invalid.
        return UNKNOWN if waiting else None
    return first if equal(first, second) else None  # A default that differs each time is no change in the program.


def still_generated(shape: Shape, new: Value, old: Value, generated: Set[str]) -> Iterator[str]:
    """The paths in the `new` inputs of the values that were `generated` in the `old` inputs, and have not changed."""

    def below(place: Place) -> Iterator[str]:
        if paths.render(place.stored.path) in generated and equal(place.new.value, place.stored.value):
            yield paths.render(place.new.path)
        for part in place.parts() if place.new.shape.holds_records else ():
            yield from below(part) if part.new.present else ()

    yield from generated & {paths.WILDCARD}
    yield from below(Place.top(shape, new, old, shape, None, None)) if generated else ()
