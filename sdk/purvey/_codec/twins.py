"""Works out the inputs that a resource's state implies.

An input and a state field match by name, at every depth, and two fields that match are called twins.
"""

from purvey._codec.structure import fits, is_container_for, map_parts, narrow, part, tags_agree
from purvey._types.markers import RecordOnly, Unreadable
from purvey._types.shapes import Anything, Array, Field, Map, OneOf, Record, Shape
from purvey._values.model import Properties, SecretValue, Value, secret
from purvey._values.paths import WILDCARD, Path


def never_read(shape: Shape) -> bool:
    return bool(shape.marker(Unreadable) or shape.marker(RecordOnly))


def readable_twin(field: Field, state: Record) -> Field | None:
    """The state field from which an input can be read back, if there is one."""
    twin = state.type.twin(field)
    return None if twin is None or never_read(field.shape) or twin.shape.marker(Unreadable) else twin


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
