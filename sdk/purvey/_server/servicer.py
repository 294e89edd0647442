"""Answers the ResourceProvider calls for one provider instance. It knows the messages, but not the network."""

import json
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from google.protobuf.empty_pb2 import Empty
from google.protobuf.struct_pb2 import Struct

from purvey import _bridge
from purvey._definitions.catalog import Catalog
from purvey._definitions.model import CustomResource
from purvey._errors import BadRequest, InvalidInputs, ProviderError
from purvey._runtime.instance import Instance, Settings
from purvey._runtime.operation import Operation, StillWaiting
from purvey._server import engine, messages, status
from purvey._values import wire
from purvey._values.model import MAX_MESSAGE_BYTES, OutputValue, Properties
from purvey._values.paths import parse_urn
from purvey._values.walk import dependencies, entries, has_bytes, lowered
from purvey_proto import provider_pb2 as pb

if TYPE_CHECKING:
    from purvey._operations.reply import Report

R = TypeVar("R", pb.CreateResponse, pb.ReadResponse, pb.UpdateResponse)
C = TypeVar("C", pb.CheckResponse, pb.CheckConfigResponse)


class Servicer:
    """Has one method for each RPC, with the RPC's name. `List` returns all its responses at once.

    Each method imports its own operation. The engine starts a plugin several times for one command, and some of those
    processes serve few calls.
    """

    def __init__(self, instance: Instance) -> None:
        wire.allow_deep_messages()
        self.instance = instance
        self._configuring = False
        self.handshake = pb.ProviderHandshakeRequest()

    @property
    def _package(self) -> Catalog:
        return self.instance.package

    def handle(
        self, method: str, request: Any, on_abandon: Callable[[Callable[[], None]], object] | None = None
    ) -> Any:
        """Answers one call, or raises Rejection. `on_abandon` registers what to do if the caller goes away."""
        if method == "Cancel":
            self.instance.cancel()
            return Empty()
        self._configuring = self._configuring or "Config" in method
        # Config requests log without a URN. The engine would hide a message about a provider that it has not registered
        # yet.
        urn = getattr(request, "urn", "") if "Config" not in method else ""
        operation = Operation(self.instance, urn, getattr(request, "timeout", 0), _forbid_resources)
        if on_abandon:
            on_abandon(operation.interrupt)
        with operation:
            try:
                return getattr(self, method)(operation, request)
            except BaseException as error:
                raise self._failure(operation, method, request, error) from None

    def _failure(self, operation: Operation, method: str, request: Any, error: BaseException) -> status.Rejection:
        mask = operation.secrets.mask
        if left := operation.left_behind():
            from purvey._operations.reply import trimmed

            (id, outputs), resource, address = left, self._resource(operation), self.instance.engine.address
            large = not address or engine.takes_large_headers(address)
            room = status.LARGE_STATE_BYTES if large else status.SMALL_STATE_BYTES
            held = wire.decode(request.olds) if method == "Update" else {}
            takes_bytes = self.handshake.accepts_byte_string
            kept = trimmed(operation, resource, outputs, held, room - wire.size(id), takes_bytes=takes_bytes)
            if kept is not None:
                message = status.message_of(error, mask)
                return status.incomplete(message, id, kept, room, refresh_first=resource.refresh_before_update)
        elif isinstance(error, StillWaiting) and method in ("Create", "Update") and not request.preview:
            operation.warn(str(error))  # The engine itself shows only that the resource is awaiting.
            return status.awaiting(status.message_of(error, mask))
        subject = f"{request.type} {request.name!r}" if method == "Construct" else ""
        return status.rejection(error, mask, subject=subject)

    def Handshake(self, operation: Operation, request: pb.ProviderHandshakeRequest) -> pb.ProviderHandshakeResponse:
        self.handshake = request
        self.instance.engine.address = request.engine_address or self.instance.engine.address
        return pb.ProviderHandshakeResponse(
            accept_secrets=True,
            accept_resources=True,
            accept_outputs=True,
            supports_autonaming_configuration=True,
            accepts_byte_string=True,
            accepts_outputs_in_invoke=True,
            accepts_outputs_in_call=True,
        )

    def Attach(self, operation: Operation, request: pb.PluginAttach) -> Empty:
        self.instance.engine.address = request.address
        return Empty()

    def GetPluginInfo(self, operation: Operation, request: Empty) -> pb.PluginInfo:
        return pb.PluginInfo(version=self.instance.base.metadata.version)

    def Parameterize(self, operation: Operation, request: pb.ParameterizeRequest) -> pb.ParameterizeResponse:
        from purvey._operations import parameterize

        # `pulumi package add --extension` sends the same request, but only after it has sent the provider's config.
        if self._configuring:
            raise BadRequest(f"{self.instance.base.metadata.name} serves no extensions; add it without --extension")
        if request.HasField("value"):
            stored = request.value
            package = parameterize.from_value(operation, stored.value, stored.name, stored.version)
        else:
            package = parameterize.from_arguments(operation, list(request.args.args))
        self.instance.package = package
        return pb.ParameterizeResponse(name=package.metadata.name, version=package.metadata.version)

    def GetSchema(self, operation: Operation, request: pb.GetSchemaRequest) -> pb.GetSchemaResponse:
        from purvey._schema.package import write_schema

        if request.version != 0:
            raise BadRequest(f"schema format {request.version} is unknown; there is only format 0")
        if request.subpackage_name not in ("", self._package.metadata.name):
            raise BadRequest(f"no Parameterize call has made the package {request.subpackage_name!r}")
        return pb.GetSchemaResponse(schema=json.dumps(write_schema(self._package)))

    def CheckConfig(self, operation: Operation, request: pb.CheckRequest) -> pb.CheckResponse:
        return self._check_config(operation, request.urn, request.news, pb.CheckResponse())

    def CheckConfig2(self, operation: Operation, request: pb.CheckConfigRequest) -> pb.CheckConfigResponse:
        return self._check_config(operation, request.urn, request.new_inputs, pb.CheckConfigResponse())

    def _check_config(self, operation: Operation, urn: str, news: Struct, response: C) -> C:
        from purvey._operations import config

        project, values = parse_urn(urn).project if urn else "", operation.decode(news)
        return self._checked(lambda: config.check_config(operation, project, values), response)

    def DiffConfig(self, operation: Operation, request: pb.DiffRequest) -> pb.DiffResponse:
        from purvey._operations import config

        olds, news = (operation.decode(values) for values in (request.old_inputs, request.news))
        return messages.diff_response(config.diff_config(operation, olds, news))

    def Configure(self, operation: Operation, request: pb.ConfigureRequest) -> pb.ConfigureResponse:
        from purvey._operations import config

        settings = Settings(urn=request.urn, id=request.id)
        config.configure(operation, operation.decode(request.args), settings)
        return pb.ConfigureResponse(
            acceptSecrets=True,
            supportsPreview=True,
            acceptResources=True,
            acceptOutputs=True,
            supports_autonaming_configuration=True,
        )

    def _resource(self, operation: Operation) -> CustomResource:
        return self._package.resource(parse_urn(operation.urn).type)

    def Check(self, operation: Operation, request: pb.CheckRequest) -> pb.CheckResponse:
        from purvey._operations import check

        return self._checked(lambda: check.check(operation, self._resource(operation), request), pb.CheckResponse())

    def Diff(self, operation: Operation, request: pb.DiffRequest) -> pb.DiffResponse:
        from purvey._operations import diff

        return messages.plan_response(diff.diff(operation, self._resource(operation), request))

    def Create(self, operation: Operation, request: pb.CreateRequest) -> pb.CreateResponse:
        from purvey._operations import write

        return self._reply(operation, write.create, request, pb.CreateResponse())

    def Read(self, operation: Operation, request: pb.ReadRequest) -> pb.ReadResponse:
        from purvey._operations import read

        return self._reply(operation, read.read, request, pb.ReadResponse())

    def Update(self, operation: Operation, request: pb.UpdateRequest) -> pb.UpdateResponse:
        from purvey._operations import write

        return self._reply(operation, write.update, request, pb.UpdateResponse())

    def _reply(
        self,
        operation: Operation,
        run: Callable[[Operation, CustomResource, Any], "Report | None"],
        request: Any,
        response: R,
    ) -> R:
        """Fills in `response` with what `run` reports. It stays empty for a resource that is gone."""
        resource = self._resource(operation)
        if report := run(operation, resource, request):
            id, outputs = report.outputs()
            # If the program takes no byte strings, every run after this refresh would fail.
            refreshed = isinstance(response, pb.ReadResponse) and request.properties
            if refreshed and has_bytes(outputs) and not has_bytes(wire.decode(request.properties)):
                _refuse_bytes(outputs, "a refresh does not add to a stack, since not every language can read them")
            self._encode(outputs, response.properties)
            response.refresh_before_update = resource.refresh_before_update
            if not isinstance(response, pb.UpdateResponse):
                response.id = id
            if isinstance(response, pb.ReadResponse):
                self._encode(report.inputs(), response.inputs)
        if response.ByteSize() > MAX_MESSAGE_BYTES:
            raise ProviderError("the resource's state is larger than the 400 MiB that the engine accepts")
        return response

    def Delete(self, operation: Operation, request: pb.DeleteRequest) -> Empty:
        from purvey._operations import delete

        delete.delete(operation, self._resource(operation), request)
        return Empty()

    def List(self, operation: Operation, request: pb.ListRequest) -> list[pb.ListResponse]:
        from purvey._operations import listing

        resource, query = self._package.resource(request.token), operation.decode(request.query)
        page = listing.list_ids(
            operation, resource, query, request.limit, request.page_size, request.continuation_token
        )
        responses = [pb.ListResponse(result=pb.ListResponse.Result(id=id, name=name)) for id, name in page.results]
        if page.continuation:
            responses.append(pb.ListResponse(continuation={"continuation_token": page.continuation}))
        return responses

    def Invoke(self, operation: Operation, request: pb.InvokeRequest) -> pb.InvokeResponse:
        from purvey._operations import invoke

        function = self._package.function(request.tok)
        response = pb.InvokeResponse()
        try:
            given = operation.decode(request.args)
            result = invoke.invoke(operation, function, entries(lowered(given)), request.preview)
            sources = dict.fromkeys(result, sorted(dependencies(given)))
            self._encode(_as_outputs(result, sources), getattr(response, "return"))
        except InvalidInputs as error:
            messages.add_failures(error.failures, response)
        return response

    def Construct(self, operation: Operation, request: pb.ConstructRequest) -> pb.ConstructResponse:
        from purvey._components.construct import construct

        outcome = construct(operation, request)
        response = pb.ConstructResponse(urn=outcome.urn)
        self._encode(outcome.values, response.state)
        messages.add_dependencies(outcome.dependencies, response.stateDependencies)
        return response

    def Call(self, operation: Operation, request: pb.CallRequest) -> pb.CallResponse:
        from purvey._components.call import call

        response = pb.CallResponse()
        try:
            outcome = call(operation, request)
            values = _as_outputs(outcome.values, outcome.dependencies if request.accepts_output_values else {})
            self._encode(values, getattr(response, "return"))
            messages.add_dependencies(outcome.dependencies, response.returnDependencies)
        except InvalidInputs as error:
            if error.summary:  # A CallResponse has no place for a summary, and SDKs show only its first failure.
                raise
            messages.add_failures(error.failures, response)
        return response

    def _checked(self, run: Callable[[], Properties], response: C) -> C:
        try:
            self._encode(run(), response.inputs)
        except InvalidInputs as error:
            messages.add_failures(error.failures, response)
        return response

    def _encode(self, values: Properties, into: Struct) -> None:
        if not self.handshake.accepts_byte_string:
            _refuse_bytes(values, "this Pulumi CLI cannot carry")
        wire.encode(values, into)


def _refuse_bytes(values: Properties, which: str) -> None:
    if has_bytes(values):
        keys = ", ".join(key for key, value in values.items() if has_bytes(value))
        raise ProviderError(f"{keys}: holds bytes that are not UTF-8 text, which {which}; use pydantic.Base64Bytes")


def _as_outputs(values: Properties, sources: Mapping[str, Sequence[str]]) -> Properties:
    """`values` with each one that depends on resources as an output value."""
    return {
        key: OutputValue(value, tuple(sources[key])) if sources.get(key) else value for key, value in values.items()
    }


def _forbid_resources() -> None:
    """Arranges for an error with advice if a handler or function declares a Pulumi resource."""
    if "pulumi" in sys.modules:
        from purvey._components import internals

        internals.forbid(lambda args: _bridge.refuse(f"declaring a {args.type_}"))
