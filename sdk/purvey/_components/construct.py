"""Serves Construct, which validates a component's inputs, runs the author's code and returns the outputs.

purvey registers a `purvey.Component` and its outputs, and makes it the default parent. An ordinary
`pulumi.ComponentResource` registers itself, and the rules of Pulumi's own component host apply to it: any input may be
an Output, an omitted key stays out of its dict, and outputs are not checked.
"""

import asyncio
import functools
import re
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import pulumi
from google.protobuf.empty_pb2 import Empty
from google.protobuf.struct_pb2 import Struct

from purvey._api.context import Context
from purvey._codec.fitting import map_parts
from purvey._codec.renames import current_path, has_renames, mirrored, mirrored_keys, moved, oldest, respelt
from purvey._codec.secrecy import Recogniser, mark_quotations
from purvey._components import handles, internals
from purvey._components.authors import run_author, serve
from purvey._components.incoming import incoming
from purvey._components.monitor import REGISTRATION, Send, intercepting, sources, without_thread
from purvey._components.outgoing import native, outgoing
from purvey._components.session import Session, prepare
from purvey._definitions.model import ComponentResource
from purvey._errors import BadRequest, ProviderError
from purvey._runtime.operation import Operation
from purvey._types.shapes import Shape
from purvey._values import wire
from purvey._values.model import Properties, Value, secret
from purvey._values.paths import parse_urn
from purvey._values.redaction import secret_texts
from purvey._values.walk import entries, has_unknown, lowered
from purvey_proto import provider_pb2 as pb

_INVOKE_SECONDS = 10.0
_CREDENTIAL = re.compile(r"(password|passphrase|secret|token|(private|api|secret|access)_?key)$", re.IGNORECASE)


def construct(operation: Operation, request: pb.ConstructRequest) -> pb.ConstructResponse:
    prepare()  # Reading the definition may load the modules of an SDK.
    definition, inputs = operation.instance.package.component(request.type), operation.decode(request.inputs)
    body = functools.partial(_construct, definition, request, inputs)
    return serve(operation, request, definition.inputs, inputs, body)


async def _construct(
    definition: ComponentResource, request: pb.ConstructRequest, inputs: Properties, session: Session
) -> pb.ConstructResponse:
    if not request.name:
        raise BadRequest("the request gives the component no name")
    shape, ordinary = definition.outputs, definition.classic
    args = incoming(session, definition.inputs, inputs, sources(request.inputDependencies), loose=ordinary)
    # If this process is an explicit provider, the children need it, and the caller's providers may not list it.
    providers = {**({session.package.metadata.name: session.explicit} if session.explicit else {}), **request.providers}
    if ordinary:
        component, attributes = definition.cls.__new__(definition.cls), definition.needs
        code = functools.partial(component.__init__, request.name, args, _options(session, request, request.providers))
    else:
        component, attributes = (
            _register(session, definition, request, providers),
            {"context": Context, **definition.needs},
        )
        has_inputs = definition.inputs.type.origin is not definition.cls
        passed = [args if has_inputs else None] if definition.takes_args else []
        code = functools.partial(component.construct, *passed)

    def publish(_: object) -> dict[str, Any]:
        found = (_ordinary_outputs if ordinary else _outputs)(session.operation, definition, component)
        outputs = outgoing(shape, found, "invalid output", lenient=ordinary)
        hidden = {current_path(shape, (key,))[0] for key in request.additionalSecretOutputs}
        return {key: pulumi.Output.secret(value) if key in hidden else value for key, value in outputs.items()}

    to_register: dict[str, Struct] = {}

    def withhold(send: Send, registration: Any) -> Empty:
        to_register[registration.urn] = registration.outputs
        return Empty()

    # A method's `self` is rebuilt from the registered outputs, and an ordinary class may register only some of them.
    # Hold that registration back, and add the rest.
    with intercepting("RegisterResourceOutputs", withhold) if ordinary and definition.methods else nullcontext():
        parameters = definition.handlers.get("construct", {})
        state, dependencies = await run_author(session, component, attributes, code, parameters, publish)
    urn, values = await component.urn.future(), mirrored(shape, wire.decode(state))
    if has_renames(shape):
        wire.encode(values, state := Struct())
    if definition.methods:
        session.operation.instance.providers_of[urn] = providers
        if session.explicit and not ordinary:
            state[handles.HOME] = session.explicit
    if definition.methods or not ordinary:
        to_register.setdefault(urn, Struct()).MergeFrom(state)
    for owner, outputs in to_register.items():
        await without_thread(session.monitor.register_outputs, owner, outputs)
    unready = [] if session.preview else session.monitor.unready
    if unready and urn not in unready and has_unknown(values) and _is_yaml_program():
        raise ProviderError(
            f"an output has no value, because {parse_urn(unready[0]).name!r} was not deployed. The run stops here, "
            "since a YAML program would deploy whatever takes that output as if the input were left out"
        )
    response = pb.ConstructResponse(urn=urn)
    session.operation.encode(values, response.state)
    for key, urns in mirrored_keys(shape, dependencies).items():
        response.stateDependencies[key].urns.extend(urns)
    return response


