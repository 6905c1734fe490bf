"""What keeps a second worker off an investigation. Whichever it is, the journal's fence has the last word."""

import time
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import Protocol

from sqlalchemy import ColumnElement, true

from isaes.investigation.tables import investigations
from isaes.runtime.home import Home
from isaes.runtime.service import Runtime


class Exclusion(Protocol):
    def hold(self, investigation_id: str) -> AbstractAsyncContextManager[None]:
        """Held while working. Raises Busy where another worker is known to be alive."""

    def abandoned(self) -> ColumnElement[bool]:
        """Which running investigations the holder may take over."""


class FileLocks:
    """For workers that share a home. The lock shows that an earlier worker is dead, so nobody waits for its lease."""

    def __init__(self, home: Home) -> None:
        self._home = home

    def hold(self, investigation_id: str) -> AbstractAsyncContextManager[None]:
        return self._home.lock(investigation_id)

    def abandoned(self) -> ColumnElement[bool]:
        return true()


class Leases:
    """For workers that share only a database. One that has stopped renewing its lease may be frozen, not dead."""

    def hold(self, investigation_id: str) -> AbstractAsyncContextManager[None]:
        return nullcontext()

    def abandoned(self) -> ColumnElement[bool]:
        return investigations.c.lease_until < time.time()


def exclusion_for(runtime: Runtime) -> Exclusion:
    return FileLocks(runtime.home) if runtime.database.engine.dialect.name == "sqlite" else Leases()
