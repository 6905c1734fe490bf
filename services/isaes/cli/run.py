"""`isaes run`: execute a workflow's program. The report and the investigation follow from its completion."""

import asyncio
import contextlib
from pathlib import Path

from isaes.cli.client import Client, LocalRun
from isaes.cli.delivery import INCOMPLETE, Delivery
from isaes.cli.inputs import local_file
from isaes.cli.investigate import conclude, see_through, session
from isaes.cli.terminal import complain, print_progress
from isaes.document.assembly import assemble
from isaes.document.formats import render
from isaes.presentation.bundling import packer
from isaes.runtime.settings import Settings
from isaes.sdk.errors import BadInput, Conflict
from isaes.sdk.examination import Examination
from isaes.sdk.reader import RunFile
from isaes.sdk.record import Json
from isaes.sdk.run import View
from isaes.workflow.parameters import for_run
from isaes_protos.investigation.v1.investigation_pb2 import EnqueueInvestigationRequest, ListInvestigationsRequest
from isaes_protos.policy.v1.policy_pb2 import Policy
from isaes_protos.presentation.v1.presentation_pb2 import PrepareReportRequest, Report
from isaes_protos.workflow.v1.workflow_pb2 import GetRunRequest, GetWorkflowRequest, Run


def run_command(
    local: LocalRun, values: list[str], inputs: list[str], policy: Policy | None, settings: Settings, delivery: Delivery
) -> int:
    """Without a policy it is a validation run."""
    if not local.declared.program:
        raise BadInput(f'{local.path} has no program; name one in its isaes.toml, as program = ["python", "solve.py"].')
    if policy is None and settings.server:
        raise BadInput("A validation run is reported only on this machine; add --server '' to run it here.")
    files = [local_file(name, Path(file)) for name, file in _pairs("--input", inputs).items()]
    return asyncio.run(_run(local, _values(local, values), files, policy, settings, delivery))


async def _run(
    local: LocalRun, values: Json, files: list[RunFile], policy: Policy | None, settings: Settings, delivery: Delivery
) -> int:
    async with session(local, settings) as client:
        peers, actor = client.peers, client.actor
        workflow_id = await client.open_workflow(local)
        if (await peers.workflow.get_workflow(GetWorkflowRequest(id=workflow_id), actor)).paused:
            raise Conflict(f"The workflow is paused; `isaes workflow unpause {workflow_id}` lets it run again.")
        if policy:
            await client.adopt_policy(workflow_id, policy)
        run = await client.start_run(workflow_id, local, values, files, validation=policy is None)
        print_progress(f"Running {local.name} as {run.id}")
        run = await peers.workflow.process_run(GetRunRequest(id=run.id), actor)
        if not run.manifest_sha256:
            complain(f"Run {run.id} is {run.status}. {run.failure}")
            return INCOMPLETE
        await client.settle(run.id)
        # The events have made the report already. Asking for it tells why, if the outputs cannot be read.
        report = await peers.presentation.prepare_report(PrepareReportRequest(run_id=run.id), actor)
        if policy is None:
            return _exit_code(run, delivery.deliver(await _render(client, report, delivery)))
        triggered = await peers.investigation.list_investigations(ListInvestigationsRequest(run_id=run.id), actor)
        if not client.services:
            # A server's own events may not have come to it yet.
            request = EnqueueInvestigationRequest(run_id=run.id)
            triggered.investigations.append(await peers.investigation.enqueue_investigation(request, actor))
        if not triggered.investigations:
            raise Conflict(
                f"Run {run.id} is retained but not investigated: the policy changed, or the workflow is full."
            )
        return _exit_code(run, conclude(*await see_through(client, triggered.investigations[0]), delivery))


def _exit_code(run: Run, delivered: int) -> int:
    return delivered or (INCOMPLETE if run.status == "failed" else 0)


async def _render(client: Client, report: Report, delivery: Delivery) -> dict[str, bytes]:
    assert client.services
    blobs, project = client.services.runtime.blobs, client.actor.project
    view = await blobs.load(project, report.view_sha256, View)
    examination = await blobs.load(project, view.examination_sha256, Examination)
    pack = await packer(client.services.runtime, report, client.actor) if "zip" in delivery.formats else None
    return render(assemble(examination, report.run_name), delivery.needed_formats, pack)


def _values(local: LocalRun, assignments: list[str]) -> Json:
    """Checked here too, so that a slip changes neither the policy nor the active version."""
    config = local.declared
    values: Json = {}
    for name, text in _pairs("--set", assignments).items():
        is_text = name in config.parameters and isinstance(config.parameters[name].value, str)
        values[name] = text if is_text else _literal(text)
    return for_run(config, values)


def _literal(text: str) -> bool | int | float | str:
    for kind in (int, float):
        with contextlib.suppress(ValueError):
            return kind(text)
    return {"true": True, "false": False}.get(text.strip().lower(), text)


def _pairs(option: str, assignments: list[str]) -> dict[str, str]:
    pairs = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not equals or name.strip() in pairs:
            raise BadInput(f"{option} takes NAME=VALUE, each name once, not {assignment!r}.")
        pairs[name.strip()] = value
    return pairs
