"""`isaes investigate`: retain a run, adopt the policy of the flags, and see its investigation through."""

import asyncio
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, nullcontext

from isaes.cli.client import Client, LocalRun
from isaes.cli.connection import connect
from isaes.cli.delivery import Delivery
from isaes.cli.following import follow, unreported
from isaes.cli.terminal import print_progress
from isaes.policy.validation import complete
from isaes.runtime.messages import from_json
from isaes.runtime.settings import Settings
from isaes.sdk.errors import BadInput
from isaes_protos.investigation.v1.investigation_pb2 import (
    EnqueueInvestigationRequest,
    Investigation,
    InvestigationId,
)
from isaes_protos.policy.v1.policy_pb2 import Policy
from isaes_protos.workflow.v1.workflow_pb2 import ListRunsRequest

CAPABILITIES = {"literature": "online_research", "code": "allow_generated_code", "followups": "allow_followup_runs"}


def investigate_command(run: LocalRun, policy: Policy, settings: Settings, delivery: Delivery) -> int:
    return conclude(*asyncio.run(_investigate(run, policy, settings)), delivery)


def conclude(investigation: Investigation, files: dict[str, bytes], delivery: Delivery) -> int:
    if not files:
        return unreported(investigation)
    return delivery.deliver(files)


def policy_from_flags(share: bool, budgets: list[str], allow: str, domains: Sequence[str] = ()) -> Policy:
    granted = {"enabled": True, "share_with_provider": share}
    for name in allow.replace(",", " ").split():
        if name not in CAPABILITIES:
            raise BadInput(f"--allow takes a list of {', '.join(CAPABILITIES)}, not {name!r}.")
        granted[CAPABILITIES[name]] = True
    limits = budgets_from_flags(budgets)
    return complete(from_json({**granted, "domain_allowlist": list(domains), "budgets": limits}, Policy))


def budgets_from_flags(budgets: list[str]) -> dict[str, int]:
    limits = {}
    for budget in budgets:
        if not (match := re.fullmatch(r"\s*(?:max_)?(\w+)\s*=\s*(-?[0-9]+(?:_[0-9]+)*)\s*", budget)):
            raise BadInput(f"--budget takes a name and a whole number, as in max_tool_calls=50, not {budget!r}.")
        limits[f"max_{match[1]}"] = int(match[2])
    return limits


@asynccontextmanager
async def session(run: LocalRun, settings: Settings) -> AsyncIterator[Client]:
    """One command at a time for a folder: a second one's flags would otherwise revoke the first one's policy."""

    def waiting() -> None:
        print_progress("Waiting for another command that is investigating this run")

    run.check_apart_from(settings)
    async with (
        connect(settings) as client,
        client.services.runtime.locks.lock(run.key, waiting=waiting) if client.services else nullcontext(),
    ):
        yield client


async def _investigate(run: LocalRun, policy: Policy, settings: Settings) -> tuple[Investigation, dict[str, bytes]]:
    async with session(run, settings) as client:
        workflow_id = await client.open_workflow(run)
        runnable = policy.allow_followup_runs and run.declared.program
        version_id = await client.register(workflow_id, run) if runnable else ""
        await client.adopt_policy(workflow_id, policy)
        print_progress(f"Reading {run.name}")
        retained = await client.import_run(workflow_id, run, version_id)
        request = EnqueueInvestigationRequest(run_id=retained.id)
        try:
            investigation = await client.peers.investigation.enqueue_investigation(request, client.actor)
            if investigation.status == "paused":
                await client.peers.investigation.resume_investigation(
                    InvestigationId(id=investigation.id), client.actor
                )
        finally:
            await client.settle(retained.id)
        return await see_through(client, investigation)


async def see_through(
    client: Client, investigation: Investigation, *, pausing: bool = True
) -> tuple[Investigation, dict[str, bytes]]:
    print_progress(f"Investigation {investigation.id}")
    investigation = await follow(client, investigation.id, pausing=pausing)
    children = await client.peers.workflow.list_runs(ListRunsRequest(parent_run_id=investigation.run_id), client.actor)
    for child in children.runs:
        await client.settle(child.id)
    return investigation, await client.reports(investigation)
