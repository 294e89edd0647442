"""Holds every use of the `pulumi` package's private names.

Importing this module touches none of them. `prepare` checks that they all exist before a component uses any.
"""

import asyncio
import functools
import importlib.metadata
import pkgutil
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from types import ModuleType, SimpleNamespace
from typing import Any, NamedTuple, TypeVar

import pulumi
from google.protobuf import struct_pb2

from purvey._components import lazy_modules, nesting, shortcuts
from purvey._errors import ProviderError
from purvey._operations.requests import Deployment
from purvey._values import urns
from purvey._values.model import UNKNOWN_TEXT

R = TypeVar("R", bound=pulumi.Resource)

OLDEST, NEWEST = "3.260", "3.272"
"""The releases of `pulumi` that the tests run on."""

NAMES = (
    "Output._from_data",
    "Output._from_input_shallow",
    "Output.from_input",
    "ResourceOptions._copy",
    "_utils._INTROSPECTION_ATTRS",
    "_utils._LazyModule",
    "output._OutputData",
    "resource.DependencyProviderResource",
    "resource.DependencyResource",
    "runtime._callbacks._CallbackServicer._servicers",
    "runtime.invoke.InvokeResult",
    "runtime.resource._create_provider_ref",
    "runtime.resource._get_stack_trace",
    "runtime.resource.create_urn",
    "runtime.resource_hooks.StubErrorHook",
    "runtime.resource_hooks.StubResourceHook",
    "runtime.rpc._expand_dependencies",
    "runtime.rpc.get_resource_module",
    "runtime.rpc.get_resource_package",
    "runtime.rpc.serialize_properties",
    "runtime.settings.SETTINGS",
    "runtime.settings.Settings.outputs",
    "runtime.settings.Settings.rpc_manager",
    "runtime.settings._load_monitor_feature_support",
    "runtime.settings._shutdown_callbacks",
    "runtime.settings.set_root_resource",
)
"""The private names that purvey uses, relative to the `pulumi` package."""

ATTRIBUTES = (
    "_aliases",
    "_name",
    "_plugin_download_url",
    "_protect",
    "_provider",
    "_providers",
    "_remote",
    "_transformations",
    "_type",
    "_version",
)
"""The private attributes of a `pulumi.Resource` that purvey uses."""


@functools.cache
def _private(name: str) -> Any:
    """Looks up one of NAMES. Raises AttributeError if this release of `pulumi` lacks it."""
    return pkgutil.resolve_name(f"pulumi.{name}")


@functools.cache
def _missing() -> str | None:
    for name in NAMES:
        try:
            _private(name)
        except (AttributeError, ImportError):
            return name
    declared = {name for cls in pulumi.ComponentResource.__mro__[:-1] for name in cls.__annotations__}
    return next((f"Resource.{name}" for name in ATTRIBUTES if name not in declared), None)


def prepare() -> None:
    """Patches Pulumi's runtime for components. Raises ProviderError if this release lacks a name that purvey needs."""
    if name := _missing():
        raise ProviderError(
            f"components do not work with pulumi {_release()}, which has no pulumi.{name}; "
            f"install a release from {OLDEST} to {NEWEST}, or a newer purvey"
        )
    _patch()


def _release() -> str:
    with suppress(importlib.metadata.PackageNotFoundError):  # A built plugin may carry no metadata.
        # Given the name as a literal, PyInstaller would pack that metadata into plugins that have no components.
        return importlib.metadata.version(pulumi.__name__)
    return str(getattr(getattr(pulumi, "_version", None), "version", "of an unknown release"))


@functools.cache
def _patch() -> None:
    """Makes all of purvey's changes to `pulumi`: two fixes (lazy modules and `from_input`) and two shortcuts."""
    usual_from_input, usual_urn = _private("Output.from_input"), _private("runtime.resource.create_urn")
    lazy, harmless = _private("_utils._LazyModule"), _private("_utils._INTROSPECTION_ATTRS")

    def get(module: ModuleType, name: str) -> Any:
        if name in harmless:
            return ModuleType.__getattribute__(module, name)
        lazy_modules.load(module, lazy)
        return getattr(module, name)

    @functools.wraps(usual_from_input)
    def from_input(val: Any) -> Any:
        return nesting.gathered(val) or usual_from_input(val)

    def create_urn(name: Any, type_: Any, parent: Any = None, *more: Any, **named: Any) -> Any:
        urn = shortcuts.child_urn(name, type_, parent)
        return output(urn) if urn else usual_urn(name, type_, parent, *more, **named)

    vars(pulumi.runtime.resource).update(create_urn=create_urn, _get_stack_trace=shortcuts.stack_trace)
    lazy.__getattribute__ = get
    pulumi.Output.from_input = staticmethod(from_input)  # type: ignore[method-assign]


