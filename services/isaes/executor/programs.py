"""Runs a workflow's program in a sandbox, and makes a run of what it leaves."""

import asyncio
import json
from collections.abc import Mapping, Sequence

from isaes.executor.inside import source
from isaes.executor.jobs import Job, Result
from isaes.executor.pool import Pool
from isaes.executor.profiles import profile
from isaes.runtime.service import Runtime
from isaes.science.config import CONFIG_NAME, PARAMETERS_NAME, Config, parse_config
from isaes.science.inventory import holds_no_results
from isaes.science.reading import read_files
from isaes.sdk.errors import BadInput
from isaes.sdk.reader import Folder, RunFile
from isaes.sdk.reading import Progress, Reading, RetainedFile, Skipped
from isaes.sdk.record import Json
from isaes.sdk.run import Manifest, ProgramReceipt

DEFAULT_SECONDS = 600
QUOTED_CHARACTERS = 300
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
        skipped |= await asyncio.to_thread(_possibly_stale, runtime, project, kept, result)
    manifest = order.model_copy(
        update={
            "files": tuple(files[name] for name in sorted(files) if name not in skipped),
            "skipped": tuple(Skipped(file=name, reason=skipped[name]) for name in sorted(skipped)),
            "receipt_sha256": await blobs.save(project, receipt),
        }
    )
    return manifest, [*manifest.blobs(), *digests]


def ending_of(receipt: ProgramReceipt | None, reading: Reading, *, withheld: bool) -> list[Progress]:
    """How the program ended, if ISAES ran it. A solver's own account says more than a clean exit does."""
    if receipt and receipt.failure:
        return [_failure(receipt, withheld=withheld)]
    if receipt and not reading.progress:
        return [Progress(file=CONFIG_NAME, solver="The program", ending="finished")]
    return []


def _failure(receipt: ProgramReceipt, *, withheld: bool) -> Progress:
    """A program can print a holdout or exit with one, so a withheld view is told neither."""
    last_line = " ".join((receipt.stderr.strip() or receipt.stdout.strip()).splitlines()[-1:])[:QUOTED_CHARACTERS]
    detail = f"{receipt.failure} It last printed: {last_line}" if last_line else receipt.failure
    return Progress(
        file=CONFIG_NAME,
        solver="The program",
        ending="cut_short" if receipt.ending == "time" else "crashed",
        detail="it did not complete, and its messages are withheld" if withheld else detail,
    )


def as_run(config: Config, values: Json) -> Config:
    """The declarations, with the values that this run used."""
    used = {
        name: each.model_copy(update={"value": values.get(name, each.value)})
        for name, each in config.parameters.items()
    }
    return config.model_copy(update={"parameters": used})


def variables(config: Config, *, withheld: bool) -> Json:
    """What an investigator may know of the program's parameters. A value or a bound may come from a holdout."""
    declared = config.parameters if config.program else {}
    if withheld:
        return {name: {} for name, each in declared.items() if each.bounded}
    return {name: each.model_dump(exclude_none=True) for name, each in declared.items()}


def _parameters_file(existing: bytes, values: Json) -> bytes:
    """Whatever else the workflow keeps in its own parameters.json stays there."""
    try:
        return json.dumps({**json.loads(existing), **values}, indent=2).encode()
    except (ValueError, TypeError):
        raise BadInput(f"{PARAMETERS_NAME} is not a JSON object; correct or remove it.") from None


def _possibly_stale(
    runtime: Runtime, project: str, files: Mapping[str, RetainedFile], result: Result
) -> dict[str, str]:
    """Without declared outputs, an input that reads as results may be an earlier run's. Decks and scripts stay."""
    inputs, made = result.job.inputs, result.files
    doubtful = {name: UNTOUCHED for name in files if name not in made}
    for name in made.keys() & inputs.keys() & files.keys():
        if 0 < len(inputs[name]) < len(made[name]) and made[name].startswith(inputs[name]):
            doubtful[name] = EXTENDED
    paths = {
        name: RunFile(name, runtime.blobs.path(project, files[name].sha256), files[name].size) for name in doubtful
    }
    found = read_files(Folder(paths), runtime.plugins.readers)
    results = {table.dataset.file for table in found.tables} | {each.file for each in found.progress}
    results |= {each.file for each in found.messages}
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
