"""Lists the files of a run without opening any."""

import os
import re
import stat
from pathlib import Path

from isaes.sdk.errors import BadInput
from isaes.sdk.reader import MAX_FILE_BYTES, Folder, RunFile
from isaes.sdk.reading import Skipped

MAX_FILES = 100_000

_CLUTTER = re.compile(r"\..*|__pycache__|__MACOSX|Thumbs\.db|desktop\.ini")
_BACKUP = re.compile(r"#.*#|.*~|~\$.*|.*\.(bak|orig|swp)")
_BULK_FOLDER = re.compile(r"processors?\d+(_\d+-\d+)?")
_BULK_FILE = re.compile(
    r"(.*\.(lammpstrj|lammpsdump|dump|dcd|xtc|trr|tng|cpt|restart|vtk|vtu|vtp)|dump\.(?!(csv|tsv|txt|dat)\b).*"
    r"|core\.\d+)(\.gz)?",
    re.IGNORECASE,
)


def list_run(path: Path) -> Folder:
    """The files under a folder, or a single file, sorted by name. Raises BadInput if there is none to read."""
    listing = _Listing()
    try:
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            listing.walk(path.absolute(), "", frozenset({(status.st_dev, status.st_ino)}))
        else:
            listing.add(path.absolute(), _printable(path.name), status)
    except FileNotFoundError:
        raise BadInput(f"{path} does not exist.") from None
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}.") from error
    skipped = tuple(sorted(listing.skipped, key=lambda each: each.file))
    if not listing.files:
        if skipped:
            raise BadInput(f"{path} holds nothing to read ({skipped[0].file}: {skipped[0].reason}).")
        raise BadInput(f"{path} is an empty folder.")
    return Folder(dict(sorted(listing.files.items())), skipped)


def holds_no_results(name: str) -> bool:
    """Whether `list_run` would pass over a file of this relative name."""
    parts = name.split("/")
    hidden = any(_CLUTTER.fullmatch(part) or _BACKUP.fullmatch(part) for part in parts)
    return hidden or any(map(_BULK_FOLDER.fullmatch, parts[:-1])) or bool(_BULK_FILE.fullmatch(parts[-1]))


class _Listing:
    def __init__(self) -> None:
        self.files: dict[str, RunFile] = {}
        self.skipped: list[Skipped] = []

    def walk(self, folder: Path, prefix: str, ancestors: frozenset[tuple[int, int]]) -> None:
        for path in folder.iterdir():
            if _CLUTTER.fullmatch(path.name):
                continue
            name = prefix + _printable(path.name)
            try:
                status = path.stat()
                identity = (status.st_dev, status.st_ino)
                if _BACKUP.fullmatch(path.name):
                    self.skip(name, "a stale backup")
                elif not stat.S_ISDIR(status.st_mode):
                    self.add(path, name, status)
                elif identity in ancestors or (path.is_symlink() and folder.resolve().is_relative_to(path.resolve())):
                    self.skip(name + "/", "a link to a folder that contains it")
                elif _BULK_FOLDER.fullmatch(path.name):
                    self.skip(name + "/", "bulk fields of a parallel run")
                else:
                    self.walk(path, name + "/", ancestors | {identity})
            except OSError as error:
                self.skip(name, f"cannot be opened ({error.strerror})")

    def add(self, path: Path, name: str, status: os.stat_result) -> None:
        if not stat.S_ISREG(status.st_mode):
            self.skip(name, "a pipe, socket or device, not a file")
        elif _BULK_FILE.fullmatch(path.name):
            self.skip(name, "a trajectory, checkpoint or bulk field")
        elif status.st_size > MAX_FILE_BYTES:
            self.skip(name, f"larger than the limit of {MAX_FILE_BYTES // 2**30} GiB")
        elif not os.access(path, os.R_OK):
            self.skip(name, "cannot be opened (Permission denied)")
        elif len(self.files) >= MAX_FILES:
            raise BadInput(f"The run holds more than the limit of {MAX_FILES:,} files; choose one of its folders.")
        else:
            self.files[name] = RunFile(name, path, status.st_size)

    def skip(self, name: str, reason: str) -> None:
        self.skipped.append(Skipped(file=name, reason=reason))


def _printable(name: str) -> str:
    """A file name may hold bytes that are not text, and so cannot go into JSON."""
    return os.fsencode(name).decode(errors="backslashreplace")
