"""What readers take from a run's files."""

from dataclasses import dataclass, field
from typing import Literal

from isaes.sdk.dataset import Table
from isaes.sdk.expectation import Expectation
from isaes.sdk.record import Record


class RetainedFile(Record):
    file: str
    size: int
    sha256: str


class Skipped(Record):
    file: str
    reason: str


class Message(Record):
    """Something that the solver said, once however often it was printed."""

    severity: Literal["note", "warning", "error"]
    text: str
    file: str
    line: int | None = None
    count: int = 1
    dataset: str | None = None
    advice: str | None = None
    """What the reader knows about the cure."""


class Progress(Record):
    """How far one solver got."""

    file: str
    solver: str | None = None
    ending: Literal["finished", "cut_short", "crashed"]
    done: float | None = None
    requested: float | None = None
    unit: str = "steps"
    detail: str | None = None
    """The solver's own error, verbatim, or a clause on how the output ends."""
    line: int | None = None


class Parameter(Record):
    """An input of the run, from its deck or `isaes.toml`. An investigator may quote it."""

    name: str
    value: float | str
    unit: str | None = None
    file: str | None = None
    dataset: str | None = None


@dataclass
class Reading:
    """The yield of one file, or of a whole run."""

    tables: list[Table] = field(default_factory=list)
    expectations: list[Expectation] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)
    progress: list[Progress] = field(default_factory=list)
    parameters: list[Parameter] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    files: list[RetainedFile] = field(default_factory=list)
    """The files that were read, with the hash of exactly those bytes. ISAES fills this in, not the reader."""
