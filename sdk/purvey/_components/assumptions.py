"""Lists everything that purvey assumes of the `pulumi` package beyond its public interface, and checks it."""

import asyncio
import contextvars
import functools
import importlib.metadata
import inspect
import pkgutil
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from typing import Any

import pulumi
from pulumi.runtime.proto import resource_pb2

from purvey._components import early
from purvey._errors import ProviderError, advice_in

OLDEST, NEWEST = "3.260", "3.272"
"""The releases of `pulumi` that the tests run on."""

NAMES = (
    "Output._from_data",
    "Output._from_input_shallow",
    "ResourceOptions._copy",
    "_types.get",
    "_utils._INTROSPECTION_ATTRS",
    "_utils._LazyModule",
    "output._OutputData",
    "output._OutputToStringError",
    "resource.DependencyProviderResource",
    "resource.DependencyResource",
    "runtime._callbacks._CallbackServicer._servicers",
    "runtime._callbacks._CallbackServicer.pretty_error",
    "runtime.config.CONFIG",
    "runtime.invoke.InvokeResult",
    "runtime.resource._create_provider_ref",
    "runtime.resource_hooks.StubErrorHook",
    "runtime.resource_hooks.StubResourceHook",
    "runtime.rpc._RESOURCE_MODULES",
    "runtime.rpc._expand_dependencies",
    "runtime.rpc.get_resource_module",
    "runtime.rpc.get_resource_package",
    "runtime.rpc.resolve_outputs",
    "runtime.rpc.serialize_properties",
    "runtime.settings.SETTINGS",
    "runtime.settings.Settings.outputs",
    "runtime.settings.Settings.rpc_manager",
    "runtime.settings._load_monitor_feature_support",
    "runtime.settings._shutdown_callbacks",
    "runtime.settings.set_root_resource",
)
"""The private names that purvey uses, relative to the `pulumi` package."""

ATTRIBUTES = {
    "ComponentResource": "_aliases _name _plugin_download_url _protect _provider _providers _remote _transformations "
    "_type _version",
    "ErrorHook": "_registered",
    "Output": "_data",
    "ResourceHook": "_registered",
    "runtime._callbacks._CallbackServicer": "_callbacks _loop",
}
"""The private attributes that purvey uses, by the class that annotates them."""

PARAMETERS = {
    "output._OutputData": "resources value is_known is_secret",
    "runtime.rpc.resolve_outputs": "res serialized_props outputs deps resolvers",
    "runtime.rpc.serialize_properties": "keep_output_values exclude_resource_refs_from_deps",
}
"""The parameters that purvey passes or receives, in their order."""

RUNTIME = "pulumi."
"""The start of the module's name, for each coroutine that makes a registration or resolves an Output."""
MONITOR_CALLS = "pulumi.runtime._context"
"""The module of each function that the runtime gives to an executor in order to call the monitor."""
GATHERING = "Output.all."
"""The start of the name of the coroutine behind `Output.all`."""
NO_TEXT = "Calling __str__ on an Output[T] is not supported"
"""A part of the text that `str` gives for an Output."""
REPR = "<pulumi.output.Output object at "
"""The start of the text of an Output that is inside a list or dict."""
REPORTED = "ResourceRegistrationFailed"
"""The class with which older releases fail the Outputs of a child that the engine has reported as failed."""


@functools.cache
def private(name: str) -> Any:
    """Looks up one of NAMES. Raises AttributeError if this release of `pulumi` lacks it."""
    return pkgutil.resolve_name(f"pulumi.{name}")


def is_refused_value(error: BaseException | None) -> bool:
    """Whether `error` says that the runtime cannot serialize a value's class."""
    while error and error.__cause__:
        error = error.__cause__
    return type(error) is ValueError and str(error).startswith("unexpected input of type")


def check() -> None:
    """Raises ProviderError unless the installed release of `pulumi` is as purvey assumes."""
    if fault := _fault():
        raise ProviderError(
            f"components do not work with pulumi {importlib.metadata.version('pulumi')}, {fault}; "
            f"install a release from {OLDEST} to {NEWEST}, or a newer purvey"
        )


