"""Bytes, keyed by project and SHA-256. A blob is pinned, then written and synced, and only then named by a record."""

import asyncio
import contextlib
import hashlib
import os
import re
import secrets
import time
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TypeVar, cast

from sqlalchemy import delete

from isaes.runtime.catalogue import Pin, held, pin, pins
from isaes.runtime.database import Database, DatabaseDown
from isaes.runtime.settings import Bucket, Settings
from isaes.runtime.stores import CHUNK_BYTES as CHUNK_BYTES
from isaes.runtime.stores import FolderStore, Store, storage
from isaes.sdk.caches import remembered
from isaes.sdk.errors import NotFound, StorageFailure
from isaes.sdk.record import Record

R = TypeVar("R", bound=Record)
IN_USE_SECONDS = 600
"""For this long after `path` has named a cached file, its caller may still be about to open it."""
PINS_REMEMBERED = 256


class Upload:
    """A blob on its way in, whose hash is not yet known."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.size = 0
        self._hash = hashlib.sha256()

    def append(self, data: bytes) -> None:
        with storage(), self.path.open("ab") as file:
            file.write(data)
        self._hash.update(data)
        self.size += len(data)

    @property
    def sha256(self) -> str:
        return self._hash.hexdigest()


class Blobs:
    def __init__(self, settings: Settings, database: Database) -> None:
        self.incoming = settings.home / "blobs" / ".incoming"
        self.cache = FolderStore(settings.home / "cache")
        self.written: set[str] = set()
        """The projects that this process has stored blobs for."""
        self._writer = secrets.token_hex(8)
        self._settings = settings
        self._folder = FolderStore(settings.home / "blobs")
        self._database = database
        self._bucket = cache(_open_bucket)
        # Records are immutable and keyed by content, so a parsed one never goes stale.
        self._parsed = remembered(256)(self._parse)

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
        return b"".join(self.chunks(project, digest))

    async def stream(self, project: str, digest: str) -> AsyncIterator[bytes]:
        chunks = self.chunks(project, digest)
        while chunk := await asyncio.to_thread(next, chunks, b""):
            yield chunk

    def chunks(self, project: str, digest: str) -> Iterator[bytes]:
        """Blocks. The last chunk is held back until the hash is right, so a damaged blob never arrives whole."""
        found = (store.chunks(key(project, digest)) for store in self.stores(project))
        if (source := next(filter(None, found), None)) is None:
            raise StorageFailure(f"Retained blob {digest} is not in {self.stores(project)[0].name}.")
        seen, last = hashlib.sha256(), b""
        for chunk in source:
            if last:
                yield last
            seen.update(last := chunk)
        if seen.hexdigest() != digest:
            raise StorageFailure(f"Retained blob {digest} is damaged: its bytes no longer have that hash.")
        yield last

    def path(self, project: str, digest: str) -> Path:
        """A file to read soon. Blocks while a bucket's blob is fetched into the cache."""
        name = key(project, digest)
        if len(self.stores(project)) == 1 or (self._folder.folder / name).exists():
            return self._folder.folder / name
        with storage():
            try:
                os.utime(self.cache.folder / name)
            except FileNotFoundError:
                with self.uploads() as uploads:
                    upload = self.begin(uploads)
                    for chunk in self.chunks(project, digest):
                        upload.append(chunk)
                    self.cache.put({name: upload.path})
                self.trim_cache()
        return self.cache.folder / name

    def trim_cache(self) -> None:
        """Blocks. Drops the files least recently asked for, until the cache is within its bound."""
        files = []
        for file in self.cache.folder.glob("*/*/*"):
            with contextlib.suppress(FileNotFoundError):
                files.append((file.stat().st_mtime, file.stat().st_size, file))
        excess = sum(size for _, size, _ in files) - (self._settings.blob_cache_mib << 20)
        for used_at, size, file in sorted(files):
            if excess > 0 and used_at < time.time() - IN_USE_SECONDS:
                file.unlink(missing_ok=True)
                excess -= size

    def stores(self, project: str) -> list[Store]:
        """New blobs go to the first. The others may hold those from before it was set."""
        buckets = (self._settings.project_buckets.get(project), self._settings.bucket)
        return [*(self._bucket(each) for each in buckets if each), self._folder]

    @contextmanager
    def uploads(self) -> Iterator[list[Upload]]:
        """A list for `begin` to add to. Whatever has not been kept by the end is removed."""
        uploads: list[Upload] = []
        with storage():
            self.incoming.mkdir(parents=True, exist_ok=True)
        try:
            yield uploads
        finally:
            for upload in uploads:
                upload.path.unlink(missing_ok=True)

    def begin(self, uploads: list[Upload]) -> Upload:
        uploads.append(Upload(self.incoming / secrets.token_hex(16)))
        return uploads[-1]

    async def keep(self, project: str, uploads: Sequence[Upload]) -> None:
        if not uploads:
            return
        sizes, store = {upload.sha256: upload.size for upload in uploads}, self.stores(project)[0]
        mine = Pin(f"{self._writer}/{secrets.token_hex(8)}", frozenset(sizes))
        while not await self._database.write(lambda db: pin(db, project, mine.id, sizes, store.name)):  # noqa: ASYNC110
            await asyncio.sleep(0.02)  # Whoever is erasing the same bytes may be in another process.
        held.set((*held.get()[-PINS_REMEMBERED:], mine))
        await asyncio.to_thread(store.put, {key(project, upload.sha256): upload.path for upload in uploads})
        self.written.add(project)

    async def lift_pins(self) -> None:
        """For a process that runs every service, when its work has ended: nobody is left to name what it wrote."""
        if self.written:
            mine = delete(pins).where(pins.c.id.startswith(self._writer))
            with contextlib.suppress(StorageFailure, DatabaseDown):  # They then expire.
                await self._database.write(lambda connection: connection.execute(mine))

    def _parse(self, project: str, digest: str, kind: type[Record]) -> Record:
        return kind.model_validate_json(self.read(project, digest))


def key(project: str, digest: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{64}", digest) or not re.fullmatch(r"[\w-]+", project):
        raise NotFound(f"There is no blob {digest!r}.")
    return f"{project}/{digest[:2]}/{digest}"


def _open_bucket(bucket: Bucket) -> Store:
    from isaes.runtime.s3 import BucketStore

    return BucketStore(bucket)
