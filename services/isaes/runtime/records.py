"""Opens the database that the settings name, with the locks that all of its users share."""

from collections.abc import Callable, Iterator
from contextlib import AbstractAsyncContextManager, closing, contextmanager
from typing import Protocol

from isaes.runtime.database import Database
from isaes.runtime.home import Home
from isaes.runtime.settings import Settings


class Locks(Protocol):
    def lock(self, name: str, *, waiting: Callable[[], None] | None = None) -> AbstractAsyncContextManager[None]:
        """Holds a lock that a crash releases at once. If it is taken: calls `waiting` and waits, or raises Busy."""


@contextmanager
def open_records(settings: Settings) -> Iterator[tuple[Database, Locks]]:
    home = Home(settings.home)
    if not settings.database_url:
        with closing(home.open_database()) as database:
            yield database, home
        return
    from isaes.runtime.advisory import AdvisoryLocks
    from isaes.runtime.postgres import open_postgres

    with (
        closing(open_postgres(settings.database_url.get_secret_value())) as postgres,
        closing(AdvisoryLocks(postgres.conninfo)) as locks,
    ):
        yield postgres, locks
