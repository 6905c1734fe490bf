"""Analyses, and the findings and estimates that come of them."""

from typing import Literal

from isaes.sdk.expectation import Origin
from isaes.sdk.figure import Figure
from isaes.sdk.program import Program
from isaes.sdk.record import Json, Record

FindingStatus = Literal["pass", "note", "warn", "fail", "insufficient"]


class Finding(Record):
    kind: str
    status: FindingStatus
    origin: Origin = "read"
    dataset: str | None = None
    column: str | None = None
    summary: str
    """One or two sentences that give the size of the effect."""
    analysis: str = ""
    advice: str | None = None
    """What to do next."""
    file: str | None = None
    line: int | None = None
    verdict: Literal["failed", "incomplete"] | None = None
    """For a failed check that means more than `defective`."""
    numerical: bool = True
    """False where a pass says nothing about the numbers, as with a clean exit."""
    topic: str | None = None
    """Which of its method's statements this is. One topic over many columns of a dataset is said once."""
    size: float = 0
    """Ranks the findings of one topic; the largest speaks for the rest."""
    also: tuple[str, ...] = ()
    """The other columns that it speaks for."""
    likewise: tuple[str, ...] = ()
    """The datasets or files of the other runs that it speaks for."""
    accepted: str | None = None
    """The reason for which `isaes.toml` accepts it."""


class Estimate(Record):
    dataset: str
    column: str
    value: float
    standard_error: float | None
    """None where the series is too short for an honest one."""
    unit: str | None = None
    effective_samples: float | None = None
    first_row: int = 0
    """The first row used, counted from 0; the rows before it were discarded."""
    analysis: str = ""
    error_kind: Literal["statistical", "discretisation"] = "statistical"


class Quantity(Record):
    """How to print one of an analysis's values."""

    unit: str | None = None
    error: str | None = None
    """The path of the value that is its uncertainty, which decides how many digits are honest."""
    percent: bool = False
    """The value is a fraction, best read as a percentage."""


class Rows(Record):
    """The part of a dataset that an analysis used: rows `start` up to but without `stop`, counted from 0."""

    dataset: str
    columns: tuple[str, ...]
    start: int
    stop: int


class Outcome(Record):
    """What a method returns."""

    title: str
    status: Literal["completed", "insufficient", "failed", "blocked"] = "completed"
    values: Json = {}
    """Computed results. Targets, tolerances and anything else that was given, not found, go under `expected`."""
    quantities: dict[str, Quantity] = {}
    """By dotted path in `values`; `*` stands for any list index."""
    used: tuple[Rows, ...] = ()
    findings: tuple[Finding, ...] = ()
    estimates: tuple[Estimate, ...] = ()
    figures: tuple[Figure, ...] = ()
    procedure: str = ""
    """A sentence for a methods paragraph, the same wherever the method is used."""
    references: tuple[str, ...] = ()
    error: str | None = None
    """Why it failed, was blocked or had too little to go on."""


class Analysis(Outcome):
    """An outcome with its identity and the request that produced it."""

    id: str
    method: str
    dataset: str | None = None
    parameters: Json = {}
    origin: Origin
    basis: str | None = None
    name: str | None = None
    """What `isaes.toml` calls the check."""
    program: Program | None = None
    """Where generated code, and no registered method, made it."""
