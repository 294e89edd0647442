"""Finds the inputs that have the right type, but that their field's `Compare` or `Key` marker cannot work with."""

from collections.abc import Iterator

from purvey._codec.dump import static_default
from purvey._codec.load import load
from purvey._codec.matching import key_of, key_values
from purvey._codec.structure import fits, narrow, part
from purvey._codec.validate import Problem
from purvey._types.markers import Compare, Key
from purvey._types.shapes import Record, Shape
from purvey._values.model import Value
from purvey._values.paths import MapKey, Path
from purvey._values.walk import elements, equal, has_unknown, steps, unwrap


def marker_problems(shape: Shape, value: Value, path: Path = ()) -> Iterator[Problem]:
    value = unwrap(value)
    if value is None or shape.markers_below.isdisjoint({Compare, Key}):
        return
    member = narrow(shape, value)
    if (compare := shape.marker(Compare) or member.marker(Compare)) and not has_unknown(value) and fits(shape, value):
        try:
            compare.key(load(shape, value))
        except Exception as error:
            yield Problem(path, f"the provider cannot read this value ({type(error).__name__})", f": {error}")
    if key := member.marker(Key):
        seen: dict[object, int] = {}
        for index, element in enumerate(elements(value)):
            known = not has_unknown([found for _, found in key_values(member, element)]) and fits(
                part(member, 0), element
            )
            if known and (first := seen.setdefault(key_of(member, element), index)) != index:
                yield Problem((*path, index), f"it has the same {' and '.join(key.fields)} as element {first}")
    for step, item in steps(value):
        field = member.type.by_wire.get(str(step)) if isinstance(member, Record) else None
        if field and field.has_default and equal(item, static_default(field)):
            continue
        declared = isinstance(step, int) or isinstance(member, Record)
        yield from marker_problems(part(member, step), item, (*path, step if declared else MapKey(step)))
