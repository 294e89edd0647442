"""Serves Delete."""

from purvey._definitions.model import CustomResource
from purvey._operations import ownership
from purvey._operations.handlers import Handlers
from purvey._operations.journal import Journal
from purvey._operations.requests import ResourceRequest
from purvey._operations.stored import Incomplete, open_stored
from purvey._runtime.operation import Operation


def delete(operation: Operation, resource: CustomResource, request: ResourceRequest) -> None:
    stored = open_stored(operation, resource, request)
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
