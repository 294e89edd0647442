"""Create."""

from dataclasses import replace

from purvey._codec import instances
from purvey._definitions.model import CustomResource
from purvey._errors import ProviderError
from purvey._operations import arguments
from purvey._operations.handlers import Handlers, as_id
from purvey._operations.incomplete import guard
from purvey._operations.preview import preview
from purvey._operations.reply import Report
from purvey._operations.requests import ResourceRequest
from purvey._operations.stored import open_inputs
from purvey._runtime.operation import Operation


def create(operation: Operation, resource: CustomResource, request: ResourceRequest) -> Report:
    news = open_inputs(resource, request.news)
    news = replace(news, values=arguments.prepared(operation, resource.inputs, news.values))
    if request.preview:
        return Report("", preview(operation, resource, news), news, preview=True)
    args = arguments.validated(operation, resource.inputs, news.values)
    handlers = Handlers(operation, resource)
    operation.may_cancel = False
    guard(handlers, news)
    id, state = _id_and_state(handlers, handlers.call("create", args))
    return Report(id, handlers.dump_state("create", state)[1], news)


def _id_and_state(handlers: Handlers, result: object) -> tuple[str, object]:
    """Any ID in the result counts as a checkpoint: the resource exists, whatever is wrong with the rest."""
    paired = isinstance(result, tuple | list) and len(result) == 2
    first, state = (result[0], result[1]) if isinstance(result, tuple | list) and paired else (result, result)
    id = as_id(first)
    if not id and handlers.resource.state_has_id:
        id = as_id(instances.get(state, handlers.resource.outputs.type.by_name["id"]))
    if id:
        checkpointed = handlers.saved[1] if handlers.saved and handlers.saved[0] == id else None
        handlers.saved = id, checkpointed if state is None or as_id(state) else state
    if not paired:
        raise ProviderError("create must return the resource's ID and its state, as a pair")
    if not as_id(first):
        fate = "" if handlers.saved else ". The stack cannot record it, so remove by hand anything that create made"
        raise ProviderError(f"create returned an ID that is empty or not valid text{fate}")
    return id, state
