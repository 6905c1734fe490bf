"""Whether a column agrees with a reference value, curve or formula, given the errors of both."""

import math
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from isaes.sdk.analysis import Finding, FindingStatus, Outcome, Quantity, Rows
from isaes.sdk.dataset import Array, Table
from isaes.sdk.errors import BadInput
from isaes.sdk.figure import Axis, Figure, Series
from isaes.sdk.method import Method, Subject
from isaes.sdk.numbers import format_measurement
from isaes_plugins.methods import comparing
from isaes_plugins.methods.comparing import Tolerances, Window
from isaes_plugins.methods.expression import parse
from isaes_plugins.methods.series import OVERFLOW, curve, numbers, position, samples, with_unit
from isaes_plugins.methods.units import Conversion, NotComparable, conversion

DEFAULT_RTOL = 0.01
"""Stands in for the reference's own error where neither that nor a tolerance is given."""
_ADVICE = "Check that the conditions and units match those of the reference, then the resolution of the run."
_PROCEDURE = (
    "Results were compared with the reference in common units, combining both standard uncertainties in quadrature "
    "(JCGM 100:2008); curves were interpolated linearly where they overlap, with a Bonferroni correction over points."
)
_GUM = "JCGM 100:2008, Evaluation of measurement data: Guide to the expression of uncertainty in measurement."
_Error = Annotated[float, Field(ge=0)]


class Reference(Tolerances, Window):
    value: float | None = Field(None, description="A reference for the column's mean or last value.")
    points: list[tuple[float, float]] | None = Field(None, min_length=1, max_length=10_000, description="[x, y] pairs.")
    reference_dataset: str | None = Field(None, description="A dataset that holds the reference curve.")
    expression: str | None = Field(None, description="A closed form in x and `constants`, such as 2*exp(-x/tau).")
    constants: dict[str, float] = {}
    of: Literal["mean", "last"] = Field("mean", description="What `value` is compared with.")
    independent: bool = Field(False, description="For a mean: rows are separate runs.")
    x_column: str | None = Field(None, description="Default: the dataset's axis.")
    error_column: str | None = Field(None, description="Standard errors of the column, for a curve or a last value.")
    reference_column: str | None = None
    reference_x_column: str | None = None
    reference_error_column: str | None = None
    error: _Error | list[_Error] | None = Field(None, description="The reference's standard error, or one a point.")
    unit: str | None = Field(None, description="The reference's unit. Default: that of its column.")
    x_unit: str | None = None
    citation: str | None = Field(None, max_length=500)

    @model_validator(mode="after")
    def _one_reference(self) -> Self:
        if sum(each is not None for each in (self.value, self.points, self.reference_dataset, self.expression)) != 1:
            raise ValueError("give exactly one of value, points, reference_dataset and expression")
        if isinstance(self.error, list) and len(self.error) != len(self.points or ()):
            raise ValueError("a list of errors needs one for each of the points")
        if not self.reference_dataset and (
            self.reference_column or self.reference_x_column or self.reference_error_column
        ):
            raise ValueError("reference columns need reference_dataset")
        if self.error_column and self.value is not None and self.of == "mean":
            raise ValueError("the error of a mean comes from its scatter, so leave out error_column")
        return self

    def tolerance(self, size: float) -> float:
        stated = self.error is not None or self.reference_error_column is not None
        return self.allowed(size, 1e-12 if stated else DEFAULT_RTOL)


