"""A call with an effect carries a key, and a repeat of the key returns the first result.

A key starts with the id of the record, or the hash of the blob, that the call is for, and is deleted with it.
"""

from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

from google.protobuf.message import Message
from sqlalchemy import Column, Connection, LargeBinary, String, Table, delete, select

from isaes.runtime.catalogue import batches
from isaes.runtime.database import Database, insert_new, metadata
from isaes.runtime.references import Node, blob, refer, references

M = TypeVar("M", bound=Message)

calls = Table(
    "calls",
    metadata,
    Column("project", String, primary_key=True),
    Column("key", String, primary_key=True),
    Column("owner_id", String, nullable=False, index=True),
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
    owner_id, key = key.partition("/")[0], f"{key}/{kind.DESCRIPTOR.name}"
    recorded = select(calls.c.response).where(calls.c.project == project, calls.c.key == key)
    first = await database.read(lambda connection: connection.scalar(recorded))
    if first is None:
        response, needed = await work()

        def record(connection: Connection) -> bytes:
            connection.execute(
                insert_new(calls).values(
                    project=project, key=key, owner_id=owner_id, response=response.SerializeToString()
                )
            )
            refer(connection, project, Node("call", key), map(blob, needed))
            return bytes(connection.execute(recorded).scalar_one())

        first = await database.write(record)
    return kind.FromString(first)


def forget_calls(connection: Connection, project: str, owner_ids: Iterable[str]) -> None:
    for batch in batches(owner_ids):
        theirs = (calls.c.project == project) & calls.c.owner_id.in_(batch)
        edges = delete(references).filter_by(project=project, holder_kind="call")
        connection.execute(edges.where(references.c.holder_id.in_(select(calls.c.key).where(theirs))))
        connection.execute(delete(calls).where(theirs))
