"""How an attempt ends: with the final report, or with a reason and a partial one."""

import logging
from collections.abc import Iterable

from isaes.document.formats import LIGHT
from isaes.investigation.case import Case
from isaes.investigation.entries import Ended, File
from isaes.investigation.gates import pass_gates, projects
from isaes.investigation.presenting import failed_exports, present
from isaes.investigation.stops import REQUESTS, Stop
from isaes.sdk.record import Json

log = logging.getLogger(__name__)


async def complete(case: Case) -> None:
    await pass_gates(case)
    await case.journal.intend()
    _, files = await present(case, case.brief.formats)
    files += await projects(case)
    charges = {"artifact_bytes": sum(file.size for file in files)}
    case.budget.admit(charges)
    await case.journal.commit(
        Ended(status="completed", charges=charges),
        status="completed",
        stage="done",
        requested="",
        next_step=" ".join(await failed_exports(case, files)),
        artifacts=_artifacts(case, "", files),
    )


async def stop(case: Case, cause: Stop) -> None:
    """The partial report comes from retained state alone: no provider, source or new calculation."""
    if cause.reason == "client_turn":  # A wait, with nothing to report.
        waiting = Ended(status=cause.status, reason=cause.reason, next_step=cause.next_step(case.row.id))
        await case.journal.commit(waiting, status=waiting.status, next_step=waiting.next_step)
        return
    await case.journal.commit()
    # The owner may ask for something else while the report is being written, and the latest request counts.
    asked = (word for word, (reason, _) in REQUESTS.items() if reason == cause.reason)
    requested: str | None = next(asked, case.row.requested)
    while requested is not None:
        requested = await _stop_unless_overtaken(case, _in_view_of(requested, cause), requested)


def _in_view_of(requested: str, cause: Stop) -> Stop:
    if requested == "cancel" or (requested == "pause" and cause.status == "queued"):
        return Stop(*REQUESTS[requested])
    if not requested and cause.reason == "paused":
        return Stop("resumed", "Resumed just as it was pausing")
    return cause


async def _stop_unless_overtaken(case: Case, cause: Stop, requested: str) -> str | None:
    next_step, folder = cause.next_step(case.row.id), ""
    files: list[File] = []
    try:
        snapshot, files = await present(
            case,
            (*LIGHT, "zip"),
            status=cause.status,
            stop_reason=cause.reason,
            next_step=next_step,
            missing_stages=case.state.missing_stages,
            limitations=_limitations(case),
        )
        files += await projects(case)
        folder = f"partial-reports/{snapshot}/"
        next_step = " ".join([next_step, *await failed_exports(case, files)])
    except Exception as error:
        log.exception("The partial report of %s could not be written.", case.row.id)
        next_step += f" No partial report could be written: {error}"
    return await case.journal.commit_if(
        requested,
        Ended(status=cause.status, reason=cause.reason, next_step=next_step),
        status=cause.status,
        requested="",
        stop_reason=cause.reason,
        next_step=next_step,
        partial_report=folder,
        artifacts=_artifacts(case, folder, files),
    )


def _limitations(case: Case) -> list[str]:
    """A partial report names the earlier presentations, and promotes none of them."""
    state = case.state
    stated, evidence = list(state.finish.limitations if state.finish else ()), state.evidence_sha256
    for each in state.presentations:
        standing = "is not a final result" if each.evidence_sha256 == evidence else "is stale: the evidence has changed"
        stated.append(f"The earlier presentation under presentations/{each.id}/ {standing}.")
    return stated


def _artifacts(case: Case, folder: str, files: Iterable[File]) -> list[Json]:
    """Everything that can be downloaded. Whatever was listed once stays listed, under the same name."""
    named = [(f"presentations/{each.id}/", file) for each in case.state.presentations for file in each.files]
    named += [(folder, file) for file in files]
    added = [file.model_dump() | {"name": prefix + file.name} for prefix, file in named]
    return list({file["name"]: file for file in (*case.row.artifacts, *added)}.values())
