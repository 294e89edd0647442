"""Finds the inputs that the state after a create or update shows to be unapplied.

A state that differs from an input proves nothing by itself, since a server may respell a value or sort a list. So the
rules here look for evidence: a value that the write left as it was, a value that is missing, or one that has moved.
"""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterator
from enum import Enum, auto
from typing import NamedTuple

from purvey._codec.compare import Comparer, same
from purvey._codec.dump import static_default
from purvey._codec.fitting import narrow, tags_agree
from purvey._codec.matching import Node, Place, is_ordered, project
from purvey._types.markers import Compare, Computed, Enforced
from purvey._types.shapes import Choice, OneOf
from purvey._values import paths
from purvey._values.model import Value, frozen
from purvey._values.paths import Path
from purvey._values.walk import equal, unwrap


class Cause(Enum):
    ENFORCED = auto()
    """The input is `Enforced`, and the state differs from it."""
    IGNORED = auto()
    """The write had no effect."""
    DRIFTED = auto()
    """The program did not change the input, and yet the state has moved away from it."""


class Lapse(NamedTuple):
    cause: Cause
    place: Place


@frozen()
class Audit:
    excused: Collection[Path]
    """Patterns of the inputs that the write was not meant to apply."""
    sent: Collection[str]
    """The top-level inputs that the handler was told to write."""
    was_read: Callable[[Path], bool]
    """Whether the stored state shows the object as it was before the change at a path was first attempted."""

    def lapses(self, place: Place) -> Iterator[Lapse]:
        given, new = place.given, place.new
        unknown = new.field is not None and not new.present
        if unknown or not place.readable or equal(new.value, given.value) or paths.any_covers(self.excused, given.path):
            return
        if new.kind is given.kind and new.kind in (dict, list) and not given.is_under(Compare) and _same_member(place):
            yield from self._among(place, [*place.parts()])
        elif not (given.value is None and given.shape.marker(Computed)) and (cause := self._cause(place)):
            yield Lapse(cause, place)

    def _among(self, whole: Place, parts: list[Place]) -> Iterator[Lapse]:
        strict = whole.given.is_under(Enforced)
        respelt = _Respellings(parts, self.was_read(whole.given.path))
        found = [lapse for part in parts if strict or not respelt.explain(part) for lapse in self.lapses(part)]
        yield from found
        if not found and whole.new.kind is list and is_ordered(whole.given.member):
            paired = [part for part in parts if part.new.present and part.given.present]
            # After a failed attempt the stored state may have the added elements already, in the server's own order.
            known = [part for part in paired if part.old.present or self.was_read(whole.given.path)]
            in_order = _ascending([part.given for part in paired])
            reordered = _ascending([part.old for part in known]) and not _ascending([part.given for part in known])
            if strict and not in_order:
                yield Lapse(Cause.ENFORCED, whole)
            # A server that has kept the program's order so far, and has left the list as it was, did not sort it.
            elif reordered and same(whole.given.shape, whole.implied(whole.stored), whole.implied(whole.new)):
                yield Lapse(Cause.IGNORED, whole)
            elif not in_order and _was_in_place(whole):
                yield Lapse(Cause.DRIFTED, whole)
        if not found and whole.given.path and self._was_sent(whole) and _is_default(whole) and not shows(whole):
            yield Lapse(Cause.IGNORED, whole)

    def _cause(self, place: Place) -> Cause | None:
        given, old, stored = place.given, place.old, place.stored
        asked = not same(given.shape, old.value, given.value)
        if given.is_under(Enforced) and (asked or given.value is not None):
            return None if shows(place, exactly=True) else Cause.ENFORCED
        moved = not same(stored.shape, stored.value, place.new.value)
        if shows(place) and (moved or not asked or _is_usual_respelling(place)):
            return None
        if asked:
            has_old = old.value is not None and _alike(place, _found(place), old.value)
            if has_old or (not moved and self.was_read(given.path)):
                return Cause.IGNORED
        drifted = moved and not asked and given.value is not None
        if self._was_sent(place) and lacks(place) and not (drifted and self.was_read(given.path)):
            return Cause.IGNORED
        return Cause.DRIFTED if drifted else None

    def _was_sent(self, place: Place) -> bool:
        return place.given.path[0] in self.sent


