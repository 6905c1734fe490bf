"""The observed order of a refinement study, against the claimed one, with Richardson extrapolation."""

import re
from typing import Any, Literal

import numpy as np
from pydantic import Field

from isaes.sdk.analysis import Estimate, Finding, FindingStatus, Outcome, Quantity, Rows
from isaes.sdk.dataset import Array, Table
from isaes.sdk.errors import BadInput
from isaes.sdk.figure import Axis, Figure, Series
from isaes.sdk.method import Method, Subject
from isaes.sdk.numbers import format_number
from isaes.sdk.record import Record
from isaes_plugins.methods import refinement, statistics
from isaes_plugins.methods.series import numbers

ERROR_NAME = re.compile(r"err|(^|[^a-z])(l_?[12]|l_?inf)($|[^a-z])|^e_?(l?[12]|l?inf|max|rms)$", re.IGNORECASE)
COUNT_NAME = re.compile(
    r"n[xyzt]?|(n|num)?_?(cells|points|pts|nodes|elements|elems?|dofs?|intervals|grid)|(n|num)_?steps", re.IGNORECASE
)
_SHARES = ("relative_change", "relative_error", "gci_fine", "gci_medium")
_FLOOR_ADVICE = "Look for another error that takes over: a solver tolerance, a second step size, or printed digits."


class Order(Record):
    column: str
    step_column: str = Field(description="The step size, or a count of cells or steps.")
    expected: float | None = Field(None, gt=0, description="The order that the scheme should have.")
    holds: Literal["errors", "values"] | None = Field(None, description="By default, told from the column's name.")
    counts: bool | None = Field(None, description="Whether step_column is a count; by default, told from its name.")
    dimensions: int = Field(1, ge=1, le=4, description="The step is a count to the power of -1/dimensions.")
    atol: float | None = Field(None, ge=0, description="The shortfall allowed; by default 10%, and at least 0.2.")


def run(subject: Subject, request: Order) -> Outcome:
    table, column = subject.table, request.column
    steps, y, sizes = _levels(table, request)
    errors = request.holds == "errors" or (request.holds is None and bool(ERROR_NAME.search(column)))
    title = f"Order of convergence of {column}"
    needed = 2 if errors else 3
    if len(y) < needed or (not errors and statistics.is_constant(y)) or not y.any():
        reason = f"it needs {needed} levels and has {len(y)}" if len(y) < needed else "it is the same on every level"
        text = f"{column} shows no order of convergence: {reason}."
        finding = Finding(kind="order", topic="no_order", status="insufficient", column=column, summary=text)
        return Outcome(title=title, status="insufficient", error=text, findings=(finding,))

    y = np.abs(y) if errors else y
    study = refinement.from_errors(steps, y) if errors else refinement.from_values(steps, y)
    finding = _judge(request, study, y if errors else np.abs(np.diff(y)))
    values: dict[str, Any] = {
        "observed_order": study.order,
        "pairwise_orders": study.orders,
        "asymptotic": study.settled,
        "levels": len(y),
        "levels_at_round_off": len(study.orders) - 1 - (-1 if study.chosen is None else study.chosen),
        "finest": float(y[-1]),
        "expected": {"order": request.expected},
    }
    if not errors and study.chosen is not None and finding.topic not in ("floor", "diverges"):
        triple = slice(study.chosen, study.chosen + 3)
        values["three_grid"] = refinement.three_grid_table(steps[triple], y[triple])
    unit, estimates = table.unit(column), []
    if (
        not errors
        and study.chosen is not None
        and study.order is not None
        and study.order >= 0.5
        and finding.topic != "floor"
    ):
        stop = study.chosen + 3
        correction = refinement.richardson_correction(steps[:stop], y[:stop], study.order)
        # An order above the scheme's own is luck, and must not shrink the error bar.
        cautious = min(study.order, request.expected or study.order)
        uncertainty = refinement.SAFETY_FACTOR * abs(refinement.richardson_correction(steps[:stop], y[:stop], cautious))
        finest = float(y[stop - 1])
        values |= {
            "extrapolated": finest + correction,
            "discretisation_error": uncertainty,
            "gci": uncertainty / abs(finest) if abs(finest) > uncertainty else None,
        }
        estimates.append(
            Estimate(
                dataset=table.dataset.name,
                column=column,
                value=finest + correction,
                standard_error=uncertainty,
                unit=unit,
                error_kind="discretisation",
            )
        )
    return Outcome(
        title=title,
        status="insufficient" if finding.status == "insufficient" else "completed",
        error=finding.summary if finding.status == "insufficient" else None,
        values=values,
        quantities={
            "extrapolated": Quantity(unit=unit, error="discretisation_error"),
            "discretisation_error": Quantity(unit=unit),
            "finest": Quantity(unit=unit),
            "gci": Quantity(percent=True),
            "three_grid.extrapolated": Quantity(unit=unit),
            **{f"three_grid.{name}": Quantity(percent=True) for name in _SHARES},
        },
        used=(
            Rows(dataset=table.dataset.name, columns=(request.step_column, column), start=0, stop=len(table[column])),
        ),
        findings=(finding,),
        estimates=tuple(estimates),
        figures=_figures(table, request, steps, sizes, y, errors),
        procedure=(
            "The observed order was taken from the finest levels above round-off; converging values were extrapolated "
            "by Richardson's method, with the grid convergence index (safety factor 1.25) as their uncertainty "
            "(Roache 1994; Celik et al. 2008)."
        ),
        references=(
            "P. J. Roache, Perspective: a method for uniform reporting of grid refinement studies, "
            "Journal of Fluids Engineering 116, 405-413 (1994).",
            "I. B. Celik et al., Procedure for estimation and reporting of uncertainty due to discretization in CFD "
            "applications, Journal of Fluids Engineering 130, 078001 (2008).",
        ),
    )


