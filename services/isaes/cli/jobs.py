"""`isaes review` and `isaes formalize`."""

import asyncio
from pathlib import Path

from isaes.cli.connection import connect
from isaes.cli.control import hand_over
from isaes.cli.delivery import check_writable
from isaes.cli.investigate import budgets_from_flags, see_through
from isaes.runtime.messages import from_json
from isaes.runtime.settings import Settings
from isaes_protos.investigation.v1.investigation_pb2 import Investigation, InvestigationId, StartJobRequest


def job_command(
    brief: dict[str, object],
    formats: str | None,
    budgets: list[str],
    settings: Settings,
    out: Path | None,
    as_json: bool,
) -> int:
    if out:
        check_writable(out)
    given = {name: value for name, value in brief.items() if value is not None}
    given |= {"formats": (formats or "").lower().replace(",", " ").split(), "budgets": budgets_from_flags(budgets)}
    return hand_over(*asyncio.run(_run(from_json(given, StartJobRequest), settings)), out, as_json)


async def _run(request: StartJobRequest, settings: Settings) -> tuple[Investigation, dict[str, bytes]]:
    async with connect(settings) as client:
        service = client.peers.investigation
        job = await service.start_job(request, client.actor)
        if job.status == "paused":
            await service.resume_investigation(InvestigationId(id=job.id), client.actor)
        await client.settle(job.run_id)
        return await see_through(client, job)
