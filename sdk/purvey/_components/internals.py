"""Holds a component's uses of the `pulumi` package's private names, which `assumptions.py` lists and checks."""

import asyncio
import functools
import pkgutil
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import suppress
from types import SimpleNamespace
from typing import Any, TypeVar

import pulumi
from google.protobuf import struct_pb2

from purvey._values.model import UNKNOWN_TEXT
from purvey._values.paths import parse_urn

R = TypeVar("R", bound=pulumi.Resource)
T = TypeVar("T", bound=pulumi.Output[Any])

MONITOR_CALLS = "pulumi.runtime._context"
"""The module of each function that the runtime gives to an executor in order to call the monitor."""

NO_TEXT = "<an Output, which has no text>"
"""The `repr` of an input that arrived as an Output. It shows in the text of a list or dict that holds the input."""

_TEXTS = NO_TEXT, "Calling __str__ on an Output[T] is not supported", "<pulumi.output.Output object at "


@functools.cache
def private(name: str) -> Any:
    """Looks up a name in the `pulumi` package. Raises AttributeError or ImportError if this release lacks it."""
    return pkgutil.resolve_name(f"pulumi.{name}")


def has_output_text(data: bytes) -> bool:
    """Whether `data` holds the `str` or the `repr` of an Output."""
    return any(text.encode() in data for text in _TEXTS)


def is_runtime_work(coroutine: Any) -> bool:
    """Whether a coroutine is a registration, an Output or another part of the runtime, and not the author's own."""
    frame = getattr(coroutine, "cr_frame", None)
    return frame is not None and frame.f_globals.get("__name__", "").startswith(("pulumi.", __name__))


def failure() -> BaseException | None:
    """The exception of a failed registration, or of a failed Output that nothing recovers from, if there is one."""
    settings = private("runtime.settings.SETTINGS")
    failed = (output.exception() for output in list(settings.outputs) if output.done() and not output.cancelled())
    errors = (error for error in (settings.rpc_manager.unhandled_exception, *failed) if error is not None)
    return next((error for error in errors if not is_reported(error)), None)


def is_reported(error: object) -> bool:
    """Whether `error` only repeats the failure of a child, which the engine has reported already.

    Under --continue-on-error, older releases of `pulumi` fail the Outputs of a failed child. Newer releases make them
    unknown.
    """
    return type(error).__name__ == "ResourceRegistrationFailed"


def secret_in(coroutine: Any, result: Any) -> Any:
    """The secret value, if `result` is that of a task which resolved a secret Output, and otherwise None.

    `Output.all` does not count, because it only gathers other values, some of which are public.
    """
    if type(result) not in (private("output._OutputData"), private("runtime.invoke.InvokeResult")):
        return None
    return result.value if result.is_secret and not coroutine.__qualname__.startswith("Output.all.") else None


def refused_value(error: object) -> str | None:
    """The runtime's message, if `error` says that it cannot serialize a value's class, and otherwise None."""
    while cause := getattr(error, "__cause__", None):
        error = cause
    return str(error) if type(error) is ValueError and str(error).startswith("unexpected input of type") else None


def resolved(value: Any, known: bool = True, secret: bool = False, resources: Iterable[pulumi.Resource] = ()) -> Any:
    """What an Output holds once it has resolved."""
    data = private("output._OutputData")
    return data(value=value if known else None, is_known=known, is_secret=secret, resources=set(resources))


def output(value: Any, *, known: bool = True, secret: bool = False, resources: Iterable[pulumi.Resource] = ()) -> Any:
    data: asyncio.Future[Any] = asyncio.Future()
    data.set_result(resolved(value, known, secret, resources))
    return private("Output._from_data")(data)


def later(make: Awaitable[Any]) -> Any:
    """An Output that the request waits for. `make` returns the result of `resolved`."""

    async def data() -> Any:
        return await make

    return private("Output._from_data")(data())


def as_output(value: Any) -> Any:
    """Wraps a value in an Output. Unlike `Output.from_input`, it leaves the Outputs inside the value as they are."""
    return private("Output._from_input_shallow")(value)


class OnDemand(pulumi.Output[Any]):
    """An Output that is made only if its value is needed."""

    def __init__(self, make: Callable[[], pulumi.Output[Any]]) -> None:
        self._whole = functools.cache(make)

    @property
    def _data(self) -> Any:  # type: ignore[override]
        return self._whole()._data


def recast(source: pulumi.Output[Any], cls: type[T], **attributes: Any) -> T:
    """The same Output, as an instance of a subclass."""
    twin = object.__new__(cls)
    vars(twin).update(attributes, _data=source._data)
    return twin


def _describe(resource: R, urn: str) -> R:
    """Sets the private attributes that Pulumi's runtime reads from a resource's parent.

    The runtime sets them only on resources that it registers, and it does not register `resource`.
    """
    parts = parse_urn(urn)
    unset = dict.fromkeys(("_protect", "_provider", "_version", "_plugin_download_url"))
    vars(resource).update(unset, _name=parts.name, _type=parts.type, _aliases=[])
    return resource


