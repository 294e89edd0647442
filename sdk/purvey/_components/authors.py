"""Calls a component's own code."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import pulumi
from google.protobuf import struct_pb2

from purvey._codec.failures import to_failures
from purvey._codec.validate import Problem, blamed_path
from purvey._components import internals
from purvey._components.session import Session
from purvey._errors import InputError, InvalidInputs, ProviderError
from purvey._runtime import tracing
from purvey._types.shapes import Record
from purvey._values.model import Properties

T = TypeVar("T")


async def run_author(
    session: Session,
    shape: Record,
    given: Properties,
    code: Callable[[], Any],
    publish: Callable[[Any], dict[str, Any]],
) -> tuple[struct_pb2.Struct, dict[str, list[str]]]:
    """Runs `code`, waits for all that it declares, and serializes what `publish` makes of its result.

    An input that it refuses is reported like any invalid one.
    """

    async def run() -> Any:
        result = code()
        return await result if inspect.iscoroutine(result) else result

    async def finish(work: Awaitable[T]) -> T:
        task = asyncio.ensure_future(work)
        await internals.drain(task, check)
        return task.result()

    def check() -> None:
        if session.operation.interrupted.is_set():
            raise ProviderError("interrupted")

    try:
        with tracing.handler(code):
            # Outputs are read only once all is quiet, since an `apply` may assign one.
            result = await finish(run())
            return await finish(internals.serialize(publish(result)))
    except InputError as error:
        blamed = [error]
    except pulumi.InputPropertyError as error:
        blamed = [InputError(error.property_path, error.reason)]
    except pulumi.InputPropertiesError as error:
        blamed = [InputError(found["property_path"], found["reason"]) for found in error.errors or ()]
        blamed.insert(0, InputError("", error.message))
    problems = [Problem(blamed_path(shape, error), error.reason) for error in blamed]
    values = session.operation.secrets.admit(shape, given)
    raise InvalidInputs(to_failures(problems, values, session.operation.secrets.mask))
