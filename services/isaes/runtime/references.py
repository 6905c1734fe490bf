"""The dependency graph: which record needs which other record or blob."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Column, Connection, Index, String, Table

from isaes.runtime.database import insert_new, metadata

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


def blob(sha256: str) -> Node:
    return Node("blob", sha256)


def refer(connection: Connection, project: str, holder: Node, targets: Iterable[Node]) -> None:
    """Call it in the transaction that writes the holder, so that no record exists without its edges."""
    edge = {"project": project, "holder_kind": holder.kind, "holder_id": holder.id}
    if rows := [edge | {"target_kind": kind, "target_id": target} for kind, target in targets]:
        connection.execute(insert_new(references), rows)
