"""A figure as a native chart, whose data open in a worksheet."""

import io
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from xml.sax.saxutils import escape

import numpy as np
from pptx.chart.data import XyChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls
from xlsxwriter import Workbook
from xlsxwriter.utility import xl_col_to_name

from isaes.document.manuscript.blocks import plain, shorten, text
from isaes.document.plotting import extremes
from isaes.document.slides.theme import fill
from isaes.sdk.figure import Axis, Figure, Series

MAX_LEGEND = 9
LARGEST = 1e150
"""A diverged run can reach sizes at which an axis's own arithmetic overflows."""
_LINES = {
    "line": (1, "solid"),
    "histogram": (1.5, "solid"),
    "fit": (2.25, "solid"),
    "reference": (1.25, "dash"),
    "band": (0.75, "sysDot"),
    "region": (1, "sysDash"),
}
_TYPE = '<c:txPr><a:bodyPr/><a:p><a:pPr><a:defRPr sz="1200"/></a:pPr></a:p></c:txPr>'


@dataclass(frozen=True)
class Trace:
    label: str
    style: str
    colour: str
    columns: Sequence[Sequence[float | None]]
    """x, y and, for points, any error bars."""


def add_chart(placeholder: Any, figure: Figure) -> Any:
    traces = [each for index, series in enumerate(figure.series) for each in _traces(series, f"accent{index % 6 + 1}")]
    xs, ys = ([value for each in traces for value in each.columns[column] if value is not None] for column in (0, 1))
    for trace in (each for each in traces if len(each.columns) > 2):
        ys += [
            y + sign * error
            for y, error in zip(*trace.columns[1:], strict=True)
            if y is not None and error
            for sign in (-1, 1)
        ]
    x_range, y_range = (
        _range(xs + [edge for each in figure.regions for edge in (each.start, each.end)], figure.x),
        _range(ys, figure.y),
    )
    low, high = y_range[:2]
    for region in figure.regions:
        outline = [[region.start, region.start, region.end, region.end], [low, high, high, low]]
        traces.append(Trace(region.label, "region", "tx2", outline))
    frame = placeholder.insert_chart(XL_CHART_TYPE.XY_SCATTER_LINES, _Worksheet(traces))
    labels = [each.label for each in traces]
    listed = [
        n for n, each in enumerate(traces) if each.style != "band" and each.label and labels.index(each.label) == n
    ][:MAX_LEGEND]
    hidden = "".join(
        f'<c:legendEntry><c:idx val="{n}"/><c:delete val="1"/></c:legendEntry>'
        for n in range(len(traces))
        if n not in listed
    )
    # python-pptx has no error bars, logarithmic axes or hidden legend entries.
    frame.chart._chartSpace.chart[:] = parse_xml(
        f'<c:chart {nsdecls("c", "a")}><c:autoTitleDeleted val="1"/><c:plotArea><c:layout/><c:scatterChart>'
        f'<c:scatterStyle val="lineMarker"/><c:varyColors val="0"/>'
        f"{''.join(_series(n, each) for n, each in enumerate(traces))}"
        f'<c:axId val="1"/><c:axId val="2"/></c:scatterChart>'
        f"{_axis(1, figure.x, *x_range)}{_axis(2, figure.y, *y_range)}</c:plotArea>"
        f'<c:legend><c:legendPos val="t"/>{hidden}<c:overlay val="0"/>{_TYPE}</c:legend>'
        '<c:plotVisOnly val="1"/><c:dispBlanksAs val="gap"/></c:chart>'
    )
    return frame


