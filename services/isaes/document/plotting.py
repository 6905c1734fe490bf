"""Lays a figure out in the one house style, cheaply: fixed margins, no pyplot and no mathtext."""

import math
import unicodedata

import numpy as np
from matplotlib import colors, ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis as PlotAxis
from matplotlib.figure import Figure as Canvas
from numpy.typing import NDArray

from isaes.sdk.figure import Axis, Figure, HeatMap, Points, Series

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
"""Okabe and Ito's palette, which people with any common colour blindness can tell apart."""
INK, GRID, SHADE = "#30363d", "#e3e6ea", "#8a929c"
MAX_POINTS = 1200
MAX_LEGEND = 9
MAX_CELLS = 160
"""Along each side of a heat map."""
MARKERS = "osD^v"
LEGEND_WIDTH = 74
"""In Latin characters."""

_RAISE = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def lay_out(figure: Figure) -> Canvas:
    canvas = Canvas(figsize=(6.6, 3.4))
    axes = canvas.add_subplot()
    entries = _plot(axes, figure)
    longest = max(map(_width, entries), default=0)
    columns = max(1, min(4, LEGEND_WIDTH // (longest + 6)))
    top = 0.92 - 0.065 * math.ceil(len(entries) / columns)
    canvas.subplots_adjust(left=0.15, right=0.81 if figure.heat_map else 0.97, bottom=0.165, top=top)
    if figure.heat_map:
        _heat_map(axes, canvas.add_axes((0.83, 0.165, 0.02, top - 0.165)), figure.heat_map)
    canvas.legend(
        list(entries.values()),
        list(entries),
        loc="upper left",
        bbox_to_anchor=(0.135, 1.01),
        ncols=columns,
        fontsize=10,
        labelspacing=0.3,
        handlelength=1.6,
        columnspacing=1.4,
    )
    _axis(axes.xaxis, figure.x, 70)
    _axis(axes.yaxis, figure.y, 36)
    # Fixed places spare matplotlib from measuring every tick label.
    axes.xaxis.set_label_coords(0.5, -0.115 / (top - 0.165))
    widest = max(map(len, axes.yaxis.get_major_formatter().format_ticks(list(axes.get_yticks()))), default=0)
    axes.yaxis.set_label_coords(max(-0.15, -0.04 - 0.016 * widest), 0.5)
    axes.set_title("", y=1)
    canvas.patch.set_visible(False)
    axes.patch.set_visible(False)
    return canvas


def _plot(axes: Axes, figure: Figure) -> dict[str, Artist]:
    """Draw the series and regions, and return the legend's entries."""
    plotted: list[Series | HeatMap] = [*figure.series, *filter(None, [figure.heat_map])]
    # An axis with nothing positive on it cannot be logarithmic.
    if figure.x.log and any(x and x > 0 for each in plotted for x in each.x):
        axes.set_xscale("log", nonpositive="mask")
    if figure.y.log and any(y and y > 0 for each in plotted for y in each.y):
        axes.set_yscale("log", nonpositive="clip" if figure.is_histogram else "mask")
    width = 60 if len(figure.series) + len(figure.regions) <= 3 else 31
    entries: dict[str, Artist] = {}
    for index, series in enumerate(figure.series):
        entries.setdefault(one_line(series.label, width), _series(axes, series, index))
    for region in figure.regions:
        span = axes.axvspan(region.start, region.end, color=SHADE, alpha=0.25, linewidth=0, zorder=1.1)
        entries.setdefault(one_line(region.label, width), span)
    return dict([entry for entry in entries.items() if entry[0]][:MAX_LEGEND])


def _series(axes: Axes, series: Series, index: int) -> Artist:
    colour = INK if series.style == "reference" else COLOURS[index % len(COLOURS)]
    x, y = _array(series.x), _array(series.y)
    if series.style == "histogram":
        return axes.stairs(y, x, fill=True, color=colour, alpha=0.65, linewidth=0)
    keep = extremes(y)
    x, y, error = x[keep], y[keep], None if series.error is None else _array(series.error)[keep]
    if series.style == "points":
        if error is not None:
            axes.vlines(x, y - error, y + error, color=colour, linewidth=1)
        shape = MARKERS[index % len(MARKERS)]
        return axes.plot(x, y, shape, color=colour, markersize=5 if len(x) < 60 else 2, zorder=3)[0]
    if error is not None:
        axes.fill_between(x, y - error, y + error, color=colour, alpha=0.18, linewidth=0, zorder=2.1)
    thin = (1.4 if _is_smooth(y) else 0.7, "-" if index < len(COLOURS) else ":")
    width, dashes = {"line": thin, "fit": (1.8, "-"), "reference": (1.1, "--")}[series.style]
    marker = "o" if np.isfinite(y).sum() == 1 else ""
    return axes.plot(x, y, color=colour, linewidth=width, linestyle=dashes, marker=marker)[0]


def _is_smooth(y: NDArray[np.float64]) -> bool:
    """A line that crosses its own range many times needs a fine pen."""
    finite = y[np.isfinite(y)]
    return len(finite) < 300 or bool(np.abs(np.diff(finite)).sum() <= 5 * np.ptp(finite))


def _heat_map(axes: Axes, scale: Axes, heat_map: HeatMap) -> None:
    x, y, cells = _array(heat_map.x), _array(heat_map.y), np.array([_array(row) for row in heat_map.rows])
    log = heat_map.value.log and bool((cells > 0).any())
    if log:
        cells[cells <= 0] = np.nan
    norm = colors.LogNorm() if log else colors.Normalize()
    norm.autoscale(np.ma.masked_invalid(cells))
    y, cells = _coarser(y, cells)
    x, across = _coarser(x, cells.T)
    axes.grid(False)
    mesh = axes.pcolormesh(x, y, across.T, shading="nearest", cmap="viridis", norm=norm, rasterized=True)
    axes.figure.colorbar(mesh, cax=scale).outline.set_visible(False)
    _axis(scale.yaxis, heat_map.value, 36)


def _coarser(places: NDArray[np.float64], rows: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Merge neighbouring rows. The cell furthest from the median speaks for the others, so a hot spot stays."""
    if len(rows) <= MAX_CELLS:
        return places, rows
    distance = np.nan_to_num(np.abs(rows - np.nanmedian(rows)), nan=-1)
    groups, columns = np.array_split(np.arange(len(rows)), MAX_CELLS), np.arange(rows.shape[1])
    merged = [rows[group[distance[group].argmax(axis=0)], columns] for group in groups]
    return np.array([places[group].mean() for group in groups]), np.array(merged)


def _array(points: Points) -> NDArray[np.float64]:
    """Missing points become gaps. A diverged run can reach sizes at which the axis's own arithmetic overflows."""
    return np.clip(np.array(points, dtype=np.float64), -1e150, 1e150)


def extremes(y: NDArray[np.float64]) -> NDArray[np.intp]:
    """Indices that thin a long series and keep the highest and lowest point of each stretch."""
    if len(y) <= MAX_POINTS:
        return np.arange(len(y))
    stretches = np.array_split(np.arange(len(y)), MAX_POINTS // 2)
    low, high = np.where(np.isnan(y), np.inf, y), np.where(np.isnan(y), -np.inf, y)
    picked = [each[index] for each in stretches for index in (low[each].argmin(), high[each].argmax())]
    return np.unique(np.array([0, *picked, len(y) - 1], dtype=np.intp))


def _axis(drawn: PlotAxis, axis: Axis, width: int) -> None:
    log = drawn.get_scale() == "log"
    unit = f" ({one_line(axis.unit, 20)})" if axis.unit else ""
    drawn.set_label_text(one_line(axis.label, width - _width(unit) // 2) + unit)
    drawn.set_minor_locator(ticker.NullLocator())
    low, high = drawn.get_data_interval()
    decades = high > 100 * low
    if log and high > 4 * low:
        drawn.set_major_locator(ticker.LogLocator(subs=(1,) if decades else (1, 2, 5), numticks=7))
    else:
        drawn.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    if log:
        drawn.set_major_formatter(ticker.FuncFormatter(_power_of_ten if decades or not 1e-4 < low < 1e4 else _decimal))


def _decimal(value: float, _position: int) -> str:
    return f"{value:g}"


def _power_of_ten(value: float, _position: int) -> str:
    if not math.isfinite(value):
        return ""
    mantissa, _, power = f"{value:.3e}".partition("e")
    return f"{float(mantissa):g}×".removeprefix("1×") + "10" + str(int(power)).translate(_RAISE)


def one_line(text: str, width: int) -> str:
    """Printable, since XML cannot hold control characters, and no wider than so many Latin characters."""
    text = "".join(character if character.isprintable() else " " for character in text[: width + 1])
    if _width(text) <= width:
        return text
    while _width(text) >= width:
        text = text[:-1]
    return text + "…"


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)
