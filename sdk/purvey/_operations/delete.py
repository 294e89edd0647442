"""Serves Delete."""

from purvey._definitions.model import CustomResource
from purvey._operations import ownership
from purvey._operations.handlers import Handlers
from purvey._operations.journal import Journal
from purvey._operations.stored import Incomplete, open_stored
from purvey._runtime.operation import Operation
from purvey_proto import provider_pb2 as pb


def delete(operation: Operation, resource: CustomResource, request: pb.DeleteRequest) -> None:
    inputs, outputs = operation.decode(request.old_inputs), operation.decode(request.properties)
    stored = open_stored(operation, resource, request.id, inputs, outputs)
    operation.instance.record(Journal).recorded(operation, resource, stored)
    if "delete" not in resource.handlers or ownership.is_held(operation, resource, stored):
        return
    handlers = Handlers(operation, resource, stored)
    if stored.incomplete is Incomplete.NO_STATE and "read" not in resource.handlers:
        handlers.call("delete", stored.id, None)
        return
    # An incomplete object that `read` cannot find may only be slow to appear, so it is deleted all the same.
    outputs = handlers.current_outputs(stored) or handlers.assumed_outputs() | stored.outputs
    handlers.call("delete", stored.id, handlers.load_state(stored.id, outputs))
