"""Whether an investigation may go on. It is asked afresh at every boundary."""

import asyncio
import time

from isaes.investigation.case import Case
from isaes.investigation.model import heed
from isaes.investigation.stops import Stop
from isaes_protos.accounts.v1.accounts_pb2 import AuthorityRequest, ModelUse

LOOK_UP_SECONDS = 0.2


async def check_authority(case: Case, closing: asyncio.Event) -> None:
    """A pause or cancellation is met separately, in the transaction that commits the next intent."""
    await check_policy(case)
    if case.budget.seconds_left <= 0:
        raise case.budget.exhausted("active_seconds")
    if closing.is_set():
        raise Stop("shutdown", "ISAES was shut down")


async def check_policy(case: Case) -> None:
    """One call covers the policy, the account, the membership, the key and the institution's rules."""
    use = ModelUse(external_client=True) if case.policy.external_client else case.model.use if case.model else None
    request = AuthorityRequest(workflow_id=case.row.workflow_id, use=use)
    current = await case.runtime.peers.accounts.get_authority(request, case.actor)
    if current.policy_revision != case.row.policy_revision:
        change = "replaced" if current.policy_enabled else "turned off"
        raise Stop("policy_changed", f"Policy revision {case.row.policy_revision} has been {change}")
    heed(current.refusal)
    case.actor = current.actor


async def wait(case: Case, closing: asyncio.Event, seconds: float) -> None:
    """Waits, but not through a pause, cancellation, shutdown or change of policy."""
    until = time.monotonic() + seconds
    while (left := until - time.monotonic()) > 0:
        await asyncio.sleep(min(left, LOOK_UP_SECONDS))
        await check_authority(case, closing)
        await case.journal.intend()
