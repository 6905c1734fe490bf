"""The workflow service."""

import asyncio
import json
from collections.abc import AsyncIterator
from typing import Any

from sqlalchemy import Connection, Row, Table, select, update

from isaes.runtime.database import insert_new, new_id, owned, timestamp
from isaes.runtime.messages import from_row
from isaes.runtime.pages import page
from isaes.runtime.references import ROOT, Node, blob, refer
from isaes.runtime.service import Runtime, Servicer
from isaes.science.config import CONFIG_NAME, PARAMETERS_NAME, Config, parse_config
from isaes.sdk.errors import BadInput, Conflict, NoSandbox, NotFound
from isaes.sdk.reading import Skipped
from isaes.sdk.run import Definition, Manifest, ProgramReceipt
from isaes.workflow import parameters
from isaes.workflow.intake import header_of, require_holdouts, retain
from isaes.workflow.records import add_run
from isaes.workflow.runner import UNFINISHED, Runner
from isaes.workflow.tables import runs, versions, workflows
from isaes_protos.common.v1.common_pb2 import Actor
from isaes_protos.policy.v1.policy_pb2 import GetPolicyRequest
from isaes_protos.workflow.v1 import workflow_pb2 as pb
from isaes_protos.workflow.v1.workflow_pb2 import Run, Version, Workflow
from isaes_protos.workflow.v1.workflow_pb2_api import WorkflowService


