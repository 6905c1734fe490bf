"""Named locks for processes that share only PostgreSQL. They end with a process that dies, or freezes for long."""

import asyncio
import contextlib
import hashlib
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import psycopg

from isaes.runtime.database import DatabaseDown
from isaes.runtime.home import Busy

SILENT_SECONDS = 15
WAIT_SECONDS = 0.25


class AdvisoryLocks:
    """One connection holds them all. If it breaks they are taken again, unless another process was quicker, so what
    a lock guards must also be safe to do twice."""

    def __init__(self, conninfo: str) -> None:
        self._conninfo = conninfo
        self._connection: psycopg.Connection[Any] | None = None
        self._held: dict[int, object] = {}
        self._turn = threading.Lock()
        self._closed = threading.Event()
        threading.Thread(target=self._keep, name="db-locks", daemon=True).start()

    @asynccontextmanager
    async def lock(self, name: str, *, waiting: Callable[[], None] | None = None) -> AsyncIterator[None]:
        """If it is taken: calls `waiting` and waits, or raises Busy."""
        key, holder = int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], signed=True), object()
        taking = asyncio.ensure_future(asyncio.to_thread(self._take, key, holder))
        try:
            if not await asyncio.shield(taking):
                if waiting is None:
                    raise Busy(f"Another process is working on {name}.")
                waiting()
            while not await asyncio.shield(taking):
                await asyncio.sleep(WAIT_SECONDS)
                taking = asyncio.ensure_future(asyncio.to_thread(self._take, key, holder))
            yield
        finally:
            await asyncio.shield(self._release_after(taking, key, holder))

    def close(self) -> None:
        self._closed.set()
        with self._turn:
            if self._connection:
                self._connection.close()

    async def _release_after(self, taking: asyncio.Future[bool], key: int, holder: object) -> None:
        """A cancelled caller's thread may still be about to take the lock."""
        await asyncio.wait([taking])
        if self._held.get(key) is holder:
            await asyncio.to_thread(self._release, key)

    def _take(self, key: int, holder: object) -> bool:
        with self._turn:
            if key in self._held or not self._ask(f"pg_try_advisory_lock({key})"):
                return False
            self._held[key] = holder
            return True

    def _release(self, key: int) -> None:
        with self._turn, contextlib.suppress(DatabaseDown):
            del self._held[key]
            self._ask(f"pg_advisory_unlock({key})")

    def _keep(self) -> None:
        while not self._closed.wait(1):
            with self._turn, contextlib.suppress(DatabaseDown):
                if self._held and not self._closed.is_set():
                    self._ask("true")

    def _ask(self, expression: str) -> bool:
        if self._connection:
            with contextlib.suppress(psycopg.Error):
                return self._connection.execute(f"SELECT {expression}").fetchone() == (True,)
            self._connection.close()
        try:
            self._connection = psycopg.connect(self._conninfo, autocommit=True)
            self._connection.execute(f"SET idle_session_timeout = '{SILENT_SECONDS}s'")
            for key in self._held:
                self._connection.execute(f"SELECT pg_try_advisory_lock({key})")
            return self._connection.execute(f"SELECT {expression}").fetchone() == (True,)
        except psycopg.Error as error:
            raise DatabaseDown("The database does not answer; try again later.") from error
