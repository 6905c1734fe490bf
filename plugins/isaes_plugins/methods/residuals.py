"""Whether an iterative solver converged: running to its last iteration does not show that."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field, PositiveFloat

from isaes.sdk.analysis import Finding, FindingStatus, Outcome
from isaes.sdk.errors import BadInput
from isaes.sdk.figure import Axis, Figure
from isaes.sdk.method import Method, Subject
from isaes.sdk.numbers import format_number
from isaes.sdk.record import Record
from isaes_plugins.methods.series import Samples, curve, position, samples

_ADVICE = {
    "diverging": "Lower the relaxation factors, and check the mesh and the boundary conditions.",
    "stalled": "More iterations will not help: check the mesh and schemes, or whether the problem has a steady state.",
    "unconverged": "Continue the run for more iterations.",
}


class Residuals(Record):
    column: str | None = None
    columns: tuple[str, ...] = Field((), description="Several residuals to judge together, instead of `column`.")
    tolerance: PositiveFloat | None = Field(None, description="The criterion of each column not in `tolerances`.")
    tolerances: dict[str, PositiveFloat] = Field({}, description="The criterion, by column.")
    orders: PositiveFloat = Field(3, description="With no criterion, the orders of magnitude that it must fall.")
    normalised: bool = Field(False, description="The residual of a first guess is one, so a fall counts from there.")


@dataclass(frozen=True)
class _History:
    series: Samples
    stated: float | None
    """The run's own criterion."""
    target: float
    start: float

    @property
    def final(self) -> float:
        return abs(float(self.series.y[-1]))

    @property
    def state(self) -> str:
        if self.final <= self.target:
            return "converged"
        y = np.abs(self.series.y)
        if len(y) < 20:
            return "unconverged"
        tenths = [float(np.median(each)) for each in np.array_split(y, 10)]
        lowest = min(tenths[1:])
        if tenths[-1] > 30 * lowest > 0 and tenths[-1] > 1e-3 * self.start:
            return "diverging"
        return "stalled" if tenths[-1] > 0.8 * max(tenths[5:7]) else "unconverged"

    def status(self, others_stated: bool) -> FindingStatus:
        """A miss of a very strict criterion leaves a usable solution; a residual that is still large does not."""
        left = self.final / self.start
        if self.state in ("converged", "diverging"):
            return "pass" if self.state == "converged" else "fail"
        if self.stated is None:
            return ("warn" if left > 1e-2 else "note") if others_stated else ("fail" if left > 1e-2 else "warn")
        return "fail" if left > 1e-3 or (left > 1e-5 and self.final > 10 * self.target) else "warn"


def run(subject: Subject, request: Residuals) -> Outcome:
    columns = [request.column] if request.column else list(request.columns or request.tolerances)
    if not columns:
        raise BadInput("Name the residual in `column`, or several in `columns`.")
    histories = [_history(series, request) for name in columns if len((series := samples(subject.table, name)).y)]
    if not histories:
        text = "No residual has a finite value."
        finding = Finding(kind="residuals", status="insufficient", summary=text)
        return Outcome(title="Residuals", status="insufficient", error=text, findings=(finding,))
    stated = any(each.stated for each in histories)
    ranks = ("pass", "note", "warn", "fail")
    # A column with a criterion of its own speaks for the run before one without.
    worst = max(histories, key=lambda h: (ranks.index(h.status(stated)), bool(h.stated), h.final / h.target))
    finals: dict[str, Any] = {each.series.column: each.final for each in histories}
    return Outcome(
        title="Residuals",
        values={
            "state": worst.state,
            "iterations": float(worst.series.x[-1]),
            "worst": {"column": worst.series.column, "final": worst.final},
            "final": finals,
            "expected": {"tolerance": worst.target},
        },
        used=tuple(each.series.used() for each in histories),
        findings=(_finding(worst, histories, worst.status(stated)),),
        figures=_figures(histories),
        procedure="The last residual of each equation was compared with its convergence criterion.",
    )


def _history(series: Samples, request: Residuals) -> _History:
    stated = request.tolerances.get(series.column, request.tolerance)
    start = 1.0 if request.normalised else float(np.abs(series.y[:10]).max()) or 1.0
    return _History(series, stated, stated or start * 10**-request.orders, start)


def _finding(worst: _History, histories: list[_History], status: FindingStatus) -> Finding:
    column, state = worst.series.column, worst.state
    against = f"{format_number(worst.final, 2)}, against " + (
        f"a criterion of {worst.target:g}" if worst.stated else f"a customary {worst.target:.2g} (no criterion was set)"
    )
    when = f"iteration {position(float(worst.series.x[-1]))}"
    if state == "converged":
        text = f"The residuals converged by {when}; the closest to its limit is {column} at {against}."
    else:
        verb = {"diverging": "has risen to", "stalled": "has stalled at", "unconverged": "has only reached"}[state]
        lead = "Not converged: by" if status != "note" else "The criteria are met, but by"
        text = f"{lead} {when} the residual of {column} {verb} {against}."
        if others := [each.series.column for each in histories if each is not worst and each.final > each.target]:
            text += f" Also above the limit: {', '.join(others[:5])}."
    return Finding(
        kind="residuals",
        topic=state,
        status=status,
        column=column,
        summary=text,
        advice=_ADVICE.get(state),
        size=worst.final / worst.target,
    )


def _figures(histories: list[_History]) -> tuple[Figure, ...]:
    shown = [each.series for each in histories if (each.series.y > 0).any()][:8]
    figure = Figure(
        title="Residuals",
        caption="The residual of each equation, on a logarithmic scale.",
        x=Axis(label="iteration"),
        y=Axis(label="residual", log=True),
        series=tuple(curve(each.column, each.x[each.y > 0], each.y[each.y > 0], 300) for each in shown),
    )
    return (figure,) if shown else ()


RESIDUALS = Method(
    "residuals", "Tells whether a solver's residuals met their criterion, stalled or diverged.", Residuals, run
)
