"""Write Pulumi providers as typed Python classes."""

from purvey._server import collector as _collector
from purvey._server import stdout as _stdout

if _stdout.is_plugin():
    _stdout.reserve()
    _collector.starting()

from typing import TYPE_CHECKING as _TYPE_CHECKING

from purvey._api.context import Context
from purvey._api.method import method
from purvey._api.model import Model
from purvey._api.resource import Diff, Migration, Resource
from purvey._definitions.router import Router
from purvey._errors import DefinitionError, InputError, ProviderError
from purvey._provider import Provider
from purvey._types.markers import (
    AutoName,
    Compare,
    Computed,
    DependsOn,
    Env,
    Input,
    Replace,
    ReplaceOnChanges,
    Secret,
    Stable,
    Unreadable,
)
from purvey._types.references import Reference
from purvey._values.assets import Archive, Asset

if _TYPE_CHECKING:
    from purvey._components.component import Component
else:

    def __getattr__(name: str) -> type:
        # `pulumi` is slow to import, and only components need it.
        if name != "Component":
            raise AttributeError(f"module 'purvey' has no attribute {name!r}")
        from purvey._components.component import Component

        return Component


__all__ = [
    "Archive",
    "Asset",
    "AutoName",
    "Compare",
    "Component",
    "Computed",
    "Context",
    "DefinitionError",
    "DependsOn",
    "Diff",
    "Env",
    "Input",
    "InputError",
    "Migration",
    "Model",
    "Provider",
    "ProviderError",
    "Reference",
    "Replace",
    "ReplaceOnChanges",
    "Resource",
    "Router",
    "Secret",
    "Stable",
    "Unreadable",
    "method",
]
