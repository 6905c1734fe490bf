"""The dependency graph: which record needs which other record or blob."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Column, Connection, Index, String, Table, select

from isaes.runtime.catalogue import batches, catalogue, unpin
from isaes.runtime.database import insert_new, metadata
from isaes.sdk.errors import Conflict

references = Table(
    "references",
    metadata,
    Column("project", String, primary_key=True),
    Column("holder_kind", String, primary_key=True),
    Column("holder_id", String, primary_key=True),
    Column("target_kind", String, primary_key=True),
    Column("target_id", String, primary_key=True),
    Index(None, "project", "target_kind", "target_id"),
)


class Node(NamedTuple):
    kind: str
    id: str


ROOT = Node("project", "")
"""What a record refers to if it needs nothing else, so that every record is a holder in the graph."""


def blob(sha256: str) -> Node:
    return Node("blob", sha256)


def refer(connection: Connection, project: str, holder: Node, targets: Iterable[Node]) -> None:
    """Call it in the transaction that writes the holder, so that no record exists without its edges.

    Raises Conflict if a target has been deleted meanwhile, so that no edge ever leads nowhere."""
    if not (needed := set(targets)):
        return
    digests = {each.id for each in needed if each.kind == "blob"}
    for batch in batches(sorted(digests)):
        kept = select(catalogue.c.sha256).filter_by(project=project, condemned_at=0)
        kept = kept.where(catalogue.c.sha256.in_(batch)).with_for_update(read=True)
        for missing in set(batch).difference(connection.scalars(kept)):
            raise _deleted(blob(missing))
    for record in (each for each in needed if each.kind != "blob" and each != ROOT):
        edges = select(references.c.project).filter_by(project=project, holder_kind=record.kind, holder_id=record.id)
        if not connection.execute(edges.limit(1).with_for_update(read=True)).first():
            raise _deleted(record)
    edge = {"project": project, "holder_kind": holder.kind, "holder_id": holder.id}
    connection.execute(insert_new(references), [edge | {"target_kind": kind, "target_id": to} for kind, to in needed])
    unpin(connection, project, digests)


def _deleted(node: Node) -> Conflict:
    return Conflict(f"The {node.kind} {node.id} was deleted while this work needed it; start the work again.")
