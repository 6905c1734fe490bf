"""Draws a figure as SVG in the one house style, cheaply: fixed margins, no pyplot and no mathtext."""

import io
import math
import re
import threading
import warnings
from typing import Any
from xml.etree import ElementTree

import matplotlib
import numpy as np
from matplotlib import ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis as PlotAxis
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure as Canvas
from numpy.typing import NDArray

from isaes.sdk.figure import Axis, Figure, Points, Series

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
"""Okabe and Ito's palette, which people with any common colour blindness can tell apart."""
INK, GRID, SHADE = "#30363d", "#e3e6ea", "#8a929c"
MAX_POINTS = 1200
MAX_LEGEND = 9
CACHED = 128

_STYLE: Any = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 10.5,
    **dict.fromkeys(["text.color", "axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color"], INK),
    **dict.fromkeys(["axes.spines.top", "axes.spines.right", "legend.frameon"], False),
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.xmargin": 0.02,
    "axes.formatter.limits": (-4, 6),
    "axes.formatter.offset_threshold": 6,
    "grid.color": GRID,
    "grid.linewidth": 0.6,
}
_RAISE = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_COORDINATE = re.compile(r"(\.\d\d)\d+")
_drawn: dict[str, str] = {}
_lock = threading.Lock()
"""matplotlib's settings are global."""


def draw_svg(figure: Figure) -> str:
    """An `<svg>` element with no style sheet, so a page can recolour it. Each figure is drawn once in a process."""
    digest = figure.digest()
    with _lock:
        if digest not in _drawn:
            if len(_drawn) >= CACHED:
                del _drawn[next(iter(_drawn))]
            _drawn[digest] = _for_embedding(_draw(figure, digest), figure, f"f{digest[:8]}-")
        return _drawn[digest]


def _draw(figure: Figure, salt: str) -> str:
    with (
        matplotlib.rc_context(_defaults() | _STYLE | {"svg.hashsalt": salt}),
        warnings.catch_warnings(),
        np.errstate(all="ignore"),
    ):
        # The viewer's fonts draw the text, so glyphs that matplotlib lacks do not matter.
        warnings.simplefilter("ignore", UserWarning)
        canvas = Canvas(figsize=(6.6, 3.4))
        axes = canvas.add_subplot()
        entries = _plot(axes, figure)
        longest = max(map(len, entries), default=0)
        columns = 4 if longest <= 12 else 3 if longest <= 18 else 2
        rows = math.ceil(len(entries) / columns)
        canvas.subplots_adjust(left=0.15, right=0.97, bottom=0.165, top=0.92 - 0.065 * rows)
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
        output = io.StringIO()
        canvas.patch.set_visible(False)
        axes.patch.set_visible(False)
        metadata = dict.fromkeys(["Date", "Creator", "Format", "Type"])
        FigureCanvasSVG(canvas).print_svg(output, metadata=metadata)  # type: ignore[no-untyped-call]
        return output.getvalue()


def _defaults() -> Any:
    """Undo a user's own settings, which would change the bytes. `rcdefaults` would load every style sheet to do it."""
    current, defaults = matplotlib.rcParams, matplotlib.rcParamsDefault
    return {name: defaults[name] for name in defaults if name != "backend" and current[name] != defaults[name]}


def _plot(axes: Axes, figure: Figure) -> dict[str, Artist]:
    """Draw the data, and return the legend's entries."""
    # An axis with nothing positive on it cannot be logarithmic.
    log_x = figure.x.log and any(x and x > 0 for series in figure.series for x in series.x)
    log_y = figure.y.log and any(y and y > 0 for series in figure.series for y in series.y)
    if log_x:
        axes.set_xscale("log", nonpositive="mask")
    if log_y:
        axes.set_yscale("log", nonpositive="mask")
    entries: dict[str, Artist] = {}
    for index, series in enumerate(figure.series):
        entries.setdefault(_label(series.label, 34), _series(axes, series, COLOURS[index % len(COLOURS)]))
    for region in figure.regions:
        span = axes.axvspan(region.start, region.end, color=SHADE, alpha=0.25, linewidth=0, zorder=0.8)
        entries.setdefault(_label(region.label, 34), span)
    _axis(axes.xaxis, figure.x, log_x, 64)
    _axis(axes.yaxis, figure.y, log_y, 36)
    # Fixed places spare matplotlib from measuring every tick label.
    axes.xaxis.set_label_coords(0.5, -0.15)
    widest = max(map(len, axes.yaxis.get_major_formatter().format_ticks(list(axes.get_yticks()))), default=0)
    axes.yaxis.set_label_coords(max(-0.15, -0.04 - 0.016 * widest), 0.5)
    axes.set_title("", y=1)
    return dict([entry for entry in entries.items() if entry[0]][:MAX_LEGEND])


