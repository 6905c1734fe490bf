"""Equilibration, the mean with an honest error bar, and whether the series has really settled."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import Field

from isaes.sdk.analysis import Estimate, Finding, FindingStatus, Outcome, Quantity
from isaes.sdk.figure import Figure, Region, Series
from isaes.sdk.method import Method, Subject
from isaes.sdk.numbers import format_measurement, format_number, format_percent
from isaes.sdk.record import Json, Record
from isaes_plugins.methods import statistics
from isaes_plugins.methods.series import Samples, curve, position, samples, time_weighted, with_unit

MATERIAL_BIAS = 2.0
"""In standard errors: a smaller shift leaves the mean inside its own 95% interval."""
MATERIAL_DRIFT = 1.0
"""In standard deviations of the fluctuations, over the rows used."""


class Stationary(Record):
    column: str
    target: float | None = Field(None, description="The value that the mean should have.")
    first_row: int | None = Field(None, ge=0, description="Discard the rows before this one, instead of detecting.")
    stop_row: int | None = Field(None, gt=0, description="Leave out this row and all later ones.")
    rtol: float = Field(0.01, ge=0, description="A miss of the target below this fraction of it is negligible.")
    atol: float = Field(0, ge=0, description="A drift, bias or miss of the target below this size is negligible.")


@dataclass(frozen=True)
class _Settling:
    request: Stationary
    series: Samples
    start: int
    warm_up_sigmas: float
    average: statistics.Average
    trend: statistics.Trend
    shift: statistics.Shift | None
    mean_of_all: float

    @property
    def negligible(self) -> float:
        # Below one part in a million, a smooth quantity is only creeping through its last printed digits.
        return max(self.request.atol, 1e-6 * abs(self.average.mean))

    @property
    def bias(self) -> float:
        return self.mean_of_all - self.average.mean

    @property
    def drifts(self) -> bool:
        return not self.switches and (self.slopes or self.jump is not None or self.departure is not None)

    @cached_property
    def switches(self) -> int:
        """How often it moves between two long-lived states, where that is too rare to weigh them; otherwise 0."""
        if self.average.effective_samples >= 2 * statistics.MIN_EFFECTIVE_SAMPLES:
            return 0
        y = self.series.y
        low, high = np.quantile(y, [0.02, 0.98])
        offsets = y - (low + high) / 2
        states = np.sign(offsets[np.abs(offsets) > (high - low) / 4])
        switches = int(np.count_nonzero(np.diff(states)))
        if switches < 2 or len(states) < 0.7 * len(y):
            return 0
        # Folding the two states onto each other leaves the fast motion within them.
        within = statistics.average(np.abs(offsets)).effective_samples
        return switches if within > max(100, 5 * self.average.effective_samples) else 0

    @property
    def departure(self) -> float | None:
        """How far the last rows have left a settled first half, where that alone makes the series look too short."""
        y = self.series.y[self.start :]
        if not self.average.too_short or len(y) < 4 * statistics.MIN_ROWS:
            return None
        settled = statistics.average(y[: len(y) // 2])
        change = float(y[-max(len(y) // 50, 3) :].mean()) - settled.mean
        return change if abs(change) > max(10 * settled.sd, self.negligible) else None

    @property
    def jump(self) -> statistics.Shift | None:
        """A clear and material change of level that fits better than a line."""
        shift = self.shift
        if shift is None or shift.scatter >= self.trend.scatter or shift.sigmas <= statistics.ALARM_SIGMAS + 1:
            return None
        # A brief excursion at one end is told from a heavy tail by its length.
        shorter = min(shift.row, len(self.series.y) - self.start - shift.row)
        lasting = shorter >= max(10, 0.02 * len(self.series.y))
        return shift if lasting and abs(shift.change) > max(1.5 * shift.scatter, self.negligible) else None

    @property
    def slopes(self) -> bool:
        material = abs(self.trend.change) > max(MATERIAL_DRIFT * self.trend.scatter, self.negligible)
        return material and self.trend.sigmas > statistics.ALARM_SIGMAS

    @property
    def error(self) -> float | None:
        return None if self.drifts or self.switches or self.average.too_short else self.average.standard_error

    def amount(self, value: float) -> str:
        return with_unit(value, self.series.unit)

    def finding(self, topic: str, status: FindingStatus, size: float, text: str, advice: str | None = None) -> Finding:
        column = self.series.column
        return Finding(
            kind="stationary", topic=topic, status=status, size=size, column=column, summary=text, advice=advice
        )


def run(subject: Subject, request: Stationary) -> Outcome:
    column = request.column
    title = f"Equilibrium average of {column}"
    series = time_weighted(samples(subject.table, column, 0, request.stop_row))
    start = 0
    if request.first_row is not None:
        samples(subject.table, column, request.first_row, request.stop_row)  # Refuses a window outside the table.
        start = int(np.searchsorted(series.rows, request.first_row))
    count = len(series.y) - start
    if count > 1 and statistics.is_constant(series.y) and request.target is None:
        return Outcome(title=title, values={"constant": True, "mean": float(series.y[0])}, used=(series.used(),))
    if count < statistics.MIN_ROWS:
        reason = f"{column} has too few values ({count}) for an average with an error bar."
        finding = Finding(kind="stationary", topic="few_rows", status="insufficient", column=column, summary=reason)
        return Outcome(title=title, status="insufficient", error=reason, findings=(finding,))

    sigmas = 0.0
    if request.first_row is None:
        warm_up = statistics.warm_up(series.y)
        start, sigmas = warm_up.rows, warm_up.sigmas
    state = _settling(request, series, start, sigmas)
    if request.first_row is None and start and state.switches:
        # The stay in the first state is no warm-up.
        state = _settling(request, series, 0, 0.0)
    elif request.first_row is None and start:
        # Where the discarded rows lie on the same line as the rest, they are part of a drift and no warm-up.
        whole = statistics.trend(series.x, series.y)
        if whole.scatter < 1.3 * state.trend.scatter and whole.slope and state.trend.slope / whole.slope > 0.5:
            uncut = _settling(request, series, 0, 0.0)
            state = uncut if uncut.slopes else state
    judged = state.drifts or state.switches or state.error is not None
    return Outcome(
        title=f"Drift of {column}" if state.drifts else title,
        status="completed" if judged else "insufficient",
        error=None if judged else "Too few independent samples for an error bar.",
        values=_values(state),
        quantities=_quantities(series),
        used=(series.used(state.start),),
        findings=tuple(_findings(state)),
        estimates=() if state.drifts or state.switches else (_estimate(state),),
        figures=(_figure(state),),
        procedure=(
            "Initial transients were found by the marginal standard error rule (White 1997) and discarded to "
            "up to twice that length; standard errors allow for autocorrelation through the initial monotone sequence "
            "estimator (Geyer 1992), and the remaining rows were tested for a drift or a change of level."
        ),
        references=(
            "K. P. White Jr., An effective truncation heuristic for bias reduction in simulation output, "
            "Simulation 69, 323-334 (1997).",
            "C. J. Geyer, Practical Markov chain Monte Carlo, Statistical Science 7, 473-483 (1992).",
        ),
    )


def _settling(request: Stationary, series: Samples, start: int, warm_up_sigmas: float) -> _Settling:
    x, y = series.x[start:], series.y[start:]
    shift = statistics.shift(y) if len(y) >= 2 * statistics.MIN_ROWS else None
    average, trend = statistics.average(y), statistics.trend(x, y)
    return _Settling(request, series, start, warm_up_sigmas, average, trend, shift, float(series.y.mean()))


def _findings(state: _Settling) -> list[Finding]:
    if state.drifts:
        return [_drift(state)]
    if state.switches:
        return [_switching(state)]
    column, average = state.series.column, state.average
    count = len(state.series.y) - state.start
    found = _transient(state)
    if state.error is None:
        text = (
            f"{column} is too short for an error bar: its {count} rows hold about "
            f"{average.effective_samples:.0f} independent samples, and {statistics.MIN_EFFECTIVE_SAMPLES} are needed."
        )
        advice = "Run several times longer before quoting this average."
        return [*found, state.finding("too_short", "insufficient", -average.effective_samples, text, advice)]
    if average.inefficiency >= 5:
        text = (
            f"Rows of {column} are correlated: about {average.effective_samples:.0f} independent samples, not {count}. "
            f"An error bar that ignored this would be {math.sqrt(average.inefficiency):.1f} times too small."
        )
        found.append(state.finding("correlated", "note", average.inefficiency, text))
    if state.request.target is not None:
        found.append(_target(state, state.request.target))
    mean = format_measurement(average.mean, state.error, state.series.unit)
    text = f"{column} is stationary{' after the warm-up' if state.start else ''}, with mean {mean}."
    return [*found, state.finding("stationary", "pass", 0, text)]


def _switching(state: _Settling) -> Finding:
    column, y, independent = state.series.column, state.series.y, state.average.effective_samples
    text = (
        f"{column} is poorly sampled: it switches between two states only {state.switches} times, so its {len(y)} "
        f"rows hold about {independent:.0f} independent samples, and its mean depends on when the run stopped."
    )
    advice = "Run far longer, or use moves that cross between the states, such as cluster updates or tempering."
    if abs(y.max() + y.min()) < 0.1 * np.ptp(y):
        advice = f"If the two signs are equivalent by symmetry, average |{column}| instead. Otherwise run far longer."
    return state.finding("switching", "warn", -independent, text, advice)


def _drift(state: _Settling) -> Finding:
    trend, series = state.trend, state.series
    if (jump := state.jump) and not (state.slopes and jump.scatter > 0.9 * trend.scatter):
        text = (
            f"{series.column} moves {'up' if jump.change > 0 else 'down'} by {state.amount(abs(jump.change))} near "
            f"{series.x_axis.label} {position(series.x[state.start + jump.row])} and stays there, "
            "so its mean is not an equilibrium average."
        )
        advice = "Look for a transition, restart or changed setting there, and average the two parts separately."
        return state.finding("drift", "warn", abs(jump.change) / (jump.scatter or 1e-9), text, advice)
    if not state.slopes and (departure := state.departure):
        text = (
            f"{series.column} ends {state.amount(abs(departure))} {'above' if departure > 0 else 'below'} its earlier "
            "level, over ten times its earlier fluctuation, so its mean is not an equilibrium average."
        )
        return state.finding("drift", "warn", 10, text, "Look for an instability or a transition in the last rows.")
    size = abs(trend.change) / trend.scatter if trend.scatter > 1e-9 * abs(trend.change) else None
    text = (
        f"{series.column} {'rises' if trend.change > 0 else 'falls'} by {state.amount(abs(trend.change))} from "
        f"{series.x_axis.label} {position(series.x[state.start])} to the end"
        + (f", {size:.1f} times its fluctuation" if size else "")
        + ". No burn-in of up to half the rows removes this drift, so its mean is not an equilibrium average."
    )
    advice = "Find what drives the drift; if the system is still relaxing, run until it levels off."
    return state.finding("drift", "warn", size or 1e9, text, advice)


def _transient(state: _Settling) -> list[Finding]:
    series, error = state.series, state.average.standard_error
    material = abs(state.bias) > max(MATERIAL_BIAS * error, state.negligible)
    # Few independent samples understate how far the series wanders by itself.
    needed = statistics.ALARM_SIGMAS * (1.5 if state.average.too_short else 1)
    if not material or state.warm_up_sigmas <= needed:
        return []
    size = abs(state.bias) / state.error if state.error else None
    end = f"{series.x_axis.label} {position(series.x[state.start])}"
    text = (
        f"{series.column} is still warming up before {end} ({series.rows[state.start]} of {series.rows[-1] + 1} rows). "
        f"Keeping those rows would {'raise' if state.bias > 0 else 'lower'} its mean by {state.amount(abs(state.bias))}"
        + (f", or {format_number(size, 2)} standard errors." if size else ".")
    )
    advice = f"Leave out the rows before {end} in your own averages; the estimate here already does."
    # The longest warm-up speaks for the dataset, since it decides how much to discard.
    return [state.finding("transient", "warn", state.start, text, advice)]


def _target(state: _Settling, target: float) -> Finding:
    average, request = state.average, state.request
    miss = average.mean - target
    clear = statistics.sigmas(miss, average.standard_error, average.freedom) > statistics.ALARM_SIGMAS
    material = abs(miss) > max(request.atol, request.rtol * abs(target), state.negligible)
    mean = f"The mean of {request.column}, {format_measurement(average.mean, state.error, state.series.unit)},"
    if not clear:
        return state.finding("target", "pass", 0, f"{mean} is consistent with its target of {target:g}.")
    gap = format_percent(abs(miss / target)) if target else state.amount(abs(miss))
    text = f"{mean} is {gap} {'above' if miss > 0 else 'below'} its target of {target:g}"
    if not material:
        return state.finding("target", "pass", 0, f"{text}, which is within tolerance.")
    advice = "Check what is meant to hold it there, such as the coupling constant and the time step."
    return state.finding("target", "fail", abs(miss), f"{text}, far more than its error explains.", advice)


def _estimate(state: _Settling) -> Estimate:
    return Estimate(
        dataset=state.series.table.dataset.name,
        column=state.series.column,
        value=state.average.mean,
        standard_error=state.error,
        unit=state.series.unit,
        effective_samples=state.average.effective_samples,
        first_row=int(state.series.rows[state.start]),
    )


def _values(state: _Settling) -> Json:
    average, trend, series, error = state.average, state.trend, state.series, state.error
    per_step = series.time()[0]
    window = {"first_row": int(series.rows[state.start]), "start": float(series.x[state.start])}
    expected: dict[str, Any] = state.request.model_dump(include={"target", "stop_row"}, exclude_none=True)
    values: dict[str, Any] = {
        "mean": average.mean,
        "standard_error": error,
        "half_width_95": None if error is None else statistics.half_width_95(average),
        "sd": average.sd,
        "statistical_inefficiency": average.inefficiency,
        "effective_samples": average.effective_samples,
        "mean_of_all_rows": state.mean_of_all,
        "warm_up_bias": state.bias,
        "warm_up_bias_in_errors": state.bias / error if error else None,
        "drifts": state.drifts,
        "rare_switches": state.switches,
        "drift_rate": trend.slope / per_step,
        "drift_rate_error": trend.slope_error / per_step,
        "fitted_change": trend.change,
        "fitted_change_in_sd": trend.change / trend.scatter if trend.scatter else None,
    }
    # What follows directly from a given window is no result.
    (values if state.request.first_row is None else expected).update(window)
    if state.request.first_row is None and state.request.stop_row is None:
        values["rows_used"] = len(series.y) - state.start
    if state.request.target is not None:
        # The difference from a chosen target could be made to equal anything.
        expected["difference"] = average.mean - state.request.target
    return values | {"expected": expected}


def _quantities(series: Samples) -> dict[str, Quantity]:
    plain = ("standard_error", "half_width_95", "sd", "mean_of_all_rows", "warm_up_bias", "fitted_change")
    return dict.fromkeys((*plain, "expected.target", "expected.difference"), Quantity(unit=series.unit)) | {
        "mean": Quantity(unit=series.unit, error="standard_error"),
        "start": Quantity(unit=series.x_axis.unit),
        "drift_rate": Quantity(unit=series.rate_unit(), error="drift_rate_error"),
        "drift_rate_error": Quantity(unit=series.rate_unit()),
    }


def _figure(state: _Settling) -> Figure:
    series, start = state.series, state.start
    ends = (float(series.x[start]), float(series.x[-1]))
    # A huge first sample would flatten everything else into a line.
    shown = np.abs(series.y - state.average.mean) <= 50 * (state.average.sd or np.inf)
    shown[start:] = True
    hidden = int((~shown).sum())
    if hidden > 0.02 * len(shown):
        shown[:], hidden = True, 0
    drawn = [curve(series.column, series.x[shown], series.y[shown])]
    if state.drifts:
        # Unlike a straight line, these are true to a step or a bend as well.
        blocks = min(12, len(series.y) - start)
        x, y = (
            tuple(float(part.mean()) for part in np.array_split(each[start:], blocks)) for each in (series.x, series.y)
        )
        drawn.append(Series(label="block means", style="points", x=x, y=y))
        caption = "The series does not settle. Points are the means of successive blocks of rows."
    else:
        band = None if state.error is None else (state.error,) * 2
        drawn.append(Series(label="mean", style="fit", x=ends, y=(state.average.mean,) * 2, error=band))
        caption = "The line is the mean of the rows used" + (", with one standard error." if band else ".")
    if state.request.target is not None:
        drawn.append(Series(label="target", style="reference", x=ends, y=(state.request.target,) * 2))
    return Figure(
        title=f"{series.column} against {series.x_axis.label}",
        caption=caption + (f" Discarded values off the scale: {hidden}." if hidden else ""),
        x=series.x_axis,
        y=series.y_axis,
        series=tuple(drawn),
        regions=(Region(label="discarded", start=float(series.x[0]), end=ends[0]),) if start else (),
    )


STATIONARY = Method(
    "stationary",
    "Discards a warm-up, averages a sampled column with an autocorrelation-aware error, and checks drift and target.",
    Stationary,
    run,
)
