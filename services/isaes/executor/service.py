"""The executor service."""

import asyncio
import json
import math
import time
from collections.abc import Awaitable
from functools import cached_property

from isaes.executor import extraction
from isaes.executor.examining.placement import Crashed, perform
from isaes.executor.examining.subjects import subject_of
from isaes.executor.examining.tasks import Analyse, Examine
from isaes.executor.executed import variables
from isaes.executor.generated.calls import generate
from isaes.executor.generated.order import PRELOAD
from isaes.executor.parquet import to_parquet
from isaes.executor.pool import Pool
from isaes.executor.profiles import profile
from isaes.executor.programs import run_program
from isaes.executor.readings import Seen
from isaes.executor.validating import validate
from isaes.runtime.idempotency import once
from isaes.runtime.service import Servicer
from isaes.science.analysis import unevaluated
from isaes.sdk.analysis import Analysis
from isaes.sdk.errors import BadInput
from isaes.sdk.examination import Examination
from isaes.sdk.expectation import Expectation
from isaes.sdk.method import Subject
from isaes.sdk.run import Manifest, ProgramReceipt, View
from isaes.sdk.validator import Submission
from isaes_protos.common.v1.common_pb2 import Actor
from isaes_protos.executor.v1.executor_pb2 import (
    Analysed,
    AnalyseRequest,
    Examined,
    ExamineRequest,
    Extracted,
    ExtractRequest,
    Generated,
    GenerateRequest,
    ListMethodsRequest,
    Method,
    Methods,
    PrepareWorkersRequest,
    ProgramRan,
    ReadRowsRequest,
    ReplayRequest,
    ReplayResult,
    Rows,
    RunProgramRequest,
    Validated,
    ValidateRequest,
    WorkersPrepared,
)
from isaes_protos.executor.v1.executor_pb2_api import ExecutorService

MAX_ROWS = 1000


