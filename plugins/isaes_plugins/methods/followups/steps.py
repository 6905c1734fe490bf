"""Whether a defect shrinks as the step does, over a run and its follow-ups."""

import math
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from pydantic import Field

from isaes.sdk.analysis import Outcome, Quantity
from isaes.sdk.dataset import Table
from isaes.sdk.errors import BadInput
from isaes.sdk.figure import Axis, Figure, Series
from isaes.sdk.method import Method, Subject
from isaes.sdk.record import Record
from isaes_plugins.methods.series import numbers, samples

SHRINKING_ORDER = 0.7
"""Every consistent scheme is at least of first order; this allows for steps that are not yet small."""
STAYING_ORDER = 0.3
SPAN_RTOL = 0.02
ROUND_OFF = 1e-13


class StepRefinement(Record):
    column: str
    step: str = Field(description="The parameter that was refined.")
    finer: list[str] = Field(min_length=1, description="The same dataset in follow-up runs.")
    measure: Literal["drift", "final"] = Field(
        "drift", description="The largest departure from the start, or the change of the last value between runs."
    )


def run(subject: Subject, request: StepRefinement) -> Outcome:
    tables = [Subject(name, subject.tables, (), ()).table for name in (subject.table.dataset.name, *request.finer)]
    tables.sort(key=lambda table: -_step(table, request.step))
    steps = [_step(table, request.step) for table in tables]
    if len(set(steps)) < len(steps):
        raise BadInput(f"The runs must differ in {request.step}.")
    title, column = f"{request.column} under refinement of {request.step}", request.column
    if problem := _incomparable(tables, steps, request):
        return Outcome(title=title, status="insufficient", error=problem)

    series = [samples(table, column, 0, None) for table in tables]
    if request.measure == "drift":
        defects = [float(np.abs(each.y - each.y[0]).max()) for each in series]
    else:
        defects = [abs(float(fine.y[-1] - coarse.y[-1])) for coarse, fine in pairwise(series)]
    floor = ROUND_OFF * max(float(np.abs(each.y).max()) for each in series)
    if defects[0] <= floor:
        return Outcome(title=title, status="insufficient", error=f"{column} shows no defect above round-off.")
    levels = list(zip(steps, (max(each, floor) for each in defects), strict=False))
    # Once a defect is down to round-off, it cannot show an order.
    orders = [math.log(a / b) / math.log(h / k) for (h, a), (k, b) in pairwise(levels) if a > floor]
    result = "unclear"
    if min(orders) >= SHRINKING_ORDER:
        result = "shrinks"
    elif max(orders) <= STAYING_ORDER:
        result = "persists"
    values: dict[str, Any] = {
        "result": result,
        "defects": defects,
        "coarsest": defects[0],
        "finest": defects[-1],
        "remaining": defects[-1] / defects[0],
        "orders": orders,
        "observed_order": orders[-1],
        "expected": {"steps": steps},
    }
    unit = series[0].unit
    x, y = zip(*levels, strict=True)
    figure = Figure(
        title=title,
        caption="An error of integration falls with a slope equal to its order; a fault in the model stays level.",
        x=Axis(label=request.step, log=True),
        y=Axis(label=f"{'drift' if request.measure == 'drift' else 'change'} of {column}", unit=unit, log=True),
        series=(Series(label=column, style="points", x=x, y=y),),
    )
    return Outcome(
        title=title,
        values=values,
        quantities=dict.fromkeys(("defects.*", "coarsest", "finest"), Quantity(unit=unit))
        | {"remaining": Quantity(percent=True)},
        used=tuple(each.used() for each in series),
        figures=(figure,),
        procedure="The run was repeated over the same span with smaller steps; successive defects gave the order.",
    )


def _incomparable(tables: list[Table], steps: list[float], request: StepRefinement) -> str | None:
    if request.measure == "final" and len(tables) < 3:
        return "A change between runs can be seen to shrink only over three runs."
    spans = []
    for table, step in zip(tables, steps, strict=True):
        y, axis = numbers(table, request.column), table.dataset.axis
        if len(y) < 2 or not np.isfinite(y).all():
            return f"{request.column} in {table.dataset.name} is too short or not finite."
        if axis is None:
            return f"{table.dataset.name} has no time or step column to show how much it covers."
        x = numbers(table, axis)
        counts_steps = any(word in axis.lower() for word in ("step", "iter", "cycle"))
        spans.append(float(x[-1] - x[0]) * (step if counts_steps else 1))
    if not all(math.isclose(span, spans[0], rel_tol=SPAN_RTOL) for span in spans):
        return "The runs cover different spans of simulated time, so their defects cannot be compared."
    return None


def _step(table: Table, name: str) -> float:
    used = table.dataset.metadata.get("run_parameters")
    value = used.get(name) if isinstance(used, dict) else None
    if not isinstance(value, int | float) or value <= 0:
        raise BadInput(f"{table.dataset.name} has no known positive {name}; this method needs follow-up runs.")
    return float(value)


METHOD = Method(
    "step_refinement",
    "Tests whether a drift or a result's error shrinks in follow-up runs with smaller steps.",
    StepRefinement,
    run,
)
