"""Computes one retained analysis again, for a reviewer."""

from typing import TYPE_CHECKING

from isaes.executor.replay import compare
from isaes.runtime.idempotency import once
from isaes.sdk.analysis import Analysis
from isaes.sdk.bundle import Replayed
from isaes.sdk.examination import Examination
from isaes.sdk.expectation import Expectation
from isaes.sdk.program import Check
from isaes.sdk.run import View
from isaes_protos.common.v1.common_pb2 import Actor
from isaes_protos.executor.v1.executor_pb2 import (
    AnalyseRequest,
    Examined,
    ExamineRequest,
    GenerateRequest,
    ReplayRequest,
)

if TYPE_CHECKING:
    from isaes.executor.service import ExecutorServicer


async def repeat(executor: "ExecutorServicer", request: ReplayRequest, actor: Actor) -> Replayed:
    stated = Analysis.model_validate_json(request.analysis_json)
    if request.manifest_sha256:
        found = (await _examined_again(executor, request, actor)).analyses
        return compare(stated, next((each for each in found if each.id == stated.id), None))
    key, view = f"{request.key}/{stated.id}", request.view_sha256
    if program := stated.program:
        checks = ",".join(each.model_dump_json(include=set(Check.model_fields)) for each in program.receipt.checks)
        order = GenerateRequest(
            key=key,
            view_sha256=view,
            analysis_id=stated.id,
            title=stated.title,
            source=program.source,
            checks_json=f"[{checks}]",
            literature_json=request.literature_json,
        )
        digest = (await executor.generate(order, actor)).analysis_sha256
    elif stated.origin == "adaptive":
        asked = Expectation(kind=stated.method, dataset=stated.dataset, parameters=stated.parameters, origin="adaptive")
        again = AnalyseRequest(
            key=key, view_sha256=view, analysis_id=stated.id, expectation_json=asked.model_dump_json()
        )
        digest = (await executor.analyse(again, actor)).analysis_sha256
    else:
        detail = "It is a check of a follow-up run, which `isaes verify --replay` repeats."
        return Replayed(analysis=stated.id, outcome="not_replayed", detail=detail)
    return compare(stated, await executor.blobs.load(actor.project, digest, Analysis))


async def _examined_again(executor: "ExecutorServicer", request: ReplayRequest, actor: Actor) -> Examination:
    """From the run's own files, once for all of a review's replays."""
    blobs, project = executor.blobs, actor.project

    async def work() -> tuple[Examined, list[str]]:
        examined = await executor.examine(ExamineRequest(manifest_sha256=request.manifest_sha256), actor)
        view = await blobs.load(project, examined.investigator_view_sha256, View)
        return examined, [examined.investigator_view_sha256, view.examination_sha256]

    examined = await once(executor.database, project, request.key, Examined, work)
    view = await blobs.load(project, examined.investigator_view_sha256, View)
    return await blobs.load(project, view.examination_sha256, Examination)
