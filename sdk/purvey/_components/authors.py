"""Calls a component's own code."""

import inspect
from collections.abc import Callable
from typing import Any

import pulumi

from purvey._codec.failures import to_failures
from purvey._codec.validate import Problem, blamed_path
from purvey._components import internals
from purvey._components.session import Session
from purvey._errors import InputError, InvalidInputs
from purvey._operations import arguments
from purvey._types.shapes import Record
from purvey._values.model import Properties


async def run_author(session: Session, shape: Record, given: Properties, code: Callable[[], Any]) -> Any:
    """Runs `code` and waits for all that it declared. An input that it refuses is reported like any invalid one."""
    try:
        result = code()
        result = await result if inspect.iscoroutine(result) else result
        await internals.drain()
        return result
    except InputError as error:
        blamed = [error]
    except pulumi.InputPropertyError as error:
        blamed = [InputError(error.property_path, error.reason)]
    except pulumi.InputPropertiesError as error:
        blamed = [InputError(found["property_path"], found["reason"]) for found in error.errors or ()]
        blamed.insert(0, InputError("", error.message))
    problems = [Problem(blamed_path(shape, error), error.reason) for error in blamed]
    values = arguments.concealed(session.operation, shape, given)
    raise InvalidInputs(to_failures(problems, values, session.operation.redactor))
