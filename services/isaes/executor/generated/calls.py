"""The executor's side of `science_generate`."""

import asyncio
import json

from isaes.executor.generated.evidence import evidence_of
from isaes.executor.generated.order import PRELOAD, Order, context_of
from isaes.executor.parquet import RetainedTables
from isaes.executor.pool import Pool
from isaes.executor.profiles import profile
from isaes.runtime.service import Runtime
from isaes.sdk.analysis import Analysis
from isaes.sdk.examination import Examination
from isaes.sdk.program import Check
from isaes.sdk.run import View
from isaes_protos.executor.v1.executor_pb2 import Generated, GenerateRequest


async def generate(runtime: Runtime, pool: Pool, request: GenerateRequest, project: str) -> tuple[Generated, list[str]]:
    """The response, and the blobs that it needs."""
    blobs, worker = runtime.blobs, profile(runtime.settings, PRELOAD)
    view = await blobs.load(project, request.view_sha256, View)
    examination = await blobs.load(project, view.examination_sha256, Examination)
    tables = RetainedTables(examination.datasets, lambda name: blobs.read(project, view.tables[name]))
    checks = [Check.model_validate(each) for each in json.loads(request.checks_json or "[]")]
    order = Order(tables, request.source, checks, context_of(examination) | json.loads(request.literature_json or "{}"))
    job, hashes = await asyncio.to_thread(lambda: (order.job(worker), order.hashes))

    for digest in request.earlier_sha256:
        earlier = await blobs.load(project, digest, Analysis)
        if (
            earlier.program
            and earlier.status == "completed"
            and hashes.items() <= earlier.program.receipt.model_dump(include=set(hashes)).items()
            and earlier.program.receipt.image_sha256 == (await pool.ready(worker)).image_sha256
        ):
            return Generated(analysis_sha256=digest, repeated=True), [digest]

    result = await pool.run(job)
    evidence = await asyncio.to_thread(evidence_of, order, result, request.analysis_id, request.title)
    contents = [evidence.analysis.canonical(), *evidence.files]
    digests = await blobs.put(project, contents)
    return Generated(analysis_sha256=digests[0], size=sum(map(len, contents))), digests