def dependency(urn: str) -> pulumi.Resource:
    resource: pulumi.Resource = private("resource.DependencyResource")(urn)
    return _describe(resource, urn)


def provider(reference: str) -> pulumi.ProviderResource:
    """A provider resource for a reference of the form `<urn>::<id>`."""
    urn = reference.rpartition("::")[0] or reference
    parse_urn(urn)  # Gives a clear error for a bad URN, where Pulumi's class would raise a bare ValueError.
    resource: pulumi.ProviderResource = private("resource.DependencyProviderResource")(reference)
    return _describe(resource, urn)


def existing(resource: R, urn: str, version: str | None = None, providers: Mapping[str, str] | None = None) -> R:
    """Makes a bare instance stand for a resource that is registered already.

    `version` is the provider version that method calls on the resource will name.
    """
    pulumi.Resource.__init__(resource, "", "", False, dependency=True)
    _describe(resource, urn)
    # `_remote` makes a dependency on a component use the component's own URN. Otherwise the runtime would use the URNs
    # of whichever children this process happens to know.
    inherited = {package: provider(reference) for package, reference in (providers or {}).items()}
    vars(resource).update(urn=output(urn, resources=[resource]), _providers=inherited, _version=version, _remote=True)
    return resource


async def route(resource: pulumi.Resource) -> tuple[str, str]:
    """The provider reference and the version that a call on `resource` names. Either may be empty."""
    await resource.urn.future()
    reference = await private("runtime.resource._create_provider_ref")(resource._provider) if resource._provider else ""
    return reference, resource._version or ""


def stub_hook(moment: str, name: str) -> Any:
    """Stands for one of the caller's hooks. The caller has registered it, and this process knows only its name."""
    return private("runtime.resource_hooks." + ("StubErrorHook" if moment == "on_error" else "StubResourceHook"))(name)


def forbid(fail: Callable[[Any], None]) -> None:
    """Arranges for `fail` to be called if the current context declares a resource, where `pulumi` allows that."""
    with suppress(AttributeError, ImportError):
        private("runtime.settings.set_root_resource")(SimpleNamespace(_transformations=[fail]))


def give_parents(
    component: pulumi.Resource, place: Callable[[pulumi.ResourceTransformationArgs, pulumi.Resource], None]
) -> None:
    """Calls `place` for each resource below the component or without a parent, so that it can set `opts.parent`.

    Its second argument stands for no parent at all, and has the component's providers.

    The runtime passes a resource without a parent through the root resource's transformations, but lets no
    transformation return a new parent. So the first transformation swaps in a copy of the author's options, and the
    second changes that copy.
    """

    def copy(args: pulumi.ResourceTransformationArgs) -> pulumi.ResourceTransformationResult:
        return pulumi.ResourceTransformationResult(args.props, private("ResourceOptions._copy")(args.opts))

    nobody = private("resource.DependencyResource")("")
    vars(nobody).update(_protect=None, _providers=component._providers)
    component._transformations = [copy, lambda args: place(args, nobody)]
    private("runtime.settings.set_root_resource")(component)


async def serialize(
    values: Mapping[str, Any], *, keep_outputs: bool = False
) -> tuple[struct_pb2.Struct, dict[str, list[str]]]:
    """Serializes values that may hold Outputs. Returns a Struct, and the URNs that each value depends on."""
    resources: dict[str, list[pulumi.Resource]] = {}
    write, expand = private("runtime.rpc.serialize_properties"), private("runtime.rpc._expand_dependencies")
    struct = struct_pb2.Struct()
    options = {"keep_output_values": keep_outputs, "exclude_resource_refs_from_deps": keep_outputs}
    for key, value in values.items():
        try:
            struct.MergeFrom(await write({key: value}, resources, **options))
        except Exception as error:
            if not is_reported(error):
                raise
            struct[key] = UNKNOWN_TEXT
    return struct, {key: sorted(await expand(set(found), None)) for key, found in resources.items()}


def from_installed_sdk(urn: str, version: str) -> Any:
    """The resource, as the class that an imported SDK has registered for its type, or None."""
    parts = parse_urn(urn)
    package, module, name = [*parts.type.split(":"), "", ""][:3]
    if (package, module) == ("pulumi", "providers"):
        providers = private("runtime.rpc.get_resource_package")(name, version)
        return providers.construct_provider(parts.name, parts.type, urn) if providers else None
    resources = private("runtime.rpc.get_resource_module")(package, module, version)
    return resources.construct(parts.name, parts.type, urn) if resources else None


def serves_callbacks() -> bool:
    """Whether the author's code has registered a transform or hook, which the engine will call later."""
    servicers = list(private("runtime._callbacks._CallbackServicer._servicers"))
    return any(servicer._loop is asyncio.get_running_loop() for servicer in servicers)
