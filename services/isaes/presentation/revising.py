"""Queues and carries out revisions. Whoever works on one holds its lock, which a crash releases."""

import asyncio
import contextlib
from typing import Any

from sqlalchemy import Connection, Row, select, update

from isaes.document.assembly import assemble
from isaes.document.formats import LIGHT
from isaes.presentation import plans
from isaes.presentation.environment import outdated
from isaes.presentation.proposals import Content, as_commentary, commentary_on, proposal_row
from isaes.presentation.records import Staged, examination_of, report_row, stage
from isaes.presentation.tables import proposals, revisions
from isaes.runtime.database import insert_new, new_id, owned, timestamp
from isaes.runtime.home import Busy
from isaes.runtime.messages import from_row
from isaes.runtime.references import Node, refer
from isaes.runtime.service import Runtime
from isaes.sdk.errors import Conflict, IsaesError
from isaes.sdk.report import Report
from isaes.sdk.revision import Revised, ViewState
from isaes.sdk.run import Manifest, View
from isaes_protos.common.v1.common_pb2 import Actor
from isaes_protos.executor.v1.executor_pb2 import ExamineRequest
from isaes_protos.revisions.v1.revisions_pb2 import Revision
from isaes_protos.workflow.v1.workflow_pb2 import GetRunRequest, GetWorkflowRequest

UNFINISHED = ("queued", "running")
RECOMPUTING = ("analysis", "regeneration")
MAX_ATTEMPTS = 8
POLL_SECONDS = 0.2


