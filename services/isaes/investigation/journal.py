"""The append-only journal of one investigation, fenced so that only its current worker can write."""

import math
import time
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, bindparam, insert, select, update

from isaes.investigation.entries import ENTRY, Entry, Receipt
from isaes.investigation.state import State
from isaes.investigation.stops import REQUESTS, Stop
from isaes.investigation.tables import investigations, journal
from isaes.runtime.database import Database, timestamp
from isaes.runtime.references import Node, blob, refer

LEASE_SECONDS = 15

_ROW = investigations.c
_FENCED = update(investigations).where(_ROW.id == bindparam("key"), _ROW.fence == bindparam("held"))
_FENCED_UNLESS_ASKED_TO_STOP = _FENCED.where(_ROW.requested == "")
_APPEND = insert(journal)


class Superseded(Exception):
    """Another worker has taken the investigation over."""


def read_entries(connection: Connection, investigation_id: str, after: int = 0) -> Sequence[Row[Any]]:
    following = select(journal).where(journal.c.investigation_id == investigation_id, journal.c.sequence > after)
    return connection.execute(following.order_by(journal.c.sequence)).all()


def fold(rows: Sequence[Row[Any]]) -> State:
    state = State()
    for row in rows:
        state.apply(ENTRY.validate_json(row.entry))
    return state


class Journal:
    """Outcomes are noted, and reach the disk together with the next intent: two commits a step."""

    def __init__(self, database: Database, row: Row[Any], entries: Sequence[Row[Any]], lapsed_at: float | None) -> None:
        self.state = fold(entries)
        self._database = database
        self._row = row
        self._length = len(entries)
        self._noted: list[Entry] = []
        self._active_before = entries[-1].active_seconds if entries else 0.0
        if entries and lapsed_at:
            # Nobody knows when the last worker died, so it is charged for as long as it can have lived.
            self._active_before += max(0, lapsed_at - datetime.fromisoformat(entries[-1].at).timestamp())
        self._began = time.monotonic()

    @property
    def active_seconds(self) -> float:
        return self._active_before + time.monotonic() - self._began

    @property
    def usage(self) -> dict[str, int]:
        return {**self.state.usage, "active_seconds": math.floor(self.active_seconds)}

    def note(self, entry: Entry) -> None:
        """Records an outcome. It counts at once, and is committed before anything further has an effect."""
        self._noted.append(entry)
        self.state.apply(entry)

    async def intend(self, *intents: Entry) -> None:
        """Commits what was noted and these intents, unless the owner has asked for a pause or cancellation."""
        if requested := await self._commit(intents, {}, heed_requests=True):
            raise Stop(*REQUESTS[requested])

    async def commit(self, *entries: Entry, **columns: object) -> None:
        """Commits what was noted and these entries, and sets columns of the investigation's row."""
        await self._commit(entries, columns, heed_requests=False)

    async def renew_lease(self) -> None:
        values = self._fence() | {"lease_until": time.time() + LEASE_SECONDS}
        await self._database.write(lambda connection: connection.execute(_FENCED, values))

    async def _commit(self, added: Sequence[Entry], columns: dict[str, Any], *, heed_requests: bool) -> str | None:
        state, now, entries = self.state, timestamp(), [*self._noted, *added]
        usage = Counter(self.usage)
        for entry in added:
            usage.update(getattr(entry, "charges", {}))
        digest = {
            "usage": dict(usage),
            "stage": state.stage,
            "attempts": state.attempts,
            "investigator": state.segment.opening.investigator if state.segment else "",
            "updated_at": now,
            "lease_until": time.time() + LEASE_SECONDS,
        }
        stamp = {
            "investigation_id": self._row.id,
            "fence": self._row.fence,
            "at": now,
            "active_seconds": self.active_seconds,
        }
        rows = [
            stamp | {"sequence": sequence, "entry": entry.model_dump_json()}
            for sequence, entry in enumerate(entries, self._length + 1)
        ]
        needed = [digest for entry in entries if isinstance(entry, Receipt) for digest in entry.gains.blobs()]
        needed += [file["sha256"] for file in columns.get("artifacts", ())]
        children = [entry.gains.child for entry in entries if isinstance(entry, Receipt) and entry.gains.child]
        targets = [*map(blob, needed), *(Node("run", child.record.run) for child in children)]

        def append(connection: Connection) -> str | None:
            fenced = _FENCED_UNLESS_ASKED_TO_STOP if heed_requests else _FENCED
            if not connection.execute(fenced, digest | columns | self._fence()).rowcount:
                current = connection.execute(select(_ROW.fence, _ROW.requested).where(_ROW.id == self._row.id)).one()
                if current.fence != self._row.fence:
                    raise Superseded
                return str(current.requested)
            if rows:
                connection.execute(_APPEND, rows)
            refer(connection, self._row.project, Node("investigation", self._row.id), targets)
            return None

        requested = await self._database.write(append)
        if not requested:
            self._noted, self._length = [], self._length + len(rows)
            for entry in added:
                state.apply(entry)
        return requested

    def _fence(self) -> dict[str, object]:
        return {"key": self._row.id, "held": self._row.fence}
