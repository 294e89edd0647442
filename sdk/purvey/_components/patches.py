"""Makes all of purvey's changes to the `pulumi` package, before the first component runs."""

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
from purvey._components.internals import private
from purvey._errors import BadRequest
from purvey._runtime import operation, tracebacks
from purvey._runtime.secrets import Secrets
from purvey._values import wire

_IMPORTS = import_module("importlib._bootstrap")
_lock, _claiming = threading.Lock(), threading.Lock()
_from_input = pulumi.Output.from_input


def apply() -> None:
    """Raises ProviderError, and changes nothing, if this release of `pulumi` is not as purvey assumes."""
    with _lock:
        _apply_once()


@functools.cache
def _apply_once() -> None:
    assumptions.check()
    private("_utils._LazyModule").__getattribute__ = _get_lazily
    private("Output").from_input = staticmethod(_from_input_or_model)
    for cls, name in (("Output", "_data"), ("ResourceHook", "_registered"), ("ErrorHook", "_registered")):
        setattr(private(cls), name, _shared_future(name))
    _mask_callbacks()


@functools.wraps(_from_input)
def _from_input_or_model(val: Any) -> Any:
    return nesting.gathered(val) or _from_input(val)


def _shared_future(name: str) -> property:
    """Lets a component await an Output or a hook that was made on the event loop of another component."""

    def store(self: Any, future: Any) -> None:
        self.__dict__[name] = future

    return property(lambda self: sharing.local(self.__dict__[name]), store)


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


def _get_lazily(module: ModuleType, name: str) -> Any:
    """Makes the lazily loaded modules of generated SDKs, such as `pulumi_aws.s3`, safe to reach from many threads.

    Pulumi marks such a module as loaded before it runs the module's code, so a second component would find it empty.
    Here the code runs under the lock that an ordinary import of the module would take. No other lock will do, because
    Python detects deadlocks only among its import locks.
    """
    if name in private("_utils._INTROSPECTION_ATTRS"):
        return ModuleType.__getattribute__(module, name)
    _load(module)
    return getattr(module, name)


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


def _load(module: ModuleType) -> None:
    """Runs a lazy module's code, unless another thread has begun to."""
    with _claiming:
        if type(module) is not private("_utils._LazyModule"):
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
