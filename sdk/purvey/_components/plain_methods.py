"""Calls a method of a custom resource or of the provider. Such a method does not need Pulumi's runtime."""

import functools

from purvey._codec.validate import Validator
from purvey._components.connection import Connection
from purvey._components.monitor import Monitor
from purvey._definitions.model import Function
from purvey._operations import arguments, invoke
from purvey._operations.handlers import Handlers
from purvey._operations.requests import CallRequest, Outcome, ResourceRequest
from purvey._operations.stored import open_stored
from purvey._runtime.context import LiveContext
from purvey._runtime.operation import Operation
from purvey._values.model import UNKNOWN, Properties, ResourceValue, secret
from purvey._values.walk import entries, has_secret, has_unknown, lowered


def call_plain(operation: Operation, method: Function, receiver: ResourceValue, request: CallRequest) -> Outcome:
    """Runs the method on plain values, like a function. If any value is unknown, the result is unknown too."""
    package, preview = operation.instance.package, request.deployment.preview
    values = arguments.prepared(operation, method.arguments, entries(lowered(request.arguments)))
    resource = package.resources.get(method.owner)
    state: Properties = {}
    if resource and receiver.id is not UNKNOWN:
        state = _state(operation, request.deployment.monitor, receiver.urn)
    tainted = has_secret(values) or ("state" in method.receives and has_secret(state))

    result: Properties
    if has_unknown(values) or has_unknown(state) or (resource and receiver.id is UNKNOWN):
        validator = Validator()
        validator.validate(method.arguments, values)
        arguments.refuse(operation, validator.problems, values)
        result = dict.fromkeys(invoke.result_keys(method), secret(UNKNOWN) if tainted else UNKNOWN)
    elif resource:
        stored = open_stored(operation, resource, ResourceRequest(str(receiver.id), {}, state))
        handlers = Handlers(operation, resource, preview=preview)
        bound = getattr(handlers.instance(), method.attribute)
        own = {"id": stored.id, "state": handlers.load_state(stored.id, stored.outputs)}
        supplied = operation.supply(method.needs, handlers.context) | {name: own[name] for name in method.receives}
        result = invoke.run(operation, method, bound, values, supplied, tainted=tainted)
    else:
        supplied = operation.supply(method.needs, LiveContext(operation, preview=preview))
        bound = functools.partial(method.function, operation.instance.config())
        result = invoke.run(operation, method, bound, values, supplied, tainted=tainted)
    return Outcome(result, {key: [receiver.urn] for key in result})


def _state(operation: Operation, address: str, urn: str) -> Properties:
    connection = Connection.acquire(address)
    try:
        return Monitor(connection, operation.secrets).state_of(urn, byte_strings=True)
    finally:
        connection.release()
