"""Records OpenTelemetry spans under the engine's trace. OpenTelemetry is imported only if the engine gives an endpoint.

A span holds names alone. It never holds a value, an ID or an exception's text, so there is nothing to mask.
"""

import contextvars
import functools
from collections.abc import Callable, Iterable
from concurrent import futures
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from purvey._runtime.threads import WORKERS
from purvey._values.model import NO_PROXY

_EXPORT_SECONDS = 1.5
"""Spans are sent during Cancel, whose five seconds they share with the closing of clients."""

_SERVICE = "pulumirpc.ResourceProvider"
_ATTRIBUTES = {"urn": "urn", "type": "type", "name": "name", "tok": "token", "token": "token"}
"""The fields of a request that a span shows, and their names after `pulumi.`."""

_TRACER: contextvars.ContextVar[Any] = contextvars.ContextVar("tracer", default=None)


class Tracing:
    """Makes and exports spans. It has its own tracer provider, so that the global provider is left to the author."""

    def __init__(self, endpoint: str, name: str, version: str) -> None:
        from grpc import Compression
        from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor

        # The OTEL_EXPORTER_* variables are about the user's own collector, not the engine's.
        options: Any = {"insecure": True, "compression": Compression.NoCompression, "channel_options": (NO_PROXY,)}
        exporter = OTLPSpanExporter(endpoint, timeout=_EXPORT_SECONDS, **options)
        service = Resource.create({"service.name": f"pulumi-resource-{name}", "service.version": version})
        self._provider = TracerProvider(resource=service, shutdown_on_exit=False)
        self._provider.add_span_processor(BatchSpanProcessor(exporter))
        self._tracer = self._provider.get_tracer("purvey")

    def call(self, method: str, request: Any, metadata: Iterable[tuple[str, Any]]) -> AbstractContextManager[None]:
        """The span of one RPC, as a child of the caller's span. `handler` makes spans only inside this span."""
        from opentelemetry.trace import SpanKind
        from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

        attributes = {"rpc.system": "grpc", "rpc.service": _SERVICE, "rpc.method": method}
        attributes |= {
            f"pulumi.{key}": text for field, key in _ATTRIBUTES.items() if (text := getattr(request, field, ""))
        }
        parent = TraceContextTextMapPropagator().extract(dict(metadata))
        return _Span(self._tracer, f"{_SERVICE}/{method}", parent, SpanKind.SERVER, attributes)

    def flush(self) -> None:
        """Sends the pending spans from another thread, because OpenTelemetry ignores the timeout of its own flush."""
        futures.wait([WORKERS.submit(self._provider.force_flush)], _EXPORT_SECONDS)


def handler(function: Callable[..., Any]) -> AbstractContextManager[None]:
    """The span of a call into the author's code."""
    while isinstance(function, functools.partial):
        function = function.func
    if _TRACER.get() is None or getattr(function, "__module__", "").startswith("purvey."):
        return nullcontext()
    name = getattr(function, "__name__", type(function).__name__)
    owner = getattr(function, "__self__", None)
    return _Span(_TRACER.get(), name if owner is None else f"{type(owner).__name__}.{name}")


class _Span:
    """Starts a span and makes it current.

    OpenTelemetry's own context manager records exception text, and fails on frozen exceptions.
    """

    def __init__(self, tracer: Any, *description: Any) -> None:
        self._tracer, self._span = tracer, tracer.start_span(*description)

    def __enter__(self) -> None:
        from opentelemetry import context, trace

        self._tokens = context.attach(trace.set_span_in_context(self._span)), _TRACER.set(self._tracer)

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        from opentelemetry import context, trace

        if error is not None:
            self._span.set_status(trace.StatusCode.ERROR)
            self._span.set_attribute("error.type", getattr(error, "span_label", type(error).__name__))
        context.detach(self._tokens[0])
        _TRACER.reset(self._tokens[1])
        self._span.end()
