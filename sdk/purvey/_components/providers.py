"""Decides which provider serves the resources and calls that a component declares."""

import re
from collections.abc import Mapping
from typing import Any

import pulumi
from pulumi.runtime.proto import resource_pb2

from purvey._components import internals
from purvey._components.monitor import Send, intercept
from purvey._components.sharing import Share, is_shared
from purvey._errors import ProviderError
from purvey._runtime.instance import Instance
from purvey._values.model import UNKNOWN_TEXT
from purvey._values.paths import parse_urn

HOME = "__constructedBy"
"""The hidden output in which a component with methods records the explicit provider that constructed it."""

_DEFAULT = re.compile(r"default(_\d.*)?")


class Itself:
    """The ways in which a child's options can name the provider instance that this process serves."""

    def __init__(self, instance: Instance) -> None:
        settings = instance.settings
        name = parse_urn(settings.urn).name if settings.urn else ""
        self.reference = f"{settings.urn}::{settings.id or UNKNOWN_TEXT}" if settings.urn else None
        """`<urn>::<id>`, or None if the engine has not said which instance this is."""
        self.explicit = None if _DEFAULT.fullmatch(name) else self.reference
        """The same reference for an explicit provider, and None for a default provider."""
        self.version = None if name == "default" else instance.package.metadata.version
        """For a default provider, the `version` option that makes the engine pick this same instance for a child."""


def as_resources(references: Mapping[str, str] | None) -> dict[str, pulumi.ProviderResource]:
    return {package: internals.provider(reference) for package, reference in (references or {}).items()}


def inherit(share: Share, info: Any) -> None:
    """Makes invokes and lookups that name no provider use the component's providers, as children do.

    `info` holds the engine's features.
    """
    owner, providers = share.urn, share.providers
    by_parent = info and resource_pb2.RESOURCE_MONITOR_FEATURE_INVOKE_PARENT in info.supportedFeatures

    def provider_for(token: str, action: str) -> str:
        if providers is None:
            raise ProviderError(
                f"cannot tell which provider should {action} {token}: another process constructed this component, and "
                "the engine would fall back on the default one. Name the provider in the call's options"
            )
        return providers.get(token.partition(":")[0], "")

    def invoke(request: Any, send: Send) -> Any:
        if not request.provider and not request.tok.startswith("pulumi:"):
            if providers is None and by_parent:
                request.parent = owner
            else:
                request.provider = provider_for(request.tok, "invoke")
        return send(request)

    def look_up(request: Any, send: Send) -> Any:
        if not request.provider and not request.type.startswith("pulumi:"):
            request.provider = provider_for(request.type, "look up a")
        return send(request)

    def note(request: Any, send: Send) -> Any:
        package = (getattr(request, "tok", "") or request.type).partition(":")[0]
        if is_shared() and providers is not None and request.provider == providers.get(package, ""):
            share.lent[package] = request.provider
        return send(request)

    # The interceptor that is added first runs last, so `note` sees the provider that the others have chosen.
    for method in ("Invoke", "ReadResource", "RegisterResource"):
        intercept(method, note)
    intercept("Invoke", invoke)
    intercept("ReadResource", look_up)
    intercept("ExistsResource", look_up)
