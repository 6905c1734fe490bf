"""The policy service."""

from isaes.policy import revisions
from isaes.policy.controls import Controls
from isaes.policy.standalone import owner_token
from isaes_protos.accounts.v1.accounts_pb2_api import AccountsService
from isaes_protos.common.v1.common_pb2 import Actor
from isaes_protos.policy.v1.policy_pb2 import GetPolicyRequest, PolicyRevision, SetPolicyRequest
from isaes_protos.policy.v1.policy_pb2_api import PolicyService


class PolicyServicer(Controls, PolicyService, AccountsService):
    async def supervise(self) -> None:
        if not self._settings.hosted:
            owner_token(self._settings)

    async def get_policy(self, request: GetPolicyRequest, actor: Actor) -> PolicyRevision:
        return await self.database.read(lambda db: revisions.current(db, actor, request.workflow_id))

    async def set_policy(self, request: SetPolicyRequest, actor: Actor) -> PolicyRevision:
        return await self.database.write(lambda db: revisions.save(db, actor, request, hosted=self._settings.hosted))
