"""Takes a call's bytes to the provider instance that it is for, and gives back the bytes of the reply."""

import functools
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import grpc
from google.protobuf import message_factory
from google.protobuf.message import DecodeError

from purvey._definitions.catalog import Catalog
from purvey._runtime.instance import Instance
from purvey._runtime.threads import WORKERS
from purvey._runtime.tracing import Tracing
from purvey._server.engine import EngineLog
from purvey._server.servicer import Servicer
from purvey._server.status import Rejection
from purvey._values.model import MAX_DEPTH
from purvey_proto import provider_pb2

OLDEST_CLI = "3.206"
"""The first CLI that tells a function whether it runs in a preview, and says so in its Handshake."""

_MAX_ATTACHED = 256
_METHODS = provider_pb2.DESCRIPTOR.services_by_name["ResourceProvider"].methods_by_name

_SHALLOW_BYTES = 2048
"""A request of at most this size cannot nest deeply enough to overflow any thread's stack."""

_STACK_BYTES = 128 * 2**20
"""The stack size of the parser's thread. Only the pages that it touches use memory.

With its usual limit off, protobuf's C parser recurses up to 65,535 times.
"""

_STACK_SIZE = threading.Lock()


class Dispatcher:
    """Routes calls to provider instances.

    A plugin that the engine launched has one instance. A process that engines attach to has an instance for each
    connection. `purvey dev` watches the calls by overriding `newest` and `handle`.
    """

    def __init__(self, package: Catalog, engine_address: str | None, verbose: bool = False) -> None:
        self._package = package
        self._verbose = verbose
        self._attached = engine_address is None
        self._lock = threading.Lock()
        self._latest = self._new_servicer(package, engine_address)
        self.by_peer = {"": self._latest}
        self._tracing = None
        if endpoint := os.environ.get("PULUMI_OTEL_EXPORTER_OTLP_ENDPOINT"):
            try:
                self._tracing = Tracing(endpoint, package.metadata.name, package.metadata.version)
            except Exception as error:  # OpenTelemetry refuses bad values of its many variables.
                print(f"warning: the {package.metadata.name} provider is not traced: {error}", file=sys.stderr)

    def _new_servicer(self, package: Catalog, engine_address: str | None) -> Servicer:
        home = Path(os.path.abspath(os.environ.get("PULUMI_HOME") or os.path.expanduser("~/.pulumi")), "purvey")
        return Servicer(Instance(package, EngineLog(engine_address, verbose=self._verbose), home=home))

    @property
    def instances(self) -> list[Instance]:
        """Takes no lock, since whatever is printed under the lock is masked with these instances' secrets."""
        return [servicer.instance for servicer in self.by_peer.copy().values()]

    def newest(self) -> Catalog:
        """The package to serve to an engine that attaches now."""
        return self._package

    def send_spans(self) -> None:
        if self._tracing:
            self._tracing.flush()

    def catch_up(self, handshake: bytes) -> None:
        """Replays to the instance the Handshake that a recording answered while the provider loaded."""
        self._latest.handle("Handshake", provider_pb2.ProviderHandshakeRequest.FromString(handshake))

    def answer(self, method: str, data: bytes, context: grpc.ServicerContext) -> Any:
        """The reply's bytes or, for a call that streams, a list of them."""
        try:
            if method not in _METHODS:
                raise Rejection(grpc.StatusCode.UNIMPLEMENTED, "Method not found!")
            request = parse(message_factory.GetMessageClass(_METHODS[method].input_type), data)
            with self._tracing.call(method, request, context.invocation_metadata()) if self._tracing else nullcontext():
                reply = self.handle(self._servicer(method, context), method, request, context)
            return [part.SerializeToString() for part in reply] if type(reply) is list else reply.SerializeToString()
        except Rejection as rejection:
            context.set_trailing_metadata(rejection.trailers())
            context.abort(rejection.code, rejection.headline)

    def handle(self, servicer: Servicer, method: str, request: Any, context: grpc.ServicerContext) -> Any:
        # The refusal waits for the config, since the oldest CLIs make no Handshake and a recording may answer one.
        if "Config" in method and not servicer.instance.handshake.invoke_with_preview:
            name = self._package.metadata.name
            message = f"the {name} provider needs Pulumi CLI {OLDEST_CLI} or later; upgrade the CLI"
            raise Rejection(grpc.StatusCode.FAILED_PRECONDITION, message)
        return servicer.handle(method, request, context.add_callback)

    def _servicer(self, method: str, context: grpc.ServicerContext) -> Servicer:
        if not self._attached:
            return self._latest
        peer = context.peer()
        with self._lock:
            if method == "Handshake" or (method == "Attach" and peer not in self.by_peer):
                self.by_peer.pop(peer, None)
                self._latest = self.by_peer[peer] = self._new_servicer(self.newest(), None)
                if len(self.by_peer) > _MAX_ATTACHED:
                    WORKERS.submit(self.by_peer.pop(next(iter(self.by_peer))).instance.close)
            return self.by_peer.get(peer, self._latest)


def parse(message_class: Any, data: bytes) -> Any:
    """Parses `data` as a `message_class`, or raises Rejection if it is not valid or nests too deeply."""
    try:
        if len(data) <= _SHALLOW_BYTES:
            return message_class.FromString(data)
        return _parser().submit(message_class.FromString, data).result()
    except DecodeError:
        raise Rejection(
            grpc.StatusCode.INVALID_ARGUMENT,
            f"the request is not a valid {message_class.DESCRIPTOR.name}, "
            f"or a value in it is nested far more than {MAX_DEPTH} levels deep",
        ) from None


@functools.cache
def _parser() -> ThreadPoolExecutor:
    """The thread with the large stack. One thread is enough, since the parser holds the GIL."""
    parser = ThreadPoolExecutor(1, "purvey-parser")
    with _STACK_SIZE:
        usual = threading.stack_size(_STACK_BYTES)
        try:
            parser.submit(int)  # Starts the thread.
        finally:
            threading.stack_size(usual)
    return parser
