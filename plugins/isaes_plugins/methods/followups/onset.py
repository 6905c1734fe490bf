"""When does a drift begin, and how does it go on?"""

import math
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from isaes.sdk.analysis import Finding, Outcome, Quantity
from isaes.sdk.dataset import Array
from isaes.sdk.figure import Figure, Region, Series
from isaes.sdk.method import Method, Subject
from isaes.sdk.record import Json, Record
from isaes_plugins.methods.followups.shared import DOUBT_SIGMAS, too_little
from isaes_plugins.methods.series import Samples, curve, position, samples, with_unit
from isaes_plugins.methods.statistics import ALARM_SIGMAS, MIN_ROWS, average, block_means, is_constant, sigmas, trend

BLOCKS = 200
"""Change points are found to within one part in this many."""
MARGIN = 0.1
"""A quiet stretch shorter than this part of the series is not told from none."""
QUIET_SHARE = 0.25
"""The most that a quiet stretch may change, as a part of the drift after it."""
SEARCH_SIGMAS = 1.0
"""The best of many ramps must clear a higher bar than one line."""
BETTER_FIT = 0.25
"""A ramp must cut the line's misfit, above the noise, to this part. Any wandering series gains a little from one."""

PROCEDURE = (
    "The onset of drift was located by a least-squares fit of a level, a linear ramp and a second level, preferred to "
    "a straight line only where it fitted much better; rates in the two halves of the drift were compared using "
    "autocorrelation-aware errors."
)
PACES = {
    "steady": "at a roughly steady rate",
    "accelerating": "ever faster",
    "slowing": "ever more slowly",
    "irregular": "irregularly",
    "abrupt": "abruptly",
    "levels_off": "and then levels off",
}


class Parameters(Record):
    column: str
    first_row: int = Field(0, ge=0)
    stop_row: int | None = Field(None, gt=0, description="Leave out this row and all later ones.")


@dataclass(frozen=True)
class Ramp:
    """Level up to sample `start`, straight from there to sample `end`, and level again."""

    start: int
    end: int
    level: float
    change: float
    change_error: float
    sigmas: float
    misfit: float
    """The variance of the residuals."""


def run(subject: Subject, given: Parameters) -> Outcome:
    title = f"Onset of drift in {given.column}"
    series = samples(subject.table, given.column, given.first_row, given.stop_row)
    if len(series.y) < 2 * MIN_ROWS:
        reason = f"it needs {2 * MIN_ROWS} finite rows and has {len(series.y)}"
        return too_little(METHOD.name, title, given.column, reason)
    ramp, drifts = describe(series)
    onset = "none" if not drifts else "partway" if ramp.start > MARGIN * len(series.y) else "start"
    values: Json = {
        "onset": onset,
        "change": ramp.change,
        "change_error": ramp.change_error,
        "largest_excursion": float(np.abs(series.y - series.y[0]).max()),
        "scatter": math.sqrt(ramp.misfit),
        "axis": series.x_axis.label,
        "expected": {"first_row": given.first_row},
    }
    if drifts:
        values |= _course(series, ramp)
    plain, along, rate = Quantity(unit=series.unit), Quantity(unit=series.x_axis.unit), series.rate_unit()
    return Outcome(
        title=title,
        values=values,
        quantities={
            "change": Quantity(unit=series.unit, error="change_error"),
            **dict.fromkeys(("change_error", "largest_excursion", "scatter"), plain),
            **dict.fromkeys(("onset_at", "end_at"), along),
            **dict.fromkeys(("early_rate", "late_rate"), Quantity(unit=rate)),
            **dict.fromkeys(("onset_fraction", "share_before_onset"), Quantity(percent=True)),
        },
        used=(series.used(),),
        findings=(Finding(kind=METHOD.name, status="note", column=given.column, summary=_say(series, ramp, values)),),
        figures=(_figure(title, series, ramp, onset),),
        procedure=PROCEDURE,
    )


def describe(series: Samples) -> tuple[Ramp, bool]:
    """The simplest ramp that describes the series, and whether it is a drift at all."""
    x, y = series.x, series.y
    last = len(y) - 1
    line = _fit(x, y, 0, last)
    if is_constant(y):
        return line, False
    best = _fit(x, y, *_search(x, y))
    # A level end needs enough rows to be seen as one; the last few are more likely the start of a runaway.
    if best.end > (1 - MARGIN) * last:
        best = _fit(x, y, best.start, last)
    # What was already on its way has no later onset, however sharply it then turns.
    if best.start > MARGIN * last and _share_before(series, best) > QUIET_SHARE:
        best = _fit(x, y, 0, best.end)
    floor = min(float(np.diff(y).var()) / 2, best.misfit)
    gain = line.misfit - best.misfit
    clearly_better = best.misfit - floor < BETTER_FIT * (line.misfit - floor) and gain > 25 * floor / len(y)
    if clearly_better and best.sigmas >= ALARM_SIGMAS + SEARCH_SIGMAS:
        return best, True
    if _plainly_moves(y, best):
        return best if clearly_better else line, True
    return line, line.sigmas >= ALARM_SIGMAS


