"""Serves a stand-in for the engine's resource monitor on loopback, while a component or method runs."""

import json
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import grpc
from google.protobuf import json_format, message_factory
from google.protobuf.empty_pb2 import Empty
from pulumi.runtime.proto import provider_pb2, resource_pb2

from purvey._values import wire
from purvey._values.model import UNKNOWN_TEXT, Properties
from purvey._values.walk import has_secret, reveal
from purvey.testing import _callbacks
from purvey.testing._engine_run import EngineRun
from purvey.testing._ledger import Entry, Hook
from purvey.testing._plugin import struct
from purvey.testing._results import OperationFailed
from purvey_proto import provider_pb2 as pb

_SERVICE = resource_pb2.DESCRIPTOR.services_by_name["ResourceMonitor"]
_FEATURES = (
    "SECRETS RESOURCE_REFERENCES OUTPUT_VALUES ALIAS_SPECS REPLACEMENT_TRIGGER DELETED_WITH REPLACE_WITH "
    "PARAMETERIZATION INVOKE_PARENT TRANSFORMS RESOURCE_HOOKS ERROR_HOOKS"
)
_OPTIONS = {
    "protect": "protect",
    "retain_on_delete": "retainOnDelete",
    "delete_before_replace": "deleteBeforeReplace",
    "deleted_with": "deletedWith",
    "ignore_changes": "ignoreChanges",
    "replace_on_changes": "replaceOnChanges",
    "additional_secret_outputs": "additionalSecretOutputs",
    "custom_timeouts": "customTimeouts",
}
_THREADS = 4096
"""Threads start on demand. A component waits for its children, so a small pool would deadlock."""


@contextmanager
def serving(deployment: EngineRun, config: Properties) -> Iterator["FakeMonitor"]:
    """Serves a monitor. On exit, it waits until the children in flight are recorded, and raises the first failure."""
    monitor = FakeMonitor(deployment, config)
    with ThreadPoolExecutor(_THREADS) as threads:
        server = grpc.server(threads, [monitor.handler()], options=[("grpc.max_receive_message_length", -1)])
        monitor.address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
        server.start()
        try:
            yield monitor
        except OperationFailed:
            if not monitor.failures:
                raise
        finally:
            server.stop(None).wait()
    if monitor.failures:
        raise monitor.failures[0]