@dataclass(frozen=True)
class _Curve:
    x: Array
    y: Array
    error: Array

    def __getitem__(self, kept: Array) -> "_Curve":
        return _Curve(self.x[kept], self.y[kept], self.error[kept])

    def at(self, x: Array) -> "_Curve":
        return _Curve(x, np.interp(x, self.x, self.y), np.interp(x, self.x, self.error))

    def converted(self, x: Conversion, y: Conversion) -> "_Curve":
        return _Curve(self.x * x.scale + x.offset, self.y * y.scale + y.offset, self.error * y.scale)

    def tidy(self) -> "_Curve":
        """The finite points, in order of x."""
        finite = self[(np.abs(self.x) < OVERFLOW) & (np.abs(self.y) < OVERFLOW) & (self.error < OVERFLOW)]
        return finite[np.argsort(finite.x, kind="stable")]

    def within(self, other: "_Curve") -> "_Curve":
        slack = 1e-12 * float(np.abs(other.x).max())  # A converted end point may move by round-off.
        return self[(self.x >= other.x[0] - slack) & (self.x <= other.x[-1] + slack)]


def run(subject: Subject, request: Reference) -> Outcome:
    try:
        if request.value is None:
            outcome = _against_curve(subject, request)
        else:
            outcome = _against_value(subject.table, request, request.value)
    except NotComparable as reason:
        outcome = _insufficient(request, f"{request.column} and its reference are not comparable: {reason}.")
        outcome = outcome.model_copy(update={"values": {"comparable": False}})
    given = request.model_dump(mode="json", exclude_defaults=True, exclude={"column"})
    derived = outcome.values.get("expected")
    values = outcome.values | {"expected": given | (derived if isinstance(derived, dict) else {})}
    # A citation that was merely given is evidence of nothing, so it stays out of the report's own references.
    return outcome.model_copy(update={"values": values, "procedure": _PROCEDURE, "references": (_GUM,)})


def _against_value(table: Table, request: Reference, value: float) -> Outcome:
    column, unit = request.column, table.unit(request.column)
    to = conversion(request.unit or unit, unit)
    target = value * to.scale + to.offset
    target_error = request.error * to.scale if isinstance(request.error, float) else 0.0
    if request.of == "mean":
        side = comparing.side(table, column, request.first_row, request.stop_row, independent=request.independent)
        average = comparing.mean_of(side.y, independent=request.independent)
        if average is None:
            return _insufficient(request, comparing.too_short(column))
        found, own_error, freedom = average.mean, average.standard_error, average.freedom
        used = side.series.used(side.start)
    else:
        series = samples(table, column, request.first_row or 0, request.stop_row)
        row = len(table[column][: request.stop_row]) - 1
        own_error = float(comparing.errors_in(table, request.error_column)[row]) if request.error_column else 0.0
        if not len(series.y) or series.rows[-1] != row or not math.isfinite(own_error):
            return _insufficient(request, f"The last value of {column}, or its error, is missing or not finite.")
        found, freedom, used = float(series.y[-1]), math.inf, series.used(-1)
    error, freedom = comparing.combined((own_error, freedom), (target_error, math.inf))
    difference, tolerance = found - target, request.tolerance(target)
    agrees = abs(difference) <= tolerance + comparing.half_width(error, freedom, request.alpha)
    text = (
        f"The {'mean' if request.of == 'mean' else 'last value'} of {column}, "
        f"{format_measurement(found, own_error, unit)}, {'agrees' if agrees else 'disagrees'} with the reference, "
        f"{format_measurement(target, target_error, unit)}{_source(request)}. The difference is "
        f"{format_measurement(difference, error, unit)}{_allowing(tolerance, target, unit)}."
    )
    # The difference from a chosen value could be made to equal anything, so it counts as given.
    given = {"reference": target, "reference_error": target_error, "difference": difference, "tolerance": tolerance}
    values: dict[str, Any] = {
        request.of: found,
        "standard_error": own_error or None,
        "p_value": comparing.p_value(difference, error, freedom),
        "agrees": agrees,
        "expected": given,
    }
    return Outcome(
        title=_title(request),
        values=values,
        quantities=dict.fromkeys(("standard_error", *(f"expected.{key}" for key in given)), Quantity(unit=unit))
        | {request.of: Quantity(unit=unit, error="standard_error")}
        | dict.fromkeys(("expected.value", "expected.error"), Quantity(unit=request.unit or unit)),
        used=(used,),
        findings=(_finding(request, "pass" if agrees else "fail", text),),
    )