def _plainly_moves(y: Array, ramp: Ramp) -> bool:
    """A smooth curve leaves residuals so correlated that no test of significance can see it."""
    # Noise puts ten means in order less than once in a million tries.
    steps = np.diff([part.mean() for part in np.array_split(y, 10)])
    opening = y[: ramp.start + 1]
    departs = len(opening) >= MIN_ROWS and abs(np.median(y[-3:]) - opening.mean()) > 20 * np.ptp(opening)
    return bool((steps > 0).all() or (steps < 0).all() or departs)


def _share_before(series: Samples, ramp: Ramp) -> float:
    opening = slice(ramp.start + 1)
    return abs(trend(series.x[opening], series.y[opening]).change / ramp.change) if ramp.change else 0.0


def _search(x: Array, y: Array) -> tuple[int, int]:
    """The samples between which a ramp explains most, from every pair of blocks."""
    width = -(-len(y) // BLOCKS)
    across, values = block_means((x - x[0]) / (x[-1] - x[0]), width), block_means(y - y.mean(), width)
    best, found = -1.0, (0, len(values) - 1)
    for start in range(len(values) - 1):
        shapes = np.clip(across, across[start], across[start + 1 :, None])
        shapes -= shapes.mean(axis=1, keepdims=True)
        spread = np.einsum("ij,ij->i", shapes, shapes)
        explained = np.einsum("ij,j->i", shapes, values) ** 2 / np.where(spread > 1e-20, spread, np.inf)
        if explained.max() > best:
            best, found = float(explained.max()), (start, start + 1 + int(explained.argmax()))
    return found[0] * width + width // 2, found[1] * width + width // 2


def _fit(x: Array, y: Array, start: int, end: int) -> Ramp:
    shape = np.clip(x, x[start], x[end]) - x[start]
    line = trend(shape, y)
    error = line.slope_error * float(shape[-1])
    return Ramp(start, end, line.intercept, line.change, error, line.sigmas, line.scatter**2)


def _course(series: Samples, ramp: Ramp) -> Json:
    x, y = series.x, series.y
    values: Json = {
        "onset_row": int(series.rows[ramp.start]),
        "onset_at": float(x[ramp.start]),
        "onset_fraction": round(float((x[ramp.start] - x[0]) / (x[-1] - x[0])), 2),
        "end_row": int(series.rows[ramp.end]),
        "end_at": float(x[ramp.end]),
    }
    if ramp.start > MARGIN * len(y):
        values["share_before_onset"] = _share_before(series, ramp)
    if ramp.end - ramp.start < max(MIN_ROWS, 3 * len(y) / BLOCKS):
        return values | {"pace": "abrupt"}
    if ramp.end < len(y) - 1:
        return values | {"pace": "levels_off"}
    middle = (ramp.start + ramp.end) // 2
    early, late = (trend(x[part], y[part]) for part in (slice(ramp.start, middle + 1), slice(middle, None)))
    freedom = average(y[middle:] - late.slope * x[middle:]).freedom
    differ = sigmas(late.slope - early.slope, math.hypot(early.slope_error, late.slope_error), freedom) >= DOUBT_SIGMAS
    slower, faster = sorted((abs(early.slope), abs(late.slope)))
    if early.slope * late.slope < 0 and differ and faster < 4 * slower:
        pace = "irregular"
    # A bend inflates the error of the half that holds it, so the straighter half may stand for the noise.
    elif faster > 2 * slower and (differ or faster - slower > 8 * min(early.slope_error, late.slope_error)):
        pace = "accelerating" if abs(late.slope) == faster else "slowing"
    else:
        pace = "steady" if faster <= 2 * slower and early.slope * late.slope > 0 else "irregular"
    time = series.time()[0]
    return values | {"pace": pace, "early_rate": early.slope / time, "late_rate": late.slope / time}


def _say(series: Samples, ramp: Ramp, values: Json) -> str:
    if values["onset"] == "none":
        return f"No drift in {series.column} stands out from its own fluctuations, at the start or later."
    change = with_unit(ramp.change, series.unit)
    place = f"{series.x_axis.label} {position(float(series.x[ramp.start]))} {series.x_axis.unit or ''}".strip()
    when = "from the start" if values["onset"] == "start" else f"from about {place}"
    return f"{series.column} moves by {change} {when}, {PACES[str(values['pace'])]}."


def _figure(title: str, series: Samples, ramp: Ramp, onset: str) -> Figure:
    corners = tuple(float(series.x[index]) for index in (0, ramp.start, ramp.end, -1))
    fit = Series(label="fit", style="fit", x=corners, y=(ramp.level,) * 2 + (ramp.level + ramp.change,) * 2)
    return Figure(
        title=title,
        x=series.x_axis,
        y=series.y_axis,
        series=(curve(series.column, series.x, series.y), fit),
        regions=(Region(label="drift", start=corners[1], end=corners[2]),) if onset == "partway" else (),
    )


METHOD = Method(
    "drift_onset",
    "Finds whether a column drifts from the start or from a change point, and whether steadily or ever faster.",
    Parameters,
    run,
)
