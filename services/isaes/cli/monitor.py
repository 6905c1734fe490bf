"""/healthz, /readyz and /metrics on PF_ISAES_MONITOR_LISTEN. They share the work's event loop, so a hang shows."""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

import uvicorn
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from sqlalchemy import Connection, func, select
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from isaes.investigation.tables import investigations
from isaes.runtime import metrics
from isaes.runtime.database import Database
from isaes.runtime.events import outbox
from isaes.sdk.errors import BadInput, IsaesError

ANSWER_SECONDS = 4


class Monitor:
    """Ready once it has a `check` that passes. With a `census`, it also counts what that database holds."""

    def __init__(self, stopping: asyncio.Event) -> None:
        self._stopping = stopping
        self.check: Callable[[], Awaitable[object]] | None = None
        self.census: Database | None = None

    @contextlib.asynccontextmanager
    async def listening(self, address: str | None) -> AsyncIterator[None]:
        if not address:
            yield
            return
        routes = [Route("/healthz", self._alive), Route("/readyz", self._ready), Route("/metrics", self._metrics)]
        config = uvicorn.Config(
            Starlette(routes=routes), lifespan="off", ws="none", log_config=None, access_log=False, server_header=False
        )
        with _bind(address) as listener:
            server = _Server(config)
            serving = asyncio.create_task(server.serve([listener]))
            try:
                yield
            finally:
                server.should_exit = True
                await serving

    async def _alive(self, _: Request) -> Response:
        return PlainTextResponse("alive\n")

    async def _ready(self, _: Request) -> Response:
        if self._stopping.is_set() or not self.check:
            return PlainTextResponse("stopping\n" if self._stopping.is_set() else "starting\n", 503)
        try:
            await asyncio.wait_for(self.check(), ANSWER_SECONDS)
        except (IsaesError, TimeoutError):
            return PlainTextResponse("the database does not answer\n", 503)
        return PlainTextResponse("ready\n")

    async def _metrics(self, _: Request) -> Response:
        if self.census:
            with contextlib.suppress(IsaesError, TimeoutError):  # The other figures matter most in an outage.
                await asyncio.wait_for(self.census.read(_count), ANSWER_SECONDS)
        return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)


async def answers(database: Database) -> None:
    await database.read(lambda connection: connection.scalar(select(1)))


def _count(connection: Connection) -> None:
    status, events = investigations.c.status, select(func.count()).select_from(outbox)
    found = dict(connection.execute(select(status, func.count()).group_by(status)).all())
    metrics.investigations.clear()
    for name, count in ({"queued": 0, "running": 0} | found).items():
        metrics.investigations.labels(name).set(count)
    metrics.events_waiting.set(connection.execute(events).scalar_one())
    metrics.events_failing.set(connection.execute(events.where(outbox.c.failures > 0)).scalar_one())


class _Server(uvicorn.Server):
    def capture_signals(self) -> Any:
        """Signals belong to the command: the monitor answers until the drain is over."""
        return contextlib.nullcontext()


def _bind(address: str) -> socket.socket:
    host, _, port = address.rpartition(":")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host.strip("[]"), int(port)), family=family)
    except (OSError, OverflowError) as error:
        raise BadInput(f"ISAES cannot listen on {address}; check PF_ISAES_MONITOR_LISTEN: {error}.") from None
