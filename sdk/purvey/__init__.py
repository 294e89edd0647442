"""purvey lets you write Pulumi providers as typed Python classes.

Start with `Provider`. Its decorators, which it inherits from `Router`, register your `Resource` classes, your
`Component` classes and your functions. You describe their inputs and outputs with `Model` classes.

The examples in this reference leave out their imports. They also leave out the line
`provider = Provider("acme", version="1.0.0")`.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from purvey._components import early as _early
from purvey._server import launch as _launch

# The engine reads a plugin's port from the first line of its stdout, so no later import may print there.
if _launch.by_engine():
    _launch.begin()
_early.begin()

if _TYPE_CHECKING:
    from purvey._api.bases import Diff, Migration, Parameterized, Resource
    from purvey._api.context import Context, current_context
    from purvey._api.model import Model
    from purvey._components.component import Component
    from purvey._components.lifting import lift
    from purvey._components.outgoing import to_input
    from purvey._definitions.router import Router, method
    from purvey._errors import DefinitionError, InputError, NotFound, ProviderError, RetryLater
    from purvey._provider import Provider
    from purvey._types.markers import (
        AutoName,
        Compare,
        Computed,
        DependsOn,
        Enforced,
        Env,
        Input,
        Key,
        Private,
        Published,
        RecordOnly,
        Reference,
        Remote,
        Renamed,
        Replace,
        ReplaceOnChanges,
        Secret,
        Stable,
        Unreadable,
    )
    from purvey._values.model import Archive, Asset
else:
    _HOMES = {
        "_api.context": "Context current_context",
        "_api.model": "Model",
        "_api.bases": "Diff Migration Parameterized Resource",
        "_components.component": "Component",
        "_components.lifting": "lift",
        "_components.outgoing": "to_input",
        "_definitions.router": "Router method",
        "_errors": "DefinitionError InputError NotFound ProviderError RetryLater",
        "_provider": "Provider",
        "_values.model": "Archive Asset",
    }

    def __getattr__(name: str) -> object:
        # Each name is imported at its first use, to keep `import purvey` fast. Only components need the slow `pulumi`
        # package, and pytest imports purvey in every run.
        if name not in __all__:
            raise AttributeError(f"module 'purvey' has no attribute {name!r}")
        home = next((module for module, names in _HOMES.items() if name in names.split()), "_types.markers")
        return globals().setdefault(name, getattr(_import_module(f"purvey.{home}"), name))

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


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
    "Enforced",
    "Env",
    "Input",
    "InputError",
    "Key",
    "Migration",
    "Model",
    "NotFound",
    "Parameterized",
    "Private",
    "Provider",
    "ProviderError",
    "Published",
    "RecordOnly",
    "Reference",
    "Remote",
    "Renamed",
    "Replace",
    "ReplaceOnChanges",
    "Resource",
    "RetryLater",
    "Router",
    "Secret",
    "Stable",
    "Unreadable",
    "current_context",
    "lift",
    "method",
    "to_input",
]
