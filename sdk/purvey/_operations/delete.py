"""Serves Delete."""

from purvey._definitions.model import CustomResource
from purvey._operations.handlers import Handlers
from purvey._operations.incomplete import warn_of_unseen
from purvey._operations.requests import ResourceRequest
from purvey._operations.stored import Incomplete, open_stored
from purvey._runtime.operation import Operation


def delete(operation: Operation, resource: CustomResource, request: ResourceRequest) -> None:
    stored = open_stored(operation, resource, request)
    if "delete" not in resource.handlers:
        return
    # This process has just created a replacement with the same ID. purvey warns but still deletes, because two
    # different objects may share an ID if they are in different regions or accounts.
    if operation.instance.created.pop(operation.urn, None) == stored.id:
        operation.warn(
            f"the replacement of this resource has the same ID as the old one, {stored.id!r}, so deleting the old one "
            "probably deletes the new one too. Run `pulumi refresh` and `pulumi up` to make it again. To prevent this, "
            "set the resource option deleteBeforeReplace, or have the provider set delete_before_replace=True or id="
        )
    handlers = Handlers(operation, resource, stored)
    if stored.incomplete is Incomplete.NO_STATE and "read" not in resource.handlers:
        handlers.call("delete", stored.id, None)
    elif (outputs := handlers.current_outputs(stored)) is not None:
        handlers.call("delete", stored.id, handlers.load_state(stored.id, outputs))
    else:
        warn_of_unseen(operation, stored)