@functools.cache
def _fault() -> str | None:
    if name := _missing():
        return f"which has no pulumi.{name}"
    # The trial has a thread of its own, because the caller's thread may be running an event loop.
    with ThreadPoolExecutor(1) as thread:
        changed = thread.submit(contextvars.Context().run, asyncio.run, _first_change()).result()
    return changed and f"which has changed {changed}"


def _missing() -> str | None:
    for name in NAMES:
        try:
            private(name)
        except (AttributeError, ImportError):
            return name
    for owner, names in ATTRIBUTES.items():
        declared = {name for cls in private(owner).__mro__ for name in inspect.get_annotations(cls)}
        if absent := set(names.split()) - declared:
            return f"{owner}.{min(absent)}"
    for owner, names in PARAMETERS.items():
        if [name for name in inspect.signature(private(owner)).parameters if name in names.split()] != names.split():
            return f"{owner}({', '.join(names.split())})"
    return None


async def _first_change() -> str | None:
    subject = "how its runtime starts"
    try:
        async for subject, holds in _trial():
            if not holds:
                return subject
    except Exception as error:
        return f"something that purvey checks after {subject} ({type(error).__name__}: {error})"
    return None


class _Recorder(ThreadPoolExecutor):
    """Notes the module of each function that it runs."""

    def __init__(self) -> None:
        super().__init__(1)
        self.modules: set[str] = set()

    def submit(self, fn: Any, /, *args: Any, **kwargs: Any) -> Any:
        self.modules.add(fn.__module__)
        return super().submit(fn, *args, **kwargs)


async def _trial() -> AsyncIterator[tuple[str, bool]]:
    """Runs a tiny program against a stand-in for the engine. Yields each behaviour, and whether it is as assumed."""
    sent: list[Any] = []

    def register(request: Any) -> Any:
        sent.append(request)
        result = resource_pb2.Result.FAIL if request.name == "failing" else resource_pb2.Result.SUCCESS
        return resource_pb2.RegisterResourceResponse(urn=f"urn:pulumi:s::p::a:b:C::{request.name}", result=result)

    asyncio.get_running_loop().set_default_executor(recorder := _Recorder())
    monitor, engine = SimpleNamespace(RegisterResource=register), SimpleNamespace(Log=lambda request: None)
    pulumi.runtime.configure(pulumi.runtime.Settings("project", "stack", monitor, engine))
    yield "how a program reads the stack's settings", early.sees_reads()

    gathered: Any = pulumi.Output.all(pulumi.Output.secret("text"))
    coroutine = gathered._data.get_coro()
    yield "the module that resolves an Output", coroutine.cr_frame.f_globals["__name__"].startswith(RUNTIME)
    yield "the coroutine behind Output.all", coroutine.__qualname__.startswith(GATHERING)
    yield "how an Output holds its value", (await gathered._data).is_secret
    yield "the text of an Output", NO_TEXT in str(private("output._OutputToStringError")()) and REPR in repr(gathered)

    error = await _raised(private("runtime.rpc.serialize_properties")({"key": object()}, {}))
    yield "its error for a value that it cannot send", is_refused_value(error)

    parent = pulumi.ComponentResource("a:b:C", "parent")
    root = SimpleNamespace(_transformations=[lambda args: setattr(args.opts, "parent", parent)])
    private("runtime.settings.set_root_resource")(root)
    error = await _raised(pulumi.CustomResource("a:b:C", "failing", {}).id.future())
    yield "how a resource gets its default parent", sent[-1].parent == await parent.urn.future()
    yield "how it calls the monitor", recorder.modules == {MONITOR_CALLS}
    yield "how it reports a failed resource", error is None or type(error).__name__ == REPORTED

    try:
        pulumi.export("key", "value")
    except Exception as refusal:
        error = refusal
    yield "its error for an export outside a program", bool(advice_in(str(error)))


async def _raised(awaitable: Any) -> Exception | None:
    try:
        await awaitable
    except Exception as error:
        return error
    return None
