"""Check: validates a program's inputs, and gives the ones that the stack will store."""

from contextlib import suppress

from purvey._codec import secrecy
from purvey._codec.defaults import Filler
from purvey._codec.dump import DumpError, dump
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
    """The user's values plus defaults, and never a validator's result, which would be validated again."""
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
    # A stored value that a marker cannot work with must not block what is not about it.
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
    """`ignoreChanges` copies stored inputs into the new ones as they are, in the units of their old version."""
    if type(new) is dict and type(stored) is dict and type(migrated) is dict:
        return {key: _migrated_copies(item, stored.get(key), migrated.get(key)) for key, item in new.items()}
    return migrated if migrated is not None and equal(new, stored) and not equal(stored, migrated) else new


def _never_had(resource: CustomResource, problem: Problem, olds: Properties) -> bool:
    """After an import, `ignoreChanges` removes a required input that could not be read. That is no reason to fail."""
    if problem.reason != MISSING or len(problem.path) != 1 or not olds or problem.path[0] in olds:
        return False
    return readable_twin(resource.inputs.type.by_wire[str(problem.path[0])], resource.outputs) is None


def _adjusted_as_before(
    operation: Operation, resource: CustomResource, values: Properties, olds: Properties
) -> Properties:
    """Tries the handler with the recorded values in place of unknown ones, so that its edits preview as no change."""
    unknown = {key: value for key, value in values.items() if has_unknown(value)}
    assumed = arguments.prepared(operation, resource.inputs, values | {key: olds.get(key) for key in unknown})
    with suppress(InvalidInputs):
        args = arguments.validated(operation, resource.inputs, assumed, olds)
        return _adjusted(operation, resource, assumed, args, olds) | unknown
    return values


def _adjusted(
    operation: Operation, resource: CustomResource, values: Properties, args: object, olds: Properties
) -> Properties:
    shape = resource.inputs
    before = as_properties(dump(shape, args))
    try:
        result = Handlers(operation, resource, inputs=values).call("check", args)
        after = as_properties(dump(shape, args if result is None else result))
    except InputError as error:
        raise arguments.blame(operation, shape, error, values) from None
    except DumpError as error:
        raise ProviderError(f"check returned an invalid {shape.type.name}: {error}") from None
    edits = {key: after.get(key) for key in shape.type.settable if not equal(before.get(key), after.get(key))}
    known = secrecy.recogniser(operation.secrets.known)
    edits = backstop(operation, shape, secrecy.carry_fields(shape, edits, shape, values), known, warn=False)
    adjusted: Properties = {key: value for key, value in {**values, **edits}.items() if value is not None}
    arguments.validated(operation, shape, adjusted, olds)
    return adjusted