async def start(deployment: Deployment, monitor: Any, engine: Any) -> None:
    """Gives the current context a runtime of its own."""
    settings = pulumi.runtime.Settings(
        project=deployment.project,
        stack=deployment.stack,
        monitor=monitor,
        engine=engine,
        parallel=deployment.parallel or None,
        dry_run=deployment.preview,
        organization=deployment.organization or "organization",
    )
    pulumi.runtime.configure(settings)
    pulumi.runtime.set_all_config(dict(deployment.config), list(deployment.secret_keys))
    # Until this has run, the runtime writes secrets in clear.
    await _private("runtime.settings._load_monitor_feature_support")()


def is_runtime_work(coroutine: Any) -> bool:
    """Whether a coroutine is a registration, an Output or another part of the runtime, and not the author's own."""
    frame = getattr(coroutine, "cr_frame", None)
    return frame is not None and frame.f_globals.get("__name__", "").startswith(("pulumi.", __name__))


def is_monitor_call(function: Any) -> bool:
    """Whether `function` is one that Pulumi's runtime gives to a thread only to call the monitor once."""
    return getattr(function, "__module__", None) == "pulumi.runtime._context"


def failure() -> BaseException | None:
    """The exception of a failed registration, or of a failed Output that nothing recovers from, if there is one."""
    settings = _private("runtime.settings.SETTINGS")
    failed = (output.exception() for output in list(settings.outputs) if output.done() and not output.cancelled())
    errors = (error for error in (settings.rpc_manager.unhandled_exception, *failed) if error is not None)
    return next((error for error in errors if not _is_reported(error)), None)


def _is_reported(error: BaseException) -> bool:
    """Whether `error` only repeats the failure of a child, which the engine has reported already.

    Under --continue-on-error, older releases of `pulumi` fail the Outputs of a failed child. Newer releases make them
    unknown.
    """
    return type(error).__name__ == "ResourceRegistrationFailed"


def secret_in(coroutine: Any, result: Any) -> Any:
    """The secret value, if `result` is that of a task which resolved a secret Output, and otherwise None.

    `Output.all` does not count, because it only gathers other values, some of which are public.
    """
    if type(result) not in (_private("output._OutputData"), _private("runtime.invoke.InvokeResult")):
        return None
    return result.value if result.is_secret and not coroutine.__qualname__.startswith("Output.all.") else None


def refused_value(error: BaseException) -> str | None:
    """The runtime's message, if `error` says that it cannot serialize a value's class, and otherwise None."""
    while error.__cause__ is not None:
        error = error.__cause__
    return str(error) if type(error) is ValueError and str(error).startswith("unexpected input of type") else None


class Resolved(NamedTuple):
    value: Any
    known: bool = True
    secret: bool = False
    resources: Iterable[pulumi.Resource] = ()


def _data(value: Any, known: bool, secret: bool, resources: Iterable[pulumi.Resource]) -> Any:
    return _private("output._OutputData")(set(resources), value if known else None, known, secret)


def output(value: Any, *, known: bool = True, secret: bool = False, resources: Iterable[pulumi.Resource] = ()) -> Any:
    data: asyncio.Future[Any] = asyncio.Future()
    data.set_result(_data(value, known, secret, resources))
    return _private("Output._from_data")(data)


def later(make: Awaitable[Resolved]) -> Any:
    """An Output that resolves to the result of `make`."""

    async def data() -> Any:
        return _data(*await make)

    return _private("Output._from_data")(data())


def as_output(value: Any) -> Any:
    """Wraps a value in an Output. Unlike `Output.from_input`, it leaves the Outputs inside the value as they are."""
    return _private("Output._from_input_shallow")(value)


def _describe(resource: R, urn: str) -> R:
    """Sets the private attributes that Pulumi's runtime reads from a resource's parent.

    The runtime sets them only on resources that it registers, and it does not register `resource`.
    """
    parts = urns.parse(urn)
    unset = dict.fromkeys(("_protect", "_provider", "_version", "_plugin_download_url"))
    vars(resource).update(unset, _name=parts.name, _type=parts.type, _aliases=[])
    return resource


def dependency(urn: str) -> pulumi.Resource:
    resource: pulumi.Resource = _private("resource.DependencyResource")(urn)
    return _describe(resource, urn)


def provider(reference: str) -> pulumi.ProviderResource:
    """A provider resource for a reference of the form `<urn>::<id>`."""
    urn = reference.rpartition("::")[0] or reference
    urns.parse(urn)  # Gives a clear error for a bad URN, where Pulumi's class would raise a bare ValueError.
    resource: pulumi.ProviderResource = _private("resource.DependencyProviderResource")(reference)
    return _describe(resource, urn)


