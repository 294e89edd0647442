"""Answers the ResourceProvider calls for one provider instance. It knows the messages, but not the network."""

import json
import logging
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from google.protobuf.empty_pb2 import Empty
from google.protobuf.struct_pb2 import Struct

from purvey import _bridge
from purvey._definitions.model import CustomResource, Package
from purvey._errors import BadRequest, InvalidInputs, ProviderError
from purvey._operations.requests import ResourceRequest
from purvey._runtime.instance import Instance, Settings
from purvey._runtime.operation import Operation
from purvey._schema.package import write_schema
from purvey._server import messages
from purvey._server.status import incomplete, rejection
from purvey._values import urns, wire
from purvey._values.model import Properties
from purvey._values.walk import entries, has_secret, reveal, without_references
from purvey_proto import provider_pb2 as pb

if TYPE_CHECKING:
    from purvey._operations.reply import Report

R = TypeVar("R", pb.CreateResponse, pb.ReadResponse, pb.UpdateResponse)

_NO_SECRETS = "this Pulumi engine does not support secrets, so it stores and shows them in clear; upgrade it"


class Servicer:
    """Has one method for each RPC, with the RPC's name. `List` returns all its responses at once.

    Each method imports its own operation. The engine starts a plugin several times for one command, and some of those
    processes serve few calls.
    """

    def __init__(self, instance: Instance) -> None:
        wire.allow_deep_messages()
        self.instance = instance
        self._configuring = False
        self._modern = False
        self._takes_secrets = True
        self._warned = False

    @property
    def _package(self) -> Package:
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
                if left := operation.left_behind():
                    refresh = self._resource(operation).refresh_before_update
                    raise incomplete(
                        error, operation.secrets.mask, left[0], self._for_engine(left[1]), refresh
                    ) from None
                subject = f"{request.type} {request.name!r}" if method == "Construct" else ""
                raise rejection(error, operation.secrets.mask, subject=subject) from None

    def Handshake(self, operation: Operation, request: pb.ProviderHandshakeRequest) -> pb.ProviderHandshakeResponse:
        self._modern = True
        self.instance.engine.address = request.engine_address or self.instance.engine.address
        return pb.ProviderHandshakeResponse(
            accept_secrets=True, accept_resources=True, accept_outputs=True, supports_autonaming_configuration=True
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
        if request.version != 0:
            raise BadRequest(f"schema format {request.version} is unknown; there is only format 0")
        if request.subpackage_name not in ("", self._package.metadata.name):
            raise BadRequest(f"no Parameterize call has made the package {request.subpackage_name!r}")
        return pb.GetSchemaResponse(schema=json.dumps(write_schema(self._package)))

    def CheckConfig(self, operation: Operation, request: pb.CheckRequest) -> pb.CheckResponse:
        from purvey._operations import config

        project = urns.parse(request.urn).project if request.urn else ""
        return self._checked(
            lambda: config.check_config(operation, project, wire.decode(request.news, operation.secrets.learn))
        )

    def DiffConfig(self, operation: Operation, request: pb.DiffRequest) -> pb.DiffResponse:
        from purvey._operations import config

        olds = messages.optional(request, "old_inputs", operation.secrets.learn) or wire.decode(
            request.olds, operation.secrets.learn
        )
        return messages.diff_response(
            config.diff_config(operation, olds, wire.decode(request.news, operation.secrets.learn))
        )

    def Configure(self, operation: Operation, request: pb.ConfigureRequest) -> pb.ConfigureResponse:
        from purvey._operations import config

        self._takes_secrets = request.acceptSecrets or self._modern
        settings = Settings(urn=request.urn, id=request.id, references=request.acceptResources or self._modern)
        config.configure(operation, wire.decode(request.args, operation.secrets.learn), settings)
        return pb.ConfigureResponse(
            acceptSecrets=True,
            supportsPreview=True,
            acceptResources=True,
            acceptOutputs=True,
            supports_autonaming_configuration=True,
        )

    def _resource(self, operation: Operation) -> CustomResource:
        return self._package.resource(urns.parse(operation.urn).type)

    def Check(self, operation: Operation, request: pb.CheckRequest) -> pb.CheckResponse:
        from purvey._operations import check

        plain = messages.check_request(request, operation.secrets.learn)
        return self._checked(lambda: check.check(operation, self._resource(operation), plain))

    def Diff(self, operation: Operation, request: pb.DiffRequest) -> pb.DiffResponse:
        from purvey._operations import diff

        plain = messages.change_request(request, operation.secrets.learn)
        return messages.plan_response(diff.diff(operation, self._resource(operation), plain))

    def Create(self, operation: Operation, request: pb.CreateRequest) -> pb.CreateResponse:
        from purvey._operations import create

        plain = ResourceRequest(news=wire.decode(request.properties, operation.secrets.learn), preview=request.preview)
        return self._reply(operation, create.create, plain, pb.CreateResponse())

    def Read(self, operation: Operation, request: pb.ReadRequest) -> pb.ReadResponse:
        from purvey._operations import read

        plain = messages.stored_request(request, operation.secrets.learn)
        return self._reply(operation, read.read, plain, pb.ReadResponse())

    def Update(self, operation: Operation, request: pb.UpdateRequest) -> pb.UpdateResponse:
        from purvey._operations import update

        plain = messages.change_request(request, operation.secrets.learn)
        return self._reply(operation, update.update, plain, pb.UpdateResponse())

    def _reply(
        self,
        operation: Operation,
        run: Callable[[Operation, CustomResource, ResourceRequest], "Report | None"],
        request: ResourceRequest,
        response: R,
    ) -> R:
        """Fills in `response` with what `run` reports. It stays empty for a resource that is gone."""
        from purvey._operations import reply

        resource = self._resource(operation)
        if report := run(operation, resource, request):
            self._encode(reply.outputs_to_send(operation, resource, report), response.properties)
            response.refresh_before_update = resource.refresh_before_update
            if not isinstance(response, pb.UpdateResponse):
                response.id = report.id
            if isinstance(response, pb.ReadResponse):
                self._encode(reply.inputs_to_send(operation, resource, report), response.inputs)
        if response.ByteSize() > wire.MAX_MESSAGE_BYTES:
            raise ProviderError("the resource's state is larger than the 400 MiB that the engine accepts")
        return response

    def Delete(self, operation: Operation, request: pb.DeleteRequest) -> Empty:
        from purvey._operations import delete

        delete.delete(operation, self._resource(operation), messages.stored_request(request, operation.secrets.learn))
        return Empty()

    def List(self, operation: Operation, request: pb.ListRequest) -> list[pb.ListResponse]:
        from purvey._operations import listing

        resource, query = self._package.resource(request.token), wire.decode(request.query, operation.secrets.learn)
        page = listing.list_ids(
            operation, resource, query, request.limit, request.page_size, request.continuation_token
        )
        responses = [pb.ListResponse(result=pb.ListResponse.Result(id=id, name=name)) for id, name in page.results]
        if page.continuation:
            responses.append(pb.ListResponse(continuation={"continuation_token": page.continuation}))
        return responses

    def Invoke(self, operation: Operation, request: pb.InvokeRequest) -> pb.InvokeResponse:
        from purvey._operations import invoke

        function = self._package.functions.get(request.tok)
        if function is None:
            raise self._package.unknown("function", request.tok, self._package.functions)
        response = pb.InvokeResponse()
        try:
            result = invoke.invoke(
                operation, function, wire.decode(request.args, operation.secrets.learn), request.preview
            )
            self._encode(result, getattr(response, "return"))
        except InvalidInputs as error:
            messages.add_failures(error.failures, response)
        return response

    def Construct(self, operation: Operation, request: pb.ConstructRequest) -> pb.ConstructResponse:
        from purvey._components.construct import construct

        outcome = construct(operation, messages.construct_request(request, operation.secrets.learn))
        response = pb.ConstructResponse(urn=outcome.urn)
        messages.add_outcome(outcome, response.state, response.stateDependencies)
        return response

    def Call(self, operation: Operation, request: pb.CallRequest) -> pb.CallResponse:
        from purvey._components.call import call

        response = pb.CallResponse()
        try:
            outcome = call(operation, messages.call_request(request, operation.secrets.learn))
            messages.add_outcome(outcome, getattr(response, "return"), response.returnDependencies)
        except InvalidInputs as error:
            if error.summary:  # A CallResponse has no place for a summary, and SDKs show only its first failure.
                raise
            messages.add_failures(error.failures, response)
        return response

    def _checked(self, run: Callable[[], Properties]) -> pb.CheckResponse:
        response = pb.CheckResponse()
        try:
            self._encode(run(), response.inputs)
        except InvalidInputs as error:
            messages.add_failures(error.failures, response)
        return response

    def _encode(self, values: Properties, into: Struct) -> None:
        wire.encode(self._for_engine(values), into)

    def _for_engine(self, values: Properties) -> Properties:
        """`values` without the secrets or references that an old engine would mistake for ordinary objects."""
        if not self._takes_secrets and has_secret(values):
            values = entries(reveal(values))
            if not self._warned:
                self._warned = True
                self.instance.engine.log(logging.WARNING, _NO_SECRETS, "")
        return values if self.instance.settings.references else entries(without_references(values))


def _forbid_resources() -> None:
    """Arranges for an error with advice if a handler or function declares a Pulumi resource."""
    if "pulumi" in sys.modules:
        from purvey._components import internals

        internals.forbid(lambda args: _bridge.refuse(f"declaring a {args.type_}"))
