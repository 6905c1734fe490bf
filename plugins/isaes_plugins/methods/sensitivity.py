"""How a result responds to a swept input."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from isaes.sdk.analysis import Finding, Outcome, Quantity, Rows
from isaes.sdk.dataset import Array
from isaes.sdk.figure import Axis, Figure, Series
from isaes.sdk.method import Method, Subject
from isaes.sdk.numbers import format_measurement, format_number
from isaes.sdk.record import Json, Record
from isaes_plugins.methods.replicas import grouped, pool
from isaes_plugins.methods.series import numbers

MAX_CURVES = 6
RESOLVED_SIGMAS = 3.0


class Sensitivity(Record):
    column: str
    parameter: str = Field(description="The column of the swept input.")
    error_column: str | None = Field(None, description="The standard error of each row; rows without are left out.")
    by: list[str] = Field([], description="Other inputs, which are held fixed.")


@dataclass(frozen=True)
class _Curve:
    x: Array
    y: Array
    errors: Array | None


def run(subject: Subject, request: Sensitivity) -> Outcome:
    table, column, parameter = subject.table, request.column, request.parameter
    x, y, unit = numbers(table, parameter), numbers(table, column), table.unit(column)
    errors = numbers(table, request.error_column) if request.error_column else None
    usable = np.isfinite(x) & np.isfinite(y) & (True if errors is None else np.isfinite(errors) & (errors > 0))
    curves = {
        label: _curve(x[rows], y[rows], None if errors is None else errors[rows])
        for label, rows in grouped(table, request.by, usable).items()
        if np.ptp(x[rows]) > 0
    }
    title = f"Sensitivity of {column} to {parameter}"
    if not curves:
        reason = f"{column} is not known at two values of {parameter} with the other inputs fixed."
        return Outcome(title=title, status="insufficient", error=reason)
    label = max(curves, key=lambda each: float(np.ptp(curves[each].y)))
    values, text = _describe(curves[label], request, unit)
    left_out = int((~usable).sum())
    text += (f" That is at {label}, where it varies most." if label else "") + (
        f" Runs left out for lack of a value or error bar: {left_out}." if left_out else ""
    )
    drawn = tuple(
        Series(
            label=at or column,
            style="points",
            x=tuple(curves[at].x.tolist()),
            y=tuple(curves[at].y.tolist()),
            error=None if (bars := curves[at].errors) is None else tuple(bars.tolist()),
        )
        for at in list(dict.fromkeys([label, *curves]))[:MAX_CURVES]
    )
    figure = Figure(
        title=f"{column} against {parameter}",
        caption="" if errors is None else "Bars are one standard error.",
        x=Axis(label=parameter, unit=table.unit(parameter)),
        y=Axis(label=column, unit=unit),
        series=drawn,
    )
    finding = Finding(kind="sensitivity", status="note", column=column, summary=text, numerical=False)
    return Outcome(
        title=title,
        values=values | {"at": label or None, "rows_left_out": left_out},
        quantities={
            "change": Quantity(unit=unit, error="change_error"),
            "steepest_slope": Quantity(error="steepest_slope_error"),
            **dict.fromkeys(("lowest", "highest", "change_error"), Quantity(unit=unit)),
        },
        used=(Rows(dataset=table.dataset.name, columns=(parameter, column), start=0, stop=len(y)),),
        findings=(finding,),
        figures=(figure,),
        procedure=(
            "Sensitivity to each swept input was taken from differences between neighbouring points, with the other "
            "inputs fixed and replicas pooled."
        ),
    )


def _curve(x: Array, y: Array, errors: Array | None) -> _Curve:
    points = np.unique(x)
    if errors is None:
        return _Curve(points, np.array([y[x == each].mean() for each in points]), None)
    pools = [pool(y[x == each], errors[x == each]) for each in points]
    return _Curve(points, np.array([each.mean for each in pools]), np.array([each.error for each in pools]))


def _describe(curve: _Curve, request: Sensitivity, unit: str | None) -> tuple[Json, str]:
    x, y, errors = curve.x, curve.y, curve.errors
    steps = np.diff(y)
    noise = np.zeros(len(steps)) if errors is None else np.hypot(errors[1:], errors[:-1])
    resolved = np.abs(steps) > RESOLVED_SIGMAS * noise
    change, change_error = float(y[-1] - y[0]), None if errors is None else float(np.hypot(errors[0], errors[-1]))
    depends = bool(resolved.any()) if errors is None else pool(y, errors).disagrees
    values: Json = {
        "depends": depends,
        "points": len(x),
        "change": change,
        "change_error": change_error,
        "lowest": float(y.min()),
        "lowest_at": float(x[y.argmin()]),
        "highest": float(y.max()),
        "highest_at": float(x[y.argmax()]),
    }
    span = f"{request.parameter} goes from {x[0]:g} to {x[-1]:g}"
    if not depends:
        return values, f"{request.column} shows no change beyond its errors as {span}."
    if (steps[resolved] > 0).any() and (steps[resolved] < 0).any():
        extent = f"ranges from {format_number(float(y.min()))} to {format_number(float(y.max()))}, not monotonically,"
    else:
        extent = f"{'rises' if change > 0 else 'falls'} by {format_measurement(abs(change), change_error, unit)}"
    text = f"{request.column} {extent} as {span}"
    if resolved.any():
        # Between close points noise alone is steep, so slopes are ranked by what their errors leave of them.
        at = int(np.argmax((np.abs(steps) - RESOLVED_SIGMAS * noise) / np.diff(x)))
        width = float(x[at + 1] - x[at])
        values |= {
            "steepest_slope": float(steps[at]) / width,
            "steepest_slope_error": None if errors is None else float(noise[at]) / width,
            "steepest_from": float(x[at]),
            "steepest_to": float(x[at + 1]),
        }
        # On a straight line some interval is steepest by chance, and is not worth naming.
        if (abs(steps[at]) - RESOLVED_SIGMAS * noise[at]) / width > 1.25 * np.ptp(y) / np.ptp(x):
            text += f", most steeply between {x[at]:g} and {x[at + 1]:g}"
    return values, f"{text}."


SENSITIVITY = Method(
    "sensitivity",
    "Finds how much and where a result changes across a swept input, against its errors.",
    Sensitivity,
    run,
)
