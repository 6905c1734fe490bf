"""`isaes policy`: show, set or turn off a workflow's standing policy."""

import asyncio
import json
from pathlib import Path

from isaes.cli.client import Client, every, workflow_identity
from isaes.cli.connection import connect
from isaes.cli.investigate import CAPABILITIES
from isaes.cli.terminal import print_rows
from isaes.runtime.messages import to_json
from isaes.runtime.settings import Settings
from isaes.sdk.errors import BadInput, NotFound
from isaes_protos.policy.v1.policy_pb2 import GetPolicyRequest, Policy, PolicyRevision
from isaes_protos.workflow.v1.workflow_pb2 import ListWorkflowsRequest, OpenWorkflowRequest


def policy_command(
    path: Path | None, workflow: str | None, new: Policy | None, *, off: bool, settings: Settings, as_json: bool
) -> None:
    if (path is None) == (workflow is None):
        raise BadInput("Name the workflow either by its PATH or with --workflow NAME.")
    if new and path and not path.exists():
        raise BadInput(f"{path} does not exist; for a policy over many folders, use --workflow NAME.")
    key, name = workflow_identity(path or Path(), workflow)

    async def perform() -> PolicyRevision:
        async with connect(settings) as client:
            if new:
                opened = await client.peers.workflow.open_workflow(
                    OpenWorkflowRequest(key=key, name=name), client.actor
                )
                return await client.adopt_policy(opened.id, new)
            standing = await _standing(client, key, name)
            if not (off and standing.policy.enabled):
                return standing
            standing.policy.enabled = False
            return await client.adopt_policy(standing.workflow_id, standing.policy)

    standing = asyncio.run(perform())
    if as_json:
        print(json.dumps(to_json(standing), indent=2))
        return
    policy = standing.policy
    model = "an MCP client" if policy.external_client else "the configured model, which is sent the evidence"
    print_rows(
        [
            ("Workflow", f"{name} ({standing.workflow_id})"),
            ("Revision", str(standing.revision)),
            ("Policy", "on" if policy.enabled else "off"),
            ("Investigator", model if policy.share_with_provider else "rules"),
            ("Allowed", ", ".join(word for word, flag in CAPABILITIES.items() if getattr(policy, flag))),
            ("Domains", ", ".join(policy.domain_allowlist)),
            ("Budgets", ", ".join(f"{field.name}={limit}" for field, limit in policy.budgets.ListFields())),
        ]
    )


async def _standing(client: Client, key: str, name: str) -> PolicyRevision:
    """Looks the workflow up without opening it, so that a slip of the name creates none."""
    request = ListWorkflowsRequest(include_archived=True)
    for workflow in await every(client.peers.workflow.list_workflows, request, client.actor):
        if workflow.key == key:
            return await client.peers.policy.get_policy(GetPolicyRequest(workflow_id=workflow.id), client.actor)
    raise NotFound(f"There is no workflow for {name!r} yet; `isaes policy set` makes one.")
