"""Every use of the `pulumi` package's private names."""

import asyncio
import functools
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from types import ModuleType
from typing import Any, NamedTuple, TypeVar

import pulumi
from google.protobuf import struct_pb2
from pulumi import _types, _utils
from pulumi.output import _OutputData
from pulumi.resource import DependencyProviderResource, DependencyResource
from pulumi.runtime import config, resource_hooks, rpc, settings
from pulumi.runtime import resource as registration
from pulumi.runtime._callbacks import _CallbackServicer
from pulumi.runtime.proto import resource_pb2
from pulumi.runtime.resource import _create_provider_ref

from purvey._components.waiting import Waiter
from purvey._operations.requests import Deployment
from purvey._runtime.secrets import Secrets
from purvey._values import urns
from purvey._values.model import SecretValue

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


class Resolved(NamedTuple):
    value: Any
    known: bool
    secret: bool
    resources: Iterable[pulumi.Resource]


def later(make: Awaitable[Resolved]) -> Any:
    """An Output of what `make` gives."""

    async def data() -> _OutputData[Any]:
        value, known, secret, resources = await make
        return _OutputData(set(resources), value, known, secret)

    return pulumi.Output._from_data(data())


def learn_secret(redactor: Secrets, result: Any) -> None:
    """Notes a task's result if it is the text of a secret Output. A secret collection may hold public parts."""
    if type(result) is _OutputData and result.is_secret and type(result.value) is str:
        redactor.learn(SecretValue(result.value))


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
    urn = reference.rpartition("::")[0] or reference
    urns.parse(urn)  # Refuses a bad one by name, before Pulumi's class fails on it with a bare ValueError.
    return _describe(DependencyProviderResource(reference), urn)


def existing(resource: R, urn: str, providers: Mapping[str, pulumi.ProviderResource] | None = None) -> R:
    """Makes a bare instance stand for a resource that is registered already."""
    pulumi.Resource.__init__(resource, "", "", False, dependency=True)
    # A remote component counts as a dependency by its own URN, not by the children that this process happens to know.
    vars(resource).update(urn=output(urn, resources=[resource]), _providers=providers or {}, _remote=True)
    return _describe(resource, urn)


def route_calls(resource: pulumi.Resource, version: str | None) -> None:
    vars(resource).update(_version=version)


async def call_request(token: str, resource: pulumi.Resource, arguments: Mapping[str, Any]) -> Any:
    """The request that the runtime's `call` would send. Its reading of the reply loses references and types."""
    await resource.urn.future()
    request = resource_pb2.ResourceCallRequest(tok=token, version=resource._version or "")
    if resource._provider:
        request.provider = await _create_provider_ref(resource._provider)
    struct, sources = await serialize({"__self__": resource, **arguments}, keep_outputs=True)
    request.args.CopyFrom(struct)
    for key, found in sources.items():
        request.argDependencies[key].urns.extend(found)
    return request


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


async def serialize(
    values: Mapping[str, Any], *, keep_outputs: bool = False
) -> tuple[struct_pb2.Struct, dict[str, list[str]]]:
    """Values that may hold Outputs, as a Struct and the URNs that each depends on."""
    resources: dict[str, list[pulumi.Resource]] = {}
    struct = await rpc.serialize_properties(
        values, resources, keep_output_values=keep_outputs, exclude_resource_refs_from_deps=keep_outputs
    )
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


async def drain(work: asyncio.Future[Any], check: Callable[[], None]) -> None:
    """Waits for `work` and every registration and Output. Unlike the runtime's wait, it raises a failure at once.

    `check` is called now and then, and may raise too.
    """
    manager, outputs = settings.SETTINGS.rpc_manager, settings.SETTINGS.outputs
    calls: list[Any] = manager.rpcs
    quiet, waiter = 0, Waiter()
    # A registration joins the list a turn of the loop after it is declared, and an apply starts a turn after its input.
    while quiet < 3:
        await asyncio.sleep(0)
        check()
        for future in [work, *outputs, *calls]:
            if future.done():
                future.result()
        calls[:] = [call for call in calls if not call.done()]
        pending = [future for future in (work, *outputs, *calls) if not future.done()]
        quiet = 0 if pending else quiet + 1
        if pending:
            await waiter.wait(pending, _LOOK_AGAIN_SECONDS)


def serves_callbacks() -> bool:
    """Whether the author's code has registered a transform or hook, which the engine will call later."""
    loop = asyncio.get_running_loop()
    return any(servicer._loop is loop for servicer in list(_CallbackServicer._servicers))


async def stop_callbacks() -> None:
    await settings._shutdown_callbacks()


def load_lazy_modules_with(load: Callable[[ModuleType, type[ModuleType]], None]) -> None:
    """`load` gets a module that is wanted, and the class that it has for as long as it is not loaded."""

    def get(module: ModuleType, name: str) -> Any:
        if name in _utils._INTROSPECTION_ATTRS:
            return ModuleType.__getattribute__(module, name)
        load(module, _utils._LazyModule)
        return getattr(module, name)

    _utils._LazyModule.__getattribute__ = get  # type: ignore[method-assign]


def remember_resource_types() -> None:
    """The runtime evaluates a class's annotations again for each of its instances."""
    _types.resource_types = functools.lru_cache(maxsize=1024)(_types.resource_types)


def capture_stacks_with(capture: Callable[[], Any]) -> None:
    registration._get_stack_trace = capture


def create_urns_with(create: Callable[..., Any]) -> None:
    """`create` gets the runtime's own function first, and then its arguments."""
    registration.create_urn = functools.partial(create, registration.create_urn)
