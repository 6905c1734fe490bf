"""A backup is one ZIP file: each table as JSON lines, each blob, and a manifest with the hash of them all."""

import asyncio
import hashlib
import json
import os
import secrets
import tempfile
import time
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, MetaData, Table, delete, func, insert, select, text, update

from isaes.runtime.blobs import Blobs
from isaes.runtime.catalogue import EVERYTHING, batches, catalogue, pins
from isaes.runtime.database import Database, last_writes, timestamp
from isaes.runtime.records import open_records
from isaes.runtime.references import references
from isaes.runtime.settings import Settings
from isaes.runtime.stores import CHUNK_BYTES, sync
from isaes.sdk.errors import BadInput, StorageFailure
from isaes.sdk.record import Record

MANIFEST = "manifest.json"
_NEEDED = select(references.c.project, references.c.target_id).filter_by(target_kind="blob").distinct()


class Contents(Record):
    schema_version: str
    created_at: str
    tables: dict[str, str]
    """The SHA-256 of each table's rows."""
    blobs: list[tuple[str, str]]
    """Project and SHA-256."""

    def hashes(self) -> dict[str, str]:
        tables = {f"tables/{name}.jsonl": digest for name, digest in self.tables.items()}
        return tables | {f"blobs/{project}/{digest}": digest for project, digest in self.blobs}


async def back_up(database: Database, blobs: Blobs, target: Path) -> Contents:
    """Of one moment, whatever is written or deleted meanwhile. The file appears only when it is complete."""
    if await asyncio.to_thread(os.path.lexists, target):
        raise BadInput(f"{target} already exists; name a new file.")
    hold = {"project": EVERYTHING, "sha256": EVERYTHING, "id": secrets.token_hex(8)}
    await database.write(lambda connection: connection.execute(insert(pins).values(pinned_at=time.time(), **hold)))
    try:
        with _writing(target), tempfile.TemporaryDirectory(prefix=".backup-", dir=target.parent) as scratch:
            draft = Path(scratch, "draft")
            await asyncio.to_thread(draft.touch, 0o600)
            with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                contents = await database.snapshot(partial(_dump, archive))
                archive.compression = zipfile.ZIP_STORED
                for batch in batches(contents.blobs, 50):
                    await asyncio.to_thread(_add_blobs, archive, blobs, batch)
                    renewal = update(pins).filter_by(**hold).values(pinned_at=time.time())
                    await database.write(partial(Connection.execute, statement=renewal))
                archive.writestr(MANIFEST, contents.canonical())
            await asyncio.to_thread(_publish, draft, target)
    finally:
        await database.write(lambda connection: connection.execute(delete(pins).filter_by(**hold)))
    return contents


async def restore(source: Path, settings: Settings) -> Contents:
    """Builds a home beside its place and moves it there last, so a failure leaves no half of one."""
    home = settings.home.resolve()
    if not settings.database_url and home.exists() and (not home.is_dir() or any(home.iterdir())):
        raise BadInput(f"{home} is not empty, and a restore overwrites nothing; set PF_ISAES_HOME to a new folder.")
    with _reading(source):
        archive = zipfile.ZipFile(source)
    with archive, _writing(home):
        with _reading(source):
            contents = await asyncio.to_thread(_verify, archive)
        if settings.database_url:
            await _fill(archive, contents, settings)
            return contents
        home.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".restore-", dir=home.parent) as scratch:
            staged = settings.model_copy(update={"home": Path(scratch, "home")})
            await _fill(archive, contents, staged)
            await asyncio.to_thread(_publish, staged.home, home)
    return contents


async def _fill(archive: zipfile.ZipFile, contents: Contents, settings: Settings) -> None:
    """The records come last and in one transaction, so a failure leaves a database that can be restored to again."""
    with open_records(settings) as (database, _):
        await database.read(partial(_check_room, contents))
        blobs = Blobs(settings, database)
        for project in {project for project, _ in contents.blobs}:
            for digests in batches((digest for owner, digest in contents.blobs if owner == project), 50):
                await _restore_blobs(archive, blobs, project, digests)
        await database.write(partial(_load, archive, contents))


def _check_room(contents: Contents, connection: Connection) -> None:
    tables = _tables(connection)
    if contents.schema_version != _schema_version(connection) or set(contents.tables) != {t.name for t in tables}:
        raise BadInput("The backup was made by another version of ISAES; restore it with that one, then upgrade.")
    if any(connection.execute(select(table).limit(1)).first() for table in tables):
        raise BadInput("The database is not empty, and a restore overwrites nothing; name a new one.")


