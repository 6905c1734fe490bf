"""`isaes submit`: hand a run over to its workflow's standing policy."""

import asyncio
import json

from isaes.cli.client import Client, LocalRun
from isaes.cli.connection import connect
from isaes.cli.delivery import INCOMPLETE, Delivery
from isaes.cli.investigate import conclude, see_through
from isaes.cli.terminal import complain, print_rows
from isaes.runtime.messages import to_json
from isaes.runtime.settings import Settings
from isaes_protos.investigation.v1.investigation_pb2 import Investigation
from isaes_protos.workflow.v1.workflow_pb2 import Run

TURNED_OFF = "The run is retained, but its policy is off; turn it on with `isaes policy set` and submit again."


def submit_command(run: LocalRun, settings: Settings, delivery: Delivery | None, as_json: bool) -> int:
    """With a delivery, it waits for the investigation and writes its reports."""

    async def submit() -> int:
        async with connect(settings) as client:
            retained, investigation = await client.submit(run)
            if not delivery:
                _print_receipt(client, retained, investigation, as_json)
                return 0
            if not investigation:
                complain(TURNED_OFF)
                return INCOMPLETE
            await client.settle(retained.id)
            return conclude(*await see_through(client, investigation, pausing=False), delivery)

    return asyncio.run(submit())


def _print_receipt(client: Client, run: Run, investigation: Investigation | None, as_json: bool) -> None:
    if as_json:
        print(json.dumps({"run": to_json(run), "investigation": investigation and to_json(investigation)}, indent=2))
    elif not investigation:
        print_rows([("Run", run.id), ("Next", TURNED_OFF)])
    else:
        unattended = client.services and investigation.status == "queued"
        advice = f"`isaes serve` will take it up, or run `isaes resume {investigation.id}`."
        print_rows(
            [
                ("Run", run.id),
                ("Verdict", investigation.verdict),
                ("Investigation", investigation.id),
                ("Status", investigation.status),
                ("Next", advice if unattended else investigation.next_step),
            ]
        )
