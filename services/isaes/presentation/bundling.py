"""Gathers from the store what a report's bundle holds."""

import contextlib
from collections.abc import Callable, Mapping
from functools import partial

from isaes.document.bundle.contents import Contents
from isaes.document.bundle.packing import pack
from isaes.runtime.service import Runtime
from isaes.sdk import report as records
from isaes.sdk.bundle import ORIGINAL, Logbook, RunRecord
from isaes.sdk.errors import BadInput
from isaes.sdk.examination import Examination
from isaes.sdk.run import Manifest, ProgramReceipt, View
from isaes_protos.common.v1.common_pb2 import Actor
from isaes_protos.presentation.v1.presentation_pb2 import PrepareReportRequest, Report
from isaes_protos.workflow.v1.workflow_pb2 import GetRunRequest


async def packer(
    runtime: Runtime, base: Report, actor: Actor, logbook: Logbook | None = None, room: int | None = None
) -> Callable[[records.Report, Mapping[str, bytes]], bytes]:
    """The function that packs a report of this run with its rendered files. Without a logbook it is a plain one."""
    blobs, project, logbook = runtime.blobs, actor.project, logbook or Logbook()

    async def examination(view_sha256: str) -> Examination:
        return await blobs.load(project, (await blobs.load(project, view_sha256, View)).examination_sha256, Examination)

    runs: dict[str, RunRecord] = {}

    async def add(label: str, run_id: str, view_sha256: str | None) -> None:
        run = await runtime.peers.workflow.get_run(GetRunRequest(id=run_id), actor)
        if not run.manifest_sha256:
            return
        report = base if label == ORIGINAL else None
        with contextlib.suppress(BadInput):  # The report says why this follow-up could not be read.
            request = PrepareReportRequest(run_id=run_id)
            report = report or await runtime.peers.presentation.prepare_report(request, actor)
        manifest = await blobs.load(project, (report or run).manifest_sha256, Manifest)
        receipt = manifest.receipt_sha256
        runs[label] = RunRecord(
            manifest=manifest,
            examination=await examination(report.view_sha256) if report else None,
            receipt=await blobs.load(project, receipt, ProgramReceipt) if receipt else None,
            view=await examination(view_sha256) if view_sha256 else None,
        )

    withheld = logbook.entries and base.investigator_view_sha256 != base.view_sha256
    await add(ORIGINAL, base.run_id, base.investigator_view_sha256 if withheld else None)
    for child in logbook.gains("child"):
        await add(child["record"]["id"], child["record"]["run"], child["view_sha256"])
    date = str(logbook.entries[-1]["at"] if logbook.entries else base.created_at)[:10]
    locate = partial(blobs.path, project)
    return lambda report, rendered: pack(Contents(report, runs, logbook), rendered, locate, date, room)
