"""The accounts and controls as an operator or a member reads them."""

from sqlalchemy import Connection, select, tuple_

from isaes.policy.institution import AiPolicy
from isaes.policy.metering import SCOPES, used
from isaes.policy.tables import memberships, organisations, projects, quotas, users
from isaes_protos.accounts.v1 import accounts_pb2
from isaes_protos.accounts.v1.accounts_pb2 import Quota, Restrictions
from isaes_protos.common.v1.common_pb2 import Actor


def overview(connection: Connection) -> list[tuple[str, ...]]:
    lines: list[tuple[str, ...]] = []
    for row in connection.execute(select(organisations)):
        lines.append(("organisation", row.name, AiPolicy(**row.ai_policy).model_dump_json()))
    for row in connection.execute(select(projects)):
        lines.append(("project", row.name, row.organisation))
    for row in connection.execute(select(users)):
        lines.append(("user", row.name, "active" if row.active else "disabled", "operator" if row.operator else ""))
    for row in connection.execute(select(memberships)):
        lines.append(("member", row.project, row.user, row.role))
    for row in connection.execute(select(quotas)).all():
        amounts = zip(("tokens", "calls"), used(connection, row.scope, row.name), (row.tokens, row.calls), strict=True)
        spent = [f"{amount:,} of {limit:,} {unit}" for unit, amount, limit in amounts if limit is not None]
        lines.append(("quota", row.scope, row.name, *spent))
    return sorted(lines)


def restrictions(connection: Connection, actor: Actor | None) -> Restrictions:
    """Those that apply to the actor, or with None the whole installation's."""
    policies, limits = select(organisations), select(quotas)
    if actor:
        policies = policies.filter_by(name=actor.organisation)
        holders = [(scope, getattr(actor, scope)) for scope in SCOPES]
        limits = limits.where(tuple_(quotas.c.scope, quotas.c.name).in_(holders))
    found = Restrictions()
    for row in connection.execute(policies.order_by(organisations.c.name)):
        found.ai_policies.append(accounts_pb2.AiPolicy(name=row.name, **row.ai_policy))
    for row in connection.execute(limits.order_by(quotas.c.scope, quotas.c.name)).all():
        tokens, calls = used(connection, row.scope, row.name)
        quota = Quota(scope=row.scope, name=row.name, tokens=row.tokens, calls=row.calls)
        found.quotas.add(quota=quota, tokens=tokens, calls=calls)
    return found
