"""Does an observed order hold on subsets of the levels, or rest on one of them?"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from isaes.sdk.analysis import Finding, Outcome
from isaes.sdk.dataset import Array, Table
from isaes.sdk.figure import Axis, Figure, Series
from isaes.sdk.method import Method, Subject
from isaes_plugins.methods.followups.shared import too_little
from isaes_plugins.methods.order import ORDER, Order
from isaes_plugins.methods.series import numbers

MOST_LEVELS = 40

PROCEDURE = (
    "The observed order was measured again with each level left out in turn, and on each shortest run of consecutive "
    "levels that gives one."
)


@dataclass(frozen=True)
class Subset:
    kind: Literal["one left out", "consecutive"]
    at: float
    """The level left out, or the geometric mean of a consecutive run, as the step column gives it."""
    order: float | None


def run(subject: Subject, given: Order) -> Outcome:
    title = f"Stability of the order of {given.column}"
    whole = ORDER.run(subject, given)
    order, pairwise = whole.values.get("observed_order"), whole.values.get("pairwise_orders")
    if not isinstance(order, float) or not isinstance(pairwise, list):
        return too_little(METHOD.name, title, given.column, "the levels together show no order")
    if len(pairwise) < 2:
        return too_little(METHOD.name, title, given.column, "there is no level to spare")
    if len(pairwise) > MOST_LEVELS:
        return too_little(METHOD.name, title, given.column, f"it takes at most {MOST_LEVELS} levels")
    subsets = _subsets(subject.table, given, len(pairwise))
    orders = [each.order for each in subsets if each.order is not None]
    if not orders:
        return too_little(METHOD.name, title, given.column, "no subset of the levels shows an order")
    allowed = max(0.2, 0.1 * abs(order))
    astray = {each.kind for each in subsets if each.order is None or abs(each.order - order) > allowed}
    result = "unstable" if "one left out" in astray else "part_of_range" if astray else "stable"
    remarks = {
        "stable": "no subset changes the conclusion",
        "part_of_range": "it rests on no single level, but holds over only part of the range",
        "unstable": "leaving out a single level changes it",
    }
    summary = (
        f"The order of {given.column}, {order:.2f}, ranges from {min(orders):.2f} to {max(orders):.2f} over "
        f"{len(subsets)} subsets of the levels: {remarks[result]}."
    )
    return Outcome(
        title=title,
        values={
            "result": result,
            "observed_order": order,
            "lowest_order": min(orders),
            "highest_order": max(orders),
            "subsets_tried": len(subsets),
            "subsets": [{"kind": each.kind, "at": each.at, "order": each.order} for each in subsets],
            "expected": {"order": given.expected},
        },
        used=whole.used,
        findings=(Finding(kind=METHOD.name, status="note", column=given.column, summary=summary),),
        figures=(_figure(title, subject.table, given, subsets),),
        procedure=PROCEDURE,
    )


def _subsets(table: Table, given: Order, runs: int) -> list[Subset]:
    sizes = numbers(table, given.step_column)
    rows = np.flatnonzero(np.isfinite(sizes) & np.isfinite(numbers(table, given.column)))
    rows = rows[np.argsort(sizes[rows])]
    parts = [rows[start : start + len(rows) - runs + 1] for start in range(runs)]
    return [
        *(Subset("one left out", float(sizes[row]), _order(table, given, rows[rows != row])) for row in rows),
        *(
            Subset("consecutive", float(np.exp(np.log(sizes[part]).mean())), _order(table, given, part))
            for part in parts
        ),
    ]


def _order(table: Table, given: Order, rows: Array) -> float | None:
    part = Table(table.dataset, {name: table[name][rows] for name in (given.step_column, given.column)})
    order = ORDER.run(Subject(table.dataset.name, {table.dataset.name: part}), given).values.get("observed_order")
    return order if isinstance(order, float) else None


def _figure(title: str, table: Table, given: Order, subsets: list[Subset]) -> Figure:
    drawn = [
        Series(
            label=kind,
            style="points",
            x=tuple(each.at for each in subsets if each.kind == kind),
            y=tuple(each.order for each in subsets if each.kind == kind),
        )
        for kind in ("consecutive", "one left out")
    ]
    if given.expected is not None:
        ends = min(each.at for each in subsets), max(each.at for each in subsets)
        drawn.append(Series(label="expected", style="reference", x=ends, y=(given.expected,) * 2))
    return Figure(
        title=title,
        caption="Each point is the order from a subset, drawn at the middle of its levels or at the level left out.",
        x=Axis(label=given.step_column, unit=table.unit(given.step_column), log=True),
        y=Axis(label="observed order"),
        series=tuple(drawn),
    )


METHOD = Method(
    "order_stability",
    "Measures an observed order again on subsets of the levels, to see whether it rests on one of them.",
    Order,
    run,
)