def _tables(connection: Connection) -> list[Table]:
    """Asked of the database, so that none is missed. Storing the blobs again makes their catalogue anew."""
    found = MetaData()
    found.reflect(connection)
    passing = (pins.name, catalogue.name, last_writes.name, "alembic_version")
    return [table for table in found.sorted_tables if table.name not in passing]


def _dump(archive: zipfile.ZipFile, connection: Connection) -> Contents:
    def lines(table: Table) -> Iterator[bytes]:
        for row in connection.execute(select(table).execution_options(yield_per=500)):
            yield json.dumps(row._asdict(), default=bytes.hex).encode() + b"\n"

    return Contents(
        schema_version=_schema_version(connection),
        created_at=timestamp(),
        tables={table.name: _add(archive, f"tables/{table.name}.jsonl", lines(table)) for table in _tables(connection)},
        blobs=sorted((project, digest) for project, digest in connection.execute(_NEEDED)),
    )


def _add_blobs(archive: zipfile.ZipFile, blobs: Blobs, batch: list[tuple[str, str]]) -> None:
    for project, digest in batch:
        _add(archive, f"blobs/{project}/{digest}", blobs.chunks(project, digest))


def _add(archive: zipfile.ZipFile, name: str, chunks: Iterable[bytes]) -> str:
    seen = hashlib.sha256()
    with archive.open(name, "w", force_zip64=True) as member:
        for chunk in chunks:
            member.write(chunk)
            seen.update(chunk)
    return seen.hexdigest()


def _verify(archive: zipfile.ZipFile) -> Contents:
    contents = Contents.model_validate_json(archive.read(MANIFEST))
    for name, digest in contents.hashes().items():
        seen = hashlib.sha256()
        for chunk in _chunks(archive, name):
            seen.update(chunk)
        if seen.hexdigest() != digest:
            raise ValueError(f"{name} does not have its recorded hash")
    return contents


def _load(archive: zipfile.ZipFile, contents: Contents, connection: Connection) -> None:
    _check_room(contents, connection)
    for table in _tables(connection):
        binary = [column.name for column in table.columns if column.type.python_type is bytes]
        with archive.open(f"tables/{table.name}.jsonl") as member:
            while lines := member.readlines(CHUNK_BYTES):
                rows: list[dict[str, Any]] = [json.loads(line) for line in lines]
                for row in rows:
                    row.update({name: bytes.fromhex(row[name]) for name in binary if row[name] is not None})
                connection.execute(insert(table), rows)
        if connection.dialect.name == "postgresql" and (serial := table.autoincrement_column) is not None:
            sequence = func.pg_get_serial_sequence(table.name, serial.name)
            connection.execute(select(func.setval(sequence, func.max(serial))))
    for _, digest in {tuple(row) for row in connection.execute(_NEEDED)}.difference(contents.blobs):
        raise BadInput(f"The backup is damaged: its records need blob {digest}, which it lacks. Nothing was restored.")
    connection.execute(delete(pins))


async def _restore_blobs(archive: zipfile.ZipFile, blobs: Blobs, project: str, digests: list[str]) -> None:
    with blobs.uploads() as uploads:

        def stage() -> None:
            for digest in digests:
                upload = blobs.begin(uploads)
                for chunk in _chunks(archive, f"blobs/{project}/{digest}"):
                    upload.append(chunk)

        await asyncio.to_thread(stage)
        await blobs.keep(project, uploads)


def _chunks(archive: zipfile.ZipFile, name: str) -> Iterator[bytes]:
    """At least one, even of an empty member."""
    with archive.open(name) as member:
        yield member.read(CHUNK_BYTES)
        yield from iter(lambda: member.read(CHUNK_BYTES), b"")


def _schema_version(connection: Connection) -> str:
    return str(connection.scalar(text("SELECT version_num FROM alembic_version")))


def _publish(draft: Path, target: Path) -> None:
    sync(draft)
    draft.rename(target)
    sync(target.parent)


@contextmanager
def _reading(source: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, KeyError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        cause = str(error).partition("\n")[0]
        raise BadInput(f"{source} is damaged, unreadable or not a backup ({cause}). Nothing was restored.") from error


@contextmanager
def _writing(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageFailure(f"{target} cannot be written: {error.strerror}.") from error
