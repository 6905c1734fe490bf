"""The presentation service."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from sqlalchemy import Connection, select

from isaes.document.assembly import assemble
from isaes.document.formats import FORMATS, render
from isaes.presentation.bundling import packer
from isaes.presentation.proposals import invocation_of
from isaes.presentation.records import examination_of, file_of, report_row, stage
from isaes.presentation.revisions import RevisionsServicer
from isaes.presentation.tables import reports
from isaes.runtime.blobs import CHUNK_BYTES
from isaes.runtime.events import Handlers, emit
from isaes.runtime.idempotency import once
from isaes.runtime.messages import from_row
from isaes.runtime.pages import page
from isaes.sdk.bundle import Logbook
from isaes.sdk.errors import BadInput, NotFound
from isaes.sdk.report import Snapshot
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


class PresentationServicer(RevisionsServicer, PresentationService):
    def handlers(self) -> Handlers:
        return {RunCompleted: self._on_run_completed}

    async def prepare_report(self, request: PrepareReportRequest, actor: Actor) -> Report:
        of_run = select(reports).filter_by(project=actor.project, run_id=request.run_id, parent_report_id="")
        if row := await self.database.read(lambda connection: connection.execute(of_run).first()):
            return from_row(row, Report)

        run = await self.peers.workflow.get_run(GetRunRequest(id=request.run_id), actor)
        examined = await self.peers.executor.examine(ExamineRequest(manifest_sha256=run.manifest_sha256), actor)
        examination = await examination_of(self.runtime, actor.project, examined.view_sha256)
        staged = await stage(
            self.runtime,
            actor.project,
            await asyncio.to_thread(assemble, examination, run.name),
            ["json"],
            run_id=run.id,
            manifest_sha256=run.manifest_sha256,
            view_sha256=examined.view_sha256,
            investigator_view_sha256=examined.investigator_view_sha256,
        )

        def record(connection: Connection) -> Report:
            if staged.record(connection):
                emit(connection, ReportReady(run_id=run.id), actor, run.id)
            return from_row(connection.execute(of_run).one(), Report)

        return await self.database.write(record)

    async def list_reports(self, request: ListReportsRequest, actor: Actor) -> Reports:
        filters = {"project": actor.project, "run_id": request.run_id}
        rows, token = await self.database.read(
            lambda db: page(db, reports, request.page_size, request.page_token, bool(request.run_id), **filters)
        )
        return Reports(reports=[from_row(row, Report) for row in rows], next_page_token=token)

    async def get_report(self, request: GetReportRequest, actor: Actor) -> Report:
        return from_row(await report_row(self.runtime, request.id, actor), Report)

    async def read_report(self, request: ReadReportRequest, actor: Actor) -> AsyncIterator[Chunk]:
        row = await report_row(self.runtime, request.id, actor)
        formats = {f"report.{name}": name for name in FORMATS}
        if request.name in formats:
            digest = await file_of(self.runtime, row, formats[request.name], actor)
        elif not (digest := await invocation_of(self.runtime, row, request.name)):
            raise NotFound(f"A report has no artifact {request.name!r}; it has {', '.join(formats)}.")
        content = await asyncio.to_thread(self.blobs.read, actor.project, digest)
        for start in range(0, len(content), CHUNK_BYTES):
            yield Chunk(data=content[start : start + CHUNK_BYTES])

    async def present(self, request: PresentRequest, actor: Actor) -> Presentation:
        async def work() -> tuple[Presentation, list[str]]:
            row = await report_row(self.runtime, request.report_id, actor)
            examination = await examination_of(self.runtime, actor.project, row.view_sha256)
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