class _Worksheet(XyChartData):
    """Three columns for each trace. python-pptx's own is dated, and takes a name like `=A1` for a formula."""

    def __init__(self, traces: Sequence[Trace]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._traces = traces

    @property
    def xlsx_blob(self) -> bytes:
        output = io.BytesIO()
        with Workbook(output, {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False}) as book:
            book.set_properties({"created": datetime(1980, 1, 1)})
            sheet = book.add_worksheet("Data")
            for index, trace in enumerate(self._traces):
                for offset, (name, values) in enumerate(
                    zip(["x", _label(trace.label), "±"], trace.columns, strict=False)
                ):
                    sheet.write_string(0, 3 * index + offset, name)
                    sheet.write_column(1, 3 * index + offset, values)
        return output.getvalue()


def _traces(series: Series, colour: str) -> Iterator[Trace]:
    colour = "tx1" if series.style == "reference" else colour
    if series.style == "histogram":
        steps = [[edge for edge in series.x for _ in range(2)], [0, *(y for y in series.y for _ in range(2)), 0]]
        yield Trace(series.label, series.style, colour, steps)
        return
    columns = [
        np.array(each, dtype=float).clip(-LARGEST, LARGEST)
        for each in (series.x, series.y, series.error)
        if each is not None
    ]
    kept = extremes(columns[1])
    x, y, *error = (each[kept] for each in columns)

    def trace(label: str, style: str, *arrays: Any) -> Trace:
        return Trace(
            label, style, colour, [[None if math.isnan(value) else value for value in each.tolist()] for each in arrays]
        )

    style = "points" if np.isfinite(y).sum() == 1 else series.style
    yield trace(series.label, style, x, y, *(error if style == "points" else ()))
    if error and style != "points":
        yield trace(f"{series.label}, lower", "band", x, y - error[0])
        yield trace(f"{series.label}, upper", "band", x, y + error[0])


def _range(values: Sequence[float], axis: Axis) -> tuple[float, float, float | None]:
    """Round limits and a step, or no step on a logarithmic axis. Left to itself, a chart may start at zero."""
    if axis.log and (positive := [each for each in values if each > 0]):
        first = math.floor(math.log10(min(positive)))
        return 10.0 ** max(first, -300), 10.0 ** max(first + 1, math.ceil(math.log10(max(positive))), -299), None
    low, high = min(values, default=0), max(values, default=1)
    if high - low <= max(1e-12 * abs(high), 1e-300):
        low, high = low - (abs(low) / 10 or 1), high + (abs(high) / 10 or 1)
    decade = 10.0 ** math.floor(math.log10((high - low) / 6))
    step = next(decade * each for each in (1, 2, 5, 10, 20) if decade * each * 6 >= high - low)
    return math.floor(low / step) * step, math.ceil(high / step) * step, step


def _axis(number: int, axis: Axis, low: float, high: float, step: float | None) -> str:
    size = max(abs(low), abs(high))
    if step is None:
        pattern = "General" if low >= 1e-4 and high <= 1e5 else "0E+00"
    elif 1e-3 <= size < 1e7:
        pattern = f"#,##0.{'0' * -math.floor(math.log10(step))}".rstrip(".")
    else:
        pattern = f"0.{'0' * max(1, math.floor(math.log10(size)) - math.floor(math.log10(step)))}E+00"
    name = escape(_label(axis.label) + (f" ({_label(axis.unit)})" if axis.unit else ""))
    base = '<c:logBase val="10"/>' if step is None else ""
    unit = f'<c:majorUnit val="{step or 10.0 ** math.ceil((math.log10(high) - math.log10(low)) / 8)!r}"/>'
    return (
        f'<c:valAx><c:axId val="{number}"/><c:scaling>{base}<c:max val="{high!r}"/><c:min val="{low!r}"/></c:scaling>'
        f'<c:delete val="0"/><c:axPos val="{"b" if number == 1 else "l"}"/>'
        f'<c:majorGridlines><c:spPr><a:ln w="6350">{fill("#E3E6EA")}</a:ln></c:spPr></c:majorGridlines>'
        f'<c:title><c:tx><c:rich><a:bodyPr rot="{0 if number == 1 else -5400000}"/><a:p><a:r><a:rPr sz="1300" b="0"/>'
        f'<a:t>{name}</a:t></a:r></a:p></c:rich></c:tx><c:overlay val="0"/></c:title>'
        f'<c:numFmt formatCode="{pattern}" sourceLinked="0"/><c:majorTickMark val="out"/><c:minorTickMark val="none"/>'
        f'<c:tickLblPos val="low"/><c:spPr><a:ln w="9525">{fill("tx2")}</a:ln></c:spPr>{_TYPE}'
        f'<c:crossAx val="{3 - number}"/><c:crosses val="min"/><c:crossBetween val="midCat"/>{unit}</c:valAx>'
    )


def _series(index: int, trace: Trace) -> str:
    x, y, *error = (_numbers(3 * index + offset, values) for offset, values in enumerate(trace.columns))
    # Programs stack series in opposite orders, and a noisy one must not hide the line fitted to it.
    paint = fill(trace.colour, 0.55 if trace.style == "line" and len(trace.columns[0]) > 300 else 1)
    if trace.style == "points":
        line = "<a:ln><a:noFill/></a:ln>"
        size = 7 if len(trace.columns[0]) < 60 else 3
        marker = f'<c:symbol val="circle"/><c:size val="{size}"/><c:spPr>{paint}{line}</c:spPr>'
    else:
        width, dash = _LINES[trace.style]
        line, marker = (
            f'<a:ln w="{width * 12700:.0f}">{paint}<a:prstDash val="{dash}"/></a:ln>',
            '<c:symbol val="none"/>',
        )
    bars = "".join(
        '<c:errBars><c:errDir val="y"/><c:errBarType val="both"/><c:errValType val="cust"/><c:noEndCap val="1"/>'
        f'<c:plus>{each}</c:plus><c:minus>{each}</c:minus><c:spPr><a:ln w="12700">{paint}</a:ln></c:spPr></c:errBars>'
        for each in error
    )
    return (
        f'<c:ser><c:idx val="{index}"/><c:order val="{index}"/>'
        f"<c:tx><c:strRef><c:f>Data!${xl_col_to_name(3 * index + 1)}$1</c:f>"
        f'<c:strCache><c:ptCount val="1"/><c:pt idx="0">'
        f"<c:v>{escape(_label(trace.label))}</c:v></c:pt></c:strCache></c:strRef></c:tx>"
        f"<c:spPr>{line}</c:spPr><c:marker>{marker}</c:marker>{bars}"
        f'<c:xVal>{x}</c:xVal><c:yVal>{y}</c:yVal><c:smooth val="0"/></c:ser>'
    )


def _numbers(column: int, values: Sequence[float | None]) -> str:
    letter = xl_col_to_name(column)
    points = "".join(
        f'<c:pt idx="{n}"><c:v>{value!r}</c:v></c:pt>' for n, value in enumerate(values) if value is not None
    )
    return (
        f"<c:numRef><c:f>Data!${letter}$2:${letter}${len(values) + 1}</c:f>"
        f'<c:numCache><c:ptCount val="{len(values)}"/>{points}</c:numCache></c:numRef>'
    )


def _label(words: str) -> str:
    return shorten(plain(text(words)), 48)
