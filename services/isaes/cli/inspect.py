"""`isaes list` and `isaes show`."""

import asyncio
import json
from pathlib import Path

from isaes.cli.client import every
from isaes.cli.connection import connect
from isaes.cli.delivery import print_exports, write_files
from isaes.cli.terminal import job_rows, print_rows, print_table
from isaes.runtime.messages import to_json
from isaes.runtime.settings import Settings
from isaes_protos.investigation.v1.investigation_pb2 import (
    GetInvestigationRequest,
    Investigation,
    ListInvestigationsRequest,
)


def list_command(settings: Settings, as_json: bool, archived: bool) -> None:
    found = asyncio.run(_all(settings, archived))
    if as_json:
        print(json.dumps([to_json(each) for each in found], indent=2))
    elif found:
        rows = (
            (
                each.id,
                each.purpose.replace("isaes_autonomous", "research"),
                each.status,
                each.verdict,
                _when(each),
                each.run_name,
            )
            for each in found
        )
        print_table(("ID", "Purpose", "Status", "Verdict", "Queued (UTC)", "Run"), rows)
    else:
        print("No investigations yet. Start one with `isaes investigate PATH`.")


def show_command(investigation_id: str, settings: Settings, as_json: bool, out: Path | None) -> None:
    investigation, files = asyncio.run(_one(investigation_id, settings, with_reports=out is not None))
    written = write_files(out, files) if out else []
    print_exports(files, aside=True)
    if as_json:
        print(json.dumps(to_json(investigation), indent=2))
        return
    conclusions = json.loads(investigation.conclusions_json)
    counts = dict(investigation.usage)
    cost = counts.pop("cost_microdollars", None)
    usage = (f"{name.replace('_', ' ')} {used:,}" for name, used in sorted(counts.items()) if used)
    print_rows(
        [
            ("ID", investigation.id),
            ("Run", investigation.run_name),
            ("Question", investigation.question),
            ("Verdict", investigation.verdict),
            ("Status", investigation.status),
            ("Stage", investigation.stage),
            ("Stopped", investigation.next_step),
            ("Investigator", investigation.investigator),
            ("Used", ", ".join(usage)),
            ("Cost", None if cost is None else f"about US${cost / 1e6:,.4f}"),
            *((claim["id"], f"{claim['text']} ({claim['assessment']})") for claim in conclusions["claims"]),
            ("Answer", conclusions["summary"]),
            *job_rows(conclusions, in_full=True),
            *(("Report", str(path)) for path in written),
        ]
    )


async def _all(settings: Settings, archived: bool) -> list[Investigation]:
    async with connect(settings) as client:
        request = ListInvestigationsRequest(include_archived=archived)
        return await every(client.peers.investigation.list_investigations, request, client.actor)


async def _one(investigation_id: str, settings: Settings, with_reports: bool) -> tuple[Investigation, dict[str, bytes]]:
    async with connect(settings) as client:
        request = GetInvestigationRequest(id=investigation_id)
        investigation = await client.peers.investigation.get_investigation(request, client.actor)
        return investigation, await client.reports(investigation) if with_reports else {}


def _when(investigation: Investigation) -> str:
    return investigation.created_at[:16].replace("T", " ")
