"""Pause, resume, retry and cancel: what each does to an investigation of each status."""

from typing import Any

from sqlalchemy import Connection, select, update

from isaes.investigation.tables import investigations
from isaes.runtime.database import owned, timestamp
from isaes.runtime.events import emit
from isaes.sdk.errors import Conflict
from isaes_protos.common.v1.common_pb2 import Actor
from isaes_protos.investigation.v1.investigation_pb2 import InvestigationQueued

REQUEUED = {"status": "queued", "requested": "", "stop_reason": "", "next_step": "", "partial_report": ""}
# A stop needs its partial report, so it is always a worker that carries out the request.
_CANCEL_STOPPED = REQUEUED | {"requested": "cancel"}

EFFECTS: dict[str, dict[str, dict[str, Any]]] = {
    "pause": {"queued": {"requested": "pause"}, "running": {"requested": "pause"}, "paused": {}},
    "resume": {"paused": REQUEUED, "queued": {"requested": ""}, "running": {"requested": ""}},
    "retry": {"blocked": REQUEUED | {"retried": True}, "failed": REQUEUED | {"retried": True}},
    "cancel": {
        "queued": {"requested": "cancel"},
        "running": {"requested": "cancel"},
        "paused": _CANCEL_STOPPED,
        "blocked": _CANCEL_STOPPED,
        "failed": _CANCEL_STOPPED,
        "cancelled": {},
    },
}


def control(connection: Connection, action: str, investigation_id: str, actor: Actor) -> None:
    connection.execute(select(investigations.c.id).filter_by(id=investigation_id).with_for_update())
    row = owned(connection, investigations, actor.project, investigation_id)
    if row.status not in EFFECTS[action]:
        raise Conflict(f"Cannot {action} {row.id}: it is {row.status}. {row.next_step}".strip())
    if row.requested == "cancel" and action != "cancel":
        raise Conflict(f"Cannot {action} {row.id}: it is being cancelled.")
    if effect := EFFECTS[action][row.status]:
        connection.execute(update(investigations).filter_by(id=row.id).values(effect | {"updated_at": timestamp()}))
        if "status" in effect:
            emit(connection, InvestigationQueued(investigation_id=row.id), actor, row.run_id)
