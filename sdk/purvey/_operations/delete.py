"""Delete."""

from purvey._definitions.model import CustomResource
from purvey._operations.handlers import Handlers
from purvey._operations.requests import ResourceRequest
from purvey._operations.stored import Incomplete, open_stored
from purvey._runtime.operation import Operation


def delete(operation: Operation, resource: CustomResource, request: ResourceRequest) -> None:
    stored = open_stored(operation, resource, request)
    if "delete" not in resource.handlers:
        return
    handlers = Handlers(operation, resource, stored)
    if stored.incomplete is Incomplete.NO_STATE and "read" not in resource.handlers:
        handlers.call("delete", stored.id, None)
    elif (outputs := handlers.current_outputs(stored)) is not None:
        handlers.call("delete", stored.id, handlers.load_state(stored.id, outputs))
