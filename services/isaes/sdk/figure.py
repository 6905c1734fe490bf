"""A figure is data and a description; one renderer draws them all."""

from typing import Literal

from isaes.sdk.record import Record

Points = tuple[float | None, ...]


class Axis(Record):
    label: str
    unit: str | None = None
    log: bool = False


class Series(Record):
    label: str
    style: Literal["line", "points", "fit", "reference"] = "line"
    x: Points
    y: Points
    error: Points | None = None
    """Half-widths in y: bars on points, a band around anything else."""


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
    series: tuple[Series, ...]
    regions: tuple[Region, ...] = ()
