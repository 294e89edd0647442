"""Holds the channel to the engine's resource monitor, and waits for its replies without a thread for each call."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any, ClassVar, TypeVar

import grpc
from google.protobuf.empty_pb2 import Empty
from pulumi.runtime.proto import resource_pb2_grpc

from purvey._errors import NO_THREADS, BadRequest, ProviderError
from purvey._values.model import MAX_MESSAGE_BYTES, NO_PROXY

T = TypeVar("T")

_OPTIONS = (("grpc.max_receive_message_length", MAX_MESSAGE_BYTES), NO_PROXY)


class _Sent(BaseException):
    """Raised to unwind a function at the point where it would block. `call` is the gRPC future that was started."""

    def __init__(self, call: Any) -> None:
        self.call = call


class _Attempt(threading.local):
    """Set on a loop's thread while `without_thread` runs a function."""

    running = False
    answered: Any = None


_attempt = _Attempt()


async def without_thread(function: Callable[..., T], *args: Any) -> T:
    """Runs a function that makes one blocking call to the monitor, without blocking the loop or using a thread.

    Pulumi's runtime would give each such call a thread for as long as its resource is pending. Here the function runs
    twice on the loop. The first run stops once it has sent its call, and the second run gets the reply. The function
    must therefore be safe to repeat.
    """
    try:
        return _run(None, function, args)
    except _Sent as sent:
        call = sent.call
    loop, answered = asyncio.get_running_loop(), asyncio.Event()

    def wake(_: object) -> None:
        with suppress(RuntimeError):  # The request has failed meanwhile, and its loop is closed.
            loop.call_soon_threadsafe(answered.set)

    call.add_done_callback(wake)
    await answered.wait()
    return _run(call, function, args)


def _run(answered: Any, function: Callable[..., T], args: tuple[Any, ...]) -> T:
    _attempt.running, _attempt.answered = True, answered
    try:
        return function(*args)
    finally:
        _attempt.running, _attempt.answered = False, None


class Connection:
    """One channel that all requests in flight to a monitor share. The last request to finish closes it."""

    _lock = threading.Lock()
    _open: ClassVar[dict[str, "Connection"]] = {}

    def __init__(self, address: str) -> None:
        self._address = address
        self._channel = grpc.insecure_channel(address, _OPTIONS)
        self._stub: Any = resource_pb2_grpc.ResourceMonitorStub(self._channel)
        self._users = 0
        self._starting = threading.Lock()
        self._deaf = False
        """True once gRPC has failed to start the thread that receives this channel's replies."""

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
        # Closing waits until gRPC's thread has seen each call end, and a deaf channel has no such thread.
        if not self._deaf:
            self._channel.close()

    @cached_property
    def info(self) -> Any:
        """The deployment's details, or None from an engine too old to give them."""
        try:
            return self._stub.GetDeploymentInfo(Empty())
        except grpc.RpcError as error:
            if error.code() is grpc.StatusCode.UNIMPLEMENTED:
                return None
            raise ProviderError(f"cannot reach the engine's resource monitor: {error.details()}") from None

    def send(self, method: str, request: Any) -> Any:
        """The monitor's reply. It blocks, except inside `without_thread`."""
        if not _attempt.running:
            return getattr(self._stub, method)(request)
        if _attempt.answered is None:
            raise _Sent(self._start(method, request))
        return _attempt.answered.result()

    def _start(self, method: str, request: Any) -> Any:
        """Starts a call. One gRPC thread receives all replies, and gRPC never retries if that thread fails to start."""
        with self._starting:
            if not self._deaf:
                with suppress(RuntimeError):
                    return getattr(self._stub, method).future(request)
                self._deaf = True
        raise ProviderError(NO_THREADS)
