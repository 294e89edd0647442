"""Works out what a change in a resource's state means for its inputs."""

from purvey._codec.compare import same
from purvey._codec.pairing import pair
from purvey._codec.projection import counterparts, project, readable_twin
from purvey._codec.structure import narrow, part
from purvey._types.markers import Computed, Key
from purvey._types.shapes import Anything, Array, Field, Map, Record, Shape
from purvey._values.model import Properties, SecretValue, Value, secret
from purvey._values.walk import child, elements, entries, unwrap


def drift(inputs: Record, state: Record, recorded: Properties, before: Value, after: Value) -> Properties:
    """The new values of the `recorded` inputs whose state fields differ between the states `before` and `after`."""
    result = {}
    for key, field in inputs.type.settable.items():
        if (twin := shows_drift(field, state, recorded, before)) is None:
            continue
        old = recorded.get(key)
        new = refreshed(field.shape, twin.shape, old, child(before, twin.wire), child(after, twin.wire))
        # If the value has vanished from the real object, record a null. A missing key would mean "use the default".
        if new is not old:
            result[key] = new
    return result


def shows_drift(field: Field, state: Record, recorded: Properties, before: Value) -> Field | None:
    """The state field in which an input's drift would show, or None if the input cannot drift.

    An input cannot drift if it cannot be read back, if the state was stored before the field existed, or if the user
    left the choice of its value to the server.
    """
    twin = readable_twin(field, state)
    chosen = field.wire in recorded or not field.shape.marker(Computed)
    return twin if twin and chosen and twin.wire in entries(before) else None


def refreshed(inputs: Shape, state: Shape, recorded: Value, before: Value, after: Value) -> Value:
    """Returns the `recorded` inputs with the drift that a read has found applied to them.

    `before` is the stored state and `after` is the state that was read. An input changes only where the two differ.
    """
    if same(state, before, after):
        return recorded
    if type(recorded) is SecretValue:
        return secret(refreshed(inputs, state, recorded.value, before, after))
    given, shape = narrow(inputs, recorded), narrow(state, after)
    kinds = {type(unwrap(value)) for value in (recorded, before, after)} if shape is narrow(state, before) else None
    if kinds == {dict} and isinstance(given, Record) and isinstance(shape, Record):
        return entries(recorded) | drift(given, shape, entries(recorded), before, after)
    if kinds == {dict} and isinstance(given, Map | Anything):
        values = recorded, before, after
        parts = {
            key: refreshed(part(given, key), part(shape, key), *(child(value, key) for value in values))
            for key in sorted({key for value in values for key in entries(value)})
        }
        return {key: item for key, item in parts.items() if item is not None or entries(recorded).get(key, 0) is None}
    if kinds == {list} and isinstance(given, Array):
        origins = {theirs: ours for ours, theirs in counterparts(given, shape, recorded, before).items()}
        if len(origins) == len(elements(recorded)):
            return _refreshed_list(given, shape, origins, elements(recorded), before, after)
    projected = project(inputs, state, after)
    # Keep the recorded input if the state implies no input, or implies the same input as before. The second case arises
    # when only a nested output has changed.
    if (projected is None and after is not None) or same(inputs, project(inputs, state, before), projected):
        return recorded
    return projected


def _refreshed_list(
    inputs: Array, state: Shape, origins: dict[int, int], recorded: list[Value], before: Value, after: Value
) -> list[Value]:
    """`refreshed` for a list. `origins` maps each recorded element's index to its counterpart's index in `before`."""
    olds, news = (
        [project(inputs.item(n), part(state, n), item) for n, item in enumerate(elements(side))]
        for side in (before, after)
    )
    successors = pair(inputs, olds, news)
    found = {
        successors[old]: refreshed(
            inputs.item(index), part(state, old), recorded[index], child(before, old), child(after, successors[old])
        )
        for index, old in sorted(origins.items())
        if old in successors
    }
    paired = set(successors.values())
    found |= {index: item for index, item in enumerate(news) if index not in paired}
    # If `before` had the elements in the recorded order, the server keeps order, so a new order is drift. Otherwise,
    # and for a set or a list with a `Key`, the recorded order stays.
    places = [old for _, old in sorted(origins.items())]
    kept_order = places == sorted(places) and not (inputs.marker(Key) or inputs.unordered)
    return [found[index] for index in (sorted(found) if kept_order else found)]
