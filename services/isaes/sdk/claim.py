"""What an investigator says, with each number tied to where it came from."""

from typing import Literal

from isaes.sdk.discovery import Search
from isaes.sdk.record import Record

Assessment = Literal["supports", "challenges", "mixed", "not_comparable", "insufficient"]


class BoundNumber(Record):
    """Characters `start` to `end` of a text field are a number, and this is its evidence."""

    field: str
    """The field of the record that lists this number: `text`, `summary`, `limitations.0`."""
    start: int
    end: int
    kind: Literal["computed", "expected", "parameter", "proposal", "cited", "quotation"]
    analysis: str | None = None
    path: str | None = None
    """In the analysis's `values`; for a parameter, its name."""
    value: float | None = None
    citation: str | None = None
    """For a `cited` number, and for a `quotation`, which is a stretch of words."""


class Claim(Record):
    id: str
    text: str
    assessment: Assessment
    """How the cited evidence bears on the text, in the investigator's judgement."""
    rationale: str
    attribution: str
    """`rules`, or `provider/model`."""
    analyses: tuple[str, ...] = ()
    citations: tuple[str, ...] = ()
    numbers: tuple[BoundNumber, ...] = ()
    independent_works: int = 0
    """How many separate works among its citations count as evidence of their own."""
    caveats: tuple[str, ...] = ()
    """What ISAES adds about its citations, whatever the investigator wrote."""


class Decision(Record):
    """One step on the investigation's timeline."""

    step: int
    kind: Literal["plan", "analysis", "followup", "refusal", "search", "retrieval"]
    text: str
    tool: str | None = None
    """The tool whose call was refused."""
    steps: tuple[str, ...] = ()
    gaps: tuple[str, ...] = ()
    search: Search | None = None
    """Its leads are here without their abstracts."""
    analysis: str | None = None
    numbers: tuple[BoundNumber, ...] = ()


ReviewAssessment = Literal["upheld", "weakened", "refuted", "untested"]


class Review(Record):
    """A second investigator's assessment of a claim, as the first one stated and assessed it."""

    id: str
    claim: str
    assessment: ReviewAssessment
    rationale: str
    attribution: str
    analyses: tuple[str, ...] = ()
    citations: tuple[str, ...] = ()
    numbers: tuple[BoundNumber, ...] = ()
