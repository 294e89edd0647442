"""Construct: registers a component, runs the author's code, and registers its outputs."""

import asyncio
import functools
from typing import Any

import grpc
import pulumi
from google.protobuf.struct_pb2 import Struct
from pulumi.runtime.proto import resource_pb2

from purvey._components import handles, session
from purvey._components.authors import run_author
from purvey._components.incoming import incoming
from purvey._components.options import resource_options
from purvey._components.outgoing import outgoing
from purvey._components.session import Session
from purvey._components.supplying import ComponentContext, supply
from purvey._definitions.model import ComponentResource
from purvey._errors import BadRequest, Failure, InvalidInputs, ProviderError
from purvey._operations.requests import ConstructRequest, Outcome
from purvey._runtime.operation import Operation
from purvey._values import paths, wire
from purvey._values.model import UNKNOWN, Properties, ResourceValue
from purvey._values.walk import child, specials


def construct(operation: Operation, request: ConstructRequest) -> Outcome:
    package = operation.instance.package
    definition = package.components.get(request.type)
    if definition is None:
        raise package.unknown("component", request.type, package.components)
    try:
        return session.run(operation, request.deployment, lambda current: _construct(current, definition, request))
    except InvalidInputs as error:
        if all(_engine_can_show(failure, request.inputs) for failure in error.failures):
            raise
        raise ProviderError(str(error)) from None


def _engine_can_show(failure: Failure, inputs: Properties) -> bool:
    """The engine prints the value that a failure names, and panics if that holds an unknown or a resource."""
    value = functools.reduce(child, paths.parse(failure.path), inputs)
    return bool(failure.path) and not any(item is UNKNOWN or type(item) is ResourceValue for item in specials(value))


async def _construct(current: Session, definition: ComponentResource, request: ConstructRequest) -> Outcome:
    if not request.name:
        raise BadRequest("the request gives the component no name")
    args = incoming(current, definition.inputs, request.inputs, request.dependencies, classic=definition.classic)
    # The caller's providers may lack the explicit one that this process is.
    home = current.explicit_reference
    providers = {**({current.package.metadata.name: home} if home else {}), **request.options.providers}
    opts = resource_options(request.options, request.options.providers if definition.classic else providers)
    context = ComponentContext(current.operation, preview=current.preview)
    context.name = request.name

    if definition.classic:
        component = definition.cls.__new__(definition.cls)
        code = functools.partial(component.__init__, request.name, args, opts)
        current.monitor.held = {} if definition.methods else None
    else:
        component = handles.blank(definition)
        pulumi.ComponentResource.__init__(component, definition.token, request.name, {}, opts)
        component.context, context.urn = context, await component.urn.future()
        current.own(component, context.urn, providers)
        has_inputs = definition.inputs.type.origin is not definition.cls
        passed = [args if has_inputs else None] if definition.takes_args else []
        supplied = supply(current, definition.handlers["construct"], context)
        code = functools.partial(component.construct, *passed, **supplied)
    vars(component).update(supply(current, definition.needs, context))

    state, dependencies = await run_author(
        current, definition.inputs, request.inputs, code, lambda _: _outputs(component, definition, request)
    )
    urn = await component.urn.future()
    outputs = wire.decode(state)
    if not definition.classic:
        if home and definition.methods:
            state[session.HOME] = home
        await asyncio.to_thread(_register_outputs, current, urn, state)
    elif (held := current.monitor.held) is not None:
        # A method's `self` is made from the engine's record, which has only what the class chose to register.
        held.setdefault(urn, Struct()).MergeFrom(state)
        for owner, registered in held.items():
            await asyncio.to_thread(_register_outputs, current, owner, registered)
    if definition.methods:
        current.operation.instance.providers_of[urn] = providers
    return Outcome(outputs, dependencies, urn)


def _outputs(component: Any, definition: ComponentResource, request: ConstructRequest) -> dict[str, Any]:
    fields = definition.outputs.type.fields
    values = {field.name: getattr(component, field.name, None) for field in fields}
    unset = [field.name for field in fields if values[field.name] is None and field.required]
    if unset and not definition.classic:
        raise ProviderError(f"construct never set the output {', '.join(unset)}; assign it, or make it optional")
    outputs = outgoing(definition.outputs, values, "invalid output", lenient=definition.classic)
    hidden = request.options.additional_secret_outputs
    return {key: pulumi.Output.secret(value) if key in hidden else value for key, value in outputs.items()}


def _register_outputs(current: Session, urn: str, state: Any) -> None:
    request = resource_pb2.RegisterResourceOutputsRequest(urn=urn, outputs=state)
    try:
        current.monitor.connection.stub.RegisterResourceOutputs(request)
    except grpc.RpcError as error:
        raise ProviderError(f"the engine refused its outputs: {error.details()}") from None
