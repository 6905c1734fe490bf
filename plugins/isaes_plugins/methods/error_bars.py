"""Are the error bars that a run quotes as large as its own data say they should be?"""

import math
import re

import numpy as np
from pydantic import Field

from isaes.sdk.analysis import Finding, FindingStatus, Outcome, Quantity, Rows
from isaes.sdk.dataset import Array, Table
from isaes.sdk.errors import BadInput
from isaes.sdk.expectation import Expectation
from isaes.sdk.method import Guess, Guesser, Method, Subject
from isaes.sdk.record import Json, Record
from isaes_plugins.methods import statistics
from isaes_plugins.methods.followups.shared import too_little
from isaes_plugins.methods.series import numbers, numeric_columns, samples, time_weighted, with_unit

MATERIAL, GROSS = 1.5, 2.0
"""Factors by which a quoted error falls short: for a warning, and for a failure."""
SIGMAS = 3.0
"""A run quotes few error bars, so chance has fewer tries than among its columns."""

_NUMBER = r"(\d*\.?\d+(?:[eE][-+]?\d+)?)"
_QUOTED = re.compile(rf"(\w+)>?\s*[=:]\s*[-+]?{_NUMBER}\s*(?:±|\+/?-)\s*{_NUMBER}")
_REPLICA = re.compile(r"(?i)seed|replica|replicate|rep|run|trial")
_ERROR = r"(?:err|error|se|sem|stderr|std_err|mcse)"


class ErrorBars(Record):
    column: str = Field(description="A sampled series, or with error_column one result for each replica.")
    error: float | None = Field(None, gt=0, description="The standard error quoted for the mean of the series.")
    error_column: str | None = Field(None, description="The standard error quoted for each replica's result.")
    group_columns: tuple[str, ...] = Field((), description="Only rows that agree in these columns are replicas.")
    first_row: int | None = Field(None, ge=0, description="Where the quoted mean starts, instead of detecting it.")


def run(subject: Subject, request: ErrorBars) -> Outcome:
    table, column = subject.table, request.column
    title, unit = f"Quoted error of {column}", table.unit(column)
    values: Json
    if request.error is not None and request.error_column is None:
        series = time_weighted(samples(table, column, request.first_row or 0))
        start = statistics.warm_up(series.y).rows if request.first_row is None else 0
        if len(series.y) < statistics.MIN_ROWS or statistics.is_constant(series.y):
            return too_little("error_bars", title, column, "there are too few distinct values")
        average = statistics.average(series.y[start:])
        ratio, freedom, used = average.standard_error / request.error, average.freedom, series.used(start)
        if average.too_short and ratio < GROSS:
            return too_little("error_bars", title, column, "the series has too few independent samples")
        source = f"its series gives {with_unit(average.standard_error, unit)}, allowing for correlation"
        quoted = f"The quoted error of {column}, {with_unit(request.error, unit)}, is"
        # A ratio to a given error could be made to equal anything.
        values = {"standard_error": average.standard_error, "expected": {"error": request.error, "ratio": ratio}}
    elif request.error_column is not None and request.error is None:
        squares, freedom = _chi_squared(table, request, numbers(table, request.error_column))
        if freedom < 2:
            return too_little("error_bars", title, column, "it needs three replicas with positive errors")
        ratio, columns = math.sqrt(squares / freedom), (column, request.error_column, *request.group_columns)
        used = Rows(dataset=table.dataset.name, columns=columns, start=0, stop=table.dataset.rows)
        source = f"replicas scatter with chi-squared {squares:.1f} for {freedom} degrees of freedom"
        quoted = f"The quoted errors of {column} are"
        values = {"chi_squared": squares, "degrees_of_freedom": freedom, "ratio": ratio}
    else:
        raise BadInput("Give either error, for the mean of a series, or error_column, for a table of replicas.")

    clear = abs(statistics.chi_squared_sigmas(ratio**2, freedom)) > SIGMAS
    status: FindingStatus = "pass"
    verdict, advice = "consistent with the data", None
    if clear and ratio > MATERIAL:
        status, verdict = "fail" if ratio > GROSS else "warn", f"{ratio:.1f} times too small"
        advice = "Successive samples are probably correlated: average over long blocks, or over independent replicas."
    elif clear and ratio < 1 / GROSS:
        status, verdict = "note", "larger than the data call for"
        advice = "Check for a standard deviation quoted as a standard error, or replicas that share a seed."
    summary = f"{quoted} {verdict}: {source}."
    return Outcome(
        title=title,
        values=values,
        quantities=dict.fromkeys(("standard_error", "expected.error"), Quantity(unit=unit)),
        used=(used,),
        findings=(Finding(kind="error_bars", status=status, column=column, summary=summary, advice=advice),),
        procedure=(
            "Quoted errors were compared with the autocorrelation-aware standard error of their series, or with the "
            "scatter of replicas through the Birge ratio (Birge 1932)."
        ),
        references=(
            "R. T. Birge, The calculation of errors by the method of least squares, Physical Review 40, 207-227 "
            "(1932).",
        ),
    )


