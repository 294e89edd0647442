"""Holds a component's uses of the `pulumi` package's private names, which `assumptions.py` lists and checks."""

import asyncio
import functools
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from types import SimpleNamespace
from typing import Any, NamedTuple, TypeAlias, TypeVar

import pulumi
from google.protobuf import struct_pb2

from purvey._components import assumptions, early
from purvey._components.assumptions import private
from purvey._values.model import UNKNOWN_TEXT
from purvey._values.paths import parse_urn
from purvey_proto import provider_pb2 as pb

Deployment: TypeAlias = pb.ConstructRequest | pb.CallRequest
"""Both requests describe the run that they belong to, in fields of the same names."""

R = TypeVar("R", bound=pulumi.Resource)
T = TypeVar("T", bound=pulumi.Output[Any])


async def start(deployment: Deployment, monitor: Any, engine: Any) -> None:
    """Gives the current context a runtime of its own."""
    settings = pulumi.runtime.Settings(
        project=deployment.project,
        stack=deployment.stack,
        monitor=monitor,
        engine=engine,
        parallel=deployment.parallel or None,
        dry_run=deployment.dryRun,
        organization=deployment.organization or "organization",
    )
    pulumi.runtime.configure(settings)
    config = early.with_placeholder(deployment.config, deployment.project)
    secret_keys = early.with_placeholder(dict.fromkeys(deployment.configSecretKeys, ""), deployment.project)
    pulumi.runtime.set_all_config(config, list(secret_keys))
    # Until this has run, the runtime writes secrets in clear.
    await private("runtime.settings._load_monitor_feature_support")()


def is_runtime_work(coroutine: Any) -> bool:
    """Whether a coroutine is a registration, an Output or another part of the runtime, and not the author's own."""
    frame = getattr(coroutine, "cr_frame", None)
    return frame is not None and frame.f_globals.get("__name__", "").startswith((assumptions.RUNTIME, __name__))


def is_monitor_call(function: Any) -> bool:
    """Whether `function` is one that Pulumi's runtime gives to a thread only to call the monitor."""
    return getattr(function, "__module__", None) == assumptions.MONITOR_CALLS


def failure() -> BaseException | None:
    """The exception of a failed registration, or of a failed Output that nothing recovers from, if there is one."""
    settings = private("runtime.settings.SETTINGS")
    failed = (output.exception() for output in list(settings.outputs) if output.done() and not output.cancelled())
    errors = (error for error in (settings.rpc_manager.unhandled_exception, *failed) if error is not None)
    return next((error for error in errors if not is_reported(error)), None)


def is_reported(error: BaseException) -> bool:
    """Whether `error` only repeats the failure of a child, which the engine has reported already.

    Under --continue-on-error, older releases of `pulumi` fail the Outputs of a failed child. Newer releases make them
    unknown.
    """
    return type(error).__name__ == assumptions.REPORTED


def secret_in(coroutine: Any, result: Any) -> Any:
    """The secret value, if `result` is that of a task which resolved a secret Output, and otherwise None.

    `Output.all` does not count, because it only gathers other values, some of which are public.
    """
    if type(result) not in (private("output._OutputData"), private("runtime.invoke.InvokeResult")):
        return None
    return result.value if result.is_secret and not coroutine.__qualname__.startswith(assumptions.GATHERING) else None


def refused_value(error: BaseException) -> str | None:
    """The runtime's message, if `error` says that it cannot serialize a value's class, and otherwise None."""
    while error.__cause__ is not None:
        error = error.__cause__
    return str(error) if assumptions.is_refused_value(error) else None


class Resolved(NamedTuple):
    value: Any
    known: bool = True
    secret: bool = False
    resources: Iterable[pulumi.Resource] = ()


def _data(value: Any, known: bool, secret: bool, resources: Iterable[pulumi.Resource]) -> Any:
    return private("output._OutputData")(set(resources), value if known else None, known, secret)


def output(value: Any, *, known: bool = True, secret: bool = False, resources: Iterable[pulumi.Resource] = ()) -> Any:
    data: asyncio.Future[Any] = asyncio.Future()
    data.set_result(_data(value, known, secret, resources))
    return private("Output._from_data")(data)


def later(make: Awaitable[Resolved]) -> Any:
    """An Output that resolves to the result of `make`."""

    async def data() -> Any:
        return _data(*await make)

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


def excuse(source: pulumi.Output[Any]) -> None:
    """Lets an Output fail without failing the request, unless something uses its value."""
    private("runtime.settings.SETTINGS").outputs.discard(source._data)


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
    reference = await private("runtime.resource._create_provider_ref")(resource._provider) if resource._provider else ""
    return reference, resource._version or ""


def hooks(names: Mapping[str, Sequence[str]]) -> pulumi.ResourceHookBinding:
    """Binds the caller's hooks. The caller has registered them already, and this process knows only their names."""
    error, usual = private("runtime.resource_hooks.StubErrorHook"), private("runtime.resource_hooks.StubResourceHook")
    stubs: dict[str, Any] = {
        kind: list(map(error if kind == "on_error" else usual, bound)) for kind, bound in names.items()
    }
    return pulumi.ResourceHookBinding(**stubs)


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


async def stop_callbacks() -> None:
    await private("runtime.settings._shutdown_callbacks")()
