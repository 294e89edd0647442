"""Serves Create, and its preview."""

from dataclasses import replace
from typing import Any

from purvey._definitions.model import CustomResource
from purvey._errors import ProviderError, RetryLater
from purvey._operations import arguments, identity
from purvey._operations.handlers import Handlers
from purvey._operations.identity import as_id
from purvey._operations.incomplete import guard
from purvey._operations.reply import Report
from purvey._operations.requests import ResourceRequest
from purvey._operations.stored import open_inputs
from purvey._operations.verification import verify
from purvey._runtime.operation import Operation


def create(operation: Operation, resource: CustomResource, request: ResourceRequest) -> Report:
    news = open_inputs(resource, request.news)
    news = replace(news, values=arguments.prepared(operation, resource.inputs, news.values))
    if request.preview:
        from purvey._operations.preview import preview

        return Report("", preview(operation, resource, news), news, preview=True)
    args = arguments.validated(operation, resource.inputs, news.values)
    handlers = Handlers(operation, resource, inputs=news.values, args=args)
    operation.may_cancel = False
    guard(handlers, news)
    id, state = operation.retrying(lambda: _attempt(handlers))
    operation.instance.created[operation.urn] = id
    outputs = handlers.dump_state("create", state)[1]
    verify(handlers, outputs)
    return Report(id, outputs, news)


def _attempt(handlers: Handlers) -> tuple[str, Any]:
    """Makes one try at the create.

    After a checkpoint the object exists, so a retry resumes and never calls `create`.
    """
    if handlers.saved:
        state = handlers.resume()
        handlers.saved = identity.of(handlers.resource, state) or handlers.id, state
        return handlers.saved
    try:
        return _id_and_state(handlers, handlers.call_once("create", handlers.args))
    except RetryLater as reason:
        written = handlers.resource.handlers
        if handlers.saved and not ("update" in written and ("read" in written or handlers.saved[1] is not None)):
            raise ProviderError(
                f"{reason}; to go on after its checkpoint, the provider needs an `update` handler, and either a `read` "
                "handler or a state passed to checkpoint()"
            ) from None
        raise


def _id_and_state(handlers: Handlers, result: object) -> tuple[str, object]:
    """Takes the ID and the state from what `create` returned.

    An ID in the result is saved as a checkpoint before the result is checked. The object exists by now, so the stack
    must record it even if the result is invalid.
    """
    resource = handlers.resource
    paired = isinstance(result, tuple | list) and len(result) == 2
    first, state = (result[0], result[1]) if isinstance(result, tuple | list) and paired else (result, result)
    if resource.id:
        id = identity.of(resource, state) or as_id(first) or handlers.id or identity.of(resource, handlers.args)
    else:
        id = as_id(first) or identity.of(resource, state)
    if id:
        checkpointed = handlers.saved[1] if handlers.saved and handlers.saved[0] == id else None
        handlers.saved = id, checkpointed if state is None or as_id(state) else state
    fate = "" if handlers.saved else ". The stack has no record of the object, so remove by hand anything create made"
    if not (paired or resource.id):
        raise ProviderError(
            "create must return the resource's ID and its state, as a pair; write `return id, state`, or give the "
            f"resource an id= template to make the ID from the state{fate}"
        )
    if resource.id and not id:
        raise ProviderError(
            f"create returned a state that lacks a part of the ID {resource.id.text}; every field that id= names "
            f"needs a value{fate}"
        )
    if not (resource.id or as_id(first)):
        raise ProviderError(
            "create returned an ID that is empty or not valid text; write `return id, state`, with a string or an "
            f"integer as the ID{fate}"
        )
    return id, state
