"""One attempt at an investigation. Starting and resuming are the same: fold the journal, and go on from there."""

import asyncio
import logging
from contextlib import aclosing
from functools import partial

from isaes.investigation.asking import Asker, engage
from isaes.investigation.authority import check_authority, check_policy, wait
from isaes.investigation.briefs import MAX_ATTEMPTS
from isaes.investigation.case import Case
from isaes.investigation.dispatch import run_tool
from isaes.investigation.entries import Started
from isaes.investigation.journal import Superseded
from isaes.investigation.purposes import purpose_of
from isaes.investigation.stops import REQUESTS, UNCERTAIN, Stop
from isaes.runtime.database import DatabaseDown
from isaes.sdk.errors import NoSandbox, StorageFailure, Unavailable
from isaes_protos.executor.v1.executor_pb2 import PrepareWorkersRequest

AUTOMATIC_ATTEMPTS_AT_A_STEP = 3

log = logging.getLogger(__name__)


async def attempt(case: Case, closing: asyncio.Event) -> None:
    """Ends with the investigation completed, or stopped with a reason and a partial report."""
    purpose = purpose_of(case)
    try:
        await _begin(case)
        if not purpose.finished(case):
            async with asyncio.timeout(case.budget.seconds_left):
                await _investigate(case, closing)
        await purpose.complete(case)
    except (Superseded, DatabaseDown):
        raise
    except Exception as error:  # noqa: BLE001 - whatever went wrong, the owner gets a status and a report
        await purpose.stop(case, _as_stop(case, error))


async def _investigate(case: Case, closing: asyncio.Event) -> None:
    engaged = await engage(case)
    # Only a model writes programs.
    if case.policy.allow_generated_code and case.policy.share_with_provider:
        await case.runtime.peers.executor.prepare_workers(PrepareWorkersRequest(), case.actor)
    async with aclosing(engaged.investigator):
        asker = Asker(case, engaged, partial(wait, case, closing))
        if asker.changed and not (case.row.retried or case.visit):
            raise Stop("provider_changed", "The provider, model or base URL has changed since this investigation began")
        while not purpose_of(case).finished(case):
            await check_authority(case, closing)
            if call := case.state.next_call:
                await run_tool(case, call)
            else:
                await asker.ask()


async def _begin(case: Case) -> None:
    state = case.state
    if case.row.requested != "cancel":
        await check_policy(case)
    if case.row.requested:
        raise Stop(*REQUESTS[case.row.requested])
    if check := purpose_of(case).check:
        await check(case)
    if state.attempts >= (most := case.row.brief.get("max_attempts", MAX_ATTEMPTS)):
        raise Stop("attempt_limit", f"All {most} processing attempts are used")
    if state.in_flight and not case.row.retried:
        raise Stop(*UNCERTAIN)
    if state.attempts_at_step >= AUTOMATIC_ATTEMPTS_AT_A_STEP and not case.row.retried:
        raise Stop("repeated_interruption", f"The same step was interrupted {AUTOMATIC_ATTEMPTS_AT_A_STEP} times")
    case.journal.note(Started(retried=case.row.retried))
    await case.journal.commit(retried=False)


def _as_stop(case: Case, error: Exception) -> Stop:
    match error:
        case Stop():
            return error
        case TimeoutError() if case.budget.seconds_left <= 0:
            return case.budget.exhausted("active_seconds")
        case StorageFailure():
            return Stop("storage_failure", str(error))
        case NoSandbox():
            return Stop("no_sandbox", str(error))
        case Unavailable():
            return Stop("service_unavailable", str(error))
    log.error("Investigation %s failed.", case.row.id, exc_info=error)
    return Stop("internal_error", f"{type(error).__name__} was raised; the log has the details")
