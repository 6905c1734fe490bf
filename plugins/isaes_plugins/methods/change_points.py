"""Where does a series change its level?"""

from itertools import pairwise

import numpy as np
from pydantic import Field

from isaes.sdk.analysis import Finding, Outcome, Quantity
from isaes.sdk.figure import Figure, Series
from isaes.sdk.method import Method, Subject
from isaes.sdk.record import Json
from isaes_plugins.methods import statistics
from isaes_plugins.methods.followups import onset
from isaes_plugins.methods.followups.shared import too_little
from isaes_plugins.methods.series import Samples, curve, position, samples, with_unit

MOST_CHANGES = 8
MATERIAL_CHANGE = 0.5
"""In standard deviations of the fluctuations."""


class ChangePoints(onset.Parameters):
    atol: float = Field(0, ge=0, description="A change below this size is negligible.")


def run(subject: Subject, request: ChangePoints) -> Outcome:
    column, title = request.column, f"Changes of level in {request.column}"
    series = samples(subject.table, column, request.first_row, request.stop_row)
    if len(series.y) < 2 * statistics.MIN_ROWS:
        return too_little("change_points", title, column, f"it needs {2 * statistics.MIN_ROWS} finite rows")
    ramp, drifts = onset.describe(series)
    edges = _edges(series, request.atol)
    levels = [float(series.y[start:stop].mean()) for start, stop in pairwise(edges)]
    stepped = sum(float(series.y[start:stop].var()) * (stop - start) for start, stop in pairwise(edges)) / edges[-1]
    if len(edges) == 2:
        # A relaxation that is too curved for a step still leaves the start at another level.
        drifts = drifts or statistics.warm_up(series.y).sigmas > statistics.ALARM_SIGMAS
    # A staircase can follow any ramp, so it must fit clearly better to be believed.
    gradual = drifts and stepped > 0.9 * ramp.misfit and (len(edges) != 3 or stepped > ramp.misfit * 1.02)
    changes: list[Json]
    if gradual and abs(ramp.change) > max(MATERIAL_CHANGE * ramp.misfit**0.5, request.atol):
        changes = [_change(series, ramp.start, ramp.end, ramp.change)]
        corners, heights = [0, ramp.start, ramp.end, -1], [ramp.level] * 2 + [ramp.level + ramp.change] * 2
    else:
        steps = zip(edges[1:-1], pairwise(levels), strict=True)
        changes = [_change(series, row, row, after - before) for row, (before, after) in steps]
        corners = [index for start, stop in pairwise(edges) for index in (start, stop - 1)]
        heights = [level for level in levels for _ in range(2)]
    told = "; ".join(_say(series, change) for change in changes)
    finding = Finding(
        kind="change_points",
        status="warn" if changes else "pass",
        column=column,
        summary=f"{column} changes level: {told}." if changes else f"{column} keeps one level throughout.",
        advice="Look for a transition, restart or changed setting, and average the parts apart." if changes else None,
    )
    fit = Series(label="levels", style="fit", x=tuple(series.x[corners].tolist()), y=tuple(heights))
    along = Quantity(unit=series.x_axis.unit)
    drawn = (curve(column, series.x, series.y), fit)
    return Outcome(
        title=title,
        values={"count": len(changes), "changes": list(changes), "axis": series.x_axis.label},
        quantities={"changes.*.change": Quantity(unit=series.unit), "changes.*.at": along, "changes.*.until": along},
        used=(series.used(),),
        findings=(finding,),
        figures=(Figure(title=title, x=series.x_axis, y=series.y_axis, series=drawn),),
        procedure=(
            "Changes of level were located by binary segmentation (Scott and Knott 1974), kept where they exceeded "
            "an autocorrelation-aware error, and compared with a single gradual change."
        ),
        references=(
            "A. J. Scott and M. Knott, A cluster analysis method for grouping means in the analysis of variance, "
            "Biometrics 30, 507-512 (1974).",
        ),
    )


def _edges(series: Samples, atol: float) -> list[int]:
    """The bounds of the level stretches. Splits come first and tests after, as an unfound step passes for noise."""
    y, edges = series.y, [0, len(series.y)]

    def gain(start: int, stop: int) -> tuple[float, int]:
        found = statistics.shift(y[start:stop])
        return found.change**2 * found.row * (1 - found.row / (stop - start)), start + found.row

    while len(edges) < MOST_CHANGES + 2:
        gains = [gain(start, stop) for start, stop in pairwise(edges) if stop - start >= 2 * statistics.MIN_ROWS]
        if not gains:
            break
        edges = sorted([*edges, max(gains)[1]])
    # A burst from a heavy tail is no level: it is brief, or unremarkable once that tail is allowed for.
    y = statistics.with_normal_tails(y)
    while len(edges) > 2:
        shifts = [statistics.shift_at(y[a:c], b - a) for a, b, c in zip(edges, edges[1:], edges[2:], strict=False)]
        doubtful = [
            (found.sigmas, at)
            for at, found in enumerate(shifts, 1)
            if min(np.diff(edges[at - 1 : at + 2])) < max(statistics.MIN_ROWS, 0.01 * len(y))
            or found.sigmas <= statistics.ALARM_SIGMAS + onset.SEARCH_SIGMAS
            or abs(found.change) <= max(MATERIAL_CHANGE * found.scatter, atol, 1e-12 * abs(y[0]))
        ]
        if not doubtful:
            break
        del edges[min(doubtful)[1]]
    return edges


def _change(series: Samples, start: int, end: int, change: float) -> Json:
    at, until = float(series.x[start]), float(series.x[end])
    return {"row": int(series.rows[start]), "at": at, "until": until, "change": change}


def _say(series: Samples, change: Json) -> str:
    size, at, until = (float(str(change[name])) for name in ("change", "at", "until"))
    place = position(at) if at == until else f"{position(at)} to {position(until)}"
    return f"by {with_unit(size, series.unit)} at {series.x_axis.label} {place}"


CHANGE_POINTS = Method(
    "change_points",
    "Finds where a column steps to another level, or moves to one gradually.",
    ChangePoints,
    run,
)
