"""Queues a job that was asked for: a review, a proof, or research under a narrower brief."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, func, insert, select

from isaes.investigation import briefs
from isaes.investigation.discussion.transcript import PURPOSE as DISCUSSION
from isaes.investigation.entries import ENTRY, Gains, Inherited, Receipt
from isaes.investigation.journal import fold, read_entries
from isaes.investigation.tables import investigations, journal
from isaes.runtime.database import insert_new, new_id, owned, timestamp
from isaes.runtime.events import emit
from isaes.runtime.references import Node, refer
from isaes.runtime.service import Runtime
from isaes.sdk.errors import BadInput, Conflict, NotFound
from isaes.sdk.record import sha256
from isaes_protos.common.v1.common_pb2 import Actor
from isaes_protos.investigation.v1.investigation_pb2 import InvestigationQueued, StartJobRequest
from isaes_protos.policy.v1.policy_pb2 import GetPolicyRequest

MAX_PER_WORKFLOW = 512
SAME_AS_SUBJECT = ("project", "workflow_id", "run_name", "report_id", "view_sha256", "question", "verdict")
EVIDENCE = ("analysis", "child", "source", "citation", "claim")
"""All that passes from an investigation to its reviewer: no turn, plan, refusal or summary."""


async def start_job(runtime: Runtime, request: StartJobRequest, actor: Actor) -> Row[Any]:
    """The same request gives the same job, so that asking again never passes for a second opinion."""
    subject = await runtime.database.read(lambda db: investigation_row(db, request.id, actor))
    purpose = briefs.purpose_in(request)
    chosen = briefs.choices(request, purpose)
    if subject.purpose != briefs.RESEARCH:
        raise Conflict(f"{subject.id} has the purpose {subject.purpose}; name the investigation itself.")
    if subject.archived_at:
        raise Conflict(f"{subject.id} is archived; restore it first.")
    standing = await runtime.peers.policy.get_policy(GetPolicyRequest(workflow_id=subject.workflow_id), actor)
    if not standing.policy.enabled:
        raise Conflict("Investigations are turned off for this workflow; save a policy with `enabled` first.")
    policy = briefs.narrowed(standing.policy, request, purpose)

    inputs = subject.brief["inputs"] | {"policy_revision": str(standing.revision)}
    inherited: list[Inherited] = []
    if purpose != briefs.RESEARCH:
        if subject.status != "completed":
            raise Conflict(f"{subject.id} is {subject.status}; only a completed investigation's claims are final.")
        entries = await runtime.database.read(lambda connection: read_entries(connection, subject.id))
        state, inherited = fold(entries), _evidence(entries)
        inputs["evidence_sha256"], chosen["subject"] = state.evidence_sha256, subject.id
        texts, named = {each.id: each.text for each in state.claims}, chosen["claim"] or ""
        if named[:1] == "C" and named[1:].isdigit() and named not in texts:
            raise BadInput(f"{subject.id} has no claim {named}; it has {', '.join(texts)}.")
        chosen["claim"] = texts.get(named, chosen["claim"])
    brief = briefs.standing_brief(actor.user, policy, inputs, **chosen)
    key = f"{brief.subject or ''}/{sha256(brief.canonical() + request.name.encode())}"
    identity = {"run_id": subject.run_id, "policy_revision": standing.revision, "purpose": purpose, "job_key": key}

    def record(connection: Connection) -> Row[Any]:
        node, now = Node("investigation", new_id("inv")), timestamp()
        new = insert_new(investigations).values(
            id=node.id,
            user=actor.user,
            policy=policy.SerializeToString(),
            brief=brief.model_dump(mode="json"),
            status="queued",
            created_at=now,
            updated_at=now,
            **identity,
            **{name: getattr(subject, name) for name in SAME_AS_SUBJECT},
        )
        if connection.execute(new).rowcount:
            check_room(connection, subject.workflow_id)
            stamp = {"investigation_id": node.id, "fence": 0, "at": now, "active_seconds": 0}
            for sequence, entry in enumerate(inherited, 1):
                connection.execute(insert(journal), stamp | {"sequence": sequence, "entry": entry.model_dump_json()})
            needed = Node("investigation", subject.id) if brief.subject else Node("report", subject.report_id)
            refer(connection, actor.project, node, [needed])
            emit(connection, InvestigationQueued(investigation_id=node.id), actor, subject.run_id)
        return connection.execute(select(investigations).filter_by(**identity)).one()

    return await runtime.database.write(record)


def check_room(connection: Connection, workflow_id: str) -> None:
    retained = select(func.count()).where(investigations.c.workflow_id == workflow_id)
    if connection.execute(retained).scalar_one() > MAX_PER_WORKFLOW:
        raise Conflict(f"This workflow already retains {MAX_PER_WORKFLOW} investigations, which is the limit.")


def investigation_row(connection: Connection, investigation_id: str, actor: Actor) -> Row[Any]:
    """A discussion shares the table, but is private to its owner and has its own routes."""
    row = owned(connection, investigations, actor.project, investigation_id)
    if row.purpose == DISCUSSION:
        raise NotFound(f"There is no investigation {investigation_id!r}.")
    return row


def _evidence(entries: Sequence[Row[Any]]) -> list[Inherited]:
    receipts = [entry for row in entries if isinstance(entry := ENTRY.validate_json(row.entry), Receipt)]
    kept = [Gains(**{name: getattr(each.gains, name) for name in EVIDENCE}) for each in receipts]
    return [Inherited(gains=gains) for gains in kept if gains != Gains()]
