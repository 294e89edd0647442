"""Takes a call's bytes to the provider instance that it is for, and gives back the bytes of the reply."""

import functools
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

import grpc
from google.protobuf import message_factory

from purvey._definitions.model import Package
from purvey._runtime.instance import Instance
from purvey._runtime.threads import WORKERS
from purvey._server.engine import EngineLog
from purvey._server.parsing import parse
from purvey._server.servicer import Servicer
from purvey._server.spans import if_asked, traced
from purvey._server.status import Rejection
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
