"""Rate limits that hold across processes and replicas: each request reserves its time in the database."""

import time

from sqlalchemy import Column, Connection, Double, String, Table, case, update

from isaes.runtime.database import Database, insert_new, metadata

slots = Table(
    "discovery_slots",
    metadata,
    Column("service", String, primary_key=True),
    Column("next_at", Double, nullable=False),
)


async def reserve(database: Database, service: str, interval_seconds: float, patience_seconds: float) -> float | None:
    """The time at which to send. None, with nothing reserved, if that would be more than `patience_seconds` away."""

    def take(connection: Connection) -> float | None:
        now = time.time()
        connection.execute(insert_new(slots).values(service=service, next_at=now))
        following: float | None = connection.scalar(
            update(slots)
            .where(slots.c.service == service, slots.c.next_at <= now + patience_seconds)
            .values(next_at=case((slots.c.next_at > now, slots.c.next_at), else_=now) + interval_seconds)
            .returning(slots.c.next_at)
        )
        return None if following is None else following - interval_seconds

    return await database.write(take)


async def hold_off(database: Database, service: str, seconds: float) -> None:
    """No further slot is given until then."""
    until = time.time() + seconds
    later = update(slots).where(slots.c.service == service, slots.c.next_at < until).values(next_at=until)
    await database.write(lambda connection: connection.execute(later))
