"""Monthly quotas on provider requests. Tokens are reserved before a request, and settled after it."""

from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, Row, delete, func, insert, select, tuple_, update

from isaes.policy.credentials import later
from isaes.policy.directory import named
from isaes.policy.tables import organisations, projects, quotas, reservations, users
from isaes.runtime import audit
from isaes.runtime.database import new_id, timestamp
from isaes.runtime.messages import from_row
from isaes.sdk.errors import BadInput, Conflict, NotFound
from isaes_protos.accounts.v1.accounts_pb2 import (
    Admission,
    AdmitRequest,
    Refusal,
    Reservation,
    Reservations,
    Settlement,
)
from isaes_protos.common.v1.common_pb2 import Actor

SCOPES = {"organisation": organisations, "project": projects, "user": users}
OPEN = ""
MAX_AMOUNT = 10**12
LISTED = 1000
_CHARGED_MONTH = func.substr(reservations.c.created_at, 1, 7)


def reserve(connection: Connection, actor: Actor, request: AdmitRequest, patience: timedelta) -> Admission:
    """A reservation that is still open after `patience` is abandoned. It is never waived."""
    _check_amount(request.tokens)
    holders = {scope: getattr(actor, scope) for scope in SCOPES}
    applying = select(quotas).where(tuple_(quotas.c.scope, quotas.c.name).in_(holders.items()))
    for quota in connection.execute(applying.order_by(quotas.c.scope).with_for_update()).all():
        if shortfall := _shortfall(connection, quota, request.tokens):
            return Admission(refusal=Refusal(reason="quota_exhausted", message=shortfall))
    reservation_id = new_id("res")
    connection.execute(
        insert(reservations).values(
            id=reservation_id,
            purpose=request.purpose,
            model=f"{request.use.provider}/{request.use.model}",
            tokens=request.tokens,
            month=OPEN,
            created_at=timestamp(),
            abandoned_at=later(patience),
            **holders,
        )
    )
    return Admission(reservation_id=reservation_id)


def settle(connection: Connection, actor: Actor, settlement: Settlement) -> None:
    """With no tokens, nobody knows what the request cost, and the reservation is abandoned at once."""
    own = update(reservations).filter_by(id=settlement.id, user=actor.user, project=actor.project, month=OPEN)
    if settlement.HasField("tokens"):
        _check_amount(settlement.tokens)
        connection.execute(own.values(tokens=settlement.tokens, month=_CHARGED_MONTH))
    else:
        connection.execute(own.values(abandoned_at=timestamp()))


def abandoned(connection: Connection) -> Reservations:
    query = select(reservations).filter_by(month=OPEN).where(reservations.c.abandoned_at <= timestamp())
    rows = connection.execute(query.order_by(reservations.c.created_at).limit(LISTED))
    return Reservations(reservations=[from_row(row, Reservation) for row in rows])


def reconcile(connection: Connection, by: str, settlement: Settlement) -> None:
    if not settlement.HasField("tokens"):
        raise BadInput("Give the tokens that the provider billed, or 0 if it billed none.")
    _check_amount(settlement.tokens)
    if not (row := connection.execute(select(reservations).filter_by(id=settlement.id).with_for_update()).first()):
        raise NotFound(f"There is no reservation {settlement.id[:100]!r}.")
    if row.month != OPEN:
        raise Conflict(f"Reservation {row.id} is settled already, at {row.tokens:,} tokens.")
    if row.abandoned_at > timestamp():
        raise Conflict(f"The request of {row.id} may be under way until {row.abandoned_at}.")
    connection.execute(update(reservations).filter_by(id=row.id).values(tokens=settlement.tokens, month=_CHARGED_MONTH))
    detail = f"{row.tokens} tokens reserved, {settlement.tokens} charged"
    audit.record(connection, by, "reservation.reconciled", row.id, detail, project=row.project)


def set_quota(connection: Connection, by: str, scope: str, name: str, tokens: int | None, calls: int | None) -> None:
    """None is no limit, and zero admits nothing."""
    if scope not in SCOPES:
        raise BadInput(f"A quota is for an organisation, project or user, not {scope!r}.")
    named(connection, SCOPES[scope], name)
    limits = {unit: limit for unit, limit in {"tokens": tokens, "calls": calls}.items() if limit is not None}
    for limit in limits.values():
        _check_amount(limit)
    connection.execute(delete(quotas).filter_by(scope=scope, name=name))
    if limits:
        connection.execute(insert(quotas).values(scope=scope, name=name, **limits))
    detail = ", ".join(f"{limit} {unit}" for unit, limit in limits.items()) or "none"
    audit.record(connection, by, "quota.set", f"{scope} {name}", detail, project=name if scope == "project" else "")


def used(connection: Connection, scope: str, name: str) -> tuple[int, int]:
    """The tokens and calls that count against this month, in UTC."""
    column = reservations.c
    counted = (column[scope] == name, column.month.in_((OPEN, timestamp()[:7])))
    tokens, calls = connection.execute(select(func.sum(column.tokens), func.count()).where(*counted)).one()
    return int(tokens or 0), calls


def _shortfall(connection: Connection, quota: Row[Any], wanted_tokens: int) -> str | None:
    tokens, calls = used(connection, quota.scope, quota.name)
    for unit, limit, spent, wanted in (
        ("tokens", quota.tokens, tokens, wanted_tokens),
        ("calls", quota.calls, calls, 1),
    ):
        if limit is not None and spent + wanted > limit:
            return (
                f"The {quota.scope} {quota.name} has spent or reserved {spent:,} of its {limit:,} {unit} a month, "
                f"and the next request needs {wanted:,}."
            )
    return None


def _check_amount(amount: int) -> None:
    if not 0 <= amount <= MAX_AMOUNT:
        raise BadInput(f"A number of tokens or calls is from 0 to {MAX_AMOUNT:,}, not {amount:,}.")