def existing(
    resource: R, urn: str, providers: Mapping[str, pulumi.ProviderResource] | None = None, version: str | None = None
) -> R:
    """Makes a bare instance stand for a resource that is registered already.

    `version` is the provider version that method calls on the resource will name.
    """
    pulumi.Resource.__init__(resource, "", "", False, dependency=True)
    _describe(resource, urn)
    # `_remote` makes a dependency on a component use the component's own URN. Otherwise the runtime would use the URNs
    # of whichever children this process happens to know.
    known = {"urn": output(urn, resources=[resource]), "_providers": providers or {}, "_version": version}
    vars(resource).update(known, _remote=True)
    return resource


async def route(resource: pulumi.Resource) -> tuple[str, str]:
    """The provider reference and the version that a call on `resource` names. Either may be empty."""
    await resource.urn.future()
    reference = (
        await _private("runtime.resource._create_provider_ref")(resource._provider) if resource._provider else ""
    )
    return reference, resource._version or ""


def hooks(names: Mapping[str, Sequence[str]]) -> pulumi.ResourceHookBinding:
    """Binds the caller's hooks. The caller has registered them already, and this process knows only their names."""
    error, usual = _private("runtime.resource_hooks.StubErrorHook"), _private("runtime.resource_hooks.StubResourceHook")
    stubs: dict[str, Any] = {
        kind: list(map(error if kind == "on_error" else usual, bound)) for kind, bound in names.items()
    }
    return pulumi.ResourceHookBinding(**stubs)


def forbid(fail: Callable[[Any], None]) -> None:
    """Arranges for `fail` to be called if the current context declares a resource. Needs a supported `pulumi`."""
    if not _missing():
        _patch()
        _private("runtime.settings.set_root_resource")(SimpleNamespace(_transformations=[fail]))


def make_default_parent(component: pulumi.Resource) -> None:
    """Makes each resource that names no parent a true child of the component, which inherits its providers.

    A `depends_on` that names the component then covers such children too. The runtime passes a resource without a
    parent through the root resource's transformations, but lets no transformation return a new parent. So the first
    transformation swaps in a copy of the author's options, and the second sets the parent on that copy.
    """

    def orphan(args: pulumi.ResourceTransformationArgs) -> bool:
        return args.opts.parent is None and args.opts.urn is None

    def copy(args: pulumi.ResourceTransformationArgs) -> pulumi.ResourceTransformationResult | None:
        if not orphan(args):
            return None
        return pulumi.ResourceTransformationResult(args.props, _private("ResourceOptions._copy")(args.opts))

    def adopt(args: pulumi.ResourceTransformationArgs) -> None:
        if orphan(args):
            args.opts.parent = component

    component._transformations = [copy, adopt]
    _private("runtime.settings.set_root_resource")(component)


async def serialize(
    values: Mapping[str, Any], *, keep_outputs: bool = False
) -> tuple[struct_pb2.Struct, dict[str, list[str]]]:
    """Serializes values that may hold Outputs. Returns a Struct, and the URNs that each value depends on."""
    resources: dict[str, list[pulumi.Resource]] = {}
    write, expand = _private("runtime.rpc.serialize_properties"), _private("runtime.rpc._expand_dependencies")
    struct = struct_pb2.Struct()
    options = {"keep_output_values": keep_outputs, "exclude_resource_refs_from_deps": keep_outputs}
    for key, value in values.items():
        try:
            struct.MergeFrom(await write({key: value}, resources, **options))
        except Exception as error:
            if not _is_reported(error):
                raise
            struct[key] = UNKNOWN_TEXT
    return struct, {key: sorted(await expand(set(found), None)) for key, found in resources.items()}


def from_installed_sdk(urn: str, version: str) -> Any:
    """The resource, as the class that an imported SDK has registered for its type, or None."""
    parts = urns.parse(urn)
    package, module, name = [*parts.type.split(":"), "", ""][:3]
    if (package, module) == ("pulumi", "providers"):
        providers = _private("runtime.rpc.get_resource_package")(name, version)
        return providers.construct_provider(parts.name, parts.type, urn) if providers else None
    resources = _private("runtime.rpc.get_resource_module")(package, module, version)
    return resources.construct(parts.name, parts.type, urn) if resources else None


def serves_callbacks() -> bool:
    """Whether the author's code has registered a transform or hook, which the engine will call later."""
    servicers = list(_private("runtime._callbacks._CallbackServicer._servicers"))
    return any(servicer._loop is asyncio.get_running_loop() for servicer in servicers)


async def stop_callbacks() -> None:
    await _private("runtime.settings._shutdown_callbacks")()
