"""Calls the author's code in a component, and turns its exceptions into errors that the engine can show."""

import asyncio
import inspect
from collections.abc import Callable, Coroutine
from typing import Any

import pulumi
from google.protobuf import struct_pb2

from purvey import _bridge
from purvey._codec.structure import at
from purvey._components import children, internals, screening, written
from purvey._components.session import Session
from purvey._errors import BadRequest, Failure, InputError, InvalidInputs, ProviderError
from purvey._operations import arguments
from purvey._operations.requests import Deployment, Outcome
from purvey._runtime import tracing
from purvey._runtime.operation import Operation
from purvey._types.shapes import Record
from purvey._values import paths
from purvey._values.model import UNKNOWN, Properties, ResourceValue
from purvey._values.walk import specials


def serve(
    operation: Operation,
    deployment: Deployment,
    shape: Record,
    given: Properties,
    body: Callable[[Session], Coroutine[Any, Any, Outcome]],
) -> Outcome:
    """Runs a Construct or a Call. If the author's code refuses an input in `given`, this raises InvalidInputs."""
    summary = ""
    try:
        return Session(operation, deployment).run(body, children.declare)
    except InvalidInputs as error:
        raise _printable(error, given) from None
    except InputError as error:
        blamed = [error]
    except pulumi.InputPropertyError as error:
        blamed = [InputError(error.property_path, error.reason)]
    except pulumi.InputPropertiesError as error:
        blamed = [InputError(found["property_path"], found["reason"]) for found in error.errors or ()]
        summary = error.message
    except ValueError as error:
        if said := internals.refused_value(error):
            advice = "another package's SDK takes only dicts, lists and scalars, so pass purvey.to_input(value) instead"
            raise ProviderError(f"{said}; {advice}") from None
        raise
    values = operation.secrets.admit(shape, given)
    failures = [_failure(operation, shape, values, error) for error in blamed]
    raise _printable(InvalidInputs(failures, operation.secrets.mask(summary)), given)


def _failure(operation: Operation, shape: Record, values: Properties, error: InputError) -> Failure:
    """Converts an InputError into a Failure.

    The Failure names the field as the author spelt it, with two exceptions. An input's Python name becomes its schema
    name. The path is left out if the engine would otherwise print a value that must stay hidden.
    """
    try:
        [failure] = arguments.blame(operation, shape, error, values).failures
    except BadRequest:  # The field is not a property path.
        return Failure("", operation.secrets.mask(str(error)))
    as_spelt = failure.path and error.field not in shape.type.by_name
    return Failure(error.field, failure.reason) if as_spelt else failure


def _printable(error: InvalidInputs, given: Properties) -> InvalidInputs:
    """Moves a failure's path into its reason wherever the engine could not print the value at that path.

    The engine prints the value that a failure names, and panics if the value holds an unknown or a resource.
    """

    def safe(failure: Failure) -> Failure:
        value = at(given, paths.parse(failure.path))
        panics = any(item is UNKNOWN or type(item) is ResourceValue for item in specials(value))
        return Failure("", str(failure)) if panics else failure

    return InvalidInputs(list(map(safe, error.failures)), error.summary)


async def run_author(
    session: Session, code: Callable[[], Any], publish: Callable[[Any], dict[str, Any]]
) -> tuple[struct_pb2.Struct, dict[str, list[str]]]:
    """Runs `code`, waits for all that it declares, and serializes what `publish` makes of its result."""
    _bridge.MODEL_INITIALISER.set(written.initialise)
    with tracing.handler(code):
        try:
            result = code()
            result = await result if inspect.iscoroutine(result) else result
            # An `apply` may still assign an output, so the outputs are read only after all work has finished.
            await session.work.finished()
            serialized = await internals.serialize(publish(result))
            await session.work.finished()
            screening.refuse_text("an output", serialized[0])
            return serialized
        except asyncio.CancelledError as cancelled:
            vars(cancelled).update(span_label=type(session.work.failure or cancelled).__name__)
            raise
