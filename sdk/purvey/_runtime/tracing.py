"""Records OpenTelemetry spans under the engine's trace. OpenTelemetry is imported only if the engine gives an endpoint.

A span holds names alone. It never holds a value, an ID or an exception's text, so there is nothing to mask.
"""

from __future__ import annotations

import contextvars
import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent import futures
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

from purvey._runtime.threads import WORKERS

if TYPE_CHECKING:
    from opentelemetry.sdk.trace.export import SpanExporter
    from opentelemetry.trace import Span, Tracer

EXPORT_SECONDS = 1.5
"""Spans are sent during Cancel, whose five seconds they share with the closing of clients."""

_TRACER: contextvars.ContextVar[Tracer | None] = contextvars.ContextVar("tracer", default=None)
_UNTRACED = nullcontext()


class Tracing:
    """Makes and exports spans. It has its own tracer provider, so that the global provider is left to the author."""

    def __init__(self, exporter: SpanExporter, name: str, version: str) -> None:
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
        from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

        service = Resource.create({"service.name": f"pulumi-resource-{name}", "service.version": version})
        self._provider = TracerProvider(resource=service, shutdown_on_exit=False)
        self._provider.add_span_processor(BatchSpanProcessor(exporter))
        self._tracer = self._provider.get_tracer("purvey")
        self._propagator = TraceContextTextMapPropagator()

    @contextmanager
    def call(self, name: str, metadata: Iterable[tuple[str, Any]], attributes: Mapping[str, str]) -> Iterator[None]:
        """Opens the span of one RPC, as a child of the caller's span. `handler` makes spans only inside this span."""
        from opentelemetry.trace import SpanKind

        token = _TRACER.set(self._tracer)
        try:
            parent = self._propagator.extract(dict(metadata))
            with _Span(self._tracer.start_span(name, parent, SpanKind.SERVER, attributes)):
                yield
        finally:
            _TRACER.reset(token)

    def flush(self) -> None:
        """Sends the pending spans from another thread, because OpenTelemetry ignores the timeout of its own flush."""
        futures.wait([WORKERS.submit(self._provider.force_flush)], EXPORT_SECONDS)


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
    return _Span(tracer.start_span(name if owner is None else f"{type(owner).__name__}.{name}"))


class _Span:
    """Makes a span current.

    OpenTelemetry's own context manager records exception text, and fails on frozen exceptions.
    """

    def __init__(self, span: Span) -> None:
        self._span = span

    def __enter__(self) -> None:
        from opentelemetry import context, trace

        self._token = context.attach(trace.set_span_in_context(self._span))

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        from opentelemetry import context, trace

        if error is not None:
            self._span.set_status(trace.StatusCode.ERROR)
            self._span.set_attribute("error.type", getattr(error, "span_label", type(error).__name__))
        context.detach(self._token)
        self._span.end()
