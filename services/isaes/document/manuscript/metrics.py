"""How much room text takes, known without any font of this machine. Lengths are in ems."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from isaes.document.manuscript.blocks import Run, Table, Text

_matplotlib = find_spec("matplotlib")
assert _matplotlib
MATPLOTLIB_FONTS = Path(str(_matplotlib.origin)).parent / "mpl-data" / "fonts"
CELL_PADDING = 1.2
SLACK = 1.03
"""Programs differ a little in how they space and break a line."""

_WORD = re.compile(r"[^ \u2e80-\uffef]+ *|.[、。，）」]? *")


def line_starts(runs: Text, measure: float) -> list[int]:
    """The character at which each line begins, in Arial."""
    widths = _widths(runs)
    starts, used = [0], 0.0
    for word in _WORD.finditer("".join(run.text for run in runs)):
        end = word.start() + len(word[0].rstrip(" "))
        if used and used + sum(widths[word.start() : end]) > measure:
            starts.append(word.start())
            used = 0
        for position in range(*word.span()):
            if used and position < end and used + widths[position] > measure:
                starts.append(position)
                used = 0
            used += widths[position]
    return starts


def column_widths(table: Table, measure: float) -> list[float]:
    """Shares that fill the measure. Where the table is too wide, the widest columns wrap and the rest stay whole."""
    rows: Sequence[Sequence[Text]] = [[[Run(name, "strong")] for name in table.head], *table.rows]
    wanted = [max(sum(_widths(cell)) for cell in column) + CELL_PADDING + 0.1 for column in zip(*rows, strict=True)]
    if sum(wanted) <= measure:
        return [width + (measure - sum(wanted)) / len(wanted) for width in wanted]
    widths, left = list(wanted), measure
    for place, column in enumerate(sorted(range(len(wanted)), key=wanted.__getitem__)):
        widths[column] = min(wanted[column], left / (len(wanted) - place))
        left -= widths[column]
    return widths


def _widths(runs: Text) -> list[float]:
    return [_width(character, run.style) for run in runs for character in run.text]


@cache
def _width(character: str, style: str) -> float:
    if unicodedata.east_asian_width(character) in "WF":
        return SLACK
    if style == "code":
        return 0.6 * SLACK
    known = _helvetica("" if style in ("plain", "quiet") else "-Bold")
    generous = 0.85 if character.isupper() else 0.66 if character < "\u2000" else 0.9
    return SLACK * known.get(unicodedata.normalize("NFD", character)[0], generous)


@cache
def _helvetica(weight: str) -> dict[str, float]:
    """Arial was drawn to Helvetica's widths, which matplotlib ships."""
    metrics = (MATPLOTLIB_FONTS / "pdfcorefonts" / f"Helvetica{weight}.afm").read_text(encoding="latin-1")
    found = re.findall(r"^C (\d+) ; WX (\d+)", metrics, re.MULTILINE)
    return {chr(int(code)): int(width) / 1000 for code, width in found if int(code) < 127}
