"""Where blobs lie: what every store can do, and the folder that is the default. Every call blocks."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from isaes.sdk.errors import StorageFailure

CHUNK_BYTES = 1 << 20


class Store(Protocol):
    name: str

    def put(self, files: Mapping[str, Path]) -> None:
        """Each file, which may be moved, is durably under its key when this returns."""

    def chunks(self, key: str) -> Iterator[bytes] | None:
        """None if the store does not have it."""

    def erase(self, keys: Sequence[str]) -> None:
        """One that is already gone is no error."""

    def check(self) -> None:
        """Raises StorageFailure unless the store answers."""


class FolderStore:
    name = "the state folder"

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def put(self, files: Mapping[str, Path]) -> None:
        folders = {self.folder}
        with storage():
            for key, file in files.items():
                target = self.folder / key
                folders.update(target.parents[:2])
                if not target.exists():
                    sync(file)
                    target.parent.mkdir(parents=True, exist_ok=True)
                    file.replace(target)
            for folder in folders:
                sync(folder)

    def chunks(self, key: str) -> Iterator[bytes] | None:
        def read() -> Iterator[bytes]:
            with storage(), (self.folder / key).open("rb") as file:
                yield from iter(lambda: file.read(CHUNK_BYTES), b"")

        return read() if (self.folder / key).exists() else None

    def erase(self, keys: Sequence[str]) -> None:
        with storage():
            for key in keys:
                (self.folder / key).unlink(missing_ok=True)

    def check(self) -> None:
        with storage():
            self.folder.mkdir(exist_ok=True)


def sync(path: Path) -> None:
    if path.is_dir() and os.name != "posix":
        return
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def storage() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageFailure(f"The blob store failed: {error.strerror}.") from error
