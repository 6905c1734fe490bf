"""Writes runs together with their references and events, and lists any table by pages."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, Table, select, tuple_

from isaes.runtime.catalogue import unpin
from isaes.runtime.database import insert_new, new_id, owned, timestamp
from isaes.runtime.events import emit
from isaes.runtime.references import Node, blob, refer
from isaes.sdk.errors import BadInput
from isaes.workflow.tables import runs, workflows
from isaes_protos.common.v1.common_pb2 import Actor
from isaes_protos.workflow.v1.workflow_pb2 import RunCompleted

PAGE_SIZE = 50
MAX_PAGE_SIZE = 500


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


def page(
    connection: Connection, table: Table, size: int, token: str, archived_too: bool, **filters: str
) -> tuple[Sequence[Row[Any]], str]:
    """Newest first, with the token of the next page. An empty filter matches everything."""
    if not 0 <= size <= MAX_PAGE_SIZE:
        raise BadInput(f"page_size must be between 0 and {MAX_PAGE_SIZE}.")
    column, size = table.c, size or PAGE_SIZE
    query = select(table).filter_by(**{name: value for name, value in filters.items() if value or name == "project"})
    if not archived_too:
        query = query.filter_by(archived_at="")
    if token:
        created_at, _, last_id = token.partition("_")
        query = query.where(tuple_(column.created_at, column.id) < (created_at, last_id))
    rows = connection.execute(query.order_by(column.created_at.desc(), column.id.desc()).limit(size + 1)).all()
    return rows[:size], f"{rows[size - 1].created_at}_{rows[size - 1].id}" if len(rows) > size else ""