def _against_curve(subject: Subject, request: Reference) -> Outcome:
    table, column = subject.table, request.column
    x_column = request.x_column or table.dataset.axis
    if x_column is None:
        raise BadInput(f"{table.dataset.name} has no known axis; give x_column.")
    samples(table, column, request.first_row or 0, request.stop_row)  # Refuses a window outside the table.
    rows = np.arange(len(table[column]))[request.first_row : request.stop_row]
    whole = _read(table, x_column, column, request.error_column)[rows].tidy()
    if not len(whole.x):
        return _insufficient(request, f"{column} has no finite values to compare with its reference.")
    unit, x_unit = table.unit(column), table.unit(x_column)
    full, also_used = _reference_curve(subject, request, whole.x, x_column)
    if not len(full.x):
        return _insufficient(request, f"The reference for {column} has no finite values.")
    ours, theirs = whole.within(full), full.within(whole)
    if not len(ours.x) and not len(theirs.x):
        return _insufficient(request, f"{column} and its reference share no range of {x_column}.")
    outside = len(full.x) - len(theirs.x)
    if request.expression and len(full.x) < len(whole.x):
        return _insufficient(request, f"The formula for {column} is not finite at every {x_column}; choose other rows.")
    if not np.array_equal(ours.x, theirs.x):
        # The denser curve is interpolated, since that costs the least accuracy.
        at_theirs = not len(ours.x) or 0 < len(theirs.x) <= len(ours.x)
        if _doubles_back(whole if at_theirs else full):
            raise BadInput(f"A curve has several values at one {x_column}; choose the rows of a single curve.")
        ours, theirs = (whole.at(theirs.x), theirs) if at_theirs else (ours, full.at(ours.x))

    gaps, errors, count = ours.y - theirs.y, np.hypot(ours.error, theirs.error), len(ours.x)
    size = float(np.abs(theirs.y).max())
    tolerance = request.tolerance(size)
    # Bonferroni's bound holds however the points are correlated, as those of an interpolated curve are.
    beyond = int(np.sum(np.abs(gaps) > tolerance + errors * comparing.half_width(1, math.inf, request.alpha / count)))
    chance = comparing.p_value(float(np.abs(gaps / errors).max()), 1, math.inf) if errors.all() else None
    worst = int(np.abs(gaps).argmax())
    largest = abs(float(gaps[worst]))
    text = (
        f"{column} {'departs from' if beyond else 'agrees with'} the reference{_source(request)} at "
        f"{f'{beyond} of ' if beyond else ''}{count} point{'s' * (count > 1)}. The largest deviation is "
        f"{with_unit(largest, unit)}, at {x_column} {position(ours.x[worst])}{_allowing(tolerance, size, unit)}."
        + (f" Reference points outside the run's range, and not compared: {outside}." if outside else "")
    )
    values: dict[str, Any] = {
        "max_deviation": largest,
        "max_deviation_at": float(ours.x[worst]),
        "max_relative_deviation": largest / size if size else None,
        "rms_deviation": float(np.sqrt(np.mean(gaps**2))),
        "mean_deviation": float(gaps.mean()),
        "points_compared": count,
        "points_beyond_tolerance": beyond,
        "points_outside_range": outside,
        "p_value": None if chance is None else min(1.0, count * chance),
        "agrees": not beyond,
        "expected": {"tolerance": tolerance},
    }
    sized = ("max_deviation", "rms_deviation", "mean_deviation", "expected.tolerance")
    axes = {"x": Axis(label=x_column, unit=x_unit), "y": Axis(label=column, unit=unit)}
    drawn = (_drawn(column, whole, "line"), _drawn("reference", full, "reference"))
    used = Rows(dataset=table.dataset.name, columns=(x_column, column), start=int(rows[0]), stop=int(rows[-1]) + 1)
    return Outcome(
        title=_title(request),
        values=values,
        quantities=dict.fromkeys(sized, Quantity(unit=unit))
        | {"max_deviation_at": Quantity(unit=x_unit), "max_relative_deviation": Quantity(percent=True)},
        used=(used, *also_used),
        findings=(_finding(request, "fail" if beyond else "pass", text),),
        figures=(Figure(title=_title(request), x=axes["x"], y=axes["y"], series=drawn),),
    )


