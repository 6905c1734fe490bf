"""Draws a saved view as the figures of a report."""

from collections.abc import Callable

import numpy as np

from isaes.presentation.columns import as_numbers, read_table
from isaes.presentation.views import dataset_of, figure_of
from isaes.sdk.dataset import Array, Table
from isaes.sdk.examination import Examination
from isaes.sdk.figure import Axis, Figure, Series
from isaes.sdk.revision import Plot, Scale, ViewState

MAX_POINTS = 2000
GRID = (90, 60)


def draw_view(state: ViewState, examination: Examination, parquet: Callable[[str], bytes]) -> tuple[Figure, ...]:
    """Blocks. `parquet` gives a dataset's bytes by its name."""

    def drawn(plot: Plot) -> Figure:
        if plot.analysis:
            return _zoomed(figure_of(examination, plot.analysis, plot.figure), plot)
        dataset = dataset_of(examination, plot.dataset or "")
        table = read_table(dataset, parquet(dataset.name), list(filter(None, [plot.x, plot.y])))
        return _of_columns(table, plot, state.selection.get(dataset.name, ()))

    return tuple(map(drawn, state.plots))


def _of_columns(table: Table, plot: Plot, selection: tuple[int, ...]) -> Figure:
    (x, x_axis), (y, y_axis) = _column(table, plot.x, plot.x_axis), _column(table, plot.y, plot.y_axis)
    inside = _within(x, plot.x_axis) & _within(y, plot.y_axis)
    rows, chosen = np.flatnonzero(inside), np.array(selection, dtype=np.int64)
    chosen = chosen[inside[chosen]]
    across, up = _scaled(x, plot.x_axis), _scaled(y, plot.y_axis)
    kept = _extremes(rows, y) if plot.style == "line" else _spread(rows, across, up)
    series = [Series(label=y_axis.label, style=plot.style, x=x[kept].tolist(), y=y[kept].tolist())] if len(kept) else []
    if len(marked := _spread(chosen, across, up)):
        series.append(Series(label="selected", style="points", x=x[marked].tolist(), y=y[marked].tolist()))
    caption = f"{len(rows):,} of the {len(x):,} observations of {table.dataset.name} lie in the view{_ranges(plot)}."
    if selection:
        caption += f" So do {len(chosen):,} of the {len(selection):,} selected."
    if len(kept) < len(rows):
        caption += " Where they crowd, only some are drawn."
    title = f"{y_axis.label} against {x_axis.label}"
    return Figure(title=title, caption=caption, x=x_axis, y=y_axis, series=tuple(series))


def _column(table: Table, name: str | None, scale: Scale) -> tuple[Array, Axis]:
    if not name:
        return np.arange(table.dataset.rows, dtype=np.float64), Axis(label="observation", log=scale.log)
    values, labels = as_numbers(table[name])
    label = name if labels is None else f"{name} (place in sorted order)"
    return values.astype(np.float64), Axis(label=label, unit=table.unit(name), log=scale.log)


def _zoomed(figure: Figure, plot: Plot) -> Figure:
    if plot.x_axis == plot.y_axis == Scale():
        return figure

    def cut(series: Series) -> Series:
        x, y = np.array(series.x, dtype=np.float64), np.array(series.y, dtype=np.float64)
        kept = np.flatnonzero(_within(x, plot.x_axis) & _within(y, plot.y_axis))
        parts = {"x": series.x, "y": series.y, "error": series.error}
        return series.model_copy(update={name: each and tuple(each[n] for n in kept) for name, each in parts.items()})

    low, high = plot.x_axis.range or (-np.inf, np.inf)
    regions = [
        each.model_copy(update={"start": max(each.start, low), "end": min(each.end, high)}) for each in figure.regions
    ]
    return Figure(
        title=figure.title,
        caption=f"{figure.caption} From {plot.analysis}{_ranges(plot)}.".strip(),
        x=figure.x.model_copy(update={"log": plot.x_axis.log}),
        y=figure.y.model_copy(update={"log": plot.y_axis.log}),
        series=tuple(each for each in map(cut, figure.series) if each.x),
        regions=tuple(each for each in regions if each.start < each.end and (each.start > 0 or not plot.x_axis.log)),
    )


def _ranges(plot: Plot) -> str:
    scales = {"x": plot.x_axis.range, "y": plot.y_axis.range}
    return "".join(f", {name} from {each[0]:.6g} to {each[1]:.6g}" for name, each in scales.items() if each)


def _within(values: Array, scale: Scale) -> Array:
    low, high = scale.range or (-np.inf, np.inf)
    inside: Array = np.isfinite(values) & (values >= low) & (values <= high) & ((values > 0) | (not scale.log))
    return inside


def _scaled(values: Array, scale: Scale) -> Array:
    with np.errstate(all="ignore"):
        return np.log(values) if scale.log else values


def _extremes(rows: Array, y: Array) -> Array:
    """The lowest and highest of each stretch of a line, so that no spike is lost."""
    if len(rows) <= MAX_POINTS:
        return rows
    stretches = np.array_split(rows, MAX_POINTS // 2)
    return np.unique(
        [rows[0], rows[-1], *(each[at] for each in stretches for at in (y[each].argmin(), y[each].argmax()))]
    )


def _spread(rows: Array, x: Array, y: Array) -> Array:
    """One point of each occupied cell of a grid, so that no outlier is lost."""
    if len(rows) <= MAX_POINTS:
        return rows
    cells = np.zeros(len(rows), dtype=np.int64)
    for values, count in zip((x[rows] / 2, y[rows] / 2), GRID, strict=True):  # Halved, so that a span cannot overflow.
        cells = cells * (count + 1) + ((values - values.min()) / (np.ptp(values) or 1) * count).astype(np.int64)
    return rows[np.sort(np.unique(cells, return_index=True)[1])]
