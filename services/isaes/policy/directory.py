"""Organisations, their projects, and the users who are members of them. `by` is who makes a change."""

import re
from typing import Any

from sqlalchemy import Connection, Row, Table, bindparam, delete, func, insert, select, update

from isaes.policy.tables import credentials, memberships, organisations, projects, provider_keys, users
from isaes.runtime import audit
from isaes.runtime.database import insert_new, new_id
from isaes.sdk.errors import BadInput, Conflict, NotFound
from isaes.sdk.record import sha256
from isaes_protos.common.v1.common_pb2 import Actor

ROLES = ("viewer", "editor", "admin")
EDITING = ROLES[1:]
# A project's name is also a folder's, so it must mean one thing on a disk that ignores case.
NAME = re.compile(r"[a-z0-9][a-z0-9._@-]{0,99}")

_MEMBERSHIP = (
    select(memberships, projects.c.organisation, organisations.c.ai_policy)
    .select_from(memberships.join(users).join(projects).join(organisations))
    .where(memberships.c.user == bindparam("user"), memberships.c.project == bindparam("project"), users.c.active)
)


def membership(connection: Connection, user: str, project: str) -> Row[Any] | None:
    """An active user's standing in a project, with its organisation's external-AI policy."""
    if not NAME.fullmatch(project):
        return None
    return connection.execute(_MEMBERSHIP, {"user": user, "project": project}).first()


def editor(connection: Connection, actor: Actor) -> Row[Any] | None:
    member = membership(connection, actor.user, actor.project)
    return member if member and member.role in EDITING else None


def actor_of(member: Row[Any]) -> Actor:
    return Actor(user=member.user, project=member.project, role=member.role, organisation=member.organisation)


def owner_digest(member: Row[Any]) -> str:
    """Names one unbroken spell as an editor. It opens nothing."""
    return sha256("\n".join([member.user, member.project, member.organisation, member.grant_id]).encode())


def roles_of(connection: Connection, user: str) -> dict[str, str]:
    rows = connection.execute(select(memberships).filter_by(user=user).order_by(memberships.c.project))
    return {row.project: row.role for row in rows}


def members_of(connection: Connection, project: str) -> dict[str, str]:
    rows = connection.execute(select(memberships).filter_by(project=project).order_by(memberships.c.user))
    return {row.user: row.role for row in rows}


def add_organisation(connection: Connection, by: str, name: str) -> None:
    _add(connection, organisations, name, ai_policy={})
    audit.record(connection, by, "organisation.added", name)


def add_project(connection: Connection, by: str, name: str, organisation: str) -> None:
    named(connection, organisations, organisation)
    _add(connection, projects, name, organisation=organisation)
    audit.record(connection, by, "project.added", name, organisation, project=name)


def add_user(connection: Connection, by: str, name: str, password_hash: str) -> None:
    _add(connection, users, name, password_hash=password_hash, operator=False, active=True)
    audit.record(connection, by, "user.added", name)


def set_password(connection: Connection, by: str, name: str, password_hash: str) -> None:
    _change_user(connection, name, password_hash=password_hash)
    connection.execute(delete(credentials).filter_by(user=name, kind="session"))
    audit.record(connection, by, "user.password_set", name)


def set_operator(connection: Connection, by: str, name: str, operator: bool) -> None:
    _change_user(connection, name, operator=operator)
    if not operator:
        connection.execute(delete(credentials).filter_by(user=name, role="operator"))
    audit.record(connection, by, "operator.added" if operator else "operator.removed", name)


def set_active(connection: Connection, by: str, name: str, active: bool) -> None:
    """Disabling ends every session, token and delegation for good; enabling gives back the roles alone."""
    _change_user(connection, name, active=active)
    if not active:
        connection.execute(delete(credentials).filter_by(user=name))
        connection.execute(update(memberships).filter_by(user=name).values(grant_id=new_id("grant")))
    audit.record(connection, by, "user.enabled" if active else "user.disabled", name)


def set_member(connection: Connection, by: str, project: str, user: str, role: str) -> None:
    check_role(role)
    named(connection, projects, project)
    named(connection, users, user)
    key, grant = {"user": user, "project": project}, {"grant_id": new_id("grant")}
    if user in members_of(connection, project):
        change = {"role": role} | ({} if role in EDITING else grant)
        connection.execute(update(memberships).filter_by(**key).values(change))
    else:
        connection.execute(insert(memberships).values(role=role, **key, **grant))
    audit.record(connection, by, "member.set", user, role, project=project)


def remove_member(connection: Connection, by: str, project: str, user: str) -> None:
    if user not in members_of(connection, project):
        raise NotFound(f"Project {project} has no member {user[:100]!r}.")
    for table in (memberships, credentials, provider_keys):
        connection.execute(delete(table).filter_by(user=user, project=project))
    audit.record(connection, by, "member.removed", user, project=project)


def keep_an_admin(connection: Connection, project: str) -> None:
    admins = select(func.count()).select_from(memberships).filter_by(project=project, role="admin")
    if not connection.scalar(admins):
        raise Conflict(f"That would leave {project} with no admin; make another member an admin first.")


def check_role(role: str) -> None:
    if role not in ROLES:
        raise BadInput(f"A role is viewer, editor or admin, not {role[:40]!r}.")


def named(connection: Connection, table: Table, name: str) -> Row[Any]:
    """The user, project or organisation, locked until the transaction ends."""
    query = select(table).filter_by(name=name).with_for_update()
    if not NAME.fullmatch(name) or not (row := connection.execute(query).first()):
        raise NotFound(f"There is no {table.name.removesuffix('s')} {name[:100]!r}.")
    return row


def _add(connection: Connection, table: Table, name: str, **columns: object) -> None:
    if not NAME.fullmatch(name):
        raise BadInput(f"{name[:100]!r} cannot be a name: use up to 100 lower-case letters, digits and . _ @ -")
    if not connection.execute(insert_new(table).values(name=name, **columns)).rowcount:
        raise Conflict(f"The {table.name.removesuffix('s')} {name} exists already.")


def _change_user(connection: Connection, name: str, **columns: object) -> None:
    named(connection, users, name)
    connection.execute(update(users).filter_by(name=name).values(**columns))
