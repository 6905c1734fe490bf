"""Whether a cycle of any shape repeats, dies away or keeps growing."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from isaes.sdk.analysis import FindingStatus, Outcome, Quantity
from isaes.sdk.dataset import Array
from isaes.sdk.method import Method, Subject
from isaes.sdk.numbers import format_percent
from isaes_plugins.methods.series import with_unit
from isaes_plugins.methods.signals import shared

MIN_CYCLES = 3
_ADVICE = "Unless something feeds this growth, repeat the run with half the step or a symplectic scheme."


class Periodic(shared.Window):
    period: float | None = Field(None, gt=0, description="That of a drive; by default, found from the signal.")
    rtol: float = Field(0.02, gt=0, description="The change allowed over the later cycles, of their swing.")


@dataclass(frozen=True)
class Cycles:
    edges: Array
    swings: Array

    @property
    def later(self) -> Array:
        return self.swings[min(len(self.swings) // 2, len(self.swings) - MIN_CYCLES) :]

    @property
    def change(self) -> float:
        return float(self.later[-1] / self.later[0] - 1)

    @property
    def grows(self) -> bool:
        """The approach to a limit cycle slows down; the error of an explicit scheme does not."""
        gains = np.diff(self.swings)
        return bool((gains > 0).all() and gains[-1] >= 0.9 * gains.max())


def run(subject: Subject, request: Periodic) -> Outcome:
    series = shared.signal(subject, request)
    if shared.is_blank(series):
        return shared.insufficient("periodic", series)
    x, y = series.x, series.y
    cycles = find_cycles(x, y, request.period)
    if cycles is None:
        return shared.insufficient("periodic", series, f"holds fewer than {MIN_CYCLES} whole cycles")
    period = float(np.diff(cycles.edges[-len(cycles.later) - 1 :]).mean())
    last = np.linspace(x[-1] - period, x[-1], 1000)
    before = np.interp(last - period, x, y)
    mismatch = float(np.sqrt(np.mean((np.interp(last, x, y) - before) ** 2)) / cycles.swings[-1])
    growth = float(cycles.swings[-1] / cycles.swings[0] - 1)
    rows = float(np.sum(x >= last[0]))
    every = f"every {with_unit(period, series.x_axis.unit)}"
    status: FindingStatus = "note"
    if request.period is None and cycles.grows and growth > 2.5 * request.rtol:
        status = "warn"
        text = (
            f"The swing of {series.column} grows in every cycle, by {format_percent(growth)} over "
            f"{len(cycles.swings)} cycles, and shows no sign of levelling off."
        )
    elif rows < 10:
        text = f"{series.column} has only {rows:.0f} rows in a cycle, too few to show whether it repeats."
    elif mismatch <= request.rtol and (request.period or np.ptp(cycles.later) <= request.rtol * cycles.later.max()):
        status = "pass"
        text = (
            f"{series.column} repeats {every}: its last two cycles differ by {format_percent(mismatch)} of their swing."
        )
    else:
        text = (
            f"{series.column} does not repeat {every}: its last two cycles differ by {format_percent(mismatch)} "
            f"of their swing, which changes by {format_percent(cycles.change)} "
            "over the later cycles. The output does not show whether that is physical."
        )
    found = {"cycles": len(cycles.swings), "mismatch": mismatch, "swing_change": growth}
    return Outcome(
        title=f"Cycles of {series.column}",
        values={**found, "expected": {"period": period}} if request.period else {**found, "period": period},
        quantities=dict.fromkeys(("mismatch", "swing_change"), Quantity(percent=True))
        | dict.fromkeys(("period", "expected.period"), Quantity(unit=series.x_axis.unit)),
        used=(series.used(),),
        findings=(shared.finding("periodic", series, status, text, abs(growth), _ADVICE),),
        figures=(shared.overlay(series, "cycle before", last, before, "The last cycle, with the one before it."),),
        procedure="Periodic signals were cut into cycles, whose swings and shapes were compared.",
    )


def find_cycles(x: Array, y: Array, period: float | None = None) -> Cycles | None:
    """Between upward crossings of the mean, or counted back from the end in known periods."""
    if period:
        edges = x[-1] - period * np.arange(int(min(np.ptp(x) / period + 1e-6, len(x))), -1, -1)
    else:
        level = np.trapezoid(y, x) / np.ptp(x)
        rising = np.flatnonzero((y[:-1] < level) & (y[1:] >= level))
        edges = x[rising] + (level - y[rising]) / (y[rising + 1] - y[rising]) * (x[rising + 1] - x[rising])
    if len(edges) <= MIN_CYCLES:
        return None
    rows = np.searchsorted(x, edges)
    swings = (np.maximum.reduceat(y, rows) - np.minimum.reduceat(y, rows))[:-1]
    cycles = Cycles(edges, np.maximum(swings, 1e-12 * np.ptp(y)))
    return cycles if swings[-1] > 0 else None


PERIODIC = Method("periodic", "Checks that a cycle of any shape repeats and does not keep growing.", Periodic, run)
