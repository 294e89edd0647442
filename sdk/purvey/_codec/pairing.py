"""Matches the elements of one list with their counterparts in another list, when either may have been reordered."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial

from purvey._codec.defaults import static_default
from purvey._codec.likeness import fingerprint
from purvey._codec.structure import map_parts, narrow
from purvey._types.markers import Enforced, Key, RecordOnly, Unreadable
from purvey._types.shapes import Array, Field, Record, Shape
from purvey._values.model import SecretValue, Value
from purvey._values.paths import Path
from purvey._values.walk import child, elements, entries, unwrap


def key_values(shape: Shape, element: Value) -> list[tuple[Shape, Value]]:
    """The shape and value of each of the `Key` fields, in one element of the list that `shape` describes."""
    marker = shape.marker(Key)
    return [_field(narrow(shape.children()[0], element), name, element) for name in marker.fields] if marker else []


def _field(record: Shape, name: str, element: Value) -> tuple[Shape, Value]:
    field = record.type.by_name.get(name) if isinstance(record, Record) else None
    return (field.shape, entries(element).get(field.wire, static_default(field))) if field else (record, None)


def key_of(shape: Shape, element: Value) -> Hashable:
    return tuple(fingerprint(inner, value, _never_read) for inner, value in key_values(shape, element))


def _never_read(field: Field, path: Path) -> bool:
    return bool(field.shape.marker(Unreadable) or field.shape.marker(RecordOnly))


def pair(shape: Array, ours: Sequence[Value], theirs: Sequence[Value]) -> dict[int, int]:
    """Maps each index in `ours` to the index of that element's counterpart in `theirs`, if it has a counterpart.

    If the list has a `Key`, the key alone decides. Otherwise equal elements are paired first. Next, two elements are
    paired if they share a field's value, such as `port=80`, that no other unpaired element has. Last, if the lists are
    equally long, the remaining elements are paired in order.
    """
    pairs: dict[int, int] = {}
    if shape.fixed:
        return {index: index for index in range(min(len(ours), len(theirs)))}

    def match(take: Callable[[Value], Hashable], *, unique: bool = False) -> None:
        taken = set(pairs.values())
        groups: dict[Hashable, tuple[deque[int], deque[int]]] = defaultdict(lambda: (deque(), deque()))
        for side, (values, done) in enumerate(((ours, pairs), (theirs, taken))):
            for index, value in enumerate(values):
                if index not in done:
                    groups[take(value)][side].append(index)
        for found, (left, right) in groups.items():
            if not unique or (found is not None and len(left) == len(right) == 1):
                pairs.update(zip(left, right, strict=False))

    item = shape.items[0]
    if shape.marker(Key):
        match(partial(key_of, shape))
        return pairs
    match(lambda value: fingerprint(item, value, _never_read))
    for take in _fields_of(item):
        if len(pairs) < min(len(ours), len(theirs)):
            match(take, unique=True)
    if len(ours) == len(theirs):
        match(lambda value: None)
    return pairs


def _fields_of(item: Shape) -> Iterator[Callable[[Value], Hashable]]:
    """For each field that an element may have, a function that takes the fingerprint of that field."""

    def take(name: str, value: Value) -> Hashable:
        return fingerprint(*_field(narrow(item, value), name, value), _never_read)

    records = [member for member in (item, *getattr(item, "members", ())) if isinstance(member, Record)]
    for name in dict.fromkeys(name for record in records for name in record.type.by_name):
        yield partial(take, name)


def align(
    shape: Shape,
    value: Value,
    like: Value,
    *,
    guess: bool = False,
    moves: dict[Path, int] | None = None,
    path: Path = (),
) -> Value:
    """Reorders each keyed list in `value`, so that every element has the same index as its counterpart in `like`.

    None fills the place of a missing element, and elements with no counterpart come last. With `guess`, lists that have
    no `Key` are reordered too. `moves` collects the new index of each element, by the element's old path.
    """
    # Do not reorder an `Enforced` list by guessing, because its order has to match too.
    guess = guess and not shape.marker(Enforced)
    if not (guess or Key in shape.markers_below):
        return value
    if type(value) is SecretValue:
        return SecretValue(align(shape, value.value, like, guess=guess, moves=moves, path=path))
    shape = narrow(shape, value)
    if not (isinstance(shape, Array) and (guess or shape.marker(Key)) and type(value) is type(unwrap(like)) is list):
        return map_parts(
            shape,
            value,
            lambda inner, item, step: align(
                inner, item, child(like, step), guess=guess, moves=moves, path=(*path, step)
            ),
        )
    pairs = pair(shape, elements(value), elements(like))
    result: list[Value] = [None] * len(elements(like))
    for index, item in enumerate(elements(value)):
        target = pairs.get(index, len(result))
        if moves is not None:
            moves[(*path, index)] = target
        moved = align(shape.item(index), item, child(like, target), guess=guess, moves=moves, path=(*path, index))
        result[target : target + 1] = [moved]
    return result


def moved(path: Path, moves: dict[Path, int]) -> Path:
    """Returns `path` with each list index replaced by the new index that `align` recorded in `moves`."""
    return tuple(moves.get(path[: length + 1], step) for length, step in enumerate(path))
