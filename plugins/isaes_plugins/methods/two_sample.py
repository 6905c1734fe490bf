"""Whether the means of two columns, or of one column in two datasets, differ beyond their errors."""

import math
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from pydantic import Field

from isaes.sdk.analysis import Finding, FindingStatus, Outcome, Quantity
from isaes.sdk.errors import BadInput
from isaes.sdk.figure import Axis, Figure, Series
from isaes.sdk.method import Method, Subject
from isaes.sdk.numbers import format_measurement, format_number
from isaes_plugins.methods import comparing
from isaes_plugins.methods.comparing import Side, Tolerances, Window
from isaes_plugins.methods.units import NotComparable, conversion


class TwoSample(Tolerances, Window):
    other_dataset: str | None = Field(None, description="Default: the same dataset.")
    other_column: str | None = Field(None, description="Default: the same column.")
    other_first_row: int | None = Field(None, ge=0)
    other_stop_row: int | None = Field(None, ge=1)
    independent: bool = Field(False, description="Rows are separate runs: no warm-up and no autocorrelation.")
    expect: Literal["same", "different"] | None = Field(None, description="Makes it a check that can fail.")


def run(subject: Subject, request: TwoSample) -> Outcome:
    table, column, independent = subject.table, request.column, request.independent
    other_table = replace(subject, dataset=request.other_dataset or subject.dataset).table
    other_column = request.other_column or column
    names = _names(request, table.dataset.name, other_table.dataset.name)
    title = f"Difference between {names[0]} and {names[1]}"
    one = comparing.side(table, column, request.first_row, request.stop_row, independent=independent)
    other = comparing.side(
        other_table, other_column, request.other_first_row, request.other_stop_row, independent=independent
    )
    try:
        to = conversion(other.series.unit, one.series.unit)
    except NotComparable as reason:
        text = f"{names[0]} and {names[1]} are not comparable: {reason}."
        return comparing.insufficient("two_sample", title, column, text)
    other = replace(other, series=replace(other.series, y=other.series.y * to.scale + to.offset))
    # Columns of the same rows move together, so only the scatter of their difference gives its error.
    paired = table.dataset.name == other_table.dataset.name and _overlap(one, other)
    if paired and column == other_column:
        raise BadInput("The two samples share rows; give other_dataset, other_column or windows that do not overlap.")
    if paired and not independent:
        one, other = _on_common_rows(one, other)
    paired = paired and not independent

    first, second = (comparing.mean_of(each.y, independent=independent) for each in (one, other))
    gaps = comparing.mean_of(one.y - other.y, independent=False) if paired else None
    if first is None or second is None or (paired and gaps is None):
        short = names[0] if first is None else names[1] if second is None else "Their difference"
        return comparing.insufficient("two_sample", title, column, comparing.too_short(short))
    parts = (gaps,) if gaps else (first, second)
    error, freedom = comparing.combined(*((each.standard_error, each.freedom) for each in parts))
    difference, unit = first.mean - second.mean, one.series.unit
    spread = math.hypot(first.sd, second.sd) / math.sqrt(2)
    p_value = comparing.p_value(difference, error, freedom)
    tolerance = request.allowed(second.mean, 1e-12)
    differs = abs(difference) > max(tolerance, comparing.half_width(error, freedom, request.alpha))
    values: dict[str, Any] = {
        "mean": first.mean,
        "standard_error": first.standard_error,
        "effective_samples": first.effective_samples,
        "other_mean": second.mean,
        "other_standard_error": second.standard_error,
        "other_effective_samples": second.effective_samples,
        "difference": difference,
        "difference_error": error,
        "half_width_95": comparing.half_width(error, freedom),
        "relative_difference": difference / abs(second.mean) if second.mean else None,
        "effect_size": difference / spread if spread else None,
        "p_value": p_value,
        "differs": differs,
        "paired": paired,
        "expected": request.model_dump(include={"rtol", "atol", "alpha"}, exclude_none=True),
    }
    status: FindingStatus = "note"
    if request.expect:
        status = "pass" if differs == (request.expect == "different") else "fail"
    text = (
        f"The mean of {names[0]} minus that of {names[1]} is {format_measurement(difference, error, unit)}"
        + (f", {format_number(abs(difference) / spread, 2)} times their fluctuation" if spread else "")
        + (". They differ beyond their errors." if differs else ". That is within their errors or the tolerance.")
    )
    means = Series(
        label="mean",
        style="points",
        x=(1, 2),
        y=(first.mean, second.mean),
        error=(first.standard_error, second.standard_error),
    )
    caption = f"Sample 1 is {names[0]} and sample 2 is {names[1]}. Bars are one standard error."
    plain = ("standard_error", "other_standard_error", "difference_error", "half_width_95", "expected.atol")
    return Outcome(
        title=title,
        values=values,
        quantities=dict.fromkeys(plain, Quantity(unit=unit))
        | {
            "mean": Quantity(unit=unit, error="standard_error"),
            "other_mean": Quantity(unit=unit, error="other_standard_error"),
            "difference": Quantity(unit=unit, error="difference_error"),
            "relative_difference": Quantity(percent=True),
        },
        used=tuple(each.series.used(each.start) for each in (one, other)),
        findings=(Finding(kind="two_sample", status=status, column=column, summary=text),),
        figures=(Figure(title=title, caption=caption, x=Axis(label="sample"), y=one.series.y_axis, series=(means,)),),
        procedure=(
            "Means were compared by Welch's t test (Welch 1947), or by a paired test for columns of one series; "
            "the standard errors of a series allow for autocorrelation (Geyer 1992)."
        ),
        references=(
            "B. L. Welch, The generalization of 'Student's' problem when several different population variances are "
            "involved, Biometrika 34, 28-35 (1947).",
            comparing.GEYER,
        ),
    )


def _names(request: TwoSample, dataset: str, other_dataset: str) -> tuple[str, str]:
    column, other = request.column, request.other_column or request.column
    if dataset != other_dataset:
        return f"{column} in {dataset}", f"{other} in {other_dataset}"
    if column != other:
        return column, other
    return f"{column} from row {request.first_row or 0}", f"{column} from row {request.other_first_row or 0}"


def _overlap(one: Side, other: Side) -> bool:
    first, second = one.series.rows, other.series.rows
    return bool(len(first) and len(second) and first[0] <= second[-1] and second[0] <= first[-1])


def _on_common_rows(one: Side, other: Side) -> tuple[Side, Side]:
    _, *places = np.intersect1d(one.series.rows[one.start :], other.series.rows[other.start :], return_indices=True)

    def narrowed(whole: Side, kept: Any) -> Side:
        series, kept = whole.series, kept + whole.start
        return Side(replace(series, x=series.x[kept], y=series.y[kept], rows=series.rows[kept]), 0)

    return narrowed(one, places[0]), narrowed(other, places[1])


TWO_SAMPLE = Method(
    "two_sample",
    "Compares the means of two columns, windows or datasets: difference, autocorrelation-aware error, effect size, p.",
    TwoSample,
    run,
)
