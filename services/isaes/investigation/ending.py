"""How an attempt ends: with the final report, or with a reason and a partial one."""

import logging
from collections.abc import Iterable

from isaes.investigation.case import Case
from isaes.investigation.entries import Ended, File
from isaes.investigation.presenting import present
from isaes.investigation.stops import Stop
from isaes.sdk.record import Json

log = logging.getLogger(__name__)


async def complete(case: Case) -> None:
    await case.journal.intend()
    _, files = await present(case)
    charges = {"artifact_bytes": sum(file.size for file in files)}
    case.budget.admit(charges)
    await case.journal.commit(
        Ended(status="completed", charges=charges),
        status="completed",
        stage="done",
        requested="",
        artifacts=_artifacts(case, "", files),
    )


async def stop(case: Case, cause: Stop) -> None:
    """The partial report comes from retained state alone: no provider, source or new calculation."""
    next_step, folder = cause.next_step(case.row.id), ""
    if cause.reason == "client_turn":  # A wait, with nothing to report.
        waiting = Ended(status=cause.status, reason=cause.reason, next_step=next_step)
        await case.journal.commit(waiting, status=cause.status, next_step=next_step)
        return
    await case.journal.commit()
    files: list[File] = []
    try:
        snapshot, files = await present(
            case,
            partial=True,
            status=cause.status,
            stop_reason=cause.reason,
            next_step=next_step,
            missing_stages=case.state.missing_stages,
        )
        folder = f"partial-reports/{snapshot}/"
    except Exception as error:
        log.exception("The partial report of %s could not be written.", case.row.id)
        next_step += f" No partial report could be written: {error}"
    await case.journal.commit(
        Ended(status=cause.status, reason=cause.reason, next_step=next_step),
        status=cause.status,
        stop_reason=cause.reason,
        next_step=next_step,
        partial_report=folder,
        artifacts=_artifacts(case, folder, files),
    )


def _artifacts(case: Case, folder: str, files: Iterable[File]) -> list[Json]:
    """Everything that can be downloaded. Whatever was listed once stays listed, under the same name."""
    named = [(f"presentations/{each.id}/", file) for each in case.state.presentations for file in each.files]
    named += [(folder, file) for file in files]
    added = [file.model_dump() | {"name": prefix + file.name} for prefix, file in named]
    return list({file["name"]: file for file in (*case.row.artifacts, *added)}.values())
