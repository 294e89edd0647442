"""Read, which serves refresh, import and `.get`. No field of the request says which it is."""

from typing import NamedTuple

from purvey._codec import secrecy
from purvey._codec.compare import may_replace
from purvey._codec.defaults import has_factories, static_default
from purvey._codec.load import load
from purvey._codec.projection import project, refreshed
from purvey._codec.structure import at
from purvey._definitions.model import CustomResource
from purvey._errors import ProviderError
from purvey._operations.arguments import concealed
from purvey._operations.handlers import Handlers
from purvey._operations.outputs import known_secrets, sealed, warn_of_secret_id
from purvey._operations.requests import ResourceRequest
from purvey._operations.stored import VERSION, Incomplete, mark_inputs, mark_outputs, open_stored
from purvey._runtime.operation import Operation
from purvey._types.shapes import ANY
from purvey._values import paths
from purvey._values.model import Properties
from purvey._values.paths import WILDCARD, Path
from purvey._values.walk import equal


class Found(NamedTuple):
    id: str
    outputs: Properties
    inputs: Properties


def read(operation: Operation, resource: CustomResource, request: ResourceRequest) -> Found | None:
    # purvey's own outputs always have the version mark. An import sends nothing, and `.get` the same values twice.
    if VERSION in request.outputs or not equal(request.outputs, request.inputs or {}):
        return _refresh(operation, resource, request)
    return _adopt(operation, resource, request)


def _refresh(operation: Operation, resource: CustomResource, request: ResourceRequest) -> Found | None:
    stored = open_stored(resource, request)
    recorded = concealed(operation, resource.inputs, stored.inputs.values)
    id, outputs, inputs, incomplete = stored.id, stored.outputs, recorded, stored.incomplete
    if "read" in resource.handlers:
        found = Handlers(operation, resource, stored).read(stored)
        if found is None:
            return None
        id, outputs = found
        incomplete = incomplete and Incomplete.WHOLE
    outputs = sealed(operation, resource, outputs, recorded, stored.outputs)
    # A half-made resource is still on its way to its inputs, which is not drift.
    if not incomplete:
        inputs = refreshed(resource.inputs, resource.outputs, recorded, stored.outputs, outputs)
        drifted = {key: value for key, value in inputs.items() if value is not recorded.get(key)}
        drifted = secrecy.carry(resource.inputs, drifted, resource.inputs, recorded)
        inputs = concealed(operation, resource.inputs, inputs | drifted)
    marked = mark_outputs(resource, outputs, incomplete, stored.unread)
    # A generated value that has drifted is made anew, or the drift would hold still with it.
    generated = [
        text
        for text in stored.inputs.generated
        if equal(*(at(found, paths.parse(text)) for found in (recorded, inputs)))
    ]
    return Found(id, marked, mark_inputs(resource, inputs, generated))


def _adopt(operation: Operation, resource: CustomResource, request: ResourceRequest) -> Found | None:
    if "read" not in resource.handlers:
        raise ProviderError(f"{resource.token} cannot be imported or looked up: the provider has no way to read one")
    given, lookup = {}, {}
    for key, value in request.outputs.items():
        records = (record.type.by_wire for record in (resource.lookup, resource.outputs, resource.inputs) if record)
        field = next((fields[key] for fields in records if key in fields), None)
        shape = field.shape if field else ANY
        given[key] = secrecy.conceal(shape, value)
        lookup[field.name if field else key] = load(shape, value)
    operation.secrets.learn(given)
    handlers = Handlers(operation, resource, lookup=lookup)
    state = handlers.call("read", request.id, None)
    if state is None:
        return None
    id, outputs = handlers.dump_state("read", state)
    unread: set[Path] = set()
    inputs = concealed(operation, resource.inputs, project(resource.inputs, resource.outputs, outputs, unread))
    outputs = sealed(operation, resource, secrecy.carry(resource.outputs, outputs, ANY, given), inputs)
    known = secrecy.recognisable(known_secrets(operation, resource, outputs, inputs))
    inputs = {key: secrecy.mark_quotations(value, known) for key, value in inputs.items()} | _unset(
        resource, inputs, unread
    )
    warn_of_secret_id(operation, resource, id or request.id, outputs, inputs)
    # A value that a factory would have made has to hold still if the program leaves it out.
    generated = [WILDCARD] if has_factories(resource.inputs) else []
    return Found(
        id or request.id, mark_outputs(resource, outputs, unread=unread), mark_inputs(resource, inputs, generated)
    )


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
