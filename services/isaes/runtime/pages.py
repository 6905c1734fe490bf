"""Lists a table by pages, at a cost that does not grow with the table."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, Table, select, tuple_

from isaes.sdk.errors import BadInput

PAGE_SIZE = 50
MAX_PAGE_SIZE = 500


def page(
    connection: Connection, table: Table, size: int, token: str, archived_too: bool, **filters: str
) -> tuple[Sequence[Row[Any]], str]:
    """Newest first, with the token of the next page. An empty filter matches everything."""
    if not 0 <= size <= MAX_PAGE_SIZE:
        raise BadInput(f"page_size must be between 0 and {MAX_PAGE_SIZE}.")
    column, size = table.c, size or PAGE_SIZE
    query = select(table).filter_by(**{name: value for name, value in filters.items() if value or name == "project"})
    if not archived_too:
        query = query.filter_by(archived_at="")
    if token:
        created_at, _, last_id = token.partition("_")
        query = query.where(tuple_(column.created_at, column.id) < (created_at, last_id))
    rows = connection.execute(query.order_by(column.created_at.desc(), column.id.desc()).limit(size + 1)).all()
    return rows[:size], f"{rows[size - 1].created_at}_{rows[size - 1].id}" if len(rows) > size else ""
