"""The calls that decide whether work goes on, with which model, and at whose expense."""

from datetime import timedelta

from sqlalchemy import Connection

from isaes.policy import institution, keys, metering, revisions
from isaes.policy.accounts import Accounts
from isaes.policy.authority import authority_of, provider_access
from isaes.policy.overview import restrictions
from isaes.runtime.service import Runtime
from isaes.sdk.errors import Forbidden
from isaes_protos.accounts.v1.accounts_pb2 import (
    Admission,
    AdmitRequest,
    AiPolicy,
    Authority,
    AuthorityRequest,
    ModelUse,
    Nothing,
    ProviderAccess,
    ProviderAccessRequest,
    ProviderKey,
    ProviderState,
    Quota,
    Reservations,
    Restrictions,
    Settlement,
)
from isaes_protos.common.v1.common_pb2 import Actor
from isaes_protos.policy.v1.policy_pb2 import Policy

SETTLING_SECONDS = 60


class Controls(Accounts):
    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime)
        self._vault = keys.Vault(runtime.settings.encryption_keys)

    async def get_authority(self, request: AuthorityRequest, actor: Actor) -> Authority:
        def judge(connection: Connection) -> Authority:
            standing = revisions.latest(connection, actor, request.workflow_id) if request.workflow_id else None
            if self._settings.hosted:
                use = request.use if request.HasField("use") else None
                authority = authority_of(connection, actor, use, standing.owner_digest if standing else None)
            else:
                authority = Authority(actor=actor)
            if standing:
                authority.policy_revision = standing.revision
                authority.policy_enabled = Policy.FromString(standing.policy).enabled
            return authority

        return await self.database.read(judge)

    async def get_provider_access(self, request: ProviderAccessRequest, actor: Actor) -> ProviderAccess:
        if not self._settings.hosted:
            return ProviderAccess(use=request.installation)
        return await self.database.read(lambda db: provider_access(db, self._vault, actor, request.installation))

    async def get_provider_state(self, request: Nothing, actor: Actor) -> ProviderState:
        installation = ModelUse(provider=self._settings.provider, model=self._settings.model)
        access = await self.get_provider_access(ProviderAccessRequest(installation=installation), actor)
        if key := await self.database.read(lambda db: keys.key_of(db, actor) if self._settings.hosted else None):
            state = ProviderState(configured=True, source="own", provider=key.provider, model=key.model, host=key.host)
        elif (use := access.use).provider and use.model:
            state = ProviderState(configured=True, source="installation", provider=use.provider, model=use.model)
        else:
            state = ProviderState(obstacle="PF_AI_PROVIDER and PF_AI_MODEL are not both set.")
        state.obstacle = access.refusal.message or state.obstacle
        return state

    async def set_provider_key(self, request: ProviderKey, actor: Actor) -> ProviderState:
        self._need_hosted()
        await self.database.write(lambda db: keys.save_key(db, self._vault, self.runtime.plugins, actor, request))
        return await self.get_provider_state(Nothing(), actor)

    async def remove_provider_key(self, request: Nothing, actor: Actor) -> ProviderState:
        await self.database.write(lambda db: keys.remove_key(db, actor.user, actor.user, actor.project))
        return await self.get_provider_state(Nothing(), actor)

    async def admit(self, request: AdmitRequest, actor: Actor) -> Admission:
        def reserve(connection: Connection) -> Admission:
            authority = authority_of(connection, actor, request.use)
            if authority.HasField("refusal"):
                return Admission(refusal=authority.refusal)
            patience = timedelta(seconds=self._settings.provider_timeout_seconds + SETTLING_SECONDS)
            return metering.reserve(connection, authority.actor, request, patience)

        return await self.database.write(reserve) if self._settings.hosted else Admission()

    async def settle(self, request: Settlement, actor: Actor) -> Nothing:
        await self.database.write(lambda db: metering.settle(db, actor, request))
        return Nothing()

    async def get_restrictions(self, request: Nothing, actor: Actor) -> Restrictions:
        return await self.database.read(lambda db: restrictions(db, actor))

    async def list_restrictions(self, request: Nothing, actor: Actor) -> Restrictions:
        return await self.database.read(lambda db: restrictions(db, None))

    async def set_ai_policy(self, request: AiPolicy, actor: Actor) -> Nothing:
        self._need_operator(actor)
        policy = institution.AiPolicy(**{name: getattr(request, name) for name in institution.AiPolicy.model_fields})
        await self.database.write(lambda db: institution.set_ai_policy(db, actor.user, request.name, policy))
        return Nothing()

    async def set_quota(self, request: Quota, actor: Actor) -> Nothing:
        self._need_operator(actor)
        tokens = request.tokens if request.HasField("tokens") else None
        calls = request.calls if request.HasField("calls") else None
        await self.database.write(
            lambda db: metering.set_quota(db, actor.user, request.scope, request.name, tokens, calls)
        )
        return Nothing()

    async def list_reservations(self, request: Nothing, actor: Actor) -> Reservations:
        return await self.database.read(metering.abandoned)

    async def reconcile(self, request: Settlement, actor: Actor) -> Nothing:
        if not actor.operator:
            raise Forbidden("Only an operator reconciles a reservation.")
        await self.database.write(lambda db: metering.reconcile(db, actor.user, request))
        return Nothing()

    def _need_operator(self, actor: Actor) -> None:
        self._need_hosted()
        if not actor.operator:
            raise Forbidden("Only an operator sets an external-AI policy or a quota.")
