"""`isaes workflow`: list and control workflows, and copy a run's files out."""

import asyncio
import json
from pathlib import Path
from typing import Any

from isaes.cli.client import Client, every
from isaes.cli.connection import connect
from isaes.cli.delivery import write_files
from isaes.cli.terminal import print_rows, print_table
from isaes.runtime.messages import to_json
from isaes.runtime.settings import Settings
from isaes.sdk.errors import BadInput
from isaes_protos.workflow.v1 import workflow_pb2 as pb

WORKFLOW = ("id", "name", "active_version_id", "paused")
COLUMNS = {
    **dict.fromkeys(("list", "pause", "unpause", "activate"), WORKFLOW),
    "versions": ("id", "workflow_id", "created_at"),
    "runs": ("id", "name", "kind", "status", "parameters", "parent_run_id", "failure"),
}


def workflow_command(
    action: str, target: str, settings: Settings, out: Path | None, as_json: bool, archived: bool
) -> None:
    if action not in (actions := (*COLUMNS, "export")):
        raise BadInput(f"There is no action {action!r}; the actions are {', '.join(actions)}.")
    if not target and action not in ("list", "versions", "runs"):
        raise BadInput(f"`isaes workflow {action}` needs an id.")

    async def perform() -> None:
        async with connect(settings) as client:
            if action == "export":
                await _export(client, target, out or Path(target))
                return
            records = [to_json(each) for each in await _records(client, action, target, archived)]
        if as_json:
            print(json.dumps(records, indent=2))
        else:
            headings = [name.removesuffix("_id").replace("_", " ").capitalize() for name in COLUMNS[action]]
            print_table(headings, ([str(each[name]) for name in COLUMNS[action]] for each in records))

    asyncio.run(perform())


async def _records(client: Client, action: str, target: str, archived: bool) -> list[Any]:
    service = client.peers.workflow
    if action == "activate":
        return [await service.activate_version(pb.VersionId(id=target), client.actor)]
    if action in ("pause", "unpause"):
        change = service.pause_workflow if action == "pause" else service.unpause_workflow
        return [await change(pb.GetWorkflowRequest(id=target), client.actor)]
    if action == "list":
        return await every(service.list_workflows, pb.ListWorkflowsRequest(include_archived=archived), client.actor)
    if target:
        await service.get_workflow(pb.GetWorkflowRequest(id=target), client.actor)
    if action == "versions" and not target:
        workflows = await _records(client, "list", "", archived)
        versions = [each for one in workflows for each in await _records(client, action, one.id, archived)]
        return sorted(versions, key=lambda each: each.created_at, reverse=True)
    if action == "versions":
        return await every(
            service.list_versions, pb.ListVersionsRequest(workflow_id=target, include_archived=archived), client.actor
        )
    return await every(
        service.list_runs, pb.ListRunsRequest(workflow_id=target, include_archived=archived), client.actor
    )


async def _export(client: Client, run_id: str, out: Path) -> None:
    service = client.peers.workflow
    contents = await service.get_run_contents(pb.GetRunRequest(id=run_id), client.actor)
    if await asyncio.to_thread(lambda: out.exists() and (not out.is_dir() or any(out.iterdir()))):
        raise BadInput(f"{out} is not an empty folder; name a new one with --out.")
    receipt = json.loads(contents.receipt_json or "{}")
    for name in {each["file"] for each in (*json.loads(contents.manifest_json)["files"], *receipt.get("outputs", ()))}:
        if Path(name).is_absolute() or ".." in Path(name).parts:
            raise BadInput(f"The run names a file {name!r} that would lie outside {out}.")
        parts = service.read_run_file(pb.ReadRunFileRequest(id=run_id, name=name), client.actor)
        write_files((out / name).parent, {Path(name).name: b"".join([part.data async for part in parts])})
    if receipt:
        write_files(out, {".receipt.json": json.dumps(receipt, indent=2).encode()})
    print_rows([("Written", str(out))])
