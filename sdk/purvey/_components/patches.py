"""Makes all of purvey's changes to the `pulumi` package, before the first component runs.

Makes the lazily loaded modules of generated SDKs, such as `pulumi_aws.s3`, safe to reach from many threads.

Pulumi marks such a module as loaded before it runs the module's code, so a second component would find it empty. Here
the code runs under the lock that an ordinary import of the module would take. No other lock will do, because Python
detects deadlocks only among its import locks.
"""

import functools
import inspect
import threading
import traceback
from collections.abc import Awaitable, Callable
from contextlib import suppress
from importlib import import_module
from types import ModuleType
from typing import Any

import pulumi
from google.protobuf.message import DecodeError
from pulumi.runtime.proto import resource_pb2

from purvey._components import assumptions, nesting, sharing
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
        load(module, lazy)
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


_IMPORTS = import_module("importlib._bootstrap")
_claiming = threading.Lock()


class _Loading(ModuleType):
    """The class of a module while its code runs. A look-up of a missing name waits until the module is loaded."""

    def __getattr__(self, name: str) -> Any:
        if not _importing_part_of(self.__name__):
            _IMPORTS._lock_unlock_module(self.__name__)
        return ModuleType.__getattribute__(self, name)


def _importing_part_of(package: str) -> bool:
    """Whether this thread is importing a submodule of `package`.

    Such a thread must not wait for the package, because the package will wait for that submodule to be complete.
    """
    return any(
        frame.f_code.co_name == "<module>" and str(frame.f_globals.get("__name__")).startswith(f"{package}.")
        for frame, _ in traceback.walk_stack(inspect.currentframe())
    )


def load(module: ModuleType, lazy: type[ModuleType]) -> None:
    """Runs a lazy module's code, unless another thread has begun to. `lazy` is the class of a module not yet loaded."""
    with _claiming:
        if type(module) is not lazy:
            return
        lock = _IMPORTS._get_module_lock(module.__name__)
        lock.acquire()
        module.__class__ = _Loading
    try:
        assigned = {name: value for name, value in vars(module).items() if not name.startswith("__")}
        vars(module)["__spec__"].loader.exec_module(module)
        vars(module).update(assigned)
    finally:
        # An SDK's `config` module gives itself a class, whose properties are the settings.
        if type(module) is _Loading:
            module.__class__ = ModuleType  # type: ignore[assignment]
        lock.release()
