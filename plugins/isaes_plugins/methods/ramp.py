"""Whether a controlled quantity follows a set point that moves in a straight line."""

import numpy as np
from pydantic import Field

from isaes.sdk.analysis import Finding, FindingStatus, Outcome, Quantity
from isaes.sdk.dataset import Array
from isaes.sdk.errors import BadInput
from isaes.sdk.figure import Figure, Series
from isaes.sdk.method import Method, Subject
from isaes.sdk.record import Record
from isaes_plugins.methods import statistics
from isaes_plugins.methods.series import curve, samples, with_unit

_CATCHING_UP = 0.1
"""The share of the rows in which the system may still be on its way to the set point."""


class Ramp(Record):
    column: str
    start: float = Field(description="The set point where the ramp begins.")
    stop: float = Field(description="The set point where it ends.")
    begins: float | None = Field(None, description="Where on the axis it begins; by default, at the first row.")
    ends: float | None = Field(None, description="Where on the axis it ends; by default, at the last row.")
    rtol: float = Field(0.05, ge=0, description="The lag allowed, as a fraction of the larger set point.")


def run(subject: Subject, request: Ramp) -> Outcome:
    column, series = request.column, samples(subject.table, request.column)
    title, first = f"{column} against its set point", int(_CATCHING_UP * len(series.y))
    if len(series.y) - first < 2 * statistics.MIN_ROWS:
        text = f"{column} has too few values ({len(series.y)}) to show whether it follows its set point."
        finding = Finding(kind="ramp", status="insufficient", column=column, summary=text)
        return Outcome(title=title, status="insufficient", error=text, findings=(finding,))
    begins = float(series.x[0]) if request.begins is None else request.begins
    ends = float(series.x[-1]) if request.ends is None else request.ends
    if ends <= begins:
        raise BadInput(f"The ramp ends ({ends:g}) no later than it begins ({begins:g}).")
    set_point = np.interp(series.x, (begins, ends), (request.start, request.stop))
    # In halves, so that a miss at one end cannot cancel one at the other.
    halves = map(_level, np.array_split((series.y - set_point)[first:], 2))
    miss = max(halves, key=lambda half: abs(half.mean))
    tolerance = request.rtol * max(abs(request.start), abs(request.stop))
    clear = statistics.sigmas(miss.mean, miss.standard_error, miss.freedom) > statistics.ALARM_SIGMAS

    course = f"its set point from {request.start:g} to {with_unit(request.stop, series.unit)}"
    gap = with_unit(abs(miss.mean), series.unit)
    status: FindingStatus
    if abs(miss.mean) <= tolerance:
        status, text = "pass", f"{column} follows {course}, on average within {gap}; a ramp has no equilibrium mean."
    elif clear:
        status = "fail" if abs(miss.mean) > 2 * tolerance else "warn"
        side = "above" if miss.mean > 0 else "below"
        text = f"{column} does not follow {course}: over half of the run it lies {gap} {side} it."
    else:
        status, text = "insufficient", f"{column} lies {gap} from {course}, but is too noisy to call that a miss."
    advice = "Ramp more slowly or couple more tightly, and look for anything else that adds or removes heat."
    finding = Finding(
        kind="ramp", status=status, column=column, summary=text, advice=None if status == "pass" else advice
    )
    figure = Figure(
        title=title,
        caption="The first tenth of the rows is not judged.",
        x=series.x_axis,
        y=series.y_axis,
        series=(
            curve(column, series.x, series.y),
            Series(label="set point", style="reference", x=(begins, ends), y=(request.start, request.stop)),
        ),
    )
    return Outcome(
        title=title,
        values={"miss": miss.mean, "miss_error": miss.standard_error, "follows": status == "pass"},
        quantities={"miss": Quantity(unit=series.unit, error="miss_error"), "miss_error": Quantity(unit=series.unit)},
        used=(series.used(first),),
        findings=(finding,),
        figures=(figure,),
        procedure="The difference from the set point was averaged over each half of the ramp, after its first tenth.",
    )


def _level(misses: Array) -> statistics.Average:
    """With the error of the scatter about a line, since a miss that grows would otherwise pass for noise."""
    x = np.linspace(-1, 1, len(misses))
    return statistics.average(misses - statistics.trend(x, misses).slope * x)


RAMP = Method("ramp", "Checks that a column follows a set point that moves in a straight line.", Ramp, run)
