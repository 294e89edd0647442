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

from purvey._components import sharing
from purvey._definitions.model import ComponentResource
from purvey._values import wire
from purvey._values.model import UNKNOWN_TEXT, Properties, ResourceValue
from purvey._values.paths import parse_urn
from purvey._values.walk import has_secret, reveal, unwrap
from purvey.testing import _callbacks, _gaps
from purvey.testing._engine_run import EngineRun
from purvey.testing._hooks import SHARED
from purvey.testing._ledger import Entry, Hook
from purvey.testing._plugin import struct
from purvey.testing._results import OPTIONS, Invoke, OperationFailed
from purvey.testing._values import plain, provider_name
from purvey_proto import provider_pb2 as pb

_SERVICE = resource_pb2.DESCRIPTOR.services_by_name["ResourceMonitor"]
_FEATURES = (
    "SECRETS RESOURCE_REFERENCES OUTPUT_VALUES ALIAS_SPECS REPLACEMENT_TRIGGER DELETED_WITH REPLACE_WITH "
    "PARAMETERIZATION INVOKE_PARENT TRANSFORMS RESOURCE_HOOKS ERROR_HOOKS STATE_MIGRATIONS"
)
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
        _gaps.READ[monitor.address] = set()
        try:
            yield monitor
        except OperationFailed:
            if not monitor.failures:
                raise
        finally:
            server.stop(None).wait()
            del _gaps.READ[monitor.address]
            run = sharing.Run.of(monitor.address, deployment.preview)
            monitor.reaches_back = run.reaches_back
            run.end()
            monitor.set_shared_apart()
    if monitor.failures:
        raise monitor.failures[0]


