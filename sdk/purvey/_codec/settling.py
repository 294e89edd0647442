"""Decides what to store when `update` returns a state that differs from the stored state in ways nobody asked for."""

from collections import Counter
from collections.abc import Collection
from itertools import takewhile

from purvey._codec.compare import Change, Comparer, same
from purvey._codec.drift import refreshed, shows_drift
from purvey._codec.pairing import align, pair
from purvey._codec.projection import inputs_of
from purvey._codec.structure import fits, map_parts, narrow, part
from purvey._types.markers import Key
from purvey._types.shapes import ANY, Array, Record, Shape
from purvey._values.model import Value
from purvey._values.paths import WILDCARD, Path
from purvey._values.walk import child, elements, entries, equal, unwrap


class DriftKeeper:
    """Keeps the stored value of each field that has drifted and that the update did not set out to change.

    A refresh finds drift by comparing the stored state with what it reads. Storing the drifted value would hide the
    drift from every later refresh.
    """

    def __init__(self, changes: Collection[Change], ignored: Collection[Path]) -> None:
        self.kept: list[Path] = []
        """The paths of the inputs that have drifted, and whose stored values were kept."""
        touched = [
            *(change.path for change in changes),
            *(tuple(takewhile(lambda step: step != WILDCARD, path)) for path in ignored),
        ]
        # A removal has the element's index in the old list. In the new list another element may have that index, and
        # must not count as changed.
        removed = Counter(c.path for c in changes if c.kind == "delete" and isinstance(c.path[-1], int))
        self._changed = set(Counter(touched) - removed)
        self._above = {path[:length] for path in touched for length in range(len(path))} | {()}

    def keep(self, state: Shape, new: Value, stored: Value, inputs: Shape, given: Value, path: Path = ()) -> Value:
        """The state `new`, with the `stored` value wherever it has drifted. `given` holds the values of the inputs."""
        if path in self._changed or equal(new, stored):
            return new
        if path not in self._above:
            if not Comparer().changes(inputs, refreshed(inputs, state, given, stored, new), given):
                return new
            self.kept.append(path)
            return stored
        state, inputs = narrow(state, new), narrow(inputs, given)
        if type(unwrap(new)) is not type(unwrap(stored)) or (isinstance(inputs, Array) and not inputs.marker(Key)):
            return new
        counterpart, stored = inputs_of(state, new, inputs, given), _in_order_of(state, stored, new)

        def visit(inner: Shape, item: Value, step: str | int) -> Value:
            found = counterpart(step)
            if found is None or not _comparable(inputs, state, found[0], given, stored):
                return item
            place, shape, value = found
            return self.keep(inner, item, child(stored, step), shape, value, (*path, place))

        vanished = entries(stored).keys() - entries(new).keys() if not isinstance(state, Record) else set()
        kept = {key: item for key in sorted(vanished) if (item := visit(part(state, key), None, key)) is not None}
        result = map_parts(state, new, visit)
        return result | kept if type(result) is dict else result


def _in_order_of(state: Shape, stored: Value, new: Value) -> Value:
    return align(state, stored, new, guess=True) if isinstance(state, Array) else stored


def _comparable(inputs: Shape, state: Shape, step: str | int, given: Value, stored: Value) -> bool:
    if isinstance(inputs, Record) and isinstance(state, Record):
        return shows_drift(inputs.type.by_wire[str(step)], state, entries(given), stored) is not None
    return True


def steady(state: Shape, inputs: Shape, new: Value, stored: Value) -> Value:
    """Returns the state `new`, but keeps each part of `stored` that differs from it only in spelling or order.

    The preview showed the stored form, so the update must not contradict it.
    """
    if stored is None or equal(new, stored):
        return new
    if isinstance(state, Record) and isinstance(inputs, Record):
        twins = {field.wire: inputs.type.twin(field) for field in state.type.fields}
        shapes = {key: twin.shape for key, twin in twins.items() if twin}
        return map_parts(
            state, new, lambda s, item, key: steady(s, shapes.get(str(key), ANY), item, child(stored, key))
        )
    if isinstance(state, Array) and inputs.marker(Key) and type(new) is list:
        places = pair(state, elements(stored), new)
        if len(places) == len(new) == len(elements(stored)):
            ordered = (new[places[index]] for index in range(len(new)))
            return [
                steady(state.item(n), inputs.children()[0], item, child(stored, n)) for n, item in enumerate(ordered)
            ]
    # Compare by the input's shape if possible, because it may have a `Compare` marker that the state's field lacks.
    alike = inputs is not ANY and fits(inputs, new) and fits(inputs, stored)
    return stored if same(inputs if alike else state, stored, new) else new
