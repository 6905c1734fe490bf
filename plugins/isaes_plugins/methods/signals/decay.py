"""The time constant, final value and settling time of an exponential approach."""

import numpy as np
from pydantic import Field

from isaes.sdk.analysis import FindingStatus, Outcome, Quantity
from isaes.sdk.method import Method, Subject
from isaes.sdk.numbers import format_measurement, format_percent
from isaes_plugins.methods.series import with_unit
from isaes_plugins.methods.signals import shared
from isaes_plugins.methods.signals.exponentials import fit_exponential

DEFAULT_RTOL = 0.02
MOST_MISFIT = 0.2


class Decay(shared.Window):
    time_constant: float | None = Field(None, gt=0, description="The time expected for a fall to 1/e.")
    final_value: float | None = Field(None, description="The level that it should approach.")
    rtol: float | None = Field(None, gt=0, description="The miss allowed in each; for the level, of the swing.")
    band: float = Field(0.02, gt=0, lt=1, description="Settled means within this fraction of the swing.")


def run(subject: Subject, request: Decay) -> Outcome:
    series = shared.signal(subject, request)
    if shared.is_blank(series):
        return shared.insufficient("decay", series)
    x, y, unit, span = series.x, series.y, series.x_axis.unit, float(np.ptp(series.x))
    fit = fit_exponential(x, y, [(rate / span,) for rate in np.geomspace(0.1, 10 * len(x), 12)])
    rate, final, swing = float(fit.rates[0]), float(fit.amplitudes[0]), float(np.ptp(y))
    exponential = fit.misfit <= MOST_MISFIT and rate * span > 0.1
    if rate <= 0 or not (exponential or request.time_constant):
        return shared.insufficient("decay", series, "is not a single exponential approach to a level")
    constant, error = 1 / rate, fit.error(-1) / rate**2
    outside = np.flatnonzero(np.abs(y - final) > request.band * swing)
    settling = float(x[outside[-1] + 1] - x[0]) if len(outside) and outside[-1] + 1 < len(x) else None
    level = format_measurement(final, fit.error(0), series.unit)
    text = f"{series.column} approaches {level} with a time constant of {format_measurement(constant, error, unit)}."
    misses = []
    if request.time_constant is not None:
        misses.append(abs(constant / request.time_constant - 1))
        text += f" That is {format_percent(misses[-1])} from the {with_unit(request.time_constant, unit)} expected."
    if request.final_value is not None:
        misses.append(abs(final - request.final_value) / swing)
        text += f" The level should be {with_unit(request.final_value, series.unit)}."
    if not exponential:
        misses.append(fit.misfit)
        text += f" One exponential leaves {format_percent(fit.misfit)} of the signal unexplained."
    excess = max(misses, default=0) / (request.rtol or DEFAULT_RTOL)
    status: FindingStatus = shared.grade(excess, request.rtol is not None) if misses else "note"
    return Outcome(
        title=f"Decay of {series.column}",
        values={
            "time_constant": constant,
            "time_constant_error": error,
            "decay_rate": rate,
            "final_value": final,
            "final_value_error": fit.error(0),
            "settling_time": settling,
            "misfit": fit.misfit,
            "expected": request.model_dump(include={"time_constant", "final_value", "rtol"}, exclude_none=True),
        },
        quantities={
            "time_constant": Quantity(unit=unit, error="time_constant_error"),
            "decay_rate": Quantity(unit=shared.rate_units(series)[1]),
            "final_value": Quantity(unit=series.unit, error="final_value_error"),
            "settling_time": Quantity(unit=unit),
            "misfit": Quantity(percent=True),
            "expected.time_constant": Quantity(unit=unit),
            "expected.final_value": Quantity(unit=series.unit),
        },
        used=(series.used(),),
        findings=(shared.finding("decay", series, status, text, excess),),
        figures=(shared.overlay(series, "exponential", fit.x, fit.model, "The fit weights each row by its time."),),
        procedure="An exponential was fitted by time-weighted variable projection (Golub and Pereyra 1973).",
        references=("G. H. Golub and V. Pereyra, SIAM Journal on Numerical Analysis 10, 413 (1973)",),
    )


DECAY = Method("decay", "Fits an exponential for time constant, final value and settling time.", Decay, run)
