"""Whether runs with the same inputs agree within their errors, and their pooled estimate."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field

from isaes.sdk.analysis import Estimate, Finding, FindingStatus, Outcome, Quantity, Rows
from isaes.sdk.dataset import Array, Table
from isaes.sdk.figure import Axis, Figure, Series
from isaes.sdk.method import Method, Subject
from isaes.sdk.numbers import format_measurement
from isaes.sdk.record import Record
from isaes_plugins.methods.series import numbers
from isaes_plugins.methods.statistics import ALARM_SIGMAS

MATERIAL_SCATTER = 1.5
"""Error bars are themselves estimates, so many replicas would make any slight excess significant."""


class Replicas(Record):
    column: str
    error_column: str = Field(description="The standard error of each row.")
    by: list[str] = Field([], description="Only rows that are equal in these columns are replicas of each other.")
    certain: bool = Field(True, description="False where the runs may differ in an input that is not known.")


@dataclass(frozen=True)
class Pool:
    mean: float
    error: float
    scatter: float
    """The Birge ratio: the scatter of the values over what their errors allow."""
    disagrees: bool


def pool(values: Array, errors: Array) -> Pool:
    weights = (errors.min() / errors) ** 2
    mean, error = float(weights @ values / weights.sum()), float(errors.min() / math.sqrt(weights.sum()))
    freedom = len(values) - 1
    if not freedom:
        return Pool(mean, error, 0, False)
    pulls = (values - mean) / errors
    scatter = math.sqrt(float(pulls @ pulls) / freedom)
    # Chi-squared as a normal deviate (Wilson and Hilferty 1931).
    sigmas = (scatter ** (2 / 3) - 1 + 2 / (9 * freedom)) / math.sqrt(2 / (9 * freedom))
    disagrees = (sigmas > ALARM_SIGMAS and scatter > MATERIAL_SCATTER) or np.abs(pulls).max() > 2 * ALARM_SIGMAS
    return Pool(mean, error * max(1, scatter), scatter, bool(disagrees))


def grouped(table: Table, by: Sequence[str], usable: Array) -> dict[str, Array]:
    """The usable rows that share their values in some columns, under a label such as `T = 2.3`."""
    groups: dict[tuple[Any, ...], list[int]] = {}
    for row in np.flatnonzero(usable).tolist():
        groups.setdefault(tuple(table[name][row] for name in by), []).append(row)
    return {
        ", ".join(f"{name} = {str(value).removesuffix('.0')}" for name, value in zip(by, key, strict=True)): np.array(
            rows
        )
        for key, rows in groups.items()
    }


def run(subject: Subject, request: Replicas) -> Outcome:
    table, column = subject.table, request.column
    y, errors, unit = numbers(table, column), numbers(table, request.error_column), table.unit(column)
    groups = grouped(table, request.by, np.isfinite(y) & np.isfinite(errors) & (errors > 0))
    groups = {label: rows for label, rows in groups.items() if len(rows) > 1}
    title = f"Agreement of {column} between replicas"
    if not groups:
        return Outcome(title=title, status="insufficient", error=f"No two replicas give {column} with an error bar.")
    pools = {label: pool(y[rows], errors[rows]) for label, rows in groups.items()}
    label = max(pools, key=lambda each: (pools[each].disagrees, pools[each].scatter))
    worst, rows = pools[label], groups[label]
    points: list[Any] = [
        {"at": at, "replicas": len(groups[at]), "scatter_ratio": each.scatter, "agree": not each.disagrees}
        | ({} if each.disagrees else {"mean": each.mean, "standard_error": each.error})
        for at, each in pools.items()
    ]
    pooled = Estimate(
        dataset=table.dataset.name, column=column, value=worst.mean, standard_error=worst.error, unit=unit
    )
    x = tuple((rows + 1.0).tolist())
    figure = Figure(
        title=f"{column} in each replica" + (f" at {label}" if label else ""),
        caption="Bars are one standard error; the line is the weighted mean.",
        x=Axis(label="run"),
        y=Axis(label=column, unit=unit),
        series=(
            Series(label=column, style="points", x=x, y=tuple(y[rows].tolist()), error=tuple(errors[rows].tolist())),
            Series(label="weighted mean", style="fit", x=(x[0], x[-1]), y=(worst.mean,) * 2),
        ),
    )
    return Outcome(
        title=title,
        values={"agree": not worst.disagrees, "scatter_ratio": worst.scatter, "points": points},
        quantities={
            "points.*.mean": Quantity(unit=unit, error="points.*.standard_error"),
            "points.*.standard_error": Quantity(unit=unit),
        },
        used=(Rows(dataset=table.dataset.name, columns=(column, request.error_column), start=0, stop=len(y)),),
        findings=(_judge(table, request, pools, label, rows),),
        estimates=() if worst.disagrees or request.by else (pooled,),
        figures=(figure,),
        procedure=(
            "Replicas were pooled by inverse-variance weights and tested for agreement by chi-squared; the pooled "
            "error was widened by any excess scatter (Birge 1932)."
        ),
        references=(
            "R. T. Birge, The calculation of errors by the method of least squares, "
            "Physical Review 40, 207-227 (1932).",
        ),
    )


def _judge(table: Table, request: Replicas, pools: dict[str, Pool], label: str, rows: Array) -> Finding:
    column, worst, advice = request.column, pools[label], None
    status: FindingStatus = "pass"
    if worst.disagrees:
        status = "warn" if request.certain else "note"
        furthest = rows[np.argmax(np.abs(table[column][rows] - worst.mean) / table[request.error_column][rows])]
        name = table["run name"][furthest] if "run name" in table.data else f"row {furthest + 1}"
        others = sum(each.disagrees for each in pools.values()) - 1
        at = f" at {label}" if label else ""
        text = (
            f"{column} scatters {worst.scatter:.1f} times as much between {len(rows)} runs{at} "
            f"as their errors allow; {name} lies furthest out."
            + (f" So it does at {others} more points." if others else "")
        )
        advice = "Run longer: these runs have not sampled the same states, so their error bars are too small."
        if not request.certain:
            advice = "If they differ only in their seed, run longer; otherwise put the input in their names."
    elif request.by:
        text = f"Replicas agree on {column} within their errors at all {len(pools)} points."
    else:
        mean = format_measurement(worst.mean, worst.error, table.unit(column))
        text = f"{len(rows)} replicas agree on {column} within their errors; pooled, it is {mean}."
    return Finding(
        kind="replicas",
        topic="agreement",
        status=status,
        column=column,
        summary=text,
        advice=advice,
        size=worst.scatter,
    )


REPLICAS = Method(
    "replicas", "Tests whether rows from independent runs agree within their errors, and pools them.", Replicas, run
)
