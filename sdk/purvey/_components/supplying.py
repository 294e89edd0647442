"""Supplies a component with its context, config and clients, without giving it secret config as a plain value."""

import functools
from typing import Any

import pulumi

from purvey._codec import instances
from purvey._codec.secrecy import MIN_RECOGNISED_LENGTH
from purvey._components import internals, lifting
from purvey._components.incoming import copies
from purvey._components.session import Session
from purvey._definitions.model import Needs
from purvey._runtime.context import LiveContext
from purvey._runtime.instance import Settings
from purvey._types.names import suggestion
from purvey._types.shapes import Field
from purvey._values.walk import has_secret


class ComponentContext(LiveContext):
    def secret(self, field: str) -> pulumi.Output[Any]:
        instance = self._operation.instance
        fields = instance.package.config.shape.type.by_name if instance.package.config else {}
        if field not in fields:
            raise ValueError(f"the provider's config has no field {field!r}{suggestion(field, fields)}")
        value = instances.get(instance.config(), fields[field])
        shape = fields[field].shape
        output = internals.output(value.get_secret_value() if shape.box and value else value, secret=True)
        return lifting.arrived(output, shape)


async def supply(session: Session, needs: Needs, context: ComponentContext) -> dict[str, Any]:
    supplied = await session.clients.supply(needs, context)
    config, settings = session.package.config, session.operation.instance.settings
    for name, key in needs.items():
        if config and key is config.cls:
            hidden = frozenset(field.name for field in config.shape.type.fields if _is_secret(field, settings))
            supplied[name] = _without(supplied[name], hidden) if hidden else supplied[name]
    return supplied


def _is_secret(field: Field, settings: Settings) -> bool:
    """Whether a config field was given as a secret, or a validator copied a secret into it."""
    given = settings.values.get(field.wire)
    if has_secret(given):
        return True
    hidden = {text for text in settings.secrets if len(text) >= MIN_RECOGNISED_LENGTH}
    return bool(hidden) and copies(field.shape, given, instances.get(settings.config, field), hidden)


class SecretConfigError(Exception):
    """Raised when a component reads secret config. It is not a ProviderError, so the author's line is shown."""

    def __init__(self, name: str) -> None:
        super().__init__(
            f"the config field {name!r} is secret, and a child given its bare value would store it in clear; "
            f'use self.context.secret("{name}")'
        )


def _without(config: Any, hidden: frozenset[str]) -> Any:
    """A copy of the config that raises SecretConfigError when one of the `hidden` fields is read."""
    if isinstance(config, dict):
        return _GuardedDict({key: value for key, value in config.items() if key not in hidden}, hidden)
    guarded = instances.replaced(config, dict.fromkeys(hidden))
    object.__setattr__(guarded, "__class__", _guarded_class(config.__class__, hidden))
    return guarded


@functools.cache
def _guarded_class(cls: Any, hidden: frozenset[str]) -> type:
    def get(self: Any, name: str) -> Any:
        if name in hidden:
            raise SecretConfigError(name)
        return cls.__getattribute__(self, name)

    namespace = {"__getattribute__": get, "__slots__": (), "__module__": cls.__module__}
    if not hasattr(cls, "model_fields"):
        namespace["__repr__"] = lambda self: f"{cls.__name__}(...)"
    guarded: type = type(cls)(cls.__name__, (cls,), namespace)
    return guarded


class _GuardedDict(dict[str, Any]):
    def __init__(self, values: dict[str, Any], hidden: frozenset[str]) -> None:
        super().__init__(values)
        self._hidden = hidden

    def __missing__(self, key: str) -> Any:
        raise SecretConfigError(key) if key in self._hidden else KeyError(key)

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self._hidden else super().get(key, default)
