"""Makes all of purvey's changes to the `pulumi` package, before the first component runs."""

import functools
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from types import ModuleType
from typing import Any

import pulumi
from google.protobuf.message import DecodeError
from pulumi.runtime.proto import resource_pb2

from purvey._components import assumptions, lazy_modules, nesting, sharing
from purvey._components.assumptions import private
from purvey._errors import BadRequest
from purvey._runtime import operation, tracebacks
from purvey._runtime.secrets import Secrets
from purvey._values import wire

_lock = threading.Lock()


def apply() -> None:
    """Raises ProviderError, and changes nothing, if this release of `pulumi` is not as purvey assumes."""
    with _lock:
        assumptions.check()
        _apply_once()


@functools.cache
def _apply_once() -> None:
    _lock_lazy_modules()
    _open_models()
    _share_futures()
    _mask_callbacks()


def _lock_lazy_modules() -> None:
    """Lets two threads use the lazily loaded modules of an SDK."""
    lazy, harmless = private("_utils._LazyModule"), private("_utils._INTROSPECTION_ATTRS")

    def get(module: ModuleType, name: str) -> Any:
        if name in harmless:
            return ModuleType.__getattribute__(module, name)
        lazy_modules.load(module, lazy)
        return getattr(module, name)

    lazy.__getattribute__ = get


def _open_models() -> None:
    """Makes `Output.from_input` look inside models and dataclasses."""
    usual = pulumi.Output.from_input

    @functools.wraps(usual)
    def from_input(val: Any) -> Any:
        return nesting.gathered(val) or usual(val)

    pulumi.Output.from_input = staticmethod(from_input)  # type: ignore[method-assign]


def _share_futures() -> None:
    """Lets a component await an Output or a hook that was made on the event loop of another component."""

    def shared(name: str) -> property:
        def store(self: Any, future: Any) -> None:
            self.__dict__[name] = future

        return property(lambda self: sharing.local(self.__dict__[name]), store)

    for cls, name in (("Output", "_data"), ("ResourceHook", "_registered"), ("ErrorHook", "_registered")):
        setattr(private(cls), name, shared(name))


class _MaskedCallbacks(dict[str, Any]):
    """The hooks and transforms of one request. A hook's failure goes to the engine as the `error` of its reply."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets

    def __setitem__(self, token: str, callback: Callable[[bytes], Awaitable[Any]]) -> None:
        async def masked(request: bytes) -> Any:
            # A transform gets secrets as plain values. Those of a deeper descendant have not been seen here before.
            with suppress(DecodeError, BadRequest):
                wire.decode(resource_pb2.TransformRequest.FromString(request).properties, self._secrets.learn)
            reply = await callback(request)
            if getattr(reply, "error", ""):
                reply.error = self._secrets.mask(reply.error)
            return reply

        super().__setitem__(token, masked)


def _mask_callbacks() -> None:
    """Masks secrets in the exceptions of hooks and transforms, which reach the engine through a server of Pulumi's."""
    servicer = private("runtime._callbacks._CallbackServicer")
    usual = servicer.__init__

    def start(self: Any, *args: Any, **named: Any) -> None:
        usual(self, *args, **named)
        if current := operation.CURRENT.get():
            self._callbacks = _MaskedCallbacks(current.secrets)
            self.pretty_error = lambda error: current.secrets.mask(tracebacks.describe(error))

    servicer.__init__ = start
