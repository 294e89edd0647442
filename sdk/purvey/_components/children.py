"""`.new`: declares one of the provider's own resources or components, with no generated SDK."""

import copy
from dataclasses import replace
from typing import Any

import pulumi

from purvey._components import handles, session
from purvey._components.monitor import Registered
from purvey._components.outgoing import passed
from purvey._definitions.model import CustomResource


def declare(cls: type, name: str, opts: pulumi.ResourceOptions | None, inputs: dict[str, Any]) -> Any:
    current = session.current(f"{cls.__name__}.new()")
    definition = current.package.by_class.get(cls)
    if definition is None:
        raise TypeError(f"{cls.__name__} is not registered with the provider {current.package.metadata.name}")
    props = passed(definition.inputs, inputs, f"{cls.__name__}.new({name!r})")

    opts = copy.copy(opts) if opts else pulumi.ResourceOptions()
    # Generated SDKs turn a resource's former tokens into aliases, and so must we.
    opts.aliases = [*(opts.aliases or ()), *(pulumi.Alias(type_=token) for token in definition.aliases)]
    if not _has_provider(opts, opts.parent or current.owner, definition.token):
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


def _has_provider(opts: pulumi.ResourceOptions, parent: pulumi.Resource | None, token: str) -> bool:
    package = token.partition(":")[0]
    listed = opts.providers.values() if isinstance(opts.providers, dict) else opts.providers or ()
    named = [provider for provider in (opts.provider, *listed) if provider is not None]
    return any(getattr(provider, "package", None) == package for provider in named) or bool(
        parent and parent.get_provider(token)
    )