class ExecutorServicer(Servicer, ExecutorService):
    @cached_property
    def pool(self) -> Pool:
        settings = self.runtime.settings
        return Pool(self.runtime.plugins.sandboxes, settings.sandbox, settings.sandbox_jobs)

    async def aclose(self) -> None:
        if "pool" in vars(self):
            await self.pool.aclose()

    async def examine(self, request: ExamineRequest, actor: Actor) -> Examined:
        manifest = await self.blobs.load(actor.project, request.manifest_sha256, Manifest)
        task = Examine(manifest=manifest, receipt=await self._receipt(manifest, actor))
        config, done = task.config, await perform(task, self.runtime, self.pool, actor.project)
        digests = [
            await self._retain(Seen(examination, tables, config, withholds), actor)
            for examination, tables, withholds in zip(done.examinations, done.tables, (False, True), strict=False)
        ]
        return Examined(view_sha256=digests[0], investigator_view_sha256=digests[-1])

    async def analyse(self, request: AnalyseRequest, actor: Actor) -> Analysed:
        async def work() -> tuple[Analysed, list[str]]:
            task = Analyse(
                view=await self.blobs.load(actor.project, request.view_sha256, View),
                expectation=Expectation.model_validate_json(request.expectation_json),
                analysis_id=request.analysis_id,
                prerequisites=tuple(map(Analysis.model_validate_json, request.prerequisites_json)),
            )
            started = time.perf_counter()
            try:
                analysis = (await perform(task, self.runtime, self.pool, actor.project)).analysis
            except Crashed as crash:
                subject = await self._subject(request.view_sha256, task.expectation.dataset, actor)
                analysis = await asyncio.to_thread(unevaluated, task.expectation, str(crash), subject, task.analysis_id)
            assert analysis
            seconds = time.perf_counter() - started
            content = analysis.canonical()
            [digest] = await self.blobs.put(actor.project, [content])
            return Analysed(analysis_sha256=digest, size=len(content), seconds=seconds), [digest]

        return await once(self.database, actor.project, request.key, Analysed, work)

    async def generate(self, request: GenerateRequest, actor: Actor) -> Generated:
        def work() -> Awaitable[tuple[Generated, list[str]]]:
            return generate(self.runtime, self.pool, request, actor.project)

        return await once(self.database, actor.project, request.key, Generated, work)

    async def prepare_workers(self, request: PrepareWorkersRequest, actor: Actor) -> WorkersPrepared:
        self.pool.prepare(profile(self.runtime.settings, extraction.PRELOAD if request.for_extraction else PRELOAD))
        return WorkersPrepared()

    async def run_program(self, request: RunProgramRequest, actor: Actor) -> ProgramRan:
        async def work() -> tuple[ProgramRan, list[str]]:
            order = await self.blobs.load(actor.project, request.order_sha256, Manifest)
            manifest, needed = await run_program(self.runtime, self.pool, actor.project, order)
            digest = await self.blobs.save(actor.project, manifest)
            return ProgramRan(manifest_sha256=digest), [digest, *needed]

        return await once(self.database, actor.project, request.key, ProgramRan, work)

    async def extract(self, request: ExtractRequest, actor: Actor) -> Extracted:
        return await extraction.extract(self.runtime, self.pool, request, actor.project)

    async def validate(self, request: ValidateRequest, actor: Actor) -> Validated:
        submission = Submission.model_validate_json(request.submission_json)
        gate = await validate(self.runtime, self.pool, request.validator, submission)
        return Validated(gate_json=gate.model_dump_json())

    async def replay(self, request: ReplayRequest, actor: Actor) -> ReplayResult:
        from isaes.executor.repeating import repeat

        return ReplayResult(replayed_json=(await repeat(self, request, actor)).model_dump_json())

    async def read_rows(self, request: ReadRowsRequest, actor: Actor) -> Rows:
        subject = await self._subject(request.view_sha256, request.dataset, actor)
        if request.dataset not in subject.tables:
            raise BadInput(f"There is no dataset {request.dataset!r} to read.")
        table = await asyncio.to_thread(lambda: subject.table)
        window = slice(request.offset, request.offset + min(request.limit, MAX_ROWS))
        columns = (map(_cell, values[window].tolist()) for values in table.data.values())
        return Rows(
            columns=table.data, rows_json=json.dumps(list(zip(*columns, strict=True))), total=table.dataset.rows
        )

    async def list_methods(self, request: ListMethodsRequest, actor: Actor) -> Methods:
        return self._methods

    @cached_property
    def _methods(self) -> Methods:
        """Making the schemas takes tens of milliseconds, in which the event loop would serve nobody."""
        return Methods(
            methods=[
                Method(
                    name=method.name,
                    description=method.description,
                    parameters_json=json.dumps(method.parameters.model_json_schema()),
                )
                for method in self.runtime.plugins.methods.values()
            ]
        )

    async def _receipt(self, manifest: Manifest, actor: Actor) -> ProgramReceipt | None:
        if not manifest.receipt_sha256:
            return None
        return await self.blobs.load(actor.project, manifest.receipt_sha256, ProgramReceipt)

    async def _retain(self, seen: Seen, actor: Actor) -> str:
        digests = await self.blobs.put(actor.project, map(to_parquet, seen.tables))
        view = View(
            examination_sha256=await self.blobs.save(actor.project, seen.examination),
            tables={table.dataset.name: digest for table, digest in zip(seen.tables, digests, strict=True)},
            withholds=seen.withholds,
            variables=variables(seen.config, withheld=seen.withholds),
        )
        return await self.blobs.save(actor.project, view)

    async def _subject(self, view_sha256: str, dataset: str | None, actor: Actor) -> Subject:
        view = await self.blobs.load(actor.project, view_sha256, View)
        examination = await self.blobs.load(actor.project, view.examination_sha256, Examination)
        return subject_of(examination, dataset, lambda name: self.blobs.read(actor.project, view.tables[name]))


def _cell(value: object) -> object:
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