def _chi_squared(table: Table, request: ErrorBars, errors: Array) -> tuple[float, int]:
    """Of the replicas about the weighted mean of their group, and its degrees of freedom."""
    results = numbers(table, request.column)
    kept = np.isfinite(results) & np.isfinite(errors) & (errors > 0)
    groups = np.unique(_groups(table, request.group_columns)[kept], return_inverse=True)[1]
    results, weights = results[kept], errors[kept] ** -2
    means = np.bincount(groups, weights * results) / np.bincount(groups, weights)
    return float(np.sum(weights * (results - means[groups]) ** 2)), len(results) - len(means)


def _groups(table: Table, columns: tuple[str, ...]) -> Array:
    codes = [np.unique(table[name], return_inverse=True)[1] for name in columns] or [np.zeros(table.dataset.rows, int)]
    return np.unique(np.column_stack(codes), axis=0, return_inverse=True)[1].ravel()


def guess(table: Table) -> Guess:
    columns = numeric_columns(table)
    requests: list[tuple[Json, str]] = []
    for name, mean, error in _QUOTED.findall(str(table.dataset.metadata.get("comments", ""))):
        column = re.sub(r"(?i)^(mean|avg|average)_|_(mean|avg)$", "", name)
        if column not in columns or table.dataset.rows < 2 * statistics.MIN_ROWS:
            continue
        # An input that shares the column's name would not lie among its values.
        if float(error) > 0 and abs(abs(np.nanmean(table[column])) - float(mean)) <= np.nanstd(table[column]):
            requests.append(({"column": column, "error": float(error)}, "the header quotes a mean and its error"))
    if (replica := next(filter(_REPLICA.fullmatch, table.data), None)) and table.dataset.rows <= 10_000:
        pairs = {column: error for column in columns if (error := _error_column(column, columns))}
        others = [name for name in table.data if name not in (replica, *pairs, *pairs.values())]
        # Any other column may be a swept input, unless it plainly is a by-product of each run.
        groups = [name for name in others if not re.search(r"(?i)accept|wall|cpu|elapsed|runtime|seconds|seed", name)]
        if table.dataset.rows - len(np.unique(_groups(table, tuple(groups)))) >= 2:
            basis = f"rows that differ only in {replica} are replicas"
            requests += [
                ({"column": column, "error_column": error, "group_columns": list(groups)}, basis)
                for column, error in pairs.items()
            ]
    name = table.dataset.name
    return Guess(
        expectations=tuple(
            Expectation(kind="error_bars", dataset=name, parameters=parameters, origin="guessed", basis=basis)
            for parameters, basis in requests
        )
    )


def _error_column(column: str, columns: list[str]) -> str | None:
    stem = re.escape(re.sub(r"(?i)^mean_|_mean$", "", column))
    bare = "|se|sem|stderr|std_err|err|error" if column.lower() in ("mean", "estimate") else ""
    return next(filter(re.compile(rf"(?i){stem}_{_ERROR}|{_ERROR}_{stem}{bare}").fullmatch, columns), None)


ERROR_BARS = Method(
    "error_bars",
    "Audits a quoted standard error against its series, or quoted errors against the scatter of replicas.",
    ErrorBars,
    run,
)
QUOTED_ERRORS = Guesser("quoted_errors", guess)
