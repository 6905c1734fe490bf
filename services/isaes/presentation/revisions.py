"""The presentation service's second contract: proposals, revisions and saved views."""

import asyncio
import json
from collections.abc import AsyncIterator
from typing import Any

from sqlalchemy import Connection, Row, Table, select, update

from isaes.presentation import plans
from isaes.presentation.environment import environment, outdated
from isaes.presentation.proposals import KINDS, MAX_NAME, as_message, commentary_on, decide, proposal_row, propose
from isaes.presentation.records import examination_of, report_row
from isaes.presentation.revising import Reviser
from isaes.presentation.tables import proposals, revisions, saved_views
from isaes.presentation.views import dataset_of, parse_view
from isaes.runtime.blobs import CHUNK_BYTES
from isaes.runtime.database import insert_new, new_id, owned, timestamp
from isaes.runtime.messages import from_row
from isaes.runtime.pages import page
from isaes.runtime.references import Node, blob, refer
from isaes.runtime.service import Runtime, Servicer
from isaes.sdk.errors import BadInput, Conflict
from isaes.sdk.record import sha256
from isaes.sdk.report import Report
from isaes.sdk.run import Manifest, View
from isaes_protos.common.v1.common_pb2 import Actor, Chunk
from isaes_protos.revisions.v1 import revisions_pb2 as pb
from isaes_protos.revisions.v1.revisions_pb2_api import RevisionsService

STATUSES = ("proposed", "approved", "rejected")


