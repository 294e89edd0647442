"""Sends log messages to the engine, or to stderr if it cannot be reached, and finds out its limit on headers."""

import logging
import sys
import threading
from contextlib import suppress
from typing import Any

import grpc

from purvey._values.model import NO_PROXY
from purvey_proto import engine_pb2

_LOG_SECONDS = 10
_MAX_MESSAGE = 1_000_000
_LOG = "/pulumirpc.Engine/Log"


class EngineLog:
    def __init__(self, address: str | None, *, verbose: bool = False) -> None:
        self.address = address
        self.verbose = verbose
        self._lock = threading.Lock()
        self._channel: tuple[str, grpc.Channel] | None = None

    def log(self, level: int, message: str, urn: str, *, ephemeral: bool = False) -> None:
        if level < logging.INFO and not self.verbose:
            return
        message = message[:_MAX_MESSAGE].encode(errors="backslashreplace").decode()
        request = engine_pb2.LogRequest(severity=_severity(level), message=message, urn=urn, ephemeral=ephemeral)
        # A ValueError means that the channel was closed for a new address.
        with suppress(grpc.RpcError, ValueError):
            if send := self._method():
                send(request.SerializeToString(), timeout=_LOG_SECONDS)
                return
        with suppress(OSError):
            print(f"{logging.getLevelName(level).lower()}: {message}", file=sys.stderr)

    def _method(self) -> Any:
        with self._lock:
            if self._channel and self._channel[0] != self.address:
                self._channel[1].close()
                self._channel = None
            if self._channel is None and self.address:
                self._channel = self.address, grpc.insecure_channel(self.address, [NO_PROXY])
            return self._channel and self._channel[1].unary_unary(_LOG)


def takes_large_headers(address: str) -> bool:
    """Whether the engine's gRPC takes more than 8 KB of headers.

    The engine does not announce its limit. But one setting gives the limit to both its client and its server, so an
    empty debug message with a large header shows it. That has its own channel, which a refusal may close.
    """
    with grpc.insecure_channel(address, [NO_PROXY]) as channel:
        send: Any = channel.unary_unary(_LOG)
        try:
            send(b"", timeout=_LOG_SECONDS, metadata=[("purvey-padding", "0" * 20_000)])
        except grpc.RpcError:
            return False
    return True


def _severity(level: int) -> engine_pb2.LogSeverity:
    if level >= logging.WARNING:
        return engine_pb2.ERROR if level >= logging.ERROR else engine_pb2.WARNING
    return engine_pb2.INFO if level >= logging.INFO else engine_pb2.DEBUG
