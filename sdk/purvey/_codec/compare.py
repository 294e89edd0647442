"""Finds the differences between two values of a shape."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, Literal

from purvey._codec.dump import sort_key, static_default
from purvey._codec.fitting import may_replace, narrow, part
from purvey._codec.load import load
from purvey._codec.matching import Fingerprints, Matcher, grouped, is_keyed, key_values
from purvey._types.markers import Compare, Computed, RecordOnly, Replace, ReplaceOnChanges
from purvey._types.shapes import Array, Field, OneOf, Record, Scalar, Shape
from purvey._values.model import UNKNOWN, Properties, SecretValue, Value, frozen
from purvey._values.paths import MapKey, Path
from purvey._values.walk import child, elements, entries, equal, has_unknown, unwrap


@frozen()
class Change:
    """One difference between an old value and a new one."""

    path: Path
    kind: Literal["add", "delete", "update"]
    replaces: bool = False
    first: bool = False
    """Whether the stack had no record of the old value, for example because an import could not read it.

    This differs from an input that is known to have been unset.
    """
    quiet: bool = False
    """Whether the change is inside a `RecordOnly` input, so that no handler is called for it."""
    old: Value = None
    new: Value = None


class Comparer:
    def __init__(self, *, inputs: bool = True, is_first: Callable[[Path], bool] = lambda path: False) -> None:
        """Sets up the comparison.

        `inputs` says that the values are inputs, and not states. An omitted input stands for its default value or, if
        it is `Computed`, for the value that the server chose. `is_first` says whether the stack has no record of the
        value at a path. See `Change.first`.
        """
        self._inputs = inputs
        self._is_first = is_first
        self._pair = Matcher().pair

    def changes(self, shape: Shape, old: Value, new: Value, actual: Value = None, path: Path = ()) -> list[Change]:
        """The changes from `old` to `new`. `actual` is the resource's state, laid out like its inputs."""
        a, b = unwrap(old), unwrap(new)
        if a is None and b is None:
            return []
        compare = shape.marker(Compare) if shape.markers else None
        if a is UNKNOWN or b is UNKNOWN:
            found = [_change(path, a, b, may_replace(shape))]
        elif compare and not has_unknown([a, b]):
            if _equivalent(compare, shape, a, b):
                return []
            found = self._below(shape, a, b, actual, path) or [_change(path, a, b)]
        else:
            found = self._below(shape, a, b, actual, path)
        if found and shape.markers:
            if self._inputs and shape.marker(RecordOnly):
                found = [replace(change, quiet=True, replaces=False) for change in found]
            if _replaces(shape, a, b):
                found = [replace(change, replaces=not change.quiet) for change in found]
        if found and (type(old) is SecretValue or type(new) is SecretValue):
            # Report one change for the whole secret. The paths inside it would reveal its keys, and the engine cannot
            # look inside a secret anyway.
            return [_merged(found, path, old, new)]
        return found

    def _below(self, shape: Shape, a: Value, b: Value, actual: Value, path: Path) -> list[Change]:
        """The changes between `a` and `b`, before `changes` applies the markers of `shape` itself."""
        if isinstance(shape, OneOf):
            before, after = narrow(shape, a), narrow(shape, b)
            if a is None or b is None or before is after:
                return self.changes(before if b is None else after, a, b, actual, path)
            return [] if equal(a, b) else [_change(path, a, b, may_replace(before) or may_replace(after))]
        kinds = {type(value) for value in (a, b) if value is not None}
        if kinds == {dict} and isinstance(shape, Record):
            found = list(self._fields(shape, a, b, actual, path))
        elif kinds == {list} and isinstance(shape, Array) and shape.unordered:
            return self._set(shape, a, b, actual, path)
        elif kinds == {list} and isinstance(shape, Array) and is_keyed(shape):
            found = list(self._keyed(shape, a, b, actual, path))
        elif kinds in ({dict}, {list}):
            found = list(self._parts(shape, a, b, actual, path))
        else:
            equivalent = equal(a, b) or (
                isinstance(shape, Scalar) and None not in (a, b) and load(shape, a) == load(shape, b)
            )
            return [] if equivalent else [_change(path, a, b)]
        # Comparing the parts misses two differences: an empty value against None, and `[1]` against `[1, None]`.
        resized = a is None or b is None or len(elements(a)) != len(elements(b))
        return [*found, _change(path, a, b)] if resized and all(change.quiet for change in found) else found

    def _parts(self, shape: Shape, a: Value, b: Value, actual: Value, path: Path) -> Iterator[Change]:
        """Compares two maps by key, or two lists by position."""
        states = self._counterparts(shape, a, actual)  # The server may have sorted the state's list.
        for index in range(max(len(elements(a)), len(elements(b)))):
            old, new = child(a, index), child(b, index)
            yield from self.changes(part(shape, index), old, new, states.get(index), (*path, index))
        for key in map(MapKey, sorted({*entries(a), *entries(b)})):
            old, new = child(a, key), child(b, key)
            yield from self.changes(part(shape, key), old, new, child(actual, key), (*path, key))
            # Some SDKs drop nulls, so a change from `{}` to `{"a": None}` must never cause a replacement. With `first`,
            # Diff plans an update if an update is possible, and otherwise only records the change.
            is_null = self._inputs and None not in (a, b) and unwrap(old) is None and unwrap(new) is None
            if is_null and (key in entries(a)) != (key in entries(b)):
                yield Change((*path, key), "add" if key in entries(b) else "delete", first=True)

    def _counterparts(self, shape: Shape, ours: Value, theirs: Value) -> dict[int, Value]:
        """By index in the list `ours`, the corresponding element of the list `theirs`."""
        pairs = self._pair(shape, elements(ours), elements(theirs))
        return {index: child(theirs, other) for index, other in pairs.items()}

    def _keyed(self, shape: Array, a: Value, b: Value, actual: Value, path: Path) -> Iterator[Change]:
        """Compares lists that have a `Key`. A change has its element's new index, or the old index for a removal."""
        olds, news, item = elements(a), elements(b), shape.items[0]
        if any(unwrap(new) is UNKNOWN or has_unknown([v for _, v in key_values(shape, new)]) for new in news):
            yield _change(path, a, b, may_replace(shape))
            return
        origins, states = self._pair(shape, news, olds), self._counterparts(shape, b, actual)
        for index, new in enumerate(news):
            if index in origins and (old := olds[origins[index]]) is not None:
                yield from self.changes(item, old, new, states.get(index), (*path, index))
            else:
                yield self._whole(item, None, new, (*path, index))
        for index in sorted(set(range(len(olds))).difference(origins.values())):
            yield self._whole(item, olds[index], None, (*path, index))

    def _whole(self, item: Shape, old: Value, new: Value, path: Path) -> Change:
        """Reports an added or removed element as one change, instead of one change for each of its fields."""
        return replace(_merged(self.changes(item, old, new, None, path), path, old, new), quiet=False, first=False)

    def _fields(self, shape: Record, a: Value, b: Value, actual: Value, path: Path) -> Iterable[Change]:
        """Compares two records field by field. A key that no field declares is from another version, and is ignored."""
        olds, news = entries(a), entries(b)
        for key, field in shape.type.by_wire.items():
            old, new, here = olds.get(key), news.get(key), (*path, key)
            if old is new and old is not UNKNOWN:
                continue
            first, found = False, child(actual, key)
            if self._inputs:
                if field.shape.marker(Computed):
                    if new is None:
                        continue
                    old = found if old is None else old
                if found is not None and _may_catch_up(field, olds, a) and not self.changes(field.shape, found, new):
                    continue
                if old is None and a is not None and key not in olds:
                    first = self._is_first(here)
                    old = None if first else static_default(field)
                if new is None and b is not None and key not in news:
                    new = static_default(field)
                if first and equal(new, static_default(field)):
                    continue
            for change in self.changes(field.shape, old, new, found, here):
                yield replace(change, first=True) if first else change

    def _set(self, shape: Array, a: Value, b: Value, actual: Value, path: Path) -> list[Change]:
        """Compares two sets, and reports at most one change, for the set as a whole.

        An element that is only in the new set may be an old element that was edited, or only spelt differently. So each
        unmatched element is compared with the most similar elements of the other set. That shows whether the element
        really changed, and whether the change needs a replacement.
        """
        olds, news = ({sort_key(value): value for value in elements(values)} for values in (a, b))
        gone = [value for key, value in olds.items() if key not in news]
        come = [value for key, value in news.items() if key not in olds or has_unknown(value)]
        item, inner = shape.items[0], (*path, 0)
        prints = Fingerprints(lambda field, place: self._is_first(place) or bool(field.shape.marker(RecordOnly)))
        exact, rigid = partial(prints.of, item, path=inner), partial(prints.rigid, item, path=inner)
        states = grouped(elements(actual), exact)

        def verdicts(values: list[Value], others: list[Value], *, forward: bool) -> Iterator[Change]:
            def tried(value: Value, candidates: Iterable[int | None]) -> Iterator[list[Change]]:
                for other in (None if index is None else others[index] for index in candidates):
                    old, new = (other, value) if forward else (value, other)
                    found = [elements(actual)[index] for index in states[exact(old)]]
                    yield from (self.changes(item, old, new, state, inner) for state in found or [None])

            twins, relatives = grouped(others, exact), grouped(others, rigid)
            likeliest = self._pair(shape, values, others) if may_replace(item) else {}
            for index, value in enumerate(values):
                edits = tried(value, twins[exact(value)])
                if near := [edit for edit in edits if all(change.first or change.quiet for change in edit)]:
                    yield from min(near, key=len)
                else:
                    edits = tried(value, chain({None, likeliest.get(index)}, relatives[rigid(value)]))
                    replaces = all(any(change.replaces for change in edit) for edit in edits)
                    yield Change(path, "update", replaces)
                    if replaces:  # Nothing can change the verdict now.
                        return

        found = [*verdicts(come, [*olds.values()], forward=True)] if come else []
        found += verdicts(gone, [*news.values()], forward=False) if gone else []
        return [_merged(found, path, a, b)] if found or a is None or b is None else []


