"""Listens for the engine's calls over gRPC, on loopback.

A built plugin listens before it has loaded the provider, so this module imports neither pydantic nor protobuf. Until
then it gives the replies that the build has recorded.
"""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import grpc

from purvey._errors import NO_THREADS
from purvey._runtime.threads import WORKERS
from purvey._values.model import MAX_MESSAGE_BYTES

if TYPE_CHECKING:
    from purvey._server.dispatch import Dispatcher


class Admission(ThreadPoolExecutor):
    """gRPC's executor.

    It passes requests to the workers, and keeps one thread to refuse them when no worker can start. An exception here
    would end gRPC's own serving thread, and every later request would hang.
    """

    def __init__(self) -> None:
        super().__init__(1, "purvey-reserve")
        self._reserve = super().submit(threading.get_ident).result()

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        try:
            return WORKERS.submit(fn, *args, **kwargs)
        except RuntimeError:
            return super().submit(fn, *args, **kwargs)

    def check(self, method: str, context: grpc.ServicerContext) -> None:
        """Refuses a call that is on the reserve thread. Cancel is let through, since it frees the other threads."""
        if method != "Cancel" and threading.get_ident() == self._reserve:
            context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, NO_THREADS)


_OPTIONS = (
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    # By default gRPC drops requests that have queued for 30 seconds, or that number more than a thousand.
    ("grpc.server_max_unrequested_time_in_server", 1800),
    ("grpc.server.max_pending_requests", 1_000_000),
    ("grpc.server.max_pending_requests_hard_limit", 1_000_000),
    ("grpc.so_reuseport", 0),
)
_SERVICE = "/pulumirpc.ResourceProvider"


class Service(grpc.GenericRpcHandler):
    """The gRPC server. A call that has no recorded reply waits until `provide` or `fail` has been called."""

    _refuse: Callable[[grpc.ServicerContext], NoReturn]

    def __init__(self, recordings: Iterable[Path] = ()) -> None:
        """Each of the `recordings` holds a reply as it goes over the wire, and has the name of its call."""
        self.flush_output: Callable[[], None] = lambda: None
        self.dispatcher: Dispatcher | None = None
        self._recordings = {file.name: file for file in recordings}
        self._lock = threading.Lock()
        self._handshake: bytes | None = None
        self._settled = threading.Event()
        self._admission = Admission()
        self._server = grpc.server(self._admission, handlers=[self], options=_OPTIONS)

    def start(self, port: int = 0) -> int:
        port = self._server.add_insecure_port(f"127.0.0.1:{port}")
        self._server.start()
        return port

    def provide(self, dispatcher: Dispatcher) -> None:
        with self._lock:
            if self._handshake is not None:
                dispatcher.catch_up(self._handshake)
            self.dispatcher = dispatcher
        self._settled.set()

    def fail(self, refuse: Callable[[grpc.ServicerContext], NoReturn]) -> None:
        """Records that the provider could not be loaded. `refuse` then ends every call that needs the provider."""
        self._refuse = refuse
        self._settled.set()

    def flush(self) -> None:
        """Passes on what was printed and traced. The engine kills a source plugin as soon as Cancel returns."""
        self.flush_output()
        if self.dispatcher:
            self.dispatcher.send_spans()

    def stop(self, grace: float) -> None:
        """Interrupts the operations in progress, gives them `grace` seconds to reply, and closes the clients."""
        instances = self.dispatcher.instances if self.dispatcher else []
        for instance in instances:
            instance.cancel()
        if any(instance.running for instance in instances):
            self._server.stop(grace).wait(grace)
        for instance in instances:
            instance.close()
        self._server.stop(0)
        self._admission.shutdown(wait=False)

    def service(self, handler_call_details: grpc.HandlerCallDetails) -> grpc.RpcMethodHandler[bytes, bytes] | None:
        service, _, method = handler_call_details.method.rpartition("/")
        if service != _SERVICE:
            return None
        if method == "List":
            return grpc.unary_stream_rpc_method_handler(functools.partial(self._stream, method))
        return grpc.unary_unary_rpc_method_handler(functools.partial(self._receive, method))

    def _stream(self, method: str, data: bytes, context: grpc.ServicerContext) -> Iterator[bytes]:
        yield from self._receive(method, data, context)

    def _receive(self, method: str, data: bytes, context: grpc.ServicerContext) -> Any:
        self._admission.check(method, context)
        try:
            if (reply := self._recorded(method, data)) is not None:
                return reply
            return (self.dispatcher or self._awaited(context)).answer(method, data, context)
        finally:
            if method == "Cancel":
                self.flush()

    def _recorded(self, method: str, data: bytes) -> bytes | None:
        if method == "Handshake":
            with self._lock:  # The provider has to see the Handshake, either now or in `provide`.
                if self.dispatcher:
                    return None
                self._handshake = data
        # After Parameterize the plugin serves another package, so only the recorded Cancel is still right.
        if method == "Parameterize":
            self._recordings = {name: file for name, file in self._recordings.items() if name == "Cancel"}
        file = self._recordings.get(method)
        # A GetSchema with any field set asks for another format or a sub-package, so the recording does not apply. An
        # empty GetSchema gets the recording even after loading, because deriving the schema imports every router.
        if file is None or (data if method == "GetSchema" else self.dispatcher):
            return None
        return file.read_bytes()

    def _awaited(self, context: grpc.ServicerContext) -> Dispatcher:
        self._settled.wait()
        if self.dispatcher is None:
            self._refuse(context)
        return self.dispatcher
