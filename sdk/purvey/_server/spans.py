"""What the span of an RPC is called, and the little that it tells of the request."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import grpc

from purvey._runtime.tracing import Tracing

_SERVICE = "pulumirpc.ResourceProvider"
_ATTRIBUTES = {
    "urn": "pulumi.urn",
    "type": "pulumi.type",
    "name": "pulumi.name",
    "tok": "pulumi.token",
    "token": "pulumi.token",
}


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
