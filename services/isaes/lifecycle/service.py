"""The lifecycle service."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable

from sqlalchemy import Connection, select, update

from isaes.lifecycle import graph
from isaes.lifecycle.manifest import write_manifest
from isaes.lifecycle.sweeping import check_stores, sweep, waiting
from isaes.runtime import audit
from isaes.runtime.catalogue import catalogue
from isaes.runtime.database import timestamp
from isaes.runtime.home import Busy
from isaes.runtime.kinds import kinds
from isaes.runtime.references import Node
from isaes.runtime.service import Runtime, Servicer
from isaes.sdk.caches import forget_everything
from isaes.sdk.errors import BadInput, Conflict, IsaesError
from isaes_protos.common.v1.common_pb2 import Actor
from isaes_protos.lifecycle.v1 import lifecycle_pb2 as pb
from isaes_protos.lifecycle.v1.lifecycle_pb2_api import LifecycleService

SWEEP_SECONDS = 300
NAMED_OBSTACLES = 10

log = logging.getLogger(__name__)


class LifecycleServicer(Servicer, LifecycleService):
    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime)
        self._manifests: dict[str, str] = {}

    async def supervise(self) -> None:
        stored = select(catalogue.c.project).distinct()
        while True:
            with contextlib.suppress(IsaesError):
                for project in await self.database.read(lambda connection: connection.scalars(stored).all()):
                    await _logging_failure(self._sweep(project))
            await asyncio.sleep(SWEEP_SECONDS)

    async def aclose(self) -> None:
        for project in list(self.blobs.written):
            await _logging_failure(self._write_manifest(project))

    async def get_dependents(self, request: pb.RecordId, actor: Actor) -> pb.Dependents:
        found = await self.database.snapshot(lambda db: graph.dependents(db, actor, request.id))
        reasons = graph.obstacles(found, cascade=False, idle=await self._idle(found))
        record, *others = (_message(each, reasons.get(each.node, "")) for each in found)
        return pb.Dependents(record=record, dependents=others, deletable=not reasons)

    async def archive_record(self, request: pb.ChangeRecordRequest, actor: Actor) -> pb.Records:
        return await self._archive(request, actor, timestamp())

    async def unarchive_record(self, request: pb.ChangeRecordRequest, actor: Actor) -> pb.Records:
        return await self._archive(request, actor, "")

    async def delete_record(self, request: pb.ChangeRecordRequest, actor: Actor) -> pb.Deletion:
        project = actor.project
        idle = await self._idle(await self.database.read(lambda db: graph.dependents(db, actor, request.id)))
        await check_stores(self.database, self.blobs, project)

        def delete(connection: Connection) -> list[graph.Found]:
            found = graph.dependents(connection, actor, request.id)
            if reasons := graph.obstacles(found, cascade=request.cascade, idle=idle):
                raise Conflict(_refusal(request.id, reasons))
            graph.remove(connection, project, (each.node for each in found))
            _audit(connection, actor, "deleted", [each.node for each in found])
            return found

        deleted = await self.database.write(delete)
        try:
            erased = await sweep(self.database, self.blobs, project)
        finally:
            forget_everything()
            await self.database.scrub()
        await self._write_manifest(project)
        return pb.Deletion(
            records=[pb.Record(id=each.node.id, kind=each.node.kind, state="deleted") for each in deleted],
            erased_bytes=erased,
            waiting_files=await self.database.read(lambda connection: waiting(connection, project)),
        )

    async def sweep_storage(self, request: pb.SweepStorageRequest, actor: Actor) -> pb.Deletion:
        erased = await self._sweep(actor.project)
        left = await self.database.read(lambda connection: waiting(connection, actor.project))
        return pb.Deletion(erased_bytes=erased, waiting_files=left)

    async def _archive(self, request: pb.ChangeRecordRequest, actor: Actor, archived_at: str) -> pb.Records:
        tables = {name: table for name, (_, table) in kinds().items() if "archived_at" in table.c}

        def mark(connection: Connection) -> list[Node]:
            nodes = [each.node for each in graph.dependents(connection, actor, request.id)]
            if nodes[0].kind not in tables:
                raise BadInput(f"A {nodes[0].kind} cannot be archived; these can: {', '.join(sorted(tables))}.")
            nodes = [node for node in (nodes if request.cascade else nodes[:1]) if node.kind in tables]
            for node in nodes:
                connection.execute(update(tables[node.kind]).filter_by(id=node.id).values(archived_at=archived_at))
            _audit(connection, actor, "archived" if archived_at else "unarchived", nodes)
            return nodes

        state, marked = "archived" if archived_at else "retained", await self.database.write(mark)
        return pb.Records(records=[pb.Record(id=node.id, kind=node.kind, state=state) for node in marked])

    async def _idle(self, found: list[graph.Found]) -> set[Node]:
        idle = set()
        for each in found:
            if each.state == "running" and kinds()[each.node.kind][0].locked:
                with contextlib.suppress(Busy):
                    async with self.runtime.locks.lock(each.node.id):
                        idle.add(each.node)
        return idle

    async def _sweep(self, project: str) -> int:
        if erased := await sweep(self.database, self.blobs, project):
            forget_everything()
            await self.database.scrub()
        await self._write_manifest(project)
        return erased

    async def _write_manifest(self, project: str) -> None:
        if project in self.runtime.settings.project_buckets:
            last = self._manifests.get(project)
            self._manifests[project] = await write_manifest(self.database, self.blobs, project, last)


def _audit(connection: Connection, actor: Actor, action: str, nodes: list[Node]) -> None:
    """Only ids are logged, so that the log keeps nothing of what was deleted."""
    for node in nodes:
        detail = "" if node == nodes[0] else f"with {nodes[0].id}"
        audit.record(connection, actor.user, f"{node.kind}.{action}", node.id, detail, project=actor.project)


def _refusal(record_id: str, reasons: dict[Node, str]) -> str:
    named = [f"{node.kind} {node.id} {why}" for node, why in reasons.items()][:NAMED_OBSTACLES]
    more = f"; and {len(reasons) - len(named)} more" if len(reasons) > len(named) else ""
    only_needed = set(reasons.values()) == {"depends on it"}
    advice = "Archive it instead, or delete them too with `cascade`." if only_needed else "Nothing was deleted."
    return f"Cannot delete {record_id}: {'; '.join(named)}{more}. {advice}"


def _message(found: graph.Found, obstacle: str) -> pb.Record:
    needs = found.needs.id if found.needs else ""
    return pb.Record(id=found.node.id, kind=found.node.kind, state=found.state, needs=needs, obstacle=obstacle)


async def _logging_failure(work: Awaitable[object]) -> None:
    try:
        await work
    except IsaesError as error:
        log.warning("Storage upkeep is put off: %s", error)
