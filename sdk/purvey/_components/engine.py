"""Replaces the gRPC stub through which Pulumi's runtime calls the engine.

This lets purvey mask secrets in `pulumi.log` messages, and drop the runtime's debug messages without a round trip.
"""

import logging
from typing import Any

import grpc
from pulumi.runtime.proto import engine_pb2, engine_pb2_grpc

from purvey._runtime.operation import Operation
from purvey._values.model import NO_PROXY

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
