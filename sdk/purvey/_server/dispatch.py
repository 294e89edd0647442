"""Takes a call's bytes to the provider instance that it is for, and gives back the bytes of the reply.

Parses a request's bytes, however deeply they nest.

Traces RPCs: sets up the exporter, and gives each span its name and attributes.
"""

import functools
import os
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

import grpc
from google.protobuf import message_factory
from google.protobuf.message import DecodeError

from purvey._definitions.model import Package
from purvey._runtime.instance import Instance
from purvey._runtime.threads import WORKERS
from purvey._runtime.tracing import EXPORT_SECONDS, Tracing
from purvey._server.engine import EngineLog
from purvey._server.servicer import Servicer
from purvey._server.status import Rejection
from purvey._values.model import MAX_DEPTH, NO_PROXY
from purvey_proto import provider_pb2

OLDEST_CLI = "3.206"
"""The first CLI that tells a function whether it runs in a preview, and says so in its Handshake."""

_MAX_ATTACHED = 256
_REQUESTS = {
    method.name: message_factory.GetMessageClass(method.input_type)
    for method in provider_pb2.DESCRIPTOR.services_by_name["ResourceProvider"].methods
}


class Observer(Protocol):
    """Watches the calls to a provider that engines attach to, and chooses the package that they get."""

    def call(self, instance: Instance, method: str, request: Any, answer: Callable[[], Any]) -> Any:
        """Wraps one call. It must call `answer`, and return or raise what `answer` does."""

    def guessed(self, instance: Instance) -> None:
        """Reports that a call went to the newest instance, because its connection never chose an instance."""

    def newest(self) -> Package:
        """The package to serve to an engine that attaches now."""


class Dispatcher:
    """Routes calls to provider instances.

    A plugin that the engine launched has one instance. A process that engines attach to has an instance for each
    connection.
    """

    def __init__(
        self, package: Package, engine_address: str | None, *, verbose: bool = False, observer: Observer | None = None
    ) -> None:
        self._package = package
        self._observer = observer
        self._verbose = verbose
        self._tracing = if_asked(package.metadata.name, package.metadata.version)
        self._attached = engine_address is None
        self._lock = threading.Lock()
        self._latest = self._new_servicer(package, engine_address)
        self._by_peer: dict[str, Servicer] = {"": self._latest}

    def _new_servicer(self, package: Package, engine_address: str | None) -> Servicer:
        home = Path(os.path.abspath(os.environ.get("PULUMI_HOME") or os.path.expanduser("~/.pulumi")), "purvey")
        return Servicer(Instance(package, EngineLog(engine_address, verbose=self._verbose), home=home))

    @property
    def instances(self) -> list[Instance]:
        """Takes no lock, since whatever is printed under the lock is masked with these instances' secrets."""
        return [servicer.instance for servicer in self._by_peer.copy().values()]

    def send_spans(self) -> None:
        if self._tracing:
            self._tracing.flush()

    def catch_up(self, method: str, data: bytes) -> None:
        """Replays to the instance a call that was answered from a recording while the provider loaded.

        Raises Rejection.
        """
        self._latest.handle(method, parse(_REQUESTS[method], data))

    def answer(self, method: str, data: bytes, context: grpc.ServicerContext) -> Any:
        """The reply's bytes or, for a call that streams, a list of them."""
        try:
            if method not in _REQUESTS:
                raise Rejection(grpc.StatusCode.UNIMPLEMENTED, "Method not found!")
            request = parse(_REQUESTS[method], data)
            if self._tracing is None:
                reply = self._handle(method, request, context)
            else:
                with traced(self._tracing, method, request, context):
                    reply = self._handle(method, request, context)
            return [part.SerializeToString() for part in reply] if type(reply) is list else reply.SerializeToString()
        except Rejection as rejection:
            context.set_trailing_metadata(rejection.trailers())
            context.abort(rejection.code, rejection.headline)

    def _handle(self, method: str, request: Any, context: grpc.ServicerContext) -> Any:
        servicer = self._servicer(method, context)
        # The refusal waits for the config, since the oldest CLIs make no Handshake and a recording may answer one.
        if "Config" in method and not servicer.handshake.invoke_with_preview:
            name = self._package.metadata.name
            message = f"the {name} provider needs Pulumi CLI {OLDEST_CLI} or later; upgrade the CLI"
            raise Rejection(grpc.StatusCode.FAILED_PRECONDITION, message)
        answer = functools.partial(servicer.handle, method, request, context.add_callback)
        return self._observer.call(servicer.instance, method, request, answer) if self._observer else answer()

    def _servicer(self, method: str, context: grpc.ServicerContext) -> Servicer:
        if not self._attached:
            return self._latest
        peer = context.peer()
        with self._lock:
            if method == "Handshake" or (method == "Attach" and peer not in self._by_peer):
                self._by_peer.pop(peer, None)
                package = self._observer.newest() if self._observer else self._package
                self._latest = self._new_servicer(package, None)
                self._by_peer[peer] = self._latest
                if len(self._by_peer) > _MAX_ATTACHED:
                    WORKERS.submit(self._by_peer.pop(next(iter(self._by_peer))).instance.close)
            if self._observer and peer not in self._by_peer:
                self._observer.guessed(self._latest.instance)
            return self._by_peer.get(peer, self._latest)


