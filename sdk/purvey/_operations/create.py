"""Serves Create, and its preview."""

from dataclasses import replace
from typing import Any

from purvey._definitions.model import CustomResource
from purvey._errors import ProviderError, RetryLater
from purvey._operations import arguments
from purvey._operations.handlers import Handlers, as_id, id_of
from purvey._operations.journal import Journal, Note
from purvey._operations.reply import Report, has_secret_id
from purvey._operations.stored import Inputs, Stored, open_inputs
from purvey._operations.writing import Write
from purvey._runtime.operation import Operation
from purvey._types.markers import Unreadable
from purvey_proto import provider_pb2 as pb


def create(operation: Operation, resource: CustomResource, request: pb.CreateRequest) -> Report:
    news = open_inputs(resource, operation.decode(request.properties))
    news = replace(news, values=arguments.prepared(operation, resource.inputs, news.values))
    if request.preview:
        from purvey._operations.preview import preview

        return Report(Stored("", news, preview(operation, resource, news)), preview=True)
    args = arguments.validated(operation, resource.inputs, news.values)
    handlers = Handlers(operation, resource, None, resource.given(news.values), inputs=news.values, args=args)
    operation.may_cancel = False
    write, journal = Write(handlers, news), operation.instance.record(Journal)

    def checkpoint(id: str, state: Any) -> None:
        write.save(id, state)
        if not has_secret_id(operation, resource, Report(Stored(id, news, handlers.salvage(state)[0]))):
            journal.write(operation, resource, id, news, state=state is not None, memo=handlers.memo)

    handlers.on_checkpoint = checkpoint
    try:
        note = journal.unfinished(operation, resource, news)
        if note and not _take_over(write, note):
            journal.discard(operation)
        return _create(write, news)
    finally:
        if write.saved:
            journal.replied(operation)


def _take_over(write: Write, note: Note) -> bool:
    """Makes the object that a killed run left the last checkpoint. Returns False if the object is gone."""
    handlers, id = write.handlers, note["id"]
    written = handlers.resource.handlers
    handlers.id = id
    handlers.memo.update(note["memo"])
    state = handlers.load_state(id, handlers.assumed_outputs()) if note["state"] else None
    if "read" in written and (state := handlers.call("read", id, state)) is None:
        handlers.operation.warn(f"the object {id!r}, which a killed run had made, is gone, so a new one is created")
        handlers.id = ""
        handlers.memo.clear()
        return False
    write.save(id, state)
    if not ("read" in written and "update" in written):
        write.unseen = "read" not in written and state is not None
        raise ProviderError(
            f"a run that was killed had made the object {id!r}, and it takes a `read` and an `update` handler to "
            "finish that. The object is in the stack now, and the next `pulumi up` replaces it"
        )
    fields = handlers.resource.outputs.type.fields
    if once := [
        f.wire for f in fields if Unreadable in f.shape.markers_below and not handlers.resource.inputs.type.twin(f)
    ]:
        handlers.operation.warn(
            f"a killed run had made the object {id!r}, and the server will not show its {', '.join(once)} again. To "
            "get new values, replace the resource with `pulumi up --replace`"
        )
    return True


def _create(write: Write, news: Inputs) -> Report:
    handlers = write.handlers
    operation, resource = handlers.operation, handlers.resource
    made: list[tuple[str, Any]] = []

    def attempt() -> None:
        try:
            made.append(_id_and_state(write, handlers.call("create", handlers.args, retry=False)))
        except RetryLater as reason:
            written, saved = resource.handlers, write.saved
            if saved and not ("update" in written and ("read" in written or saved[1] is not None)):
                raise ProviderError(
                    f"{reason}; to go on after its checkpoint, the provider needs an `update` handler, and either a "
                    "`read` handler or a state passed to checkpoint()"
                ) from None
            raise

    # After a checkpoint the object exists, so a retry resumes and never calls `create` again.
    resumed = write.run(write.resume if write.saved else attempt)
    id, state = made[0] if made else (handlers.id if not resource.id else id_of(resource, resumed), resumed)
    report = write.finish(id or handlers.id, write.accept("create", id or handlers.id, state))
    if has_secret_id(operation, resource, report):
        raise ProviderError(
            "the new object's ID contains a secret, and Pulumi stores and shows IDs in clear. The stack has the object "
            "with its ID encrypted, and the next `pulumi up` replaces it. Pass that value through Output.unsecret "
            "if it is harmless, or have the provider make the ID from something else"
        )
    # With no `read` to ask, this is how an update will know that a new `id` in the state means that the object moved.
    unaided = "update" in resource.handlers and "read" not in resource.handlers and not resource.id
    follows = unaided and id_of(resource, state) == id
    return replace(report, result=replace(report.result, follows_state=follows))


def _id_and_state(write: Write, result: object) -> tuple[str, object]:
    """Takes the ID and the state from what `create` returned.

    An ID in the result is saved as a checkpoint before the result is checked. The object exists by now, so the stack
    must record it even if the result is invalid.
    """
    handlers, resource = write.handlers, write.handlers.resource
    paired = isinstance(result, tuple | list) and len(result) == 2
    first, state = (result[0], result[1]) if isinstance(result, tuple | list) and paired else (result, result)
    if resource.id:
        id = id_of(resource, state, "" if resource.id.fields else as_id(first)) or as_id(first)
        id = id or handlers.id or id_of(resource, handlers.args)
    else:
        id = as_id(first) or id_of(resource, state)
    if id:
        write.save(id, None if as_id(state) else state)
    fate = "" if write.saved else ". The stack has no record of the object, so remove by hand anything create made"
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
