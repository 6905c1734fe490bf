"""Standing policies, revision by revision."""

from typing import Any

from sqlalchemy import Connection, Row, bindparam, select

from isaes.policy.directory import editor, owner_digest
from isaes.policy.tables import policy_revisions
from isaes.policy.validation import complete
from isaes.runtime import audit
from isaes.runtime.database import insert_new, timestamp
from isaes.sdk.errors import BadInput, Conflict, Forbidden
from isaes_protos.common.v1.common_pb2 import Actor
from isaes_protos.policy.v1.policy_pb2 import Policy, PolicyRevision, SetPolicyRequest

# Built once, because every step of every investigation asks for it.
_LATEST = (
    select(policy_revisions)
    .where(policy_revisions.c.project == bindparam("project"), policy_revisions.c.workflow_id == bindparam("workflow"))
    .order_by(policy_revisions.c.revision.desc())
    .limit(1)
)


def save(connection: Connection, actor: Actor, request: SetPolicyRequest, *, hosted: bool) -> PolicyRevision:
    if not request.HasField("expected_revision") or not request.HasField("policy"):
        raise BadInput("Give both policy and expected_revision, which is 0 for a workflow's first policy.")
    policy, workflow_id = complete(request.policy), request.workflow_id
    member = editor(connection, actor) if hosted else None
    if hosted and not member:
        raise Forbidden(f"{actor.user} is not an active editor of {actor.project}.")
    standing = current(connection, actor, workflow_id)
    if standing.revision == request.expected_revision:
        unchanged = request.reuse_unchanged and standing.policy == policy
        if unchanged and not (hosted and _lapsed(connection, latest(connection, actor, workflow_id))):
            return standing
        revision = insert_new(policy_revisions).values(
            project=actor.project,
            workflow_id=workflow_id,
            revision=standing.revision + 1,
            policy=policy.SerializeToString(),
            actor=actor.user,
            organisation=member.organisation if member else "",
            owner_digest=owner_digest(member) if member else "",
            saved_at=timestamp(),
        )
        saved = connection.execute(revision).rowcount
        standing = current(connection, actor, workflow_id)
        if saved:
            granted = [field.name for field, value in policy.ListFields() if value is True]
            detail = f"revision {standing.revision}: {', '.join(granted) or 'off'}"
            audit.record(connection, actor.user, "policy.saved", workflow_id, detail, project=actor.project)
            return standing
    raise Conflict(
        f"Policy is at revision {standing.revision}, not {request.expected_revision}; reload it and save again."
    )


def current(connection: Connection, actor: Actor, workflow_id: str) -> PolicyRevision:
    if not (row := latest(connection, actor, workflow_id)):
        return PolicyRevision(workflow_id=workflow_id, policy=complete(Policy()))
    return PolicyRevision(
        workflow_id=workflow_id,
        revision=row.revision,
        policy=Policy.FromString(row.policy),
        actor=row.actor,
        saved_at=row.saved_at,
    )


def latest(connection: Connection, actor: Actor, workflow_id: str) -> Row[Any] | None:
    return connection.execute(_LATEST, {"project": actor.project, "workflow": workflow_id}).first()


def _lapsed(connection: Connection, revision: Row[Any] | None) -> bool:
    if not revision:
        return False
    member = editor(connection, Actor(user=revision.actor, project=revision.project))
    return not member or owner_digest(member) != revision.owner_digest
