"""Holds the channel to the engine's resource monitor, and waits for its replies without a thread for each call.

Replaces the gRPC stub through which Pulumi's runtime calls the engine.

This lets purvey mask secrets in `pulumi.log` messages, and drop the runtime's debug messages without a round trip.
"""

import asyncio
import contextvars
import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from typing import Any, ClassVar, TypeVar

import greenlet
import grpc
from google.protobuf.empty_pb2 import Empty
from pulumi.runtime.proto import engine_pb2, engine_pb2_grpc, resource_pb2_grpc

from purvey._components import internals
from purvey._errors import NO_THREADS, BadRequest, ProviderError
from purvey._runtime.operation import Operation
from purvey._runtime.threads import WORKERS
from purvey._values.model import MAX_MESSAGE_BYTES, NO_PROXY

T = TypeVar("T")

_OPTIONS = (("grpc.max_receive_message_length", MAX_MESSAGE_BYTES), NO_PROXY)


class _Errand(greenlet.greenlet):
    """Runs a function on an event loop's thread, and lets the loop go on whenever the function waits for a reply."""


class Errands(ThreadPoolExecutor):
    """The default executor of a request's event loop. asyncio requires a subclass of ThreadPoolExecutor.

    Pulumi's runtime would give each call to the monitor a thread for as long as its resource is pending. Here such a
    call gets a greenlet instead. Any other function gets a thread.
    """

    def __init__(self) -> None:
        self._unfinished: set[_Errand] = set()

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        if not (fn is _in_context or internals.is_monitor_call(fn)):
            return WORKERS.submit(fn, *args, **kwargs)
        outcome: Future[T] = Future()
        outcome.set_running_or_notify_cancel()

        def run() -> None:
            try:
                outcome.set_result(fn(*args, **kwargs))
            except Exception as error:
                outcome.set_exception(error)
            finally:
                self._unfinished.discard(errand)

        self._unfinished.add(errand := _Errand(run))
        errand.switch()
        return outcome

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Unwinds the calls that a failed request has left waiting, which Python would never collect."""
        for errand in list(self._unfinished):
            with suppress(greenlet.error):  # It belongs to another thread.
                errand.throw()


def _in_context(context: contextvars.Context, function: Callable[..., T], *args: Any) -> T:
    return context.run(function, *args)


async def without_thread(function: Callable[..., T], *args: Any) -> T:
    """Runs a function that calls the monitor, without blocking the request's loop or using a thread."""
    loop = asyncio.get_running_loop()
    return await loop.run_in_executor(None, _in_context, contextvars.copy_context(), function, *args)


def reply_to(call: Any) -> Any:
    """Waits for a call that `Connection.start` began. Outside an errand, it blocks the thread."""
    errand = greenlet.getcurrent()
    if isinstance(errand, _Errand) and errand.parent is not None:
        loop = asyncio.get_running_loop()

        def wake(_: object) -> None:
            with suppress(RuntimeError):  # The request has failed meanwhile, and its loop is closed.
                loop.call_soon_threadsafe(errand.switch)

        call.add_done_callback(wake)
        errand.parent.switch()
    return call.result()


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

    def start(self, method: str, request: Any) -> Any:
        """Starts a call. One gRPC thread receives all replies, and gRPC never retries if that thread fails to start."""
        with self._starting:
            if not self._deaf:
                with suppress(RuntimeError):
                    return getattr(self._stub, method).future(request)
                self._deaf = True
        raise ProviderError(NO_THREADS)


_LEVELS = {engine_pb2.INFO: logging.INFO, engine_pb2.WARNING: logging.WARNING, engine_pb2.ERROR: logging.ERROR}


class Engine:
    def __init__(self, operation: Operation) -> None:
        self._operation = operation

    def Log(self, request: Any) -> None:
        operation, level = self._operation, _LEVELS.get(request.severity, logging.DEBUG)
        if level > logging.DEBUG or operation.instance.engine.verbose:
            message = operation.secrets.mask(request.message)
            operation.instance.engine.log(level, message, request.urn or operation.urn, ephemeral=request.ephemeral)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)

        def call(request: Any) -> Any:
            with grpc.insecure_channel(self._operation.instance.engine.address or "", [NO_PROXY]) as channel:
                return getattr(engine_pb2_grpc.EngineStub(channel), name)(request)

        return call
