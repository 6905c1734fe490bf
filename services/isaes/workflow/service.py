"""The workflow service."""

from collections.abc import AsyncIterator

from sqlalchemy import Connection, select

from isaes.runtime.database import insert_new, new_id, owned, timestamp
from isaes.runtime.events import emit
from isaes.runtime.messages import from_row
from isaes.runtime.references import Node, blob, refer
from isaes.runtime.service import Servicer
from isaes.science.config import parse_config
from isaes.sdk.errors import BadInput
from isaes.sdk.reading import Skipped
from isaes.sdk.run import Manifest
from isaes.workflow.intake import retain
from isaes.workflow.tables import runs, workflows
from isaes_protos.common.v1.common_pb2 import Actor
from isaes_protos.policy.v1.policy_pb2 import GetPolicyRequest
from isaes_protos.workflow.v1.workflow_pb2 import (
    GetRunRequest,
    GetWorkflowRequest,
    ImportRunRequest,
    OpenWorkflowRequest,
    Run,
    RunCompleted,
    Workflow,
)
from isaes_protos.workflow.v1.workflow_pb2_api import WorkflowService


class WorkflowServicer(Servicer, WorkflowService):
    async def open_workflow(self, request: OpenWorkflowRequest, actor: Actor) -> Workflow:
        if not request.key or not request.name:
            raise BadInput("A workflow needs a key and a name.")

        def find_or_create(connection: Connection) -> Workflow:
            identity = {"project": actor.project, "key": request.key}
            new = insert_new(workflows).values(id=new_id("wf"), name=request.name, created_at=timestamp(), **identity)
            connection.execute(new)
            return from_row(connection.execute(select(workflows).filter_by(**identity)).one(), Workflow)

        return await self.database.write(find_or_create)

    async def get_workflow(self, request: GetWorkflowRequest, actor: Actor) -> Workflow:
        row = await self.database.read(lambda connection: owned(connection, workflows, actor.project, request.id))
        return from_row(row, Workflow)

    async def import_run(self, request: AsyncIterator[ImportRunRequest], actor: Actor) -> Run:
        first = await anext(aiter(request), None)
        if first is None or not first.HasField("header"):
            raise BadInput("An import starts with its header.")
        header = first.header
        workflow = await self.get_workflow(GetWorkflowRequest(id=header.workflow_id), actor)
        parse_config(header.config.encode(), "isaes.toml")
        manifest = Manifest(
            name=header.name or workflow.name,
            question=header.question or None,
            config=header.config,
            skipped=tuple(Skipped(file=file, reason=reason) for file, reason in sorted(header.skipped.items())),
            files=await retain((each.part async for each in request), self.blobs, actor.project),
        )
        return await self._complete(workflow, manifest, actor)

    async def get_run(self, request: GetRunRequest, actor: Actor) -> Run:
        row = await self.database.read(lambda connection: owned(connection, runs, actor.project, request.id))
        return from_row(row, Run)

    async def _complete(self, workflow: Workflow, manifest: Manifest, actor: Actor) -> Run:
        identity = {"workflow_id": workflow.id, "manifest_sha256": await self.blobs.save(actor.project, manifest)}
        standing = await self.peers.policy.get_policy(GetPolicyRequest(workflow_id=workflow.id), actor)

        def record(connection: Connection) -> Run:
            run_id = new_id("run")
            new = insert_new(runs).values(
                id=run_id,
                project=actor.project,
                name=manifest.name,
                policy_revision=standing.revision,
                created_at=timestamp(),
                **identity,
            )
            if connection.execute(new).rowcount:
                needed = [identity["manifest_sha256"], *(file.sha256 for file in manifest.files)]
                refer(
                    connection, actor.project, Node("run", run_id), [Node("workflow", workflow.id), *map(blob, needed)]
                )
                emit(connection, RunCompleted(run_id=run_id), actor, run_id)
            return from_row(connection.execute(select(runs).filter_by(**identity)).one(), Run)

        return await self.database.write(record)