class FakeMonitor:
    """The stand-in monitor. Each method whose name starts with a capital serves the RPC of that name."""

    def __init__(self, deployment: EngineRun, config: Properties) -> None:
        self._run = deployment
        self._package = deployment.plugin.package
        self.address = ""
        self.failures: list[Exception] = []
        self.invokes: list[Invoke] = []
        """The functions and methods that were called."""
        self.shared: set[str] = set()
        """The URNs of the resources that cached functions have declared, and of their descendants."""
        self.reaches_back = False
        """Whether a component has used an Output that a variable has kept from an earlier run."""
        self._stack_transforms: list[Any] = []
        self._handed_on: dict[str, list[Any]] = {}
        """By URN, the transforms of a remote component, which apply again when it registers itself."""
        self._migrations: dict[str, list[Any]] = {}
        """The same for its state migrations."""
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
            entry = self._run.register(goal)
            self._run.keep_below(entry.urn)
            return entry, {}
        _gaps.watch()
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
            **{OPTIONS[name]: value for name, value in goal.options.items()},
        )
        _add_urns(needs, request.inputDependencies)
        made = self._run.plugin.send("Construct", request, "construct")
        event = self._run.events[made.urn]
        # Show the test the inputs and outputs of the Construct. The stack keeps only those that the component
        # registered.
        entry = replace(event.entry, inputs=goal.inputs, outputs=wire.decode(made.state))
        _gaps.check(self.address, repr(goal.name), entry.outputs)
        self._run.events[made.urn] = replace(event, entry=entry)
        return entry, _urns(made.stateDependencies)

    def call(self, token: str, arguments: Properties, needs: Mapping[str, Any] | None = None) -> tuple[Properties, Any]:
        if self._run.stubs.covers(token):
            receiver = unwrap(arguments.get("__self__"))
            name = parse_urn(receiver.urn).name if type(receiver) is ResourceValue else None
            return self._run.stubs.answer(token, arguments, name), {}
        if isinstance(self._package.find(token.rpartition("/")[0]), ComponentResource):
            _gaps.watch()
        request = pb.CallRequest(tok=token, args=struct(arguments), monitorEndpoint=self.address, **self._about)
        _add_urns(needs, request.argDependencies)
        reply = self._run.plugin.send("Call", request, token)
        _gaps.check(self.address, token, result := wire.decode(getattr(reply, "return")))
        return result, _urns(reply.returnDependencies)

    def _shares(self, method: str, request: Any) -> bool:
        return sharing.key_of(method, request) in sharing.Run.of(self.address, self._run.preview).repeated

    def set_shared_apart(self) -> None:
        """Takes the shared resources out of the component that happened to declare them."""
        ledger = self._run.ledger
        for urn in self.shared:
            ledger.owners[urn] = SHARED
            if urn in ledger.entries:
                ledger.entries[urn] = replace(ledger.entries[urn], origin="")

    def _outputs(self, entry: Entry, stubbed: bool) -> Properties:
        stubbed = stubbed and not (self._run.has_real_outputs and entry.id and not entry.temporary)
        return entry.outputs | ({_gaps.STUBBED: True} if stubbed and self._run.stubs.covers(entry.type) else {})

    def _called(self, request: Any) -> Properties:
        arguments = wire.decode(request.args)
        _gaps.check(self.address, request.tok, arguments)
        parent = self._run.find(getattr(request, "parent", ""))
        provider = request.provider or (parent.providers.get(request.tok.partition(":")[0], "") if parent else "")
        self.invokes.append(Invoke(request.tok, plain(arguments), provider_name(provider)))
        return arguments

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
        urn, inputs = self._run.ledger.urn(request.type, name, request.parent), wire.decode(properties)
        _gaps.check(self.address, f"{request.type} {name!r}", inputs)
        method = type(request).__name__.removesuffix("Request")
        if request.parent in self.shared or self._shares(method, request):
            if urn not in self.shared and self._run.ledger.owners.get(urn) == SHARED:
                del self._run.ledger.owners[urn]
            self.shared.add(urn)
        return Entry(
            urn,
            custom=custom,
            inputs=inputs,
            parent=request.parent,
            provider=provider,
            providers=providers | ({package: provider} if provider else {}),
            dependencies=list(getattr(request, "dependencies", ())),
        )

    def _alias(self, request: Any, alias: Any) -> str:
        named = self._run.formers.get(alias.spec.parentUrn, alias.spec.parentUrn)
        parent = "" if alias.spec.noParent or "::pulumi:pulumi:Stack::" in named else named or request.parent
        return str(alias.urn) or self._run.ledger.urn(
            alias.spec.type or request.type, alias.spec.name or request.name, parent
        )

    def GetDeploymentInfo(self, request: Empty) -> Any:
        features = [f"RESOURCE_MONITOR_FEATURE_{name}" for name in _FEATURES.split()]
        features = [name for name in features if hasattr(resource_pb2, name)]  # An older `pulumi` lacks some.
        return resource_pb2.DeploymentInfo(supportedFeatures=features, **self._about)  # type: ignore[arg-type]

    def RegisterPackage(self, request: Any) -> Any:
        return resource_pb2.RegisterPackageResponse(ref=request.name)

    def RegisterResourceHook(self, request: Any) -> Empty:
        hook = Hook(_callbacks.resource_hook(request.callback), request.on_dry_run, request.ignore_errors)
        self._run.hooks.add(request.name, hook, shared=self._shares("RegisterResourceHook", request))
        return Empty()

    def RegisterErrorHook(self, request: Any) -> Empty:
        hook = Hook(_callbacks.error_hook(request.callback))
        self._run.hooks.add(request.name, hook, shared=self._shares("RegisterErrorHook", request))
        return Empty()

    def RegisterStackTransform(self, request: Any) -> Empty:
        self._stack_transforms.append(request)
        return Empty()

    def _transformed(self, request: Any) -> list[Any]:
        """Applies inherited options and all transforms to `request`. Returns the transforms for its children."""
        urn, parent = self._run.ledger.urn(request.type, request.name, request.parent), self._run.find(request.parent)
        for name in ("protect", "retain_on_delete"):
            if parent and parent.options.get(name) and not request.HasField(OPTIONS[name]):
                setattr(request, OPTIONS[name], True)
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
        options = {name: sent[key] for name, key in OPTIONS.items() if sent.get(key)}
        if request.deleteBeforeReplaceDefined:
            options["delete_before_replace"] = request.deleteBeforeReplace
        aliases = [self._alias(request, alias) for alias in request.aliases]
        # A component's own migrations run before those that its caller gave.
        migrations = [*map(_callbacks.state_migration, getattr(request, "state_migrations", ()))]
        migrations += self._migrations.pop(goal.urn, [])
        if request.remote:
            self._migrations[goal.urn] = migrations
        hooks = {moment.name: list(names) for moment, names in request.hooks.ListFields()}
        goal = replace(
            goal, options=options, aliases=aliases, hooks=hooks, transforms=transforms, migrations=migrations
        )
        if request.custom:
            trigger = wire.decode_value(request.replacement_trigger, lambda _: None)
            goal = replace(goal, trigger=trigger, replace_with=list(request.replace_with), import_id=request.importId)
        needs: dict[str, Any] = {}
        if request.importId and self._run.recorded_as(goal) not in self._run.ledger.entries:
            entry = self._run.adopt(replace(goal, id=request.importId, inputs=self._stubbed(goal)))
        elif request.remote:
            entry, needs = self.construct(goal, _urns(request.propertyDependencies))
        else:
            entry = self._run.register(goal)
        outputs = struct(self._outputs(entry, request.custom or request.remote))
        response = resource_pb2.RegisterResourceResponse(urn=entry.urn, id=entry.id, object=outputs)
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
        return resource_pb2.ReadResourceResponse(urn=entry.urn, properties=struct(self._outputs(entry, True)))

    def ExistsResource(self, request: Any) -> Any:
        if request.id == UNKNOWN_TEXT:
            return resource_pb2.ExistsResourceResponse(unknown=True)
        goal = self._goal(request, "exists", request.properties, custom=True)
        return resource_pb2.ExistsResourceResponse(exists=self._run.exists(replace(goal, id=request.id)))

    def Invoke(self, request: Any) -> Any:
        if request.tok == "pulumi:pulumi:getResource":
            entry = self._run.find(urn := request.args["urn"])
            if entry is None:
                raise OperationFailed(f"the harness has no resource {urn}")
            state = self._outputs(entry, entry.custom or entry.external)
            result: Properties = {"urn": entry.urn, "id": entry.id, "state": state, "provider": entry.provider}
        else:
            result = self._run.invoke(request.tok, self._called(request))
        return resource_pb2.ResourceInvokeResponse(**{"return": struct(result)})  # type: ignore[arg-type]

    def Call(self, request: Any) -> Any:
        result, needs = self.call(request.tok, self._called(request), _urns(request.argDependencies))
        response = provider_pb2.CallResponse(**{"return": struct(result)})  # type: ignore[arg-type]
        _add_urns(needs, response.returnDependencies)
        return response


def _add_urns(needs: Mapping[str, Any] | None, into: Any) -> None:
    """Copies dependencies into a message's map. The oldest protobuf that we allow does not accept dicts there."""
    for key, entry in (needs or {}).items():
        into[key].urns.extend(entry["urns"])


def _urns(dependencies: Mapping[str, Any]) -> dict[str, Any]:
    return {key: {"urns": list(entry.urns)} for key, entry in dependencies.items()}
