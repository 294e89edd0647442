"""Read, which serves refresh, import and `.get`. No field of the request says which it is."""

from purvey._codec.compare import may_replace
from purvey._codec.defaults import has_factories, static_default
from purvey._codec.load import load
from purvey._codec.projection import drift, project_fields
from purvey._codec.structure import at
from purvey._definitions.model import CustomResource
from purvey._errors import ProviderError
from purvey._operations.handlers import Handlers
from purvey._operations.reply import Report
from purvey._operations.requests import ResourceRequest
from purvey._operations.stored import VERSION, Incomplete, Inputs, Stored, open_stored
from purvey._runtime.operation import Operation
from purvey._types.shapes import ANY
from purvey._values import paths
from purvey._values.model import Properties
from purvey._values.paths import WILDCARD, Path
from purvey._values.walk import equal


def read(operation: Operation, resource: CustomResource, request: ResourceRequest) -> Report | None:
    # purvey's own outputs always have the version mark. An import sends nothing, and `.get` the same values twice.
    if VERSION in request.outputs or not equal(request.outputs, request.inputs or {}):
        return _refresh(operation, resource, request)
    return _adopt(operation, resource, request)


def _refresh(operation: Operation, resource: CustomResource, request: ResourceRequest) -> Report | None:
    stored = open_stored(operation, resource, request)
    id, outputs, recorded, incomplete = stored.id, stored.outputs, stored.inputs.values, stored.incomplete
    if "read" in resource.handlers:
        found = Handlers(operation, resource, stored).read(stored)
        if found is None:
            return None
        id, outputs = found
        incomplete = incomplete and Incomplete.WHOLE_STATE
    # An incomplete resource is still on its way to its inputs, which is not drift.
    drifted = {} if incomplete else drift(resource.inputs, resource.outputs, recorded, stored.outputs, outputs)
    # A generated value that has drifted is made anew, or the drift would hold still with it.
    places = {text: paths.parse(text) for text in stored.inputs.generated}
    moved = {
        text for text, path in places.items() if path[0] in drifted and not equal(at(recorded, path), at(drifted, path))
    }
    inputs = Inputs(recorded, stored.inputs.generated - moved)
    return Report(id, outputs, inputs, stored, drifted, incomplete, stored.unread)


def _adopt(operation: Operation, resource: CustomResource, request: ResourceRequest) -> Report | None:
    if "read" not in resource.handlers:
        raise ProviderError(f"{resource.token} cannot be imported or looked up: the provider has no way to read one")
    given: Properties = {}
    lookup = {}
    for key, value in request.outputs.items():
        records = (record for record in (resource.lookup, resource.outputs, resource.inputs) if record)
        owner = next((record for record in records if key in record.type.by_wire), None)
        given |= operation.secrets.admit(owner, {key: value}) if owner else {key: value}
        field = owner.type.by_wire[key] if owner else None
        lookup[field.name if field else key] = load(field.shape if field else ANY, value)
    handlers = Handlers(operation, resource, lookup=lookup)
    state = handlers.call("read", request.id, None)
    if state is None:
        return None
    id, outputs = handlers.dump_state("read", state)
    unread: set[Path] = set()
    values = operation.secrets.admit(
        resource.inputs, project_fields(resource.inputs, resource.outputs, outputs, unread)
    )
    # A value that a factory would have made has to hold still if the program leaves it out.
    inputs = Inputs(values, frozenset({WILDCARD} if has_factories(resource.inputs) else ()))
    # What a `.get` passed as a secret stays one, as if it had been stored so.
    passed = Stored(request.id, Inputs(given), given) if given else None
    return Report(id or request.id, outputs, inputs, passed, values | _unset(resource, values, unread), unread=unread)


def _unset(resource: CustomResource, inputs: Properties, unread: set[Path]) -> Properties:
    """A null for each input that the resource lacks, where a missing key would pass for its default.

    A program cannot ask for the lack of a default, so the difference shows only where an update can mend it.
    """
    return {
        key: None
        for key, field in resource.inputs.type.settable.items()
        if key not in inputs and (key,) not in unread and static_default(field) is not None
        if "update" in resource.handlers and not may_replace(field.shape)
    }
