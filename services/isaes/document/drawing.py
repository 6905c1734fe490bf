"""A figure's files: SVG, PNG and its exact data. It is laid out once, and each file is made when first asked for."""

import csv
import io
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from itertools import pairwise, repeat
from typing import Any
from xml.etree import ElementTree

import matplotlib
import numpy as np
from matplotlib.backends.backend_svg import FigureCanvasSVG

from isaes.document.plotting import GRID, INK, lay_out, one_line
from isaes.sdk.caches import remembered
from isaes.sdk.figure import Axis, Figure

CACHED = 48
PNG_DPI = 150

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
_COORDINATE = re.compile(r"(\.\d\d)\d+")
_CJK = re.compile("[\u2e80-\ud7af\uf900-\uffef]")
_lock = threading.RLock()
"""matplotlib's settings are global."""


def draw(figure: Figure) -> "Drawing":
    with _lock:
        return _remembered(figure)


class Drawing:
    def __init__(self, figure: Figure) -> None:
        self._figure = figure
        self._digest = figure.digest()
        self._png = b""
        self._fonts = ["DejaVu Sans", *([_cjk_font()] if _CJK.search(" ".join(figure.labels())) else [])]
        with self._house_style():
            self._canvas = lay_out(figure)
            # First, always: a drawing leaves traces on the canvas, which would change the next one's bytes.
            output = io.StringIO()
            metadata = dict.fromkeys(["Date", "Creator", "Format", "Type"])
            self._canvas.dpi = 72
            FigureCanvasSVG(self._canvas).print_svg(output, metadata=metadata)  # type: ignore[no-untyped-call]
        self.svg = _for_embedding(output.getvalue(), figure, f"f{self._digest[:8]}-")
        """A whole file, and also an element for a page. Its text is text, and it has no style sheet."""

    @property
    def png(self) -> bytes:
        # Not a cached_property, whose lock on Python 3.11 would keep figures from being compressed side by side.
        self._png = self._png or self._rasterise()
        return self._png

    def _rasterise(self) -> bytes:
        from matplotlib.backends.backend_agg import FigureCanvasAgg
        from PIL import Image

        with self._house_style():
            self._canvas.dpi = PNG_DPI
            self._canvas.patch.set_visible(True)
            pixels, size = FigureCanvasAgg(self._canvas).print_to_buffer()  # type: ignore[no-untyped-call]
        output = io.BytesIO()
        Image.frombytes("RGBA", size, pixels).convert("RGB").save(output, "PNG", compress_level=1, dpi=(PNG_DPI,) * 2)
        return output.getvalue()

    @cached_property
    def csv(self) -> bytes:
        """Every point of the figure's record, unthinned, in digits that read back to the same number."""
        output = io.StringIO()
        csv.writer(output, lineterminator="\r\n").writerows(_rows(self._figure))
        return output.getvalue().encode("utf-8-sig")

    @contextmanager
    def _house_style(self) -> Iterator[None]:
        own = {"svg.hashsalt": self._digest, "font.family": self._fonts}
        with (
            _lock,
            matplotlib.rc_context(_defaults() | _STYLE | own),
            warnings.catch_warnings(action="ignore"),
            np.errstate(all="ignore"),
        ):
            yield


_remembered = remembered(CACHED)(Drawing)


@cache
def _cjk_font() -> str:
    from matplotlib import font_manager
    from noto_cjk_sans_jp_regular import FONT_PATH  # type: ignore[import-untyped, unused-ignore]

    font_manager.fontManager.addfont(str(FONT_PATH))
    return "Noto Sans CJK JP"


def _defaults() -> Any:
    """Undo a user's own settings, which would change the bytes. `rcdefaults` would load every style sheet to do it."""
    current, defaults = matplotlib.rcParams, matplotlib.rcParamsDefault
    return {name: defaults[name] for name in defaults if name != "backend" and current[name] != defaults[name]}


def _rows(figure: Figure) -> Iterator[tuple[str | float | None, ...]]:
    """One row a point. `to` ends a bin or a shaded range, and the last column is a heat map's value."""
    heat_map = figure.heat_map
    heading = ("series", "style", _heading(figure.x), _heading(figure.y), "error", "to")
    padding = (None,) if heat_map else ()
    yield (*heading, _heading(heat_map.value)) if heat_map else heading
    for series in figure.series:
        name = (_cell(series.label), series.style)
        if series.style == "histogram":
            for (start, end), count in zip(pairwise(series.x), series.y, strict=True):
                yield (*name, start, count, None, end, *padding)
        else:
            for point in zip(series.x, series.y, series.error or repeat(None), strict=False):
                yield (*name, *point, None, *padding)
    for region in figure.regions:
        yield (_cell(region.label), "region", region.start, None, None, region.end, *padding)
    if heat_map:
        for y, row in zip(heat_map.y, heat_map.rows, strict=True):
            for x, value in zip(heat_map.x, row, strict=True):
                yield (_cell(heat_map.value.label), "heat map", x, y, None, None, value)


def _heading(axis: Axis) -> str:
    return _cell(axis.label + (f" ({axis.unit})" if axis.unit else ""))


def _cell(text: str) -> str:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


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
        for name in {"x", "y"} & attributes.keys():
            attributes[name] = _COORDINATE.sub(r"\1", attributes[name])
        element.attrib = attributes
    root.attrib = {
        "xmlns": "http://www.w3.org/2000/svg",
        "viewBox": root.attrib["viewBox"],
        "role": "img",
        "aria-label": one_line(figure.title, 200),
        "font-family": "system-ui, sans-serif",
        "stroke-linejoin": "round",
    }
    return ElementTree.tostring(root, encoding="unicode")
