"""`isaes pause`, `resume`, `retry` and `cancel`."""

import asyncio
import json
import sys
from pathlib import Path

from isaes.cli.connection import connect
from isaes.cli.delivery import check_writable, print_exports, shortfall, write_files
from isaes.cli.following import unreported
from isaes.cli.investigate import see_through
from isaes.cli.terminal import print_report, print_rows
from isaes.runtime.messages import to_json
from isaes.runtime.settings import Settings
from isaes_protos.investigation.v1.investigation_pb2 import Investigation, InvestigationId


def stop_command(investigation_id: str, settings: Settings, *, cancel: bool, as_json: bool) -> None:
    investigation = asyncio.run(_stop(investigation_id, settings, cancel))
    if as_json:
        print(json.dumps(to_json(investigation), indent=2))
        return
    pending = investigation.requested and f"It will {investigation.requested} when its current call ends."
    print_rows(
        [("ID", investigation.id), ("Status", investigation.status), ("Next", pending or investigation.next_step)]
    )


def continue_command(investigation_id: str, settings: Settings, *, retry: bool, out: Path | None, as_json: bool) -> int:
    if out:
        check_writable(out)
    return hand_over(*asyncio.run(_continue(investigation_id, settings, retry)), out, as_json)


def hand_over(investigation: Investigation, files: dict[str, bytes], out: Path | None, as_json: bool) -> int:
    if not files:
        return unreported(investigation)
    written = write_files(out, files) if out else []
    if as_json:
        sys.stdout.buffer.write(files["report.json"])
    else:
        print_report(json.loads(files["report.json"]), written)
        if not out:
            print(f"To write its reports, run `isaes show {investigation.id} --out DIR`.")
    print_exports(files, aside=as_json)
    return shortfall(files, json.loads(files["report.json"]))


async def _stop(investigation_id: str, settings: Settings, cancel: bool) -> Investigation:
    async with connect(settings) as client:
        service = client.peers.investigation
        stop = service.cancel_investigation if cancel else service.pause_investigation
        return await stop(InvestigationId(id=investigation_id), client.actor)


async def _continue(investigation_id: str, settings: Settings, retry: bool) -> tuple[Investigation, dict[str, bytes]]:
    async with connect(settings) as client:
        service = client.peers.investigation
        requeue = service.retry_investigation if retry else service.resume_investigation
        queued = await requeue(InvestigationId(id=investigation_id), client.actor)
        await client.settle(queued.run_id)
        return await see_through(client, queued)
