"""Works out what a change in a resource's state means for its inputs."""

from collections.abc import Collection

from purvey._codec.compare import same
from purvey._codec.dump import static_default
from purvey._codec.fitting import may_replace
from purvey._codec.matching import Place, is_ordered
from purvey._codec.unapplied import lacks, shows
from purvey._types.markers import Computed, Replace, ReplaceOnChanges
from purvey._types.shapes import Anything, Map, Record
from purvey._values.model import Properties, Value
from purvey._values.paths import Path
from purvey._values.walk import entries, equal


class Drift:
    """Carries the differences between the stored state and the new one into the recorded inputs.

    The two states are compared with each other and not with the inputs. So whatever the server respelt or filled in
    when the input was written is not drift.
    """

    def __init__(self, fixed: Collection[str] = (), unsettled: Collection[str] = ()) -> None:
        """Sets up the search.

        `fixed` has the top-level inputs that no update can change, whatever their markers. `unsettled` has those
        that a failed operation was writing, so that the stored state may be only a copy of them.
        """
        self.adopted: list[Path] = []
        """The inputs that take the object's value in place of their default, which only a replacement could apply."""
        self._fixed = fixed
        self._unsettled = unsettled

    def found(self, place: Place) -> Properties:
        """The entries of a given object that have drifted, with their new values.

        A value that has vanished gives a null, since a missing key would mean "use the default".
        """
        results = ((part.given, self.entry(part)) for part in place.parts() if can_drift(part))
        return {str(given.step): value for given, value in results if value is not given.value}

    def applied(self, place: Place) -> Value:
        """The given value, with the drift applied to it."""
        given, new, stored = place.given, place.new, place.stored
        kinds = {given.kind, new.kind, stored.kind} if new.member is stored.member else None
        if equal(stored.value, new.value):
            return given.value
        if kinds == {dict} and isinstance(given.member, Record) and isinstance(new.member, Record):
            found = self.found(place)
            return given.rewrapped(entries(given.value) | found) if found else given.value
        if not new.shape.holds_records and same(new.shape, stored.value, new.value):
            return given.value
        if kinds == {dict} and isinstance(given.member, Map | Anything):
            found = self.found(place)
            kept = {key: item for key, item in (entries(given.value) | found).items() if found.get(key, 0) is not None}
            return given.rewrapped(kept) if found else given.value
        if kinds == {list} and (items := self._list(place)) is not None:
            return given.value if equal(items, given.value) else given.rewrapped(items)
        implied = place.implied(new)
        # A state that implies the same input as before has changed only in a nested output.
        if (implied is None and new.value is not None) or same(given.shape, place.implied(stored), implied):
            return given.value
        if given.path[0] in self._unsettled and (given.value is None or shows(place) or lacks(place)):
            return given.value
        return given.rewrapped(implied)

    def entry(self, place: Place) -> Value:
        if place.stored.present or not place.stored.field:
            return self.applied(place)
        # The state was stored before this field existed. A default that came with the field was never written, even if
        # the program has spelt it out since.
        given = place.given
        default = static_default(given.field) if given.field else None
        if given.path[0] in self._unsettled or default is None or (given.present and not equal(given.value, default)):
            return given.value
        if shows(place._replace(given=given._replace(value=default))):
            return given.value
        implied = place.implied(place.new)
        if given.path[0] in self._fixed or given.is_under(Replace, ReplaceOnChanges) or may_replace(given.shape):
            self.adopted.append(given.path)
        return implied

    def _list(self, place: Place) -> list[Value] | None:
        """The given elements with their drift, or None if they cannot all be found in the stored state."""
        parts = [*place.parts()]
        if any(part.given.present and not part.stored.present for part in parts):
            return None
        known = sorted((part for part in parts if part.given.present), key=lambda part: int(part.given.step))
        if place.given.path[0] in self._unsettled:
            return [self.applied(part) for part in known]
        # An element that the server had added when the input was written is not drift.
        parts = [part for part in parts if part.new.present and (part.given.present or not part.stored.present)]
        # If the stored state had the elements in the given order, the server keeps order, so a new order is drift.
        places = [int(part.stored.step) for part in known]
        if not (is_ordered(place.given.member) and places == sorted(places)):
            parts.sort(key=lambda part: int(part.given.step))
        return [self.applied(part) if part.given.present else part.implied(part.new) for part in parts]


def can_drift(place: Place) -> bool:
    """Whether the state shows the input at `place`, and the program has not left its value to the server."""
    shown = place.readable and (place.new.present or not place.new.field)
    return shown and not any(node.shape.marker(Computed) for node in place.given.lineage() if not node.present)
