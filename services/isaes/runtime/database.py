"""The database. A transaction is a plain function of a connection, run on a worker thread."""

import asyncio
import math
import secrets
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import (
    URL,
    BigInteger,
    Column,
    Connection,
    Double,
    Engine,
    Insert,
    Integer,
    MetaData,
    Row,
    String,
    Table,
    create_engine,
    event,
    select,
)
from sqlalchemy.exc import DBAPIError, IntegrityError
from sqlalchemy.ext.compiler import compiles

from isaes.sdk.errors import NotFound, StorageFailure, Unavailable

T = TypeVar("T")
REBUILT_BYTES = 64 << 20
"""A database up to this size is rebuilt after a deletion, which holds up writers only for a moment."""

SERIAL = BigInteger().with_variant(Integer, "sqlite")
"""For a key that counts up by itself, which on SQLite only an INTEGER does."""
metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
    }
)


# On PostgreSQL, the number of each thread's latest write.
last_writes = Table(
    "last_writes",
    metadata,
    Column("writer", String, primary_key=True),
    Column("serial", BigInteger, nullable=False),
    Column("at", Double, nullable=False),
)


class DatabaseDown(Unavailable):
    """The server stayed out of reach. A write that was under way may have been committed."""


class Database:
    interrupted_at = -math.inf
    """When this process last failed to reach the database, by `time.monotonic`."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        # SQLite has one writer at a time. Queueing here is fair, where its own busy-waiting is not.
        self._writer = ThreadPoolExecutor(1, "db-write")
        self._readers = ThreadPoolExecutor(4, "db-read")

    async def write(self, work: Callable[[Connection], T]) -> T:
        """All of `work` is on disk when this returns, or none of it is, as if no other write ran meanwhile.

        It may be run more than once, so it must change nothing but the database."""
        # In the caller's context, where `refer` finds the caller's pins.
        run = partial(copy_context().run, self._run, work, True)
        return await asyncio.get_running_loop().run_in_executor(self._writer, run)

    async def read(self, work: Callable[[Connection], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._readers, self._run, work, False)

    async def snapshot(self, work: Callable[[Connection], T]) -> T:
        """A read whose statements all see the same moment."""

        def in_one_transaction(connection: Connection) -> T:
            connection.exec_driver_sql("BEGIN")
            return work(connection)

        return await self.read(in_one_transaction)

    async def scrub(self) -> None:
        """Deleted rows are overwritten as they go. This removes older copies, in the log and in slack space."""

        def scrub(connection: Connection) -> None:
            pages, page_bytes = (connection.exec_driver_sql(f"PRAGMA page_{x}").scalar_one() for x in ("count", "size"))
            if pages * page_bytes <= REBUILT_BYTES:
                connection.exec_driver_sql("VACUUM")
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").all()

        await asyncio.get_running_loop().run_in_executor(self._writer, self._run, scrub, False)

    def close(self) -> None:
        self._writer.shutdown()
        self._readers.shutdown()
        self.engine.dispose()

    def _run(self, work: Callable[[Connection], T], writing: bool) -> T:
        try:
            with self.engine.begin() as connection:
                if writing:
                    # Taking the write lock first lets SQLite wait for it; upgrading a read lock fails at once.
                    connection.exec_driver_sql("BEGIN IMMEDIATE")
                return work(connection)
        except IntegrityError:
            raise
        except DBAPIError as error:
            raise StorageFailure(f"The database failed: {error.orig}.") from error


def sqlite_engine(file: Path) -> Engine:
    engine = create_engine(
        URL.create("sqlite", database=str(file)), connect_args={"timeout": 60, "isolation_level": None}
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "fullfsync=ON", "foreign_keys=ON", "secure_delete=ON"):
            connection.execute(f"PRAGMA {pragma}")

    return engine


class _InsertNew(Insert):
    inherit_cache = True


@compiles(_InsertNew)
def _unless_present(statement: _InsertNew, compiler: Any, **options: Any) -> str:
    head, returning, columns = compiler.visit_insert(statement, **options).partition(" RETURNING ")
    return f"{head} ON CONFLICT DO NOTHING{returning}{columns}"


def insert_new(table: Table) -> Insert:
    """An insert that leaves an existing row with the same key alone. Its `rowcount` tells which happened."""
    return _InsertNew(table).execution_options(preserve_rowcount=True)


def new_id(prefix: str) -> str:
    return f"{prefix}-{secrets.token_hex(6)}"


def timestamp() -> str:
    """Now, as RFC 3339 text that sorts in time order."""
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def owned(connection: Connection, table: Table, project: str, record_id: str) -> Row[Any]:
    """The project's record with this id. Another project's is as absent as one that never existed."""
    row = connection.execute(select(table).where(table.c.id == record_id, table.c.project == project)).first()
    if row is None:
        raise NotFound(f"There is no {table.name.removesuffix('s')} {record_id!r}.")
    return row
