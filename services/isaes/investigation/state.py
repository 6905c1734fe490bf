"""An investigation's state is the fold of its journal, and nothing else."""

import json
from collections import Counter
from dataclasses import dataclass, field
from typing import assert_never

from isaes.investigation.entries import (
    Asked,
    Called,
    Child,
    Ended,
    Entry,
    Finished,
    Gains,
    Gated,
    Inherited,
    Opened,
    Presented,
    Questioned,
    Receipt,
    Remarked,
    Replied,
    Settled,
    Started,
    Taken,
    Unanswered,
)
from isaes.sdk.claim import Claim, Decision, Review
from isaes.sdk.investigator import Reply, ToolCall, Turn
from isaes.sdk.job import Candidate, Gate
from isaes.sdk.record import sha256
from isaes.sdk.source import Citation, Shown, Source


@dataclass
class Segment:
    """One append-only conversation."""

    opening: Opened
    turns: list[Turn] = field(default_factory=list)
    size: int = 0
    """Bytes of the briefing and all turns."""
    calls: int = 0
    counted: tuple[int, int] = (0, 0)
    """The provider's latest count of its tokens, and its size at that time."""
    told_to_wrap_up: bool = False
    pictures: list[tuple[Turn, int, Shown]] = field(default_factory=list)
    """Readings with page images, each with the turn and index of the result that carries them."""


