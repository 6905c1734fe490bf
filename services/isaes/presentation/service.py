"""The presentation service."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from sqlalchemy import Connection, select

from isaes.document.assembly import assemble
from isaes.document.formats import RENDERED, render, render_one
from isaes.presentation.bundling import packer
from isaes.presentation.tables import reports
from isaes.runtime.blobs import CHUNK_BYTES
from isaes.runtime.database import insert_new, new_id, owned, timestamp
from isaes.runtime.events import Handlers, emit
from isaes.runtime.idempotency import once
from isaes.runtime.messages import from_row
from isaes.runtime.pages import page
from isaes.runtime.references import Node, blob, refer
from isaes.runtime.service import Servicer
from isaes.sdk.bundle import Logbook
from isaes.sdk.errors import BadInput, NotFound
from isaes.sdk.examination import Examination
from isaes.sdk.report import Snapshot
from isaes.sdk.run import View
from isaes_protos.common.v1.common_pb2 import Actor, Artifact, Chunk
from isaes_protos.executor.v1.executor_pb2 import ExamineRequest
from isaes_protos.presentation.v1.presentation_pb2 import (
    GetReportRequest,
    ListReportsRequest,
    PrepareReportRequest,
    Presentation,
    PresentRequest,
    ReadReportRequest,
    Report,
    ReportReady,
    Reports,
)
from isaes_protos.presentation.v1.presentation_pb2_api import PresentationService
from isaes_protos.workflow.v1.workflow_pb2 import GetRunRequest, RunCompleted


class PresentationServicer(Servicer, PresentationService):
    def handlers(self) -> Handlers:
        return {RunCompleted: self._on_run_completed}

    async def prepare_report(self, request: PrepareReportRequest, actor: Actor) -> Report:
        of_run = select(reports).filter_by(project=actor.project, run_id=request.run_id)
        if row := await self.database.read(lambda connection: connection.execute(of_run).first()):
            return from_row(row, Report)

        run = await self.peers.workflow.get_run(GetRunRequest(id=request.run_id), actor)
        examined = await self.peers.executor.examine(ExamineRequest(manifest_sha256=run.manifest_sha256), actor)
        examination = await self._examination(examined.view_sha256, actor)
        needed = {examined.view_sha256, examined.investigator_view_sha256}
        for view in list(needed):
            needed.update((await self.blobs.load(actor.project, view, View)).blobs())

        def record(connection: Connection) -> Report:
            report = Node("report", new_id("report"))
            new = insert_new(reports).values(
                id=report.id,
                project=actor.project,
                run_id=run.id,
                run_name=run.name,
                question=examination.question,
                verdict=examination.verdict,
                view_sha256=examined.view_sha256,
                investigator_view_sha256=examined.investigator_view_sha256,
                created_at=timestamp(),
            )
            if connection.execute(new).rowcount:
                refer(connection, actor.project, report, [Node("run", run.id), *map(blob, needed)])
                emit(connection, ReportReady(run_id=run.id), actor, run.id)
            return from_row(connection.execute(of_run).one(), Report)

        return await self.database.write(record)

    async def list_reports(self, request: ListReportsRequest, actor: Actor) -> Reports:
        filters = {"project": actor.project, "run_id": request.run_id}
        rows, token = await self.database.read(
            lambda db: page(db, reports, request.page_size, request.page_token, archived_too=True, **filters)
        )
        return Reports(reports=[from_row(row, Report) for row in rows], next_page_token=token)

    async def get_report(self, request: GetReportRequest, actor: Actor) -> Report:
        return from_row(await self.database.read(lambda db: owned(db, reports, actor.project, request.id)), Report)

    async def read_report(self, request: ReadReportRequest, actor: Actor) -> AsyncIterator[Chunk]:
        report = await self.get_report(GetReportRequest(id=request.id), actor)
        formats = {f"report.{name}": name for name in RENDERED}
        if request.name not in formats:
            raise NotFound(f"A report has no artifact {request.name!r}; it has {', '.join(formats)}.")
        examination = await self._examination(report.view_sha256, actor)
        content = await asyncio.to_thread(
            lambda: render_one(assemble(examination, report.run_name), formats[request.name])
        )
        for start in range(0, len(content), CHUNK_BYTES):
            yield Chunk(data=content[start : start + CHUNK_BYTES])

    async def present(self, request: PresentRequest, actor: Actor) -> Presentation:
        async def work() -> tuple[Presentation, list[str]]:
            row = await self.database.read(
                lambda connection: owned(connection, reports, actor.project, request.report_id)
            )
            examination = await self._examination(row.view_sha256, actor)
            snapshot = await self.blobs.load(actor.project, request.snapshot_sha256, Snapshot)
            drawn = (figure for each in snapshot.analyses if each.program for figure in each.program.compositions)
            images = (self.blobs.read(actor.project, figure.png_sha256) for figure in drawn)
            pack = None
            if "zip" in request.formats:
                logbook = await self.blobs.load(actor.project, request.logbook_sha256, Logbook)
                pack = await packer(self.runtime, from_row(row, Report), actor, logbook, request.room_bytes)
            files = await asyncio.to_thread(
                lambda: render(assemble(examination, row.run_name, snapshot, images), request.formats, pack)
            )
            digests = await self.blobs.put(actor.project, files.values())
            artifacts = [
                Artifact(name=name, sha256=digest, size=len(content))
                for (name, content), digest in zip(files.items(), digests, strict=True)
            ]
            return Presentation(artifacts=artifacts), [
                request.snapshot_sha256,
                *filter(None, [request.logbook_sha256]),
                *digests,
            ]

        return await once(self.database, actor.project, request.key, Presentation, work)

    async def _on_run_completed(self, event: RunCompleted, actor: Actor) -> None:
        # A run that cannot be read has no report; whoever asks for one is told why.
        with contextlib.suppress(BadInput):
            await self.prepare_report(PrepareReportRequest(run_id=event.run_id), actor)

    async def _examination(self, view_sha256: str, actor: Actor) -> Examination:
        view = await self.blobs.load(actor.project, view_sha256, View)
        return await self.blobs.load(actor.project, view.examination_sha256, Examination)
