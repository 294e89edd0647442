"""`.new`: declares one of the provider's own resources or components, with no generated SDK."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pulumi

from purvey._codec.structure import part
from purvey._components import handles, session
from purvey._components.monitor import Registered
from purvey._components.outgoing import passed
from purvey._definitions.model import ComponentResource, CustomResource
from purvey._types.names import suggestion
from purvey._types.shapes import Array, Record, Shape
from purvey._values import paths


def declare(cls: type, name: str, opts: pulumi.ResourceOptions | None, inputs: dict[str, Any]) -> Any:
    current = session.current(f"{cls.__name__}.new()")
    definition = current.package.by_class.get(cls)
    if definition is None:
        raise TypeError(f"{cls.__name__} is not registered with the provider {current.package.metadata.name}")
    props = passed(definition.inputs, inputs, f"{cls.__name__}.new({name!r})")

    opts = copy.copy(opts) if opts else pulumi.ResourceOptions()
    # Generated SDKs turn a resource's former tokens into aliases, and so must we.
    opts.aliases = [*(opts.aliases or ()), *(pulumi.Alias(type_=token) for token in definition.aliases)]
    # They also let options name a property as Python does.
    opts.ignore_changes = [_wire_path(definition.inputs, path) for path in opts.ignore_changes or ()]
    opts.replace_on_changes = [_wire_path(definition.inputs, path) for path in opts.replace_on_changes or ()]
    opts.additional_secret_outputs = [_wire_output(definition, key) for key in opts.additional_secret_outputs or ()]

    providers, parent = _named_providers(opts), opts.parent or current.owner
    if current.package.metadata.name not in providers and not (parent and parent.get_provider(definition.token)):
        opts.providers = providers  # `provider` may have held one of another package, for a component's children.
        # Where this process does not know the component's providers, the engine does.
        opts.provider = current.own_provider() if current.monitor.providers is not None else None
        opts.version = opts.version or (None if opts.provider else current.own_version)

    handle = handles.blank(definition)
    current.monitor.expected.add((definition.token, name))
    if isinstance(definition, CustomResource):
        pulumi.CustomResource.__init__(handle, definition.token, name, props, opts)
    else:
        pulumi.ComponentResource.__init__(handle, definition.token, name, props, opts, remote=True)
    # The runtime has put an Output under each input's wire name. Ours are typed, and go by Python names.
    for key in props.keys() - {"id", "urn"}:
        vars(handle).pop(key, None)

    async def fetch() -> Registered:
        urn = await handle.urn.future()
        found = current.monitor.registered.get(urn)
        if found is None:  # It was looked up through the `id` or `urn` option.
            return await handles.recorded(current, urn, definition)
        return replace(found, settled=found.settled and handles.is_settled(current, definition, found.values))

    handles.attach(handle, definition, handles.Source(current, fetch, handle))
    return handle


def _named_providers(opts: pulumi.ResourceOptions) -> dict[str, pulumi.ProviderResource]:
    listed = opts.providers.values() if isinstance(opts.providers, Mapping) else opts.providers or ()
    return {provider.package: provider for provider in (opts.provider, *listed) if provider is not None}


def _wire_path(shape: Shape, path: str) -> str:
    written, renamed = "", False
    for step in paths.parse(path):
        field = shape.type.by_name.get(str(step)) if isinstance(shape, Record) else None
        key = field.wire if field else step
        renamed |= key != step
        written += "[*]" if key == paths.WILDCARD else paths.render(("_", key)).removeprefix("_")
        shape = part(shape, 0 if key == paths.WILDCARD and isinstance(shape, Array) else key)
    return written.removeprefix(".") if renamed else path


def _wire_output(definition: CustomResource | ComponentResource, name: str) -> str:
    """The engine would only warn of a misspelt one, and store the value in clear."""
    state = definition.outputs.type
    field = state.by_name.get(name) or state.by_wire.get(name)
    if field is None:
        raise TypeError(f"{definition.cls.__name__} has no output {name!r} to hide{suggestion(name, state.by_name)}")
    return field.wire
