"""Carries the outbox over NATS JetStream. A message holds only an event's id, so the database stays the truth."""

import asyncio
import contextlib
import logging
import time
from typing import Any
from urllib.parse import unquote, urlsplit

import nats
from nats.aio.msg import Msg
from nats.js import JetStreamContext
from nats.js.api import ConsumerConfig, RetentionPolicy
from sqlalchemy import Connection, Row, func, select, tuple_, update

from isaes.runtime import metrics
from isaes.runtime.database import Database
from isaes.runtime.events import Dispatcher, outbox
from isaes.sdk.errors import BadInput, IsaesError

STREAM = "isaes"
POLL_SECONDS = 0.1
REPUBLISH_SECONDS = 30
ACK_SECONDS = 30
DRAIN_SECONDS = 10
OWNER_SHARE = 64
"""The stream holds this many of one project's events of a kind, so that another's never wait behind its backlog."""

log = logging.getLogger(__name__)


async def exchange_events(url: str, database: Database, dispatcher: Dispatcher, at_once: int) -> None:
    """Publishes and handles the events that this service consumes, `at_once` of each kind, until cancelled.

    Reconnects after any fault, while the events in hand go on. When cancelled, it lets them finish for a while."""
    if not dispatcher.subjects:
        return
    consumers = [_Consumer(subject, database, dispatcher, at_once) for subject in dispatcher.subjects]
    connection = asyncio.create_task(_stay_connected(_server(url), database, consumers))
    try:
        await asyncio.shield(connection)
    finally:
        while connection.cancel():  # A fault at the same moment would swallow a single cancellation.
            await asyncio.wait([connection], timeout=1)
        if in_hand := [task for consumer in consumers for task in consumer.in_hand.values()]:
            await asyncio.wait(in_hand, timeout=DRAIN_SECONDS)
            for task in in_hand:
                task.cancel()
            await asyncio.wait(in_hand)


async def _stay_connected(server: dict[str, Any], database: Database, consumers: list["_Consumer"]) -> None:
    while True:
        try:
            async with await nats.connect(**server) as client, asyncio.TaskGroup() as tasks:
                stream = client.jetstream()
                await stream.add_stream(name=STREAM, subjects=[f"{STREAM}.>"], retention=RetentionPolicy.WORK_QUEUE)
                metrics.broker_connected.set(1)
                tasks.create_task(_relay(stream, database, [consumer.subject for consumer in consumers]))
                for consumer in consumers:
                    tasks.create_task(consumer.run(stream))
        except* (nats.errors.Error, OSError, IsaesError) as faults:
            log.warning("Events are held up, and will be tried again: %r", faults.exceptions[0])
        metrics.broker_connected.set(0)
        await asyncio.sleep(1)


def _server(url: str) -> dict[str, Any]:
    """The credentials go apart from the address: the client would not undo their percent-encoding."""
    try:
        parts = urlsplit(url)
        if parts.scheme not in ("nats", "tls") or not parts.hostname or parts.port == 0 or "@" in parts.path:
            raise ValueError
    except ValueError:
        raise BadInput("PF_ISAES_NATS_URL must be nats://USER:PASSWORD@HOST:PORT, or the same with tls://.") from None

    async def reported_by_the_caller(_: Exception) -> None: ...

    name, password = unquote(parts.username or ""), unquote(parts.password or "")
    return {
        "servers": f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}",
        "allow_reconnect": False,
        "error_cb": reported_by_the_caller,
        **({"user": name, "password": password} if password else {"token": name or None}),
    }


async def _relay(stream: JetStreamContext, database: Database, subjects: list[str]) -> None:
    column = outbox.c
    turn = func.row_number().over(
        partition_by=(column.subject, column.owner), order_by=(column.failures, column.created_at)
    )
    ranked = select(column.id, column.subject, column.publish_after, column.failures, turn.label("turn"))
    queue = ranked.where(column.subject.in_(subjects)).subquery()

    def due(connection: Connection) -> list[Row[Any]]:
        ready = select(queue).where(queue.c.turn <= OWNER_SHARE, queue.c.publish_after <= time.time())
        return list(connection.execute(ready.order_by(queue.c.turn).limit(100)))

    while True:
        events = await database.read(due)
        for event in events:
            # Every replica relays. They agree on this id, so the stream keeps one copy of each round.
            headers = {"Nats-Msg-Id": f"{event.id}/{event.publish_after}"}
            await stream.publish(f"{STREAM}.{event.subject}", event.id.encode(), headers=headers)
        if events:
            await _published(database, events)
        else:
            await asyncio.sleep(POLL_SECONDS)


async def _published(database: Database, events: list[Row[Any]]) -> None:
    """Each is published again if it is still there after a while. One that has already failed keeps its back-off."""
    unchanged = tuple_(outbox.c.id, outbox.c.failures).in_([(event.id, event.failures) for event in events])
    later = update(outbox).where(unchanged).values(publish_after=time.time() + REPUBLISH_SECONDS)
    await database.write(lambda connection: connection.execute(later))


class _Consumer:
    """One kind of event. It asks for a message only when it has room, which leaves the rest to other replicas."""

    def __init__(self, subject: str, database: Database, dispatcher: Dispatcher, at_once: int) -> None:
        self.subject, self._database, self._dispatcher, self._at_once = subject, database, dispatcher, at_once
        self.in_hand: dict[str, asyncio.Task[None]] = {}

    async def run(self, stream: JetStreamContext) -> None:
        config = ConsumerConfig(ack_wait=ACK_SECONDS, max_deliver=5)
        name = self.subject.replace(".", "-")
        subscription = await stream.pull_subscribe(f"{STREAM}.{self.subject}", name, config=config)
        while True:
            if len(self.in_hand) >= self._at_once:
                await asyncio.wait(self.in_hand.values(), return_when=asyncio.FIRST_COMPLETED)
                continue
            try:
                [message] = await subscription.fetch(timeout=5)
            except TimeoutError:
                await subscription.consumer_info()  # Fails if the stream has gone, which has it set up again.
                continue
            if (event_id := message.data.decode()) in self.in_hand:
                await message.ack()
            else:
                self.in_hand[event_id] = asyncio.create_task(self._handle(event_id, message))

    async def _handle(self, event_id: str, message: Msg) -> None:
        heartbeat = asyncio.create_task(self._keep(event_id, message))
        try:
            with metrics.timed(metrics.events, self.subject):
                await self._dispatcher.deliver(event_id)
        except Exception:
            log.exception("Event %s failed, and will come again after a pause.", event_id)
        finally:
            heartbeat.cancel()
            del self.in_hand[event_id]
        # Even after a failure, for the outbox holds the event and knows when it is due.
        with contextlib.suppress(nats.errors.Error):
            await message.ack()

    async def _keep(self, event_id: str, message: Msg) -> None:
        """Tells the stream and the relays that the event is in hand."""
        while True:
            await asyncio.sleep(ACK_SECONDS / 3)
            with contextlib.suppress(nats.errors.Error):
                await message.in_progress()
            with contextlib.suppress(IsaesError):
                await self._postpone(event_id)

    async def _postpone(self, event_id: str) -> None:
        later = update(outbox).filter_by(id=event_id).values(publish_after=time.time() + REPUBLISH_SECONDS)
        await self._database.write(lambda connection: connection.execute(later))