class FakeMonitor:
    """The stand-in monitor. Each method whose name starts with a capital serves the RPC of that name."""

    def __init__(self, deployment: EngineRun, config: Properties) -> None:
        self._run = deployment
        self._package = deployment.plugin.package
        self.address = ""
        self.failures: list[Exception] = []
        self._stack_transforms: list[Any] = []
        self._handed_on: dict[str, list[Any]] = {}
        """By URN, the transforms of a remote component, which apply again when it registers itself."""
        texts = {key: reveal(value) for key, value in config.items()}
        self._about: dict[str, Any] = {
            "organization": "organization",
            "project": deployment.ledger.project,
            "stack": deployment.ledger.stack,
            "config": {k: v if type(v) is str else json.dumps(v, default=repr) for k, v in texts.items()},
            "configSecretKeys": [key for key, value in config.items() if has_secret(value)],
            "dryRun": deployment.preview,
        }

    def handler(self) -> grpc.GenericRpcHandler:
        handlers: dict[str, grpc.RpcMethodHandler[Any, Any]] = {
            method.name: grpc.unary_unary_rpc_method_handler(
                self._guarded(getattr(self, method.name)),
                message_factory.GetMessageClass(method.input_type).FromString,
                lambda response: response.SerializeToString(),
            )
            for method in _SERVICE.methods
            if hasattr(self, method.name)
        }
        return grpc.method_handlers_generic_handler(_SERVICE.full_name, handlers)

    def _guarded(self, answer: Callable[[Any], Any]) -> Callable[[Any, grpc.ServicerContext], Any]:
        def guarded(request: Any, context: grpc.ServicerContext) -> Any:
            try:
                if not self.failures:
                    return answer(request)
            except Exception as error:
                self.failures.append(error)
            context.abort(grpc.StatusCode.UNKNOWN, "the run has failed")

        return guarded

    def construct(self, goal: Entry, needs: Mapping[str, Any] | None = None) -> tuple[Entry, dict[str, Any]]:
        """Constructs a component, and returns its entry and the dependencies of each output.

        `needs` has the dependencies of each input.
        """
        if self._run.stubs.covers(goal.type):
            return self._run.register(goal), {}
        request = pb.ConstructRequest(
            type=goal.type,
            name=goal.name,
            parent=goal.parent,
            inputs=struct(goal.inputs),
            dependencies=goal.dependencies,
            providers=goal.providers,
            aliases=[{"urn": urn} for urn in goal.aliases],
            resource_hooks=goal.hooks or None,
            monitorEndpoint=self.address,
            **self._about,
            **{_OPTIONS[name]: value for name, value in goal.options.items()},
        )
        _add_urns(needs, request.inputDependencies)
        made = self._run.plugin.send("Construct", request, "construct")
        event = self._run.events[made.urn]
        # Show the test the inputs and outputs of the Construct. The stack keeps only those that the component
        # registered.
        entry = replace(event.entry, inputs=goal.inputs, outputs=wire.decode(made.state))
        self._run.events[made.urn] = replace(event, entry=entry)
        return entry, _urns(made.stateDependencies)

    def call(self, token: str, arguments: Properties, needs: Mapping[str, Any] | None = None) -> tuple[Properties, Any]:
        if self._run.stubs.covers(token):
            return self._run.stubs.answer(token, arguments), {}
        request = pb.CallRequest(tok=token, args=struct(arguments), monitorEndpoint=self.address, **self._about)
        _add_urns(needs, request.argDependencies)
        reply = self._run.plugin.send("Call", request, token)
        return wire.decode(getattr(reply, "return")), _urns(reply.returnDependencies)

    def _goal(self, request: Any, name: str, properties: Any, *, custom: bool) -> Entry:
        parent = self._run.find(request.parent)
        providers = {**(parent.providers if parent else {}), **getattr(request, "providers", {})}
        package = request.type.partition(":")[0]
        provider = request.provider or providers.get(package, "")
        declared = self._run.find(provider.rpartition("::")[0])
        configured = declared and (declared.parent or (declared.temporary and declared.inputs))
        if configured and not self._run.stubs.covers(request.type):
            raise OperationFailed(
                f"{request.type} {name!r} has a provider that the component or the test configured itself, and the "
                "harness runs only one instance of the provider; stub the resource, or test it with the Pulumi CLI"
            )
        return Entry(
            self._run.ledger.urn(request.type, name, request.parent),
            custom=custom,
            inputs=wire.decode(properties),
            parent=request.parent,
            provider=provider,
            providers=providers | ({package: provider} if provider else {}),
            dependencies=list(getattr(request, "dependencies", ())),
            aliases=self._run.ledger.inherited_aliases(request.type, name, parent) if parent else (),
        )

    def _alias(self, request: Any, alias: Any) -> str:
        parent = "" if alias.spec.noParent else alias.spec.parentUrn or request.parent
        return str(alias.urn) or self._run.ledger.urn(
            alias.spec.type or request.type, alias.spec.name or request.name, parent
        )

    def GetDeploymentInfo(self, request: Empty) -> Any:
        features = [f"RESOURCE_MONITOR_FEATURE_{name}" for name in _FEATURES.split()]
        return resource_pb2.DeploymentInfo(supportedFeatures=features, **self._about)  # type: ignore[arg-type]

    def RegisterPackage(self, request: Any) -> Any:
        return resource_pb2.RegisterPackageResponse(ref=request.name)

    def RegisterResourceHook(self, request: Any) -> Empty:
        hook = Hook(_callbacks.resource_hook(request.callback), request.on_dry_run, request.ignore_errors)
        self._run.hooks.add(request.name, hook)
        return Empty()

    def RegisterErrorHook(self, request: Any) -> Empty:
        self._run.hooks.add(request.name, Hook(_callbacks.error_hook(request.callback)))
        return Empty()

    def RegisterStackTransform(self, request: Any) -> Empty:
        self._stack_transforms.append(request)
        return Empty()

    def _transformed(self, request: Any) -> list[Any]:
        """Applies inherited options and all transforms to `request`. Returns the transforms for its children."""
        urn, parent = self._run.ledger.urn(request.type, request.name, request.parent), self._run.find(request.parent)
        for name in ("protect", "retain_on_delete"):
            if parent and parent.options.get(name) and not request.HasField(_OPTIONS[name]):
                setattr(request, _OPTIONS[name], True)
        own = self._handed_on.pop(urn, None) or list(request.transforms)
        if request.remote:
            self._handed_on[urn] = own
        transforms = [*own, *(parent.transforms if parent else ())]
        _callbacks.transform(request, [*transforms, *self._stack_transforms])
        return transforms

    def RegisterResource(self, request: Any) -> Any:
        transforms = self._transformed(request)
        goal = self._goal(request, request.name, request.object, custom=request.custom)
        sent = json_format.MessageToDict(request)
        options = {name: sent[key] for name, key in _OPTIONS.items() if sent.get(key)}
        if request.deleteBeforeReplaceDefined:
            options["delete_before_replace"] = request.deleteBeforeReplace
        aliases = [*(self._alias(request, alias) for alias in request.aliases), *goal.aliases]
        hooks = {moment.name: list(names) for moment, names in request.hooks.ListFields()}
        goal = replace(goal, options=options, aliases=aliases, hooks=hooks, transforms=transforms)
        needs: dict[str, Any] = {}
        if request.importId and goal.urn not in self._run.ledger.entries:
            entry = self._run.adopt(replace(goal, id=request.importId, inputs=self._stubbed(goal)))
        elif request.remote:
            entry, needs = self.construct(goal, _urns(request.propertyDependencies))
        else:
            entry = self._run.register(goal)
        response = resource_pb2.RegisterResourceResponse(urn=entry.urn, id=entry.id, object=struct(entry.outputs))
        _add_urns(needs, response.propertyDependencies)
        return response

    def _stubbed(self, goal: Entry) -> Properties:
        """The inputs to import with. A real provider is told only the ID, but a stub needs the inputs."""
        return goal.inputs if self._run.stubs.covers(goal.type) else {}

    def RegisterResourceOutputs(self, request: Any) -> Empty:
        self._run.complete(request.urn, wire.decode(request.outputs))
        return Empty()

    def ReadResource(self, request: Any) -> Any:
        goal = self._goal(request, request.name, request.properties, custom=True)
        if request.id == UNKNOWN_TEXT:
            return resource_pb2.ReadResourceResponse(urn=goal.urn)
        entry = self._run.adopt(replace(goal, id=request.id, external=True))
        return resource_pb2.ReadResourceResponse(urn=entry.urn, properties=struct(entry.outputs))

    def ExistsResource(self, request: Any) -> Any:
        if request.id == UNKNOWN_TEXT:
            return resource_pb2.ExistsResourceResponse(unknown=True)
        goal = self._goal(request, "exists", request.properties, custom=True)
        return resource_pb2.ExistsResourceResponse(exists=self._run.exists(replace(goal, id=request.id)))

    def Invoke(self, request: Any) -> Any:
        arguments = wire.decode(request.args)
        if request.tok == "pulumi:pulumi:getResource":
            entry = self._run.find(str(arguments["urn"]))
            if entry is None:
                raise OperationFailed(f"the harness has no resource {arguments['urn']}")
            result: Properties = {"urn": entry.urn, "id": entry.id, "state": entry.outputs, "provider": entry.provider}
        else:
            result = self._run.invoke(request.tok, arguments)
        return resource_pb2.ResourceInvokeResponse(**{"return": struct(result)})  # type: ignore[arg-type]

    def Call(self, request: Any) -> Any:
        result, needs = self.call(request.tok, wire.decode(request.args), _urns(request.argDependencies))
        response = provider_pb2.CallResponse(**{"return": struct(result)})  # type: ignore[arg-type]
        _add_urns(needs, response.returnDependencies)
        return response


def _add_urns(needs: Mapping[str, Any] | None, into: Any) -> None:
    """Copies dependencies into a message's map. The oldest protobuf that we allow does not accept dicts there."""
    for key, entry in (needs or {}).items():
        into[key].urns.extend(entry["urns"])


def _urns(dependencies: Mapping[str, Any]) -> dict[str, Any]:
    return {key: {"urns": list(entry.urns)} for key, entry in dependencies.items()}
