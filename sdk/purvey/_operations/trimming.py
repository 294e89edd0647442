"""Fits the state of a failed resource into the error that carries it. If the error is too large, the ID is lost too."""

from purvey._codec.twins import readable_twin
from purvey._definitions.model import CustomResource
from purvey._operations.stored import FORMAT, INCOMPLETE, PRIVATE, RENAMED, VERSION, Incomplete
from purvey._runtime.operation import Operation
from purvey._types.markers import Unreadable
from purvey._values import wire
from purvey._values.model import Properties
from purvey._values.walk import child, entries, equal, has_bytes

_ESSENTIAL = (FORMAT, VERSION, INCOMPLETE, RENAMED)


def trimmed(
    operation: Operation,
    resource: CustomResource,
    outputs: Properties,
    held: Properties,
    room: int,
    *,
    takes_bytes: bool,
) -> Properties | None:
    """As much of the marked `outputs` as fits in `room` bytes, beginning with what cannot be found again.

    None means that the stack had better keep the outputs that it `held` before an update.
    """
    if wire.size(outputs) <= room and (takes_bytes or not has_bytes(outputs)):
        return outputs
    parts, recoverable = _parts(resource, outputs), _recoverable(resource)
    kept = {key: outputs[key] for key in _ESSENTIAL if key in outputs}
    left, dropped = room - wire.size(kept | {INCOMPLETE: Incomplete.SOME_STATE.value}), []
    sizes = {key: wire.size(part) for key, part in parts.items()}
    for key in sorted(parts, key=lambda key: (key in recoverable, sizes[key])):
        if sizes[key] > left or (has_bytes(parts[key]) and not takes_bytes):
            dropped.append(key)
            continue
        left -= sizes[key]
        private = entries(kept.get(PRIVATE)) | entries(parts[key].get(PRIVATE))
        kept |= parts[key] | ({PRIVATE: private} if private else {})

    before, valued = _parts(resource, held), {key for key, part in parts.items() if not equal(part, {})}
    lost = [key for key in dropped if key in valued - recoverable and equal(parts[key], before.get(key))]
    # Outputs that came in an earlier error of this run are not in the stack yet, so they have to be sent again.
    in_stack = INCOMPLETE not in held or wire.size(held) > room
    if lost and in_stack and equal(held.get(RENAMED), outputs.get(RENAMED)):
        operation.warn(
            f"the state is too large to record after a failure, and only the stack has {', '.join(lost)}, so the stack "
            "keeps the state from before this update. The object may have changed, so run `pulumi refresh`"
        )
        return None
    if dropped:
        operation.warn(f"not all of the state can be recorded after a failure, so it lacks {', '.join(dropped)}")
        if outputs.get(INCOMPLETE) in (Incomplete.WHOLE_STATE, Incomplete.SOME_STATE):
            some = any(not key.startswith("__") for key in valued.difference(dropped))
            kept[INCOMPLETE] = (Incomplete.SOME_STATE if some else Incomplete.NO_STATE).value
    return kept


def _parts(resource: CustomResource, outputs: Properties) -> dict[str, Properties]:
    """By field or mark, the entries that stay or go together: a field's old names and its private part go with it."""
    current = {name: field.wire for field in resource.outputs.type.fields for name in field.names}
    parts: dict[str, Properties] = {}
    for key, value in outputs.items():
        if key not in (*_ESSENTIAL, PRIVATE):
            parts.setdefault(current.get(key, key), {})[key] = value
    for key in entries(private := outputs.get(PRIVATE)):
        parts.setdefault(key, {})[PRIVATE] = {key: child(private, key)}
    return parts


def _recoverable(resource: CustomResource) -> set[str]:
    """The outputs that `read` can give again, or that are copies of an input."""
    fields = resource.outputs.type.fields if "read" in resource.handlers else ()
    readable = {field.wire for field in fields if Unreadable not in field.shape.markers_below}
    return readable | {
        field.wire for field in resource.inputs.type.fields if not readable_twin(field, resource.outputs)
    }
