"""PostgreSQL, made to keep SQLite's promise: writes behave as if one at a time, and each happens once."""

import asyncio
import logging
import random
import re
import secrets
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from typing import Any, TypeVar

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import PGconn, Ping
from sqlalchemy import Connection, Engine, String, create_engine, delete
from sqlalchemy.exc import DBAPIError, IntegrityError
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.schema import CreateColumn

from isaes.runtime.database import Database, DatabaseDown, last_writes, metadata
from isaes.runtime.migrations import migrate
from isaes.sdk.errors import BadInput, StorageFailure

T = TypeVar("T")
THREADS = 4
"""For reading, and as many for writing. Each has a connection."""
START_SECONDS = 60
OUTAGE_SECONDS = 120
SHARED_TRIES = 4
"""A write that has collided this often runs alone, so none starves."""
MAX_TRIES = 20
WRITERS_KEPT_SECONDS = 7 * 24 * 3600
SCHEMA_LOCK = 0x15AE5
COLLISIONS = ("40001", "40P01")
PAST_A_LIMIT = ("22003", "54000")
CONNECTION = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 25_000,
    "application_name": "isaes",
    "client_encoding": "utf8",
}
# A frozen process must not keep its row locks. A scan of a whole table would collide with every write to that table.
SESSION = "SET idle_in_transaction_session_timeout = '10s'; SET enable_seqscan = off; SET jit = off"
UNHURRIED = "SET LOCAL idle_in_transaction_session_timeout = 0"

_STAMP = (
    "INSERT INTO last_writes (writer, serial, at) VALUES (%(writer)s, %(serial)s, %(at)s) ON CONFLICT (writer) "
    "DO UPDATE SET serial = excluded.serial, at = excluded.at WHERE last_writes.serial < excluded.serial"
)

log = logging.getLogger(__name__)
# The driver warns of each collision in a statement of many rows, though the error is raised and dealt with.
logging.getLogger("psycopg").setLevel(logging.ERROR)


def open_postgres(url: str) -> "Postgres":
    """Waits for the server to start, and brings the database to the current schema."""
    try:
        options: dict[str, Any] = CONNECTION | conninfo_to_dict(url)
    except psycopg.Error:
        # The driver's message would quote the password.
        raise BadInput("PF_ISAES_DATABASE_URL is not of the form postgresql://USER:PASSWORD@HOST/DATABASE.") from None
    conninfo, deadline = psycopg.conninfo.make_conninfo(**options), time.monotonic() + START_SECONDS
    while PGconn.ping(conninfo.encode()) in (Ping.REJECT, Ping.NO_RESPONSE) and time.monotonic() < deadline:
        time.sleep(0.2)
    engine = _engine(conninfo)
    try:
        with engine.begin() as connection:
            if connection.exec_driver_sql("SHOW server_encoding").scalar() != "UTF8":
                raise BadInput("The database of PF_ISAES_DATABASE_URL must be created with the encoding UTF8.")
            connection.exec_driver_sql(f"BEGIN; {UNHURRIED}; SELECT pg_advisory_xact_lock({SCHEMA_LOCK})")
            migrate(connection)
            connection.execute(delete(last_writes).where(last_writes.c.at < time.time() - WRITERS_KEPT_SECONDS))
    except DBAPIError as error:
        raise BadInput(f"The database cannot be used ({_cause(error)}); check PF_ISAES_DATABASE_URL.") from None
    return Postgres(engine, conninfo)


