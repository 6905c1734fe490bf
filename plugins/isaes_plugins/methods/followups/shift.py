"""Do the averages differ before and after something went wrong?"""

import math
from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from isaes.sdk.analysis import Finding, Outcome, Quantity
from isaes.sdk.dataset import Table
from isaes.sdk.errors import BadInput
from isaes.sdk.figure import Figure, Series
from isaes.sdk.method import Method, Subject
from isaes.sdk.numbers import format_measurement
from isaes.sdk.record import Json, Record
from isaes_plugins.methods.followups.shared import DOUBT_SIGMAS, between, noise, too_little
from isaes_plugins.methods.series import Samples, curve, samples, time_weighted
from isaes_plugins.methods.statistics import ALARM_SIGMAS, MIN_ROWS, Average, is_constant, sigmas

PROCEDURE = (
    "Means of the earlier and later parts of a series were compared, with standard errors from the autocorrelation of "
    "each part about its own fitted line."
)


class Parameters(Record):
    columns: tuple[str, ...] = Field(min_length=1, max_length=12)
    first_row: int = Field(0, ge=0, description="Rows before this are left out.")
    split_row: int | None = Field(None, ge=1, description="The first row of the later part; by default the middle.")
    resume_row: int | None = Field(None, ge=1, description="Leave out a transition from split_row up to this row.")
    stop_row: int | None = Field(None, gt=0, description="Leave out this row and all later ones.")


@dataclass(frozen=True)
class Comparison:
    before: Samples
    after: Samples
    scatter_before: Average
    scatter_after: Average

    @property
    def shift(self) -> float:
        return float(self.after.y.mean() - self.before.y.mean())

    @property
    def error(self) -> float:
        return math.hypot(self.scatter_before.standard_error, self.scatter_after.standard_error)

    @property
    def sigmas(self) -> float:
        return sigmas(self.shift, self.error, min(self.scatter_before.freedom, self.scatter_after.freedom))

    @property
    def result(self) -> Literal["moved", "unmoved", "unresolved"]:
        if self.sigmas >= ALARM_SIGMAS:
            return "moved"
        short = self.scatter_before.too_short or self.scatter_after.too_short
        return "unresolved" if short or self.sigmas >= DOUBT_SIGMAS else "unmoved"


def run(subject: Subject, given: Parameters) -> Outcome:
    table = subject.table
    title = f"Earlier against later means of {', '.join(given.columns)}"
    stop = min(given.stop_row or table.dataset.rows, table.dataset.rows)
    split = given.split_row or (given.first_row + stop) // 2
    if given.split_row is not None and not given.first_row < split < stop:
        raise BadInput(f"split_row must lie between first_row ({given.first_row}) and the end ({stop}).")
    resume = given.resume_row or split
    if given.resume_row is not None and not split <= resume < stop:
        raise BadInput(f"resume_row must lie between split_row ({split}) and the end ({stop}).")
    tried = [_compare(table, column, given.first_row, split, resume, stop) for column in dict.fromkeys(given.columns)]
    found = [each for each in tried if each is not None]
    if not found:
        return too_little(METHOD.name, title, None, f"each part needs {MIN_ROWS} finite rows of a column that varies")
    return Outcome(
        title=title,
        values={
            "columns": [_values(each) for each in found],
            "expected": {"first_row": given.first_row, "split_row": split, "resume_row": resume},
        },
        quantities={
            path: quantity
            for index, each in enumerate(found)
            for path, quantity in _quantities(f"columns.{index}", each.before.unit).items()
        },
        used=tuple(part.used() for each in found for part in (each.before, each.after)),
        findings=tuple(map(_finding, found)),
        figures=(_figure(max(found, key=lambda each: each.sigmas)),),
        procedure=PROCEDURE,
    )


def _compare(table: Table, column: str, first_row: int, split: int, resume: int, stop: int) -> Comparison | None:
    whole = time_weighted(samples(table, column, first_row, stop))
    before, after = between(whole, first_row, split), between(whole, resume)
    if min(len(before.y), len(after.y)) < MIN_ROWS or is_constant(whole.y):
        return None
    return Comparison(before, after, noise(before), noise(after))


def _values(compared: Comparison) -> Json:
    before = float(compared.before.y.mean())
    values: Json = {
        "column": compared.before.column,
        "result": compared.result,
        "before": before,
        "before_error": compared.scatter_before.standard_error,
        "after": float(compared.after.y.mean()),
        "after_error": compared.scatter_after.standard_error,
        "shift": compared.shift,
        "shift_error": compared.error,
        "sigmas": round(compared.sigmas, 1),
    }
    # A percentage of a mean that is lost in its own fluctuations says nothing.
    if abs(before) > 3 * compared.scatter_before.sd:
        values["relative_shift"] = abs(compared.shift / before)
    return values


def _quantities(path: str, unit: str | None) -> dict[str, Quantity]:
    quantities = {f"{path}.relative_shift": Quantity(percent=True)}
    for name in ("before", "after", "shift"):
        quantities[f"{path}.{name}"] = Quantity(unit=unit, error=f"{path}.{name}_error")
        quantities[f"{path}.{name}_error"] = Quantity(unit=unit)
    return quantities


def _finding(compared: Comparison) -> Finding:
    column, shift = compared.before.column, format_measurement(compared.shift, compared.error, compared.before.unit)
    judgement = {"moved": "beyond chance", "unmoved": "within chance", "unresolved": "too uncertain to judge"}
    return Finding(
        kind=METHOD.name,
        status="warn" if compared.result == "moved" else "note",
        column=column,
        summary=f"Mean {column} changes by {shift} from the earlier part to the later, {judgement[compared.result]}.",
    )


def _figure(compared: Comparison) -> Figure:
    before, after = compared.before, compared.after
    parts = (("earlier", before, compared.scatter_before), ("later", after, compared.scatter_after))
    means = (
        Series(
            label=f"{name} mean",
            style="fit",
            x=(float(part.x[0]), float(part.x[-1])),
            y=(float(part.y.mean()),) * 2,
            error=(scatter.standard_error,) * 2,
        )
        for name, part, scatter in parts
    )
    whole = samples(before.table, before.column, int(before.rows[0]), int(after.rows[-1]) + 1)
    return Figure(
        title=f"{before.column}, earlier and later",
        caption="Bands are one standard error.",
        x=before.x_axis,
        y=before.y_axis,
        series=(curve(before.column, whole.x, whole.y), *means),
    )


METHOD = Method(
    "mean_shift",
    "Compares the means of columns before and after a row, to see whether a defect moved the estimates.",
    Parameters,
    run,
)