def same(shape: Shape, a: Value, b: Value) -> bool:
    """Whether two states, or parts of them, mean the same."""
    return not Comparer(inputs=False).changes(shape, a, b)


def _equivalent(compare: Compare, shape: Shape, a: Value, b: Value) -> bool:
    try:
        return bool(compare.key(load(shape, a)) == compare.key(load(shape, b)))
    except Exception:
        # Check refuses a new value for which `key` raises. A stored or remote value must not fail the diff, or the user
        # could never correct it.
        return equal(a, b)


def _may_catch_up(field: Field, recorded: Properties, record: Value) -> bool:
    """Whether the user never chose a value for this input.

    If so, setting the input to the value that the real object already has does not count as a change. The user chose no
    value if the input is missing from `recorded`. The stack records a default as if the user had given it, so a
    recorded default counts too, but only for an input whose change could replace the resource.
    """
    if field.wire not in recorded:
        return record is not None
    default = static_default(field)
    return default is not None and may_replace(field.shape) and equal(recorded[field.wire], default)


def _change(path: Path, a: Value, b: Value, replaces: bool = False) -> Change:
    return Change(path, "add" if a is None else "delete" if b is None else "update", replaces, old=a, new=b)


def _merged(found: list[Change], path: Path, a: Value, b: Value) -> Change:
    """Combines the changes `found` below `path` into one change at `path`."""
    heard = [change for change in found if not change.quiet]
    real = [change for change in heard if not change.first] or heard
    return replace(
        _change(path, a, b, any(change.replaces for change in real)),
        first=bool(heard) and all(change.first for change in heard),
        quiet=bool(found) and not heard,
    )


def _replaces(shape: Shape, a: Any, b: Any) -> bool:
    marker = shape.marker(Replace)
    if marker is None or shape.marker(ReplaceOnChanges):
        return shape.marker(ReplaceOnChanges) is not None
    return marker.when is None or has_unknown([a, b]) or bool(marker.when(load(shape, a), load(shape, b)))
