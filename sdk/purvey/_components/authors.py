"""Holds the steps that Construct and Call share: supplying the author's code, running it, and reporting its errors."""

import asyncio
import functools
import inspect
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

import pulumi
from google.protobuf import struct_pb2

from purvey import _bridge
from purvey._codec.fitting import at
from purvey._codec.load import field_value, with_changes
from purvey._codec.secrecy import MIN_RECOGNISED_LENGTH
from purvey._components import children, internals, lifting, monitor
from purvey._components.incoming import copies
from purvey._components.monitor import Request
from purvey._components.session import Session
from purvey._definitions.model import Needs
from purvey._errors import BadRequest, Failure, InputError, InvalidInputs, ProviderError, suggestion
from purvey._operations import arguments
from purvey._runtime import tracing
from purvey._runtime.instance import Settings
from purvey._runtime.operation import LiveContext, Operation
from purvey._types.shapes import Field, Record
from purvey._values import paths
from purvey._values.model import UNKNOWN, Properties, ResourceValue
from purvey._values.walk import has_secret, specials

T = TypeVar("T")


def serve(
    operation: Operation,
    request: Request,
    shape: Record,
    given: Properties,
    body: Callable[[Session], Coroutine[Any, Any, T]],
) -> T:
    """Runs a Construct or a Call. If the author's code refuses an input in `given`, this raises InvalidInputs."""
    summary = ""
    try:
        return Session(operation, request).run(body, children.declare)
    except InvalidInputs as error:
        raise _printable(error, given) from None
    except InputError as error:
        blamed = [error]
    except pulumi.InputPropertyError as error:
        blamed = [InputError(error.property_path, error.reason)]
    except pulumi.InputPropertiesError as error:
        blamed = [InputError(found["property_path"], found["reason"]) for found in error.errors or ()]
        summary = error.message
    except ValueError as error:
        if said := internals.refused_value(error):
            advice = "another package's SDK takes only dicts, lists and scalars, so pass purvey.to_input(value) instead"
            raise ProviderError(f"{said}; {advice}") from None
        raise
    values = operation.secrets.admit(shape, given)
    failures = [_failure(operation, shape, values, error) for error in blamed]
    raise _printable(InvalidInputs(failures, operation.secrets.mask(summary)), given)


def _failure(operation: Operation, shape: Record, values: Properties, error: InputError) -> Failure:
    """Converts an InputError into a Failure.

    The Failure names the field as the author spelt it, with two exceptions. An input's Python name becomes its schema
    name. The path is left out if the engine would otherwise print a value that must stay hidden.
    """
    try:
        [failure] = arguments.blame(operation, shape, error, values).failures
    except BadRequest:  # The field is not a property path.
        return Failure("", operation.secrets.mask(str(error)))
    as_spelt = failure.path and error.field not in shape.type.by_name
    return Failure(error.field, failure.reason) if as_spelt else failure


def _printable(error: InvalidInputs, given: Properties) -> InvalidInputs:
    """Moves a failure's path into its reason wherever the engine could not print the value at that path.

    The engine prints the value that a failure names, and panics if the value holds an unknown or a resource.
    """

    def safe(failure: Failure) -> Failure:
        value = at(given, paths.parse(failure.path))
        panics = any(item is UNKNOWN or type(item) is ResourceValue for item in specials(value))
        return Failure("", str(failure)) if panics else failure

    return InvalidInputs(list(map(safe, error.failures)), error.summary)


async def run_author(
    session: Session,
    component: pulumi.Resource,
    attributes: Needs,
    code: Callable[..., Any],
    parameters: Needs,
    publish: Callable[[Any], dict[str, Any]],
) -> tuple[struct_pb2.Struct, dict[str, list[str]]]:
    """Supplies `component` and `code` with what they ask for, runs `code`, and waits for all that it declares.

    Returns what `publish` makes of the result, serialized, and the URNs that each value depends on.
    """
    context = _ComponentContext(session.operation, preview=session.preview)
    context.name = getattr(session.request, "name", context.name)
    for name, value in (await _supply(session, attributes, context)).items():
        vars(component).setdefault(name, value)
    supplied = await _supply(session, parameters, context)
    _bridge.MODEL_INITIALISER.set(children.initialise)
    with tracing.handler(code):
        try:
            result = code(**supplied)
            result = await result if inspect.iscoroutine(result) else result
            await component.urn.future()  # A component that has no children is registered only now.
            # An `apply` may still assign an output, so the outputs are read only after all work has finished.
            await session.work.finished()
            serialized = await internals.serialize(publish(result))
            await session.work.finished()
            monitor.refuse_text("an output", serialized[0])
            return serialized
        except asyncio.CancelledError as cancelled:
            vars(cancelled).update(span_label=type(session.work.failure or cancelled).__name__)
            raise


class _ComponentContext(LiveContext):
    def secret(self, field: str) -> pulumi.Output[Any]:
        instance = self._operation.instance
        fields = instance.package.config.shape.type.by_name if instance.package.config else {}
        if field not in fields:
            raise ValueError(f"the provider's config has no field {field!r}{suggestion(field, fields)}")
        value = field_value(instance.config(), fields[field])
        shape = fields[field].shape
        output = internals.output(value.get_secret_value() if shape.box and value else value, secret=True)
        return lifting.arrived(output, shape)


async def _supply(session: Session, needs: Needs, context: LiveContext) -> dict[str, Any]:
    """The value for each name in `needs`. The config among them refuses to give a secret as a plain value."""
    get = functools.partial(session.operation.supply, needs, context, session.clients)
    # An async client opens on this loop, so another thread has to wait for it.
    waits = any(key in session.package.clients and session.package.clients[key].is_async for key in needs.values())
    supplied = await asyncio.to_thread(get) if waits else get()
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
    return bool(hidden) and copies(field.shape, given, field_value(settings.config, field), hidden)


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
    guarded = with_changes(config, dict.fromkeys(hidden))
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
