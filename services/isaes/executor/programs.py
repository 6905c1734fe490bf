"""Runs a workflow's program in a sandbox, and makes a run of what it leaves."""

import asyncio
import json
from collections.abc import Mapping, Sequence

from isaes.executor.examining.placement import perform
from isaes.executor.examining.tasks import FindResults
from isaes.executor.inside import source
from isaes.executor.jobs import Job, Result
from isaes.executor.pool import Pool
from isaes.executor.profiles import profile
from isaes.runtime.service import Runtime
from isaes.science.config import CONFIG_NAME, PARAMETERS_NAME, parse_config
from isaes.science.inventory import holds_no_results
from isaes.sdk.errors import BadInput
from isaes.sdk.reading import RetainedFile, Skipped
from isaes.sdk.record import Json
from isaes.sdk.run import Manifest, ProgramReceipt

DEFAULT_SECONDS = 600
UNTOUCHED = (
    f"the program did not write it, so it may be an earlier run's; declare `outputs` in {CONFIG_NAME} to read it"
)
EXTENDED = f"the program may have added to an earlier run's file; list it under `outputs` in {CONFIG_NAME}"


async def run_program(runtime: Runtime, pool: Pool, project: str, order: Manifest) -> tuple[Manifest, list[str]]:
    """The run, and the blobs that it needs. A program that fails makes a run like any other."""
    config, blobs, settings = parse_config(order.config.encode(), CONFIG_NAME), runtime.blobs, runtime.settings
    assert config.program
    worker = profile(settings, solver=config.solver)
    if sum(each.size for each in order.files) > worker.disk_bytes:
        raise BadInput(
            f"The inputs are over PF_ISAES_SANDBOX_DISK_MIB; list any earlier results under `outputs` in {CONFIG_NAME}."
        )
    inputs = await asyncio.to_thread(lambda: {each.file: blobs.read(project, each.sha256) for each in order.files})
    inputs[PARAMETERS_NAME] = _parameters_file(inputs.get(PARAMETERS_NAME, b"{}"), order.parameters)
    job = Job(
        worker,
        seconds=min(config.time_limit_seconds or DEFAULT_SECONDS, settings.program_seconds),
        output_bytes=worker.disk_bytes,
        inputs=inputs,
        code={"main.py": source("program.py"), "command.json": json.dumps(config.program).encode()},
    )
    result = await pool.run(job)

    new = {PARAMETERS_NAME: inputs[PARAMETERS_NAME], **result.files}
    digests = await blobs.put(project, new.values())
    files = {each.file: each for each in order.files} | {
        name: RetainedFile(file=name, size=len(new[name]), sha256=digest)
        for name, digest in zip(new, digests, strict=True)
    }
    receipt = _receipt(config.program, result, [files[name] for name in sorted(result.files)])
    skipped = {name: "not read as results: bulk data or a scratch file" for name in files if holds_no_results(name)}
    if config.outputs is None:
        kept = {name: each for name, each in files.items() if name not in skipped}
        skipped |= await _possibly_stale(runtime, pool, project, kept, result)
    manifest = order.model_copy(
        update={
            "files": tuple(files[name] for name in sorted(files) if name not in skipped),
            "skipped": tuple(Skipped(file=name, reason=skipped[name]) for name in sorted(skipped)),
            "receipt_sha256": await blobs.save(project, receipt),
        }
    )
    return manifest, [*manifest.blobs(), *digests]


def _parameters_file(existing: bytes, values: Json) -> bytes:
    """Whatever else the workflow keeps in its own parameters.json stays there."""
    try:
        return json.dumps({**json.loads(existing), **values}, indent=2).encode()
    except (ValueError, TypeError):
        raise BadInput(f"{PARAMETERS_NAME} is not a JSON object; correct or remove it.") from None


async def _possibly_stale(
    runtime: Runtime, pool: Pool, project: str, files: Mapping[str, RetainedFile], result: Result
) -> dict[str, str]:
    """Without declared outputs, an input that reads as results may be an earlier run's. Decks and scripts stay."""
    inputs, made = result.job.inputs, result.files
    doubtful = {name: UNTOUCHED for name in files if name not in made}
    for name in made.keys() & inputs.keys() & files.keys():
        if 0 < len(inputs[name]) < len(made[name]) and made[name].startswith(inputs[name]):
            doubtful[name] = EXTENDED
    task = FindResults(files=tuple(files[name] for name in doubtful))
    results = set((await perform(task, runtime, pool, project)).results)
    return {name: reason for name, reason in doubtful.items() if name in results}


def _receipt(command: Sequence[str], result: Result, outputs: Sequence[RetainedFile]) -> ProgramReceipt:
    return ProgramReceipt(
        command=tuple(command),
        failure=result.failure,
        outputs=tuple(outputs),
        isolation=result.isolation,
        limits=result.limits,
        **result.outcome.model_dump(include={"ending", "exit_code", "stdout", "stderr", "seconds"}),
    )
