"""Serves Invoke. The methods of custom resources and of providers run through the same code."""

from typing import Any, TypeVar

from purvey._codec import secrecy
from purvey._codec.renames import mirrored, respelt
from purvey._definitions.model import Function, Returns
from purvey._errors import InputError
from purvey._operations import arguments
from purvey._operations.reply import backstop
from purvey._runtime.operation import LiveContext, Operation
from purvey._types.shapes import ANY, Record
from purvey._values.model import OutputValue, Properties, secret
from purvey._values.walk import as_properties, dependencies, entries, has_secret, lowered
from purvey_proto import provider_pb2 as pb

R = TypeVar("R", pb.InvokeResponse, pb.CallResponse)


def invoke(operation: Operation, request: pb.InvokeRequest) -> pb.InvokeResponse:
    function, given = operation.instance.package.function(request.tok), operation.decode(request.args)
    values = arguments.prepared(operation, function.arguments, entries(lowered(given)))
    LiveContext(operation, preview=request.preview)
    result = run(operation, function, function.function, values, {}, tainted=has_secret(values))
    return answer(operation, pb.InvokeResponse(), result, dict.fromkeys(result, sorted(dependencies(given))))


def answer(operation: Operation, response: R, result: Properties, sources: dict[str, list[str]]) -> R:
    """Puts `result` in the response. Each of its entries that has `sources` becomes an output value."""
    outputs = {key: OutputValue(value, tuple(sources[key])) for key, value in result.items() if sources.get(key)}
    operation.encode(result | outputs, getattr(response, "return"))
    return response


def run(
    operation: Operation, function: Function, bound: Any, values: Properties, supplied: dict[str, Any], *, tainted: bool
) -> Properties:
    """Validates the arguments, calls `bound`, and returns its result as outputs.

    `tainted` makes the whole result secret. It is for a call that was given a secret, since purvey cannot know which
    parts of the result were made from that secret.
    """
    parameters = arguments.validated(operation, function.arguments, values)
    try:
        result = operation.call(bound, (), {**parameters, **supplied}, needs=function.needs)
    except InputError as error:
        raise arguments.blame(operation, function.arguments, error, values) from None
    if function.result is None:
        return {}
    dumped = arguments.returned(function.token, function.result, result, "result")
    if function.returns is not Returns.OBJECT:
        dumped = {function.returns.value: dumped}
    outputs = as_properties(secret(dumped) if tainted else dumped)
    operation.secrets.learn(outputs)
    instance = operation.instance
    if isinstance(function.result, Record) and instance.package.config:
        outputs = secrecy.carry_fields(
            function.result, outputs, instance.package.config.shape, instance.settings.values
        )
    return with_old_names(function, backstop(operation, function.result, outputs, operation.secrets.known, warn=True))


def with_old_names(function: Function, outputs: Properties) -> Properties:
    shape = function.result or ANY
    if function.returns is Returns.OBJECT:
        return mirrored(shape, outputs)
    return {key: respelt(shape, value) for key, value in outputs.items()}


def result_keys(function: Function) -> list[str]:
    if isinstance(function.result, Record):
        return [name for field in function.result.type.public for name in field.names]
    return [] if function.result is None else [function.returns.value]