def _series(axes: Axes, series: Series, colour: str) -> Artist:
    x, y = _array(series.x), _array(series.y)
    keep = _extremes(y)
    x, y, error = x[keep], y[keep], None if series.error is None else _array(series.error)[keep]
    if series.style == "points":
        if error is not None:
            axes.vlines(x, y - error, y + error, color=colour, linewidth=1)
        return axes.plot(x, y, "o", color=colour, markersize=5 if len(x) < 60 else 2, zorder=3)[0]
    if series.style == "reference":
        colour = INK
    if error is not None:
        axes.fill_between(x, y - error, y + error, color=colour, alpha=0.25, linewidth=0, zorder=2.1)
    thin = 1.2 if len(x) < 300 else 0.7
    width, dashes = {"line": (thin, "-"), "fit": (1.8, "-"), "reference": (1.1, "--")}[series.style]
    marker = "o" if np.isfinite(y).sum() == 1 else ""
    return axes.plot(x, y, color=colour, linewidth=width, linestyle=dashes, marker=marker)[0]


def _array(points: Points) -> NDArray[np.float64]:
    """Missing points become gaps. A diverged run can reach sizes at which the axis's own arithmetic overflows."""
    return np.clip(np.array(points, dtype=np.float64), -1e150, 1e150)


def _extremes(y: NDArray[np.float64]) -> NDArray[np.intp]:
    """Indices that thin a long series and keep the highest and lowest point of each stretch."""
    if len(y) <= MAX_POINTS:
        return np.arange(len(y))
    stretches = np.array_split(np.arange(len(y)), MAX_POINTS // 2)
    low, high = np.where(np.isnan(y), np.inf, y), np.where(np.isnan(y), -np.inf, y)
    picked = [each[index] for each in stretches for index in (low[each].argmin(), high[each].argmax())]
    return np.unique(np.array([0, *picked, len(y) - 1], dtype=np.intp))


def _axis(drawn: PlotAxis, axis: Axis, log: bool, width: int) -> None:
    drawn.set_label_text(_label(axis.label, width) + (f" ({_label(axis.unit, 20)})" if axis.unit else ""))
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


def _label(text: str, width: int) -> str:
    """One printable line; XML cannot hold control characters."""
    text = "".join(character if character.isprintable() else " " for character in text)
    return text if len(text) <= width else text[: width - 1] + "…"


def _for_embedding(svg: str, figure: Figure, prefix: str) -> str:
    """Turn styles into attributes, which a strict content policy allows, and make ids unique to the figure."""
    root = ElementTree.fromstring(svg)
    for element in list(root.iter()):
        element.tag = element.tag.rpartition("}")[2]
        element[:] = [child for child in element if not child.tag.endswith("style")]
        element.tail = None
        attributes = {name.rpartition("}")[2]: value for name, value in element.items()}
        for rule in filter(None, attributes.pop("style", "").split(";")):
            name, _, value = rule.partition(":")
            attributes[name.strip()] = value.strip()
        attributes.pop("font-family", None)
        if element.tag == "g":
            attributes.pop("id", None)
        if "id" in attributes:
            attributes["id"] = prefix + attributes["id"]
        for name in {"href", "clip-path"} & attributes.keys():
            attributes[name] = attributes[name].replace("#", f"#{prefix}")
        if "d" in attributes:
            attributes["d"] = _COORDINATE.sub(r"\1", " ".join(attributes["d"].split()))
        element.attrib = attributes
    root.attrib = {
        "xmlns": "http://www.w3.org/2000/svg",
        "viewBox": root.attrib["viewBox"],
        "role": "img",
        "aria-label": _label(figure.title, 200),
        "font-family": "system-ui, sans-serif",
        "stroke-linejoin": "round",
    }
    return ElementTree.tostring(root, encoding="unicode")