class Postgres(Database):
    def __init__(self, engine: Engine, conninfo: str) -> None:
        self.engine = engine
        self.conninfo = conninfo
        self._writer = ThreadPoolExecutor(THREADS, "db-write")
        self._readers = ThreadPoolExecutor(THREADS, "db-read")
        self._thread = threading.local()
        self._closed = threading.Event()

    async def write(self, work: Callable[[Connection], T]) -> T:
        run = partial(copy_context().run, self._write, work, time.monotonic())
        return await asyncio.get_running_loop().run_in_executor(self._writer, run)

    async def read(self, work: Callable[[Connection], T]) -> T:
        run = partial(self._persevere, lambda connection, _: work(connection), time.monotonic())
        return await asyncio.get_running_loop().run_in_executor(self._readers, run)

    async def snapshot(self, work: Callable[[Connection], T]) -> T:
        begun = False

        def in_one_transaction(connection: Connection) -> T:
            nonlocal begun
            if begun:  # It may have written half of a file.
                raise DatabaseDown("The connection to the database was lost part of the way; try again.")
            connection.exec_driver_sql(f"BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY; {UNHURRIED}")
            begun = True
            return work(connection)

        return await self.read(in_one_transaction)

    async def scrub(self) -> None:
        """Frees deleted rows for reuse. The server's log and archives are its operator's to expire."""
        tables = ", ".join(f'"{name}"' for name in metadata.tables if name != last_writes.name)
        await self.read(lambda db: db.exec_driver_sql(f"VACUUM (SKIP_LOCKED, TRUNCATE false) {tables}"))

    def close(self) -> None:
        self._closed.set()
        super().close()

    def _write(self, work: Callable[[Connection], T], asked_at: float) -> T:
        """Each write numbers itself, so after a commit whose answer was lost the next try can tell what happened."""
        thread = vars(self._thread)
        thread["serial"] = thread.get("serial", 0) + 1
        stamp = {"writer": thread.setdefault("writer", secrets.token_hex(12)), "serial": thread["serial"]}
        results: list[T] = []

        def transaction(connection: Connection, collisions: int) -> T:
            # LOCK takes no snapshot, so a write that waited to be alone sees all that went before it.
            mode = "ROW EXCLUSIVE" if collisions < SHARED_TRIES else "EXCLUSIVE"
            connection.exec_driver_sql(f"BEGIN ISOLATION LEVEL SERIALIZABLE; LOCK last_writes IN {mode} MODE")
            if connection.exec_driver_sql(_STAMP, stamp | {"at": time.time()}).rowcount:
                results.append(work(connection))
            return results[-1]

        return self._persevere(transaction, asked_at)

    def _persevere(self, work: Callable[[Connection, int], T], asked_at: float) -> T:
        collisions = 0
        while True:
            connected = False
            try:
                with self.engine.begin() as connection:
                    connected = True
                    return work(connection, collisions)
            except IntegrityError:
                raise
            except DBAPIError as error:
                state = getattr(error.orig, "sqlstate", None)
                if state in COLLISIONS and (collisions := collisions + 1) < MAX_TRIES:
                    time.sleep(random.uniform(0, 0.002 * 2 ** min(collisions, SHARED_TRIES)))
                elif error.connection_invalidated or not connected:
                    self._wait_out(error, asked_at)
                elif state in PAST_A_LIMIT:
                    raise BadInput(f"A name or number is too large for the database: {_cause(error)}.") from error
                else:
                    raise StorageFailure(f"The database failed: {_cause(error)}.") from error

    def _wait_out(self, error: DBAPIError, asked_at: float) -> None:
        if time.monotonic() - self.interrupted_at > 5:
            log.warning("The database does not answer, and will be tried again: %s", _cause(error))
        self.interrupted_at = time.monotonic()
        if self.interrupted_at - asked_at > OUTAGE_SECONDS or self._closed.wait(0.25):
            raise DatabaseDown("The database does not answer; try again later.") from error


class _Text(String):
    """PostgreSQL's text cannot hold NUL, so it is escaped with U+FFFF, which is no character either."""

    render_bind_cast = True

    def bind_processor(self, dialect: object) -> Callable[[str | None], str | None]:
        return lambda text: text and text.replace("\uffff", "\uffff1").replace("\0", "\uffff0")

    def result_processor(self, dialect: object, coltype: object) -> Callable[[str | None], str | None]:
        return lambda text: text and text.replace("\uffff0", "\0").replace("\uffff1", "\uffff")


@compiles(CreateColumn, "postgresql")
def _in_byte_order(element: CreateColumn, compiler: Any, **options: Any) -> str:
    """Ids, times and page tokens must sort as they do in Python, whatever the database's locale."""
    return re.sub(r"\bVARCHAR(?= |$)", 'VARCHAR COLLATE "C"', compiler.visit_create_column(element, **options), count=1)


def _engine(conninfo: str) -> Engine:
    def connect() -> psycopg.Connection[Any]:
        connection = psycopg.connect(conninfo, autocommit=True)
        connection.execute(SESSION)
        return connection

    engine = create_engine("postgresql+psycopg://", creator=connect, pool_size=2 * THREADS, use_native_hstore=False)
    engine.dialect.colspecs = {**engine.dialect.colspecs, String: _Text}
    return engine


def _cause(error: DBAPIError) -> str:
    return str(error.orig).partition("\n")[0]
