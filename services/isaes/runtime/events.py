"""The outbox. An event is written with the change that it announces, and stays until its consumer has handled it."""

import asyncio
import logging
import os
import time
from collections.abc import Awaitable, Callable, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from google.protobuf.message import Message
from sqlalchemy import (
    Column,
    Connection,
    Float,
    Integer,
    LargeBinary,
    Row,
    String,
    Table,
    delete,
    insert,
    select,
    update,
)

from isaes.runtime.database import Database, metadata, new_id, timestamp
from isaes.runtime.kinds import part_of
from isaes.runtime.tracing import span, traceparent
from isaes.sdk.errors import IsaesError
from isaes_protos.common.v1.common_pb2 import Actor
from isaes_protos.investigation.v1.investigation_pb2 import InvestigationQueued
from isaes_protos.presentation.v1.presentation_pb2 import ReportReady
from isaes_protos.workflow.v1.workflow_pb2 import RunCompleted

SUBJECTS: dict[type[Message], str] = {
    RunCompleted: "run.completed",
    ReportReady: "report.ready",
    InvestigationQueued: "investigation.queued",
}

Handlers = Mapping[type[Message], Callable[[Any, Actor], Awaitable[None]]]
"""Each kind of event has one consumer, which must take a repeated or late one in its stride."""

POLL_SECONDS = 0.05
RETRY_SECONDS = 5
LONGEST_BACK_OFF_SECONDS = 300
LEFT_BEHIND = timedelta(minutes=1)
RUNS_AT_ONCE = 16

log = logging.getLogger(__name__)

outbox = Table(
    "outbox",
    metadata,
    Column("id", String, primary_key=True),
    Column("subject", String, nullable=False),
    Column("run_id", String, nullable=False, index=True, info=part_of("run")),
    Column("actor", LargeBinary, nullable=False),
    Column("payload", LargeBinary, nullable=False),
    Column("created_at", String, nullable=False),
    Column("publish_after", Float, nullable=False, index=True),
    Column("owner", String, nullable=False),
    Column("failures", Integer, nullable=False),
    Column("trace", String, nullable=False),
)


def emit(connection: Connection, event: Message, actor: Actor, run_id: str) -> None:
    connection.execute(
        insert(outbox).values(
            id=new_id(_own_prefix()),
            subject=SUBJECTS[type(event)],
            run_id=run_id,
            actor=actor.SerializeToString(),
            payload=event.SerializeToString(),
            created_at=timestamp(),
            publish_after=0,
            owner=actor.project,
            failures=0,
            trace=traceparent(),
        )
    )


def _own_prefix() -> str:
    return f"event-{os.getpid()}"


class Dispatcher:
    def __init__(self, database: Database, handlers: Handlers) -> None:
        self._database = database
        self._consumers = {SUBJECTS[kind]: (kind, handler) for kind, handler in handlers.items()}

    @property
    def subjects(self) -> list[str]:
        return list(self._consumers)

    async def run(self) -> None:
        """Handles events until cancelled. A command that shares the home has a minute to handle its own."""
        column, started_at = outbox.c, timestamp()
        busy: set[str] = set()
        turns = asyncio.Semaphore(RUNS_AT_ONCE)

        def waiting(connection: Connection) -> list[str]:
            before = max(started_at, (datetime.now(UTC) - LEFT_BEHIND).strftime("%Y-%m-%dT%H:%M:%S"))
            due = column.id.startswith(f"{_own_prefix()}-") | (column.created_at < before)
            due &= column.run_id.not_in(select(column.run_id).where(column.publish_after > time.time()))
            return list(connection.scalars(select(column.run_id).where(due).order_by(column.created_at)))

        async def drain(run_id: str) -> None:
            try:
                async with turns:
                    await self.drain(run_id)
            except Exception:
                log.exception("An event of %s was not handled, and will be tried again.", run_id)
                await asyncio.sleep(RETRY_SECONDS)
            busy.discard(run_id)

        async with asyncio.TaskGroup() as tasks:
            while True:
                try:
                    for run_id in await self._database.read(waiting):
                        if run_id not in busy:
                            busy.add(run_id)
                            tasks.create_task(drain(run_id))
                except IsaesError as error:
                    log.warning("The outbox cannot be read: %s", error)
                    await asyncio.sleep(RETRY_SECONDS)
                await asyncio.sleep(POLL_SECONDS)

    async def drain(self, run_id: str) -> None:
        """Handles one run's events, and those that follow from them. Other processes look after other runs."""
        oldest = select(outbox).where(outbox.c.run_id == run_id).order_by(outbox.c.created_at).limit(1)
        while event := await self._database.read(lambda connection: connection.execute(oldest).first()):
            await self._handle(event)

    async def deliver(self, event_id: str) -> None:
        """Handles an event that a broker announced, unless it has been handled already."""
        announced = select(outbox).where(outbox.c.id == event_id)
        if event := await self._database.read(lambda connection: connection.execute(announced).first()):
            await self._handle(event)

    async def _handle(self, event: Row[Any]) -> None:
        kind, handler = self._consumers[event.subject]
        try:
            with span(event.subject, event.trace, run_id=event.run_id):
                await handler(kind.FromString(event.payload), Actor.FromString(event.actor))
        except Exception:
            pause = min(2**event.failures, LONGEST_BACK_OFF_SECONDS)
            later = update(outbox).filter_by(id=event.id)
            later = later.values(failures=event.failures + 1, publish_after=time.time() + pause)
            await self._database.write(lambda connection: connection.execute(later))
            raise
        await self._database.write(lambda connection: connection.execute(delete(outbox).where(outbox.c.id == event.id)))
