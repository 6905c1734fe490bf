"""Sets paragraphs and tables in a box of known size, and carries over what does not fit."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from math import inf
from typing import Any
from xml.sax.saxutils import escape

from pptx.oxml import parse_xml
from pptx.util import Pt

from isaes.document.manuscript.blocks import Paragraph, Run, Table, Text, plain, text
from isaes.document.manuscript.metrics import CELL_PADDING, column_widths, line_starts
from isaes.document.slides.theme import NAMESPACES, TABLE, Place, fill

LEADING = 1.22
"""Fixed, so that a fallback font with taller letters cannot push text out of its box."""
SCALES = {"lead": 1.2, "detail": 0.86, "quote": 0.86, "note": 0.8}
INDENT, CELL_MARGIN, MAX_CELL_LINES = 18, 4, 12
INKS = {"quiet": "tx2", "pass": "#00694D", "warn": "#8F5400", "fail": "#B3261E"}
_PLAIN_TABLE = "{2D5ABB26-0587-4C30-8999-92F81FD0307C}"


def paginate(paragraphs: Sequence[Paragraph], place: Place) -> list[list[Paragraph]]:
    """Fill one box after another. A paragraph stays with its details, and is cut only if no box could hold it."""
    groups: list[list[Paragraph]] = []
    for paragraph in paragraphs:
        if not (groups and paragraph.role in ("detail", "quote")):
            groups.append([])
        groups[-1].append(_labelled(paragraph))
    pages: list[list[Paragraph]] = [[]]
    room = place.box.height
    for group in groups:
        for position, paragraph in enumerate(group):
            needs = (sum(_height(each, place) for each in group) if not position else inf, _height(paragraph, place))
            needed = next((each for each in needs if each <= place.box.height), 3 * place.size * LEADING)
            if pages[-1] and needed > room:
                pages.append([])
                room = place.box.height
            for number, piece in enumerate(_pieces(paragraph, place, room)):
                if number:
                    pages.append([])
                    room = place.box.height
                pages[-1].append(piece)
                room -= _height(piece, place)
    return pages


def fits(words: str, place: Place) -> bool:
    """Whether a title, which is bold, fits its box."""
    lines = len(line_starts([Run(words, "strong")], place.box.width / place.size))
    return lines * place.size * LEADING <= place.box.height


def write(shape: Any, paragraphs: Sequence[Paragraph], size: float) -> None:
    body = shape.text_frame._txBody
    body.clear_content()
    body.extend(
        parse_xml(
            f"<a:txBody {NAMESPACES}>{''.join(_paragraph(each, size) for each in paragraphs) or '<a:p/>'}</a:txBody>"
        )
    )


def paginate_table(table: Table) -> Iterator[tuple[list[float], list[tuple[float, Sequence[Text]]]]]:
    """The columns' widths and each slide's rows, with their heights. The head is repeated."""
    ems = column_widths(table, TABLE.box.width / TABLE.size)

    def measured(row: Sequence[Text]) -> tuple[float, Sequence[Text]]:
        starts = [line_starts(cell, width - CELL_PADDING) for cell, width in zip(row, ems, strict=True)]
        cells = [
            cell if len(lines) <= MAX_CELL_LINES else [*_slice(cell, 0, lines[MAX_CELL_LINES - 1]), Run("…")]
            for cell, lines in zip(row, starts, strict=True)
        ]
        return min(MAX_CELL_LINES, max(map(len, starts))) * TABLE.size * LEADING + 2 * CELL_MARGIN, cells

    widths, head = (
        [each * TABLE.size for each in ems],
        measured([text(Run(name[:80], "strong")) for name in table.head]),
    )
    rows = [head]
    for row in map(measured, table.rows):
        if len(rows) > 1 and sum(height for height, _ in rows) + row[0] > TABLE.box.height:
            yield widths, rows
            rows = [head]
        rows.append(row)
    yield widths, rows


def write_table(
    placeholder: Any, widths: list[float], rows: list[tuple[float, Sequence[Text]]], numeric: Sequence[int]
) -> None:
    """Ruled as in a journal: under the head and faintly between rows."""

    def cell(words: Text, column: int, head: bool) -> str:
        side = Pt(TABLE.size * CELL_PADDING / 2)
        return (
            f'<a:tc><a:txBody><a:bodyPr/><a:p><a:pPr algn="{"r" if column in numeric else "l"}">'
            f"{_spacing(TABLE.size, 0)}</a:pPr>"
            f'{_runs(words, TABLE.size)}<a:endParaRPr sz="{TABLE.size * 100:.0f}"/></a:p></a:txBody>'
            f'<a:tcPr marL="{side:d}" marR="{side:d}" marT="{Pt(CELL_MARGIN):d}" marB="{Pt(CELL_MARGIN):d}">'
            f'<a:lnB w="{Pt(1.25 if head else 0.5):d}">{fill("tx1" if head else "bg2")}</a:lnB></a:tcPr></a:tc>'
        )

    grid = "".join(f'<a:gridCol w="{Pt(width):d}"/>' for width in widths)
    body = "".join(
        f'<a:tr h="{Pt(height):d}">'
        f"{''.join(cell(words, column, not number) for column, words in enumerate(cells))}</a:tr>"
        for number, (height, cells) in enumerate(rows)
    )
    frame = placeholder.insert_table(1, 1)
    frame.height = Pt(sum(height for height, _ in rows))
    frame.table._tbl[:] = parse_xml(
        f'<a:tbl {NAMESPACES}><a:tblPr firstRow="1"><a:tableStyleId>{_PLAIN_TABLE}</a:tableStyleId></a:tblPr>'
        f"<a:tblGrid>{grid}</a:tblGrid>{body}</a:tbl>"
    )


def _labelled(paragraph: Paragraph) -> Paragraph:
    """A slide has no margin for a label, so it opens the line."""
    if not paragraph.label:
        return paragraph
    return replace(paragraph, runs=[*paragraph.label, Run("  "), *paragraph.runs], label=())


def _pieces(paragraph: Paragraph, place: Place, room: float) -> list[Paragraph]:
    """What fits in the room that is left, and then in each further box."""
    size, gap, indent = _measures(paragraph, place.size)
    first, most = (max(1, int((height - gap) / (size * LEADING) + 1e-6)) for height in (room, place.box.height))
    cuts = [0, *line_starts(paragraph.runs, (place.box.width - indent) / size)[first::most]]
    ends = [*cuts[1:], len(plain(paragraph.runs))]
    return [replace(paragraph, runs=_slice(paragraph.runs, start, end)) for start, end in zip(cuts, ends, strict=True)]


def _slice(runs: Text, start: int, end: int) -> Text:
    offsets = accumulate((len(run.text) for run in runs), initial=0)
    parts = [(run, run.text[max(0, start - at) : max(0, end - at)]) for run, at in zip(runs, offsets, strict=False)]
    return [replace(run, text=words) for run, words in parts if words]


def _height(paragraph: Paragraph, place: Place) -> float:
    size, gap, indent = _measures(paragraph, place.size)
    return gap + size * LEADING * len(line_starts(paragraph.runs, (place.box.width - indent) / size))


def _measures(paragraph: Paragraph, base: float) -> tuple[float, float, float]:
    """Its type size, the gap above it and its indent."""
    size = max(min(base, 12), round(base * SCALES.get(paragraph.role, 1)))
    return (
        size,
        round(base * (0.3 if paragraph.role == "detail" else 0.65)),
        INDENT * (paragraph.role in ("item", "quote")),
    )


def _paragraph(paragraph: Paragraph, base: float) -> str:
    size, gap, indent = _measures(paragraph, base)
    hanging, bullet = (-indent, '<a:buChar char="•"/>') if paragraph.role == "item" else (0, "")
    return (
        f'<a:p><a:pPr marL="{Pt(indent):d}" indent="{Pt(hanging):d}">{_spacing(size, gap)}{bullet}</a:pPr>'
        f"{_runs(paragraph.runs, size, 'tx2' if paragraph.role == 'note' else '')}</a:p>"
    )


def _spacing(size: float, gap: float) -> str:
    return (
        f'<a:lnSpc><a:spcPts val="{size * LEADING * 100:.0f}"/></a:lnSpc>'
        f'<a:spcBef><a:spcPts val="{gap * 100:.0f}"/></a:spcBef>'
    )


def _runs(runs: Text, size: float, usual_ink: str = "") -> str:
    def run(each: Run) -> str:
        bold, ink = each.style not in ("plain", "quiet", "code"), INKS.get(each.style, usual_ink)
        face = '<a:latin typeface="Courier New"/>' if each.style == "code" else ""
        properties = f'<a:rPr sz="{size * 100:.0f}" b="{bold:d}">{ink and fill(ink)}{face}</a:rPr>'
        return f"<a:r>{properties}<a:t>{escape(each.text)}</a:t></a:r>"

    return "".join(map(run, runs))
