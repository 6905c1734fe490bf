"""Conservation, judged by the size of the change against a physical scale and never by its significance."""

from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from isaes.sdk.analysis import Finding, FindingStatus, Outcome, Quantity
from isaes.sdk.figure import Figure, Series
from isaes.sdk.method import Method, Subject
from isaes.sdk.numbers import format_percent
from isaes.sdk.record import Record
from isaes_plugins.methods import statistics
from isaes_plugins.methods.series import Samples, curve, numbers, position, samples, with_unit

DEFAULT_RTOL = 0.01
_ADVICE = "Repeat a short stretch with half the time step: an integration error shrinks, and a leak in the model stays."


class Conserved(Record):
    column: str
    scale_column: str | None = Field(None, description="Judge changes against the mean magnitude of this column.")
    scale: float | None = Field(None, gt=0, description="Or against this size; by default, the initial value.")
    scale_name: str | None = Field(None, description='What to call the scale, such as "mean kinetic energy".')
    rtol: float | None = Field(None, ge=0, description="The largest change allowed, as a fraction of the scale.")
    atol: float | None = Field(None, ge=0, description="The same in the column's unit; the two are added.")
    thermostatted: bool = Field(False, description="A bath absorbs a wander with no trend, so that passes.")
    first_row: int = Field(0, ge=0)
    stop_row: int | None = Field(None, gt=0, description="Leave out this row and all later ones.")

    @model_validator(mode="after")
    def _one_scale(self) -> Self:
        if self.scale is not None and self.scale_column is not None:
            raise ValueError("give scale or scale_column, not both")
        return self


