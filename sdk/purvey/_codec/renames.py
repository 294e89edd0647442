"""Converts between the names that a `Renamed` field has now and has had.

Values are `moved` to the current names wherever they come in, so no other code meets an old name. They are `mirrored`
under all names wherever an old program may read them.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import reduce
from operator import attrgetter
from typing import TypeVar

from purvey._codec.fitting import fits, is_container_for, map_parts, narrow, part, rewrap
from purvey._codec.secrecy import carry
from purvey._types.markers import Renamed
from purvey._types.shapes import ANY, Array, Field, OneOf, Record, Shape
from purvey._values.model import Properties, Value
from purvey._values.paths import WILDCARD, Path
from purvey._values.walk import entries, unwrap

T = TypeVar("T")
Clash = Callable[[Path, Properties], Value]
"""Chooses the value of the field at a path, from its values under several names. The current name comes last."""


def has_renames(shape: Shape) -> bool:
    return Renamed in shape.markers_below


def stored_copy(path: Path, given: Properties) -> Value:
    """The `Clash` for values that purvey has mirrored.

    They differ only if a release from before the rename has written to the stack since, so the old name is right. The
    engine may have marked only one copy as secret.
    """
    return reduce(lambda chosen, other: carry(ANY, chosen, ANY, other), given.values())


def moved(shape: Shape, values: Properties, clash: Clash = stored_copy) -> Properties:
    """`values` with every field under its current name."""
    return entries(_moved(shape, values, clash, ())) if Renamed in shape.markers_below else values


def _moved(shape: Shape, value: Value, clash: Clash, path: Path) -> Value:
    if not has_renames(shape):
        return value
    if isinstance(shape, OneOf) and not fits(shape, value):
        near = (member for member in shape.members if is_container_for(member, unwrap(value)))
        shape = next((member for member in near if fits(member, _moved(member, value, stored_copy, path))), shape)
    shape = narrow(shape, value)
    if isinstance(shape, Record) and (fields := dict(entries(value))):
        for field in dict.fromkeys(shape.type.renamed.values()):
            if found := {key: fields.pop(key) for key in field.names if key in fields}:
                given = {key: item for key, item in found.items() if unwrap(item) is not None}
                chosen = clash((*path, field.wire), given) if len(given) > 1 else next(iter(given.values()), None)
                fields[field.wire] = chosen
        value = rewrap(value, fields)
    return map_parts(shape, value, lambda inner, item, step: _moved(inner, item, clash, (*path, step)))


def mirrored(shape: Shape, values: Properties) -> Properties:
    """`values`, which have their current names, with a copy under each old name."""
    return entries(respelt(shape, values))


def mirrored_keys(shape: Shape, by_key: Mapping[str, T]) -> dict[str, T]:
    """Something that is known of each top-level field, such as its dependencies, under all the field's names."""
    formers = shape.type.renamed.items() if isinstance(shape, Record) else ()
    return {**by_key, **{name: by_key[field.wire] for name, field in formers if field.wire in by_key}}


def oldest(field: Field) -> tuple[str, ...]:
    """The spelling for a value that must look the same before and after a rename."""
    return field.names[:1]


def respelt(shape: Shape, value: Value, names: Callable[[Field], tuple[str, ...]] = attrgetter("names")) -> Value:
    """`value`, which has its current names, with each field under its `names` instead."""
    if not has_renames(shape):
        return value
    shape = narrow(shape, value)
    value = map_parts(shape, value, lambda inner, item, _: respelt(inner, item, names))
    if not (isinstance(shape, Record) and entries(value)):
        return value
    spellings = {key: names(field) for key, field in shape.type.by_wire.items()}
    return rewrap(value, {name: item for key, item in entries(value).items() for name in spellings.get(key, [key])})


def current_path(shape: Shape, path: Path) -> Path:
    """A property path or pattern with the current names."""
    if not has_renames(shape):
        return path
    return (*(field.wire if field else step for step, field in fields_along(shape, path)),)


def fields_along(shape: Shape, path: Path) -> Iterator[tuple[str | int, Field | None]]:
    """Each step of a path, with the field that it names, if any. A union counts as its first member with the step."""
    for step in path:
        members = shape.members if isinstance(shape, OneOf) else (shape,)
        records = [member.type for member in members if isinstance(member, Record)]
        fields = (names.get(str(step)) for record in records for names in (record.by_wire, record.renamed))
        field = next(filter(None, fields), None)
        yield step, field
        holder = next((member for member in members if member.children() and not isinstance(member, Record)), ANY)
        shape = field.shape if field else part(holder, 0 if step == WILDCARD and isinstance(holder, Array) else step)
