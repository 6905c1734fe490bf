"""OpenTelemetry traces across services and events. Until `export_to` is called, none of it is imported."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_tracer: Any = None


@contextmanager
def span(name: str, parent: str = "", **attributes: str) -> Iterator[None]:
    """`parent` is a `traceparent()` from another process. An error leaves only its kind, as its text may quote data."""
    if _tracer is None:
        yield
        return
    from opentelemetry.trace import StatusCode

    context = _propagator().extract({"traceparent": parent}) if parent else None
    with _tracer.start_as_current_span(
        name, context, attributes=attributes, record_exception=False, set_status_on_exception=False
    ) as current:
        try:
            yield
        except Exception as error:
            current.set_status(StatusCode.ERROR, type(error).__name__)
            raise


def traceparent() -> str:
    """The span at hand, in W3C's form; empty outside one."""
    carrier: dict[str, str] = {}
    if _tracer is not None:
        _propagator().inject(carrier)
    return carrier.get("traceparent", "")


@contextmanager
def export_to(collector: str | None, service: str) -> Iterator[None]:
    global _tracer
    if not collector:
        yield
        return
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    provider = TracerProvider(resource=Resource.create({"service.name": f"isaes-{service}"}))
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(f"{collector.rstrip('/')}/v1/traces", timeout=5)))
    _tracer = provider.get_tracer("isaes")
    try:
        yield
    finally:
        _tracer = None
        provider.shutdown()


def _propagator() -> Any:
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    return TraceContextTextMapPropagator()
