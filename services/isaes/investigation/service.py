"""The investigation service."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Sequence
from typing import Any

from sqlalchemy import Connection, Row, select

from isaes.investigation.briefs import RESEARCH, standing_brief
from isaes.investigation.case import Case
from isaes.investigation.control import control
from isaes.investigation.discussion.service import Discussions
from isaes.investigation.discussion.transcript import PURPOSE as DISCUSSION
from isaes.investigation.entries import ENTRY
from isaes.investigation.evidence import evidence_file, evidence_of
from isaes.investigation.external import Visit, awaits_client
from isaes.investigation.jobs import MAX_PER_WORKFLOW, check_room, investigation_row, start_job
from isaes.investigation.journal import Journal, fold, read_entries
from isaes.investigation.outcomes import as_it_stands
from isaes.investigation.outline import compact
from isaes.investigation.presenting import conclusions_of
from isaes.investigation.progress import describe
from isaes.investigation.purposes import offered, purpose_of
from isaes.investigation.tables import investigations
from isaes.investigation.worker import ACTIVE, Workers
from isaes.runtime.database import insert_new, new_id, timestamp
from isaes.runtime.events import Handlers, emit
from isaes.runtime.messages import from_row
from isaes.runtime.pages import newest_first
from isaes.runtime.references import Node, refer
from isaes.runtime.service import Runtime
from isaes.sdk.errors import BadInput, Conflict, Forbidden, NotFound, Unavailable
from isaes_protos.accounts.v1.accounts_pb2 import AuthorityRequest, ModelUse
from isaes_protos.common.v1.common_pb2 import Actor, Chunk
from isaes_protos.investigation.v1.investigation_pb2 import (
    ClientAnswer,
    ClientBriefing,
    ClientCall,
    DrainInvestigationsRequest,
    EnqueueInvestigationRequest,
    Evidence,
    GetInvestigationRequest,
    Investigation,
    InvestigationId,
    InvestigationQueued,
    Investigations,
    ListInvestigationsRequest,
    Progress,
    ReadArtifactRequest,
    StartJobRequest,
    WatchInvestigationRequest,
)
from isaes_protos.investigation.v1.investigation_pb2_api import InvestigationService
from isaes_protos.policy.v1.policy_pb2 import GetPolicyRequest, Policy, PolicyRevision
from isaes_protos.presentation.v1.presentation_pb2 import PrepareReportRequest, ReportReady
from isaes_protos.workflow.v1.workflow_pb2 import GetRunRequest, Run

POLL_SECONDS = 0.1
CONCLUSIONS = {
    "followups",
    "title",
    "summary",
    "claims",
    "reviews",
    "job",
    "sources",
    "citations",
    "decisions",
    "limitations",
    "missing_stages",
}


class InvestigationServicer(Discussions, InvestigationService):
    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime)
        self._workers = Workers(runtime)

    def handlers(self) -> Handlers:
        return {ReportReady: self._on_report_ready, InvestigationQueued: self._on_queued}

    async def supervise(self) -> None:
        await self._workers.supervise()

    async def aclose(self) -> None:
        await self._workers.aclose()

    async def enqueue_investigation(self, request: EnqueueInvestigationRequest, actor: Actor) -> Investigation:
        run, standing = await self._run_and_policy(request.run_id, actor)
        if not standing.policy.enabled:
            raise Conflict("Investigations are turned off for this workflow; save a policy with `enabled` first.")
        return await self._enqueue(run, standing, actor)

    async def start_job(self, request: StartJobRequest, actor: Actor) -> Investigation:
        return _message(await start_job(self.runtime, request, actor))

    async def process_investigation(self, request: InvestigationId, actor: Actor) -> Investigation:
        while _under_way(await self._row(request.id, actor)) and not self._workers.given_up(request.id):
            await asyncio.shield(self._workers.start(request.id))
            if _under_way(await self._row(request.id, actor)):
                await asyncio.sleep(POLL_SECONDS)  # Another process has it.
        return await self.get_investigation(GetInvestigationRequest(id=request.id), actor)

    async def get_investigation(self, request: GetInvestigationRequest, actor: Actor) -> Investigation:
        row = await self._row(request.id, actor)
        investigation = _message(row)
        if not request.brief:
            state = await self.database.read(lambda connection: fold(read_entries(connection, request.id)))
            job = await self.database.read(lambda connection: as_it_stands(connection, row, state))
            conclusions = conclusions_of(state, missing_stages=state.missing_stages, **job)
            investigation.conclusions_json = conclusions.model_dump_json(include=CONCLUSIONS)
        return investigation

    async def list_investigations(self, request: ListInvestigationsRequest, actor: Actor) -> Investigations:
        if not 0 <= request.page_size <= MAX_PER_WORKFLOW:
            raise BadInput(f"page_size must be at most {MAX_PER_WORKFLOW}.")
        filters = {
            "project": actor.project,
            "workflow_id": request.workflow_id,
            "run_id": request.run_id,
            "purpose": request.purpose,
        }
        query = select(investigations).filter_by(**{name: value for name, value in filters.items() if value})
        query = query.where(investigations.c.purpose != DISCUSSION)
        if not request.include_archived:
            query = query.filter_by(archived_at="")
        rows, token = await self.database.read(
            lambda db: newest_first(db, query, request.page_size, request.page_token)
        )
        return Investigations(investigations=map(_message, rows), next_page_token=token)

    async def watch_investigation(self, request: WatchInvestigationRequest, actor: Actor) -> AsyncIterator[Progress]:
        after = request.after

        def news(connection: Connection) -> tuple[Row[Any], Sequence[Row[Any]]]:
            # The status first: whatever led up to a stop is then among the entries.
            current = investigation_row(connection, request.id, actor)
            return current, read_entries(connection, request.id, after)

        while True:
            given_up = self._workers.given_up(request.id)
            current, rows = await self.database.read(news)
            for row in rows:
                entry, after = ENTRY.validate_json(row.entry), row.sequence
                if text := describe(entry):
                    yield Progress(sequence=row.sequence, kind=entry.kind, text=text, at=row.at)
            if given_up or not _under_way(current):
                return
            await asyncio.sleep(POLL_SECONDS)

    async def pause_investigation(self, request: InvestigationId, actor: Actor) -> Investigation:
        return await self._control("pause", request.id, actor)

    async def resume_investigation(self, request: InvestigationId, actor: Actor) -> Investigation:
        return await self._control("resume", request.id, actor)

    async def retry_investigation(self, request: InvestigationId, actor: Actor) -> Investigation:
        return await self._control("retry", request.id, actor)

    async def cancel_investigation(self, request: InvestigationId, actor: Actor) -> Investigation:
        return await self._control("cancel", request.id, actor)

    async def brief_client(self, request: InvestigationId, actor: Actor) -> ClientBriefing:
        row = await self._client_row(request.id, actor)
        sharing = AuthorityRequest(use=ModelUse(external_client=True))
        if objection := (await self.peers.accounts.get_authority(sharing, actor)).refusal.message:
            raise Forbidden(objection)
        case, _ = await self._read_case(row)
        tools = compact([tool.spec.model_dump() for tool in offered(case).values()])
        purpose = purpose_of(case)
        return ClientBriefing(
            instructions=purpose.instructions, briefing_json=await purpose.briefing(case), tools_json=tools
        )

    async def take_client_call(self, request: ClientCall, actor: Actor) -> ClientAnswer:
        visit = Visit(request)
        while not visit.begun and (await self._client_row(request.id, actor)).status in ACTIVE:
            if self._workers.given_up(request.id):
                raise Unavailable("ISAES is shutting down; make the call again when it has restarted.")
            await asyncio.shield(self._workers.start(request.id, visit))
            if not visit.begun:
                await asyncio.sleep(POLL_SECONDS)  # Another worker is looking at it.
        turn = visit.answered(await self.database.read(lambda connection: fold(read_entries(connection, request.id))))
        return ClientAnswer(
            result_json=turn.results[0] if turn else "",
            remark=turn.remark if turn else "",
            investigation=_message(await self._row(request.id, actor)),
        )

    async def drain_investigations(self, request: DrainInvestigationsRequest, actor: Actor) -> Investigations:
        started = await self._workers.sweep(
            investigations.c.project == actor.project, investigations.c.purpose != DISCUSSION
        )
        return Investigations(investigations=[_message(await self._row(each, actor)) for each in started])

    async def get_evidence(self, request: InvestigationId, actor: Actor) -> Evidence:
        return await evidence_of(*await self._read_case(await self._row(request.id, actor)))

    async def read_evidence(self, request: ReadArtifactRequest, actor: Actor) -> AsyncIterator[Chunk]:
        case, _ = await self._read_case(await self._row(request.id, actor))
        async for data in evidence_file(case, request.name):
            yield Chunk(data=data)

    async def read_artifact(self, request: ReadArtifactRequest, actor: Actor) -> AsyncIterator[Chunk]:
        artifacts = {file["name"]: file["sha256"] for file in (await self._row(request.id, actor)).artifacts}
        if request.name not in artifacts:
            raise NotFound(f"Investigation {request.id} has no artifact {request.name!r}.")
        async for data in self.blobs.stream(actor.project, artifacts[request.name]):
            yield Chunk(data=data)

    async def _on_report_ready(self, event: ReportReady, actor: Actor) -> None:
        """A run is investigated unasked only under the revision that stood when it completed."""
        run, standing = await self._run_and_policy(event.run_id, actor)
        triggers = run.kind not in ("validation", "child")
        if triggers and standing.policy.enabled and standing.revision == run.policy_revision:
            with contextlib.suppress(Conflict):
                await self._enqueue(run, standing, actor)

    async def _on_queued(self, event: InvestigationQueued, actor: Actor) -> None:
        self._workers.offer(event.investigation_id)

    async def _run_and_policy(self, run_id: str, actor: Actor) -> tuple[Run, PolicyRevision]:
        run = await self.peers.workflow.get_run(GetRunRequest(id=run_id), actor)
        return run, await self.peers.policy.get_policy(GetPolicyRequest(workflow_id=run.workflow_id), actor)

    async def _enqueue(self, run: Run, standing: PolicyRevision, actor: Actor) -> Investigation:
        report = await self.peers.presentation.prepare_report(PrepareReportRequest(run_id=run.id), actor)
        inputs = {
            "run": run.id,
            "manifest_sha256": run.manifest_sha256,
            "view_sha256": report.investigator_view_sha256,
            "policy_revision": str(standing.revision),
        }

        def record(connection: Connection) -> Investigation:
            node, now = Node("investigation", new_id("inv")), timestamp()
            identity = {"run_id": run.id, "policy_revision": standing.revision, "purpose": RESEARCH, "job_key": ""}
            new = insert_new(investigations).values(
                id=node.id,
                project=actor.project,
                user=standing.actor,
                workflow_id=run.workflow_id,
                run_name=run.name,
                report_id=report.id,
                view_sha256=report.investigator_view_sha256,
                question=report.question,
                verdict=report.verdict,
                policy=standing.policy.SerializeToString(),
                brief=standing_brief(standing.actor, standing.policy, inputs).model_dump(mode="json"),
                status="queued",
                created_at=now,
                updated_at=now,
                **identity,
            )
            if connection.execute(new).rowcount:
                check_room(connection, run.workflow_id)
                refer(connection, actor.project, node, [Node("report", report.id)])
                emit(connection, InvestigationQueued(investigation_id=node.id), actor, run.id)
            return _message(connection.execute(select(investigations).filter_by(**identity)).one())

        await self._workers.block_outdated(investigations.c.workflow_id == run.workflow_id)
        return await self.database.write(record)

    async def _control(self, action: str, investigation_id: str, actor: Actor) -> Investigation:
        await self._row(investigation_id, actor)
        await self.database.write(lambda connection: control(connection, action, investigation_id, actor))
        row = await self._row(investigation_id, actor)
        if row.requested and row.status in ACTIVE and not self._workers.working_on(row.id):
            # With no live worker to meet the request at a boundary, it is carried out here and now.
            await asyncio.shield(self._workers.start(row.id))
        return await self.get_investigation(GetInvestigationRequest(id=investigation_id, brief=True), actor)

    async def _read_case(self, row: Row[Any]) -> tuple[Case, Sequence[Row[Any]]]:
        """The case as its journal has it now, to be read and not worked on."""
        entries = await self.database.read(lambda connection: read_entries(connection, row.id))
        return await Case.open(self.runtime, row, Journal(self.database, row, entries, None)), entries

    async def _client_row(self, investigation_id: str, actor: Actor) -> Row[Any]:
        row = await self._row(investigation_id, actor)
        if not Policy.FromString(row.policy).external_client:
            raise Conflict(f"The policy of {row.id} does not give it to an external client.")
        return row

    async def _row(self, investigation_id: str, actor: Actor) -> Row[Any]:
        return await self.database.read(lambda db: investigation_row(db, investigation_id, actor))


def _under_way(row: Row[Any]) -> bool:
    return row.status in ACTIVE and not awaits_client(row)


def _message(row: Row[Any]) -> Investigation:
    requested = row.requested if row.status in ACTIVE else ""
    return from_row(row, Investigation, policy=Policy.FromString(row.policy), requested=requested)
