"""Serves Construct, which validates a component's inputs, runs the author's code and returns the outputs."""

import functools
from typing import Any

import pulumi
from google.protobuf.struct_pb2 import Struct

from purvey._codec.renames import current_path, has_renames, mirrored, mirrored_keys
from purvey._components.authors import ComponentContext, run_author, serve, supply
from purvey._components.incoming import incoming
from purvey._components.kinds import kind_of
from purvey._components.monitor import Outcome, sources
from purvey._components.outgoing import outgoing
from purvey._components.session import Session, prepare
from purvey._definitions.model import ComponentResource
from purvey._errors import BadRequest
from purvey._runtime.operation import Operation
from purvey._values import wire
from purvey._values.model import Properties
from purvey_proto import provider_pb2 as pb


def construct(operation: Operation, request: pb.ConstructRequest) -> Outcome:
    prepare()  # Reading the definition may load the modules of an SDK.
    package, inputs = operation.instance.package, operation.decode(request.inputs)
    definition = package.component(request.type)
    body = functools.partial(_construct, definition, request, inputs)
    return serve(operation, request, definition.inputs, inputs, body)


async def _construct(
    definition: ComponentResource, request: pb.ConstructRequest, inputs: Properties, session: Session
) -> Outcome:
    if not request.name:
        raise BadRequest("the request gives the component no name")
    kind = kind_of(definition)
    args = incoming(session, definition.inputs, inputs, sources(request.inputDependencies), loose=kind.loose)
    # If this process is an explicit provider, the children need it, and the caller's providers may not list it.
    home = session.itself.explicit
    providers = {**({session.package.metadata.name: home} if home else {}), **request.providers}
    component, code = await kind.begin(session, request, providers, args)

    context = ComponentContext(session.operation, preview=session.preview)
    context.name = request.name
    vars(component).update(await supply(session, {**kind.given, **definition.needs}, context))
    supplied = await supply(session, definition.handlers.get("construct", {}), context)

    def publish(_: object) -> dict[str, Any]:
        outputs = outgoing(definition.outputs, kind.outputs(session, component), "invalid output", lenient=kind.loose)
        hidden = {current_path(definition.outputs, (key,))[0] for key in request.additionalSecretOutputs}
        return {key: pulumi.Output.secret(value) if key in hidden else value for key, value in outputs.items()}

    state, dependencies = await run_author(session, functools.partial(code, **supplied), publish)
    values = mirrored(definition.outputs, wire.decode(state))
    if has_renames(definition.outputs):
        wire.encode(values, state := Struct())
    outcome = Outcome(values, mirrored_keys(definition.outputs, dependencies), await component.urn.future())
    await kind.end(session, outcome.urn, state)
    if definition.methods:
        session.operation.instance.providers_of[outcome.urn] = providers
    return outcome
