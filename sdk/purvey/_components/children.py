"""Implements `.new`, which declares one of the provider's own resources or components without a generated SDK."""

import copy
from collections.abc import Mapping
from typing import Any

import pulumi
from pulumi.runtime.proto import resource_pb2

from purvey._codec.renames import moved
from purvey._codec.structure import part
from purvey._components import handles, internals, session, written
from purvey._components.handles import Registered
from purvey._components.monitor import Send, intercepting, sources
from purvey._components.outgoing import passed
from purvey._definitions.model import ComponentResource, CustomResource
from purvey._types.names import suggestion
from purvey._types.shapes import Array, Record, Shape
from purvey._values import paths, wire


def declare(
    current: session.Session,
    cls: type,
    name: str,
    args: Any,
    opts: pulumi.ResourceOptions | None,
    inputs: dict[str, Any],
) -> Any:
    """Registers a child and returns its handle. Its inputs are the model `args`, or else the keywords in `inputs`."""
    if not isinstance(name, str):
        raise TypeError(
            f"{cls.__name__}.new takes the child's name first, as a str, but got {type(name).__name__}; "
            f'write {cls.__name__}.new("name", ...). A name cannot be an Output'
        )
    callee = f"{cls.__name__}.new({name!r})"
    if opts and not isinstance(opts, pulumi.ResourceOptions):
        raise TypeError(f"{callee} got {type(opts).__name__} as opts; pass opts=pulumi.ResourceOptions(...)")
    definition = current.package.by_class.get(cls)
    if definition is None:
        raise TypeError(
            f"{cls.__name__} is not registered with the provider {current.package.metadata.name}; "
            "decorate its class with @provider.resource or @provider.component, or include its router"
        )
    if args is not None and inputs:
        raise TypeError(f"{callee} takes its inputs as one {definition.inputs.type.name} or as keywords, not as both")
    given = written.as_written(definition.inputs, inputs if args is None else args, keywords=args is None)
    props = passed(definition.inputs, given, callee)

    opts = copy.copy(opts) if opts else pulumi.ResourceOptions()
    # Generated SDKs turn a resource's former tokens into aliases, and so must we.
    opts.aliases = [*(opts.aliases or ()), *(pulumi.Alias(type_=token) for token in definition.aliases)]
    # Generated SDKs also accept Python names for properties in these options.
    opts.ignore_changes = [_wire_path(definition.inputs, path) for path in opts.ignore_changes or ()]
    opts.replace_on_changes = [_wire_path(definition.inputs, path) for path in opts.replace_on_changes or ()]
    opts.additional_secret_outputs = [
        name for key in opts.additional_secret_outputs or () for name in _wire_output(definition, key)
    ]

    providers, parent = _named_providers(opts), opts.parent or current.owner
    if current.package.metadata.name not in providers and not (parent and parent.get_provider(definition.token)):
        # `opts.provider` is overwritten below. It may hold another package's provider, meant for a component's
        # children, so keep that provider in `opts.providers`.
        opts.providers = providers
        # If this process does not know the component's providers, name none, and the engine picks the right one.
        itself = current.itself
        opts.provider = internals.provider(itself.reference) if itself.reference and current.knows_providers else None
        opts.version = opts.version or (None if opts.provider else itself.version)

    handle, replies = handles.blank_handle(definition), []

    def read_reply(request: Any, send: Send) -> Any:
        response = send(request)
        # A transformation may declare other resources, whose replies come through here too.
        if (request.type, request.name) == (definition.token, name):
            replies.append(_registered(current, definition, response))
            # Hide the outputs from Pulumi's runtime, which would fail on an empty asset and look up every reference.
            response.object.Clear()
        return response

    custom = isinstance(definition, CustomResource)
    with intercepting("RegisterResource", read_reply):
        if custom:
            pulumi.CustomResource.__init__(handle, definition.token, name, props, opts)
        else:
            pulumi.ComponentResource.__init__(handle, definition.token, name, props, opts, remote=True)
    # The runtime has set an Output under each input's schema name. Remove those, since a handle has typed Outputs under
    # Python names.
    for key in props.keys() - ({"id", "urn"} if custom else {"urn"}):
        vars(handle).pop(key, None)

    async def fetch() -> Registered:
        urn = await handle.urn.future()
        # With the `id` or `urn` option the child was looked up instead of registered, so there is no reply.
        return replies[0] if replies else await handles.recorded(urn, definition)

    handles.attach(handle, definition, handles.Source(fetch, handle))
    return handle


def _registered(current: session.Session, definition: CustomResource | ComponentResource, response: Any) -> Registered:
    values = moved(definition.outputs, wire.decode(response.object))
    made = response.result == resource_pb2.Result.SUCCESS and not response.unknown
    settled = made and handles.is_settled(current, definition, values)
    return Registered(values, sources(response.propertyDependencies), settled)


def _named_providers(opts: pulumi.ResourceOptions) -> dict[str, pulumi.ProviderResource]:
    listed = opts.providers.values() if isinstance(opts.providers, Mapping) else opts.providers or ()
    return {provider.package: provider for provider in (opts.provider, *listed) if provider is not None}


def _wire_path(shape: Shape, path: str) -> str:
    """Replaces the Python names in a property path with schema names. A path without any is returned as written."""
    spelt, renamed = "", False
    for step in paths.parse(path):
        field = shape.type.by_name.get(str(step)) if isinstance(shape, Record) else None
        key = field.wire if field else step
        renamed |= key != step
        spelt += "[*]" if key == paths.WILDCARD else paths.render(("_", key)).removeprefix("_")
        shape = part(shape, 0 if key == paths.WILDCARD and isinstance(shape, Array) else key)
    return spelt.removeprefix(".") if renamed else path


def _wire_output(definition: CustomResource | ComponentResource, name: str) -> tuple[str, ...]:
    """The schema names of an output that `additional_secret_outputs` lists.

    An unknown name raises TypeError. The engine would only warn, and would store the intended output in clear.
    """
    state = definition.outputs.type
    field = state.by_name.get(name) or state.by_wire.get(name)
    if field is None:
        raise TypeError(
            f"{definition.cls.__name__} has no output {name!r} to hide with additional_secret_outputs"
            + suggestion(name, state.by_name)
        )
    return field.names
