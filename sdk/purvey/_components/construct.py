"""Construct: registers a component, runs the author's code, and registers its outputs."""

import asyncio
from collections.abc import Mapping
from typing import Any

import grpc
import pulumi
from pulumi.runtime.proto import resource_pb2

from purvey._components import handles, internals, session
from purvey._components.authors import run_author
from purvey._components.incoming import incoming
from purvey._components.options import resource_options
from purvey._components.outgoing import outgoing
from purvey._components.session import Session
from purvey._components.supplying import ComponentContext, supply
from purvey._definitions.model import ComponentResource
from purvey._errors import ProviderError
from purvey._operations.requests import ConstructRequest, Outcome
from purvey._runtime.operation import Operation
from purvey._values import urns, wire


def construct(operation: Operation, request: ConstructRequest) -> Outcome:
    package = operation.instance.package
    definition = package.components.get(request.type)
    if definition is None:
        raise package.unknown("component", request.type, package.components)
    return session.run(operation, request.deployment, lambda current: _construct(current, definition, request))


async def _construct(current: Session, definition: ComponentResource, request: ConstructRequest) -> Outcome:
    args = incoming(current, definition.inputs, request.inputs, request.dependencies, classic=definition.classic)
    providers = _providers(current, request.options.providers)
    opts = resource_options(request.options, request.options.providers if definition.classic else providers)
    context = ComponentContext(current.operation, preview=current.preview)
    context.name = request.name

    if definition.classic:
        component = definition.cls.__new__(definition.cls)
        vars(component).update(supply(current, definition.needs, context))
        await run_author(
            current, definition.inputs, request.inputs, lambda: component.__init__(request.name, args, opts)
        )
        urn = await component.urn.future()
    else:
        component = handles.blank(definition)
        pulumi.ComponentResource.__init__(component, definition.token, request.name, {}, opts)
        urn = context.urn = await component.urn.future()
        current.own(component, urn, providers)
        vars(component).update(supply(current, definition.needs, context), context=context)
        extra = supply(current, definition.handlers["construct"], context)
        passed = [args if definition.inputs.type.origin is not definition.cls else None] * definition.takes_args
        await run_author(current, definition.inputs, request.inputs, lambda: component.construct(*passed, **extra))

    state, dependencies = await internals.serialize(_outputs(component, definition, request))
    if not definition.classic:
        await asyncio.to_thread(_register_outputs, current, urn, state)
    if definition.methods:
        current.operation.instance.providers_of[urn] = providers
    return Outcome(wire.decode(state), dependencies, urn)


def _providers(current: Session, given: Mapping[str, str]) -> Mapping[str, str]:
    """The caller's providers, which may lack the explicit one that this process is."""
    settings = current.operation.instance.settings
    if not settings.urn or urns.parse(settings.urn).name.partition("_")[0] == "default":
        return given
    return {current.package.metadata.name: f"{settings.urn}::{settings.id or wire.UNKNOWN_TEXT}", **given}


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
    try:
        current.monitor.RegisterResourceOutputs(resource_pb2.RegisterResourceOutputsRequest(urn=urn, outputs=state))
    except grpc.RpcError as error:
        raise ProviderError(f"the engine refused its outputs: {error.details()}") from None
