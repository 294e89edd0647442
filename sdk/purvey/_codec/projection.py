"""Relates a resource's state to its inputs.

Their fields match by name, at every depth, and two fields that match are called twins. To project a state is to work
out the inputs that it implies.
"""

from collections.abc import Callable

from purvey._codec.pairing import pair
from purvey._codec.structure import fits, is_container_for, map_parts, narrow, part, tags_agree
from purvey._types.markers import RecordOnly, Unreadable
from purvey._types.shapes import Anything, Array, Field, Map, OneOf, Record, Shape
from purvey._values.model import Properties, SecretValue, Value, secret
from purvey._values.paths import WILDCARD, Path
from purvey._values.walk import child, elements, unwrap


def readable_twin(field: Field, state: Record) -> Field | None:
    """The state field from which an input can be read back, if there is one."""
    twin = state.type.twin(field)
    unread = field.shape.marker(Unreadable) or field.shape.marker(RecordOnly)
    return None if twin is None or unread or twin.shape.marker(Unreadable) else twin


def project(inputs: Shape, state: Shape, value: Value, unread: set[Path] | None = None, path: Path = ()) -> Value:
    """Works out the inputs that the state `value` implies. `inputs` and `state` are the two shapes.

    Some inputs cannot be read back from the state, such as a password with no state field. Their paths are added to
    `unread`, with `*` for any index or map key.
    """
    unread = set() if unread is None else unread
    if value is None:
        return None
    if type(value) is SecretValue:
        return secret(project(inputs, state, value.value, unread, path))
    state = narrow(state, value)
    if isinstance(inputs, OneOf):
        inputs = _member_for(inputs, state, value)
    if isinstance(inputs, Record) and isinstance(state, Record) and type(value) is dict:
        return project_fields(inputs, state, value, unread, path)
    if isinstance(inputs, Array | Map) and is_container_for(inputs, value):
        inner = (*path, WILDCARD)
        parts = map_parts(
            inputs, value, lambda shape, item, step: project(shape, part(state, step), item, unread, inner)
        )
        if inner not in unread:
            return parts
    elif fits(inputs, value):
        return value
    # The input and the state field have the same name but different types, so the input cannot be read back. For
    # example, the input `owner` is a login, and the state's `owner` is an object.
    unread.add(path)
    return None


def _member_for(inputs: OneOf, state: Shape, value: Value) -> Shape:
    """The member of a union of inputs that matches the state `value`.

    Members are projected in full only if more than one could match.
    """
    members = list(inputs.members)
    if isinstance(state, Record):
        members = [m for m in members if isinstance(m, Record | Map | Anything) and tags_agree(m, value)]
        members = [m for m in members if isinstance(m, Record) and m.type is state.type] or members
    if len(members) == 1:
        return members[0]
    tried = [(member, result) for member in members if (result := project(member, state, value)) is not None]
    return min(tried, key=lambda entry: not fits(*entry))[0] if tried else inputs


def project_fields(inputs: Record, state: Record, values: Properties, unread: set[Path], path: Path = ()) -> Properties:
    projected: Properties = {}
    for key, field in inputs.type.settable.items():
        twin = readable_twin(field, state)
        if twin is None:
            unread.add((*path, key))
        elif (item := project(field.shape, twin.shape, values.get(twin.wire), unread, (*path, key))) is not None:
            projected[key] = item
    return projected


def counterparts(inputs: Shape, state: Shape, given: Value, value: Value) -> dict[int, int]:
    """Pairs the elements of a list in the state, `value`, with those of the same list in the inputs, `given`.

    The result maps an index in `value` to an index in `given`. An element with no match is left out.
    """
    if not isinstance(inputs, Array):
        return {}
    implied = [project(inputs.item(n), part(state, n), item) for n, item in enumerate(elements(value))]
    return pair(inputs, implied, elements(given))


def inputs_of(
    state: Shape, value: Value, inputs: Shape, given: Value
) -> Callable[[str | int], tuple[str | int, Shape, Value] | None]:
    """Returns a function that finds the input which matches a key or index of the state `value`.

    The function gives the input's own key or index, its shape and its value, or None if no input matches.
    """
    state, inputs = narrow(state, value), narrow(inputs, value if given is None else given)
    places = counterparts(inputs, state, given, value)

    def find(step: str | int) -> tuple[str | int, Shape, Value] | None:
        place = places.get(step) if isinstance(step, int) else step
        if isinstance(state, Record) and isinstance(inputs, Record):
            twin = inputs.type.twin(state.type.by_wire[str(step)]) if step in state.type.by_wire else None
            place = twin.wire if twin else None
        return None if place is None else (place, part(inputs, place), child(given, place))

    return find


def with_record_only(state: Shape, value: Value, inputs: Shape, given: Value) -> Value:
    """The state `value`, with each `RecordOnly` input in `given` copied into its twin."""
    if RecordOnly not in inputs.markers_below:
        return value
    if inputs.marker(RecordOnly):
        return given if fits(state, given) else value
    find = inputs_of(state, value, inputs, given)
    return map_parts(
        state,
        value,
        lambda inner, item, step: with_record_only(inner, item, *found[1:]) if (found := find(step)) else item,
    )


def keep_unreadable(shape: Shape, value: Value, stored: Value) -> Value:
    """The state `value` that `read` returned, with the `stored` value in each `Unreadable` field that is None."""
    if value is None:
        return stored if shape.marker(Unreadable) else None
    if Unreadable not in shape.markers_below or type(unwrap(stored)) is not type(unwrap(value)):
        return value
    # Elements may come back in another order.
    member = narrow(shape, value)
    places = pair(member, elements(value), elements(stored)) if isinstance(member, Array) else {}

    def keep(inner: Shape, item: Value, step: str | int) -> Value:
        place = places.get(step) if isinstance(step, int) else step
        return item if place is None else keep_unreadable(inner, item, child(stored, place))

    return map_parts(shape, value, keep)
