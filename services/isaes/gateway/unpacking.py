"""Writes a multipart or ZIP upload into a scratch folder as it arrives, and nowhere else."""

import asyncio
import shutil
import stat
import zipfile
import zlib
from collections.abc import AsyncIterator, Collection
from pathlib import Path, PureWindowsPath
from typing import IO

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from isaes.gateway.limits import BODY_BYTES, MIB, check_size
from isaes.science.inventory import MAX_FILES
from isaes.sdk.errors import BadInput, StorageFailure, TooLarge
from isaes.sdk.run import MATERIAL_ROLES

ZIP_TYPES = (b"application/zip", b"application/x-zip-compressed", b"application/octet-stream")
MATERIAL_FIELDS = {"material": MATERIAL_ROLES[0]} | {f"material.{role}": role for role in MATERIAL_ROLES}
EXPANSION = 500
ANY_EXPANSION_BYTES = 64 * MIB
NAME_BYTES = 255
PATH_BYTES = 1024
FOLDER_DEPTH = 32


class Unpacked:
    def __init__(self, scratch: Path, text_fields: Collection[str], most_bytes: int) -> None:
        self.folder = scratch / "run"
        self.folder.mkdir()
        self.materials: list[tuple[Path, str]] = []
        self.texts: list[tuple[str, bytearray]] = []
        self.was_zip = False
        self._scratch, self._text_fields, self._most_bytes = scratch, text_fields, most_bytes
        self._archive = scratch / "upload.zip"
        self._files: list[Path] = []
        self._open: IO[bytes] | None = None
        self._header, self._disposition = bytearray(), b""
        self._text_bytes = 0
        self._ended = False

    async def receive(self, content_type: str, body: AsyncIterator[bytes]) -> None:
        kind, options = parse_options_header(content_type)
        try:
            if kind in ZIP_TYPES:
                self._open = self._archive.open("xb")
                async for data in body:
                    await asyncio.to_thread(self._open.write, data)
            elif kind == b"multipart/form-data" and options.get(b"boundary"):
                await self._receive_form(options[b"boundary"], body)
            else:
                raise BadInput("Send files as multipart/form-data (curl -F file=@NAME), or one ZIP as application/zip.")
            self._close()
            await asyncio.to_thread(self._unzip)
        except OSError as error:
            raise StorageFailure(f"The upload could not be stored: {error.strerror}.") from error
        finally:
            self._close()

    async def _receive_form(self, boundary: bytes, body: AsyncIterator[bytes]) -> None:
        def add_to_header(data: bytes, start: int, end: int) -> None:
            self._header += data[start:end]
            check_size(len(self._header), BODY_BYTES, "A part's header")

        try:
            parser = MultipartParser(
                boundary,
                {
                    "on_header_field": add_to_header,
                    "on_header_value": add_to_header,
                    "on_header_end": self._end_header,
                    "on_headers_finished": self._begin_part,
                    "on_part_data": self._add_to_part,
                    "on_part_end": self._close,
                    "on_end": self._end,
                },
            )
            async for data in body:
                await asyncio.to_thread(parser.write, data)
        except (FormParserError, UnicodeError) as error:
            raise BadInput(f"The multipart body is malformed: {error}.") from None
        if not self._ended:
            raise BadInput("The multipart body is cut short, so nothing was kept; send it again.")

    def _end_header(self) -> None:
        if self._header.lower().startswith(name := b"content-disposition"):
            self._disposition = bytes(self._header[len(name) :])
        self._header.clear()

    def _begin_part(self) -> None:
        options, self._disposition = parse_options_header(self._disposition)[1], b""
        field, name = (options.get(key, b"").decode() for key in (b"name", b"filename"))
        if field in self._text_fields and len(self.texts) < len(self._text_fields):
            self.texts.append((field, bytearray()))
        elif field == "archive" and not self._archive.exists():
            self._open = self._archive.open("xb")
        elif field == "file":
            self._open = self._create(self.folder, name)
        elif field in MATERIAL_FIELDS:
            self._open = self._create(self._scratch / "materials", PureWindowsPath(name).name)
            self.materials.append((self._files[-1], MATERIAL_FIELDS[field]))
        else:
            choices = ", ".join(["file", "archive", *MATERIAL_FIELDS, *self._text_fields])
            raise BadInput(f"The form field {field!r} is unknown or repeated; the choices are {choices}.")

    def _add_to_part(self, data: bytes, start: int, end: int) -> None:
        if self._open:
            self._open.write(data[start:end])
        else:
            self._text_bytes += end - start
            check_size(self._text_bytes, BODY_BYTES, "The form's text")
            self.texts[-1][1].extend(data[start:end])

    def _close(self) -> None:
        if self._open:
            self._open.close()
        self._open = None

    def _end(self) -> None:
        self._ended = True

    def _unzip(self) -> None:
        files = [path for path in self._files if path.is_relative_to(self.folder)]
        if len(files) == 1 and files[0].suffix.lower() == ".zip" and not self._archive.exists():
            files[0].rename(self._archive)
        self.was_zip = self._archive.exists()
        if not self.was_zip:
            return
        try:
            with zipfile.ZipFile(self._archive) as archive:
                for member in self._members(archive):
                    with archive.open(member) as source, self._create(self.folder, member.filename) as target:
                        shutil.copyfileobj(source, target)
        except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError) as error:
            raise BadInput(f"The upload is not a readable ZIP: {error}.") from None

    def _members(self, archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
        """The declared sizes can be trusted, since zipfile never inflates a member beyond its own."""
        members = [each for each in archive.infolist() if not each.filename.endswith(("/", "\\"))]
        _check_count(len(members))
        size = sum(each.file_size for each in members)
        check_size(size, self._most_bytes, "The ZIP's content")
        if size > max(ANY_EXPANSION_BYTES, EXPANSION * self._archive.stat().st_size):
            raise TooLarge(f"The ZIP expands more than the limit of {EXPANSION} times; send its files as they are.")
        for each in members:
            if stat.S_ISLNK(each.external_attr >> 16):
                raise BadInput(f"{each.filename!r} in the ZIP is a link; pack the file that it points to.")
            if each.flag_bits & 1 or each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise BadInput(f"{each.filename!r} in the ZIP is encrypted, or compressed other than by deflate.")
            if each.header_offset < 0:
                raise zipfile.BadZipFile("its start is missing")
        return members

    def _create(self, folder: Path, name: str) -> IO[bytes]:
        # Read as Windows would, so that both kinds of slash divide it and a drive counts as a root.
        given = PureWindowsPath(name)
        if not given.parts or given.anchor or ".." in given.parts or "\0" in name:
            raise BadInput(f"File name {name!r} must be relative to the run, with no `..` in it.")
        longest = max(len(part.encode()) for part in given.parts)
        if longest > NAME_BYTES or len(name.encode()) > PATH_BYTES or len(given.parts) > FOLDER_DEPTH:
            raise BadInput(f"File name {name[:80]!r} is too long, or more than {FOLDER_DEPTH} folders deep.")
        self._files.append(path := folder.joinpath(*given.parts))
        _check_count(len(self._files))
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            return path.open("xb")
        except (FileExistsError, NotADirectoryError):
            raise BadInput(f"The upload has two things named {name!r}; give each file its own path.") from None


def _check_count(files: int) -> None:
    if files > MAX_FILES:
        raise TooLarge(f"The upload holds more than the limit of {MAX_FILES:,} files.")
