"""What the follow-up methods have in common."""

from dataclasses import replace

from isaes.sdk.analysis import Finding, Outcome
from isaes_plugins.methods.series import Samples
from isaes_plugins.methods.statistics import Average, average, trend

DOUBT_SIGMAS = 3.0
"""From here up to an alarm, a difference is neither dismissed nor asserted."""


def between(series: Samples, first_row: int, stop_row: int | None = None) -> Samples:
    """Empty where the series has no such rows."""
    start, stop = series.rows.searchsorted([first_row, series.table.dataset.rows if stop_row is None else stop_row])
    return replace(series, x=series.x[start:stop], y=series.y[start:stop], rows=series.rows[start:stop])


def noise(series: Samples) -> Average:
    """The scatter about a fitted line. A drift left in would pass for correlation, and widen its own test."""
    line = trend(series.x, series.y)
    return average(series.y - line.slope * (series.x - series.x[0]))


def too_little(kind: str, title: str, column: str | None, reason: str) -> Outcome:
    summary = f"{title} could not be judged: {reason}."
    finding = Finding(kind=kind, status="insufficient", column=column, summary=summary)
    return Outcome(title=title, status="insufficient", error=summary, findings=(finding,))
