"""Takes investigations on, one worker each, and looks for any that were left behind."""

import asyncio
import contextlib
import logging
import time
from typing import Any

from sqlalchemy import Connection, Row, or_, select, update

from isaes.investigation.case import Case
from isaes.investigation.external import Visit, awaits_client
from isaes.investigation.journal import LEASE_SECONDS, Journal, Superseded, read_entries
from isaes.investigation.loop import attempt
from isaes.investigation.tables import investigations
from isaes.runtime.home import Busy
from isaes.runtime.service import Runtime
from isaes.sdk.errors import IsaesError

ACTIVE = ("queued", "running")
SWEEP_SECONDS = 30
SWEEP_BATCH = 100

log = logging.getLogger(__name__)


class Workers:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._closing = asyncio.Event()

    def start(self, investigation_id: str, visit: Visit | None = None) -> asyncio.Task[None]:
        """This process's work on the investigation. It ends at once if there is none to do, or another has it."""
        if investigation_id not in self._tasks:
            task = self._tasks[investigation_id] = asyncio.create_task(self._work(investigation_id, visit))
            task.add_done_callback(lambda _: self._forget(investigation_id))
        return self._tasks[investigation_id]

    def working_on(self, investigation_id: str) -> bool:
        return investigation_id in self._tasks

    async def supervise(self) -> None:
        """Picks up queued work whose event was lost, and running work whose worker died."""
        column = investigations.c
        while True:
            abandoned = select(column.id).where(
                column.status.in_(ACTIVE), or_(column.status == "queued", column.lease_until < time.time())
            )
            with contextlib.suppress(IsaesError):
                for investigation_id in await self._ids(abandoned.order_by(column.updated_at).limit(SWEEP_BATCH)):
                    self.start(investigation_id)
            await asyncio.sleep(SWEEP_SECONDS)

    async def aclose(self) -> None:
        """Lets each investigation finish the call that it is in, and queues it again."""
        self._closing.set()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)

    async def _ids(self, query: Any) -> list[str]:
        return await self._runtime.database.read(lambda connection: list(connection.scalars(query)))

    def _forget(self, investigation_id: str) -> None:
        task = self._tasks.pop(investigation_id)
        if not task.cancelled() and (error := task.exception()):
            log.error("Work on %s ended abruptly: %s", investigation_id, error)

    async def _work(self, investigation_id: str, visit: Visit | None) -> None:
        with contextlib.suppress(Busy, Superseded):
            async with self._runtime.home.lock(investigation_id):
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
                    finally:
                        heartbeat.cancel()

    def _claim(
        self, connection: Connection, investigation_id: str, visit: Visit | None
    ) -> tuple[Row[Any], Journal] | None:
        """The file lock shows that an earlier worker is dead, so its lease need not run out first."""
        column, now = investigations.c, time.time()
        before = connection.execute(select(investigations).where(column.id == investigation_id)).one()
        to_cancel = before.requested == "cancel" and before.status in ("paused", "blocked", "failed")
        if self._closing.is_set() or not (before.status in ACTIVE or to_cancel):
            return None
        if awaits_client(before) and (not visit or visit.begun):
            return None
        taken = {"status": "running", "fence": before.fence + 1, "lease_until": now + LEASE_SECONDS}
        cleared = {"stop_reason": "", "next_step": "", "partial_report": ""}
        claim = update(investigations).where(column.id == investigation_id).values(taken | cleared)
        row = connection.execute(claim.returning(investigations)).one()
        lapsed_at = min(now, before.lease_until) if before.status == "running" else None
        return row, Journal(self._runtime.database, row, read_entries(connection, investigation_id), lapsed_at)


async def _keep_lease(journal: Journal) -> None:
    while True:
        await asyncio.sleep(LEASE_SECONDS / 3)
        with contextlib.suppress(IsaesError):
            await journal.renew_lease()
