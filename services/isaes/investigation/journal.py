"""The append-only journal of one investigation, fenced so that only its current worker can write."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, bindparam, insert, select, update
from sqlalchemy.exc import IntegrityError

from isaes.investigation.entries import ENTRY, Entry, Receipt, Replied, Settled, Taken
from isaes.investigation.state import State
from isaes.investigation.stops import REQUESTS, Stop
from isaes.investigation.tables import investigations, journal
from isaes.runtime.database import Database, timestamp
from isaes.runtime.references import Node, blob, refer
from isaes_protos.policy.v1.policy_pb2 import Policy

LEASE_SECONDS = 15

_ROW = investigations.c
_FENCED = update(investigations).where(_ROW.id == bindparam("key"), _ROW.fence == bindparam("held"))
_FENCED_IF_REQUESTED = _FENCED.where(_ROW.requested == bindparam("expected"))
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
        """`lapsed_at` is the latest that a lost worker can have lived."""
        self.state = fold(entries)
        self._database = database
        self._row = row
        self._noted: list[Entry] = []
        self._unsettled: dict[str, int] = {}
        self._max_seconds: float = Policy.FromString(row.policy).budgets.max_active_seconds
        self._active_before: float = entries[-1].active_seconds if entries else 0.0
        if entries and lapsed_at:
            self._active_before += max(0, lapsed_at - datetime.fromisoformat(entries[-1].at).timestamp())
        self._began = time.monotonic()
        self._length = len(entries)

    def take(self, connection: Connection) -> None:
        """Starts the clock in the transaction that claims the row, so that a crash is never charged for idle time."""
        connection.execute(_APPEND, self._rows([Taken()]))
        self._length += 1

    @property
    def active_seconds(self) -> float:
        """No worker goes on past the limit, so not even a lost one is charged beyond it."""
        return min(self._max_seconds, self._active_before + time.monotonic() - self._began)

    @property
    def usage(self) -> dict[str, int]:
        return {**self.state.usage, "active_seconds": math.floor(self.active_seconds)}

    def note(self, entry: Entry) -> None:
        """Records an outcome. It counts at once, and is committed before anything further has an effect."""
        if isinstance(entry, Replied):
            self._unsettled = self.state.settlement(entry)
        self._noted.append(entry)
        self.state.apply(entry)

    async def intend(self, *intents: Entry) -> None:
        """Commits what was noted and these intents, unless the owner has asked for a pause or cancellation."""
        if requested := await self._commit(intents, {}, expected=""):
            raise Stop(*REQUESTS[requested])

    async def commit(self, *entries: Entry, **columns: object) -> None:
        """Commits what was noted and these entries, and sets columns of the investigation's row."""
        await self._commit(entries, columns, expected=None)

    async def commit_if(self, expected: str, *entries: Entry, **columns: object) -> str | None:
        """Commits only if the owner's pending request is the expected one; otherwise returns the one that is."""
        return await self._commit(entries, columns, expected)

    async def abandon(self, **columns: object) -> None:
        """Sets the row alone, which a store with no room for entries may still manage."""
        await self._database.write(lambda connection: connection.execute(_FENCED, columns | self._fence()))

    async def renew_lease(self) -> None:
        values = self._fence() | {"lease_until": time.time() + LEASE_SECONDS}
        await self._database.write(lambda connection: connection.execute(_FENCED, values))

    async def _commit(self, added: Sequence[Entry], columns: dict[str, Any], expected: str | None) -> str | None:
        # A transaction on its thread cannot be called back, so a deadline must wait to learn what became of it.
        writing = asyncio.ensure_future(self._write_in_turn(added, columns, expected))
        try:
            return await asyncio.shield(writing)
        except asyncio.CancelledError:
            await writing
            raise

    async def _write_in_turn(self, added: Sequence[Entry], columns: dict[str, Any], expected: str | None) -> str | None:
        while True:
            try:
                return await self._write(added, columns, expected)
            except Superseded:
                if self._unsettled:
                    await self._database.write(self._settle_late)
                raise
            except IntegrityError:
                # The fence held, so what took the next place in the journal is an earlier worker's settlement.
                late = await self._database.read(lambda db: read_entries(db, self._row.id, self._length))
                if not late:
                    raise
                self._length += len(late)
                for row in late:
                    self.state.apply(ENTRY.validate_json(row.entry))

    async def _write(self, added: Sequence[Entry], columns: dict[str, Any], expected: str | None) -> str | None:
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
        rows = self._rows(entries)
        needed = [digest for entry in entries if isinstance(entry, Receipt) for digest in entry.gains.blobs()]
        needed += [file["sha256"] for file in columns.get("artifacts", ())]
        children = [entry.gains.child for entry in entries if isinstance(entry, Receipt) and entry.gains.child]
        targets = [*map(blob, needed), *(Node("run", child.record.run) for child in children)]

        def append(connection: Connection) -> str | None:
            fenced, condition = (_FENCED, {}) if expected is None else (_FENCED_IF_REQUESTED, {"expected": expected})
            if not connection.execute(fenced, digest | columns | condition | self._fence()).rowcount:
                current = connection.execute(select(_ROW.fence, _ROW.requested).where(_ROW.id == self._row.id)).one()
                if current.fence != self._row.fence:
                    raise Superseded
                return str(current.requested)
            if rows:
                connection.execute(_APPEND, rows)
            refer(connection, self._row.project, Node("investigation", self._row.id), targets)
            return None

        requested = await self._database.write(append)
        if requested is None:
            self._noted, self._unsettled, self._length = [], {}, self._length + len(rows)
            for entry in added:
                state.apply(entry)
        return requested

    def _settle_late(self, connection: Connection) -> None:
        """The one write that a replaced worker may make. It leaves its successor's clock as it stands."""
        usage = Counter(connection.scalar(select(_ROW.usage).where(_ROW.id == self._row.id).with_for_update()))
        usage.update(self._unsettled)
        connection.execute(update(investigations).where(_ROW.id == self._row.id).values(usage=dict(usage)))
        last = read_entries(connection, self._row.id, self._length)[-1]
        entry = Settled(charges=self._unsettled).model_dump_json()
        connection.execute(
            _APPEND, {**last._asdict(), "sequence": last.sequence + 1, "fence": self._row.fence, "entry": entry}
        )

    def _rows(self, entries: Sequence[Entry]) -> list[dict[str, Any]]:
        stamp = {
            "investigation_id": self._row.id,
            "fence": self._row.fence,
            "at": timestamp(),
            "active_seconds": self.active_seconds,
        }
        return [
            stamp | {"sequence": sequence, "entry": entry.model_dump_json()}
            for sequence, entry in enumerate(entries, self._length + 1)
        ]

    def _fence(self) -> dict[str, object]:
        return {"key": self._row.id, "held": self._row.fence}