_SHALLOW_BYTES = 2048
"""A request of at most this size cannot nest deeply enough to overflow any thread's stack."""

_STACK_BYTES = 128 * 2**20
"""The stack size of the parser's thread. Only the pages that it touches use memory.

With its usual limit off, protobuf's C parser recurses up to 65,535 times.
"""

_lock = threading.Lock()
_parsers: list[ThreadPoolExecutor] = []


def parse(message_class: Any, data: bytes) -> Any:
    """Parses `data` as a `message_class`, or raises Rejection if it is not valid."""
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


def _parser() -> ThreadPoolExecutor:
    """The thread with the large stack. One thread is enough, since the parser holds the GIL."""
    with _lock:
        if not _parsers:
            parser = ThreadPoolExecutor(1, "purvey-parser")
            usual = threading.stack_size(_STACK_BYTES)
            try:
                parser.submit(int)  # Starts the thread.
            finally:
                threading.stack_size(usual)
            _parsers.append(parser)
        return _parsers[0]


_SERVICE = "pulumirpc.ResourceProvider"
_ATTRIBUTES = {
    "urn": "pulumi.urn",
    "type": "pulumi.type",
    "name": "pulumi.name",
    "tok": "pulumi.token",
    "token": "pulumi.token",
}


def if_asked(name: str, version: str) -> Tracing | None:
    """A Tracing that exports to the engine's endpoint, or None if the engine did not ask for tracing."""
    endpoint = os.environ.get("PULUMI_OTEL_EXPORTER_OTLP_ENDPOINT")
    if not endpoint:
        return None
    options: Any = (NO_PROXY,)
    try:
        from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter

        # The OTEL_EXPORTER_* variables are about the user's own collector, not the engine's.
        exporter = OTLPSpanExporter(
            endpoint,
            insecure=True,
            timeout=EXPORT_SECONDS,
            compression=grpc.Compression.NoCompression,
            channel_options=options,
        )
        return Tracing(exporter, name, version)
    except Exception as error:  # OpenTelemetry refuses bad values of its many variables.
        print(f"warning: the {name} provider is not traced: {error}", file=sys.stderr)
        return None


@contextmanager
def traced(tracing: Tracing, method: str, request: Any, context: grpc.ServicerContext) -> Iterator[None]:
    attributes = {"rpc.system": "grpc", "rpc.service": _SERVICE, "rpc.method": method}
    attributes |= {key: text for field, key in _ATTRIBUTES.items() if (text := getattr(request, field, ""))}
    try:
        with tracing.call(f"{_SERVICE}/{method}", context.invocation_metadata(), attributes):
            yield
    finally:
        # The engine kills a source plugin as soon as Cancel returns.
        if method == "Cancel":
            tracing.flush()
