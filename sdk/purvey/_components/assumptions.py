"""Lists everything that purvey assumes of the `pulumi` package beyond its public interface, and checks it."""

import asyncio
import contextvars
import importlib.metadata
import inspect
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

import pulumi
from pulumi.runtime.proto import resource_pb2

from purvey._components import early, internals
from purvey._components.internals import private
from purvey._errors import ProviderError, advice_in

OLDEST, NEWEST = "3.260", "3.272"
"""The releases of `pulumi` that the tests run on."""

NAMES = {
    "ComponentResource": "_aliases _name _plugin_download_url _protect _provider _providers _remote _transformations "
    "_type _version",
    "ErrorHook": "_registered",
    "Output": "_data _from_data _from_input_shallow",
    "ResourceHook": "_registered",
    "ResourceOptions": "_copy",
    "_types": "get",
    "_utils": "_INTROSPECTION_ATTRS _LazyModule",
    "output": "_OutputData _OutputToStringError",
    "resource": "DependencyProviderResource DependencyResource",
    "runtime._callbacks._CallbackServicer": "_callbacks _loop _servicers pretty_error",
    "runtime._context": "wrap_with_context",
    "runtime.config": "CONFIG",
    "runtime.invoke": "InvokeResult",
    "runtime.resource": "_create_provider_ref",
    "runtime.resource_hooks": "StubErrorHook StubResourceHook",
    "runtime.rpc": "_RESOURCE_MODULES _expand_dependencies get_resource_module get_resource_package resolve_outputs "
    "serialize_properties",
    "runtime.settings": "SETTINGS _load_monitor_feature_support _shutdown_callbacks set_root_resource",
    "runtime.settings.Settings": "outputs rpc_manager",
}
"""The private names that purvey uses, by the module or class of the `pulumi` package that has or annotates them."""


def check() -> None:
    """Raises ProviderError unless the installed release of `pulumi` is as purvey assumes."""
    for owner, names in NAMES.items():
        for name in names.split():
            _require(_exists(owner, name), f"has no pulumi.{owner}.{name}")
    # The trial has a thread of its own, because the caller's thread may be running an event loop.
    with ThreadPoolExecutor(1) as thread:
        error = thread.submit(contextvars.Context().run, asyncio.run, _trial()).exception()
    if isinstance(error, ProviderError):
        raise error
    _require(error is None, f"has changed something that purvey relies on ({error!r})")


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise ProviderError(
            f"components do not work with pulumi {importlib.metadata.version('pulumi')}, which {fault}; "
            f"install a release from {OLDEST} to {NEWEST}, or a newer purvey"
        )


def _exists(owner: str, name: str) -> bool:
    with suppress(AttributeError, ImportError):
        classes = getattr(private(owner), "__mro__", ())
        return hasattr(private(owner), name) or any(name in inspect.get_annotations(cls) for cls in classes)
    return False


async def _trial() -> None:
    """Runs a tiny program against a stand-in for the engine, and checks each behaviour that purvey relies on."""
    parents: list[str] = []

    def register(request: Any) -> Any:
        callers = (frame.f_globals["__name__"] for frame, _ in traceback.walk_stack(inspect.currentframe()))
        _require(internals.MONITOR_CALLS in callers, "has changed how it calls the monitor")
        parents.append(request.parent)
        result = resource_pb2.Result.FAIL if request.name == "failing" else resource_pb2.Result.SUCCESS
        return resource_pb2.RegisterResourceResponse(urn=f"urn:pulumi:s::p::a:b:C::{request.name}", result=result)

    monitor, engine = SimpleNamespace(RegisterResource=register), SimpleNamespace(Log=lambda request: None)
    pulumi.runtime.configure(pulumi.runtime.Settings("project", "stack", monitor, engine))
    _require(early.sees_reads(), "has changed how a program reads the stack's settings")

    parameters = "(res, serialized_props, outputs, deps, resolvers"
    found = "(" + ", ".join(inspect.signature(private("runtime.rpc.resolve_outputs")).parameters)
    _require(found.startswith(parameters), f"has no pulumi.runtime.rpc.resolve_outputs{parameters})")

    gathered: Any = pulumi.Output.all(internals.output("text", secret=True))
    coroutine, data = gathered._data.get_coro(), gathered._data
    _require(internals.is_runtime_work(coroutine), "has changed the module that resolves an Output")
    _require((await data).is_secret, "has changed how an Output holds its value")
    _require(not internals.secret_in(coroutine, await data), "has changed the coroutine behind Output.all")
    texts = str(private("output._OutputToStringError")()), repr(gathered)
    _require(all(internals.has_output_text(text.encode()) for text in texts), "has changed the text of an Output")

    [error] = await asyncio.gather(internals.serialize({"key": object()}), return_exceptions=True)
    _require(internals.refused_value(error), "has changed its error for a value that it cannot send")

    parent = pulumi.ComponentResource("a:b:C", "parent")
    internals.give_parents(parent, lambda args, nobody: setattr(args.opts, "parent", parent))
    [failed] = await asyncio.gather(pulumi.CustomResource("a:b:C", "failing", {}).id.future(), return_exceptions=True)
    _require(await parent.urn.future() in parents, "has changed how a resource gets its default parent")
    _require(not failed or internals.is_reported(failed), "has changed how it reports a failed resource")

    try:
        pulumi.export("key", "value")
    except Exception as refusal:
        _require(advice_in(str(refusal)), "has changed its error for an export outside a program")
