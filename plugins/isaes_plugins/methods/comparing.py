"""What comparisons share: the mean of one side, the chance of a difference, and the outcome of having too little."""

import math
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from isaes.sdk.analysis import Finding, Outcome
from isaes.sdk.dataset import Array, Table
from isaes.sdk.errors import BadInput
from isaes.sdk.record import Record
from isaes_plugins.methods import statistics
from isaes_plugins.methods.series import Samples, numbers, samples, time_weighted

GEYER = "C. J. Geyer, Practical Markov chain Monte Carlo, Statistical Science 7, 473-483 (1992)."


class Window(Record):
    column: str
    first_row: int | None = Field(None, ge=0, description="Counted from 0.")
    stop_row: int | None = Field(None, ge=1, description="The first row left out.")


class Tolerances(Record):
    rtol: float | None = Field(None, ge=0, description="A difference below this fraction is negligible.")
    atol: float | None = Field(None, ge=0, description="A difference below this, in the column's unit, is negligible.")
    alpha: float = Field(0.01, ge=1e-12, le=0.1, description="The chance of a false alarm.")

    def allowed(self, size: float, default_rtol: float = 0.0) -> float:
        if self.rtol is None and self.atol is None:
            return default_rtol * abs(size)
        return (self.atol or 0.0) + (self.rtol or 0.0) * abs(size)


@dataclass(frozen=True)
class Side:
    """The rows of a column that count towards its mean."""

    series: Samples
    start: int

    @property
    def y(self) -> Array:
        return self.series.y[self.start :]


def side(table: Table, column: str, first_row: int | None, stop_row: int | None, *, independent: bool) -> Side:
    """Without `first_row`, a series loses its warm-up."""
    series = samples(table, column, first_row or 0, stop_row)
    if independent:
        return Side(series, 0)
    series = time_weighted(series)
    return Side(series, statistics.warm_up(series.y).rows if first_row is None else 0)


def mean_of(values: Array, *, independent: bool) -> statistics.Average | None:
    """None where the values are too few for an honest error."""
    count = len(values)
    if count < (2 if independent else statistics.MIN_ROWS):
        return None
    if statistics.is_constant(values):
        return statistics.Average(float(values[0]), 0.0, 0.0, 1.0, count, count - 1)
    if independent:
        sd = float(values.std(ddof=1))
        return statistics.Average(float(values.mean()), sd, sd / math.sqrt(count), 1.0, count, count - 1)
    average = statistics.average(values)
    return None if average.too_short else average


def combined(*errors: tuple[float, float]) -> tuple[float, float]:
    """Independent errors, each with its degrees of freedom, as one such pair (Welch-Satterthwaite)."""
    total = math.hypot(*(error for error, _ in errors))
    shares = sum((error / total) ** 4 / freedom for error, freedom in errors) if total else 0.0
    return total, 1 / shares if shares else math.inf


def p_value(difference: float, error: float, freedom: float) -> float | None:
    """Two-sided, from Student's t. None where there is no scatter to test against."""
    from scipy.special import stdtr

    return float(2 * stdtr(min(freedom, 1e9), -abs(difference / error))) if error else None


def half_width(error: float, freedom: float, alpha: float = 0.05) -> float:
    from scipy.special import stdtrit

    return -error * float(stdtrit(min(freedom, 1e9), alpha / 2))


def errors_in(table: Table, column: str) -> Array:
    errors = numbers(table, column)
    if np.any(errors < 0):
        raise BadInput(f"Column {column!r} of {table.dataset.name} has negative values, so it holds no errors.")
    return errors


def insufficient(kind: str, title: str, column: str, reason: str) -> Outcome:
    finding = Finding(kind=kind, status="insufficient", column=column, summary=reason)
    return Outcome(title=title, status="insufficient", error=reason, findings=(finding,))


def too_short(name: str) -> str:
    return (
        f"{name} drifts or has fewer than {statistics.MIN_EFFECTIVE_SAMPLES} independent samples, so its mean has no "
        "error bar. If its rows are separate runs, set `independent`."
    )
