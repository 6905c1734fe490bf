"""What depends on a record, what stands in the way of deleting it, and the deletion of its rows."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from sqlalchemy import Connection, delete, select, update

from isaes.runtime.catalogue import batches
from isaes.runtime.idempotency import forget_calls
from isaes.runtime.kinds import columns_marked, kinds
from isaes.runtime.references import Node, references
from isaes.sdk.errors import NotFound
from isaes_protos.common.v1.common_pb2 import Actor


@dataclass(frozen=True)
class Found:
    node: Node
    needs: Node | None
    """The record through which it depends on the one asked about; None for that one itself."""
    state: str
    """retained, archived, running, or unknown if its kind or its row cannot be found."""


def dependents(connection: Connection, actor: Actor, record_id: str) -> list[Found]:
    """The record, then all that needs it however indirectly, nearest first."""
    known, edge, project = kinds(), references.c, actor.project
    name = next((name for name, (kind, _) in known.items() if record_id.startswith(f"{kind.prefix}-")), None)
    if name is None:
        raise NotFound(f"There is no record {record_id!r}.")
    kind, table = known[name]
    own = {"project": project} | ({"user": actor.user} if kind.private else {})
    if not connection.execute(select(table.c.id).filter_by(id=record_id, **own)).first():
        raise NotFound(f"There is no {name} {record_id!r}.")

    def state(node: Node) -> str:
        if node.kind not in known:
            return "unknown"
        kind, table = known[node.kind]
        row = connection.execute(select(table).filter_by(project=project, id=node.id)).first()
        if row is None:
            return "unknown"
        if kind.running and row.status in kind.running:
            return "running"
        return "archived" if getattr(row, "archived_at", "") else "retained"

    first = Node(name, record_id)
    found, seen = [Found(first, None, state(first))], {first}
    for each in found:
        holders = select(edge.holder_kind, edge.holder_id).filter_by(
            project=project, target_kind=each.node.kind, target_id=each.node.id
        )
        for holder in sorted({Node(*row) for row in connection.execute(holders)} - seen):
            seen.add(holder)
            found.append(Found(holder, each.node, state(holder)))
    return found


def obstacles(found: list[Found], *, cascade: bool, idle: Collection[Node] = ()) -> dict[Node, str]:
    """Each record that blocks the deletion, with why. `idle` are those marked as running that nobody works on."""
    known, going, reasons = kinds(), {found[0].node}, {}
    for each in found:
        if each.state == "unknown":
            reasons[each.node] = "depends on it and cannot be examined"
        elif each.state == "running" and each.node not in idle:
            reasons[each.node] = "is queued or running"
        elif not each.needs and (whole := known[each.node.kind][0].goes_with):
            reasons[each.node] = f"is deleted only with its {whole}"
        elif each.needs in going and each.needs and known[each.node.kind][0].goes_with == each.needs.kind:
            going.add(each.node)
        elif each.needs and not cascade:
            reasons[each.node] = "depends on it"
    return reasons


def remove(connection: Connection, project: str, nodes: Iterable[Node]) -> None:
    """Deletes the records' rows and edges, and all that their services have declared to be part of them."""
    nodes = list(nodes)
    for name, (_, table) in kinds().items():
        for ids in batches(node.id for node in nodes if node.kind == name):
            for column in columns_marked("part_of", name):
                connection.execute(delete(column.table).where(column.in_(ids)))
            for column in columns_marked("association", name):
                connection.execute(update(column.table).where(column.in_(ids)).values({column: ""}))
            connection.execute(delete(table).where(table.c.id.in_(ids)))
            edges = delete(references).filter_by(project=project, holder_kind=name)
            connection.execute(edges.where(references.c.holder_id.in_(ids)))
            forget_calls(connection, project, ids)
