"""Makes hashable fingerprints of values, so that an element's counterpart in another list is found with no search."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Set
from typing import Any

from purvey._codec.defaults import static_default
from purvey._codec.load import load
from purvey._codec.structure import narrow, part
from purvey._types.markers import Compare, Computed, Key, Replace, ReplaceOnChanges
from purvey._types.shapes import Array, Field, Record, Scalar, Shape
from purvey._values.model import Value
from purvey._values.paths import Path
from purvey._values.walk import has_unknown, steps, unwrap

Skip = Callable[[Field, Path], bool]
"""Whether to leave a field out of a fingerprint."""


def fingerprint(shape: Shape, value: Value, skip: Skip, path: Path = ()) -> Hashable:
    """A hashable key that is equal for two values that mean the same.

    The reverse does not hold. The key leaves out some parts, such as unknowns, assets and `Computed` fields, so two
    values that differ may have equal keys too.
    """
    value = unwrap(value)
    if compare := shape.marker(Compare):
        try:
            return None if has_unknown(value) else _hashable(compare.key(load(shape, value)))
        except Exception:
            return value if isinstance(value, str | int) else None
    shape = narrow(shape, value)
    if type(value) is dict and isinstance(shape, Record):
        return _of_fields(shape, value, skip, path, fingerprint)
    if type(value) is dict or type(value) is list:
        parts = [(step, fingerprint(part(shape, step), item, skip, (*path, step))) for step, item in steps(value)]
        if isinstance(shape, Array) and (shape.unordered or shape.marker(Key)):
            return frozenset(found for _, found in parts)
        return frozenset(entry for entry in parts if entry[1] is not None)
    if not isinstance(value, str | int | float) or value != value:
        return None
    return _hashable(load(shape, value)) if isinstance(shape, Scalar) else value


def rigid_fingerprint(shape: Shape, value: Value, skip: Skip, path: Path = ()) -> Hashable:
    """A fingerprint of only those parts whose change always replaces the resource.

    If one value can be updated to another in place, the two have equal rigid fingerprints.
    """
    marker, value = shape.marker(Replace), unwrap(value)
    if shape.marker(ReplaceOnChanges) or (marker and marker.when is None):
        return fingerprint(shape, value, skip, path)
    if type(value) is dict and isinstance(shape, Record) and not shape.marker(Compare):
        return _of_fields(shape, value, skip, path, rigid_fingerprint)
    return None


def _of_fields(
    shape: Record, value: Mapping[str, Value], skip: Skip, path: Path, take: Callable[..., Hashable]
) -> Hashable:
    parts = (
        (key, take(field.shape, value[key] if key in value else static_default(field), skip, (*path, key)))
        for key, field in shape.type.by_wire.items()
        if not (field.shape.marker(Computed) or skip(field, (*path, key)))
    )
    return frozenset(entry for entry in parts if entry[1] is not None) or None


def _hashable(value: Any) -> Hashable:
    if isinstance(value, Mapping):
        return frozenset((key, _hashable(item)) for key, item in value.items())
    if isinstance(value, list | tuple | Set):
        return (frozenset if isinstance(value, Set) else tuple)(map(_hashable, value))
    return value if isinstance(value, Hashable) else None


def alike(values: Iterable[Value], take: Callable[[Value], Hashable]) -> Callable[[Value], list[Value]]:
    """Groups `values` by fingerprint, and returns a function that gives the group which matches a value.

    `take` computes a value's fingerprint.
    """
    groups = defaultdict(list)
    for value in values:
        groups[take(value)].append(value)
    return lambda value: groups.get(take(value), [])