class RevisionsServicer(Servicer, RevisionsService):
    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime)
        self._reviser = Reviser(runtime)

    async def get_report_plan(self, request: pb.ReportId, actor: Actor) -> pb.ReportPlan:
        row = await report_row(self.runtime, request.id, actor)
        revised = (await self.blobs.load(actor.project, row.sha256, Report)).revision
        return pb.ReportPlan(
            report_id=row.id,
            report_sha256=row.sha256,
            plan_json=json.dumps(plans.plan_of(await self.blobs.load(actor.project, row.manifest_sha256, Manifest))),
            view_json=revised.view.model_dump_json() if revised and revised.view else "",
            commentary_json=json.dumps([each.model_dump() for each in await commentary_on(self.runtime, row)]),
            outdated=await asyncio.to_thread(outdated, row.id, row.environment),
        )

    async def propose(self, request: pb.ProposeRequest, actor: Actor) -> pb.Proposal:
        return await as_message(self.runtime, await propose(self.runtime, request, actor))

    async def propose_from_discussion(self, request: pb.DiscussionProposal, actor: Actor) -> pb.Proposal:
        if not (request.invocation_id and request.author and request.invocation_json):
            raise BadInput("A model's proposal needs its invocation's id, author and record.")
        return await as_message(self.runtime, await propose(self.runtime, request.proposal, actor, request))

    async def complete_invocation(self, request: pb.CompleteInvocationRequest, actor: Actor) -> pb.Proposals:
        if not (request.invocation_id and request.invocation_json):
            raise BadInput("Give the invocation's id and its record.")
        identity = {"project": actor.project, "invocation_id": request.invocation_id}
        [digest] = await self.blobs.put(actor.project, [request.invocation_json.encode()])

        def record(connection: Connection) -> list[Row[Any]]:
            connection.execute(update(proposals).filter_by(**identity).values(invocation_sha256=digest))
            rows = list(connection.execute(select(proposals).filter_by(**identity)))
            for row in rows:
                refer(connection, actor.project, Node("proposal", row.id), [blob(digest)])
            return rows

        return pb.Proposals(
            proposals=[await as_message(self.runtime, row) for row in await self.database.write(record)]
        )

    async def list_proposals(self, request: pb.ListProposalsRequest, actor: Actor) -> pb.Proposals:
        if request.kind not in ("", *KINDS) or request.status not in ("", *STATUSES):
            raise BadInput(f"The kinds are {', '.join(KINDS)}, and the statuses {', '.join(STATUSES)}.")
        rows, token = await self._page(proposals, request, actor, kind=request.kind, status=request.status)
        return pb.Proposals(proposals=[await as_message(self.runtime, row) for row in rows], next_page_token=token)

    async def get_proposal(self, request: pb.ProposalId, actor: Actor) -> pb.Proposal:
        return await as_message(self.runtime, await proposal_row(self.runtime, request.id, actor))

    async def approve_proposal(self, request: pb.DecideRequest, actor: Actor) -> pb.Proposal:
        return await as_message(self.runtime, await decide(self.runtime, request, "approved", actor))

    async def reject_proposal(self, request: pb.DecideRequest, actor: Actor) -> pb.Proposal:
        return await as_message(self.runtime, await decide(self.runtime, request, "rejected", actor))

    async def apply_proposal(self, request: pb.ApplyRequest, actor: Actor) -> pb.Revision:
        row = await proposal_row(self.runtime, request.id, actor)
        report = await report_row(self.runtime, row.report_id, actor, request.report_sha256 or row.report_sha256)
        if row.status == "rejected":
            raise Conflict(f"{row.id} was rejected; make a new proposal.")
        if row.status != "approved":
            raise Conflict(f"{row.id} is not approved; review it, then `isaes proposal approve {row.id}`.")
        return await self._reviser.queue(report, row.kind, row.id, actor, row.id)

    async def regenerate_report(self, request: pb.ReportId, actor: Actor) -> pb.Revision:
        report = await report_row(self.runtime, request.id, actor)
        key = sha256((await asyncio.to_thread(environment)).encode())
        return await self._reviser.queue(report, "regeneration", key, actor)

    async def list_revisions(self, request: pb.ListOfReportRequest, actor: Actor) -> pb.Revisions:
        rows, token = await self._page(revisions, request, actor)
        return pb.Revisions(revisions=[await self._reviser.current(row) for row in rows], next_page_token=token)

    async def get_revision(self, request: pb.RevisionId, actor: Actor) -> pb.Revision:
        return await self._reviser.current(await self._reviser.row(request.id, actor))

    async def run_revision(self, request: pb.RevisionId, actor: Actor) -> pb.Revision:
        return await self._reviser.run(request.id, actor)

    async def cancel_revision(self, request: pb.RevisionId, actor: Actor) -> pb.Revision:
        return await self._reviser.cancel(request.id, actor)

    async def retry_revision(self, request: pb.RevisionId, actor: Actor) -> pb.Revision:
        return await self._reviser.retry(request.id, actor)

    async def compare_reports(self, request: pb.CompareReportsRequest, actor: Actor) -> pb.ReportComparison:
        from isaes.presentation.comparing import compare_reports

        a, b = [await report_row(self.runtime, each, actor) for each in (request.id, request.other_id)]
        return await compare_reports(self.runtime, a, b)

    async def save_view(self, request: pb.SaveViewRequest, actor: Actor) -> pb.SavedView:
        report = await report_row(self.runtime, request.report_id, actor, request.report_sha256)
        if not (0 < len(name := request.name.strip()) <= MAX_NAME and name.isprintable()):
            raise BadInput(f"A view needs a name: one line of {MAX_NAME} characters at most.")
        state = parse_view(request.state_json, await examination_of(self.runtime, actor.project, report.view_sha256))
        digest = await self.blobs.save(actor.project, state)
        identity = {"report_id": report.id, "name": name, "state_sha256": digest}
        own = {"project": actor.project, "user": actor.user, "report_sha256": report.sha256, "created_at": timestamp()}

        def record(connection: Connection) -> Row[Any]:
            connection.execute(insert_new(saved_views).values(id=new_id("view"), **own, **identity))
            row = connection.execute(select(saved_views).filter_by(**identity)).one()
            refer(connection, actor.project, Node("saved view", row.id), [Node("report", report.id), blob(digest)])
            return row

        return from_row(await self.database.write(record), pb.SavedView, state_json=state.model_dump_json())

    async def list_views(self, request: pb.ListOfReportRequest, actor: Actor) -> pb.SavedViews:
        rows, token = await self._page(saved_views, request, actor)
        return pb.SavedViews(views=[from_row(row, pb.SavedView) for row in rows], next_page_token=token)

    async def get_view(self, request: pb.SavedViewId, actor: Actor) -> pb.SavedView:
        row = await self.database.read(lambda connection: owned(connection, saved_views, actor.project, request.id))
        state = await asyncio.to_thread(self.blobs.read, actor.project, row.state_sha256)
        return from_row(row, pb.SavedView, state_json=state.decode())

    async def read_columns(self, request: pb.ReadColumnsRequest, actor: Actor) -> AsyncIterator[Chunk]:
        from isaes.presentation.columns import pack_columns

        report = await report_row(self.runtime, request.id, actor)
        examination = await examination_of(self.runtime, actor.project, report.view_sha256)
        dataset = dataset_of(examination, request.dataset, *request.columns)
        view = await self.blobs.load(actor.project, report.view_sha256, View)
        parquet = await asyncio.to_thread(self.blobs.read, actor.project, view.tables[dataset.name])
        content = await asyncio.to_thread(
            pack_columns, dataset, parquet, list(request.columns), request.first_row, request.rows
        )
        for start in range(0, len(content), CHUNK_BYTES):
            yield Chunk(data=content[start : start + CHUNK_BYTES])

    async def _page(self, table: Table, request: Any, actor: Actor, **filters: str) -> tuple[Any, str]:
        report = await report_row(self.runtime, request.report_id, actor)
        filters |= {"project": actor.project, "report_id": report.id}
        return await self.database.read(
            lambda connection: page(connection, table, request.page_size, request.page_token, True, **filters)
        )
