"""A figure is data and a description; one renderer draws them all."""

from itertools import pairwise
from typing import Literal, Self

from pydantic import model_validator

from isaes.sdk.record import Record

Points = tuple[float | None, ...]


class Axis(Record):
    label: str
    unit: str | None = None
    log: bool = False


class Series(Record):
    label: str
    style: Literal["line", "points", "fit", "reference", "histogram"] = "line"
    x: Points
    """For a histogram, the edges of its bins: one more than `y`."""
    y: Points
    error: Points | None = None
    """Half-widths in y: bars on points, a band around anything else."""

    @model_validator(mode="after")
    def _whole_bins(self) -> Self:
        if self.style == "histogram" and not (self.y and len(self.x) == len(self.y) + 1 and _rising(self.x)):
            raise ValueError("a histogram's x must be the rising edges of its bins, one more than y")
        return self


class HeatMap(Record):
    value: Axis
    x: tuple[float, ...]
    y: tuple[float, ...]
    """With `x`, the centres of the cells."""
    rows: tuple[Points, ...]
    """One for each y, with a value for each x."""

    @model_validator(mode="after")
    def _whole_grid(self) -> Self:
        if not (self.x and self.y and _rising(self.x) and _rising(self.y)):
            raise ValueError("a heat map's x and y must be the rising centres of its cells")
        if len(self.rows) != len(self.y) or any(len(row) != len(self.x) for row in self.rows):
            raise ValueError(f"a heat map needs {len(self.y)} rows, one for each y, of {len(self.x)} values each")
        return self


class Region(Record):
    """A shaded range of x, such as a discarded warm-up."""

    label: str
    start: float
    end: float


class Figure(Record):
    title: str
    caption: str = ""
    x: Axis
    y: Axis
    series: tuple[Series, ...] = ()
    regions: tuple[Region, ...] = ()
    heat_map: HeatMap | None = None
    """Drawn beneath any series."""

    @property
    def is_histogram(self) -> bool:
        return any(series.style == "histogram" for series in self.series)

    def labels(self) -> list[str]:
        """All the text that is drawn."""
        axes = [self.x, self.y, *([self.heat_map.value] if self.heat_map else [])]
        named = [each.label for each in self.series] + [each.label for each in self.regions]
        return [*named, *(f"{axis.label} {axis.unit or ''}" for axis in axes)]


def _rising(places: Points) -> bool:
    return all(first is not None and second is not None and first < second for first, second in pairwise(places))
