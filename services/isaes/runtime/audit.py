"""Who changed what. An entry is written in the transaction of its change, and is never altered."""

import re
from collections.abc import Iterator

from sqlalchemy import Column, Connection, Index, String, Table, insert, select

from isaes.runtime.database import SERIAL, metadata, timestamp
from isaes.runtime.messages import from_row
from isaes.sdk.errors import BadInput
from isaes_protos.accounts.v1.accounts_pb2 import Audit, AuditEntry, ListAuditRequest

PAGE_SIZE = 100
MAX_PAGE_SIZE = 1000

audit_log = Table(
    "audit_log",
    metadata,
    Column("id", SERIAL, primary_key=True),
    Column("at", String, nullable=False),
    Column("user", String, nullable=False),
    Column("project", String, nullable=False),
    Column("action", String, nullable=False),
    Column("subject", String, nullable=False),
    Column("detail", String, nullable=False),
    Index(None, "project", "id"),
)


def record(connection: Connection, by: str, action: str, subject: str, detail: str = "", *, project: str = "") -> None:
    entry = {"user": by, "project": project, "action": action, "subject": subject, "detail": detail}
    connection.execute(insert(audit_log).values(at=timestamp(), **entry))


def entries(connection: Connection, project: str | None) -> Iterator[AuditEntry]:
    request = ListAuditRequest(page_size=MAX_PAGE_SIZE)
    while True:
        found = page(connection, request, project)
        yield from found.entries
        if not found.next_page_token:
            return
        request.page_token = found.next_page_token


def page(connection: Connection, request: ListAuditRequest, project: str | None) -> Audit:
    """One project's entries, or with None the whole installation's."""
    if not 0 <= request.page_size <= MAX_PAGE_SIZE:
        raise BadInput(f"page_size must be from 0 to {MAX_PAGE_SIZE:,}.")
    if not re.fullmatch(r"[0-9]{0,9}", request.page_token):
        raise BadInput("page_token is not one that this list gave.")
    size = request.page_size or PAGE_SIZE
    query = select(audit_log).order_by(audit_log.c.id.desc()).limit(size + 1)
    if project is not None:
        query = query.filter_by(project=project)
    if request.page_token:
        query = query.where(audit_log.c.id < int(request.page_token))
    rows = connection.execute(query).all()
    token = str(rows[size - 1].id) if len(rows) > size else ""
    return Audit(entries=[from_row(row, AuditEntry) for row in rows[:size]], next_page_token=token)
