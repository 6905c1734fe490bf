"""Tokens, sessions and one-time codes. Each is 256 random bits, so a fast hash is enough to keep it by."""

import secrets
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from sqlalchemy import Connection, Row, bindparam, delete, insert, select

from isaes.policy.directory import ROLES, actor_of, check_role, membership, named, roles_of
from isaes.policy.tables import credentials, users
from isaes.runtime import audit
from isaes.runtime.database import new_id, timestamp
from isaes.runtime.messages import from_row
from isaes.sdk.errors import BadInput, Conflict, Denied, Forbidden, NotFound
from isaes.sdk.record import sha256
from isaes_protos.accounts.v1.accounts_pb2 import CreateTokenRequest, Credential, Identity, Session, Token, Tokens
from isaes_protos.common.v1.common_pb2 import Actor

Kind = Literal["token", "session", "code"]

TOKEN_DAYS = 90
MAX_TOKEN_DAYS = 3650
MAX_TOKENS = 100
NOT_VALID = "The token or session is not valid, or has expired or been revoked."

_LIVE = select(credentials).where(
    credentials.c.digest == bindparam("digest"),
    credentials.c.kind == bindparam("kind"),
    credentials.c.expires_at > bindparam("now"),
)
_ACTIVE_USER = select(users).where(users.c.name == bindparam("name"), users.c.active)


def identify(connection: Connection, credential: Credential) -> Identity:
    """A hosted user, as the records stand now. A token does no more than its maker may do today."""
    row = find(connection, "token", credential.token) if credential.token else None
    row = row if credential.token else find(connection, "session", credential.session)
    if not row or not (user := connection.execute(_ACTIVE_USER, {"name": row.user}).first()):
        raise Denied(NOT_VALID)
    if row.kind == "session":
        project = credential.project or next(iter(roles_of(connection, user.name)), "")
        member = membership(connection, user.name, project)
        actor = actor_of(member) if member else Actor(user=user.name)
        actor.operator, actor.by_session = user.operator, True
        return Identity(actor=actor, csrf_token=csrf_token(credential.session))
    if row.role == "operator":
        return Identity(actor=Actor(user=user.name, operator=user.operator))
    if not (member := membership(connection, user.name, row.project)):
        raise Denied(NOT_VALID)
    actor = actor_of(member)
    actor.role = min(member.role, row.role, key=ROLES.index)
    return Identity(actor=actor)


def create_token(connection: Connection, by: str, user: str, project: str, request: CreateTokenRequest) -> Token:
    """With the role `operator`, the token reaches the operator's routes and no project."""
    days = request.days if request.HasField("days") else TOKEN_DAYS
    if not 1 <= days <= MAX_TOKEN_DAYS:
        raise BadInput(f"A token lasts from 1 to {MAX_TOKEN_DAYS:,} days, not {days}.")
    if len(request.label) > 100 or not request.label.isprintable():
        raise BadInput("A token's label is one line of up to 100 characters.")
    role = _token_role(connection, user, project, request.role)
    if len(tokens_of(connection, user, project).tokens) >= MAX_TOKENS:
        raise Conflict(f"{user} has {MAX_TOKENS} tokens for this project, which is the limit; revoke one.")
    secret, row = issue(connection, "token", user, timedelta(days), project=project, role=role, label=request.label)
    audit.record(connection, by, "token.created", row.id, f"{user}, {role}", project=project)
    return from_row(row, Token, token=secret)


def tokens_of(connection: Connection, user: str, project: str) -> Tokens:
    query = select(credentials).filter_by(kind="token", user=user, project=project)
    rows = connection.execute(query.where(credentials.c.expires_at > timestamp()).order_by(credentials.c.created_at))
    return Tokens(tokens=[from_row(row, Token) for row in rows])


def revoke_token(connection: Connection, by: str, token_id: str, **among: str) -> None:
    ended = delete(credentials).filter_by(id=token_id, kind="token", **among).returning(credentials)
    if not (row := connection.execute(ended).first()):
        raise NotFound("There is no token with that id.")
    audit.record(connection, by, "token.revoked", row.id, row.user, project=row.project)


def open_session(connection: Connection, user: str, hours: float, binding: str = "") -> Session:
    secret, row = issue(connection, "session", user, timedelta(hours=hours), binding=binding)
    audit.record(connection, user, "session.opened", row.id)
    return Session(session=secret, csrf_token=csrf_token(secret), expires_at=row.expires_at)


def csrf_token(session: str) -> str:
    return sha256(f"csrf\n{session}".encode())


def issue(
    connection: Connection, kind: Kind, user: str, lifetime: timedelta, *, binding: str = "", **columns: str
) -> tuple[str, Row[Any]]:
    """The secret and its record. It is found again only with the same `binding`."""
    secret, now = f"isaes_{secrets.token_urlsafe(32)}", timestamp()
    connection.execute(delete(credentials).where(credentials.c.expires_at <= now))
    new = insert(credentials).values(
        digest=_digest(secret, binding),
        id=new_id(kind),
        kind=kind,
        user=user,
        created_at=now,
        expires_at=later(lifetime),
        **{"project": "", "role": "", "label": ""} | columns,
    )
    return secret, connection.execute(new.returning(credentials)).one()


def find(connection: Connection, kind: Kind, secret: str, binding: str = "") -> Row[Any] | None:
    return connection.execute(_LIVE, {"digest": _digest(secret, binding), "kind": kind, "now": timestamp()}).first()


def spend(connection: Connection, kind: Kind, secret: str, binding: str = "") -> bool:
    """Ends a credential, and says whether it was live. Of two callers, only one is told so."""
    live = delete(credentials).filter_by(digest=_digest(secret, binding), kind=kind)
    return bool(connection.execute(live.where(credentials.c.expires_at > timestamp())).rowcount)


def later(span: timedelta) -> str:
    return (datetime.now(UTC) + span).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def _token_role(connection: Connection, user: str, project: str, wanted: str) -> str:
    account = named(connection, users, user)
    if wanted == "operator" and not project:
        if not (account.operator and account.active):
            raise Forbidden(f"{user} is not an active operator.")
        return wanted
    if not (member := membership(connection, user, project)):
        raise Forbidden(f"{user} is not an active member of project {project!r}.")
    check_role(role := wanted or member.role)
    if ROLES.index(role) > ROLES.index(member.role):
        raise Forbidden(f"{user} has the role {member.role}, and a token cannot have a higher one.")
    return role


def _digest(secret: str, binding: str) -> str:
    return sha256(f"{binding}\n{secret}".encode())
