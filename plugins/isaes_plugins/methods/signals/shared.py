"""What the signal methods share: their window, their scale of judgement and their figure."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from isaes.sdk.analysis import Finding, FindingStatus, Outcome
from isaes.sdk.dataset import Array
from isaes.sdk.figure import Axis, Figure
from isaes.sdk.method import Subject
from isaes.sdk.record import Record
from isaes_plugins.methods.series import Samples, curve, samples

MIN_ROWS = 8
STEP_ADVICE = (
    "Repeat the run with a much smaller step, or a scheme without numerical damping. "
    "If nothing changes, check that the inputs are those that produced this output."
)


class Window(Record):
    column: str
    first_row: int = Field(0, ge=0)
    stop_row: int | None = Field(None, gt=0, description="Leave out this row and all later ones.")


def signal(subject: Subject, request: Window) -> Samples:
    """The column against time, where the reader knows how long a step is."""
    series = samples(subject.table, request.column, request.first_row, request.stop_row)
    per_step, unit = series.time()
    return series if per_step == 1 else replace(series, x=series.x * per_step, x_axis=Axis(label="time", unit=unit))


def is_blank(series: Samples) -> bool:
    return len(series.y) < MIN_ROWS or not np.ptp(series.y) or not np.ptp(series.x)


def rate_units(series: Samples) -> tuple[str, str]:
    """Of a frequency and of a decay rate."""
    unit = series.x_axis.unit or f"unit of {series.x_axis.label}"
    return ("Hz", "1/s") if unit == "s" else (f"cycles per {unit}", f"per {unit}")


def grade(excess: float, strict: bool) -> FindingStatus:
    """`excess` is a miss over its tolerance. A default tolerance only warns until it is exceeded threefold."""
    return "pass" if excess <= 1 else "warn" if excess <= 3 and not strict else "fail"


def finding(
    kind: str, series: Samples, status: FindingStatus, text: str, size: float = 0, advice: str = STEP_ADVICE
) -> Finding:
    return Finding(
        kind=kind,
        topic=kind,
        status=status,
        dataset=series.table.dataset.name,
        column=series.column,
        summary=text,
        size=size,
        advice=advice if status in ("warn", "fail") else None,
    )


def insufficient(kind: str, series: Samples, reason: str = "has too few distinct values") -> Outcome:
    text = f"{series.column} {reason}, so the {kind} check says nothing."
    return Outcome(
        title=f"{kind.capitalize()} of {series.column}",
        status="insufficient",
        error=text,
        findings=(finding(kind, series, "insufficient", text),),
    )


def overlay(series: Samples, label: str, x: Array, model: Array, caption: str) -> Figure:
    return Figure(
        title=f"{series.column} against {series.x_axis.label}",
        caption=caption,
        x=series.x_axis,
        y=series.y_axis,
        series=(curve(series.column, series.x, series.y), curve(label, x, model).model_copy(update={"style": "fit"})),
    )
