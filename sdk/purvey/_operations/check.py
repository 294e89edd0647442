"""Serves Check, which validates a program's inputs and returns the inputs that the stack will store."""

from contextlib import suppress

from purvey._codec import secrecy
from purvey._codec.defaults import Filler
from purvey._codec.dump import DumpError, class_hint, dump
from purvey._codec.marker_rules import marker_problems
from purvey._codec.projection import readable_twin
from purvey._codec.structure import at
from purvey._codec.validate import MISSING, Problem
from purvey._definitions.model import CustomResource
from purvey._errors import InputError, InvalidInputs, ProviderError
from purvey._operations import arguments
from purvey._operations.autonaming import NoName, make_name
from purvey._operations.handlers import Handlers
from purvey._operations.reply import backstop
from purvey._operations.requests import CheckRequest
from purvey._operations.stored import mark_inputs, open_inputs
from purvey._runtime.operation import Operation
from purvey._types.shapes import Field
from purvey._values import paths, urns
from purvey._values.model import UNKNOWN, Properties, Value
from purvey._values.paths import Path
from purvey._values.walk import as_properties, entries, equal, has_unknown


def check(operation: Operation, resource: CustomResource, request: CheckRequest) -> Properties:
    """Returns the user's values plus defaults, with any edits from the `check` handler.

    A validator's result is never stored, because the stored value is validated again at every later step.
    """
    olds = open_inputs(resource, request.olds)
    shape = resource.inputs
    problems: list[Problem] = []

    def name(field: Field, path: Path) -> Value:
        try:
            return make_name(field, path, urns.parse(operation.urn).name, request.seed, request.autonaming)
        except NoName as reason:
            problems.append(Problem(path, str(reason)))
            return UNKNOWN

    news = entries(_migrated_copies(request.news, request.olds, olds.values)) if resource.migrations else request.news
    olds = olds.in_order_of(shape, news)
    filler = Filler(olds.generated, name)
    values = arguments.prepared(operation, shape, news, filler, olds.values)
    args, invalid = arguments.checked(shape, values, olds.values)
    problems += invalid
    # An input that a marker cannot work with is an error only if it has changed, so that it does not block changes to
    # other inputs.
    problems += (
        p for p in marker_problems(shape, values) if not equal(*(at(v, p.path[:1]) for v in (values, olds.values)))
    )
    arguments.refuse(
        operation, [problem for problem in problems if not _never_had(resource, problem, olds.values)], values
    )
    if "check" in resource.handlers and not problems and not has_unknown(values):
        values = _adjusted(operation, resource, values, args, olds.values)
    elif "check" in resource.handlers and olds.values:
        values = _adjusted_as_before(operation, resource, values, olds.values)
    return mark_inputs(resource, values, map(paths.render, filler.generated))


def _migrated_copies(new: Value, stored: Value, migrated: Value) -> Value:
    """Migrates the values that `ignoreChanges` copied from the stored inputs into the new inputs.

    The engine copies them as they were stored, so they are still in the form of their old state version.
    """
    if type(new) is dict and type(stored) is dict and type(migrated) is dict:
        return {key: _migrated_copies(item, stored.get(key), migrated.get(key)) for key, item in new.items()}
    return migrated if migrated is not None and equal(new, stored) and not equal(stored, migrated) else new


def _never_had(resource: CustomResource, problem: Problem, olds: Properties) -> bool:
    """Whether `problem` is a missing required input that an import could not read, which is no reason to fail.

    The stack has no value for such an input, so `ignoreChanges` removes it from the new inputs too.
    """
    if problem.reason != MISSING or len(problem.path) != 1 or not olds or problem.path[0] in olds:
        return False
    return readable_twin(resource.inputs.type.by_wire[str(problem.path[0])], resource.outputs) is None


def _adjusted_as_before(
    operation: Operation, resource: CustomResource, values: Properties, olds: Properties
) -> Properties:
    """Calls the `check` handler although some inputs are unknown, by using their recorded values for the call.

    If the handler were skipped, its edits to the known inputs would be missing, and the preview would show false
    changes.
    """
    unknown = {key: value for key, value in values.items() if has_unknown(value)}
    assumed = arguments.prepared(operation, resource.inputs, values | {key: olds.get(key) for key in unknown})
    with suppress(InvalidInputs):
        args = arguments.validated(operation, resource.inputs, assumed, olds)
        return _adjusted(operation, resource, assumed, args, olds) | unknown
    return values


def _adjusted(
    operation: Operation, resource: CustomResource, values: Properties, args: object, olds: Properties
) -> Properties:
    """Calls the `check` handler, and returns `values` with the fields that the handler edited."""
    shape = resource.inputs
    before = as_properties(dump(shape, args))
    try:
        result = Handlers(operation, resource, inputs=values).call("check", args)
    except InputError as error:
        raise arguments.blame(operation, shape, error, values) from None
    result = args if result is None else result
    try:
        after = as_properties(dump(shape, result))
    except DumpError as error:
        raise ProviderError(
            f"check returned an invalid {shape.type.name}: {error}{class_hint(shape, result)}"
        ) from None
    edits = {key: after.get(key) for key in shape.type.settable if not equal(before.get(key), after.get(key))}
    known = secrecy.recogniser(operation.secrets.known)
    edits = backstop(operation, shape, secrecy.carry_fields(shape, edits, shape, values), known, warn=False)
    adjusted: Properties = {key: value for key, value in {**values, **edits}.items() if value is not None}
    arguments.validated(operation, shape, adjusted, olds)
    return adjusted
