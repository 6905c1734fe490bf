"""A ZIP of files with a manifest of their hashes: written reproducibly, and read as untrusted input."""

import hashlib
import io
import stat
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TypeVar

from pydantic import ValidationError

from isaes.sdk.errors import BadInput, explain
from isaes.sdk.record import Record, sha256

R = TypeVar("R", bound=Record)
FORMAT_VERSION = 1
MANIFEST = "manifest.json"
MAX_BYTES = 512 << 20
"""For the file, and again for all that it unpacks to."""
MAX_RECORD_BYTES = 64 << 20
"""For a member that is held in memory."""
MAX_DIRECTORY_BYTES = 16 << 20
CHUNK_BYTES = 1 << 20
UNIX = 3


class Member(Record):
    name: str
    sha256: str
    size: int


class Listing(Record):
    """`manifest.json`. Its hash is the bundle's digest."""

    format: str = "isaes-bundle"
    format_version: int = FORMAT_VERSION
    files: tuple[Member, ...]
    omitted: tuple[Member, ...] = ()
    """Too large to carry, and so known by hash alone."""

    def written(self) -> bytes:
        return self.model_dump_json(indent=2).encode() + b"\n"


class OnDisk(NamedTuple):
    """The first `size` bytes of a file, which is never held in memory."""

    path: Path
    sha256: str
    size: int

    def chunks(self) -> Iterator[bytes]:
        digest = hashlib.sha256()
        with self.path.open("rb") as stream:
            for start in range(0, self.size, CHUNK_BYTES):
                digest.update(chunk := stream.read(min(CHUNK_BYTES, self.size - start)))
                yield chunk
        if digest.hexdigest() != self.sha256:
            raise BadInput(f"{self.path.name} has changed since it was read.")


def listed(files: Mapping[str, bytes | OnDisk]) -> tuple[Member, ...]:
    return tuple(
        Member(name=name, sha256=sha256(each), size=len(each))
        if isinstance(each, bytes)
        else Member(name=name, sha256=each.sha256, size=each.size)
        for name, each in sorted(files.items())
    )


def archive(files: Mapping[str, bytes | OnDisk], omitted: tuple[Member, ...] = ()) -> bytes:
    """The same files always give the same bytes: no time, owner, platform or order of arrival is recorded."""
    members = {MANIFEST: Listing(files=listed(files), omitted=omitted).written(), **dict(sorted(files.items()))}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as bundle:
        for name, content in members.items():
            if isinstance(content, bytes) and len(content) > MAX_RECORD_BYTES:
                raise BadInput(f"{name} is over the limit of {MAX_RECORD_BYTES >> 20} MiB for a bundle's record.")
            member = zipfile.ZipInfo(name)
            member.create_system, member.external_attr = UNIX, (stat.S_IFREG | 0o644) << 16
            member.compress_type = zipfile.ZIP_STORED if name.endswith((".png", ".pptx")) else zipfile.ZIP_DEFLATED
            # Numbers as text shrink almost as far at the fastest level, which has no public name before Python 3.13.
            member._compresslevel = 1  # type: ignore[attr-defined]
            with bundle.open(member, "w") as stream:
                stream.writelines([content] if isinstance(content, bytes) else content.chunks())
        _refuse_unsafe(bundle.infolist(), MAX_BYTES)
    return buffer.getvalue()


def digest_of(packed: bytes) -> str:
    """Of a bundle that ISAES has just written."""
    with zipfile.ZipFile(io.BytesIO(packed)) as bundle:
        return sha256(bundle.read(MANIFEST))


class Archive:
    """An opened bundle. Nothing is ever unpacked under a name that it chose."""

    def __init__(self, bundle: zipfile.ZipFile, limit: int = MAX_BYTES) -> None:
        _refuse_unsafe(bundle.infolist(), limit)
        self._zip = bundle
        self.sizes = {each.filename: each.file_size for each in bundle.infolist()}

    def chunks(self, name: str) -> Iterator[bytes]:
        if name not in self.sizes:
            raise BadInput(f"{name} is missing.")
        with _reading(name), self._zip.open(name) as stream:
            while chunk := stream.read(CHUNK_BYTES):
                yield chunk

    def sha256(self, name: str) -> str:
        digest = hashlib.sha256()
        for chunk in self.chunks(name):
            digest.update(chunk)
        return digest.hexdigest()

    def read(self, name: str) -> bytes:
        if self.sizes.get(name, 0) > MAX_RECORD_BYTES:
            raise BadInput(f"{name} is over the limit of {MAX_RECORD_BYTES >> 20} MiB.")
        return b"".join(self.chunks(name))

    def record(self, name: str, kind: type[R]) -> R:
        try:
            return kind.model_validate_json(self.read(name))
        except ValidationError as error:
            raise BadInput(f"{name} is not valid: {explain(error)[:300]}.") from None


@contextmanager
def open_archive(path: Path) -> Iterator[Archive]:
    """Raises BadInput for what is no ZIP, or is not safe to read."""
    with _reading(str(path)):
        if not path.is_file():
            raise BadInput(f"{path} {'is not a file' if path.exists() else 'does not exist'}.")
        if path.stat().st_size > MAX_BYTES:
            raise BadInput(f"{path} is over the limit of {MAX_BYTES >> 20} MiB for a bundle.")
        file = _Rationed(path)
    with file:
        with _reading(str(path)):
            bundle = zipfile.ZipFile(file)
        yield Archive(bundle)


class _Rationed(io.FileIO):
    """zipfile takes in a whole directory with one read, before its entries can be counted."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size and size > MAX_DIRECTORY_BYTES:
            raise BadInput(f"The bundle's list of members is over the limit of {MAX_DIRECTORY_BYTES >> 20} MiB.")
        return super().read(size)


def _refuse_unsafe(members: list[zipfile.ZipInfo], limit: int) -> None:
    if sum(each.file_size for each in members) > limit:
        raise BadInput(f"The archive unpacks to more than the limit of {limit >> 20} MiB.")
    counts = Counter(each.filename for each in members)
    for member in members:
        name = member.orig_filename
        if {"", ".", ".."} & set(name.removesuffix("/").split("/")) or {"\\", "\0", ":"} & set(name):
            raise BadInput(f"The member {name[:200]!r} has a name that could lead out of the bundle.")
        if counts[name] > 1:
            raise BadInput(f"The bundle has more than one member named {name[:200]!r}.")
        if stat.S_ISLNK(member.external_attr >> 16):
            raise BadInput(f"The member {name[:200]!r} is a link.")
        # zipfile puts no bound on what one read of bzip2 or LZMA unpacks to.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or member.flag_bits & 1:
            raise BadInput(f"The member {name[:200]!r} is encrypted, or packed with something other than deflate.")


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, NotImplementedError, OverflowError) as error:
        raise BadInput(f"{name} cannot be unpacked: {error}.") from None
