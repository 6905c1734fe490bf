"""Which blobs exist, and the pins that keep one from deletion until a record names it."""

import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextvars import ContextVar
from typing import NamedTuple, TypeVar

from sqlalchemy import BigInteger, Column, Connection, Double, String, Table, delete, select, update

from isaes.runtime.database import insert_new, metadata

T = TypeVar("T")
PIN_SECONDS = 2 * 3600
ERASING_SECONDS = 300
"""A blob that was condemned longer ago than this has been left behind by whoever was erasing it."""
EVERYTHING = "*"
"""A pin on this project and hash holds every blob."""

catalogue = Table(
    "blobs",
    metadata,
    Column("project", String, primary_key=True),
    Column("sha256", String, primary_key=True),
    Column("size", BigInteger, nullable=False),
    Column("store", String, nullable=False),
    Column("condemned_at", Double, nullable=False, default=0),
)

pins = Table(
    "blob_pins",
    metadata,
    Column("project", String, primary_key=True),
    Column("sha256", String, primary_key=True),
    Column("id", String, primary_key=True),
    Column("pinned_at", Double, nullable=False),
)


class Pin(NamedTuple):
    id: str
    digests: frozenset[str]


held: ContextVar[tuple[Pin, ...]] = ContextVar("held", default=())
"""The pins of the task at hand. Two writers of the same bytes must each lift only their own."""


def pin(connection: Connection, project: str, pin_id: str, sizes: Mapping[str, int], store: str) -> bool:
    """False while one of them is being erased: bytes written now could be erased with it."""
    column, now = catalogue.c, time.time()
    rows = [{"project": project, "sha256": digest} for digest in sorted(sizes)]
    connection.execute(insert_new(catalogue), [row | {"size": sizes[row["sha256"]], "store": store} for row in rows])
    these = [(column.project == project) & column.sha256.in_(batch) for batch in batches(sorted(sizes))]
    condemned = [
        at for each in these for at in connection.scalars(select(column.condemned_at).where(each).with_for_update())
    ]
    if max(condemned) > now - ERASING_SECONDS:
        return False
    for each in these if any(condemned) else ():
        connection.execute(update(catalogue).where(each).values(condemned_at=0))
    connection.execute(insert_new(pins), [row | {"id": pin_id, "pinned_at": now} for row in rows])
    return True


def unpin(connection: Connection, project: str, digests: Collection[str]) -> None:
    """Lifts this task's pins from blobs that a record now names."""
    for each in held.get():
        for batch in batches(each.digests.intersection(digests)):
            connection.execute(delete(pins).filter_by(project=project, id=each.id).where(pins.c.sha256.in_(batch)))


def batches(items: Iterable[T], size: int = 500) -> Iterator[list[T]]:
    """A statement takes only so many values."""
    listed = list(items)
    return (listed[start : start + size] for start in range(0, len(listed), size))