class Reviser:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._database, self._blobs = runtime, runtime.database, runtime.blobs

    async def queue(self, report: Row[Any], kind: str, key: str, actor: Actor, proposal_id: str = "") -> Revision:
        """The revision of this key, queued now if there is none. One transaction, so a crash leaves all or nothing."""
        of_key = select(revisions).filter_by(report_id=report.id, key=key)
        if row := await self._database.read(lambda connection: connection.execute(of_key).first()):
            return await self.current(row)
        await self._authorise(report, kind, actor)
        node = Node("revision", new_id("rev"))
        columns = {"report_id": report.id, "key": key, "proposal_id": proposal_id, "kind": kind, "status": "queued"}
        new = insert_new(revisions).values(id=node.id, project=actor.project, created_at=timestamp(), **columns)

        def record(connection: Connection) -> Row[Any]:
            if connection.execute(new).rowcount:
                refer(connection, actor.project, node, [Node("report", report.id)])
                connection.execute(update(proposals).filter_by(id=proposal_id).values(revision_id=node.id))
            return connection.execute(of_key).one()

        return await self.current(await self._database.write(record))

    async def run(self, revision_id: str, actor: Actor) -> Revision:
        """Returns when the revision has ended, whichever process did the work."""
        row = await self.row(revision_id, actor)
        if row.status in ("failed", "cancelled"):
            raise Conflict(f"{row.id} is {row.status}; `isaes revision retry {row.id}` queues it again.")
        async with self._runtime.locks.lock(row.id, waiting=lambda: None):
            if (row := await self.row(row.id, actor)).status in UNFINISHED:
                parent = await report_row(self._runtime, row.report_id, actor)
                await self._authorise(parent, row.kind, actor)
                if row.attempts >= MAX_ATTEMPTS:
                    await self._end(row, "failed", f"It was started {MAX_ATTEMPTS} times and never ended.")
                elif await self._move(row, UNFINISHED, status="running", attempts=row.attempts + 1):
                    await self._until_cancelled(row, asyncio.create_task(self._attempt(row, parent, actor)), actor)
            return from_row(await self.row(row.id, actor), Revision)

    async def cancel(self, revision_id: str, actor: Actor) -> Revision:
        await self._end(await self.row(revision_id, actor), "cancelled")
        if (row := await self.row(revision_id, actor)).status != "cancelled":
            raise Conflict(f"{row.id} has already {row.status}, so there is nothing to cancel.")
        return from_row(row, Revision)

    async def retry(self, revision_id: str, actor: Actor) -> Revision:
        row = await self.row(revision_id, actor)
        if row.status not in ("failed", "cancelled", "queued"):
            raise Conflict(f"{row.id} is {row.status}; only a failed or cancelled revision can be retried.")
        if row.attempts >= MAX_ATTEMPTS:
            raise Conflict(f"{row.id} has had its {MAX_ATTEMPTS} attempts; make a new proposal.")
        await self._move(row, ("failed", "cancelled"), status="queued", failure="", finished_at="")
        return await self.current(await self.row(row.id, actor))

    async def current(self, row: Row[Any]) -> Revision:
        """`interrupted` if it should be running and nobody has it."""
        if row.status == "running":
            with contextlib.suppress(Busy):
                async with self._runtime.locks.lock(row.id):
                    row = await self.row(row.id, Actor(project=row.project))
                    return from_row(row, Revision, status="interrupted" if row.status == "running" else row.status)
        return from_row(row, Revision)

    async def row(self, revision_id: str, actor: Actor) -> Row[Any]:
        return await self._database.read(lambda connection: owned(connection, revisions, actor.project, revision_id))

    async def _authorise(self, report: Row[Any], kind: str, actor: Actor) -> None:
        if kind != "regeneration" and (reason := await asyncio.to_thread(outdated, report.id, report.environment)):
            raise Conflict(reason)
        service = self._runtime.peers.workflow
        run = await service.get_run(GetRunRequest(id=report.run_id), actor)
        workflow = await service.get_workflow(GetWorkflowRequest(id=run.workflow_id), actor)
        if workflow.paused:
            raise Conflict(f"The workflow is paused; `isaes workflow unpause {workflow.id}` lets it run again.")
        if kind in RECOMPUTING and run.kind in ("executed", "child") and run.version_id != workflow.active_version_id:
            raise Conflict(
                f"The run's version is not the active one; `isaes workflow activate {run.version_id}` makes it so."
            )

    async def _until_cancelled(self, row: Row[Any], work: asyncio.Task[None], actor: Actor) -> None:
        """A cancellation may come through any process, so it is read from the database."""
        try:
            while not (await asyncio.wait([work], timeout=POLL_SECONDS))[0]:
                if (await self.row(row.id, actor)).status not in ("running", "completed", "failed"):
                    return
            work.result()
        finally:
            work.cancel()
            await asyncio.wait([work])

    async def _attempt(self, row: Row[Any], parent: Row[Any], actor: Actor) -> None:
        try:
            staged = await self._revise(row, parent, actor)
        except IsaesError as error:
            await self._move(row, ("running",), status="failed", failure=str(error), finished_at=timestamp())
            return
        done = update(revisions).filter_by(id=row.id, status="running")
        done = done.values(status="completed", result_report_id=staged.columns["id"], finished_at=timestamp())
        await self._database.write(lambda db: db.execute(done).rowcount and staged.record(db))

    async def _revise(self, row: Row[Any], parent: Row[Any], actor: Actor) -> Staged:
        runtime, project = self._runtime, actor.project
        run = await runtime.peers.workflow.get_run(GetRunRequest(id=parent.run_id), actor)
        original = await self._blobs.load(project, run.manifest_sha256, Manifest)
        manifest = await self._blobs.load(project, parent.manifest_sha256, Manifest)
        proposal = await proposal_row(runtime, row.proposal_id, actor) if row.proposal_id else None
        after = (await self._blobs.load(project, proposal.content_sha256, Content)).after if proposal else {}
        columns = {
            name: getattr(parent, name) for name in ("manifest_sha256", "view_sha256", "investigator_view_sha256")
        }

        if row.kind == "analysis":
            manifest = plans.with_plan(original, after)
            columns["manifest_sha256"] = await self._blobs.save(project, manifest)
        if row.kind in RECOMPUTING:
            request = ExamineRequest(manifest_sha256=columns["manifest_sha256"])
            examined = await runtime.peers.executor.examine(request, actor)
            columns["view_sha256"] = examined.view_sha256
            columns["investigator_view_sha256"] = examined.investigator_view_sha256
        examination = await examination_of(runtime, project, columns["view_sha256"])

        # Commentary and views name analyses by id, so they carry over only while the evidence is the very same.
        same = columns["view_sha256"] == parent.view_sha256
        earlier = (await self._blobs.load(project, parent.sha256, Report)).revision if same else None
        view, plots = (earlier.view, earlier.plots) if earlier else (None, ())
        if row.kind == "view":
            from isaes.presentation.plots import draw_view

            view = ViewState.model_validate(after)
            tables = (await self._blobs.load(project, parent.view_sha256, View)).tables
            plots = await asyncio.to_thread(
                draw_view, view, examination, lambda name: self._blobs.read(project, tables[name])
            )
        revised = Revised(
            id=row.id,
            kind=row.kind,
            parent_report=parent.id,
            parent_sha256=parent.sha256,
            reason=await as_commentary(runtime, proposal) if proposal and row.kind != "interpretation" else None,
            plan_changes=tuple(plans.changes_between(plans.plan_of(original), plans.plan_of(manifest))),
            commentary=await commentary_on(runtime, parent) if same else (),
            view=view,
            plots=plots,
        )
        shown = tuple(dict.fromkeys(view.presentation.figures)) if view else ()
        own = {"revision": revised, "figures": shown, "title": f"Revised report on {parent.run_name}"}
        report = assemble(examination, parent.run_name).model_copy(update=own)
        lineage = {"run_id": parent.run_id, "parent_report_id": parent.id, "revision_id": row.id}
        return await stage(runtime, project, report, LIGHT, **columns, **lineage)

    async def _end(self, row: Row[Any], status: str, failure: str = "") -> None:
        await self._move(row, UNFINISHED, status=status, failure=failure, finished_at=timestamp())

    async def _move(self, row: Row[Any], expected: tuple[str, ...], **columns: object) -> bool:
        change = update(revisions).where(revisions.c.id == row.id, revisions.c.status.in_(expected)).values(**columns)
        return bool(await self._database.write(lambda connection: connection.execute(change).rowcount))
