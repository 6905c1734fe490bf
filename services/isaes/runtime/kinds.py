"""How a service's rows are deleted. Its columns say so in their `info`; the lifecycle service carries it out."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Column, Table

from isaes.runtime.database import metadata


@dataclass(frozen=True)
class Kind:
    """A table of records with `id` and `project`. With an `archived_at` column they can also be archived."""

    name: str
    prefix: str
    """Of its ids."""
    goes_with: str = ""
    """A kind that this one is derived from, and whose deletion it therefore never blocks."""
    running: tuple[str, ...] = ()
    """The values of `status` that block deletion."""
    locked: bool = False
    """Whoever works on one holds the lock of its id, so without that lock it is not really running."""
    private: bool = False
    """Only its `user` can name it. It still goes with a cascade from what it needs."""


def kind(name: str, prefix: str, **rules: Any) -> dict[str, Kind]:
    """For the `id` column of a table of records. Join several with `|` where one table holds several kinds."""
    return {f"kind {name}": Kind(name, prefix, **rules)}


def part_of(name: str) -> dict[str, str]:
    """For a column: the row is deleted with the record that it names."""
    return {f"part_of {name}": name}


def association(name: str) -> dict[str, str]:
    """For a column: a current choice and no dependency, emptied when the record that it names is deleted."""
    return {f"association {name}": name}


def kinds() -> dict[str, tuple[Kind, Table]]:
    """Those that others have foreign keys to come last, which is the order of deletion."""
    tables = reversed(metadata.sorted_tables)
    marks = [(mark, table) for table in tables for column in table.c for mark in column.info.values()]
    return {mark.name: (mark, table) for mark, table in marks if isinstance(mark, Kind)}


def columns_marked(mark: str, name: str) -> Iterator[Column[Any]]:
    for table in reversed(metadata.sorted_tables):
        yield from (column for column in table.columns if f"{mark} {name}" in column.info)
