"""Splits a state into its public fields and its `Private` fields, and joins them again.

Both parts keep the nesting that they had in the state.
"""

from purvey._codec.structure import map_parts, narrow, part
from purvey._types.markers import Private
from purvey._types.shapes import Record, Shape
from purvey._values.model import SecretValue, Value, secret
from purvey._values.walk import child, entries, steps, unwrap


def public_part(shape: Shape, value: Value) -> Value:
    if Private not in shape.markers_below:
        return value
    if type(value) is SecretValue:
        return secret(public_part(shape, value.value))
    shape = narrow(shape, value)
    if isinstance(shape, Record) and type(value) is dict:
        value = {key: item for key, item in value.items() if not part(shape, key).marker(Private)}
    return map_parts(shape, value, lambda inner, item, _: public_part(inner, item))


def private_part(shape: Shape, value: Value) -> Value:
    """The `Private` fields in `value`, or None if it has none. In a list, None stands for an element that has none."""
    if Private not in shape.markers_below:
        return None
    if type(value) is SecretValue:
        return secret(private_part(shape, value.value))
    shape = narrow(shape, value)
    if type(value) is list:
        items = [private_part(part(shape, index), item) for index, item in enumerate(value)]
        return items if any(item is not None for item in items) else None
    found = {}
    for key, item in entries(value).items():
        if part(shape, key).marker(Private):
            found[key] = item
        elif (inner := private_part(part(shape, key), item)) is not None:
            found[key] = inner
    return found or None


def joined(public: Value, private: Value) -> Value:
    """Joins the two parts of a state. No shape is used, because the classes may have changed since the split."""
    if public is None or private is None:
        return private if public is None else public
    if type(public) is SecretValue:
        return secret(joined(public.value, unwrap(private)))
    if type(public) is list:
        return [joined(item, child(private, index)) for index, item in steps(public)]
    if type(public) is dict:
        return {key: joined(public.get(key), child(private, key)) for key in public | entries(private)}
    return public
