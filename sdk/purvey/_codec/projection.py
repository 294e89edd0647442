"""Relates a resource's state to its inputs. Their fields match by name, at every depth."""

from purvey._codec.compare import same
from purvey._codec.structure import fits, is_container_for, map_parts, narrow, part, tags_agree
from purvey._types.markers import Computed, Unreadable
from purvey._types.shapes import Anything, Array, Field, Map, OneOf, Record, Shape
from purvey._values.model import Properties, SecretValue, Value, secret
from purvey._values.paths import WILDCARD, Path
from purvey._values.walk import child, elements, entries, unwrap


def readable_twin(field: Field, state: Record) -> Field | None:
    """The state field from which an input can be read back, if there is one."""
    twin = state.type.twin(field)
    return None if twin is None or field.shape.marker(Unreadable) or twin.shape.marker(Unreadable) else twin


def project(inputs: Shape, state: Shape, value: Value, unread: set[Path] | None = None, path: Path = ()) -> Value:
    """The inputs that `value`, a state, implies. `unread` collects patterns for those that it cannot tell."""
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
    # The name is shared but the type is not, as with an owner given by login and returned as an object.
    unread.add(path)
    return None


def _member_for(inputs: OneOf, state: Shape, value: Value) -> Shape:
    """The member of a union of inputs that stands for a state. Only where several could is each tried in full."""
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


def refreshed(inputs: Shape, state: Shape, recorded: Value, before: Value, after: Value) -> Value:
    """The recorded inputs, changed only where the state `after` a read differs from the state `before`."""
    if same(state, before, after):
        return recorded
    if type(recorded) is SecretValue:
        return secret(refreshed(inputs, state, recorded.value, before, after))
    given, shape = narrow(inputs, recorded), narrow(state, after)
    kinds = {type(unwrap(value)) for value in (recorded, before, after)}
    if shape is narrow(state, before):
        if kinds == {dict} and isinstance(given, Record) and isinstance(shape, Record):
            return entries(recorded) | drift(given, shape, entries(recorded), before, after)
        if kinds == {dict} and isinstance(given, Map | Anything):
            keys = {key for value in (recorded, before, after) for key in entries(value)}
            parts = {key: _refreshed_part(given, shape, key, recorded, before, after) for key in sorted(keys)}
            return {
                key: item for key, item in parts.items() if item is not None or entries(recorded).get(key, 0) is None
            }
        if (
            kinds == {list}
            and isinstance(given, Array)
            and not given.unordered
            and len(elements(recorded)) == len(elements(before))
        ):
            return [
                _refreshed_part(given, shape, index, recorded, before, after) for index in range(len(elements(after)))
            ]
    projected = project(inputs, state, after)
    # What changed may be no more than an output nested in it.
    if (projected is None and after is not None) or same(inputs, project(inputs, state, before), projected):
        return recorded
    return projected


def _refreshed_part(inputs: Shape, state: Shape, step: str | int, *values: Value) -> Value:
    return refreshed(part(inputs, step), part(state, step), *(child(value, step) for value in values))


def drift(inputs: Record, state: Record, recorded: Properties, before: Value, after: Value) -> Properties:
    """The new values of those `recorded` inputs that have changed between two states."""
    result = {}
    for key, field in inputs.type.settable.items():
        twin = readable_twin(field, state)
        # A state stored before the field existed cannot show drift in it, nor can a choice left to the server drift.
        if twin is None or twin.wire not in entries(before) or (field.shape.marker(Computed) and key not in recorded):
            continue
        old = recorded.get(key)
        new = refreshed(field.shape, twin.shape, old, child(before, twin.wire), child(after, twin.wire))
        # A value that vanished stays as a null: a missing key would pass for the default.
        if new is not old:
            result[key] = new
    return result


def keep_unreadable(shape: Shape, value: Value, stored: Value) -> Value:
    """A state fresh from `read`, with the `stored` value wherever an Unreadable field is None."""
    if value is None:
        return stored if shape.marker(Unreadable) else None
    if stored is None or Unreadable not in shape.markers_below:
        return value

    def keep(inner: Shape, item: Value, step: str | int) -> Value:
        if isinstance(step, int):
            # Elements may come back in another order, so look for the one that is otherwise the same.
            for old in (child(stored, index) for index in range(len(elements(stored)))):
                if same(inner, kept := keep_unreadable(inner, item, old), old):
                    return kept
        return keep_unreadable(inner, item, child(stored, step))

    return map_parts(shape, value, keep) if type(unwrap(stored)) is type(unwrap(value)) else value
