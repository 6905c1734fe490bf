"""The state folder, which several processes of one host may share."""

import asyncio
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy.exc import DBAPIError

from isaes.runtime.database import Database, sqlite_engine
from isaes.runtime.migrations import migrate
from isaes.sdk.errors import BadInput, IsaesError

NETWORK_FILESYSTEMS = ("nfs", "cifs", "smb", "lustre", "gpfs", "beegfs", "ceph", "panfs", "afs", "wekafs", "fuse.")


class Busy(IsaesError):
    """Another process holds the lock."""


class Home:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def open_database(self) -> Database:
        """Creates the home if need be, and brings its database to the current schema."""
        engine = sqlite_engine(self.folder / "isaes.db")
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(self.folder / "locks" / "schema"):
                self._claim_for_this_host()
                with engine.begin() as connection:
                    migrate(connection)
        except (OSError, DBAPIError) as error:
            cause = error.orig if isinstance(error, DBAPIError) else error.strerror
            raise BadInput(f"The state folder {self.folder} cannot be used ({cause}); set PF_ISAES_HOME.") from error
        return Database(engine)

    @asynccontextmanager
    async def lock(self, name: str, *, waiting: Callable[[], None] | None = None) -> AsyncIterator[None]:
        """Holds a lock that a crash releases at once. If it is taken: calls `waiting` and waits, or raises Busy."""
        lock = FileLock(self.folder / "locks" / name, thread_local=False)
        if not _acquired(lock):
            if waiting is None:
                raise Busy(f"Another process is working on {name}.")
            waiting()
            while not _acquired(lock):  # noqa: ASYNC110 - only the operating system knows when it is free
                await asyncio.sleep(0.05)
        try:
            yield
        finally:
            lock.release()

    def _claim_for_this_host(self) -> None:
        """SQLite's write-ahead log is unsafe across hosts. The log exists only while the database is in use."""
        marker, host = self.folder / "host", socket.gethostname()
        user = marker.read_text() if marker.exists() else None
        if user == host:
            return
        if user and (self.folder / "isaes.db-wal").exists() and on_network_filesystem(self.folder):
            raise BadInput(
                f"The state folder {self.folder} is on a network filesystem and in use by {user}; "
                "use `isaes submit` or `isaes report` here, or set PF_ISAES_HOME to a folder on this node."
            )
        marker.write_text(host)


def on_network_filesystem(folder: Path) -> bool:
    import psutil

    mounts = [mount for mount in psutil.disk_partitions(all=True) if folder.resolve().is_relative_to(mount.mountpoint)]
    return max(reversed(mounts), key=lambda mount: len(mount.mountpoint)).fstype.startswith(NETWORK_FILESYSTEMS)


def _acquired(lock: FileLock) -> bool:
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return False
    return True
