"""The reader plugin: all knowledge of a format or a solver lives in one."""

import gzip
import io
import zlib
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath

from isaes.sdk.errors import Unreadable
from isaes.sdk.reading import Reading, Skipped

MAX_FILE_BYTES = 4 * 2**30
"""For a file as stored, and again once it is decompressed."""
MAX_COMPRESSION = 200
"""Solver output shrinks by far less. Applies once a file unpacks to more than 256 MiB."""
HEAD_BYTES = 16 * 2**10
_GZIP = b"\x1f\x8b"


@dataclass(frozen=True)
class RunFile:
    """One file of a run. Only its first `size` bytes count, so a log that is still growing reads the same twice."""

    name: str
    """Relative to the run, with forward slashes."""
    path: Path
    """Where the bytes are. A retained file lies under its hash, so this says nothing about its name or neighbours."""
    size: int
    witness: Callable[[str, bytes], None] | None = field(default=None, compare=False, repr=False)
    """Is told the name and the stored bytes whenever the whole file is read. ISAES sets it, to hash them."""

    @property
    def plain_name(self) -> PurePosixPath:
        """The name in lower case and without `.gz`, for telling formats apart."""
        return PurePosixPath(self.name.lower().removesuffix(".gz"))

    def head(self) -> bytes:
        """Enough of the start, decompressed, to recognise a format."""
        start = self._first(HEAD_BYTES)
        if not start.startswith(_GZIP):
            return start
        try:
            return zlib.decompressobj(wbits=31).decompress(start, HEAD_BYTES)
        except zlib.error as error:
            raise Unreadable(f"damaged gzip data ({error})") from error

    def content(self, limit: int = MAX_FILE_BYTES) -> bytes:
        """The whole file, decompressed. A format that grows as it is parsed may set a lower limit."""
        if self.size > limit:
            raise Unreadable(f"larger than the limit of {limit // 2**20:,} MiB for this format")
        stored = self.stored()
        return _decompress(stored, limit) if stored.startswith(_GZIP) else stored

    def stored(self) -> bytes:
        """The `size` bytes that count, as they lie on disk."""
        stored = self._first(self.size)
        if len(stored) < self.size:
            raise Unreadable("it shrank while it was being read")
        if self.witness:
            self.witness(self.name, stored)
        return stored

    def _first(self, count: int) -> bytes:
        try:
            with self.path.open("rb") as stream:
                return stream.read(min(count, self.size))
        except OSError as error:
            raise Unreadable(f"cannot be opened ({error.strerror})") from error


@dataclass(frozen=True)
class Folder:
    """A run's files by name, and those that were only listed."""

    files: Mapping[str, RunFile]
    skipped: tuple[Skipped, ...] = ()

    def under(self, prefix: str) -> list[RunFile]:
        """The files whose names start so. By bisection, since a sweep holds thousands of cases and each one asks."""
        names = self._names
        return [
            self.files[name] for name in names[bisect_left(names, prefix) : bisect_left(names, prefix + "\U0010ffff")]
        ]

    def beside(self, file: RunFile) -> list[RunFile]:
        """The other files of the same directory."""
        return [other for other in self._directories[file.name.rpartition("/")[0]] if other.name != file.name]

    @cached_property
    def _names(self) -> list[str]:
        return sorted(self.files)

    @cached_property
    def _directories(self) -> dict[str, list[RunFile]]:
        directories = defaultdict(list)
        for name in self._names:
            directories[name.rpartition("/")[0]].append(self.files[name])
        return directories


@dataclass(frozen=True)
class Reader:
    name: str
    recognises: Callable[[RunFile], bool]
    read: Callable[[RunFile, Folder], Reading]
    """May consult the file's neighbours in the folder. Raises Unreadable with the reason."""
    priority: int = 0
    """The highest reader that recognises a file reads it."""


def _decompress(stored: bytes, limit: int) -> bytes:
    # The size that gzip declares wraps at 4 GiB and is absent from a cut file, so only unpacking can tell.
    allowed = min(limit, max(2**28, MAX_COMPRESSION * len(stored)))
    content = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(stored)) as stream:
            while piece := stream.read(2**24):
                content.write(piece)
                if content.tell() > allowed:
                    passed = f"{limit // 2**20:,} MiB" if allowed == limit else f"{MAX_COMPRESSION} times its size"
                    raise Unreadable(f"it decompresses to more than the limit of {passed}")
    except (OSError, EOFError, zlib.error) as error:
        raise Unreadable(f"damaged gzip data ({error})") from error
    return content.getvalue()
