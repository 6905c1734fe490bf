"""`isaes investigate`: retain a run, adopt the policy of the flags, and see its investigation through."""

import asyncio
import re
from pathlib import Path

from isaes.cli.client import Client, LocalRun
from isaes.cli.delivery import INCOMPLETE, Delivery, inside
from isaes.cli.terminal import complain, print_progress
from isaes.cli.wiring import OWNER, embedded
from isaes.policy.validation import complete
from isaes.runtime.messages import from_json
from isaes.runtime.settings import Settings, load_settings
from isaes.sdk.errors import BadInput
from isaes_protos.investigation.v1.investigation_pb2 import (
    EnqueueInvestigationRequest,
    Investigation,
    InvestigationId,
    WatchInvestigationRequest,
)
from isaes_protos.policy.v1.policy_pb2 import Policy

CAPABILITIES = {"literature": "online_research", "code": "allow_generated_code", "followups": "allow_followup_runs"}


def investigate_command(
    path: Path, question: str | None, config: Path | None, policy: Policy, delivery: Delivery
) -> int:
    run, settings = LocalRun.at(path, question, config), load_settings()
    if inside(settings.home, path):
        raise BadInput(
            f"The state folder {settings.home} lies inside the run; set PF_ISAES_HOME to a folder outside it."
        )
    investigation, files = asyncio.run(_investigate(run, policy, settings))
    if not files:
        complain(investigation.next_step)
        return INCOMPLETE
    return delivery.deliver(files)


def policy_from_flags(share: bool, budgets: list[str], allow: str) -> Policy:
    granted = {"enabled": True, "share_with_provider": share}
    for name in allow.replace(",", " ").split():
        if name not in CAPABILITIES:
            raise BadInput(f"--allow takes a list of {', '.join(CAPABILITIES)}, not {name!r}.")
        if name == "literature":
            raise BadInput("Literature research is not offered yet; leave it out of --allow.")
        granted[CAPABILITIES[name]] = True
    limits = {}
    for budget in budgets:
        if not (match := re.fullmatch(r"\s*(?:max_)?(\w+)\s*=\s*(-?[0-9]+(?:_[0-9]+)*)\s*", budget)):
            raise BadInput(f"--budget takes a name and a whole number, as in max_tool_calls=50, not {budget!r}.")
        limits[f"max_{match[1]}"] = int(match[2])
    return complete(from_json({**granted, "budgets": limits}, Policy))


async def _investigate(run: LocalRun, policy: Policy, settings: Settings) -> tuple[Investigation, dict[str, bytes]]:
    def waiting() -> None:
        print_progress("Waiting for another command that is investigating this run")

    # One command at a time for a folder: a second one's flags would otherwise revoke the first one's policy.
    async with embedded(settings) as services, services.runtime.home.lock(run.key, waiting=waiting):
        client = Client(services.runtime.peers, OWNER)
        workflow_id = await client.open_workflow(run)
        await client.adopt_policy(workflow_id, policy)
        print_progress(f"Reading {run.name}")
        retained = await client.import_run(workflow_id, run)
        request = EnqueueInvestigationRequest(run_id=retained.id)
        try:
            investigation = await client.peers.investigation.enqueue_investigation(request, OWNER)
            if investigation.status == "paused":
                await client.peers.investigation.resume_investigation(InvestigationId(id=investigation.id), OWNER)
        finally:
            await services.dispatcher.drain(retained.id)
        print_progress(f"Investigation {investigation.id}")
        investigation = await follow(client, investigation.id)
        return investigation, await client.reports(investigation)


async def follow(client: Client, investigation_id: str) -> Investigation:
    """Works on the investigation until it ends or stops, showing each step."""
    service = client.peers.investigation

    async def watch() -> None:
        async for progress in service.watch_investigation(WatchInvestigationRequest(id=investigation_id), client.actor):
            print_progress(progress.text)

    investigation, _ = await asyncio.gather(
        service.process_investigation(InvestigationId(id=investigation_id), client.actor), watch()
    )
    return investigation
