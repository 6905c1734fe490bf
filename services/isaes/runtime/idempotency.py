"""A call with an effect carries a key, and a repeat of the key returns the first result."""

from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

from google.protobuf.message import Message
from sqlalchemy import Column, Connection, LargeBinary, String, Table, select

from isaes.runtime.database import Database, insert_new, metadata
from isaes.runtime.references import Node, blob, refer

M = TypeVar("M", bound=Message)

calls = Table(
    "calls",
    metadata,
    Column("project", String, primary_key=True),
    Column("key", String, primary_key=True),
    Column("response", LargeBinary, nullable=False),
)


async def once(
    database: Database,
    project: str,
    key: str,
    kind: type[M],
    work: Callable[[], Awaitable[tuple[M, Iterable[str]]]],
) -> M:
    """`work` returns its response and the blobs that the response needs. Of two racing calls, the first commit wins."""
    key = f"{key}/{kind.DESCRIPTOR.name}"
    recorded = select(calls.c.response).where(calls.c.project == project, calls.c.key == key)
    first = await database.read(lambda connection: connection.scalar(recorded))
    if first is None:
        response, needed = await work()

        def record(connection: Connection) -> bytes:
            connection.execute(
                insert_new(calls).values(project=project, key=key, response=response.SerializeToString())
            )
            refer(connection, project, Node("call", key), map(blob, needed))
            return bytes(connection.execute(recorded).scalar_one())

        first = await database.write(record)
    return kind.FromString(first)
