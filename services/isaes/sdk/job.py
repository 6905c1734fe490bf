"""A job's brief, the gates that its work must pass, and its outcomes."""

from typing import Literal

from isaes.sdk.record import Record

GateStatus = Literal[
    "met",
    "rejected",  # the validator reached a decision, against the work
    "incomplete",  # it began, and reached none
    "pending",  # it has not run, or it or something that it needs is not installed
]


class Brief(Record):
    """Recorded before dispatch and never changed. It grants nothing that the standing policy does not."""

    owner: str
    purpose: str
    executor: Literal["rules", "model", "external client"]
    formats: tuple[str, ...]
    artifact: str | None = None
    """The format of a formal proof."""
    subject: str | None = None
    """The investigation whose claims are reviewed or formalised."""
    claim: str | None = None
    """What is to be formalised, in words."""
    statement: str | None = None
    """The exact statement to prove, where the owner has fixed it."""
    inputs: dict[str, str]
    actions: tuple[str, ...]
    network: tuple[str, ...]
    budgets: dict[str, int]
    max_attempts: int
    gates: tuple[str, ...] = ()


class Candidate(Record):
    """A statement and what is offered as its proof."""

    statement: str
    lemmas: str = ""
    proof: str


class Checked(Record):
    """What a validator returns."""

    status: GateStatus
    detail: str
    proved: str | None = None
    """The statement as the checker itself read it."""
    files: dict[str, str] = {}
    """The artifact in this validator's format, by file name."""


class Gate(Checked):
    name: str
    attempt: str = ""
    """The hash of what was submitted. Resuming submits the same."""


class Outcomes(Record):
    """Five answers, none of which implies another."""

    process_completion: str
    artifact_quality: Literal["not_checked", "passed", "rejected", "incomplete", "pending"]
    review_acceptance: Literal["not_reviewed", "incomplete", "accepted", "disputed"]
    formal_evidence: Literal["not_requested", "none", "proved", "rejected", "incomplete", "pending"]
    publication: Literal["not_published"] = "not_published"
    """ISAES publishes nothing, and no brief can ask it to."""


class Independence(Record):
    authors: tuple[str, ...]
    reviewers: tuple[str, ...]
    model_family: Literal["different", "same", "unknown"]


class JobRecord(Record):
    brief: Brief
    outcomes: Outcomes
    gates: tuple[Gate, ...] = ()
    candidates: tuple[Candidate, ...] = ()
    """In order; the gates concern the last."""
    independence: Independence | None = None
