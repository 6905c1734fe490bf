"""Performs a task where it may be performed. Hosted, that is a sandbox or nowhere."""

import asyncio
import logging
import signal
from functools import partial

from isaes.executor.examining.answer import ANSWER, ORDER, READING, VALUES, Answer, Order, read_answer
from isaes.executor.examining.luggage import luggage
from isaes.executor.examining.tasks import Analyse, Done, Examine, Store, Task
from isaes.executor.jobs import Job, Result
from isaes.executor.pool import Pool
from isaes.executor.profiles import profile
from isaes.runtime.service import Runtime
from isaes.sdk.errors import BadInput, NoSandbox

# Not polars, which starts threads: a worker forks after these imports.
PRELOAD = ("numpy", "scipy.special", "pydantic.main", "pydantic.type_adapter", "pluggy", "importlib.metadata")
MAX_CRASHES = 50

log = logging.getLogger(__name__)


class Crashed(BadInput):
    """The worker ended, or answered nonsense, and no one file is to blame."""


async def perform(task: Task, runtime: Runtime, pool: Pool, project: str) -> Done:
    """Raises BadInput for what cannot be read or evaluated, and NoSandbox with the remedy."""
    store = Store(partial(runtime.blobs.path, project), partial(runtime.blobs.read, project))
    if not runtime.settings.hosted:
        return await asyncio.to_thread(task.perform, store, runtime.plugins)

    settings, crashed = runtime.settings, dict[str, str]()
    worker = profile(settings, PRELOAD)
    files = () if isinstance(task, Analyse) else task.manifest.files if isinstance(task, Examine) else task.files
    if sum({each.sha256: each.size for each in files}.values()) > worker.disk_bytes:
        raise BadInput(
            f"The run is over this server's limit of {settings.sandbox_disk_mib:,} MiB; "
            "leave out bulk files, or ask the operator to raise PF_ISAES_SANDBOX_DISK_MIB."
        )
    blobs = await asyncio.to_thread(lambda: {digest: store.read(digest) for digest in set(task.blobs())})
    code = await asyncio.to_thread(luggage)
    while len(crashed) <= MAX_CRASHES:
        order = Order(task=task, seconds_a_file=settings.reader_seconds, crashed=crashed)
        inputs = {**blobs, ORDER: order.canonical()}
        result = await pool.run(Job(worker, settings.program_seconds, worker.disk_bytes, inputs, code))
        if not result.failure:
            return await asyncio.to_thread(_accept, task, result)
        culprit = result.files.get(READING, b"").decode(errors="replace")
        if culprit in crashed or all(each.file != culprit for each in files):
            raise _unexplained(result)
        crashed[culprit] = f"its reader {_fate(result, settings.reader_seconds)}"
    raise BadInput(f"More than {MAX_CRASHES} files of the run crash their reader, {next(iter(crashed))} among them.")


def _fate(result: Result, seconds_a_file: float) -> str:
    ending, code = result.outcome.ending, result.outcome.exit_code or 0
    if code == -signal.SIGALRM:
        return f"did not finish within {seconds_a_file:g} s"
    if ending == "memory":
        return f"needed more than {result.job.profile.memory_bytes >> 20:,} MiB of memory"
    if ending == "error":
        known = -code in signal.valid_signals()
        return f"crashed ({signal.strsignal(-code) if known else f'exit code {code}'})"
    return "gave no answer" if ending == "lost" else f"reached the sandbox's limit ({ending})"


def _unexplained(result: Result) -> BadInput | NoSandbox:
    last_words = " ".join(result.outcome.stderr.strip().splitlines()[-1:])[:300]
    if last_words.startswith("ModuleNotFoundError"):
        return NoSandbox(f"The worker image lacks a library ({last_words}); the operator must add it.")
    log.warning("A sandboxed task failed: %s %r", result.failure, result.outcome.stderr[-2000:])
    return Crashed(f"The work in the sandbox did not finish. {result.failure}")


def _accept(task: Task, result: Result) -> Done:
    try:
        answer = Answer.model_validate_json(result.files[ANSWER])
        if answer.refusal is not None:
            raise BadInput(answer.refusal)
        done = read_answer(answer, result.files[VALUES])
        if not _answers(task, done):
            raise ValueError("an answer to another task")
    except (KeyError, ValueError) as error:
        log.warning("A sandbox's answer was refused: %.300r", error)
        raise Crashed("The sandbox gave an answer that is not valid.") from None
    return done


def _answers(task: Task, done: Done) -> bool:
    if isinstance(task, Analyse):
        return done.analysis is not None and done.analysis.id == task.analysis_id
    if isinstance(task, Examine):
        read = {file for each in done.examinations for file in each.files}
        return len(done.examinations) == 1 + task.withholds and read <= set(task.manifest.files)
    return True
