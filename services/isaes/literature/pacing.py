"""Rate limits that hold across processes and replicas: each request reserves its time in the database."""

import time
from collections.abc import Mapping

from sqlalchemy import Column, Connection, Double, String, Table, case, update

from isaes.runtime.database import Database, insert_new, metadata

slots = Table(
    "discovery_slots",
    metadata,
    Column("service", String, primary_key=True),
    Column("next_at", Double, nullable=False),
)


async def reserve(database: Database, intervals: Mapping[str, float], patience_seconds: float) -> dict[str, float]:
    """The time at which to send to each service. One that is more than `patience_seconds` away is left out."""

    def take(connection: Connection) -> dict[str, float]:
        now, reserved = time.time(), {}
        # In one order everywhere, so that two transactions cannot each hold the other's next row.
        for service, interval in sorted(intervals.items()):
            connection.execute(insert_new(slots).values(service=service, next_at=now))
            following = connection.scalar(
                update(slots)
                .where(slots.c.service == service, slots.c.next_at <= now + patience_seconds)
                .values(next_at=case((slots.c.next_at > now, slots.c.next_at), else_=now) + interval)
                .returning(slots.c.next_at)
            )
            if following is not None:
                reserved[service] = following - interval
        return reserved

    return await database.write(take)


async def hold_off(database: Database, service: str, seconds: float) -> None:
    """No further slot is given until then."""
    until = time.time() + seconds
    later = update(slots).where(slots.c.service == service, slots.c.next_at < until).values(next_at=until)
    await database.write(lambda connection: connection.execute(later))
