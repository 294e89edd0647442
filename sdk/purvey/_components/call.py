"""Call: a method of a component, a custom resource or the provider."""

import asyncio
import functools
from typing import Any

import pulumi
from pulumi.runtime.proto import resource_pb2

from purvey._codec.validate import Validator
from purvey._components import handles, internals, session
from purvey._components.authors import run_author
from purvey._components.incoming import incoming
from purvey._components.monitor import Connection
from purvey._components.options import providers_of
from purvey._components.outgoing import outgoing
from purvey._components.session import Session
from purvey._components.supplying import ComponentContext, supply
from purvey._definitions.model import ComponentResource, Function, Returns
from purvey._errors import BadRequest
from purvey._operations import arguments, invoke
from purvey._operations.handlers import Handlers
from purvey._operations.requests import CallRequest, Outcome, ResourceRequest
from purvey._operations.stored import open_stored
from purvey._runtime.context import LiveContext
from purvey._runtime.operation import Operation
from purvey._types.annotations import split
from purvey._types.markers import Eventual
from purvey._values import urns, wire
from purvey._values.model import UNKNOWN, Properties, ResourceValue, secret
from purvey._values.walk import dependencies, has_secret, has_unknown, unwrap


def call(operation: Operation, request: CallRequest) -> Outcome:
    package = operation.instance.package
    method = package.methods.get(request.token)
    if method is None:
        raise package.unknown("method", request.token, package.methods)
    receiver = unwrap(request.arguments.get("__self__"))
    if receiver is UNKNOWN:
        return Outcome(dict.fromkeys(invoke.result_keys(method), UNKNOWN), {})
    if type(receiver) is str and receiver.startswith("urn:pulumi:"):  # From an engine without resource references.
        receiver = ResourceValue(receiver)
    if type(receiver) is not ResourceValue:
        raise BadRequest(f"the call of {method.token} has no __self__ that refers to a resource")
    component = package.components.get(method.owner)
    # An ordinary ComponentResource picks its own token.
    if (found := urns.parse(receiver.urn).type) != method.owner and not (component and component.classic):
        raise BadRequest(f"{method.token} cannot be called on a {found}")
    operation.urn = receiver.urn
    if component is None:
        return _on_values(operation, method, receiver, request)
    return session.run(
        operation, request.deployment, lambda current: _on_component(current, component, method, request)
    )


async def _on_component(
    current: Session, definition: ComponentResource, method: Function, request: CallRequest
) -> Outcome:
    urn = current.operation.urn
    record = await handles.recorded(current, urn, definition)
    home = record.values.get(session.HOME)
    if home and current.own_reference not in (None, home) and urn not in current.operation.instance.providers_of:
        return await _forward(current, request, home)

    parameters = incoming(current, method.arguments, request.arguments, request.dependencies)
    providers = current.operation.instance.providers_of.get(urn)
    component = internals.existing(handles.blank(definition), urn, providers_of(providers))
    current.own(component, urn, providers)
    current.live[urn] = component

    source = handles.Source(current, lambda: asyncio.sleep(0, record), internals.dependency(urn))
    for field in definition.outputs.type.fields:
        unset = record.settled and record.values.get(field.wire) is None and _may_be_none(field.shape.annotation)
        vars(component)[field.name] = None if unset else source.field(field)
    context = ComponentContext(current.operation, preview=current.preview)
    vars(component).update(supply(current, definition.needs, context))
    vars(component).setdefault("context", context)

    code = functools.partial(method.function, component, **parameters, **supply(current, method.needs, context))
    values, depends = await run_author(
        current, method.arguments, request.arguments, code, functools.partial(_result, method)
    )
    # A plain argument that came from another resource has no Output to carry that on.
    sources = _sources(request)
    return Outcome(wire.decode(values), {key: sorted({*found, *sources}) for key, found in depends.items()})


async def _forward(current: Session, request: CallRequest, provider: str) -> Outcome:
    """A caller that does not know the component's provider reaches the default one, which has the wrong config."""
    forwarded = resource_pb2.ResourceCallRequest(tok=request.token, provider=provider)
    wire.encode(request.arguments, forwarded.args)
    for key, sources in request.dependencies.items():
        forwarded.argDependencies[key].urns.extend(sources)
    return await asyncio.to_thread(current.monitor.connection.call, forwarded)


def _sources(request: CallRequest) -> set[str]:
    return dependencies(request.arguments).union(*request.dependencies.values())


def _may_be_none(annotation: Any) -> bool:
    """True of `Output[T] | None`, where the attribute itself may be None, and not of `Output[T | None]`."""
    return Eventual.OUTPUT not in split(annotation)[1]


def _result(method: Function, result: Any) -> dict[str, Any]:
    if method.result is None:
        return {}
    value = outgoing(method.result, result, f"{method.token} returned an invalid result")
    if method.returns is not Returns.OBJECT:
        return {method.returns.value: value}
    if isinstance(value, pulumi.Output):
        return {key: value.apply(lambda found, key=key: (found or {}).get(key)) for key in invoke.result_keys(method)}  # type: ignore[misc]
    return dict(value or {})


def _on_values(operation: Operation, method: Function, receiver: ResourceValue, request: CallRequest) -> Outcome:
    """A custom resource's or provider's method takes plain values, like a function, so it waits until all are known."""
    package, preview = operation.instance.package, request.deployment.preview
    values = arguments.prepared(operation, method.arguments, request.arguments)
    sources = sorted({receiver.urn, *_sources(request)})
    resource = package.resources.get(method.owner)
    state: Properties = {}
    if resource and receiver.id is not UNKNOWN:
        state = _state(request.deployment.monitor, receiver.urn)
        operation.secrets.learn(state)
    tainted = has_secret(values) or ("state" in method.receives and has_secret(state))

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
    return Outcome(result, dict.fromkeys(result, sources))


def _state(monitor: str, urn: str) -> Properties:
    connection = Connection.acquire(monitor)
    try:
        return dict(connection.get_resource(urn).get("state") or {})
    finally:
        connection.release()
