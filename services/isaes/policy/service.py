"""The policy service."""

from sqlalchemy import Connection, bindparam, select

from isaes.policy.tables import policy_revisions
from isaes.policy.validation import complete
from isaes.runtime.database import insert_new, timestamp
from isaes.runtime.service import Servicer
from isaes.sdk.errors import BadInput, Conflict
from isaes_protos.common.v1.common_pb2 import Actor
from isaes_protos.policy.v1.policy_pb2 import GetPolicyRequest, Policy, PolicyRevision, SetPolicyRequest
from isaes_protos.policy.v1.policy_pb2_api import PolicyService

# Built once, because every step of every investigation asks for it.
_LATEST = (
    select(policy_revisions)
    .where(policy_revisions.c.project == bindparam("project"), policy_revisions.c.workflow_id == bindparam("workflow"))
    .order_by(policy_revisions.c.revision.desc())
    .limit(1)
)


class PolicyServicer(Servicer, PolicyService):
    async def get_policy(self, request: GetPolicyRequest, actor: Actor) -> PolicyRevision:
        return await self.database.read(lambda connection: _current(connection, actor, request.workflow_id))

    async def set_policy(self, request: SetPolicyRequest, actor: Actor) -> PolicyRevision:
        if not request.HasField("expected_revision") or not request.HasField("policy"):
            raise BadInput("Give both policy and expected_revision, which is 0 for a workflow's first policy.")
        policy = complete(request.policy)

        def save(connection: Connection) -> PolicyRevision:
            current = _current(connection, actor, request.workflow_id)
            if current.revision == request.expected_revision:
                if request.reuse_unchanged and current.policy == policy:
                    return current
                revision = insert_new(policy_revisions).values(
                    project=actor.project,
                    workflow_id=request.workflow_id,
                    revision=current.revision + 1,
                    policy=policy.SerializeToString(),
                    actor=actor.user,
                    saved_at=timestamp(),
                )
                saved = connection.execute(revision).rowcount
                current = _current(connection, actor, request.workflow_id)
                if saved:
                    return current
            raise Conflict(
                f"Policy is at revision {current.revision}, not {request.expected_revision}; reload it and save again."
            )

        return await self.database.write(save)


def _current(connection: Connection, actor: Actor, workflow_id: str) -> PolicyRevision:
    row = connection.execute(_LATEST, {"project": actor.project, "workflow": workflow_id}).first()
    if row is None:
        return PolicyRevision(workflow_id=workflow_id, policy=complete(Policy()))
    return PolicyRevision(
        workflow_id=workflow_id,
        revision=row.revision,
        policy=Policy.FromString(row.policy),
        actor=row.actor,
        saved_at=row.saved_at,
    )
