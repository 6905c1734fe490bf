"""The discussion service. A discussion is a row among the jobs, with a journal that gains a question at a time."""

import asyncio
import textwrap
from collections.abc import AsyncIterator, Sequence
from typing import Any

from sqlalchemy import Connection, Row, func, insert, select, update

from isaes.investigation.control import REQUEUED
from isaes.investigation.discussion.transcript import PURPOSE, Transcript
from isaes.investigation.discussion.turn import IDLE, SWITCHED_OFF, change_of_report
from isaes.investigation.entries import ENTRY, Questioned
from isaes.investigation.journal import read_entries
from isaes.investigation.progress import describe
from isaes.investigation.tables import investigations, journal
from isaes.investigation.worker import ACTIVE, Workers
from isaes.runtime.database import new_id, timestamp
from isaes.runtime.messages import from_row
from isaes.runtime.pages import page
from isaes.runtime.references import Node, refer
from isaes.runtime.service import Servicer
from isaes.sdk.errors import BadInput, Conflict, Forbidden, NotFound
from isaes_protos.common.v1.common_pb2 import Actor
from isaes_protos.discussion.v1 import discussion_pb2 as pb
from isaes_protos.discussion.v1.discussion_pb2_api import DiscussionService
from isaes_protos.lifecycle.v1.lifecycle_pb2 import ChangeRecordRequest
from isaes_protos.policy.v1.policy_pb2 import Budgets, Policy
from isaes_protos.presentation.v1.presentation_pb2 import GetReportRequest

MAX_QUESTION_CHARACTERS = 8000
TITLE_CHARACTERS = 100
POLL_SECONDS = 0.1
POLICY = Policy(
    share_with_provider=True,
    budgets=Budgets(max_provider_calls=20, max_tool_calls=60, max_tokens=2_000_000, max_active_seconds=1200),
)
"""Of each question. Asking it is the consent to share, so no standing policy is read."""
RESUMABLE = ("paused", "blocked", "failed")


