"""Traces RPCs: sets up the exporter, and gives each span its name and attributes."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import grpc

from purvey._runtime.tracing import EXPORT_SECONDS, Tracing
from purvey._values.model import NO_PROXY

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
