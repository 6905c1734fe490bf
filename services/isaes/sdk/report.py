"""The report record, which `report.json` holds and every other format is drawn from."""

from typing import Literal

from isaes.sdk.analysis import Analysis
from isaes.sdk.claim import BoundNumber, Claim, Decision, Review
from isaes.sdk.dataset import Dataset
from isaes.sdk.examination import Examination, Verdict
from isaes.sdk.job import JobRecord
from isaes.sdk.reading import RetainedFile
from isaes.sdk.record import Json, Record
from isaes.sdk.revision import Revised
from isaes.sdk.source import Citation, Source

Status = Literal["queued", "running", "completed", "cancelled", "budget_exhausted", "paused", "blocked", "failed"]
Standing = Literal[
    "prespecified",  # in the isaes.toml of a workflow version, which ISAES then executed
    "declared",  # in the isaes.toml of an imported run, which cannot be shown to predate it
    "routine",  # made by ISAES unasked, by fixed rules
    "exploratory",  # chosen after seeing results
]


class Provenance(Record):
    """Which investigation this is, and under what authority it ran."""

    id: str
    run: str
    investigator: str
    policy_revision: int
    policy: Json
    evidence_sha256: str
    """The hash of the claims, decisions and analyses that the report shows."""


class FollowUp(Record):
    """A child run, as the investigator saw it. Its datasets and files are named `F1/...`."""

    id: str
    run: str
    parameters: Json
    """What differs from the original run."""
    rationale: str
    numbers: tuple[BoundNumber, ...]
    status: str
    verdict: Verdict
    problem: str | None
    """Why it could not be examined."""
    analyses: tuple[str, ...]
    datasets: tuple[Dataset, ...]
    files: tuple[RetainedFile, ...]


class Conclusions(Record):
    """What an investigation adds to an examination. A plain report has the defaults."""

    schema_version: Literal[1] = 1
    status: Status = "completed"
    stop_reason: str | None = None
    next_step: str | None = None
    """After a stop: what happened, and what to do about it."""
    missing_stages: tuple[str, ...] = ()
    title: str = ""
    summary: str = ""
    """The investigator's answer to the question."""
    figures: tuple[str, ...] = ()
    """The analyses whose figures the investigator chose to show, in order. Those that show a problem are added."""
    claims: tuple[Claim, ...] = ()
    reviews: tuple[Review, ...] = ()
    sources: tuple[Source, ...] = ()
    citations: tuple[Citation, ...] = ()
    decisions: tuple[Decision, ...] = ()
    followups: tuple[FollowUp, ...] = ()
    limitations: tuple[str, ...] = ()
    numbers: tuple[BoundNumber, ...] = ()
    """The numbers in `title`, `summary` and `limitations`."""
    usage: dict[str, int] = {}
    """By budget name without its `max_`."""
    investigation: Provenance | None = None
    job: JobRecord | None = None


class Snapshot(Record):
    """The immutable state that an investigation hands over to be presented."""

    conclusions: Conclusions
    analyses: tuple[Analysis, ...]
    """Those that the run's own examination does not hold."""


class Significance(Record):
    """A p-value, and the same allowing for every other test in the report."""

    analysis: str
    path: str
    p_value: float
    holm_p_value: float


class Tried(Record):
    """Everything that was attempted, so that a reader can tell a finding from a lucky pick."""

    analyses: int
    by_status: dict[str, int]
    by_standing: dict[Standing, int]
    refused: int
    """Requests for an analysis or a follow-up run that were never executed."""
    distinct_tests: int
    """The size of the family over which p-values are adjusted."""
    tests: tuple[Significance, ...]
    """The smallest p-value first."""


class Report(Examination, Conclusions):
    run_name: str
    """The name of the folder or file."""
    isaes_version: str
    standing: dict[str, Standing]
    """By analysis id."""
    tried: Tried
    revision: Revised | None = None
    images: dict[str, str] = {}
    """The PNG of each figure that a generated program drew, in base64, by its hash."""
