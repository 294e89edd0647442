"""Serves Read, which the engine sends for a refresh, an import and a `.get`. No field of the request says which."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from purvey._codec.defaults import has_factories, still_generated
from purvey._codec.drift import Drift
from purvey._codec.dump import static_default
from purvey._codec.load import load
from purvey._codec.matching import Place, project_fields
from purvey._codec.renames import moved
from purvey._definitions.model import CustomResource
from purvey._errors import ProviderError
from purvey._operations.handlers import Handlers, id_of
from purvey._operations.journal import Journal
from purvey._operations.reply import Report
from purvey._operations.stored import VERSION, Incomplete, Inputs, Stored, open_stored
from purvey._runtime.operation import Operation, refuse_bytes
from purvey._types.shapes import ANY, Record
from purvey._values import paths
from purvey._values.model import Properties
from purvey._values.paths import WILDCARD, Path, parse_urn
from purvey._values.walk import equal, has_bytes
from purvey_proto import provider_pb2 as pb

EXISTS = "__exists__"
"""How the name starts that the engine makes up when a program asks whether an object exists."""


def read(operation: Operation, request: pb.ReadRequest) -> pb.ReadResponse:
    """The response is empty if there is no such object."""
    resource = operation.resource
    inputs, outputs = operation.decode(request.inputs), operation.decode(request.properties)
    if parse_urn(operation.urn).name.startswith(EXISTS):
        report = _adopt(operation, resource, request.id, inputs or outputs)
    elif _is_refresh(resource, inputs, outputs):
        stored = open_stored(operation, resource, request.id, inputs, outputs)
        report = _refresh(operation, resource, stored, {} if VERSION in outputs else stored.outputs)
    elif (report := _adopt(operation, resource, request.id, outputs)) and not outputs:
        operation.instance.record(Journal).looked_up(resource, report.result.id)
    # If the program takes no byte strings, every run after this refresh would fail.
    if report and outputs and not has_bytes(outputs):
        refuse_bytes(report.result.outputs, "a refresh does not add to a stack, since not every language can read them")
    return report.reply(pb.ReadResponse()) if report else pb.ReadResponse()


def _is_refresh(resource: CustomResource, inputs: Properties, outputs: Properties) -> bool:
    """Tells a refresh from an import or a `.get`, by the values in the request.

    Outputs that purvey stored always have the version mark. An import sends no values, and a `.get` sends the same
    values as inputs and as outputs. A refresh of a state from another framework may also send equal inputs and outputs,
    but that state has every required field.
    """
    if VERSION in outputs or not equal(outputs, inputs):
        return True
    given = moved(resource.lookup or ANY, moved(resource.outputs, outputs))
    if not given or (resource.lookup and given.keys() <= resource.lookup.type.by_wire.keys()):
        return False
    fields = (*resource.inputs.type.fields, *resource.outputs.type.fields)
    return all(field.wire in given for field in fields if field.required and field.name != "id")


def _refresh(operation: Operation, resource: CustomResource, stored: Stored, lookup: Properties) -> Report | None:
    """`lookup` is for a state that purvey did not store, which may be what a program passed to `.get`."""
    recorded = stored.inputs.values
    if "read" not in resource.handlers:
        return Report(operation, resource, replace(stored, dropped=()), stored, {})
    handlers = Handlers(operation, resource, stored, lookup=_lookup(resource, lookup))
    state = handlers.read(stored.state)
    if state is None and not stored.unfinished:
        return None
    if state is None:
        # Some APIs show a new object only after a while, so the record stays until a delete has been sent.
        result = replace(stored, outputs=handlers.assumed_outputs() | stored.outputs, incomplete=Incomplete.UNSEEN)
        return Report(operation, resource, result, stored, {})
    id, outputs = _found(handlers, state)
    drift = Drift(resource.fixed, stored.unsettled(resource))
    drifted = drift.found(Place.top(resource.outputs, outputs, stored.outputs, resource.inputs, recorded, recorded))
    # A generated input that has drifted stops counting as generated, so that the next Check generates a new value.
    # Otherwise Check would copy the drifted value, and the drift would never be corrected.
    generated = still_generated(resource.inputs, recorded | drifted, recorded, stored.inputs.generated)
    marked = frozenset([*generated, *map(paths.render, drift.adopted)])
    result = replace(stored, id=id, inputs=Inputs(recorded, marked, old_names=stored.inputs.old_names), outputs=outputs)
    result = replace(result, incomplete=stored.incomplete and Incomplete.WHOLE_STATE, dropped=(), memo=handlers.memo)
    return Report(operation, resource, result, stored, drifted)


def _found(handlers: Handlers, state: object) -> tuple[str, Properties]:
    """The ID and the outputs of a state from `read`.

    An `id` field may hold only the API's own number, so another ID counts only if the object can be read by it.
    """
    resource, stored, known = handlers.resource, handlers.stored, handlers.id
    outputs = handlers.reconciled(handlers.dump_state("read", state), stored.outputs if stored else None)
    handlers.id = id = id_of(resource, state, stored.id if stored else "") or known
    with suppress(Exception):
        if id == known or resource.id or id_of(resource, handlers.read(outputs)) == id:
            return id, outputs
    return known, outputs


def _owner(resource: CustomResource, key: str) -> Record | None:
    """The model that declares `key`, a property that was passed to `.get`: the lookup, the state or the args."""
    records = (resource.lookup, resource.outputs, resource.inputs)
    return next((record for record in records if record and key in record.type.by_wire), None)


def _lookup(resource: CustomResource, given: Properties) -> dict[str, Any]:
    """The values that were passed to `.get`, by Python name."""
    fields = {key: owner.type.by_wire[key] for key in given if (owner := _owner(resource, key))}
    strays = {key: load(ANY, value) for key, value in given.items() if key not in fields}
    return strays | {field.name: load(field.shape, given[key]) for key, field in fields.items()}


def _adopt(operation: Operation, resource: CustomResource, asked: str, values: Properties) -> Report | None:
    """Reads a resource that is not in the stack, by the ID `asked` and the `values` of a lookup."""
    if "read" not in resource.handlers:
        raise ProviderError(f"{resource.token} cannot be imported or looked up, because it has no `read` handler")
    for record in filter(None, (resource.lookup, resource.outputs, resource.inputs)):
        values = moved(record, values)
    given = dict(values)
    for key, value in values.items():
        if owner := _owner(resource, key):
            given |= operation.secrets.admit(owner, {key: value})
    handlers = Handlers(operation, resource, lookup=_lookup(resource, given))
    handlers.id = asked
    handlers.id_parts()  # Raises if the ID does not match the `id=` template.
    try:
        state = handlers.read(None)
    except (AttributeError, TypeError) as error:
        if type(error) in (AttributeError, TypeError) and "'NoneType'" in str(error):
            error.add_note("In an import or a `.get`, read is given None as its state, and has only the ID to go by.")
        raise
    if state is None:
        return None
    id, outputs = _found(handlers, state)
    unread: set[Path] = set()
    found = operation.secrets.admit(resource.inputs, project_fields(resource.inputs, resource.outputs, outputs, unread))
    # If the program omits an input with a default factory, Check has to keep the imported value and not make another.
    inputs = Inputs(found, frozenset({WILDCARD} if has_factories(resource.inputs) else ()))
    # A value that was passed to `.get` as a secret must be secret in the reply too. The reply copies secret marks from
    # the report's stored resource, so the passed values are presented as one.
    state_given = {key: value for key, value in given.items() if key in resource.outputs.type.by_wire}
    passed = Stored(asked, Inputs(given), state_given) if given else None
    result = Stored(id, inputs, outputs, unread=unread, memo=handlers.memo, engine_id=asked)
    return Report(operation, resource, result, passed, found | _unset(resource, found, unread))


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
        if key not in resource.rigid
    }
