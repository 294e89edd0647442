"""Decides what to store when a handler, or a preview, has given a new state.

The new state is what the server said. The stack also holds what the server does not say, or no longer says.
"""

import re
from collections.abc import Collection
from dataclasses import field

from purvey._codec.compare import Comparer, same
from purvey._codec.drift import Drift, can_drift
from purvey._codec.dump import static_default
from purvey._codec.fitting import fits
from purvey._codec.matching import Node, Place, is_ordered
from purvey._types.markers import Compare, DependsOn, RecordOnly, Unreadable
from purvey._types.shapes import Record
from purvey._values import paths
from purvey._values.model import UNKNOWN, Value, frozen
from purvey._values.paths import Path
from purvey._values.walk import elements, equal, has_unknown, leaves

_KEEPING = frozenset({Unreadable, RecordOnly})

_MASK = r"\*{3}|•{3}|●{3}"
"""How servers show that they hold a value which they will not tell, as in `********` or `sk-***9f`."""


@frozen(kw_only=True)
class Reconciler:
    written: bool = False
    """Whether the given inputs have just been written or recorded."""
    changed: Collection[str] = ()
    """The Python names of the inputs that have changed."""
    updated: bool = False
    """Whether the new state comes from an update of the object that the stored state describes."""
    tentative: bool = False
    """Whether the new state is a checkpoint, which may only repeat the inputs."""
    excused: Collection[Path] = ()
    """Patterns of the inputs whose state may move although the program has not changed them."""
    drifted: list[Place] = field(default_factory=list)
    """Collects the places at which an update revealed drift. Their stored state is kept."""

    def state(self, place: Place) -> Value:
        """The value to store at `place`."""
        new, stored, given = place.new, place.stored, place.given
        marked = not _KEEPING.isdisjoint(new.shape.markers_below | given.shape.markers_below)
        if new.value is UNKNOWN or (new.present and not marked and equal(new.value, stored.value)):
            return new.value
        if given.shape.marker(RecordOnly):
            return given.value if fits(new.shape, given.value) else new.value
        if new.shape.marker(Unreadable) or given.shape.marker(Unreadable):
            return self._unreadable(place)
        if not (new.present or new.field) and new.parent and isinstance(new.parent.member, Record):
            return stored.value  # No field declares it any more, so this may be the only copy.
        # The reply to a write often leaves out a part, and that part then has its default.
        left_out = new.value is None or (self.written and new.value in ([], {}))
        if left_out and given.value is None and place.old.value is None and _holds_unreadable(stored):
            return stored.value
        if self.updated and self._hides_drift(place):
            return stored.value
        if not (marked or self.updated or (stored.value is not None and new.shape.holds_records)):
            return new.value
        rebuilt = place.rebuilt(self.state)
        return _steady(place, rebuilt) if self.updated else rebuilt

    def _unreadable(self, place: Place) -> Value:
        new, stored, given = place.new, place.stored, place.given
        said = [leaf for leaf in leaves(new.value) if leaf not in (None, "")]
        masked = bool(said) and all(type(leaf) is str and re.search(_MASK, leaf) for leaf in said)
        if said and not masked and not (new.field and equal(new.value, static_default(new.field))):
            return place.rebuilt(self._unreadable) if isinstance(new.member, Record) else new.value
        if self.written and given.value is not None and fits(new.shape, given.value):
            return given.value
        depends = new.shape.marker(DependsOn)
        removed = self.written and given.value is None and place.old.value is not None
        if stored.value is None or removed or (depends and not set(depends.inputs).isdisjoint(self.changed)):
            return None if masked and place.has_input and new.shape.nullable else new.value
        return stored.value

    def _hides_drift(self, place: Place) -> bool:
        """Whether storing the new state would hide drift, which a refresh finds by comparing with the stored state."""
        given, stored = place.given, place.stored
        if not can_drift(place) or paths.any_covers(self.excused, given.path) or _can_descend(place):
            return False
        if not same(given.shape, place.old.value, given.value) or not stored.parent or stored.parent.value is None:
            return False
        if self.tentative:
            return True
        found = Drift().entry(place)
        if found is given.value or (stored.present and not Comparer().changes(given.shape, found, given.value)):
            return False
        self.drifted.append(place)
        return True


def _steady(place: Place, value: Value) -> Value:
    """The stored form of `value`, if the two differ only in spelling or order. The preview showed that form."""
    new, stored, given = place.new, place.stored, place.given
    if stored.value is None or not new.path:
        return value
    if given.shape.marker(Compare) or not new.shape.holds_records:
        # The input may have a `Compare` or a `Key` that the state's field lacks.
        by_input = place.has_input and fits(given.shape, value) and fits(given.shape, stored.value)
        shape = given.shape if by_input else new.shape
        if (by_input or not shape.holds_records) and not has_unknown(value) and same(shape, stored.value, value):
            return stored.value
    unordered = new.kind is list and not (is_ordered(new.member) and is_ordered(given.member))
    if unordered and new.shape.holds_records and not has_unknown(items := elements(value)):
        before = [part.stored for part in place.parts() if part.new.present]
        if all(node.present for node in before):
            return new.rewrapped([items[n] for n in sorted(range(len(items)), key=lambda n: int(before[n].step))])
    return value


def _can_descend(place: Place) -> bool:
    """Whether the two states have the same parts here, so that drift can be looked for in each part by itself."""
    new, stored = place.new, place.stored
    if not (new.kind is stored.kind is place.given.kind and new.member is stored.member):
        return False
    if new.kind is not list:
        return new.kind is dict
    parts = [*place.parts()]
    in_place = all(part.new.step == part.stored.step for part in parts) or not is_ordered(place.given.member)
    return in_place and all(part.new.present and part.stored.present for part in parts)


def _holds_unreadable(node: Node) -> bool:
    """Whether a stored part has a value in an `Unreadable` field."""
    if node.value is None or Unreadable not in node.shape.markers_below:
        return False
    inner = Place.top(node.shape, node.value, None, node.shape, None, None).parts()
    return node.shape.marker(Unreadable) is not None or any(_holds_unreadable(place.new) for place in inner)