def _reference_curve(subject: Subject, request: Reference, x: Array, x_column: str) -> tuple[_Curve, tuple[Rows, ...]]:
    """In the units of the run. A formula is evaluated at the run's own x."""
    table = subject.table
    unit, x_unit = table.unit(request.column), table.unit(x_column)
    error = np.asarray(request.error or 0.0)
    if request.reference_dataset is not None:
        source = replace(subject, dataset=request.reference_dataset).table
        column = request.reference_column or request.column
        axis = request.reference_x_column or (x_column if x_column in source.data else source.dataset.axis or x_column)
        if (source.dataset.name, column) == (table.dataset.name, request.column):
            raise BadInput(f"{column} cannot be its own reference; give another dataset or reference_column.")
        found = _read(source, axis, column, request.reference_error_column)
        found = replace(found, error=np.hypot(found.error, error))
        across = conversion(request.x_unit or source.unit(axis), x_unit)
        used = Rows(dataset=source.dataset.name, columns=(axis, column), start=0, stop=len(found.x))
        return found.converted(across, conversion(request.unit or source.unit(column), unit)).tidy(), (used,)
    across, up = conversion(request.x_unit or x_unit, x_unit), conversion(request.unit or unit, unit)
    if request.expression is not None:
        formula = parse(request.expression)
        formula.evaluations_allowed(len(x))
        own_x = (x - across.offset) / across.scale
        y, across = formula({"x": own_x, x_column: own_x} | request.constants), Conversion()
    else:
        x, y = np.array(request.points).T
    return _Curve(x, np.broadcast_to(y, x.shape), np.broadcast_to(error, x.shape)).converted(across, up).tidy(), ()


def _read(table: Table, x_column: str, column: str, error_column: str | None) -> _Curve:
    y = numbers(table, column)
    errors = comparing.errors_in(table, error_column) if error_column else np.zeros(len(y))
    return _Curve(numbers(table, x_column), y, errors)


def _doubles_back(points: _Curve) -> bool:
    """A row repeated at a restart is harmless; two different values at one x have no interpolant."""
    return bool(np.any((np.diff(points.x) == 0) & (np.abs(np.diff(points.y)) > 1e-3 * np.ptp(points.y))))


def _drawn(label: str, points: _Curve, style: Literal["line", "reference"]) -> Series:
    if len(points.x) > 60:
        return curve(label, points.x, points.y).model_copy(update={"style": style})
    errors = tuple(points.error.tolist()) if points.error.any() else None
    return Series(label=label, style="points", x=tuple(points.x.tolist()), y=tuple(points.y.tolist()), error=errors)


def _title(request: Reference) -> str:
    return f"{request.column} against its reference"


def _source(request: Reference) -> str:
    return f" ({request.citation})" if request.citation else ""


def _allowing(tolerance: float, size: float, unit: str | None) -> str:
    return f"; the tolerance is {with_unit(tolerance, unit)}" if tolerance > 1e-12 * abs(size) else ""


def _finding(request: Reference, status: FindingStatus, text: str) -> Finding:
    advice = _ADVICE if status == "fail" else None
    return Finding(kind="reference", status=status, column=request.column, summary=text, advice=advice)


def _insufficient(request: Reference, reason: str) -> Outcome:
    return comparing.insufficient("reference", _title(request), request.column, reason)


REFERENCE = Method(
    "reference",
    "Checks a column against a reference value, curve, dataset or formula, with unit conversion and both errors.",
    Reference,
    run,
)