def _is_yaml_program() -> bool:
    """No request names the caller's language, but the engine starts a plugin in the program's folder."""
    import yaml

    files = filter(Path.is_file, map(Path, ("Pulumi.yaml", "Pulumi.yml", "Main.yaml")))
    return any((yaml.load(file.read_bytes(), yaml.BaseLoader) or {}).get("resources") for file in files)


def _register(
    session: Session, definition: ComponentResource, request: pb.ConstructRequest, providers: Mapping[str, str]
) -> Any:
    """Makes a `purvey.Component`, which is registered once something needs its URN.

    The registration records the inputs. By then, the children declared so far have shown which of those are secret.
    """
    component, needed, recorded = handles.blank(definition.cls), asyncio.Event(), Future[Any]()
    # Add the component's aliases here, because a caller with an older SDK does not send the newer ones.
    opts = _options(session, request, providers, definition.aliases)

    async def when_needed(dependencies: Any) -> Any:
        await needed.wait()
        await session.work.stalled()
        # More children may follow an invoke. The wait has a limit, because the invoke may be polling for a child.
        while session.monitor.invokes:
            await asyncio.wait([session.monitor.invokes.pop()], timeout=_INVOKE_SECONDS)
            await session.work.stalled()
        return dependencies

    def record(send: Send, registration: Any) -> Any:
        # The runtime is not given the inputs, because it would make an attribute of the component for each.
        wire.encode(_to_record(session, definition, request), registration.object)
        response = send(registration)
        response.object.Clear()
        recorded.set_result(response)
        return response

    def release(result: Any) -> Any:
        needed.set()
        return result

    opts.depends_on = internals.as_output(when_needed(opts.depends_on))
    with intercepting("RegisterResource", record):
        pulumi.ComponentResource.__init__(component, definition.token, request.name, {}, opts)
    vars(component)["urn"] = internals.OnDemand(functools.partial(release, component.urn))
    REGISTRATION.set(functools.partial(release, recorded))
    nested = request.parent and parse_urn(request.parent).type != "pulumi:pulumi:Stack"
    types = f"{request.parent.split('::')[2]}${definition.token}" if nested else definition.token
    session.own(component, f"urn:pulumi:{request.stack}::{request.project}::{types}::{request.name}", providers)
    return component


def _to_record(session: Session, definition: ComponentResource, request: pb.ConstructRequest) -> Properties:
    """The caller's inputs, for the stack to keep.

    An input is secret too if it quotes a secret, which may be one that `construct` has made for a child. But a child
    may be declared after the record is sent. So an input is also secret if the output of the same name holds a secret,
    or if it is an `Input` that is named like a credential.

    A `Renamed` input keeps its oldest name here, since the engine would show a change of name as an update.
    """
    hidden = {name for field in definition.outputs.type.fields if field.shape.holds_secrets for name in field.names}
    hidden.update(request.additionalSecretOutputs)
    shape = definition.inputs
    hidden |= {field.wire for name, field in shape.type.renamed.items() if name in hidden}
    inputs = entries(lowered(session.operation.secrets.admit(shape, moved(shape, wire.decode(request.inputs)))))
    kept = {key: secret(value) if key in hidden else value for key, value in inputs.items() if not key.startswith("__")}
    kept = entries(_credentials_hidden(shape, kept))
    known = Recogniser({*session.operation.secrets.known, *secret_texts(kept)})
    return entries(respelt(shape, {key: mark_quotations(value, known) for key, value in kept.items()}, oldest))