def _levels(table: Table, request: Order) -> tuple[Array, Array, Array]:
    """The step, the value and the step column's own entry on each level, from coarse to fine."""
    sizes, y = numbers(table, request.step_column), numbers(table, request.column)
    known = np.isfinite(sizes) & np.isfinite(y)
    sizes, y = sizes[known], y[known]
    if (sizes <= 0).any() or len(set(sizes.tolist())) < len(sizes):
        raise BadInput(f"Column {request.step_column!r} must hold a different positive step size or count on each row.")
    counts = request.counts
    if counts is None:
        counts = bool(COUNT_NAME.fullmatch(request.step_column) and (sizes == sizes.round()).all())
    steps = sizes ** (-1 / request.dimensions) if counts else sizes
    coarse_first = np.argsort(-steps)
    return steps[coarse_first], y[coarse_first], sizes[coarse_first]


def _judge(request: Order, study: refinement.Convergence, errors: Array) -> Finding:
    column, order, expected = request.column, study.order, request.expected

    def finding(topic: str, status: FindingStatus, text: str, advice: str | None = None) -> Finding:
        size = (expected or 0) - (order or 0)
        return Finding(kind="order", topic=topic, status=status, column=column, summary=text, advice=advice, size=size)

    if study.chosen is None:
        text = f"{column} changes only at the level of round-off, where no order can be measured."
        return finding("round_off", "insufficient", text, "Add coarser levels.")
    last, before = errors[study.chosen + 1], errors[study.chosen]
    if order is None and last < before:
        text = f"{column} oscillates under refinement, last by {format_number(float(last))}, so it shows no order."
        return finding("oscillates", "warn", text, "Add finer levels; these values cannot be extrapolated.")
    if (order is None or order < 0.25) and last < 1e-3 * errors[0]:
        text = f"{column} converges at first, but its error or change stalls near {format_number(float(last))}."
        return finding("floor", "warn", text, _FLOOR_ADVICE)
    if order is None or order < 0.25:
        text = (
            f"{column} does not converge: its error or change goes from {format_number(float(before))} to "
            f"{format_number(float(last))} on the finest levels."
        )
        advice = "Check stability, iterative tolerances and printed digits; these values cannot be extrapolated."
        return finding("diverges", "fail", text, advice)
    observed = f"{column} converges at order {order:.2f}"
    earlier = study.orders[study.chosen - 1] if study.chosen else None
    if expected is None:
        if study.settled or study.chosen == 0:
            return finding("order", "pass", f"{observed}; no order was claimed.")
        return finding("unsettled", "note", f"{observed} on the finest levels, but the order has not settled yet.")
    allowed = max(0.2, 0.1 * expected) if request.atol is None else request.atol
    if order > expected + max(allowed, 0.5):
        return finding("above", "pass", f"{observed}, faster than the expected {expected:g}.")
    if order >= expected - allowed:
        return finding("order", "pass", f"{observed}, in line with the expected {expected:g}.")
    text = f"{observed}, not the expected {expected:g}"
    if not study.settled and earlier is not None and earlier < order and 3 * order - 2 * earlier >= expected - allowed:
        text += f", but the order is still rising (from {earlier:.2f})."
        return finding("pre_asymptotic", "warn", text, "Add finer levels to reach the asymptotic range.")
    if not study.settled and any(each and abs(each - expected) <= allowed for each in study.orders[: study.chosen]):
        text += ", on the finest levels only; coarser ones reach it."
        return finding("floor", "warn", text, _FLOOR_ADVICE)
    advice = "Check each stage, boundary condition and source term: one of lower order sets the order of the whole."
    return finding("below", "fail", f"{text}.", advice)


def _figures(table: Table, request: Order, steps: Array, sizes: Array, y: Array, errors: bool) -> tuple[Figure, ...]:
    label = request.column if errors else f"change in {request.column} to the next level"
    y = y if errors else np.abs(np.diff(y))
    shown = np.flatnonzero(y > 0)
    if not len(shown):
        return ()
    x = tuple(sizes[shown].tolist())
    drawn = [Series(label=label, style="points", x=x, y=tuple(y[shown].tolist()))]
    if request.expected is not None:
        ideal = y[shown[0]] * (steps[shown] / steps[shown[0]]) ** request.expected
        drawn.append(
            Series(label=f"expected order {request.expected:g}", style="reference", x=x, y=tuple(ideal.tolist()))
        )
    figure = Figure(
        title=f"Convergence of {request.column}",
        caption="On these logarithmic axes, the steepness of the points shows the order.",
        x=Axis(label=request.step_column, unit=table.unit(request.step_column), log=True),
        y=Axis(label=label, unit=table.unit(request.column), log=True),
        series=tuple(drawn),
    )
    return (figure,)


ORDER = Method(
    "order",
    "Finds the observed order of a refinement study from errors or values, and extrapolates values that converge.",
    Order,
    run,
)
