"""Bytes, keyed by project and SHA-256. A blob is pinned, then written and synced, and only then named by a record."""

import asyncio
import hashlib
import os
import re
import secrets
import time
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TypeVar, cast

from sqlalchemy import Column, Connection, Float, String, Table

from isaes.runtime.database import Database, insert_new, metadata
from isaes.sdk.errors import NotFound, StorageFailure
from isaes.sdk.record import Record, sha256

R = TypeVar("R", bound=Record)
CHUNK_BYTES = 1 << 20

pins = Table(
    "blob_pins",
    metadata,
    Column("project", String, primary_key=True),
    Column("sha256", String, primary_key=True),
    Column("pinned_at", Float, primary_key=True),
)


class Upload:
    """A blob on its way in, whose hash is not yet known."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.size = 0
        self._hash = hashlib.sha256()

    def append(self, data: bytes) -> None:
        with _storage(), self.path.open("ab") as file:
            file.write(data)
        self._hash.update(data)
        self.size += len(data)

    @property
    def sha256(self) -> str:
        return self._hash.hexdigest()


class Blobs:
    def __init__(self, folder: Path, database: Database) -> None:
        self._folder = folder
        self._database = database
        # Records are immutable and keyed by content, so a parsed one never goes stale.
        self._parsed = lru_cache(maxsize=256)(self._parse)

    async def put(self, project: str, contents: Iterable[bytes]) -> list[str]:
        """Stores each of `contents`, which may be produced lazily, and returns their hashes."""
        with self.uploads() as uploads:

            def stage() -> None:
                for content in contents:
                    self.begin(uploads).append(content)

            await asyncio.to_thread(stage)
            await self.keep(project, uploads)
            return [upload.sha256 for upload in uploads]

    async def save(self, project: str, record: Record) -> str:
        return (await self.put(project, [record.canonical()]))[0]

    async def load(self, project: str, digest: str, kind: type[R]) -> R:
        return cast(R, await asyncio.to_thread(self._parsed, project, digest, kind))

    def read(self, project: str, digest: str) -> bytes:
        """Blocks. The bytes are checked against their hash."""
        with _storage():
            content = self.path(project, digest).read_bytes()
        if sha256(content) != digest:
            raise StorageFailure(f"Retained blob {digest} is damaged: its bytes no longer have that hash.")
        return content

    async def stream(self, project: str, digest: str) -> AsyncIterator[bytes]:
        content = await asyncio.to_thread(self.read, project, digest)
        for start in range(0, len(content), CHUNK_BYTES):
            yield content[start : start + CHUNK_BYTES]

    def path(self, project: str, digest: str) -> Path:
        if not re.fullmatch(r"[0-9a-f]{64}", digest) or not re.fullmatch(r"[\w-]+", project):
            raise NotFound(f"There is no blob {digest!r}.")
        return self._folder / project / digest[:2] / digest

    @contextmanager
    def uploads(self) -> Iterator[list[Upload]]:
        """A list for `begin` to add to. Whatever has not been kept by the end is removed."""
        uploads: list[Upload] = []
        with _storage():
            (self._folder / ".incoming").mkdir(parents=True, exist_ok=True)
        try:
            yield uploads
        finally:
            for upload in uploads:
                upload.path.unlink(missing_ok=True)

    def begin(self, uploads: list[Upload]) -> Upload:
        uploads.append(Upload(self._folder / ".incoming" / secrets.token_hex(16)))
        return uploads[-1]

    async def keep(self, project: str, uploads: Sequence[Upload]) -> None:
        def pin(connection: Connection) -> None:
            rows = [{"project": project, "sha256": upload.sha256, "pinned_at": time.time()} for upload in uploads]
            connection.execute(insert_new(pins), rows)

        if uploads:
            await self._database.write(pin)
            await asyncio.to_thread(self._settle, project, uploads)

    def _settle(self, project: str, uploads: Sequence[Upload]) -> None:
        folders = {self._folder, self._folder / project}
        with _storage():
            for upload in uploads:
                target = self.path(project, upload.sha256)
                folders.add(target.parent)
                if not target.exists():
                    _sync(upload.path)
                    target.parent.mkdir(parents=True, exist_ok=True)
                    upload.path.replace(target)
            if os.name == "posix":
                for folder in folders:
                    _sync(folder)

    def _parse(self, project: str, digest: str, kind: type[Record]) -> Record:
        return kind.model_validate_json(self.read(project, digest))


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _storage() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageFailure(f"The blob store failed: {error.strerror}.") from error
