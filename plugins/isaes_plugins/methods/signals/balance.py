"""A quantity's change against its integrated sources and sinks."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from isaes.sdk.analysis import Outcome, Quantity
from isaes.sdk.dataset import Array
from isaes.sdk.errors import BadInput
from isaes.sdk.method import Method, Subject
from isaes.sdk.numbers import format_percent
from isaes_plugins.methods.series import OVERFLOW, Samples, numbers, position, with_unit
from isaes_plugins.methods.signals import shared

DEFAULT_RTOL = 0.01
_ADVICE = "Check that every source and sink is recorded, then repeat with a finer step: numerical losses shrink."


class Balance(shared.Window):
    sources: tuple[str, ...] = Field((), description="Columns that add to the quantity.")
    sinks: tuple[str, ...] = Field((), description="Columns that take from it.")
    cumulative: bool = Field(False, description="Whether they are running totals instead of rates.")
    unrecorded_sinks: bool = Field(False, description="Allow any loss, so that only a gain is an error.")
    rtol: float | None = Field(None, gt=0, description="The gap allowed, of the size or turnover. Default: 1%.")


def run(subject: Subject, request: Balance) -> Outcome:
    if not (request.sources or request.sinks or request.unrecorded_sinks):
        raise BadInput("A balance needs sources, sinks or unrecorded_sinks; without them, use conserved.")
    series, terms = _complete_rows(shared.signal(subject, request), request)
    x, y = series.x, series.y
    if len(y) < 3:
        return shared.insufficient("balance", series)
    rates = [sum((terms[name] for name in names), np.zeros(len(y))) for names in (request.sources, request.sinks)]
    gained, lost = (each - each[0] if request.cumulative else integral(x, each) for each in rates)
    gap = y - y[0] - gained + lost
    if request.unrecorded_sinks:
        gap -= np.minimum.accumulate(gap)
    scale = float(max(np.abs(y).max(), np.abs(gained).max(), np.abs(lost).max())) or 1.0
    # Rows written far apart blur the integral, which is no fault of the solver.
    net = rates[0] - rates[1]
    blur = 0.0 if request.cumulative else float(np.abs(integral(x, net)[::2] - integral(x[::2], net[::2])).max())
    worst, rtol = int(np.abs(gap).argmax()), request.rtol or DEFAULT_RTOL
    relative = float(abs(gap[worst]) / scale)
    status = shared.grade(relative / (rtol + blur / scale), request.rtol is not None)
    if status == "pass" and blur > 10 * rtol * scale:
        return shared.insufficient("balance", series, "is written too seldom to integrate its sources and sinks")
    change = f"{series.column} {'rises' if y[-1] > y[0] else 'falls'} by {with_unit(abs(y[-1] - y[0]), series.unit)}"
    names = " and ".join(terms)
    if status != "pass":
        text = (
            f"{series.column} {f'does not balance {names}' if terms else 'should only fall'}: by {series.x_axis.label} "
            f"{position(x[worst])} it has {'gained' if gap[worst] > 0 else 'lost'} "
            f"{with_unit(abs(gap[worst]), series.unit)} ({format_percent(relative)}) that nothing accounts for."
        )
    elif request.unrecorded_sinks:
        text = f"{change} and gains nothing unaccounted for. The size of its loss is not checked."
    else:
        text = f"{change}, and its budget with {names} closes to {format_percent(relative)}."
    amounts = {"change": y[-1] - y[0], "gained": gained[-1], "lost": lost[-1], "gap": gap[worst]}
    budget = shared.overlay(series, "budget", x, y[0] + gained - lost, "The start plus sources less sinks.")
    return Outcome(
        title=f"Balance of {series.column}",
        values={name: float(value) for name, value in amounts.items()}
        | {"relative_gap": relative, "expected": {"rtol": rtol}},
        quantities=dict.fromkeys(amounts, Quantity(unit=series.unit))
        | dict.fromkeys(("relative_gap", "expected.rtol"), Quantity(percent=True)),
        used=(series.used().model_copy(update={"columns": (series.column, *terms)}),),
        findings=(shared.finding("balance", series, status, text, relative, _ADVICE),),
        figures=(budget,),
        procedure="Changes were compared at every row with sources and sinks integrated by the trapezoidal rule.",
    )


def integral(x: Array, rate: Array) -> Array:
    return np.concatenate([[0.0], np.cumsum((rate[1:] + rate[:-1]) / 2 * np.diff(x))])


def _complete_rows(series: Samples, request: Balance) -> tuple[Samples, dict[str, Array]]:
    terms = {name: numbers(series.table, name)[series.rows] for name in (*request.sources, *request.sinks)}
    kept = (np.abs([series.y, *terms.values()]) < OVERFLOW).all(axis=0)
    series = replace(series, x=series.x[kept], y=series.y[kept], rows=series.rows[kept])
    return series, {name: values[kept] for name, values in terms.items()}


BALANCE = Method("balance", "Compares a quantity's change with its integrated sources and sinks.", Balance, run)
