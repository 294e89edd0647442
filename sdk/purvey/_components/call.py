"""Serves Call, which runs a method of a component, a custom resource or the provider."""

import asyncio
import functools
from contextlib import closing
from typing import Any

import pulumi

from purvey._api.context import Context
from purvey._codec.load import Validator
from purvey._codec.renames import current_path, mirrored_keys
from purvey._components import handles, internals
from purvey._components.authors import run_author, serve
from purvey._components.incoming import incoming
from purvey._components.monitor import Monitor, Result, sources, without_thread
from purvey._components.outgoing import outgoing
from purvey._components.session import Session
from purvey._definitions.model import ComponentResource, Function, Returns
from purvey._errors import BadRequest
from purvey._operations import arguments, invoke
from purvey._operations.handlers import Handlers
from purvey._operations.stored import open_stored
from purvey._runtime.operation import LiveContext, Operation
from purvey._types.annotations import split
from purvey._types.markers import Eventual
from purvey._types.shapes import ANY
from purvey._values import wire
from purvey._values.model import UNKNOWN, Properties, ResourceValue, secret
from purvey._values.paths import parse_urn
from purvey._values.walk import dependencies, entries, has_secret, has_unknown, lowered, unwrap
from purvey_proto import provider_pb2 as pb

_REBUILT = (
    "A method's `self` is rebuilt from the component's outputs. If `construct` sets this attribute, annotate it as "
    "Output[...] in the class to keep it. Otherwise check the spelling."
)


def call(operation: Operation, request: pb.CallRequest) -> pb.CallResponse:
    package, given = operation.instance.package, operation.decode(request.args)
    method = package.method(request.tok)
    receiver = unwrap(given.get("__self__"))
    if receiver is UNKNOWN:
        return invoke.answer(operation, pb.CallResponse(), dict.fromkeys(invoke.result_keys(method), UNKNOWN), {})
    if type(receiver) is not ResourceValue:
        raise BadRequest(f"the call of {method.token} has no __self__ that refers to a resource")
    owner, found = package.find(method.owner), parse_urn(receiver.urn).type
    component = owner if isinstance(owner, ComponentResource) else None
    # A `pulumi.ComponentResource` registers itself under a token of its own choice.
    if found != method.owner and not (component and component.classic):
        raise BadRequest(f"{method.token} cannot be called on a {found}")
    operation.urn = receiver.urn
    if component:
        body = functools.partial(_call, component, method, request)
        values, depends = serve(operation, request, method.arguments, given, body)
    else:
        values = _call_plain(operation, method, receiver, request)
        depends = {key: [receiver.urn] for key in values}
    # A plain argument has no Output to carry its dependencies, so every result depends on those of all arguments.
    shared = dependencies(given).union(*sources(request.argDependencies).values())
    needs = {key: sorted({*own, *shared}) for key, own in depends.items()}
    listed = {key: pb.CallResponse.ReturnDependencies(urns=urns) for key, urns in needs.items()}
    response = pb.CallResponse(returnDependencies=listed)
    return invoke.answer(operation, response, values, needs if request.accepts_output_values else {})


async def _call(definition: ComponentResource, method: Function, request: pb.CallRequest, session: Session) -> Result:
    """Rebuilds the component from the outputs that the engine has for it, and runs the method on it."""
    urn, needs = session.operation.urn, sources(request.argDependencies)
    record = await handles.recorded(urn, definition)
    providers, home = session.operation.instance.providers_of.get(urn), record.values.get(handles.HOME)
    if type(home) is str and providers is None and session.provider not in (None, home):
        # A caller that does not know the component's provider reaches the default provider, which has the wrong
        # config. Forward the call to the provider that constructed the component.
        return await without_thread(session.monitor.call, request.tok, request.args, needs, home)

    parameters = incoming(session, method.arguments, session.operation.decode(request.args), needs)
    component = session.live[urn] = internals.existing(handles.blank_handle(definition), urn, providers=providers)
    session.own(component, urn, providers)
    source = handles.Source(lambda: asyncio.sleep(0, record), internals.dependency(urn))
    for field in definition.outputs.type.fields:
        unset = record.settled and record.values.get(field.wire) is None and _may_be_none(field.shape.annotation)
        vars(component)[field.name] = None if unset else source.field(field)

    attributes = {"context": Context, **definition.needs}
    code, publish = functools.partial(method.function, component, **parameters), functools.partial(_result, method)
    try:
        values, depends = await run_author(session, component, attributes, code, method.needs, publish)
    except AttributeError as error:
        if error.obj is component:
            error.add_note(_REBUILT)
        raise
    return invoke.with_old_names(method, wire.decode(values)), mirrored_keys(method.result or ANY, depends)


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
        keys = {str(current_path(method.result, (key,))[0]) for key in invoke.result_keys(method)}
        return {key: value.apply(lambda found, key=key: (found or {}).get(key)) for key in keys}  # type: ignore[misc]
    return dict(value or {})


def _call_plain(operation: Operation, method: Function, receiver: ResourceValue, request: pb.CallRequest) -> Properties:
    """Runs a method of a custom resource or of the provider. An unknown value gives an unknown result."""
    package, preview = operation.instance.package, request.dryRun
    values = arguments.prepared(operation, method.arguments, entries(lowered(operation.decode(request.args))))
    resource = package.resource(method.owner) if package.find(method.owner) else None
    state: Properties = {}
    if resource and receiver.id is not UNKNOWN:
        with closing(Monitor(operation, request)) as monitor:
            state = monitor.state_of(receiver.urn, byte_strings=True)
    tainted = has_secret(values) or ("state" in method.receives and has_secret(state))

    if has_unknown(values) or has_unknown(state) or (resource and receiver.id is UNKNOWN):
        validator = Validator()
        validator.validate(method.arguments, values)
        arguments.refuse(operation, validator.problems, values)
        return dict.fromkeys(invoke.result_keys(method), secret(UNKNOWN) if tainted else UNKNOWN)
    if resource:
        stored = open_stored(operation, resource, str(receiver.id), {}, state)
        handlers = Handlers(operation, resource, preview=preview)
        bound = getattr(handlers.instance(), method.attribute)
        own = {"id": stored.id, "state": handlers.load_state(stored.id, stored.outputs)}
        supplied = operation.supply(method.needs, handlers.context) | {name: own[name] for name in method.receives}
        return invoke.run(operation, method, bound, values, supplied, tainted=tainted)
    supplied = operation.supply(method.needs, LiveContext(operation, preview=preview))
    bound = functools.partial(method.function, operation.instance.config())
    return invoke.run(operation, method, bound, values, supplied, tainted=tainted)
