"""What a server counts for Prometheus. No label names a user, a project or a record."""

import time
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from typing import Any

from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message
from prometheus_client import Gauge, Histogram

from isaes.runtime.channel import Channel
from isaes.runtime.tracing import span
from isaes_protos.common.v1.common_pb2 import Actor

SECONDS = (0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, 600)

calls = Histogram("isaes_call_seconds", "Calls answered.", ["service", "method", "outcome"], buckets=SECONDS)
events = Histogram("isaes_event_seconds", "Events handled from NATS.", ["subject", "outcome"], buckets=SECONDS)
broker_connected = Gauge("isaes_broker_connected", "1 while this process is connected to NATS.")
events_waiting = Gauge("isaes_events_waiting", "Events not yet handled, in the whole installation.")
events_failing = Gauge("isaes_events_failing", "Those of them that have failed at least once.")
investigations = Gauge("isaes_investigations", "Investigations in the whole installation.", ["status"])


@contextmanager
def timed(histogram: Histogram, *labels: str) -> Iterator[None]:
    began, outcome = time.monotonic(), "ok"
    try:
        yield
    except BaseException as error:
        outcome = type(error).__name__
        raise
    finally:
        histogram.labels(*labels, outcome).observe(time.monotonic() - began)


class MeasuredChannel:
    """The gateway's calls, each of which starts a trace."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel

    async def call(self, service: str, method: MethodDescriptor, request: Any, actor: Actor) -> Message:
        with timed(calls, service, method.name), span(f"gateway/{method.name}"):
            return await self._channel.call(service, method, request, actor)

    async def stream(
        self, service: str, method: MethodDescriptor, request: Any, actor: Actor
    ) -> AsyncIterator[Message]:
        # No span: a stream may be read by several tasks, and a span must end in the one that began it.
        with timed(calls, service, method.name):
            async for response in self._channel.stream(service, method, request, actor):
                yield response
