"""The accounts and controls as an operator reads them, a line for each."""

from sqlalchemy import Connection, select

from isaes.policy.institution import AiPolicy
from isaes.policy.metering import used
from isaes.policy.tables import memberships, organisations, projects, quotas, users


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
