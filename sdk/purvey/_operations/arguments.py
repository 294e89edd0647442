"""From the values in a request to the instance that an author's code takes."""

from typing import Any

from purvey._codec.defaults import Filler
from purvey._codec.failures import to_failures
from purvey._codec.references import with_references
from purvey._codec.validate import Problem, Validator, blamed_path
from purvey._errors import BadRequest, InputError, InvalidInputs
from purvey._runtime.operation import Operation
from purvey._types.shapes import Record
from purvey._values.model import Properties, Value
from purvey._values.walk import has_unknown


def prepared(
    operation: Operation, shape: Record, values: Properties, filler: Filler | None = None, old: Value = None
) -> Properties:
    """`values` with defaults filled in and declared secrets marked, which the operation will mask from now on."""
    values = {key: value for key, value in values.items() if not key.startswith("__")}
    if not operation.instance.settings.references:
        values = with_references(shape, values)
    return operation.secrets.admit(shape, (filler or Filler()).fill_record(shape, values, old))


def validated(operation: Operation, shape: Record, values: Properties) -> Any:
    """Raises InvalidInputs unless `values` are valid and fully known."""
    if has_unknown(values):
        raise BadRequest("an input is unknown, which only a preview allows")
    validator = Validator()
    instance = validator.validate(shape, values)
    refuse(operation, validator.problems, values)
    return instance


def if_complete(shape: Record, values: Properties) -> Any:
    """The instance, or None if any value is unknown or invalid."""
    validator = Validator()
    instance = None if has_unknown(values) else validator.validate(shape, values)
    return None if validator.problems else instance


def refuse(operation: Operation, problems: list[Problem], values: Properties) -> None:
    if problems:
        raise InvalidInputs(to_failures(problems, values, operation.secrets.mask))


def blame(operation: Operation, shape: Record, error: InputError, values: Properties) -> InvalidInputs:
    return InvalidInputs(
        to_failures([Problem(blamed_path(shape, error), error.reason)], values, operation.secrets.mask)
    )
