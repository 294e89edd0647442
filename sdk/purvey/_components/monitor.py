"""The connection to the engine's resource monitor."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import grpc
from google.protobuf.empty_pb2 import Empty
from pulumi.runtime.proto import resource_pb2, resource_pb2_grpc

from purvey._errors import BadRequest, Failure, InvalidInputs, ProviderError
from purvey._operations.requests import Outcome
from purvey._runtime.secrets import Secrets
from purvey._values import wire
from purvey._values.model import Properties

_GET_RESOURCE = "pulumi:pulumi:getResource"
_OPTIONS = (("grpc.max_receive_message_length", 400 * 1024 * 1024), ("grpc.enable_http_proxy", 0))
_SECRET = wire.SECRET_SIGNATURE.encode()


class Connection:
    """One channel for all the requests in flight to a monitor. The last to finish closes it."""

    _lock = threading.Lock()
    _open: dict[str, "Connection"] = {}  # noqa: RUF012 - shared on purpose.

    def __init__(self, address: str) -> None:
        self._address = address
        self._channel = grpc.insecure_channel(address, _OPTIONS)
        self._users = 0
        self.stub: Any = resource_pb2_grpc.ResourceMonitorStub(self._channel)

    @classmethod
    def acquire(cls, address: str) -> "Connection":
        if not address:
            raise BadRequest("the request names no resource monitor")
        with cls._lock:
            if address not in cls._open:
                cls._open[address] = cls(address)
            cls._open[address]._users += 1
            return cls._open[address]

    def release(self) -> None:
        with self._lock:
            self._users -= 1
            if self._users:
                return
            del self._open[self._address]
        self._channel.close()

    @cached_property
    def info(self) -> Any:
        """The deployment's details, or None from an engine too old to give them."""
        try:
            return self.stub.GetDeploymentInfo(Empty())
        except grpc.RpcError as error:
            if error.code() is grpc.StatusCode.UNIMPLEMENTED:
                return None
            raise ProviderError(f"cannot reach the engine's resource monitor: {error.details()}") from None

    def get_resource(self, urn: str) -> Properties:
        """The `id` and `state` that the engine has for a resource of this run."""
        request = resource_pb2.ResourceInvokeRequest(tok=_GET_RESOURCE, acceptResources=True)
        wire.encode({"urn": urn}, request.args)
        try:
            response = self.stub.Invoke(request)
        except grpc.RpcError as error:
            raise ProviderError(f"cannot look up {urn}: {error.details()}") from None
        if response.failures:
            raise ProviderError(f"cannot look up {urn}: {response.failures[0].reason}")
        return wire.decode(getattr(response, "return"))

    def call(self, request: Any) -> Outcome:
        """Calls a method. Raises InvalidInputs if it refuses its arguments."""
        try:
            response = self.stub.Call(request)
        except grpc.RpcError as error:
            raise ProviderError(error.details()) from None
        if response.failures:
            raise InvalidInputs([Failure(failure.property, failure.reason) for failure in response.failures])
        sources = {key: list(entry.urns) for key, entry in response.returnDependencies.items()}
        return Outcome(wire.decode(getattr(response, "return")), sources)


@dataclass(frozen=True)
class Registered:
    """The engine's reply for one of the provider's own resources."""

    values: Properties
    dependencies: Mapping[str, list[str]] = field(default_factory=dict)
    settled: bool = True
    """False if the engine skipped or failed it, so that it has no outputs to give."""


class Monitor:
    """One request's view of the monitor. It stands in for the stub that Pulumi's runtime calls."""

    def __init__(self, connection: Connection, redactor: Secrets) -> None:
        self.connection = connection
        self._redactor = redactor
        self.owner = ""
        """The URN of the component whose providers apply to invokes and lookups."""
        self.providers: Mapping[str, str] | None = {}
        """None if this process does not know them."""
        self.expected: set[tuple[str, str]] = set()
        """The types and names declared through `.new`, whose outputs purvey reads itself."""
        self.registered: dict[str, Registered] = {}
        self.held: dict[str, Any] | None = None
        """While this is a dict, the outputs that the author's code registers are kept here by URN, and not sent."""

    def __getattr__(self, name: str) -> Any:
        return getattr(self.connection.stub, name)

    def GetDeploymentInfo(self, request: Empty) -> Any:
        return self.connection.info or self.connection.stub.GetDeploymentInfo(request)

    def RegisterResource(self, request: Any) -> Any:
        response = self.connection.stub.RegisterResource(request)
        if (request.type, request.name) in self.expected:
            values = wire.decode(response.object)
            dependencies = {key: list(entry.urns) for key, entry in response.propertyDependencies.items()}
            settled = response.result == resource_pb2.Result.SUCCESS and not response.unknown
            self.registered[response.urn] = Registered(values, dependencies, settled)
            self._redactor.learn(values)
            # Pulumi's reader would fail on an empty asset, and look up every reference.
            response.object.Clear()
        else:
            self._learn(response.object)
        return response

    def RegisterResourceOutputs(self, request: Any) -> Any:
        if self.held is None:
            return self.connection.stub.RegisterResourceOutputs(request)
        self.held[request.urn] = request.outputs
        return Empty()

    def Invoke(self, request: Any) -> Any:
        if self.owner and not request.provider and not request.tok.startswith("pulumi:"):
            info = self.connection.info
            by_parent = info and resource_pb2.RESOURCE_MONITOR_FEATURE_INVOKE_PARENT in info.supportedFeatures
            if self.providers is None and by_parent:
                request.parent = self.owner
            else:
                request.provider = self._provider(request.tok, f"invoke {request.tok}")
        response = self.connection.stub.Invoke(request)
        self._learn(getattr(response, "return"))
        return response

    def Call(self, request: Any) -> Any:
        response = self.connection.stub.Call(request)
        self._learn(getattr(response, "return"))
        return response

    def ReadResource(self, request: Any) -> Any:
        response = self.connection.stub.ReadResource(self._with_provider(request))
        self._learn(response.properties)
        return response

    def ExistsResource(self, request: Any) -> Any:
        return self.connection.stub.ExistsResource(self._with_provider(request))

    def _with_provider(self, request: Any) -> Any:
        if self.owner and not request.provider and not request.type.startswith("pulumi:"):
            request.provider = self._provider(request.type, f"look up a {request.type}")
        return request

    def _provider(self, token: str, action: str) -> str:
        if self.providers is None:
            raise ProviderError(
                f"cannot tell which provider should {action}: another process constructed this component, and the "
                "engine would fall back on the default one. Name the provider in the call's options"
            )
        return self.providers.get(token.partition(":")[0], "")

    def _learn(self, struct: Any) -> None:
        if _SECRET in struct.SerializeToString():
            self._redactor.learn(wire.decode(struct))
