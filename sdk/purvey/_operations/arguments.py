"""Turns a request's values into the instance that an author's code takes, or into failures that show no secret."""

from contextlib import suppress
from typing import Any

from purvey._codec.defaults import Filler
from purvey._codec.dump import DumpError, class_hint, dump
from purvey._codec.fitting import at, fits, part
from purvey._codec.load import MISSING, Problem, Validator, blamed_path, build_instance, load, load_fields
from purvey._codec.matching import Node
from purvey._codec.renames import fields_along, has_renames, moved, stored_copy
from purvey._errors import BadRequest, Failure, InputError, InvalidInputs, ProviderError
from purvey._runtime.operation import Operation
from purvey._types.shapes import Record, Shape
from purvey._values import paths
from purvey._values.model import Properties, SecretValue, Value
from purvey._values.paths import MapKey, Path
from purvey._values.walk import child, equal, has_secret, has_unknown


def prepared(
    operation: Operation, shape: Record, values: Properties, filler: Filler | None = None, old: Node | None = None
) -> Properties:
    """`values` with current names, defaults and secret marks. The operation masks those secrets from here on."""
    values = {key: value for key, value in values.items() if not key.startswith("__")}
    values = named(operation, shape, values)[0]
    return operation.secrets.admit(shape, (filler or Filler()).fill_record(shape, values, old))


def named(
    operation: Operation, shape: Record, values: Properties, stored: Properties | None = None
) -> tuple[Properties, list[Path]]:
    """A program's values under their current names. It refuses a `Renamed` field that has two values.

    If one of the two is the `stored` value, `ignoreChanges` may have put it there. It is taken, and its path listed.
    """
    doubled: list[Path] = []
    problems: list[Problem] = []

    def choose(path: Path, given: Properties) -> Value:
        first, *others = given.values()
        # An object that comes from another resource's output has its fields under all their names.
        if len(path) > 1 and all(other == first or equal(other, first) for other in others):
            return stored_copy(path, given)
        if copies := {name: value for name, value in given.items() if equal(value, at(stored, path))}:
            doubled.append(path)
        else:
            problems.append(given_twice(shape, path))
        return stored_copy(path, copies or given)

    if has_renames(shape):
        values = moved(shape, values, choose)
        refuse(operation, problems, operation.secrets.admit(shape, values))
    return values, doubled


def given_twice(shape: Record, path: Path) -> Problem:
    *_, (_, field) = fields_along(shape, path)
    assert field is not None
    formers = " or ".join(map(repr, field.names[:-1]))
    return Problem(path, f"{formers} is the old name of {field.wire!r}, so give only {field.wire!r} and not both")


def checked(shape: Record, values: Properties, olds: Properties | None = None) -> tuple[Any, list[Problem]]:
    """Validates `values`, and returns the instance and the problems.

    A problem is forgiven if the value is unchanged from `olds` and had the same problem there. So a start time that has
    since passed, or a limit that a release has tightened, blocks only a change to that input.
    """
    validator = Validator()
    instance = validator.validate(shape, values)
    if not (validator.problems and olds):
        return instance, validator.problems
    earlier = Validator()
    with suppress(Exception):
        earlier.validate(shape, olds)
    broken_before = set(earlier.problems)

    def forgiven(problem: Problem) -> bool:
        top = problem.path[:1]
        well_typed = fits(part(shape, top[0]) if top else shape, at(values, top)) and problem.reason != MISSING
        known = not top or top[0] in shape.type.settable
        return (
            problem in broken_before
            and known
            and well_typed
            and equal(at(values, problem.path), at(olds, problem.path))
        )

    problems = [problem for problem in validator.problems if not forgiven(problem)]
    return instance if problems or has_unknown(values) else best_effort(shape, values), problems


def best_effort(shape: Record, values: Properties) -> Any:
    """An instance of `values`, even if they are invalid.

    Each field is validated if possible, so that it compares equal with validated args. A field that fails is loaded by
    type alone.
    """

    def read(inner: Shape, value: Value, adapter: Any = None) -> Any:
        validator = Validator()
        with suppress(Exception):  # A new validator must not block the delete of an old resource.
            instance = validator.validate(inner, value, adapter=adapter)
            if not validator.problems:
                return instance
        if inner is not shape:
            return load(inner, value)
        given = ((field, values[key]) for key, field in shape.type.settable.items() if values.get(key) is not None)
        validated = {field.name: read(field.shape, item, field.adapter) for field, item in given}
        return build_instance(shape.type, load_fields(shape, values) | validated)

    return read(shape, values)


def validated(operation: Operation, shape: Record, values: Properties, olds: Properties | None = None) -> Any:
    """The instance for `values`. Raises InvalidInputs if a value is invalid, and BadRequest if a value is unknown."""
    if has_unknown(values):
        raise BadRequest("an input is unknown, which only a preview allows")
    instance, problems = checked(shape, values, olds)
    refuse(operation, problems, values)
    return instance


def returned(handler: str, shape: Shape, value: Any, name: str) -> Value:
    """The wire value of what an author's `handler` returned. `name` says what it should be."""
    try:
        return dump(shape, value)
    except DumpError as error:
        raise ProviderError(f"{handler} returned an invalid {name}: {error}{class_hint(shape, value)}") from None


def refuse(operation: Operation, problems: list[Problem], values: Properties) -> None:
    if problems:
        raise InvalidInputs(list(dict.fromkeys(_failure(operation, problem, values) for problem in problems)))


def blame(operation: Operation, shape: Record, error: InputError, values: Properties) -> InvalidInputs:
    """Converts an InputError from the author's code to the failure that the engine shows against that input."""
    return InvalidInputs([_failure(operation, Problem(blamed_path(shape, error), error.reason), values)])


def _failure(operation: Operation, problem: Problem, inputs: Properties) -> Failure:
    """The declared secrets in `inputs` must be marked already."""
    value: Value = inputs
    shown: list[str | int] = []
    hidden = False
    for step in problem.path:
        shown.append("*" if hidden and type(step) is MapKey else step)
        value = child(value, step)
        hidden = hidden or type(getattr(value, "value", None)) is SecretValue or type(value) is SecretValue
    reason = operation.secrets.mask(problem.reason + ("" if hidden else problem.detail))
    path = paths.render(tuple(shown))
    # The engine prints the value of the property that a failure names, and does not know which fields are declared
    # secret. So a failure about a secret names no property, and has the path in its text.
    if hidden or (shown and has_secret(value)):
        return Failure("", f"{path}: {reason}")
    return Failure(path, reason)
