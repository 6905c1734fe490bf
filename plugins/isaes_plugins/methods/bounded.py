"""Whether a diagnostic, such as a Courant number or a continuity error, stays within its limit."""

import numpy as np
from pydantic import Field

from isaes.sdk.analysis import Finding, FindingStatus, Outcome, Quantity
from isaes.sdk.figure import Axis, Figure, Series
from isaes.sdk.method import Method, Subject
from isaes.sdk.numbers import format_number, format_percent
from isaes.sdk.record import Record
from isaes_plugins.methods.series import Samples, curve, position, samples

_BRIEF = 0.02
"""An impulsive start overshoots for a few steps; up to this share of the rows, that is only noted."""


class Bounded(Record):
    column: str
    limit: float = Field(gt=0, description="The magnitude that the column should stay within.")
    failure: float | None = Field(None, gt=0, description="Fail past this, and only warn below; by default, `limit`.")
    first_row: int = Field(0, ge=0, description="Leave out the rows before this one.")


def run(subject: Subject, request: Bounded) -> Outcome:
    series, title = samples(subject.table, request.column, request.first_row), f"Bounds of {request.column}"
    if not len(series.y):
        text = f"{request.column} has no finite value to compare with its limit."
        finding = Finding(kind="bounded", status="insufficient", column=request.column, summary=text)
        return Outcome(title=title, status="insufficient", error=text, findings=(finding,))
    size = np.abs(series.y)
    above = np.flatnonzero(size > request.limit)
    finding = _judge(request, series)
    return Outcome(
        title=title,
        values={
            "maximum": float(size.max()),
            "maximum_at": float(series.x[size.argmax()]),
            "final": float(series.y[-1]),
            "first_above": float(series.x[above[0]]) if len(above) else None,
            "share_above": len(above) / len(size),
            "expected": {"limit": request.limit},
        },
        quantities={"maximum": Quantity(unit=series.unit), "share_above": Quantity(percent=True)},
        used=(series.used(),),
        findings=(finding,),
        figures=(_figure(series, request.limit),) if len(above) else (),
        procedure="Diagnostics of the solver were compared with the limits that its algorithm implies.",
    )


def _judge(request: Bounded, series: Samples) -> Finding:
    column, limit, size = request.column, request.limit, np.abs(series.y)
    peak, above = float(size.max()), np.flatnonzero(size > limit)
    status: FindingStatus = "pass"
    topic, advice = "within", None
    text = f"{column} stays within its limit of {limit:.3g}, reaching {format_number(peak)}."
    if len(above):
        share = len(above) / len(size)
        text = (
            f"{column} passes its limit of {limit:.3g} at {series.x_axis.label} {position(float(series.x[above[0]]))} "
            f"and reaches {format_number(peak)}; it is above the limit in {format_percent(share)} of the rows."
        )
        at_start = above[-1] < max(_BRIEF * len(size), min(3, len(size) // 4))
        brief = at_start or (share <= _BRIEF and peak < 2 * limit and above[-1] < len(size) - 1)
        if request.failure is None or (peak > request.failure and not at_start):
            topic, status = "exceeded", "fail"
        else:
            topic, status = ("brief", "note") if brief else ("exceeded", "warn")
        if status != "note":
            advice = "Repeat the run with a smaller step or tighter solver tolerances, and compare the results."
    # Each column has a limit of its own, so one cannot speak for another.
    return Finding(
        kind="bounded", topic=f"{topic}:{column}", status=status, column=column, summary=text, advice=advice, size=peak
    )


def _figure(series: Samples, limit: float) -> Figure:
    shown, ends = series.y != 0, (float(series.x[0]), float(series.x[-1]))
    return Figure(
        title=f"{series.column} against its limit",
        x=series.x_axis,
        y=Axis(label=series.column, unit=series.unit, log=bool(np.abs(series.y).max() > 30 * limit)),
        series=(
            curve(series.column, series.x[shown], np.abs(series.y[shown])),
            Series(label="limit", style="reference", x=ends, y=(limit, limit)),
        ),
    )


BOUNDED = Method("bounded", "Tells whether, when and how far a column passes a limit.", Bounded, run)
