"""Builds what the stack records of a resource whose create or update failed after a checkpoint."""

from collections.abc import Collection
from contextlib import suppress

from purvey._operations.handlers import Handlers
from purvey._operations.reply import Report, outputs_to_send
from purvey._operations.stored import Incomplete, Inputs, Stored, mark_outputs
from purvey._runtime.operation import Operation
from purvey._values import wire
from purvey._values.model import Properties

MAX_BYTES = 4_000_000
"""The largest state that can be recorded for a failed resource.

The state travels in a gRPC trailer together with the ID. If the trailer is too large, both are lost.
"""


def guard(handlers: Handlers, inputs: Inputs, engine_id: str | None = None) -> None:
    """Makes the operation report the handlers' last checkpoint if it fails at any time before its reply is built."""
    handlers.operation.left_behind = lambda: _record(handlers, inputs, engine_id)


def _record(handlers: Handlers, inputs: Inputs, engine_id: str | None) -> tuple[str, Properties] | None:
    if handlers.saved is None:
        return None
    id, state = handlers.saved
    operation, resource, stored = handlers.operation, handlers.resource, handlers.stored
    unread = stored.unread if stored else None
    # Whatever else goes wrong here, the ID has to reach the engine. If the new state cannot be written, the stored
    # state is recorded instead.
    for candidate in (state, None):
        with suppress(BaseException):
            saved, level = handlers.salvage(candidate)
            if stored and level is not Incomplete.WHOLE_STATE and stored.incomplete is not Incomplete.NO_STATE:
                saved, level = stored.outputs | saved, Incomplete.SOME_STATE
            outputs = outputs_to_send(operation, resource, Report(id, saved, inputs, stored, engine_id=engine_id))
            if dropped := _largest(outputs):
                operation.warn(f"the state is too large to record after a failure, so it lacks {', '.join(dropped)}")
                outputs, level = {k: v for k, v in outputs.items() if k not in dropped}, Incomplete.SOME_STATE
            return engine_id or id, mark_outputs(resource, outputs, level, unread)
    return engine_id or id, mark_outputs(resource, {}, Incomplete.NO_STATE, unread)


def warn_of_unseen(operation: Operation, stored: Stored) -> None:
    """Warns that `read` cannot find an incomplete resource. The object may exist, since APIs can be slow to show it."""
    operation.warn(
        f"this incomplete resource is leaving the stack, because the provider cannot find {stored.id!r}. If the object "
        "is only slow to appear, import it or delete it by hand"
    )


def _largest(outputs: Properties) -> Collection[str]:
    """The keys of the largest outputs, as few as must be left out for the rest to fit in MAX_BYTES."""
    sizes = {key: wire.size({key: value}) for key, value in outputs.items()}
    dropped = []
    while sum(sizes.values()) > MAX_BYTES:
        dropped.append(max(sizes, key=sizes.__getitem__))
        del sizes[dropped[-1]]
    return dropped
