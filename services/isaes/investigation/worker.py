"""Takes investigations on, one worker each, and looks for any that were left behind."""

import asyncio
import contextlib
import logging
import time
from collections import Counter
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, and_, func, or_, select, update

from isaes.investigation.case import Case
from isaes.investigation.control import REQUEUED
from isaes.investigation.exclusion import exclusion_for
from isaes.investigation.external import Visit, awaits_client
from isaes.investigation.journal import LEASE_SECONDS, Journal, Superseded, read_entries
from isaes.investigation.loop import attempt
from isaes.investigation.stops import Stop
from isaes.investigation.tables import investigations
from isaes.runtime import logs
from isaes.runtime.database import DatabaseDown
from isaes.runtime.home import Busy
from isaes.runtime.service import Runtime
from isaes.runtime.tracing import span
from isaes.sdk.errors import IsaesError
from isaes_protos.common.v1.common_pb2 import Actor
from isaes_protos.policy.v1.policy_pb2 import GetPolicyRequest

ACTIVE = ("queued", "running")
SWEEP_SECONDS = 30
SWEEP_BATCH = 100
SWEEP_PAUSE_SECONDS = 0.5

log = logging.getLogger(__name__)


class Workers:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._closing = asyncio.Event()
        self._exclusion = exclusion_for(runtime)
        self._backlog = False
        self._room_made = asyncio.Event()

    def offer(self, investigation_id: str) -> None:
        """Starts it if there is room and no other is waiting. If not, it stays queued for a sweep to take in turn."""
        if self._room() and not self._backlog:
            self.start(investigation_id)
        else:
            self._backlog = True
            if self._room():
                self._room_made.set()

    def start(self, investigation_id: str, visit: Visit | None = None) -> asyncio.Task[None]:
        """This process's work on the investigation. It ends at once if there is none to do, or another has it."""
        if investigation_id not in self._tasks:
            task = self._tasks[investigation_id] = asyncio.create_task(self._work(investigation_id, visit))
            task.add_done_callback(lambda _: self._forget(investigation_id))
        return self._tasks[investigation_id]

    def working_on(self, investigation_id: str) -> bool:
        return investigation_id in self._tasks

    def given_up(self, investigation_id: str) -> bool:
        """Whether this process is closing, and will do no more for the investigation."""
        return self._closing.is_set() and not self.working_on(investigation_id)

    async def supervise(self) -> None:
        while True:
            self._backlog = False
            self._room_made.clear()
            try:
                await self.sweep()
            except IsaesError as error:
                log.warning("The search for work that was left behind failed: %s", error)
            await asyncio.sleep(SWEEP_PAUSE_SECONDS)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(SWEEP_SECONDS):
                    await self._room_made.wait()

    async def sweep(self, *among: ColumnElement[bool]) -> list[str]:
        """Starts a batch of the queued work that nobody took, and of the running work whose worker died."""
        column = investigations.c
        await self.block_outdated(*among)
        free = (self._claimable(), column.id.not_in(list(self._tasks)), *among)
        waiting = select(investigations).where(*free).order_by(column.updated_at)
        busy = select(column.project, func.count()).where(column.status == "running").group_by(column.project)
        rows, running = await self._runtime.database.read(
            lambda connection: (connection.execute(waiting).all(), Counter(dict(connection.execute(busy).all())))
        )
        queue = _in_fair_order([row for row in rows if not awaits_client(row)], running)
        found = queue[: min(SWEEP_BATCH, self._room())]
        self._backlog |= len(found) < len(queue)
        for investigation_id in found:
            self.start(investigation_id)
        if self._backlog and self._room():
            self._room_made.set()
        return found

    async def block_outdated(self, *among: ColumnElement[bool]) -> None:
        """Waiting jobs whose policy has changed go to a worker, which blocks them and writes their partial report."""
        column, database = investigations.c, self._runtime.database
        waiting = and_(column.status.in_(("paused", "queued")), *among)
        workflows = select(column.workflow_id, column.project, column.user).where(waiting).distinct()
        for workflow_id, project, user in await database.read(lambda db: db.execute(workflows).all()):
            request, actor = GetPolicyRequest(workflow_id=workflow_id), Actor(user=user, project=project)
            current = await self._runtime.peers.policy.get_policy(request, actor)
            outdated = and_(waiting, column.workflow_id == workflow_id, column.policy_revision < current.revision)
            for investigation_id in await self._ids(select(column.id).where(outdated).limit(SWEEP_BATCH)):
                await self._block(investigation_id)

    async def _block(self, investigation_id: str) -> None:
        """Asked to pause, it is any worker's to stop; and the worker looks at the policy first."""
        column = investigations.c
        waiting = (column.id == investigation_id, column.status.in_(("paused", "queued")), column.requested != "cancel")
        requeue = update(investigations).where(*waiting).values(REQUEUED | {"requested": "pause"})
        await self._runtime.database.write(lambda connection: connection.execute(requeue))
        await asyncio.wait([self.start(investigation_id)])

    async def aclose(self) -> None:
        """Lets each investigation finish the call that it is in, and queues it again."""
        self._closing.set()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)

    async def _ids(self, query: Any) -> list[str]:
        return await self._runtime.database.read(lambda connection: list(connection.scalars(query)))

    def _room(self) -> int:
        """Work that a caller is waiting on counts, but is never held back."""
        return max(0, self._runtime.settings.investigations_at_once - len(self._tasks))

    def _forget(self, investigation_id: str) -> None:
        task = self._tasks.pop(investigation_id)
        if self._backlog:
            self._room_made.set()
        if not task.cancelled() and (error := task.exception()):
            log.error("Work on %s ended abruptly: %s", investigation_id, error)

    async def _work(self, investigation_id: str, visit: Visit | None) -> None:
        logs.investigation_id.set(investigation_id)
        with contextlib.suppress(Busy, Superseded), span("investigation", investigation_id=investigation_id):
            async with self._exclusion.hold(investigation_id):
                # More than once where a resume, retry or cancellation arrives just as an attempt ends.
                while claimed := await self._runtime.database.write(
                    lambda db: self._claim(db, investigation_id, visit)
                ):
                    row, journal = claimed
                    if visit:
                        visit.begun = True
                    heartbeat = asyncio.create_task(_keep_lease(journal))
                    try:
                        await attempt(await Case.open(self._runtime, row, journal, visit), self._closing)
                    except (Superseded, DatabaseDown):
                        raise  # Its lease will lapse, and a sweep takes it up again.
                    except Exception as error:  # noqa: BLE001 - left running, it would fail again at every sweep
                        await _fail_without_report(journal, investigation_id, error)
                    finally:
                        heartbeat.cancel()

    def _claimable(self) -> ColumnElement[bool]:
        status = investigations.c.status
        return or_(status == "queued", and_(status == "running", self._exclusion.abandoned()))

    def _claim(
        self, connection: Connection, investigation_id: str, visit: Visit | None
    ) -> tuple[Row[Any], Journal] | None:
        column, now = investigations.c, time.time()
        free = select(investigations).where(column.id == investigation_id, self._claimable()).with_for_update()
        if self._closing.is_set() or not (before := connection.execute(free).first()):
            return None
        if awaits_client(before) and (not visit or visit.begun):
            return None
        taken = {"status": "running", "fence": before.fence + 1, "lease_until": now + LEASE_SECONDS}
        cleared = {"stop_reason": "", "next_step": "", "partial_report": ""}
        claim = update(investigations).where(column.id == investigation_id).values(taken | cleared)
        row = connection.execute(claim.returning(investigations)).one()
        # Nobody knows when the last worker died, so it is charged for as long as it can have lived.
        lapsed_at = min(now, before.lease_until) if before.status == "running" else None
        journal = Journal(self._runtime.database, row, read_entries(connection, investigation_id), lapsed_at)
        journal.take(connection)
        return row, journal


def _in_fair_order(rows: Sequence[Row[Any]], running: Counter[str]) -> list[str]:
    """Each next place goes to the project that would have the fewest running; within a project, the order stays."""
    turns = {}
    for row in rows:
        running[row.project] += 1
        turns[row.id] = running[row.project]
    return sorted(turns, key=turns.__getitem__)


async def _fail_without_report(journal: Journal, investigation_id: str, error: Exception) -> None:
    """For when not even a stop could be recorded. If this write fails too, whoever waits for the work is told."""
    if isinstance(error, IsaesError):
        cause = Stop("storage_failure", str(error))
    else:
        log.error("Investigation %s failed.", investigation_id, exc_info=error)
        cause = Stop("internal_error", f"{type(error).__name__} was raised; the log has the details")
    next_step = f"{cause.next_step(investigation_id)} No partial report could be written."
    await journal.abandon(status=cause.status, stop_reason=cause.reason, next_step=next_step, requested="")


async def _keep_lease(journal: Journal) -> None:
    while True:
        await asyncio.sleep(LEASE_SECONDS / 3)
        with contextlib.suppress(IsaesError):
            await journal.renew_lease()
