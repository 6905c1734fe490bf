"""What keeps a second worker off an investigation. Whichever it is, the journal's fence has the last word."""

import time
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import Protocol

from sqlalchemy import ColumnElement, false, true

from isaes.investigation.journal import LEASE_SECONDS
from isaes.investigation.tables import investigations
from isaes.runtime.database import Database
from isaes.runtime.records import Locks
from isaes.runtime.service import Runtime


class Exclusion(Protocol):
    def hold(self, investigation_id: str) -> AbstractAsyncContextManager[None]:
        """Held while working. Raises Busy where another worker is known to be alive."""

    def abandoned(self) -> ColumnElement[bool]:
        """Which running investigations the holder may take over."""


class FileLocks:
    """For workers that share a home. The lock shows that an earlier worker is dead, so nobody waits for its lease."""

    def __init__(self, locks: Locks) -> None:
        self._locks = locks

    def hold(self, investigation_id: str) -> AbstractAsyncContextManager[None]:
        return self._locks.lock(investigation_id)

    def abandoned(self) -> ColumnElement[bool]:
        return true()


class Leases:
    """For workers that share only a database. One that has stopped renewing its lease may be frozen, not dead."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def hold(self, investigation_id: str) -> AbstractAsyncContextManager[None]:
        return nullcontext()

    def abandoned(self) -> ColumnElement[bool]:
        # Nobody can renew a lease while the database is away, so afterwards everyone has a lease's time to do so.
        if time.monotonic() - self._database.interrupted_at < LEASE_SECONDS:
            return false()
        return investigations.c.lease_until < time.time()


def exclusion_for(runtime: Runtime) -> Exclusion:
    return Leases(runtime.database) if runtime.settings.database_url else FileLocks(runtime.locks)
