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
    # `X as X` tells a type checker that the name is public.
    from purvey._api.bases import Diff as Diff
    from purvey._api.bases import Migration as Migration
    from purvey._api.bases import Resource as Resource
    from purvey._api.context import Context as Context
    from purvey._api.context import current_context as current_context
    from purvey._api.model import Model as Model
    from purvey._components.component import Component as Component
    from purvey._components.lifting import lift as lift
    from purvey._components.outgoing import to_input as to_input
    from purvey._definitions.router import Router as Router
    from purvey._definitions.router import method as method
    from purvey._errors import DefinitionError as DefinitionError
    from purvey._errors import InputError as InputError
    from purvey._errors import NotFound as NotFound
    from purvey._errors import ProviderError as ProviderError
    from purvey._errors import RetryLater as RetryLater
    from purvey._provider import Parameterized as Parameterized
    from purvey._provider import Provider as Provider
    from purvey._types.markers import AutoName as AutoName
    from purvey._types.markers import Compare as Compare
    from purvey._types.markers import Computed as Computed
    from purvey._types.markers import DependsOn as DependsOn
    from purvey._types.markers import Enforced as Enforced
    from purvey._types.markers import Env as Env
    from purvey._types.markers import Input as Input
    from purvey._types.markers import Key as Key
    from purvey._types.markers import Private as Private
    from purvey._types.markers import Published as Published
    from purvey._types.markers import RecordOnly as RecordOnly
    from purvey._types.markers import Reference as Reference
    from purvey._types.markers import Remote as Remote
    from purvey._types.markers import Renamed as Renamed
    from purvey._types.markers import Replace as Replace
    from purvey._types.markers import ReplaceOnChanges as ReplaceOnChanges
    from purvey._types.markers import Secret as Secret
    from purvey._types.markers import Stable as Stable
    from purvey._types.markers import Unreadable as Unreadable
    from purvey._values.model import Archive as Archive
    from purvey._values.model import Asset as Asset
else:
    _HOMES = {
        "_api.bases": "Diff Migration Resource",
        "_api.context": "Context current_context",
        "_api.model": "Model",
        "_components.component": "Component",
        "_components.lifting": "lift",
        "_components.outgoing": "to_input",
        "_definitions.router": "Router method",
        "_errors": "DefinitionError InputError NotFound ProviderError RetryLater",
        "_provider": "Parameterized Provider",
        "_types.markers": (
            "AutoName Compare Computed DependsOn Enforced Env Input Key Private Published "
            "RecordOnly Reference Remote Renamed Replace ReplaceOnChanges Secret Stable Unreadable"
        ),
        "_values.model": "Archive Asset",
    }
    __all__ = sorted(" ".join(_HOMES.values()).split())

    def __getattr__(name: str) -> object:
        # Each name is imported at its first use, to keep `import purvey` fast. Only components need the slow `pulumi`
        # package, and pytest imports purvey in every run.
        for home, names in _HOMES.items():
            if name in names.split():
                return globals().setdefault(name, getattr(_import_module(f"purvey.{home}"), name))
        raise AttributeError(f"module 'purvey' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
