"""Decides which parts of a value are secret.

The provider has to mark secrets in its replies, because the engine puts back almost no secret marks by itself.
"""

import re
from collections.abc import Collection, Iterator

from purvey._codec.fitting import is_container_for, map_parts, narrow, part
from purvey._codec.load import load
from purvey._codec.matching import Place, is_keyed
from purvey._types.shapes import ANY, Record, Scalar, Shape
from purvey._values.model import Archive, Asset, OutputValue, Properties, SecretValue, Value, secret
from purvey._values.paths import MapKey
from purvey._values.redaction import Redactor, texts
from purvey._values.walk import entries, has_secret, reveal, steps

MIN_RECOGNISED_LENGTH = 8
_WORD_LENGTHS = range(4, MIN_RECOGNISED_LENGTH)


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
        known = member.type.by_wire
        return map_parts(member, value, lambda inner, item, key: conceal(inner, item) if key in known else secret(item))
    return map_parts(member, value, lambda inner, item, _: conceal(inner, item))


def carry(shape: Shape, value: Value, source_shape: Shape, source: Value) -> Value:
    """Copies the secret marks of `source` to the parts of `value` that correspond."""
    return _carried(Place.top(shape, value, None, source_shape, source, None))


def carry_fields(shape: Record, values: Properties, source_shape: Record, source: Properties) -> Properties:
    hidden = {key: item for key, item in source.items() if has_secret(item)}
    return entries(carry(shape, values, source_shape, hidden)) if hidden else values


def _carried(place: Place) -> Value:
    new, source = place.new, place.given
    if new.value is None or type(new.value) is SecretValue or not has_secret(source.value):
        return new.value
    if type(new.value) is type(source.value) is dict:
        # If a key that held a secret is missing, the server may have renamed it, so the whole map becomes secret.
        lost = () if isinstance(source.member, Record) else source.value.keys() - new.value.keys()
        if not any(has_secret(source.value[key]) for key in lost):
            return place.rebuilt(_carried)
    elif type(new.value) is type(source.value) is list and is_keyed(new.member) and is_keyed(source.member):
        # If each list has an element with no counterpart, the server may have changed a key.
        parts = [*place.parts()]
        if all(part.new.present for part in parts) or all(part.given.present for part in parts):
            return place.rebuilt(_carried)
    # Any element of another list could be the secret one.
    return secret(reveal(new.value))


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
    if type(value) is dict or (type(value) is list and is_keyed(shape)):
        return map_parts(shape, value, lambda inner, item, _: whole_lists(inner, item))
    return secret(reveal(value)) if type(value) in (list, SecretValue) and has_secret(value) else value


class Recogniser:
    """Finds the `known` secrets inside other values.

    A short secret could be a piece of another value by chance, so it is found only as a whole word. One of fewer than
    four characters, such as `1`, is not looked for.
    """

    def __init__(self, known: Collection[str]) -> None:
        self._long = Redactor(known, by_line=False, shortest=MIN_RECOGNISED_LENGTH)
        self._short = {text for text in known if len(text) in _WORD_LENGTHS}

    def __bool__(self) -> bool:
        return bool(self._long or self._short)

    def finds(self, value: Value) -> bool:
        return self._long.finds(value) or (bool(self._short) and any(map(self._has_word, texts(value))))

    def _has_word(self, text: str) -> bool:
        starts = (found.start() for found in re.finditer(r"(?<![^\W_])", text))
        pieces = ((text[start : start + n], text[start + n : start + n + 1]) for start in starts for n in _WORD_LENGTHS)
        return any(piece in self._short and not after.isalnum() for piece, after in pieces)


def mark_quotations(value: Value, known: Recogniser) -> Value:
    """Marks as secret each leaf that contains a `known` secret, and each map that has such a secret in a key."""
    if type(value) is dict:
        if known.finds(list(value)):
            return secret(reveal(value))
        return {key: mark_quotations(item, known) for key, item in value.items()}
    if type(value) is list:
        return [mark_quotations(item, known) for item in value]
    return secret(value) if type(value) in (str, bytes, int, Asset, Archive) and known.finds(value) else value


def with_secret_leaves(value: Value, hidden: bool = False) -> Value:
    """`value` with the mark of each secret object repeated on every entry inside that object."""
    if type(value) is SecretValue:
        return secret(with_secret_leaves(value.value, True))
    marked = {key: with_secret_leaves(item, hidden) for key, item in value.items()} if type(value) is dict else value
    return secret(marked) if hidden else marked


def public_leaves(value: Value) -> Iterator[Value]:
    """The leaves that a stack would store in clear."""
    if type(value) is dict or type(value) is list:
        for _, item in steps(value):
            yield from public_leaves(item)
    elif value is not None and type(value) is not SecretValue:
        yield value
