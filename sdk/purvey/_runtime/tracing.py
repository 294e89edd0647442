"""OpenTelemetry spans under the engine's trace. Unless the engine gives an endpoint, none of it is imported.

A span holds names alone. It never holds a value, an ID or an exception's text, so there is nothing to mask.
"""

from __future__ import annotations

import contextvars
import functools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from opentelemetry.trace import Tracer

ENDPOINT_VARIABLE = "PULUMI_OTEL_EXPORTER_OTLP_ENDPOINT"

_EXPORT_SECONDS = 1.5
"""Spans are sent during Cancel, whose five seconds they share with the closing of clients."""

_TRACER: contextvars.ContextVar[Tracer | None] = contextvars.ContextVar("tracer", default=None)
_UNTRACED = nullcontext()


class Tracing:
    """Its tracer provider is not the global one, which is left to the author."""

    def __init__(self, endpoint: str, name: str, version: str) -> None:
        from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
        from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

        options: Any = (("grpc.enable_http_proxy", 0),)
        exporter = OTLPSpanExporter(endpoint, insecure=True, timeout=_EXPORT_SECONDS, channel_options=options)
        service = Resource.create({"service.name": f"pulumi-resource-{name}", "service.version": version})
        self._provider = TracerProvider(resource=service)
        self._provider.add_span_processor(BatchSpanProcessor(exporter))
        self._tracer = self._provider.get_tracer("purvey")
        self._propagator = TraceContextTextMapPropagator()

    @contextmanager
    def call(self, name: str, metadata: Iterable[tuple[str, Any]], attributes: Mapping[str, str]) -> Iterator[None]:
        """The span of one RPC, under the caller's. `handler` makes spans only inside it."""
        from opentelemetry.trace import SpanKind

        token = _TRACER.set(self._tracer)
        try:
            parent = self._propagator.extract(dict(metadata))
            with _span(self._tracer, name, context=parent, kind=SpanKind.SERVER, attributes=attributes):
                yield
        finally:
            _TRACER.reset(token)

    def flush(self) -> None:
        self._provider.force_flush(int(_EXPORT_SECONDS * 1000))


def if_asked(name: str, version: str) -> Tracing | None:
    endpoint = os.environ.get(ENDPOINT_VARIABLE)
    return Tracing(endpoint, name, version) if endpoint else None


def handler(function: Callable[..., Any]) -> AbstractContextManager[None]:
    """The span of a call into the author's code."""
    tracer = _TRACER.get()
    if tracer is None:
        return _UNTRACED
    while isinstance(function, functools.partial):
        function = function.func
    if getattr(function, "__module__", "").startswith("purvey."):
        return _UNTRACED
    name = getattr(function, "__name__", type(function).__name__)
    owner = getattr(function, "__self__", None)
    return _span(tracer, name if owner is None else f"{type(owner).__name__}.{name}")


@contextmanager
def _span(tracer: Tracer, name: str, **options: Any) -> Iterator[None]:
    from opentelemetry.trace import StatusCode

    # Either default would put the exception's text into the span.
    with tracer.start_as_current_span(name, record_exception=False, set_status_on_exception=False, **options) as span:
        try:
            yield
        except BaseException as error:
            span.set_status(StatusCode.ERROR)
            span.set_attribute("error.type", getattr(error, "span_label", type(error).__name__))
            raise
