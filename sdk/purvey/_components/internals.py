"""Every use of the `pulumi` package's private names."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import pulumi
from google.protobuf import struct_pb2
from pulumi.output import _OutputData
from pulumi.resource import DependencyProviderResource, DependencyResource
from pulumi.runtime import config, resource_hooks, rpc, settings
from pulumi.runtime._callbacks import _CallbackServicer

from purvey._operations.requests import Deployment
from purvey._values import urns

R = TypeVar("R", bound=pulumi.Resource)

_LOOK_AGAIN_SECONDS = 0.1


def start(deployment: Deployment, monitor: Any, engine: Any) -> None:
    """Gives the current context a runtime of its own."""
    runtime = settings.Settings(
        project=deployment.project,
        stack=deployment.stack,
        monitor=monitor,
        engine=engine,
        parallel=deployment.parallel or None,
        dry_run=deployment.preview,
        organization=deployment.organization or "organization",
    )
    settings.configure(runtime)
    config.set_all_config(dict(deployment.config), list(deployment.secret_keys))


async def load_features() -> None:
    """Until this has run, the runtime writes secrets in clear."""
    await settings._load_monitor_feature_support()


def output(value: Any, *, known: bool = True, secret: bool = False, resources: Iterable[pulumi.Resource] = ()) -> Any:
    data: asyncio.Future[_OutputData[Any]] = asyncio.Future()
    data.set_result(_OutputData(set(resources), value if known else None, known, secret))
    return pulumi.Output._from_data(data)


def later(make: Awaitable[tuple[Any, bool, bool, Iterable[pulumi.Resource]]]) -> Any:
    """An Output of what `make` gives: its value, whether it is known, whether it is secret, and its resources."""

    async def data() -> _OutputData[Any]:
        value, known, secret, resources = await make
        return _OutputData(set(resources), value, known, secret)

    return pulumi.Output._from_data(data())


def as_output(value: Any) -> pulumi.Output[Any]:
    return pulumi.Output._from_input_shallow(value)


def _describe(resource: R, urn: str) -> R:
    """Fills in what the runtime reads from a parent, and leaves unset on a resource that it did not register."""
    parts = urns.parse(urn)
    unset = dict.fromkeys(("_protect", "_provider", "_version", "_plugin_download_url"))
    vars(resource).update(unset, _name=parts.name, _type=parts.type, _aliases=[])
    return resource


def dependency(urn: str) -> pulumi.Resource:
    return _describe(DependencyResource(urn), urn)


def provider(reference: str) -> pulumi.ProviderResource:
    """From `<urn>::<id>`."""
    return _describe(DependencyProviderResource(reference), reference.rpartition("::")[0])


def existing(resource: R, urn: str, providers: Mapping[str, pulumi.ProviderResource] | None = None) -> R:
    """Makes a bare instance stand for a resource that is registered already."""
    pulumi.Resource.__init__(resource, "", "", False, dependency=True)
    # A remote component counts as a dependency by its own URN, not by the children that this process happens to know.
    vars(resource).update(urn=output(urn, resources=[resource]), _providers=providers or {}, _remote=True)
    return _describe(resource, urn)


def route_calls(resource: pulumi.Resource, through: pulumi.ProviderResource | None, version: str | None) -> None:
    vars(resource).update(_provider=through, _version=version)


def hooks(names: Mapping[str, Sequence[str]]) -> pulumi.ResourceHookBinding:
    stubs: dict[str, Any] = {
        kind: [
            (resource_hooks.StubErrorHook if kind == "on_error" else resource_hooks.StubResourceHook)(name)
            for name in bound
        ]
        for kind, bound in names.items()
    }
    return pulumi.ResourceHookBinding(**stubs)


class _Root:
    def __init__(self, transformations: list[pulumi.ResourceTransformation]) -> None:
        self._transformations = transformations


def forbid(fail: Callable[[Any], None]) -> None:
    root: Any = _Root([fail])
    settings.set_root_resource(root)


def make_default_parent(component: pulumi.Resource) -> None:
    """Resources with no parent become the component's children, in full: providers and `depends_on` included.

    The runtime passes such a resource through the root's transformations. It lets none return a new parent, so one
    swaps in a copy of the author's options and the next edits that copy.
    """

    def orphan(args: pulumi.ResourceTransformationArgs) -> bool:
        return args.opts.parent is None and args.opts.urn is None

    def copy(args: pulumi.ResourceTransformationArgs) -> pulumi.ResourceTransformationResult | None:
        return pulumi.ResourceTransformationResult(args.props, args.opts._copy()) if orphan(args) else None

    def adopt(args: pulumi.ResourceTransformationArgs) -> None:
        if orphan(args):
            args.opts.parent = component

    component._transformations = [copy, adopt]
    settings.set_root_resource(component)


async def serialize(values: Mapping[str, Any]) -> tuple[struct_pb2.Struct, dict[str, list[str]]]:
    """Values that may hold Outputs, as a Struct and the URNs that each depends on."""
    resources: dict[str, list[pulumi.Resource]] = {}
    struct = await rpc.serialize_properties(values, resources)
    return struct, {key: sorted(await rpc._expand_dependencies(set(found), None)) for key, found in resources.items()}


def from_installed_sdk(urn: str, version: str) -> pulumi.Resource | None:
    """The resource, as the class that an imported SDK has registered for its type."""
    parts = urns.parse(urn)
    package, module, name = [*parts.type.split(":"), "", ""][:3]
    if (package, module) == ("pulumi", "providers"):
        providers = rpc.get_resource_package(name, version)
        return providers.construct_provider(parts.name, parts.type, urn) if providers else None
    resources = rpc.get_resource_module(package, module, version)
    return resources.construct(parts.name, parts.type, urn) if resources else None


async def drain(also: Collection[asyncio.Future[Any]] = ()) -> None:
    """Waits for every registration and Output. Unlike the runtime's own wait, it raises the first failure at once."""
    manager, outputs = settings.SETTINGS.rpc_manager, settings.SETTINGS.outputs
    quiet = 0
    # A registration joins the list a turn of the loop after it is declared, and an apply starts a turn after its input.
    while quiet < 3:
        await asyncio.sleep(0)
        for future in [*also, *outputs]:
            if future.done():
                future.result()
        if manager.unhandled_exception is not None:
            raise manager.unhandled_exception
        calls: list[Any] = manager.rpcs
        calls[:] = [call for call in calls if not call.done() or call.cancelled() or call.exception()]
        for call in calls:
            if call.done():
                call.result()
        pending = [future for future in (*also, *calls, *outputs) if not future.done()]
        quiet = 0 if pending else quiet + 1
        if pending:
            await asyncio.wait(pending, timeout=_LOOK_AGAIN_SECONDS, return_when=asyncio.FIRST_EXCEPTION)


def serves_callbacks() -> bool:
    """Whether the author's code has registered a transform or hook, which the engine will call later."""
    loop = asyncio.get_running_loop()
    return any(servicer._loop is loop for servicer in list(_CallbackServicer._servicers))


async def stop_callbacks() -> None:
    await settings._shutdown_callbacks()
