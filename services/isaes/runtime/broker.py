"""Carries the outbox over NATS JetStream. A message holds only an event's id, so the database stays the truth."""

import asyncio
import logging
import time
from collections.abc import Sequence

import nats
from nats.aio.msg import Msg
from nats.js import JetStreamContext
from nats.js.api import ConsumerConfig, RetentionPolicy
from sqlalchemy import Connection, Row, select, update

from isaes.runtime.database import Database
from isaes.runtime.events import Dispatcher, outbox
from isaes.sdk.errors import IsaesError

STREAM = "isaes"
POLL_SECONDS = 0.1
REPUBLISH_SECONDS = 30
ACK_SECONDS = 30

log = logging.getLogger(__name__)


async def exchange_events(url: str, database: Database, dispatcher: Dispatcher) -> None:
    """Publishes the outbox and consumes this service's subjects, until cancelled. Reconnects after any fault."""
    while True:
        try:
            async with await nats.connect(url, allow_reconnect=False) as client, asyncio.TaskGroup() as tasks:
                stream = client.jetstream()
                await stream.add_stream(name=STREAM, subjects=[f"{STREAM}.>"], retention=RetentionPolicy.WORK_QUEUE)
                tasks.create_task(_relay(stream, database))
                for subject in dispatcher.subjects:
                    tasks.create_task(_consume(stream, subject, dispatcher))
        except* (nats.errors.Error, OSError, IsaesError) as faults:
            log.warning("Events are held up, and will be tried again: %r", faults.exceptions[0])
        await asyncio.sleep(1)


async def _relay(stream: JetStreamContext, database: Database) -> None:
    def due(connection: Connection) -> Sequence[Row[str, str, float]]:
        waiting = select(outbox.c.id, outbox.c.subject, outbox.c.publish_after)
        return connection.execute(waiting.where(outbox.c.publish_after <= time.time()).limit(100)).all()

    while True:
        events = await database.read(due)
        for event in events:
            # Every service relays. They agree on this id, so the stream keeps one copy of each round.
            headers = {"Nats-Msg-Id": f"{event.id}/{event.publish_after}"}
            await stream.publish(f"{STREAM}.{event.subject}", event.id.encode(), headers=headers)
        if events:
            await _postpone(database, [event.id for event in events])
        else:
            await asyncio.sleep(POLL_SECONDS)


async def _postpone(database: Database, ids: list[str]) -> None:
    later = update(outbox).where(outbox.c.id.in_(ids)).values(publish_after=time.time() + REPUBLISH_SECONDS)
    await database.write(lambda connection: connection.execute(later))


async def _consume(stream: JetStreamContext, subject: str, dispatcher: Dispatcher) -> None:
    config = ConsumerConfig(ack_wait=ACK_SECONDS, max_deliver=5)
    consumer = await stream.pull_subscribe(f"{STREAM}.{subject}", subject.replace(".", "-"), config=config)
    while True:
        try:
            [message] = await consumer.fetch(timeout=5)
        except TimeoutError:
            await consumer.consumer_info()  # Fails if the stream has gone, which makes the caller set it up again.
        else:
            await _handle(message, dispatcher)


async def _handle(message: Msg, dispatcher: Dispatcher) -> None:
    handling = asyncio.create_task(dispatcher.deliver(message.data.decode()))
    try:
        while not (await asyncio.wait([handling], timeout=ACK_SECONDS / 3))[0]:
            await message.in_progress()
    finally:
        handling.cancel()
    if error := handling.exception():
        log.error("Event %s failed and will come again.", message.data.decode(), exc_info=error)
        await message.nak(delay=1)
    else:
        await message.ack()