class WorkflowServicer(Servicer, WorkflowService):
    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime)
        self._runner = Runner(runtime)

    async def supervise(self) -> None:
        await self._runner.supervise()

    async def aclose(self) -> None:
        await self._runner.aclose()

    async def open_workflow(self, request: pb.OpenWorkflowRequest, actor: Actor) -> Workflow:
        if not request.key or not request.name:
            raise BadInput("A workflow needs a key and a name.")

        def find_or_create(connection: Connection) -> Workflow:
            identity = {"project": actor.project, "key": request.key}
            new = insert_new(workflows).values(id=new_id("wf"), name=request.name, created_at=timestamp(), **identity)
            connection.execute(new)
            row = connection.execute(select(workflows).filter_by(**identity)).one()
            refer(connection, actor.project, Node("workflow", row.id), [ROOT])
            return from_row(row, Workflow)

        return await self.database.write(find_or_create)

    async def get_workflow(self, request: pb.GetWorkflowRequest, actor: Actor) -> Workflow:
        return from_row(await self._row(workflows, request.id, actor), Workflow)

    async def list_workflows(self, request: pb.ListWorkflowsRequest, actor: Actor) -> pb.Workflows:
        rows, token = await self._page(workflows, request, actor)
        return pb.Workflows(workflows=[from_row(row, Workflow) for row in rows], next_page_token=token)

    async def pause_workflow(self, request: pb.GetWorkflowRequest, actor: Actor) -> Workflow:
        return await self._change(request.id, actor, paused=True)

    async def unpause_workflow(self, request: pb.GetWorkflowRequest, actor: Actor) -> Workflow:
        return await self._change(request.id, actor, paused=False)

    async def create_version(self, request: AsyncIterator[pb.CreateVersionRequest], actor: Actor) -> Version:
        header = await header_of(request)
        workflow, config = await self._row(workflows, header.workflow_id, actor), _config(header.config)
        if not config.program:
            raise BadInput(f'{CONFIG_NAME} names no program; add a line such as program = ["python", "solve.py"].')
        if (config.time_limit_seconds or 0) > (most := self.runtime.settings.program_seconds):
            raise BadInput(f"time_limit_seconds is over the limit of {most:g}, which PF_ISAES_PROGRAM_SECONDS sets.")
        files, materials = await retain(request, self.blobs, actor.project)
        await require_holdouts(files, config, self.blobs, actor.project)
        if materials:
            raise BadInput("Materials belong to a run, not to a version.")
        inputs = tuple(each for each in files if not config.is_output(each.file))
        digest = await self.blobs.save(actor.project, Definition(config=header.config, files=inputs))

        def record(connection: Connection) -> Version:
            identity = {"workflow_id": workflow.id, "definition_sha256": digest}
            new = insert_new(versions).values(
                id=new_id("ver"), project=actor.project, created_at=timestamp(), **identity
            )
            owned(connection, workflows, actor.project, workflow.id)
            connection.execute(new)
            row = connection.execute(select(versions).filter_by(**identity)).one()
            needed = [Node("workflow", workflow.id), blob(digest), *(blob(each.sha256) for each in inputs)]
            refer(connection, actor.project, Node("version", row.id), needed)
            return from_row(row, Version)

        return await self.database.write(record)

    async def get_version(self, request: pb.VersionId, actor: Actor) -> Version:
        row = await self._row(versions, request.id, actor)
        definition = await self.blobs.load(actor.project, row.definition_sha256, Definition)
        return from_row(row, Version, definition_json=definition.model_dump_json())

    async def list_versions(self, request: pb.ListVersionsRequest, actor: Actor) -> pb.Versions:
        rows, token = await self._page(versions, request, actor, workflow_id=request.workflow_id)
        return pb.Versions(versions=[from_row(row, Version) for row in rows], next_page_token=token)

    async def activate_version(self, request: pb.VersionId, actor: Actor) -> Workflow:
        version = await self._row(versions, request.id, actor)
        return await self._change(version.workflow_id, actor, active_version_id=version.id)

    async def import_run(self, request: AsyncIterator[pb.ImportRunRequest], actor: Actor) -> Run:
        header = await header_of(request)
        workflow, config = await self._row(workflows, header.workflow_id, actor), _config(header.config)
        files, materials = await retain(request, self.blobs, actor.project)
        await require_holdouts(files, config, self.blobs, actor.project)
        manifest = Manifest(
            name=header.name or workflow.name,
            question=header.question or None,
            config=header.config,
            skipped=tuple(Skipped(file=file, reason=reason) for file, reason in sorted(header.skipped.items())),
            files=files,
            materials=materials,
        )
        order_sha256 = ""
        if header.version_id:
            definition = await self._definition(workflow.id, header.version_id, actor)
            if definition.config != header.config:
                raise BadInput(f"The run's {CONFIG_NAME} is not that of version {header.version_id}.")
            manifest = await self._with_values_used(manifest, config, actor)
            order = manifest.model_copy(update={"files": definition.files, "skipped": ()})
            order_sha256 = await self.blobs.save(actor.project, order)
        digest = await self.blobs.save(actor.project, manifest)
        standing = await self.peers.policy.get_policy(GetPolicyRequest(workflow_id=workflow.id), actor)
        columns = {
            "workflow_id": workflow.id,
            "key": f"imported/{digest}/{header.version_id}",
            "name": manifest.name,
            "kind": "imported",
            "status": "completed",
            "version_id": header.version_id,
            "parameters_json": json.dumps(parameters.for_run(config, manifest.parameters)),
            "order_sha256": order_sha256,
            "manifest_sha256": digest,
            "policy_revision": standing.revision,
            "finished_at": timestamp(),
        }
        needed = [digest, *manifest.blobs(), *filter(None, [order_sha256])]
        return from_row(await self.database.write(lambda db: add_run(db, actor, needed, **columns)), Run)

    async def start_run(self, request: AsyncIterator[pb.StartRunRequest], actor: Actor) -> Run:
        header = await header_of(request)
        workflow = await self._row(workflows, header.workflow_id, actor)
        version_id = header.version_id or workflow.active_version_id
        if not version_id:
            raise Conflict(f"Workflow {workflow.id} has no active version; activate one first.")
        kind = "validation" if header.validation else "executed"
        _authorise(workflow, version_id, kind)
        definition = await self._definition(workflow.id, version_id, actor)
        given = parameters.parse(header.parameters_json, "parameters")
        values = parameters.for_run(_config(definition.config), given)
        files, materials = await retain(request, self.blobs, actor.project)
        inputs = {each.file: each for each in (*definition.files, *files)}
        order = Manifest(
            name=workflow.name,
            question=header.question or None,
            config=definition.config,
            files=tuple(inputs[name] for name in sorted(inputs)),
            skipped=(),
            materials=materials,
            parameters=values,
        )
        row = await self._place(order, header.key, actor, workflow_id=workflow.id, version_id=version_id, kind=kind)
        self._runner.start(row.id, actor)
        return from_row(row, Run)

    async def process_run(self, request: pb.GetRunRequest, actor: Actor) -> Run:
        row, status = await self._runner.current(await self._row(runs, request.id, actor))
        if status in ("interrupted", "blocked"):
            _authorise(await self._row(workflows, row.workflow_id, actor), row.version_id, row.kind)
        await asyncio.shield(self._runner.start(row.id, actor))
        return await self.get_run(request, actor)

    async def check_child(self, request: pb.ChildRequest, actor: Actor) -> Run:
        parent, _ = await self._child_order(request, actor)
        return from_row(parent, Run)

    async def run_child(self, request: pb.ChildRequest, actor: Actor) -> Run:
        parent, order = await self._child_order(request, actor)
        lineage = {"workflow_id": parent.workflow_id, "version_id": parent.version_id, "parent_run_id": parent.id}
        row = await self._place(order, request.key, actor, kind="child", **lineage)
        # Not in the background: the child must stop when its investigation runs out of time.
        await self._runner.process(row.id, actor)
        child = await self.get_run(pb.GetRunRequest(id=row.id), actor)
        if child.status == "blocked":
            raise NoSandbox(child.failure)
        return child

    async def get_run(self, request: pb.GetRunRequest, actor: Actor) -> Run:
        return await self._run(await self._row(runs, request.id, actor))

    async def list_runs(self, request: pb.ListRunsRequest, actor: Actor) -> pb.Runs:
        filters = {"workflow_id": request.workflow_id, "kind": request.kind, "parent_run_id": request.parent_run_id}
        rows, token = await self._page(runs, request, actor, **filters)
        return pb.Runs(runs=[await self._run(row) for row in rows], next_page_token=token)

    async def get_run_contents(self, request: pb.GetRunRequest, actor: Actor) -> pb.RunContents:
        manifest, receipt = await self._contents(request.id, actor)
        return pb.RunContents(
            manifest_json=manifest.model_dump_json(), receipt_json=receipt.model_dump_json() if receipt else ""
        )

    async def read_run_file(self, request: pb.ReadRunFileRequest, actor: Actor) -> AsyncIterator[pb.FilePart]:
        manifest, receipt = await self._contents(request.id, actor)
        if role := request.material_role:
            files = {each.file: each.sha256 for each in manifest.materials if each.role == role}
        else:
            files = {each.file: each.sha256 for each in (*manifest.files, *(receipt.outputs if receipt else ()))}
        if request.name not in files:
            raise NotFound(f"Run {request.id} has no {f'{role} material' if role else 'file'} {request.name!r}.")
        async for data in self.blobs.stream(actor.project, files[request.name]):
            yield pb.FilePart(name=request.name, data=data)

    async def _child_order(self, request: pb.ChildRequest, actor: Actor) -> tuple[Row[Any], Manifest]:
        parent = await self._row(runs, request.parent_run_id, actor)
        if not parent.order_sha256:
            raise BadInput("This run came with no registered program, so it cannot be run again.")
        order = await self.blobs.load(actor.project, parent.order_sha256, Manifest)
        given = parameters.parse(request.parameters_json, "parameters")
        values = parameters.for_child(_config(order.config), order.parameters, given)
        _authorise(await self._row(workflows, parent.workflow_id, actor), parent.version_id, "child")
        return parent, order.model_copy(update={"parameters": values})

    async def _place(self, order: Manifest, key: str, actor: Actor, **identity: str) -> Row[Any]:
        """The run that carries out the order: that of the key, or without one an unfinished twin; else a new one."""
        identity["order_sha256"] = digest = await self.blobs.save(actor.project, order)
        columns = {"name": order.name, "status": "running", "parameters_json": json.dumps(order.parameters)}

        def record(connection: Connection) -> Row[Any]:
            _authorise(
                owned(connection, workflows, actor.project, identity["workflow_id"]),
                identity["version_id"],
                identity["kind"],
            )
            twin = select(runs).filter_by(**identity).where(runs.c.status.in_(UNFINISHED))
            if not key and (row := connection.execute(twin).first()):
                return row
            full_key = f"{identity['kind']}/{key or new_id('key')}"
            row = add_run(connection, actor, [digest, *order.blobs()], key=full_key, **columns, **identity)
            if row.order_sha256 != digest:
                raise Conflict(f"The key {key!r} was already used for another request.")
            return row

        return await self.database.write(record)

    async def _with_values_used(self, manifest: Manifest, config: Config, actor: Actor) -> Manifest:
        """An imported run was made with its own parameters.json, which may differ from the declared values."""
        used = {}
        if file := next((each for each in manifest.files if each.file == PARAMETERS_NAME), None):
            content = await asyncio.to_thread(self.blobs.read, actor.project, file.sha256)
            used = parameters.parse(content, PARAMETERS_NAME)
        values = parameters.for_run(config, {name: used[name] for name in config.parameters if name in used})
        return manifest.model_copy(update={"parameters": values})

    async def _contents(self, run_id: str, actor: Actor) -> tuple[Manifest, ProgramReceipt | None]:
        row = await self._row(runs, run_id, actor)
        manifest = await self.blobs.load(actor.project, row.manifest_sha256 or row.order_sha256, Manifest)
        if not manifest.receipt_sha256:
            return manifest, None
        return manifest, await self.blobs.load(actor.project, manifest.receipt_sha256, ProgramReceipt)

    async def _definition(self, workflow_id: str, version_id: str, actor: Actor) -> Definition:
        version = await self._row(versions, version_id, actor)
        if version.workflow_id != workflow_id:
            raise NotFound(f"Workflow {workflow_id} has no version {version_id!r}.")
        return await self.blobs.load(actor.project, version.definition_sha256, Definition)

    async def _change(self, workflow_id: str, actor: Actor, **columns: object) -> Workflow:
        change = update(workflows).filter_by(id=workflow_id, project=actor.project).values(**columns)
        await self.database.write(lambda connection: connection.execute(change))
        return from_row(await self._row(workflows, workflow_id, actor), Workflow)

    async def _run(self, row: Row[Any]) -> Run:
        row, status = await self._runner.current(row)
        return from_row(row, Run, status=status)

    async def _row(self, table: Table, record_id: str, actor: Actor) -> Row[Any]:
        return await self.database.read(lambda connection: owned(connection, table, actor.project, record_id))

    async def _page(self, table: Table, request: Any, actor: Actor, **filters: str) -> tuple[Any, str]:
        return await self.database.read(
            lambda db: page(
                db,
                table,
                request.page_size,
                request.page_token,
                request.include_archived,
                project=actor.project,
                **filters,
            )
        )


def _authorise(workflow: Row[Any], version_id: str, kind: str) -> None:
    """A validation run may try a version before it is made the active one."""
    if workflow.paused:
        raise Conflict(f"The workflow is paused; `isaes workflow unpause {workflow.id}` lets it run again.")
    if kind != "validation" and version_id != workflow.active_version_id:
        raise Conflict(
            f"Version {version_id} is not the active one; `isaes workflow activate {version_id}` makes it so."
        )


def _config(text: str) -> Config:
    return parse_config(text.encode(), CONFIG_NAME)
