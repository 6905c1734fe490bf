"""Frequency, decay rate and quality factor of a single oscillation."""

import math

import numpy as np
from pydantic import Field

from isaes.sdk.analysis import FindingStatus, Outcome, Quantity
from isaes.sdk.method import Method, Subject
from isaes.sdk.numbers import format_measurement, format_number, format_percent
from isaes_plugins.methods.series import Samples, with_unit
from isaes_plugins.methods.signals import shared
from isaes_plugins.methods.signals.exponentials import Fit, fit_exponential
from isaes_plugins.methods.signals.spectrum import amplitude_spectrum

FREQUENCY_RTOL = 0.01
DECAY_RTOL = 0.05
MOST_MISFIT = 0.5


class Oscillation(shared.Window):
    frequency: float | None = Field(None, gt=0, description="The damped frequency expected, in cycles.")
    decay_rate: float | None = Field(None, description="The decay rate of the amplitude expected; 0 if undamped.")
    rtol: float | None = Field(None, gt=0, description="The miss allowed in each. Default: 1% and 5%.")


def run(subject: Subject, request: Oscillation) -> Outcome:
    series = shared.signal(subject, request)
    if shared.is_blank(series):
        return shared.insufficient("oscillation", series)
    fit, span = _fit(series, request), float(np.ptp(series.x))
    rate, angular = map(float, fit.rates)
    frequency, frequency_error, rate_error = angular / math.tau, fit.error(-1) / math.tau, fit.error(-2)
    if fit.misfit > MOST_MISFIT or frequency * span < 1:
        reason = "is not a single oscillation of at least one cycle"
        if request.frequency is None or request.frequency * span < 1:
            return shared.insufficient("oscillation", series, reason)
        text = f"{series.column} {reason}, though one is expected."
        return Outcome(
            title=f"Oscillation of {series.column}",
            values={"misfit": fit.misfit},
            quantities={"misfit": Quantity(percent=True)},
            used=(series.used(),),
            findings=(shared.finding("oscillation", series, "fail", text),),
        )
    quality = math.hypot(rate, angular) / (2 * rate) if rate > 3 * rate_error else None
    hertz, per_time = shared.rate_units(series)
    text = (
        f"{series.column} oscillates at {format_measurement(frequency, frequency_error, hertz)} with a decay rate of "
        f"{format_measurement(rate, rate_error, per_time)}" + (f" (Q = {format_number(quality)})." if quality else ".")
    )
    excesses = []
    if request.frequency is not None:
        miss = abs(frequency / request.frequency - 1)
        excesses.append(
            miss / ((request.rtol or FREQUENCY_RTOL) + 3 * frequency_error * (fit.misfit > 0.1) / frequency)
        )
        text += f" The frequency is {format_percent(miss)} from the {request.frequency:.6g} {hertz} expected."
    if request.decay_rate is not None:
        # An undamped oscillation has no rate to be relative to, so its amplitude over the window is judged.
        allowed = (request.rtol or DECAY_RTOL) * max(abs(request.decay_rate), 1 / span)
        excesses.append(abs(rate - request.decay_rate) / (allowed + 3 * rate_error * (fit.misfit > 0.1)))
        text += f" The decay rate should be {with_unit(round(request.decay_rate * span, 9) / span, per_time)}"
        text += (
            "."
            if excesses[-1] <= 1
            else f": the run {'loses' if rate > request.decay_rate else 'gains'} amplitude that it should not."
        )
    status: FindingStatus = shared.grade(max(excesses), request.rtol is not None) if excesses else "note"
    return Outcome(
        title=f"Oscillation of {series.column}",
        values={
            "frequency": frequency,
            "frequency_error": frequency_error,
            "decay_rate": rate,
            "decay_rate_error": rate_error,
            "quality_factor": quality,
            "quality_factor_error": quality and quality * math.hypot(rate_error / rate, frequency_error / frequency),
            "amplitude": math.hypot(*fit.amplitudes[1:]),
            "offset": float(fit.amplitudes[0]),
            "misfit": fit.misfit,
            "expected": request.model_dump(include={"frequency", "decay_rate", "rtol"}, exclude_none=True),
        },
        quantities={
            "frequency": Quantity(unit=hertz, error="frequency_error"),
            "decay_rate": Quantity(unit=per_time, error="decay_rate_error"),
            "quality_factor": Quantity(error="quality_factor_error"),
            "amplitude": Quantity(unit=series.unit),
            "offset": Quantity(unit=series.unit),
            "misfit": Quantity(percent=True),
            "expected.frequency": Quantity(unit=hertz),
            "expected.decay_rate": Quantity(unit=per_time),
        },
        used=(series.used(),),
        findings=(shared.finding("oscillation", series, status, text, max(excesses, default=0)),),
        figures=(shared.overlay(series, "damped cosine", fit.x, fit.model, "The fit weights each row by its time."),),
        procedure="A damped cosine was fitted by time-weighted variable projection (Golub and Pereyra 1973).",
        references=("G. H. Golub and V. Pereyra, SIAM Journal on Numerical Analysis 10, 413 (1973)",),
    )


def _fit(series: Samples, request: Oscillation) -> Fit:
    # A taper would hide a ring-down that is over early.
    frequencies, amplitudes = amplitude_spectrum(series.x, series.y, tapered=False)
    candidates = {float(frequencies[(amplitudes * frequencies**power).argmax()]) for power in (0, 0.5)}
    rates = np.array([-10, -3, 0, 3, 10, 30, 100, 1000]) / np.ptp(series.x)
    starts: list[tuple[float, ...]] = [(rate, math.tau * each) for each in sorted(candidates) for rate in rates]
    if request.frequency:
        starts.append((request.decay_rate or 0, math.tau * request.frequency))
    return fit_exponential(series.x, series.y, starts)


OSCILLATION = Method(
    "oscillation", "Fits a damped cosine for frequency, decay rate and Q, and compares them.", Oscillation, run
)