class Discussions(Servicer, DiscussionService):
    _workers: Workers

    async def create_discussion(self, request: pb.CreateDiscussionRequest, actor: Actor) -> pb.Discussion:
        report = await self.peers.presentation.get_report(GetReportRequest(id=request.report_id), actor)
        self._require_enabled()
        if not request.report_sha256:
            raise BadInput("Give the report's `sha256` as report_sha256.")
        if report.sha256 != request.report_sha256:
            raise Conflict(f"The hash of {report.id} is {report.sha256}, not the one given; read the report again.")

        def record(connection: Connection) -> Row[Any]:
            node, now = Node(PURPOSE, new_id("session")), timestamp()
            new = insert(investigations).values(
                id=node.id,
                purpose=PURPOSE,
                job_key=node.id,
                brief={"report_sha256": report.sha256, "view_sha256": report.view_sha256},
                project=actor.project,
                user=actor.user,
                workflow_id="",  # With revision 0, this puts it under no standing policy.
                policy_revision=0,
                policy=POLICY.SerializeToString(),
                run_id=report.run_id,
                run_name=report.run_name,
                report_id=report.id,
                view_sha256=report.investigator_view_sha256,
                question="",
                verdict=report.verdict,
                status=IDLE,
                created_at=now,
                updated_at=now,
            )
            refer(connection, actor.project, node, [Node("report", report.id)])
            return connection.execute(new.returning(investigations)).one()

        return _message(await self.database.write(record))

    async def list_discussions(self, request: pb.ListDiscussionsRequest, actor: Actor) -> pb.Discussions:
        if request.report_id:
            await self.peers.presentation.get_report(GetReportRequest(id=request.report_id), actor)
        own = {"project": actor.project, "user": actor.user, "purpose": PURPOSE, "report_id": request.report_id}
        rows, token = await self.database.read(
            lambda db: page(db, investigations, request.page_size, request.page_token, request.include_archived, **own)
        )
        return pb.Discussions(sessions=map(_message, rows), next_page_token=token)

    async def get_discussion(self, request: pb.DiscussionId, actor: Actor) -> pb.Discussion:
        transcript = await self._transcript(request.session_id, actor)
        row, exchanges = transcript.row, transcript.exchanges
        if exchanges and (latest := exchanges[-1]).outcome != "answered":
            latest.outcome, latest.stop_reason = "pending" if row.status in ACTIVE else "unanswered", row.stop_reason
        return _message(row, exchanges=exchanges)

    async def send_message(self, request: pb.SendMessageRequest, actor: Actor) -> pb.Discussion:
        await self._admit_request(request.session_id, actor)
        if not (text := request.text.strip()) or len(text) > MAX_QUESTION_CHARACTERS or "\0" in text:
            raise BadInput(f"A message is text of 1 to {MAX_QUESTION_CHARACTERS:,} characters.")

        def ask(connection: Connection) -> None:
            row, now = _own(connection, request.session_id, actor, locked=True), timestamp()
            if row.status in ACTIVE:
                raise Conflict(f"{row.id} has a question open. Wait for its answer, or pause or resume it.")
            last = connection.scalar(select(func.max(journal.c.sequence)).filter_by(investigation_id=row.id)) or 0
            # Like its other budgets, a question's clock starts afresh.
            stamp = {"investigation_id": row.id, "sequence": last + 1, "fence": row.fence, "active_seconds": 0}
            connection.execute(insert(journal).values(entry=Questioned(text=text).model_dump_json(), at=now, **stamp))
            title = row.question or textwrap.shorten(text, TITLE_CHARACTERS, placeholder="…")
            _set(connection, row, **REQUEUED, question=title, retried=False, usage={})

        await self.database.write(ask)
        return await self._work_on(request.session_id, actor, wait=not request.background)

    async def resume_discussion(self, request: pb.ResumeDiscussionRequest, actor: Actor) -> pb.Discussion:
        await self._admit_request(request.session_id, actor)

        def requeue(connection: Connection) -> None:
            row = _own(connection, request.session_id, actor, locked=True)
            if row.status in ACTIVE:
                _set(connection, row, requested="")
            elif row.status in RESUMABLE:
                _set(connection, row, **REQUEUED, retried=row.status != "paused")
            else:
                raise Conflict(f"{row.id} has nothing to resume. {row.next_step or 'Send it a message.'}")

        await self.database.write(requeue)
        return await self._work_on(request.session_id, actor, wait=not request.background)

    async def pause_discussion(self, request: pb.DiscussionId, actor: Actor) -> pb.Discussion:
        def ask_to_pause(connection: Connection) -> bool:
            row = _own(connection, request.session_id, actor, locked=True)
            if row.status in ACTIVE:
                _set(connection, row, requested="pause")
            return row.status in ACTIVE

        if await self.database.write(ask_to_pause) and not self._workers.working_on(request.session_id):
            # With no live worker to meet the request at a boundary, it is carried out here and now.
            await asyncio.shield(self._workers.start(request.session_id))
        return await self.get_discussion(request, actor)

    async def watch_discussion(
        self, request: pb.WatchDiscussionRequest, actor: Actor
    ) -> AsyncIterator[pb.DiscussionProgress]:
        after = request.after

        def news(connection: Connection) -> tuple[Row[Any], Sequence[Row[Any]]]:
            return _own(connection, request.session_id, actor), read_entries(connection, request.session_id, after)

        while True:
            given_up = self._workers.given_up(request.session_id)
            current, rows = await self.database.read(news)
            for row in rows:
                entry, after = ENTRY.validate_json(row.entry), row.sequence
                if text := describe(entry):
                    yield pb.DiscussionProgress(sequence=row.sequence, kind=entry.kind, text=text, at=row.at)
            if given_up or current.status not in ACTIVE:
                return
            await asyncio.sleep(POLL_SECONDS)

    async def list_invocations(self, request: pb.DiscussionId, actor: Actor) -> pb.Invocations:
        transcript = await self._transcript(request.session_id, actor)
        return pb.Invocations(invocations=transcript.with_content(transcript.invocations))

    async def delete_discussion(self, request: pb.DiscussionId, actor: Actor) -> pb.DiscussionId:
        if (await self._own_row(request.session_id, actor)).status in ACTIVE:
            raise Conflict(f"{request.session_id} has a question open. Pause it, then delete it.")
        await self.peers.lifecycle.delete_record(ChangeRecordRequest(id=request.session_id), actor)
        return request

    def _require_enabled(self) -> None:
        if not self.runtime.settings.ai_enabled:
            raise Forbidden(SWITCHED_OFF)

    async def _admit_request(self, session_id: str, actor: Actor) -> None:
        row = await self._own_row(session_id, actor)
        self._require_enabled()
        if changed := await change_of_report(self.runtime, row, actor):
            raise Conflict(f"{changed}. Begin a new discussion of it.")

    async def _work_on(self, session_id: str, actor: Actor, *, wait: bool) -> pb.Discussion:
        work = self._workers.start(session_id)
        while wait:
            await asyncio.shield(work)
            if (await self._own_row(session_id, actor)).status not in ACTIVE or self._workers.given_up(session_id):
                break
            await asyncio.sleep(POLL_SECONDS)  # Another process has it.
            work = self._workers.start(session_id)
        return await self.get_discussion(pb.DiscussionId(session_id=session_id), actor)

    async def _own_row(self, session_id: str, actor: Actor) -> Row[Any]:
        return await self.database.read(lambda connection: _own(connection, session_id, actor))

    async def _transcript(self, session_id: str, actor: Actor) -> Transcript:
        return await self.database.snapshot(
            lambda db: Transcript.of(_own(db, session_id, actor), read_entries(db, session_id))
        )


def _own(connection: Connection, session_id: str, actor: Actor, *, locked: bool = False) -> Row[Any]:
    """A colleague's discussion is as absent as one that never existed."""
    query = select(investigations).filter_by(id=session_id, purpose=PURPOSE, project=actor.project, user=actor.user)
    if not (row := connection.execute(query.with_for_update() if locked else query).first()):
        raise NotFound(f"There is no discussion {session_id[:100]!r}.")
    return row


def _set(connection: Connection, row: Row[Any], **columns: object) -> None:
    connection.execute(update(investigations).filter_by(id=row.id).values(updated_at=timestamp(), **columns))


def _message(row: Row[Any], **fields: object) -> pb.Discussion:
    return from_row(
        row,
        pb.Discussion,
        report_sha256=row.brief["report_sha256"],
        title=row.question,
        model=row.investigator,
        resumable=row.status in RESUMABLE,
        **fields,
    )
