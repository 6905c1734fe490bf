"""A discussion's exchanges and invocation records. They are folded from its journal, so no client can write one."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Row

from isaes.investigation.case import Case
from isaes.investigation.entries import ENTRY, Asked, Ended, Opened, Questioned, Receipt, Replied, Unanswered
from isaes.investigation.journal import read_entries
from isaes.investigation.outline import compact
from isaes.investigation.state import is_prose
from isaes.sdk.investigator import Reply
from isaes.sdk.record import sha256
from isaes_protos.discussion.v1.discussion_pb2 import Exchange, Invocation, SuppliedEvidence

PURPOSE = "discussion"
READ = "report_read"
STARTING_EVIDENCE = "evidence"
"""The key under which a briefing holds a page like those of READ."""


@dataclass
class Transcript:
    row: Row[Any]
    exchanges: list[Exchange] = field(default_factory=list)
    invocations: list[Invocation] = field(default_factory=list)
    supplied: set[str] = field(default_factory=set)
    """The references that a model has received. A result counts only once a request that held it is answered."""
    pages: dict[str, str] = field(default_factory=dict)
    """The text of each page of evidence, by its hash."""
    bytes_read: int = 0
    """For the latest question."""
    _opening: Opened | None = None
    _in_context: list[SuppliedEvidence] = field(default_factory=list)

    @classmethod
    def of(cls, row: Row[Any], entries: Sequence[Row[Any]]) -> "Transcript":
        transcript = cls(row)
        for entry in entries:
            transcript._apply(entry)
        return transcript

    @classmethod
    async def so_far(cls, case: Case) -> "Transcript":
        """Of what is committed, which in a tool is everything before its own receipt."""
        return cls.of(case.row, await case.runtime.database.read(lambda db: read_entries(db, case.row.id)))

    def with_content(self, invocations: Sequence[Invocation]) -> list[Invocation]:
        """Copies in which each page of evidence is written out where it first occurs."""
        copies, unwritten = [Invocation.FromString(each.SerializeToString()) for each in invocations], dict(self.pages)
        for evidence in (page for each in copies for page in each.evidence):
            if text := unwritten.pop(evidence.sha256, None):
                evidence.content_json = text
        return copies

    def _apply(self, stored: Row[Any]) -> None:
        match entry := ENTRY.validate_json(stored.entry):
            case Questioned():
                self._leave()
                number, self.bytes_read = len(self.exchanges) + 1, 0
                self.exchanges.append(
                    Exchange(number=number, question=entry.text, asked_at=stored.at, outcome="pending")
                )
            case Opened():
                self._opening, self._in_context = entry, []
                self._offer(compact(json.loads(entry.briefing)[STARTING_EVIDENCE]))
            case Asked():
                self._close_invocation("uncertain")
                self._invoke(stored)
            case Replied():
                self._hear(entry.reply)
            case Unanswered():
                self._close_invocation("uncertain" if entry.reason == "uncertain_request" else "failed")
                self.invocations[-1].failure = entry.reason
            case Receipt():
                self._receive(entry)
            case Ended():
                self._leave(entry.reason)

    def _invoke(self, stored: Row[Any]) -> None:
        assert self._opening
        provider, _, model = self._opening.investigator.partition("/")
        self.invocations.append(
            Invocation(
                id=f"{self.row.id}.{stored.sequence}",
                session_id=self.row.id,
                exchange=len(self.exchanges),
                report_id=self.row.report_id,
                report_sha256=self.row.brief["report_sha256"],
                provider=provider,
                model=model,
                template_sha256=self._opening.template_sha256,
                evidence=self._in_context,
                outcome="pending",
                at=stored.at,
            )
        )

    def _hear(self, reply: Reply) -> None:
        invocation, exchange = self.invocations[-1], self.exchanges[-1]
        invocation.response = reply.text
        invocation.tools.extend(call.name[:80] for call in reply.calls)
        if reply.usage:
            invocation.input_tokens, invocation.output_tokens = reply.usage.input, reply.usage.output
        received = dict.fromkeys(each for page in invocation.evidence for each in page.references)
        exchange.evidence.extend(each for each in received if each not in self.supplied)
        self.supplied.update(received)
        if is_prose(reply):
            invocation.outcome = exchange.outcome = "answered"
            exchange.answer, exchange.assessment, exchange.stop_reason = reply.text, "unassessed", ""
        elif reply.ending == "complete":
            invocation.outcome = "called_tools" if reply.calls else "empty"
        else:
            invocation.outcome = reply.ending

    def _receive(self, receipt: Receipt) -> None:
        result = json.loads(receipt.result)
        if "error" in result:
            return
        if receipt.tool == READ:
            self.bytes_read += self._offer(receipt.result)
        else:
            self.invocations[-1].proposal_ids.append(result["id"])
            self.exchanges[-1].proposal_ids.append(result["id"])

    def _offer(self, text: str) -> int:
        page, content = json.loads(text), text.encode()
        evidence = SuppliedEvidence(
            section=page["section"],
            references=page["references"],
            omitted=page["omitted"],
            sha256=sha256(content),
            size=len(content),
        )
        self.pages[evidence.sha256] = text
        self._in_context.append(evidence)
        return len(content)

    def _close_invocation(self, outcome: str) -> None:
        if self.invocations and self.invocations[-1].outcome == "pending":
            self.invocations[-1].outcome = outcome

    def _leave(self, reason: str = "") -> None:
        self._close_invocation("uncertain")
        if self.exchanges and (exchange := self.exchanges[-1]).outcome != "answered":
            exchange.outcome, exchange.stop_reason = "unanswered", reason or exchange.stop_reason
