"""One column of a table as a series along its axis, and how to draw it."""

from dataclasses import dataclass, replace

import numpy as np

from isaes.sdk.analysis import Rows
from isaes.sdk.dataset import Array, Table
from isaes.sdk.errors import BadInput
from isaes.sdk.figure import Axis, Series
from isaes.sdk.numbers import format_number

OVERFLOW = 1e150
"""Larger values count as infinite, because sums of their squares are."""


@dataclass(frozen=True)
class Samples:
    """The finite values of a column, each with its place on the axis and its row in the table."""

    table: Table
    column: str
    x: Array
    y: Array
    rows: Array
    x_axis: Axis

    @property
    def unit(self) -> str | None:
        return self.table.unit(self.column)

    @property
    def y_axis(self) -> Axis:
        return Axis(label=self.column, unit=self.unit)

    def time(self) -> tuple[float, str]:
        """The time that one unit of x stands for, and what to call the unit of that time."""
        metadata = self.table.dataset.metadata
        step = metadata.get("time_per_step")
        if isinstance(step, int | float) and step > 0 and self.x_axis.label == self.table.dataset.axis:
            return float(step), str(metadata.get("time_unit") or "time unit")
        return 1.0, self.x_axis.unit or self.x_axis.label

    def rate_unit(self) -> str:
        return f"{self.unit or ''} per {self.time()[1]}".strip()

    def used(self, start: int = 0) -> Rows:
        first, last = int(self.rows[start]), int(self.rows[-1])
        return Rows(dataset=self.table.dataset.name, columns=(self.column,), start=first, stop=last + 1)


def samples(table: Table, column: str, first_row: int = 0, stop_row: int | None = None) -> Samples:
    """Rows are numbered instead where the table has no axis that runs forwards."""
    values = numbers(table, column)
    if first_row and first_row >= len(values):
        raise BadInput(f"first_row is {first_row}, but {table.dataset.name} has only {len(values)} rows.")
    if stop_row is not None and stop_row <= first_row:
        raise BadInput(f"stop_row ({stop_row}) must be greater than first_row ({first_row}).")
    window = slice(first_row, stop_row)
    rows, y = np.arange(len(values))[window], values[window]
    axis = table.dataset.axis
    if axis is not None and runs_forwards(table[axis][window]):
        x, x_axis = table[axis][window], Axis(label=axis, unit=table.unit(axis))
    else:
        x, x_axis = rows.astype(float), Axis(label="row")
    finite = np.abs(y) < OVERFLOW
    if not finite.all():
        x, y, rows = x[finite], y[finite], rows[finite]
    return Samples(table, column, x, y, rows, x_axis)


def time_weighted(series: Samples) -> Samples:
    """Averages over equal intervals where the steps are uneven, since an adaptive solver crowds its rows."""
    x, y = series.x, series.y
    steps = np.diff(x)
    if len(x) < 10 or steps.max() <= 1.1 * steps.min():
        return series
    usual = np.median(steps)
    # Missing rows, a restart or a few gaps do not make the sampling uneven.
    if usual == 0 or np.mean((np.abs(steps - usual) > 0.1 * usual) & (np.diff(series.rows) == 1)) < 0.05:
        return series
    offset = y[-1]
    area = np.concatenate([[0.0], np.cumsum(((y[1:] + y[:-1]) / 2 - offset) * steps)])
    edges = np.linspace(x[0], x[-1], len(x) + 1)
    means = offset + np.diff(np.interp(edges, x, area)) / np.diff(edges)
    rows = series.rows[np.searchsorted(x, edges[:-1])]
    rows[-1] = series.rows[-1]
    return replace(series, x=edges[:-1], y=means, rows=rows)


def numbers(table: Table, column: str) -> Array:
    values = table[column]
    if values.dtype.kind not in "fiu":
        raise BadInput(f"Column {column!r} of {table.dataset.name} holds text; choose a column of numbers.")
    return values.astype(float, copy=False)


def numeric_columns(table: Table) -> list[str]:
    return [name for name, values in table.data.items() if values.dtype.kind in "fiu"]


def runs_forwards(x: Array) -> bool:
    return bool(x.dtype.kind in "fiu" and len(x) > 1 and 0 < x[-1] - x[0] < np.inf and (x[1:] >= x[:-1]).all())


def curve(label: str, x: Array, y: Array, points: int = 600) -> Series:
    """A line of about `points` finite points that keeps the extremes of each stretch, and both ends."""
    if len(y) > points:
        width = -(-2 * len(y) // points)
        whole = len(y) // width * width
        blocks, starts = y[:whole].reshape(-1, width), np.arange(0, whole, width)
        last = min(whole, len(y) - 1)
        ends = [0, last + int(y[last:].argmin()), last + int(y[last:].argmax()), len(y) - 1]
        keep = sorted({*(starts + blocks.argmin(axis=1)).tolist(), *(starts + blocks.argmax(axis=1)).tolist(), *ends})
        x, y = x[keep], y[keep]
    return Series(label=label, x=tuple(x.tolist()), y=tuple(y.tolist()))


def position(value: float) -> str:
    """A step or time in full, since "step 1.58e4" is of no use for finding a row."""
    return f"{value:.0f}" if value == round(value) and abs(value) < 1e15 else f"{value:.6g}"


def with_unit(value: float, unit: str | None) -> str:
    return f"{format_number(float(value))} {unit or ''}".strip()
