"""Erases the bytes that nothing needs. A blob is condemned, then erased, and only then struck from the catalogue."""

import asyncio
import contextlib
import time
from functools import partial

from sqlalchemy import ColumnElement, Connection, delete, exists, func, select, update

from isaes.runtime.blobs import Blobs, key
from isaes.runtime.catalogue import ERASING_SECONDS, EVERYTHING, PIN_SECONDS, catalogue, pins
from isaes.runtime.database import Database
from isaes.runtime.idempotency import calls, forget_calls
from isaes.runtime.references import references
from isaes.runtime.stores import storage
from isaes.sdk.errors import StorageFailure

ABANDONED_SECONDS = 24 * 3600
BATCH = 200

_BLOB, _EDGE = catalogue.c, references.c
_NEEDED = exists().where(_EDGE.project == _BLOB.project, _EDGE.target_kind == "blob", _EDGE.target_id == _BLOB.sha256)
_PINNED = exists().where(pins.c.project == _BLOB.project, pins.c.sha256 == _BLOB.sha256)


async def sweep(database: Database, blobs: Blobs, project: str) -> int:
    """The number of bytes erased."""
    await database.write(partial(_expire, project))
    await asyncio.to_thread(_clear_abandoned, blobs)
    erased = 0
    while True:
        await check_stores(database, blobs, project)
        now = time.time()
        if not (sizes := await database.write(partial(_condemn, project, now))):
            return erased
        keys = [key(project, digest) for digest in sizes]
        # If this fails they stay condemned, since a request that timed out may yet take effect.
        for store in (blobs.cache, *blobs.stores(project)):
            await asyncio.to_thread(store.erase, keys)
        await database.write(partial(_strike, project, now))
        erased += sum(sizes.values())


async def check_stores(database: Database, blobs: Blobs, project: str) -> None:
    """Raises StorageFailure unless every store that holds blobs of the project is set and answers."""
    stores = {store.name: store for store in blobs.stores(project)}
    used = select(_BLOB.store).filter_by(project=project).distinct()
    for name in await database.read(lambda connection: connection.scalars(used).all()):
        if name not in stores:
            raise StorageFailure(f"Evidence lies in {name}, which the settings no longer name; set it again first.")
        await asyncio.to_thread(stores[name].check)


def waiting(connection: Connection, project: str) -> int:
    """How many blobs no record needs, and a later sweep will erase unless one comes to."""
    return connection.execute(select(func.count()).where(_BLOB.project == project, ~_NEEDED)).scalar_one()


def _expire(project: str, connection: Connection) -> None:
    connection.execute(delete(pins).where(pins.c.pinned_at < time.time() - PIN_SECONDS))
    # A call that ended just after its owner was deleted.
    owner = calls.c.owner_id
    records = select(_EDGE.holder_id).filter_by(project=project)
    stored = select(_BLOB.sha256).filter_by(project=project)
    orphans = select(owner).filter_by(project=project).where(owner.not_in(records), owner.not_in(stored))
    forget_calls(connection, project, set(connection.scalars(orphans)))


def _condemn(project: str, now: float, connection: Connection) -> dict[str, int]:
    if connection.execute(select(pins).filter_by(project=EVERYTHING)).first():
        return {}
    free: list[ColumnElement[bool]] = [_BLOB.project == project, _BLOB.condemned_at < now - ERASING_SECONDS]
    free += [~_NEEDED, ~_PINNED]
    chosen = connection.scalars(select(_BLOB.sha256).where(*free).limit(BATCH).with_for_update()).all()
    condemned = update(catalogue).where(*free, _BLOB.sha256.in_(chosen)).values(condemned_at=now)
    return {row.sha256: row.size for row in connection.execute(condemned.returning(_BLOB.sha256, _BLOB.size))}


def _strike(project: str, condemned_at: float, connection: Connection) -> None:
    struck = delete(catalogue).filter_by(project=project, condemned_at=condemned_at).returning(_BLOB.sha256)
    # What was extracted from a source goes with it.
    forget_calls(connection, project, connection.scalars(struck).all())


def _clear_abandoned(blobs: Blobs) -> None:
    with storage():
        for file in blobs.incoming.glob("*"):
            with contextlib.suppress(FileNotFoundError):
                if file.stat().st_mtime < time.time() - ABANDONED_SECONDS:
                    file.unlink()
        blobs.trim_cache()
