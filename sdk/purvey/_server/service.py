"""Serves providers over gRPC, on loopback."""

import functools
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Protocol

import grpc
from google.protobuf import message_factory

from purvey._definitions.model import Package
from purvey._runtime.instance import Instance
from purvey._runtime.threads import WORKERS
from purvey._server.admission import Admission
from purvey._server.engine import EngineLog
from purvey._server.parsing import parse
from purvey._server.servicer import Servicer
from purvey._server.spans import if_asked, traced
from purvey._server.status import Rejection
from purvey._values.wire import MAX_MESSAGE_BYTES
from purvey_proto import provider_pb2

_OPTIONS = (
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    # By default gRPC drops requests that have queued for 30 seconds, or that number more than a thousand.
    ("grpc.server_max_unrequested_time_in_server", 1800),
    ("grpc.server.max_pending_requests", 1_000_000),
    ("grpc.server.max_pending_requests_hard_limit", 1_000_000),
    ("grpc.so_reuseport", 0),
)
_MAX_ATTACHED = 256
_SERVICE = "pulumirpc.ResourceProvider"


class Observer(Protocol):
    def call(self, instance: Instance, method: str, request: Any, answer: Callable[[], Any]) -> Any:
        """Stands around one call, and gives back what `answer` returns or raises."""

    def guessed(self, instance: Instance) -> None:
        """A call came on a connection that never said which instance it is for, and went to the newest."""


class Service:
    """A launched plugin is one provider instance. Attached, it is one for each connection that an engine makes."""

    schema_file: Path | None = None
    """The finished schema, which a built plugin carries."""

    def __init__(
        self, package: Package, engine_address: str | None, *, verbose: bool = False, observer: Observer | None = None
    ) -> None:
        self._package = package
        self.flush_output: Callable[[], None] = lambda: None
        """Called before Cancel is answered, since the engine kills a source plugin right after."""
        self._observer = observer
        self._verbose = verbose
        self._tracing = if_asked(package.metadata.name, package.metadata.version)
        self._attached = engine_address is None
        self._lock = threading.Lock()
        self._latest = Servicer(Instance(package, EngineLog(engine_address, verbose=verbose)))
        self._by_peer: dict[str, Servicer] = {"": self._latest}
        self._admission = Admission()
        self._server = grpc.server(self._admission, handlers=[self._handlers()], options=_OPTIONS)

    def start(self, port: int = 0) -> int:
        port = self._server.add_insecure_port(f"127.0.0.1:{port}")
        self._server.start()
        return port

    def stop(self, grace: float) -> None:
        """Interrupts the operations in progress, gives them `grace` seconds to reply, and closes the clients."""
        instances = [servicer.instance for servicer in self._by_peer.values()]
        for instance in instances:
            instance.cancel()
        if any(instance.busy for instance in instances):
            self._server.stop(grace).wait(grace)
        for instance in instances:
            instance.close()
        self._server.stop(0)
        self._admission.shutdown(wait=False)

    def send_spans(self) -> None:
        if self._tracing:
            self._tracing.flush()

    def _handlers(self) -> grpc.GenericRpcHandler:
        handlers = {}
        for method in provider_pb2.DESCRIPTOR.services_by_name["ResourceProvider"].methods:
            streams = method.name == "List"
            request_class = message_factory.GetMessageClass(method.input_type)
            make: Callable[..., Any] = (
                grpc.unary_stream_rpc_method_handler if streams else grpc.unary_unary_rpc_method_handler
            )
            handlers[method.name] = make(
                functools.partial(self._stream if streams else self._receive, method.name, request_class),
                response_serializer=message_factory.GetMessageClass(method.output_type).SerializeToString,
            )
        return grpc.method_handlers_generic_handler(_SERVICE, handlers)

    def _receive(self, method: str, request_class: Any, data: bytes, context: grpc.ServicerContext) -> Any:
        try:
            self._admission.check(method)
            request = parse(request_class, data)
            if self._tracing is None:
                return self._answer(method, request, context)
            with traced(self._tracing, method, request, context):
                return self._answer(method, request, context)
        except Rejection as rejection:
            context.set_trailing_metadata(rejection.trailers())
            context.abort(rejection.code, rejection.message)
        finally:
            if method == "Cancel":
                self.flush_output()

    def _answer(self, method: str, request: Any, context: grpc.ServicerContext) -> Any:
        if self.schema_file and method == "GetSchema" and request.version == 0:
            return provider_pb2.GetSchemaResponse(schema=self.schema_file.read_bytes().decode())
        servicer = self._servicer(method, context)
        answer = functools.partial(servicer.handle, method, request, context.add_callback)
        return self._observer.call(servicer.instance, method, request, answer) if self._observer else answer()

    def _stream(self, method: str, request_class: Any, data: bytes, context: grpc.ServicerContext) -> Iterator[Any]:
        yield from self._receive(method, request_class, data, context)

    def _servicer(self, method: str, context: grpc.ServicerContext) -> Servicer:
        if not self._attached:
            return self._latest
        peer = context.peer()
        with self._lock:
            if method == "Handshake" or (method == "Attach" and peer not in self._by_peer):
                self._by_peer.pop(peer, None)
                self._latest = Servicer(Instance(self._package, EngineLog(None, verbose=self._verbose)))
                self._by_peer[peer] = self._latest
                if len(self._by_peer) > _MAX_ATTACHED:
                    WORKERS.submit(self._by_peer.pop(next(iter(self._by_peer))).instance.close)
            if self._observer and peer not in self._by_peer:
                self._observer.guessed(self._latest.instance)
            return self._by_peer.get(peer, self._latest)


def ask_for_schema(port: int, timeout: float) -> str:
    """The schema of the plugin that listens on `port`. Raises ConnectionError if it gives none."""
    with grpc.insecure_channel(
        f"127.0.0.1:{port}", [("grpc.enable_http_proxy", 0), ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES)]
    ) as channel:
        send: Any = channel.unary_unary(f"/{_SERVICE}/GetSchema")
        try:
            return provider_pb2.GetSchemaResponse.FromString(send(b"", timeout=timeout)).schema
        except grpc.RpcError as error:
            raise ConnectionError(error.details()) from None