def _credentials_hidden(shape: Shape, value: Value, name: object = "") -> Value:
    if type(value) is str and shape.eventual and _CREDENTIAL.search(str(name)):
        return secret(value)
    return map_parts(shape, value, _credentials_hidden)


def _outputs(operation: Operation, definition: ComponentResource, component: Any) -> dict[str, Any]:
    """The outputs that `construct` has set, by Python name."""
    for name in definition.unpublished:
        operation.warn(
            f"{definition.cls.__name__}.{name} is not an output, so callers and methods do not see it. "
            f"Annotate it as Output[...] to publish it; otherwise call it _{name}, or make it a ClassVar"
        )
    fields = definition.outputs.type.fields
    # An AttributeError from inside a property must not pass for an output that is not set.
    names = [field.name for field in fields if field.name in vars(component) or hasattr(definition.cls, field.name)]
    values = {name: getattr(component, name) for name in names}
    if unset := [field.name for field in fields if values.get(field.name) is None and field.required]:
        raise ProviderError(
            f"construct never set the output {', '.join(unset)}; assign it with `self.{unset[0]} = ...`, "
            "or make it optional by annotating it as `Output[...] | None`"
        )
    return values


def _ordinary_outputs(operation: Operation, definition: ComponentResource, component: Any) -> dict[str, Any]:
    """The same for an ordinary class. Pulumi's host reads no property, so one may raise in a library that works."""
    values = {}
    for name in definition.outputs.type.by_name:
        try:
            values[name] = getattr(component, name)
        except Exception as error:  # A property may refuse to be read when its resource is switched off.
            if hasattr(definition.cls, name):
                operation.warn(f"the output {name} is left out, because reading it raised {error!r}")
    return values


def _options(
    session: Session, request: pb.ConstructRequest, providers: Mapping[str, str], former_tokens: Sequence[str] = ()
) -> pulumi.ResourceOptions:
    def flag(name: Any) -> bool | None:
        return bool(getattr(request, name)) if request.HasField(name) else None

    aliases = [*map(_alias, request.aliases)]
    aliases += [alias for token in former_tokens if (alias := {"type_": token}) not in aliases]
    timeouts = {field.name: value for field, value in request.customTimeouts.ListFields()}
    bound = request.resource_hooks.ListFields()
    hooks: Any = {moment.name: [internals.stub_hook(moment.name, name) for name in names] for moment, names in bound}
    return pulumi.ResourceOptions(
        parent=internals.dependency(request.parent) if request.parent else None,
        depends_on=[internals.dependency(urn) for urn in request.dependencies],
        providers={package: internals.provider(reference) for package, reference in providers.items()},
        aliases=[alias if isinstance(alias, str) else pulumi.Alias(**alias) for alias in aliases],
        protect=flag("protect"),
        retain_on_delete=flag("retainOnDelete"),
        delete_before_replace=flag("deleteBeforeReplace"),
        deleted_with=internals.dependency(request.deletedWith) if request.deletedWith else None,
        replace_with=[internals.dependency(urn) for urn in request.replace_with],
        replacement_trigger=native(wire.decode_value(request.replacement_trigger, session.operation.secrets.learn)),
        ignore_changes=list(request.ignoreChanges),
        replace_on_changes=list(request.replaceOnChanges),
        additional_secret_outputs=list(request.additionalSecretOutputs),
        custom_timeouts=pulumi.CustomTimeouts(**timeouts) if timeouts else None,
        hooks=pulumi.ResourceHookBinding(**hooks),
    )


def _alias(alias: pb.Alias) -> str | dict[str, Any]:
    """A URN, or the arguments of a `pulumi.Alias`."""
    if alias.WhichOneof("alias") == "urn":
        return alias.urn
    spec = alias.spec
    given = {
        "name": spec.name,
        "type_": spec.type,
        "stack": spec.stack,
        "project": spec.project,
        "parent": spec.parentUrn,
    }
    return {key: value for key, value in given.items() if value} | ({"parent": None} if spec.noParent else {})
