"""Sees each run through to its end. Whoever works on one holds its lock, which a crash releases."""

import asyncio
import contextlib
import logging
from typing import Any

from sqlalchemy import Connection, Row, select, update

from isaes.runtime.database import owned, timestamp
from isaes.runtime.events import emit
from isaes.runtime.home import Busy
from isaes.runtime.references import Node, blob, refer
from isaes.runtime.service import Runtime
from isaes.sdk.errors import BadInput, IsaesError, NoSandbox
from isaes.sdk.run import Manifest, ProgramReceipt
from isaes.workflow.tables import runs, workflows
from isaes_protos.accounts.v1.accounts_pb2 import AuthorityRequest
from isaes_protos.common.v1.common_pb2 import Actor
from isaes_protos.executor.v1.executor_pb2 import RunProgramRequest
from isaes_protos.policy.v1.policy_pb2 import GetPolicyRequest
from isaes_protos.workflow.v1.workflow_pb2 import RunCompleted

UNFINISHED = ("running", "blocked")
MAX_ATTEMPTS = 3
SWEEP_SECONDS = 30

log = logging.getLogger(__name__)


class Runner:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._database = runtime.database
        self._tasks: dict[str, asyncio.Task[None]] = {}

    async def process(self, run_id: str, actor: Actor) -> None:
        """Returns when the run has ended or is blocked, whichever process did the work."""
        async with self._runtime.locks.lock(run_id, waiting=lambda: None):
            row = await self._database.read(lambda connection: owned(connection, runs, actor.project, run_id))
            if row.status not in UNFINISHED:
                return
            if row.attempts >= MAX_ATTEMPTS:
                await self._fail(row, f"The run was interrupted {MAX_ATTEMPTS} times; find what ends the process.")
                return
            authority = await self._runtime.peers.accounts.get_authority(AuthorityRequest(), actor)
            if authority.HasField("refusal"):
                await self._set(row, status="blocked", failure=authority.refusal.message)
                return
            actor = authority.actor
            await self._set(row, status="running", failure="", attempts=row.attempts + 1)
            request = RunProgramRequest(key=run_id, order_sha256=row.order_sha256)
            try:
                ran = await self._runtime.peers.executor.run_program(request, actor)
            except NoSandbox as error:
                await self._set(row, status="blocked", failure=str(error), attempts=row.attempts)
            except BadInput as error:
                await self._fail(row, str(error))
            else:
                await self._finish(row, ran.manifest_sha256, actor)

    def start(self, run_id: str, actor: Actor) -> asyncio.Task[None]:
        """Processes the run in the background, so that it outlasts its caller."""
        if run_id not in self._tasks:
            task = self._tasks[run_id] = asyncio.create_task(self.process(run_id, actor))
            task.add_done_callback(lambda _: self._forget(run_id))
        return self._tasks[run_id]

    async def current(self, row: Row[Any]) -> tuple[Row[Any], str]:
        """The run and its status, which is `interrupted` if it should be running and nobody has it."""
        if row.status == "running" and row.id not in self._tasks:
            with contextlib.suppress(Busy):
                async with self._runtime.locks.lock(row.id):
                    row = await self._database.read(lambda connection: owned(connection, runs, row.project, row.id))
                    return row, "interrupted" if row.status == "running" else row.status
        return row, row.status

    async def supervise(self) -> None:
        """Takes up interrupted runs. A child is left to its investigation, which may have lost its authority."""
        running = select(runs).join(workflows).where(runs.c.status == "running", runs.c.kind != "child")
        running = running.where(~workflows.c.paused)
        while True:
            with contextlib.suppress(IsaesError):
                for row in await self._database.read(lambda connection: connection.execute(running).all()):
                    self.start(row.id, Actor(user=row.user, project=row.project))
            await asyncio.sleep(SWEEP_SECONDS)

    async def aclose(self) -> None:
        for task in self._tasks.values():
            task.cancel()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)

    async def _finish(self, row: Row[Any], manifest_sha256: str, actor: Actor) -> None:
        blobs = self._runtime.blobs
        manifest = await blobs.load(actor.project, manifest_sha256, Manifest)
        assert manifest.receipt_sha256
        receipt = await blobs.load(actor.project, manifest.receipt_sha256, ProgramReceipt)
        standing = await self._runtime.peers.policy.get_policy(GetPolicyRequest(workflow_id=row.workflow_id), actor)
        ended = update(runs).where(runs.c.id == row.id, runs.c.status == "running")
        ended = ended.values(
            status="failed" if receipt.failure else "completed",
            failure=receipt.failure or "",
            manifest_sha256=manifest_sha256,
            policy_revision=standing.revision,
            finished_at=timestamp(),
        )
        needed = [manifest_sha256, *manifest.blobs(), *(each.sha256 for each in receipt.outputs)]

        def record(connection: Connection) -> None:
            if connection.execute(ended).rowcount:
                refer(connection, actor.project, Node("run", row.id), map(blob, needed))
                emit(connection, RunCompleted(run_id=row.id), actor, row.id)

        await self._database.write(record)

    async def _fail(self, row: Row[Any], failure: str) -> None:
        await self._set(row, status="failed", failure=failure, finished_at=timestamp())

    async def _set(self, row: Row[Any], **columns: object) -> None:
        change = update(runs).where(runs.c.id == row.id, runs.c.status.in_(UNFINISHED)).values(**columns)
        await self._database.write(lambda connection: connection.execute(change))

    def _forget(self, run_id: str) -> None:
        task = self._tasks.pop(run_id)
        if not task.cancelled() and (error := task.exception()):
            log.error("Work on %s ended abruptly: %s", run_id, error)
