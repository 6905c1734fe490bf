"""`isaes workflow`: list and control workflows, and copy a run's files out."""

import asyncio
import json
from pathlib import Path
from typing import Any

from isaes.cli.delivery import write_files
from isaes.cli.terminal import print_rows, print_table
from isaes.cli.wiring import OWNER, embedded
from isaes.runtime.messages import to_json
from isaes.runtime.settings import load_settings
from isaes.sdk.errors import BadInput
from isaes.workflow.records import MAX_PAGE_SIZE
from isaes_protos.workflow.v1 import workflow_pb2 as pb
from isaes_protos.workflow.v1.workflow_pb2_api import WorkflowService

WORKFLOW = ("id", "name", "active_version_id", "paused")
COLUMNS = {
    **dict.fromkeys(("list", "pause", "unpause", "activate"), WORKFLOW),
    "versions": ("id", "workflow_id", "created_at"),
    "runs": ("id", "name", "kind", "status", "parameters", "parent_run_id", "failure"),
}


def workflow_command(action: str, target: str, out: Path | None, as_json: bool, archived: bool) -> None:
    if action not in (actions := (*COLUMNS, "export")):
        raise BadInput(f"There is no action {action!r}; the actions are {', '.join(actions)}.")
    if not target and action not in ("list", "versions", "runs"):
        raise BadInput(f"`isaes workflow {action}` needs an id.")

    async def perform() -> None:
        async with embedded(load_settings()) as services:
            service = services.runtime.peers.workflow
            if action == "export":
                await _export(service, target, out or Path(target))
                return
            records = [to_json(each) for each in await _records(service, action, target, archived)]
        if as_json:
            print(json.dumps(records, indent=2))
        else:
            headings = [name.removesuffix("_id").replace("_", " ").capitalize() for name in COLUMNS[action]]
            print_table(headings, ([str(each[name]) for name in COLUMNS[action]] for each in records))

    asyncio.run(perform())


async def _records(service: WorkflowService, action: str, target: str, archived: bool) -> list[Any]:
    if action == "activate":
        return [await service.activate_version(pb.VersionId(id=target), OWNER)]
    if action in ("pause", "unpause"):
        change = service.pause_workflow if action == "pause" else service.unpause_workflow
        return [await change(pb.GetWorkflowRequest(id=target), OWNER)]
    listings: dict[str, tuple[str, Any]] = {
        "list": ("workflows", pb.ListWorkflowsRequest(page_size=MAX_PAGE_SIZE)),
        "versions": ("versions", pb.ListVersionsRequest(workflow_id=target, page_size=MAX_PAGE_SIZE)),
        "runs": ("runs", pb.ListRunsRequest(workflow_id=target, page_size=MAX_PAGE_SIZE)),
    }
    (name, request), records = listings[action], []
    request.include_archived = archived
    if target and action != "list":
        await service.get_workflow(pb.GetWorkflowRequest(id=target), OWNER)
    while True:
        page = await getattr(service, f"list_{name}")(request, OWNER)
        records += getattr(page, name)
        if not page.next_page_token:
            return records
        request.page_token = page.next_page_token


async def _export(service: WorkflowService, run_id: str, out: Path) -> None:
    contents = await service.get_run_contents(pb.GetRunRequest(id=run_id), OWNER)
    if await asyncio.to_thread(lambda: out.exists() and (not out.is_dir() or any(out.iterdir()))):
        raise BadInput(f"{out} is not an empty folder; name a new one with --out.")
    receipt = json.loads(contents.receipt_json or "{}")
    for name in {each["file"] for each in (*json.loads(contents.manifest_json)["files"], *receipt.get("outputs", ()))}:
        parts = service.read_run_file(pb.ReadRunFileRequest(id=run_id, name=name), OWNER)
        write_files((out / name).parent, {Path(name).name: b"".join([part.data async for part in parts])})
    if receipt:
        write_files(out, {".receipt.json": json.dumps(receipt, indent=2).encode()})
    print_rows([("Written", str(out))])
