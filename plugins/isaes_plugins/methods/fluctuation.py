"""Whether a temperature or kinetic energy fluctuates as much as the canonical ensemble implies."""

import math

from pydantic import Field

from isaes.sdk.analysis import Finding, Outcome, Quantity
from isaes.sdk.method import Method, Subject
from isaes.sdk.record import Record
from isaes_plugins.methods import statistics
from isaes_plugins.methods.series import samples, with_unit

_FEWEST_SAMPLES = 50
"""With fewer independent ones, the slow part of the fluctuations has not shown itself."""
_MOST_ROWS = 500_000
_TITLE = "Size of the fluctuations of {}"


class Fluctuation(Record):
    column: str = Field(description="An instantaneous temperature or kinetic energy.")
    degrees_of_freedom: float = Field(gt=0, description="Those of the atoms, less the constraints.")
    rtol: float = Field(0.2, ge=0, description="A standard deviation within this fraction of the canonical passes.")
    first_row: int | None = Field(None, ge=0, description="Discard the rows before this one, instead of detecting.")


def run(subject: Subject, request: Fluctuation) -> Outcome:
    column = request.column
    series = samples(subject.table, column, request.first_row or 0)
    stride = len(series.y) // _MOST_ROWS + 1  # Thinning keeps a variance, as averaging would not.
    x, y = series.x[::stride], series.y[::stride]
    if len(y) < _FEWEST_SAMPLES or statistics.is_constant(y) or y.mean() <= 0:
        return _insufficient(column, "it has too few values, or they are constant or not positive")
    start = statistics.warm_up(y).rows if request.first_row is None else 0
    x, y = x[start:], y[start:]
    level, trend = statistics.average(y), statistics.trend(x, y)
    if level.effective_samples < _FEWEST_SAMPLES or abs(trend.change) > trend.scatter:
        return _insufficient(column, f"it drifts, or holds fewer than {_FEWEST_SAMPLES} independent samples")

    variance = statistics.average((y - level.mean) ** 2)
    canonical = level.mean * math.sqrt(2 / request.degrees_of_freedom)
    ratio = math.sqrt(variance.mean) / canonical
    relative_error = variance.standard_error / variance.mean / 2
    # On a logarithmic scale, because a variance that came out low by chance also has a low estimated error.
    clear = statistics.sigmas(math.log(ratio), relative_error, variance.freedom) > statistics.ALARM_SIGMAS
    wrong = clear and abs(ratio - 1) > request.rtol
    text = (
        f"{column} fluctuates by {with_unit(math.sqrt(variance.mean), series.unit)}, {ratio:.2f} times what the "
        f"canonical ensemble implies for {request.degrees_of_freedom:g} degrees of freedom"
    )
    advice = (
        "Berendsen and rescaling thermostats damp fluctuations; use stochastic rescaling or Langevin dynamics."
        if ratio < 1
        else "Look for a ringing thermostat, or for atoms that are frozen or constrained but still counted."
    )
    finding = Finding(
        kind="fluctuation",
        status="warn" if wrong else "pass",
        column=column,
        summary=text + (". Means may stand, but heat capacities and free energies do not." if wrong else "."),
        advice=advice if wrong else None,
        size=abs(ratio - 1),
    )
    return Outcome(
        title=_TITLE.format(column),
        values={
            "sd": math.sqrt(variance.mean),
            "canonical_sd": canonical,
            "ratio": ratio,
            "ratio_error": ratio * relative_error,
            "canonical": not wrong,
            "second_half_row": int(series.rows[len(series.rows) // 2]),
            "expected": {"degrees_of_freedom": request.degrees_of_freedom},
        },
        quantities=dict.fromkeys(("sd", "canonical_sd"), Quantity(unit=series.unit))
        | {"ratio": Quantity(error="ratio_error")},
        used=(series.used(start * stride),),
        findings=(finding,),
        procedure=(
            "The standard deviation of the temperature was compared with its canonical value, the mean times the "
            "square root of two over the number of degrees of freedom (Merz and Shirts 2018)."
        ),
        references=(
            "P. T. Merz and M. R. Shirts, Testing for physical validity in molecular simulations, "
            "PLoS ONE 13, e0202764 (2018).",
        ),
    )


def _insufficient(column: str, reason: str) -> Outcome:
    # No finding: the check of the column's mean already says that it drifts or is too short.
    error = f"The fluctuations of {column} cannot be judged: {reason}."
    return Outcome(title=_TITLE.format(column), status="insufficient", error=error)


FLUCTUATION = Method(
    "fluctuation",
    "Checks that a thermostatted temperature or kinetic energy fluctuates as much as the canonical ensemble implies.",
    Fluctuation,
    run,
)
