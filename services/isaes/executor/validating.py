"""Puts a job's work before one validator. Whatever goes wrong, the gate stays unmet."""

import logging
from collections.abc import Mapping, Sequence

from isaes.executor.jobs import Job
from isaes.executor.pool import Pool
from isaes.executor.profiles import profile
from isaes.runtime.service import Runtime
from isaes.sdk.errors import NoSandbox
from isaes.sdk.job import Checked, Gate
from isaes.sdk.validator import Ran, Submission

SECONDS = 300
OUTPUT_BYTES = 64 << 20

log = logging.getLogger(__name__)


class _CutShort(Exception):
    """A command met a limit, which says nothing of the work."""


async def validate(runtime: Runtime, pool: Pool, name: str, submission: Submission) -> Gate:
    async def run(solver: str, command: Sequence[str], files: Mapping[str, bytes], *, mapped_bytes: int = 0) -> Ran:
        worker, seconds = profile(runtime.settings, solver=solver), min(SECONDS, runtime.settings.program_seconds)
        worker = worker.model_copy(update={"memory_bytes": worker.memory_bytes + mapped_bytes})
        result = await pool.run(Job(worker, seconds, OUTPUT_BYTES, inputs=files, command=command))
        outcome = result.outcome
        # Only an ordinary exit is the command's own answer; a signal or a failure to start is not.
        if result.failure and (outcome.ending != "error" or outcome.detail or not 0 < (outcome.exit_code or 0) < 126):
            raise _CutShort(f"{result.failure} {outcome.stderr[-500:]}".strip())
        return Ran(not result.failure, outcome.stdout + outcome.stderr, result.files)

    validator, attempt = runtime.plugins.validators.get(name), submission.digest()
    if not validator:
        detail = f"No validator plugin named {name!r} is installed."
        return Gate(name=name, attempt=attempt, status="pending", detail=detail)
    files: dict[str, str] = {}
    try:
        files = validator.artifact(submission)
        checked = await validator.check(submission, run)
    except NoSandbox as error:
        checked = Checked(status="pending", detail=str(error))
    except _CutShort as error:
        checked = Checked(status="incomplete", detail=str(error))
    except Exception as error:
        log.exception("The validator %s failed.", name)
        checked = Checked(status="incomplete", detail=f"It raised {type(error).__name__}; the log has the details.")
    return Gate(name=name, attempt=attempt, **dict(checked) | {"files": files | checked.files})
