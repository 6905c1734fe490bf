"""The reader plugin: all knowledge of a format or a solver lives in one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from isaes.sdk.reading import Reading, Skipped


@dataclass(frozen=True)
class RunFile:
    """One file of a run. Only its first `size` bytes count, so a log that is still growing reads the same twice."""

    name: str
    """Relative to the run, with forward slashes."""
    path: Path
    """Where the bytes are. A retained file lies under its hash, so this says nothing about its name or neighbours."""
    size: int


@dataclass(frozen=True)
class Folder:
    """A run's files by name, and those that were only listed."""

    files: Mapping[str, RunFile]
    skipped: tuple[Skipped, ...] = ()


@dataclass(frozen=True)
class Reader:
    name: str
    recognises: Callable[[RunFile], bool]
    read: Callable[[RunFile, Folder], Reading]
    """May consult the file's neighbours in the folder. Raises Unreadable with the reason."""
    priority: int = 0
    """The highest reader that recognises a file reads it."""
