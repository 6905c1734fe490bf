"""Datasets: a schema that travels in reports, and the arrays behind it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from isaes.sdk.errors import BadInput
from isaes.sdk.record import Json, Record

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Array = NDArray[Any]
else:
    Array = Any  # Commands that only list files or show records should not wait for NumPy to load.

Layout = Literal[
    "series",  # samples along time or steps
    "iterations",  # a solver or minimiser approaching its answer; not samples of anything
    "refinement",  # one row for each grid or step size
    "profile",  # values along space, frequency or a swept input
    "chain",  # draws of one Markov chain
    "table",  # nothing is known about the order of the rows
]


class Column(Record):
    name: str
    unit: str | None = None


class Dataset(Record):
    name: str
    """Unique in the run. A plain table is named by its file; part of a file is `file#part`."""
    file: str
    """Relative to the run, with forward slashes."""
    rows: int
    columns: tuple[Column, ...]
    layout: Layout = "table"
    axis: str | None = None
    """The column that the others vary along."""
    first_line: int | None = None
    """Where the first row stands in a text file, counted from 1."""
    description: str | None = None
    """A few words for a person, such as "NVE, time step 0.005"."""
    metadata: Json = {}
    """What the reader found or `isaes.toml` declared: meaning, frame, sampling, uncertainty, solver settings."""


@dataclass(frozen=True)
class Table:
    """A dataset with its values: one flat array per column, float64 (missing is NaN) or text."""

    dataset: Dataset
    data: Mapping[str, Array]

    def __getitem__(self, column: str) -> Array:
        if column not in self.data:
            known = ", ".join(list(self.data)[:30])
            raise BadInput(f"Dataset {self.dataset.name} has no column {column!r}; its columns are {known}.")
        return self.data[column]

    def unit(self, column: str) -> str | None:
        return next((each.unit for each in self.dataset.columns if each.name == column), None)