@dataclass
class State:
    usage: Counter[str] = field(default_factory=Counter)
    attempts: int = 0
    attempts_at_step: int = 0
    """Attempts that began unasked since anything last moved."""

    segment: Segment | None = None
    in_flight: Asked | None = None
    failures: list[Unanswered] = field(default_factory=list)
    """Since the last reply or explicit retry."""
    overflowed: bool = False
    """This segment did not fit the model, so a retry must open another."""
    idle_replies: int = 0
    """Replies in a row that asked for nothing new."""
    steps: int = 0
    """Tool calls with a receipt."""
    admitted_step: int = 0
    seen_calls: set[tuple[str, str]] = field(default_factory=set)

    decisions: list[Decision] = field(default_factory=list)
    analyses: dict[str, str] = field(default_factory=dict)
    """Blob hashes by analysis id."""
    children: list[Child] = field(default_factory=list)
    leads: dict[str, str] = field(default_factory=dict)
    """By lead id, the blob hash of the search that found it."""
    sources: dict[str, Source] = field(default_factory=dict)
    shown: list[Shown] = field(default_factory=list)
    inspected: dict[tuple[str, int], str] = field(default_factory=dict)
    """The hash of each page image that has reached the investigator, by source and page."""
    citations: dict[str, Citation] = field(default_factory=dict)
    claims: list[Claim] = field(default_factory=list)
    presentations: list[Presented] = field(default_factory=list)
    inherits: bool = False
    """Its claims are another investigation's."""
    reviews: list[Review] = field(default_factory=list)
    candidates: list[Candidate] = field(default_factory=list)
    gates: dict[str, Gate] = field(default_factory=dict)
    finish: Finished | None = None

    def apply(self, entry: Entry) -> None:
        match entry:
            case Taken():
                pass
            case Inherited():
                self.inherits = True
                self._gain(entry.gains)
            case Gated():
                self.gates[entry.gate.name] = entry.gate
                self.usage.update(entry.charges)
            case Started():
                self.attempts += 1
                self.attempts_at_step += 1
                if entry.retried:
                    self.in_flight, self.failures, self.idle_replies, self.attempts_at_step = None, [], 0, 1
            case Opened():
                self.segment, self.overflowed = Segment(entry, size=len(entry.briefing.encode())), False
                self.seen_calls.clear()
            case Asked():
                self.in_flight = entry
                self.usage.update(entry.charges)
            case Replied():
                self._hear(entry)
            case Settled():
                self.usage.update(entry.charges)
            case Unanswered():
                self.in_flight = None
                self.failures.append(entry)
                self.overflowed |= entry.reason == "provider_capacity"
            case Called():
                self.admitted_step = entry.step
                self.usage.update(entry.charges)
            case Receipt():
                self.steps, self.attempts_at_step = entry.step, 0
                self.usage.update(entry.charges)
                self._say(entry.result).results.append(entry.result)
                self._gain(entry.gains)
            case Remarked():
                self._say(entry.text).remark = entry.text
                assert self.segment
                self.segment.told_to_wrap_up |= entry.wrap_up
            case Questioned():
                self._take_question(entry.text)
            case Ended():
                # All of a client's calls make one attempt, and a pending gate keeps its attempt open.
                self.attempts -= entry.reason in ("client_turn", "gate_pending")
                self.attempts_at_step = 0
                self.usage.update(entry.charges)
            case _:
                assert_never(entry)

    @property
    def last_turn(self) -> Turn | None:
        return self.segment.turns[-1] if self.segment and self.segment.turns else None

    @property
    def next_call(self) -> ToolCall | None:
        turn = self.last_turn
        return turn.reply.calls[len(turn.results)] if turn and len(turn.results) < len(turn.reply.calls) else None

    @property
    def answered(self) -> bool:
        """Whether the last word is the model's prose, which ends its turn in a discussion."""
        turn = self.last_turn
        return bool(turn and not turn.remark and is_prose(turn.reply))

    @property
    def plan(self) -> Decision | None:
        return next((decision for decision in reversed(self.decisions) if decision.kind == "plan"), None)

    @property
    def latest_reviews(self) -> tuple[Review, ...]:
        return tuple({each.claim: each for each in self.reviews}.values())

    @property
    def evidence_sha256(self) -> str:
        """Changes with every claim, plan, analysis, source, reading and citation. A refused call is no evidence."""
        decisions = [decision.digest() for decision in self.decisions if decision.kind != "refusal"]
        records = (*self.claims, *self.reviews, *self.sources.values(), *self.shown, *self.citations.values())
        return sha256(json.dumps([[record.digest() for record in records], decisions, self.analyses]).encode())

    @property
    def presented(self) -> bool:
        """Whether the latest presentation shows the current evidence."""
        return bool(self.presentations) and self.presentations[-1].evidence_sha256 == self.evidence_sha256

    @property
    def missing_stages(self) -> tuple[str, ...]:
        if self.inherits:
            return ()
        reached = {"plan": self.plan, "claims": self.claims, "presentation": self.presented, "summary": self.finish}
        return tuple(stage for stage, done in reached.items() if not done)

    @property
    def stage(self) -> str:
        if self.presentations:
            return "presenting"
        return "assessing" if self.claims else "analysing" if self.decisions and self.plan else "planning"

    def settlement(self, entry: Replied) -> dict[str, int]:
        """What replaces the reservation in flight by the provider's count. No request is empty, so 0 is no count."""
        used = entry.reply.usage
        if not self.in_flight or not used or used.input <= 0 or used.output < 0:
            return {}
        charges = {"tokens": used.input + used.output - self.in_flight.reserved_tokens, "cached_tokens": used.cached}
        return charges if entry.cost_microdollars is None else charges | {"cost_microdollars": entry.cost_microdollars}

    def _take_question(self, text: str) -> None:
        """Each question has its own budgets and attempts, so that a discussion can be of any length."""
        if self.answered:
            self._say(text).remark = text
        elif self.segment:
            # The last question was left halfway. Its open calls are dropped, and a new briefing takes over.
            self.segment, self.overflowed = Segment(self.segment.opening), True
        if self.segment:
            self.segment.told_to_wrap_up = False
        self.usage, self.in_flight, self.failures, self.seen_calls = Counter(), None, [], set()
        self.attempts = self.attempts_at_step = self.idle_replies = 0
        self.steps = max(self.steps, self.admitted_step)  # An interrupted call's key is not used again.

    def _hear(self, entry: Replied) -> None:
        assert self.segment
        reply = entry.reply
        self.usage.update(self.settlement(entry))
        self.in_flight, self.failures, self.attempts_at_step = None, [], 0
        calls = {(call.name, call.arguments) for call in reply.calls if reply.ending == "complete"}
        self.idle_replies = self.idle_replies + 1 if calls <= self.seen_calls else 0
        self.seen_calls |= calls
        for _, _, shown in self.segment.pictures:
            self.inspected |= {(shown.source, page): image for page, image in shown.images.items()}
        self.segment.turns.append(Turn(reply))
        self.segment.size += len(reply.canonical())
        self.segment.calls += len(reply.calls)
        if reply.usage:
            self.segment.counted = (reply.usage.input + reply.usage.output, self.segment.size)

    def _say(self, text: str) -> Turn:
        assert self.segment
        self.segment.size += len(text.encode())
        return self.segment.turns[-1]

    def _gain(self, gains: Gains) -> None:
        if gains.decision:
            self.decisions.append(gains.decision)
        if gains.analysis:
            self.analyses[gains.analysis.id] = gains.analysis.sha256
        if gains.child:
            self.children.append(gains.child)
            self.analyses |= {each.id: each.sha256 for each in gains.child.analyses}
        if gains.search_sha256 and gains.decision and gains.decision.search:
            self.leads |= {lead.id: gains.search_sha256 for lead in gains.decision.search.leads}
        if gains.source:
            self.sources[gains.source.id] = gains.source
        if gains.shown:
            self.shown.append(gains.shown)
            if gains.shown.images and self.segment and (turn := self.last_turn):
                self.segment.pictures.append((turn, len(turn.results) - 1, gains.shown))
        if gains.citation:
            self.citations[gains.citation.id] = gains.citation
        if gains.claim:
            self.claims.append(gains.claim)
        if gains.review:
            self.reviews.append(gains.review)
        if gains.candidate:
            self.candidates.append(gains.candidate)
        if gains.gate:
            self.gates[gains.gate.name] = gains.gate
        if gains.presentation:
            self.presentations.append(gains.presentation)
        self.finish = gains.finish or self.finish


def is_prose(reply: Reply) -> bool:
    """A whole answer in words: not a call, a refusal, a fragment or silence."""
    return reply.ending == "complete" and not reply.calls and bool(reply.text.strip())
