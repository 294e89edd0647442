"""Serves Read, which the engine sends for a refresh, an import and a `.get`. No field of the request says which."""

from typing import Any

from purvey._codec.compare import may_replace
from purvey._codec.defaults import has_factories, static_default
from purvey._codec.drift import drift
from purvey._codec.load import load
from purvey._codec.projection import project_fields
from purvey._codec.structure import at
from purvey._definitions.model import CustomResource
from purvey._errors import ProviderError
from purvey._operations.handlers import Handlers
from purvey._operations.incomplete import warn_of_unseen
from purvey._operations.reply import Report
from purvey._operations.requests import ResourceRequest
from purvey._operations.stored import VERSION, Incomplete, Inputs, Stored, open_stored
from purvey._runtime.operation import Operation
from purvey._types.shapes import ANY, Record
from purvey._values import paths
from purvey._values.model import Properties
from purvey._values.paths import WILDCARD, Path
from purvey._values.walk import equal


def read(operation: Operation, resource: CustomResource, request: ResourceRequest) -> Report | None:
    return (_refresh if _is_refresh(resource, request) else _adopt)(operation, resource, request)


def _is_refresh(resource: CustomResource, request: ResourceRequest) -> bool:
    """Tells a refresh from an import or a `.get`, by the values in the request.

    Outputs that purvey stored always have the version mark. An import sends no values, and a `.get` sends the same
    values as inputs and as outputs. A refresh of a state from another framework may also send equal inputs and outputs,
    but that state has every required field.
    """
    given = request.outputs
    if VERSION in given or not equal(given, request.inputs or {}):
        return True
    if not given or (resource.lookup and given.keys() <= resource.lookup.type.by_wire.keys()):
        return False
    fields = (*resource.inputs.type.fields, *resource.outputs.type.fields)
    return all(field.wire in given for field in fields if field.required and field.name != "id")


def _refresh(operation: Operation, resource: CustomResource, request: ResourceRequest) -> Report | None:
    stored = open_stored(operation, resource, request)
    id, outputs, recorded, incomplete = stored.id, stored.outputs, stored.inputs.values, stored.incomplete
    if "read" in resource.handlers:
        lookup = {} if VERSION in request.outputs else _lookup(resource, outputs)
        found = Handlers(operation, resource, stored, lookup=lookup).read(stored)
        if found is None:
            if incomplete:
                warn_of_unseen(operation, stored)
            return None
        id, outputs = found
        incomplete = incomplete and Incomplete.WHOLE_STATE
    # An incomplete resource's state may differ from its inputs because the work is unfinished. That is not drift.
    drifted = {} if incomplete else drift(resource.inputs, resource.outputs, recorded, stored.outputs, outputs)
    # If a generated input has drifted, its path is removed from `generated`, so that the next Check generates a new
    # value. Otherwise Check would copy the drifted value, and the drift would never be corrected.
    lined_up = stored.inputs.in_order_of(resource.inputs, recorded | drifted)
    places = {text: paths.parse(text) for text in lined_up.generated}
    moved = {
        t
        for t, path in places.items()
        if path[0] in drifted and not equal(at(lined_up.values, path), at(drifted, path))
    }
    return Report(id, outputs, Inputs(recorded, lined_up.generated - moved), stored, drifted, incomplete, stored.unread)


def _owner(resource: CustomResource, key: str) -> Record | None:
    """The model that declares `key`, a property that was passed to `.get`: the lookup, the state or the args."""
    records = (resource.lookup, resource.outputs, resource.inputs)
    return next((record for record in records if record and key in record.type.by_wire), None)


def _lookup(resource: CustomResource, given: Properties) -> dict[str, Any]:
    fields = {key: owner.type.by_wire[key] for key in given if (owner := _owner(resource, key))}
    return {
        fields[key].name if key in fields else key: load(fields[key].shape if key in fields else ANY, value)
        for key, value in given.items()
    }


def _adopt(operation: Operation, resource: CustomResource, request: ResourceRequest) -> Report | None:
    """Reads a resource that is not in the stack, for an import or a `.get`."""
    if "read" not in resource.handlers:
        raise ProviderError(f"{resource.token} cannot be imported or looked up, because it has no `read` handler")
    given = dict(request.outputs)
    for key, value in request.outputs.items():
        if owner := _owner(resource, key):
            given |= operation.secrets.admit(owner, {key: value})
    handlers = Handlers(operation, resource, id=request.id, lookup=_lookup(resource, given))
    handlers.id_parts()  # Raises if the ID does not match the `id=` template.
    try:
        state = handlers.call("read", request.id, None)
    except (AttributeError, TypeError) as error:
        if type(error) in (AttributeError, TypeError) and "'NoneType'" in str(error):
            error.add_note("In an import or a `.get`, read is given None as its state, and has only the ID to go by.")
        raise
    if state is None:
        return None
    id, outputs = handlers.dump_state("read", state)
    unread: set[Path] = set()
    values = operation.secrets.admit(
        resource.inputs, project_fields(resource.inputs, resource.outputs, outputs, unread)
    )
    # If the program omits an input with a default factory, Check has to keep the imported value and not make another.
    inputs = Inputs(values, frozenset({WILDCARD} if has_factories(resource.inputs) else ()))
    # A value that was passed to `.get` as a secret must be secret in the reply too. The reply copies secret marks from
    # the report's stored resource, so the passed values are presented as one.
    state_given = {key: value for key, value in given.items() if key in resource.outputs.type.by_wire}
    passed = Stored(request.id, Inputs(given), state_given) if given else None
    return Report(id or request.id, outputs, inputs, passed, values | _unset(resource, values, unread), unread=unread)


def _unset(resource: CustomResource, inputs: Properties, unread: set[Path]) -> Properties:
    """Returns a null for each input that has a default, but has no value in the real object.

    Without the null, Diff would assume that the object has the default. With it, Diff sees a change from no value to
    the default. A program cannot avoid that change, because omitting the input also gives the default. So the null is
    left out if the change would replace the resource.
    """
    return {
        key: None
        for key, field in resource.inputs.type.settable.items()
        if key not in inputs and (key,) not in unread and static_default(field) is not None
        if "update" in resource.handlers and not may_replace(field.shape)
    }