class _Respellings:
    """Tells whether a given element or map entry that the state lacks may be there in another spelling."""

    def __init__(self, parts: list[Place], was_read: bool) -> None:
        self._parts = parts
        self._was_read = was_read
        self._strangers = [part for part in parts if part.new.present and not (part.given.present or part.old.present)]
        self._spellings: set[Hashable] | None = None

    def explain(self, part: Place) -> bool:
        if part.new.present or part.new.field or not part.has_input:
            return False
        if isinstance(part.given.step, str):
            return any(_letters(part.given.step) == _letters(other.new.step) for other in self._strangers)
        if part.stored.present:
            return False
        if self._spellings is None:
            self._spellings = {_folded(other.implied(other.new)) for other in self._parts if other.new.present}
        # An element that was in the state before the write cannot be the server's spelling of an added element.
        added = self._was_read and not part.old.present
        rewritten = any(not (added and other.stored.present) for other in self._strangers)
        return rewritten or _folded(part.given.value) in self._spellings


def shows(place: Place, *, exactly: bool = False) -> bool:
    """Whether the new state has the given value, as far as it can show that value."""
    given, found = place.given, _found(place)
    if found is None and place.new.value is not None:
        return True  # The two fields share only their name.
    if found is None and given.field and equal(given.value, static_default(given.field)):
        return True
    return _alike(place, found, given.value, exactly=exactly)


def lacks(place: Place) -> bool:
    """Whether the new state, which differs from the input, is no respelling of it but an unset or opposite value."""
    if place.given.value is None:
        return False
    other_kind = not tags_agree(place.given.member, unwrap(place.new.value))
    return _folded(_found(place)) is None or place.new.kind is bool or other_kind or _is_default(place)


def _found(place: Place) -> Value:
    """The input that the new state implies. For an enum, that may be a value which the program could not give."""
    implied = place.implied(place.new)
    unlisted = implied is None and isinstance(place.given.shape, Choice) and place.new.kind in (str, int)
    return place.new.value if unlisted else implied


def _was_in_place(place: Place) -> bool:
    """Whether the program has not changed the input, and the stored state has exactly its value."""
    unchanged = same(place.given.shape, place.old.value, place.given.value)
    return unchanged and shows(place._replace(new=place.stored), exactly=True)


def _same_member(place: Place) -> bool:
    given = place.given
    return not isinstance(given.shape, OneOf) or narrow(given.shape, place.implied(place.new)) is given.member


def _is_usual_respelling(place: Place) -> bool:
    """Whether a server that was sent the given value could well answer with the state's, which is like it."""
    given, found = unwrap(place.given.value), unwrap(_found(place))
    if shows(place, exactly=True):
        return True
    if type(given) is str and type(found) is str:
        return found.strip() in (given.strip(), given.strip().lower(), given.strip().upper())
    # APIs leave out an empty field, but not an entry of a map or a list.
    return place.given.field is not None or "" in (given, found)


def _letters(key: object) -> str:
    return "".join(filter(str.isalnum, str(key))).casefold() or str(key)


def _is_default(place: Place) -> bool:
    default = static_default(place.given.field) if place.given.field else None
    return default is not None and equal(place.implied(place.new), default)


def _alike(place: Place, found: Value, value: Value, *, exactly: bool = False) -> bool:
    """Whether the input `value` means the same as `found`, which is an input that the state implies."""
    inputs, state = place.given.shape, place.new.shape
    if place.given.shape.holds_records:
        value = project(inputs, state, project(state, inputs, value))  # This leaves out what the state cannot show.
    return not Comparer().changes(inputs, found, value) or (not exactly and _folded(found) == _folded(value))


def _folded(value: Value) -> Hashable:
    """A form of `value` without the differences that many servers make: case, padding, order and empty values."""
    value = unwrap(value)
    if type(value) is dict:
        return frozenset((_folded(key), found) for key, item in value.items() if (found := _folded(item))) or None
    if type(value) is list:
        return frozenset(Counter(map(_folded, value)).items()) or None
    if type(value) is float and value.is_integer():
        value = int(value)
    return (str(value).strip().casefold() or None) if value else None


def _ascending(nodes: list[Node]) -> bool:
    indexes = [int(node.step) for node in nodes]
    return indexes == sorted(indexes)
