"""Decides which parts of a value are secret.

The provider has to mark secrets in its replies, because the engine puts back almost no secret marks by itself.
"""

from collections.abc import Iterable, Iterator

from purvey._codec.load import load
from purvey._codec.pairing import pair
from purvey._codec.structure import is_container_for, map_parts, narrow, part
from purvey._types.markers import Key
from purvey._types.shapes import ANY, Array, Record, Scalar, Shape
from purvey._values.assets import Archive, Asset
from purvey._values.model import OutputValue, Properties, SecretValue, Value, secret
from purvey._values.paths import MapKey
from purvey._values.redaction import Redactor, texts
from purvey._values.walk import child, has_secret, reveal, steps

MIN_RECOGNISED_LENGTH = 8


def conceal(shape: Shape, value: Value) -> Value:
    """`value` with a secret mark on every part that `shape` declares secret."""
    if not shape.holds_secrets:
        return value
    if shape.secret:
        if type(value) is OutputValue:
            return OutputValue(secret(value.value), value.dependencies)
        return secret(value)
    member = narrow(shape, value)
    misfit = member is ANY or (member.holds_secrets and not is_container_for(member, value))
    if misfit and type(value) in (str, int, float, dict, list):
        # The value has the wrong type and will fail validation. It may hold text that was meant for a secret field, so
        # all of it is hidden from the error message.
        return secret(value)
    if isinstance(member, Record) and member.holds_secrets:
        # An undeclared key may be a secret field that was misspelt, so its value is hidden too.
        declared = member.type.by_wire
        return map_parts(
            member, value, lambda inner, item, key: conceal(inner, item) if key in declared else secret(item)
        )
    return map_parts(member, value, lambda inner, item, _: conceal(inner, item))


def carry(shape: Shape, value: Value, source_shape: Shape, source: Value) -> Value:
    """Copies the secret marks of `source` to the parts of `value` that have the same names."""
    if value is None or type(value) is SecretValue or not has_secret(source):
        return value
    if isinstance(shape, Array) and shape.marker(Key) and type(value) is list and type(source) is list:
        places = pair(shape, value, source)
        # Copy the marks element by element only if every element of one list has a counterpart in the other. Otherwise
        # the server may have changed a key, and any element could hold the secret.
        if len(places) in (len(value), len(source)):
            sources = [source[places[index]] if index in places else None for index in range(len(value))]
            return [
                carry(shape.items[0], item, part(source_shape, 0), twin)
                for item, twin in zip(value, sources, strict=True)
            ]
    if type(value) is not dict or type(source) is not dict:
        # A list may have been reordered, so one secret element in the source makes the whole value secret.
        return secret(reveal(value))
    shape, source_shape = narrow(shape, value), narrow(source_shape, source)
    if isinstance(shape, Record) and isinstance(source_shape, Record):
        return carry_fields(shape, value, source_shape, source)
    if not isinstance(source_shape, Record) and any(has_secret(source[key]) for key in source.keys() - value.keys()):
        # A map key that held a secret is missing from `value`. The server may have renamed the key, so the whole map
        # becomes secret.
        return secret(reveal(value))
    return map_parts(
        shape, value, lambda inner, item, key: carry(inner, item, part(source_shape, key), child(source, key))
    )


def carry_fields(shape: Record, values: Properties, source_shape: Record, source: Properties) -> Properties:
    carried = dict(values)
    for key, field in shape.type.by_wire.items():
        twin = source_shape.type.twin(field)
        if twin and key in values and source.get(twin.wire) is not None:
            carried[key] = carry(field.shape, values[key], twin.shape, source[twin.wire])
    return carried


def secrets_in(shape: Shape, value: Value, *, marked: bool = True, hidden: bool = False) -> Iterator[str]:
    """Yields the text of each secret in `value`.

    A part is secret if `shape` declares it so. With `marked`, a part that has a secret mark counts too. `hidden` says
    that `value` is itself inside a secret.

    An encoded type such as Base64Str also yields its decoded text. The keys of a secret map are yielded as MapKeys. The
    keys of a record are declared names, so they are not secret.
    """
    hidden = hidden or shape.secret
    if type(value) is SecretValue or type(value) is OutputValue:
        inside = hidden or (marked and type(value) is SecretValue)
        yield from secrets_in(shape, value.value, marked=marked, hidden=inside)
    elif type(value) is not dict and type(value) is not list:
        if hidden:
            yield from texts([value, _decoded(narrow(shape, value), value)])
    elif hidden or marked or shape.holds_secrets:
        shape = narrow(shape, value)
        for step, item in steps(value):
            if hidden and isinstance(step, str) and step.strip() and not isinstance(shape, Record):
                yield MapKey(step)
            yield from secrets_in(part(shape, step), item, marked=marked, hidden=hidden)


def _decoded(shape: Shape, value: Value) -> str | None:
    if not (isinstance(shape, Scalar) and shape.encoding and type(value) is str):
        return None
    loaded = load(shape, value)
    return loaded.decode(errors="replace") if isinstance(loaded, bytes) else str(loaded)


def whole_lists(shape: Shape, value: Value) -> Value:
    """Makes each list in `value` secret as a whole if anything in the list is secret.

    A list with a `Key` is exempt, because its elements can be told apart after a reordering.
    """
    if type(value) is dict or (type(value) is list and shape.marker(Key)):
        return map_parts(shape, value, lambda inner, item, _: whole_lists(inner, item))
    return secret(reveal(value)) if type(value) in (list, SecretValue) and has_secret(value) else value


def recogniser(known: Iterable[str]) -> Redactor:
    """Returns a Redactor that finds the `known` secrets inside other values.

    It ignores short secrets, which could appear in another value by chance.
    """
    return Redactor(known, by_line=False, shortest=MIN_RECOGNISED_LENGTH)


def mark_quotations(value: Value, known: Redactor) -> Value:
    """Marks as secret each leaf that contains a `known` secret, and each map that has such a secret in a key."""
    if type(value) is dict:
        if known.finds(list(value)):
            return secret(reveal(value))
        return {key: mark_quotations(item, known) for key, item in value.items()}
    if type(value) is list:
        return [mark_quotations(item, known) for item in value]
    return secret(value) if type(value) in (str, int, Asset, Archive) and known.finds(value) else value


def with_secret_leaves(value: Value, hidden: bool = False) -> Value:
    """`value` with the mark of each secret object repeated on every entry inside that object."""
    if type(value) is SecretValue:
        return secret(with_secret_leaves(value.value, True))
    marked = {key: with_secret_leaves(item, hidden) for key, item in value.items()} if type(value) is dict else value
    return secret(marked) if hidden else marked


def public_leaves(value: Value) -> Iterator[Value]:
    """The leaves that a stack would store in clear."""
    if type(value) is dict or type(value) is list:
        for item in value.values() if type(value) is dict else value:
            yield from public_leaves(item)
    elif value is not None and type(value) is not SecretValue:
        yield value
