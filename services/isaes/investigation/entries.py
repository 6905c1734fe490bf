"""What a journal can hold. An intent is committed before its effect, and the outcome after it."""

from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from isaes.sdk.claim import BoundNumber, Claim, Decision, Review
from isaes.sdk.investigator import Reply
from isaes.sdk.job import Candidate, Gate
from isaes.sdk.provider import Failure
from isaes.sdk.record import Record
from isaes.sdk.report import FollowUp, Status
from isaes.sdk.source import Citation, Shown, Source


class File(Record):
    name: str
    sha256: str
    size: int


class Analysed(Record):
    id: str
    sha256: str
    files: tuple[str, ...] = ()
    """The hashes of the blobs that the analysis names."""


class Child(Record):
    record: FollowUp
    analyses: tuple[Analysed, ...]
    view_sha256: str
    """The investigator's view from now on, which holds this child's datasets too."""
    examination_sha256: str

    def blobs(self) -> list[str]:
        return [self.view_sha256, self.examination_sha256, *(each.sha256 for each in self.analyses)]


class Presented(Record):
    id: str
    title: str
    numbers: tuple[BoundNumber, ...]
    evidence_sha256: str
    files: tuple[File, ...]
    figures: tuple[str, ...] = ()


class Finished(Record):
    summary: str
    limitations: tuple[str, ...]
    numbers: tuple[BoundNumber, ...]


class Gains(Record):
    """What a tool call added to the investigation."""

    decision: Decision | None = None
    analysis: Analysed | None = None
    child: Child | None = None
    search_sha256: str | None = None
    source: Source | None = None
    """A new one, or more that is now known of an earlier one."""
    shown: Shown | None = None
    citation: Citation | None = None
    claim: Claim | None = None
    review: Review | None = None
    candidate: Candidate | None = None
    gate: Gate | None = None
    presentation: Presented | None = None
    finish: Finished | None = None

    def blobs(self) -> list[str]:
        files = self.presentation.files if self.presentation else ()
        named = self.analysis.files if self.analysis else ()
        adopted = self.child.blobs() if self.child else ()
        read = [*(self.source.blobs() if self.source else ()), *(self.shown.images.values() if self.shown else ())]
        read += filter(None, [self.search_sha256])
        return [*(each.sha256 for each in (self.analysis, *files) if each), *named, *adopted, *read]


class Inherited(Record):
    """Evidence, or a claim, of the investigation that this job is about."""

    kind: Literal["inherited"] = "inherited"
    gains: Gains


class Gated(Record):
    """A validator's answer."""

    kind: Literal["gated"] = "gated"
    gate: Gate
    charges: dict[str, int] = {}


class Taken(Record):
    """A worker takes the investigation, and its clock starts."""

    kind: Literal["taken"] = "taken"


class Started(Record):
    """A processing attempt begins."""

    kind: Literal["started"] = "started"
    retried: bool
    """The owner asked for it after a block or failure, and so accepts whatever that left open."""


class Opened(Record):
    """A new conversation begins, from a briefing."""

    kind: Literal["opened"] = "opened"
    investigator: str
    endpoint: str
    template_sha256: str
    """Of the instructions and tools, which must not change within a conversation."""
    briefing: str


class Asked(Record):
    """Intent to call a provider. Charged up front, because a crash may lose the reply."""

    kind: Literal["asked"] = "asked"
    reserved_tokens: int

    @property
    def charges(self) -> dict[str, int]:
        return {"provider_calls": 1, "tokens": self.reserved_tokens}


class Replied(Record):
    kind: Literal["replied"] = "replied"
    reply: Reply
    cost_microdollars: int | None = None
    """Where the price is known."""


class Settled(Record):
    """A reply reached a worker that had been replaced. It corrects the account, and is otherwise unheard."""

    kind: Literal["settled"] = "settled"
    charges: dict[str, int]


class Unanswered(Record):
    kind: Literal["unanswered"] = "unanswered"
    reason: Failure
    message: str
    retry_after_seconds: float | None = None


class Called(Record):
    """Intent to run the next tool call."""

    kind: Literal["called"] = "called"
    step: int
    charges: dict[str, int]


class Receipt(Record):
    """A tool call with a receipt is never run again."""

    kind: Literal["receipt"] = "receipt"
    step: int
    tool: str
    result: str
    note: str
    """A line for someone who is watching."""
    gains: Gains = Gains()
    charges: dict[str, int] = {}
    """What could be measured only afterwards."""


class Remarked(Record):
    """ISAES tells the investigator something between turns."""

    kind: Literal["remarked"] = "remarked"
    text: str
    wrap_up: bool = False


class Questioned(Record):
    """The researcher asks something in a discussion."""

    kind: Literal["questioned"] = "questioned"
    text: str


class Ended(Record):
    kind: Literal["ended"] = "ended"
    status: Status
    reason: str = ""
    next_step: str = ""
    charges: dict[str, int] = {}


Entry = (
    Inherited
    | Gated
    | Taken
    | Started
    | Opened
    | Asked
    | Replied
    | Settled
    | Unanswered
    | Called
    | Receipt
    | Remarked
    | Questioned
    | Ended
)
ENTRY: TypeAdapter[Entry] = TypeAdapter(Annotated[Entry, Field(discriminator="kind")])
