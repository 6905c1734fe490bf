"""What a hosted user may do now. Every answer comes from current records, and none is kept."""

from typing import Any

from sqlalchemy import Connection, Row

from isaes.policy.directory import actor_of, editor, owner_digest
from isaes.policy.institution import AiPolicy
from isaes.policy.keys import Vault, key_of
from isaes.sdk.errors import Conflict
from isaes_protos.accounts.v1.accounts_pb2 import Authority, ModelUse, ProviderAccess, Refusal
from isaes_protos.common.v1.common_pb2 import Actor


def authority_of(
    connection: Connection, actor: Actor, use: ModelUse | None, delegation: str | None = None
) -> Authority:
    """`delegation` is the owner digest under which the work was delegated."""
    if not (member := editor(connection, actor)):
        return Authority(refusal=_not_an_editor(actor))
    if delegation is not None and delegation != owner_digest(member):
        message = f"{actor.user} has lost access to {actor.project} since saving this policy."
        return Authority(refusal=Refusal(reason="access_revoked", message=message))
    key = key_of(connection, actor) if use and use.key_id else None
    return Authority(actor=actor_of(member), refusal=_refusal(member, use, key) if use else None)


def provider_access(connection: Connection, vault: Vault, actor: Actor, installation: ModelUse) -> ProviderAccess:
    """The user's own model if they have saved one, and otherwise the installation's. One never fills in the other."""
    if not (member := editor(connection, actor)):
        return ProviderAccess(refusal=_not_an_editor(actor))
    key = key_of(connection, actor)
    offered = installation.provider and installation.model and AiPolicy(**member.ai_policy).installation_model
    if not key and not offered:
        message = f"{actor.user} has saved no provider key for {actor.project}."
        missing = Refusal(reason="key_missing", message=message)
        return ProviderAccess(
            refusal=missing if member.ai_policy.get("enabled") else _refusal(member, ModelUse(), None)
        )
    use = ModelUse(provider=key.provider, model=key.model, key_id=key.id) if key else installation
    if refusal := _refusal(member, use, key):
        return ProviderAccess(refusal=refusal, use=use)
    try:
        return ProviderAccess(use=use, own=vault.open(key) if key else None, metered=True)
    except Conflict as error:
        return ProviderAccess(refusal=Refusal(reason="key_missing", message=str(error)), use=use)


def _refusal(member: Row[Any], use: ModelUse, key: Row[Any] | None) -> Refusal | None:
    if use.key_id and (not key or key.id != use.key_id):
        return Refusal(reason="key_missing", message=f"The provider key of {member.user} was removed or replaced.")
    if objection := AiPolicy(**member.ai_policy).objection(use, key.host if key else ""):
        return Refusal(
            reason="ai_forbidden", message=f"The policy of {member.organisation} does not allow {objection}."
        )
    return None


def _not_an_editor(actor: Actor) -> Refusal:
    return Refusal(reason="access_revoked", message=f"{actor.user} is not an active editor of {actor.project}.")
