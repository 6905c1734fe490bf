"""Whether a monitored quantity has stopped changing. Iterations are not samples, so they get no error bar."""

from pathlib import PurePosixPath

import numpy as np
from pydantic import Field

from isaes.sdk.analysis import Finding, FindingStatus, Outcome, Quantity
from isaes.sdk.dataset import Array
from isaes.sdk.figure import Figure, Region
from isaes.sdk.method import Method, Subject
from isaes.sdk.numbers import format_percent
from isaes.sdk.record import Json, Record
from isaes_plugins.methods import stationary
from isaes_plugins.methods.series import Samples, curve, samples, time_weighted, with_unit

_MIN_ROWS = 5
_MIN_CYCLES = 4


class Steady(Record):
    column: str
    scale_columns: tuple[str, ...] = Field((), description="Columns of its kind; the largest sets the scale.")
    rtol: float = Field(0.01, ge=0, description="The change allowed over the last tenth, as a share of the scale.")
    atol: float = Field(0, ge=0, description="A change below this size is negligible.")
    transient: bool = Field(False, description="The axis is physical time, in which the column may rightly change.")


def run(subject: Subject, request: Steady) -> Outcome:
    series, column = samples(subject.table, request.column), request.column
    title = f"Steadiness of {column}"
    if _crashed(subject):
        return Outcome(title=title, values={"state": "crashed"})
    if len(series.y) < _MIN_ROWS:
        text = f"{column} has {len(series.y)} rows, too few to show whether it has settled."
        status: FindingStatus = "note" if request.transient else "insufficient"
        finding = Finding(kind="steady", topic="too_short", status=status, column=column, summary=text)
        return Outcome(title=title, status="insufficient", error=text, findings=(finding,))

    start = min(int(np.searchsorted(series.x, series.x[-1] - np.ptp(series.x) / 10)), len(series.y) - 2)
    change, final = float(np.ptp(series.y[start:])), float(series.y[-1])
    scale = max(_size(samples(subject.table, name).y) for name in {column, *request.scale_columns})
    relative = change / scale if scale else 0.0
    share = format_percent(relative) if relative >= 1e-4 else "under 0.01%"
    amount = f"{with_unit(change, series.unit)} ({share} of its scale) over the last tenth of the run"
    values: Json = {"change": change, "scale": scale, "relative_change": relative, "expected": {"rtol": request.rtol}}
    advice, averaged = None, None
    # Iterations close in on their answer, whereas a slow drift in time may go on for long.
    if change <= request.atol or relative <= request.rtol / (10 if request.transient else 1):
        topic, status = "flat", "pass"
        text = f"{column} has settled at {with_unit(final, series.unit)}, changing by {amount}."
        values["final"] = final
    elif not request.transient:
        topic = "oscillates" if _cycles(series.y[len(series.y) // 2 :]) >= 2 else "moving"
        status = "fail" if relative > 10 * request.rtol else "warn"
        text = f"{column} has not settled: it {'oscillates' if topic == 'oscillates' else 'still moves'} by {amount}."
        advice = (
            "The problem may have no steady state; solve it in time." if topic == "oscillates" else "Iterate longer."
        )
    elif (settled := _statistically_steady(series)) is not None:
        topic, status, start = "fluctuates", "pass", settled
        text = (
            f"{column} fluctuates about a steady level in the second half of the run, and is averaged over time there."
        )
        averaged = stationary.run(subject, stationary.Stationary(column=column, first_row=int(series.rows[start])))
    else:
        topic, status = "evolving", "note"
        text = f"{column} is still evolving, by {amount}, so no average is given."
    finding = Finding(
        kind="steady", topic=topic, status=status, column=column, summary=text, advice=advice, size=relative
    )
    return Outcome(
        title=title,
        values=values | {"state": topic},
        quantities={name: Quantity(unit=series.unit) for name in ("final", "change", "scale")}
        | {"relative_change": Quantity(percent=True)},
        used=(series.used(start),),
        findings=(finding,),
        estimates=averaged.estimates if averaged else (),
        figures=() if topic == "flat" else (_figure(series, start),),
        procedure=averaged.procedure if averaged else _PROCEDURE,
        references=averaged.references if averaged else (),
    )


def _crashed(subject: Subject) -> bool:
    """A solver that died beside or above this file leaves no value worth quoting."""
    folders = PurePosixPath(subject.table.dataset.file).parents
    return any(each.ending == "crashed" and PurePosixPath(each.file).parent in folders for each in subject.progress)


def _size(y: Array) -> float:
    """The late magnitude, or for a quantity that dies away a hundredth of what it once was."""
    if not len(y):
        return 0.0
    magnitude = np.abs(y)
    return max(float(magnitude[-max(len(y) // 10, 1) :].max()), 0.01 * float(np.quantile(magnitude, 0.95)))


def _cycles(y: Array) -> int:
    """Swings from well below the mean to well above it, so that noise on a crossing counts once."""
    deviation = y - y.mean()
    sides = np.sign(deviation[np.abs(deviation) > 0.3 * y.std()])
    return int(np.count_nonzero(np.diff(sides))) // 2


def _statistically_steady(series: Samples) -> int | None:
    """The sample at half time, if the two quarters after it agree in level and in amplitude."""
    even = time_weighted(series).y
    third, fourth = np.array_split(even[len(even) // 2 :], 2)
    if min(_cycles(third), _cycles(fourth)) < _MIN_CYCLES / 2:
        return None
    low, high = sorted((third.std(), fourth.std()))
    if abs(third.mean() - fourth.mean()) > 0.5 * low or high > 1.25 * low:
        return None
    return int(np.searchsorted(series.x, (series.x[0] + series.x[-1]) / 2))


def _figure(series: Samples, start: int) -> Figure:
    # The first rows of a solver's start can dwarf all that follows.
    shown = slice(len(series.y) // 20, None)
    return Figure(
        title=f"History of {series.column}",
        caption="The first twentieth of the rows is left out.",
        x=series.x_axis,
        y=series.y_axis,
        series=(curve(series.column, series.x[shown], series.y[shown]),),
        regions=(Region(label="judged", start=float(series.x[start]), end=float(series.x[-1])),),
    )


_PROCEDURE = "Each monitor's range over the last tenth of the run was compared with the size of quantities of its kind."
STEADY = Method("steady", "Tells whether a monitored quantity has stopped changing.", Steady, run)
