"""Writes runs together with their references and events."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, select

from isaes.runtime.catalogue import unpin
from isaes.runtime.database import insert_new, new_id, owned, timestamp
from isaes.runtime.events import emit
from isaes.runtime.references import Node, blob, refer
from isaes.workflow.tables import runs, workflows
from isaes_protos.common.v1.common_pb2 import Actor
from isaes_protos.workflow.v1.workflow_pb2 import RunCompleted


def add_run(connection: Connection, actor: Actor, blobs: Sequence[str], **columns: Any) -> Row[Any]:
    """The workflow's run with this key, written if it is new."""
    run_id = new_id("run")
    new = insert_new(runs).values(id=run_id, project=actor.project, user=actor.user, created_at=timestamp(), **columns)
    owned(connection, workflows, actor.project, columns["workflow_id"])
    if connection.execute(new).rowcount:
        links = {"workflow": "workflow_id", "version": "version_id", "run": "parent_run_id"}
        needed = [Node(kind, columns[column]) for kind, column in links.items() if columns.get(column)]
        refer(connection, actor.project, Node("run", run_id), [*needed, *map(blob, blobs)])
        if columns.get("manifest_sha256"):
            emit(connection, RunCompleted(run_id=run_id), actor, run_id)
    else:
        unpin(connection, actor.project, blobs)
    return connection.execute(select(runs).filter_by(workflow_id=columns["workflow_id"], key=columns["key"])).one()
