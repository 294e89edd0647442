"""A failure that leaves a resource behind, which the stack must record."""

from collections.abc import Collection
from contextlib import suppress

from purvey._errors import PartialFailure
from purvey._operations.handlers import Handlers
from purvey._operations.outputs import sealed, warn_of_secret_id, with_contents
from purvey._operations.stored import Incomplete, Stored, mark_outputs
from purvey._values import wire
from purvey._values.model import Properties

MAX_BYTES = 4_000_000
"""Partial state travels in a gRPC trailer. One that is too large is lost whole, the ID with it."""


def partial_failure(
    handlers: Handlers, id: str, state: object, inputs: Properties, stored: Stored | None
) -> PartialFailure:
    operation, resource = handlers.operation, handlers.resource
    outputs: Properties = {}
    level = Incomplete.NONE
    # Whatever else goes wrong here, the ID has to reach the engine.
    with suppress(Exception):
        saved, saved_level = handlers.salvage(state)
        if stored and saved_level is not Incomplete.WHOLE and stored.incomplete is not Incomplete.NONE:
            saved, saved_level = {**stored.outputs, **saved}, Incomplete.PARTIAL
        saved = sealed(operation, resource, with_contents(saved, inputs), inputs, stored.outputs if stored else None)
        dropped = _largest(saved)
        outputs = {key: value for key, value in saved.items() if key not in dropped}
        level = Incomplete.PARTIAL if dropped else saved_level
        if dropped:
            operation.warn(f"the state is too large to record after a failure, so it lacks {', '.join(dropped)}")
        warn_of_secret_id(operation, resource, id, saved, inputs)
    return PartialFailure(id, mark_outputs(resource, outputs, level, stored.unread if stored else None))


def _largest(outputs: Properties) -> Collection[str]:
    """The fewest outputs to leave out for the rest to fit."""
    sizes = {key: wire.size({key: value}) for key, value in outputs.items()}
    dropped = []
    while sum(sizes.values()) > MAX_BYTES:
        dropped.append(max(sizes, key=sizes.__getitem__))
        del sizes[dropped[-1]]
    return dropped
