"""Lists a table by pages, at a cost that does not grow with the table."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, Table, exists, select, tuple_

from isaes.runtime.kinds import kinds
from isaes.sdk.errors import BadInput

PAGE_SIZE = 50
MAX_PAGE_SIZE = 500


def page(
    connection: Connection, table: Table, size: int, token: str, archived_too: bool, **filters: str
) -> tuple[Sequence[Row[Any]], str]:
    """Newest first, with the token of the next page. An empty filter matches everything."""
    if not 0 <= size <= MAX_PAGE_SIZE:
        raise BadInput(f"page_size must be between 0 and {MAX_PAGE_SIZE}.")
    query = select(table).filter_by(**{name: value for name, value in filters.items() if value or name == "project"})
    if not archived_too:
        query = query.where(_is_listed(table))
    return newest_first(connection, query, size, token)


def newest_first(connection: Connection, query: Select[Any], size: int, token: str) -> tuple[Sequence[Row[Any]], str]:
    """One page of a query that selects `created_at` and `id`, with the token of the next."""
    column, size = query.selected_columns, size or PAGE_SIZE
    if token:
        created_at, _, last_id = token.partition("_")
        query = query.where(tuple_(column.created_at, column.id) < (created_at, last_id))
    rows = connection.execute(query.order_by(column.created_at.desc(), column.id.desc()).limit(size + 1)).all()
    return rows[:size], f"{rows[size - 1].created_at}_{rows[size - 1].id}" if len(rows) > size else ""


def _is_listed(table: Table) -> ColumnElement[bool]:
    """A record that cannot be archived itself is archived while the one that it goes with is."""
    if "archived_at" in table.c:
        return table.c.archived_at == ""
    known = kinds()
    name = next(kind.goes_with for kind, its_table in known.values() if its_table is table)
    whole = known[name][1]
    return exists().where(whole.c.id == table.c[f"{name}_id"], whole.c.archived_at == "")
