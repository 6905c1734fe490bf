"""Does a mean depend on which rows were averaged?"""

import math
from dataclasses import dataclass

from pydantic import Field

from isaes.sdk.analysis import Finding, FindingStatus, Outcome, Quantity
from isaes.sdk.figure import Axis, Figure, Series
from isaes.sdk.method import Method, Subject
from isaes.sdk.numbers import format_measurement
from isaes.sdk.record import Record
from isaes_plugins.methods.followups.shared import DOUBT_SIGMAS, between, noise, too_little
from isaes_plugins.methods.series import Samples, samples, time_weighted, with_unit
from isaes_plugins.methods.statistics import ALARM_SIGMAS, MIN_ROWS, Average, average, is_constant, sigmas

WINDOWS = {
    "dropping the first tenth": (0.1, 1.0),
    "dropping the first quarter": (0.25, 1.0),
    "keeping the second half": (0.5, 1.0),
    "keeping the last quarter": (0.75, 1.0),
    "keeping the first half": (0.0, 0.5),
    "keeping the first quarter": (0.0, 0.25),
}
"""As fractions of the rows that the estimate uses."""

PROCEDURE = (
    "Means were recomputed with longer burn-ins and over halves and quarters of the window, and each shift was "
    "compared with the scatter expected of a sub-window, from the autocorrelation of its detrended later half."
)


class Parameters(Record):
    column: str
    first_row: int = Field(0, ge=0, description="The first row that the estimate uses.")
    stop_row: int | None = Field(None, gt=0, description="Leave out this row and all later ones.")


@dataclass(frozen=True)
class Window:
    name: str
    start: int
    stop: int
    average: Average
    shift: float
    sigmas: float


def run(subject: Subject, given: Parameters) -> Outcome:
    title = f"Sensitivity of mean {given.column} to the window"
    series = time_weighted(samples(subject.table, given.column, 0, given.stop_row))
    kept = between(series, given.first_row)
    if len(kept.y) < 4 * MIN_ROWS:
        return too_little(
            METHOD.name, title, given.column, f"it needs {4 * MIN_ROWS} finite rows and has {len(kept.y)}"
        )
    if is_constant(kept.y):
        return too_little(METHOD.name, title, given.column, "the column is constant")
    # Chance is measured on the later half, where what is left of a warm-up cannot pass for noise.
    whole, scatter = average(kept.y), noise(between(kept, int(kept.rows[len(kept.y) // 2])))
    windows = [_window(name, kept, whole, scatter) for name in WINDOWS]
    worst = max(windows, key=lambda window: window.sigmas)
    result = "sensitive" if worst.sigmas >= ALARM_SIGMAS else "doubtful" if worst.sigmas >= DOUBT_SIGMAS else "robust"
    if whole.too_short and result != "sensitive":
        reason = f"the window holds only about {whole.effective_samples:.0f} independent samples"
        return too_little(METHOD.name, title, given.column, reason)
    lowest, *_, highest = sorted((window.average for window in windows), key=lambda each: each.mean)
    with_burn_in = float(series.y.mean())
    plain, means = Quantity(unit=kept.unit), ("", "lowest.", "highest.", "windows.*.")
    return Outcome(
        title=title,
        values={
            "result": result,
            "mean": whole.mean,
            "standard_error": whole.standard_error,
            "effective_samples": round(whole.effective_samples),
            "lowest": {"mean": lowest.mean, "standard_error": lowest.standard_error},
            "highest": {"mean": highest.mean, "standard_error": highest.standard_error},
            "worst": {"window": worst.name, "shift": worst.shift, "sigmas": round(worst.sigmas, 1)},
            "burn_in": {
                "mean": with_burn_in,
                "bias": with_burn_in - whole.mean,
                "bias_in_errors": round(abs(with_burn_in - whole.mean) / whole.standard_error, 1),
            },
            "windows": [
                {"window": each.name, "mean": each.average.mean, "standard_error": each.average.standard_error}
                for each in windows
            ],
            "expected": {"first_row": given.first_row},
        },
        quantities={
            **{f"{path}mean": Quantity(unit=kept.unit, error=f"{path}standard_error") for path in means},
            **{f"{path}standard_error": plain for path in means},
            **dict.fromkeys(("worst.shift", "burn_in.mean", "burn_in.bias"), plain),
        },
        used=(series.used(),),
        findings=(_finding(kept, whole, worst, result),),
        figures=(_figure(title, kept, whole, windows),),
        procedure=PROCEDURE,
    )


def _window(name: str, kept: Samples, whole: Average, scatter: Average) -> Window:
    count = len(kept.y)
    start, stop = (round(count * fraction) for fraction in WINDOWS[name])
    part = average(kept.y[start:stop])
    # A part shares its rows with the whole, so their means differ by less than independent ones would.
    by_chance = scatter.sd * math.sqrt(scatter.inefficiency * (1 / (stop - start) - 1 / count))
    shift = part.mean - whole.mean
    return Window(name, start, stop, part, shift, sigmas(shift, by_chance, scatter.freedom))


def _finding(kept: Samples, whole: Average, worst: Window, result: str) -> Finding:
    statuses: dict[str, FindingStatus] = {"robust": "pass", "doubtful": "note", "sensitive": "warn"}
    judgement = {"robust": "as chance allows", "doubtful": "at the edge of chance", "sensitive": "beyond chance"}
    shift = with_unit(worst.shift, kept.unit)
    return Finding(
        kind=METHOD.name,
        status=statuses[result],
        column=kept.column,
        summary=f"Mean {kept.column} is {format_measurement(whole.mean, whole.standard_error, kept.unit)}; "
        f"{worst.name} of the window moves it by {shift}, {judgement[result]}.",
        advice=None if result == "robust" else "Run for longer before quoting this mean.",
    )


def _figure(title: str, kept: Samples, whole: Average, windows: list[Window]) -> Figure:
    ends = float(kept.x[0]), float(kept.x[-1])
    return Figure(
        title=title,
        caption="Means of shorter windows, each drawn at its centre. Bars and band are one standard error.",
        x=kept.x_axis,
        y=Axis(label=f"mean {kept.column}", unit=kept.unit),
        series=(
            Series(
                label="whole window", style="reference", x=ends, y=(whole.mean,) * 2, error=(whole.standard_error,) * 2
            ),
            Series(
                label="shorter windows",
                style="points",
                x=tuple(float(kept.x[each.start] + kept.x[each.stop - 1]) / 2 for each in windows),
                y=tuple(each.average.mean for each in windows),
                error=tuple(each.average.standard_error for each in windows),
            ),
        ),
    )


METHOD = Method(
    "window_sensitivity",
    "Tries to break a column's mean with longer burn-ins and shorter windows, and measures what the burn-in removed.",
    Parameters,
    run,
)