def run(subject: Subject, request: Conserved) -> Outcome:
    series = samples(subject.table, request.column, request.first_row, request.stop_row)
    y = series.y
    reference = None
    if request.scale_column is not None:
        reference = numbers(subject.table, request.scale_column)[series.rows]
        reference = reference[np.isfinite(reference)]
    if len(y) < 2 or (reference is not None and not len(reference)):
        return _insufficient(request, f"{request.column} has too few values to show whether it is conserved.")
    if reference is not None:
        scale, scale_name = float(np.abs(reference).mean()), f"the mean of {request.scale_column}"
    elif request.scale is not None:
        scale, scale_name = request.scale, "the given scale"
    else:
        scale, scale_name = abs(float(y[0])), "its initial value"
        # A quantity that starts at zero, such as a net momentum, is no measure of its own changes.
        crosses_zero = y.min() < 0 < y.max() and np.abs(y).max() < 1e-9
        scale = 0.0 if crosses_zero else scale
    if request.scale_name:
        named = request.scale_name.startswith(("the ", "its "))
        scale_name = request.scale_name if named else f"the {request.scale_name}"
    worst = int(np.abs(y - y[0]).argmax())
    deviation = abs(float(y[worst] - y[0]))
    if scale == 0 and deviation > 0 and request.atol is None:
        text = (
            f"{request.column} moves by up to {with_unit(deviation, series.unit)}, "
            f"but {scale_name} is about zero and so gives nothing to judge that by."
        )
        return _insufficient(request, text, "Declare a scale or atol for this check in isaes.toml.")

    given = request.rtol is not None or request.atol is not None
    rtol = (request.rtol or 0.0) if given else DEFAULT_RTOL
    tolerance = (request.atol or 0.0) + rtol * scale
    trend = statistics.trend(series.x, y)

    def size(change: float) -> str:
        amount = with_unit(abs(change), series.unit)
        return f"{amount} ({format_percent(abs(change) / scale)} of {scale_name})" if scale else amount

    allowed = with_unit(tolerance, series.unit) if request.atol or not scale else format_percent(rtol)
    # A bounded wobble is the ordinary error of a sound integrator, unless someone set a limit on it.
    wobble = not given and abs(trend.change) <= tolerance and deviation <= 10 * tolerance
    status: FindingStatus
    if deviation <= tolerance or statistics.is_constant(y) or (wobble and request.thermostatted):
        status, topic = "pass", "conserved"
        text = f"{request.column} is conserved: " + (
            f"it drifts by {size(trend.change)} over the run; {allowed} is allowed."
            if deviation
            else "it never changes."
        )
    elif abs(trend.change) > tolerance and abs(trend.change) > 0.75 * deviation:
        status, topic = "fail", "drift"
        # A line fitted to a step overshoots it, and must not report more than ever happened.
        change = min(abs(trend.change), deviation)
        text = (
            f"{request.column} is not conserved: it {'rises' if trend.change > 0 else 'falls'} by {size(change)} "
            f"over the run; {allowed} is allowed."
        )
    else:
        status, topic = "warn" if wobble else "fail", "excursion"
        text = (
            f"{request.column} is not conserved: by {series.x_axis.label} {position(series.x[worst])} it has "
            f"{'risen' if y[worst] > y[0] else 'fallen'} by {size(deviation)}; {allowed} is allowed."
        )
    finding = Finding(
        kind="conserved",
        topic=topic,
        status=status,
        column=request.column,
        summary=text,
        size=deviation / scale if scale else 0,
        advice=None if status == "pass" else _ADVICE,
    )

    per_step = series.time()[0]
    expected: dict[str, Any] = {"rtol": rtol, "atol": request.atol, "tolerance": tolerance}
    values: dict[str, Any] = {
        "drift_rate": trend.slope / per_step,
        "drift_rate_error": trend.slope_error / per_step,
        "fitted_change": trend.change,
        "relative_drift": trend.change / scale if scale else None,
        "net_change": float(y[-1] - y[0]),
        "max_deviation": deviation,
        "relative_max_deviation": deviation / scale if scale else None,
        "sd": float(y.std()),
        "sd_ratio": float(y.std() / reference.std()) if reference is not None and reference.std() else None,
        "initial": float(y[0]),
    }
    (values if request.scale is None else expected)["scale"] = scale
    in_unit = ["fitted_change", "net_change", "max_deviation", "sd", "initial", "scale"]
    in_unit += ["expected.scale", "expected.atol", "expected.tolerance"]
    return Outcome(
        title=f"Conservation of {request.column}",
        values=values | {"expected": expected},
        quantities=dict.fromkeys(in_unit, Quantity(unit=series.unit))
        | dict.fromkeys(("relative_drift", "relative_max_deviation", "expected.rtol"), Quantity(percent=True))
        | {
            "drift_rate": Quantity(unit=series.rate_unit(), error="drift_rate_error"),
            "drift_rate_error": Quantity(unit=series.rate_unit()),
        },
        used=(series.used(),),
        findings=(finding,),
        figures=(_figure(series, tolerance, deviation),),
        procedure=(
            "Conservation was judged by the change of a least-squares line over the run and by the largest departure "
            "from the initial value, each as a fraction of a physical scale (Allen and Tildesley 2017)."
        ),
        references=(
            "M. P. Allen and D. J. Tildesley, Computer Simulation of Liquids, 2nd ed., Oxford University Press (2017).",
        ),
    )


def _insufficient(request: Conserved, text: str, advice: str | None = None) -> Outcome:
    finding = Finding(kind="conserved", status="insufficient", column=request.column, summary=text, advice=advice)
    return Outcome(title=f"Conservation of {request.column}", status="insufficient", error=text, findings=(finding,))


def _figure(series: Samples, tolerance: float, deviation: float) -> Figure:
    ends = (float(series.x[0]), float(series.x[-1]))
    # A band far wider than the data would flatten them.
    band = (tolerance, tolerance) if 0 < tolerance < 5 * deviation else None
    label = "start ± tolerance" if band else "start"
    level = Series(label=label, style="reference", x=ends, y=(float(series.y[0]),) * 2, error=band)
    return Figure(
        title=f"{series.column} against {series.x_axis.label}",
        caption=f"A conserved quantity would stay {'inside the band' if band else 'near the dashed line'}.",
        x=series.x_axis,
        y=series.y_axis,
        series=(curve(series.column, series.x, series.y), level),
    )


CONSERVED = Method(
    "conserved",
    "Measures the drift of a column that should stay constant, against a physical scale.",
    Conserved,
    run,
)
