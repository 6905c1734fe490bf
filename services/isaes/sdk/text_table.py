"""Reads a delimited or whitespace table as people and programs really write one."""

import re
from itertools import pairwise

from isaes.sdk.dataset import Array, Column, Dataset, Table
from isaes.sdk.errors import Unreadable
from isaes.sdk.reading import Message, Progress, Reading
from isaes.sdk.rows import RowFormat, plain_lines, read_rows, split_fields, to_number
from isaes.sdk.table_header import find_columns
from isaes.sdk.table_layout import NOT_A_TABLE, find_layout, fits, is_comment, is_number, starts_like_row
from isaes.sdk.table_sections import table_starts

_SAMPLE_BYTES = 2**18
_ORDER_NAME = re.compile(r"(?i)(.*[_ ])?(order|rate|ratio|eoc)([_ (].*|\d*)")
_OVERFLOWED_ROW = re.compile(rb"^(?=[^\n]*\*\*\*)(?=[^\n]*\d)[-+.\deEdD* \t]+$", re.MULTILINE)


def read_text_table(file: str, content: bytes, part: str = "") -> Reading:
    """The table in a file or in a named part of it, with what stood above it in `metadata["comments"]`.

    Several tables, one below another, are numbered: `file#1`, or `file#part/1`. Raises Unreadable.
    """
    content = plain_lines(content)
    starts = table_starts(content)
    reading, lines_above = Reading(), 0
    for number, (start, stop) in enumerate(pairwise([*starts, len(content)]), 1):
        path = "/".join(filter(None, (part, str(number) if len(starts) > 1 else "")))
        _read_table(reading, file, f"{file}#{path}" if path else file, content[start:stop], lines_above)
        if stop < len(content):
            lines_above += content.count(b"\n", start, stop)
    return reading


def _read_table(reading: Reading, file: str, name: str, content: bytes, lines_above: int) -> None:
    starred = b"*" in content and b"***" in content
    if starred:
        content = _OVERFLOWED_ROW.sub(lambda row: re.sub(rb"\*+", rb" \g<0> ", row[0]), content)
    sample_end = content.find(b"\n", _SAMPLE_BYTES) + 1 or len(content)
    raw_lines = content[:sample_end].split(b"\n")
    lines = [line.decode(errors="replace") for line in raw_lines]
    form, first = find_layout(lines)
    columns, comments = find_columns(lines[:first], form)
    start = sum(len(line) + 1 for line in raw_lines[:first])

    if filled := _with_missing_orders(lines[first], columns, form):
        content = content[:start] + filled.encode() + content[start + len(raw_lines[first]) :]
    if starred and (overflowed := _OVERFLOWED_ROW.search(content, start)):
        body, count = _OVERFLOWED_ROW.subn(lambda row: _with_overflowed_fields(row[0], form), content[start:])
        reading.messages.append(
            Message(
                severity="warning",
                text=" ".join(overflowed[0].decode().split())[:300],
                file=file,
                line=lines_above + content.count(b"\n", 0, overflowed.start()) + 1,
                count=count,
                dataset=name,
                advice="Asterisks stand for a number too large for its Fortran format. Check its size, and widen it.",
            )
        )
        content = content[:start] + body

    cut = not content.endswith(b"\n") and _last_line_is_cut(content, start, form)
    stop = content.rfind(b"\n") + 1 if cut else len(content)
    rows = read_rows(content, start, stop, form, lines_above + first + 1)
    count = len(rows.columns[0])
    if cut:
        detail, line = "the last line is cut off, and was left out", lines_above + content.count(b"\n") + 1
        reading.progress.append(
            Progress(file=file, ending="cut_short", done=count, unit="rows", detail=detail, line=line)
        )
    last_row = lines_above + first + count
    remarks = _account_for_strays(rows.strays, lines[:first], form, count, last_row)
    reading.messages += _remarked(file, name, remarks)
    data = _named(columns, rows.columns)
    dataset = Dataset(
        name=name,
        file=file,
        rows=count,
        columns=tuple(data),
        first_line=lines_above + first + 1,
        metadata={"comments": list(comments)} if comments else {},
    )
    reading.tables.append(Table(dataset, {column.name: values for column, values in data.items()}))


def _with_missing_orders(line: str, columns: list[Column], form: RowFormat) -> str | None:
    """The first row of a convergence table has no orders yet, and programs leave them out."""
    cells = split_fields(line, form.separator)
    orders = [at for at, column in enumerate(columns) if _ORDER_NAME.fullmatch(column.name)]
    if not orders or len(cells) + len(orders) != len(columns):
        return None
    for at in orders:
        cells.insert(at, "nan")
    return (form.separator or " ").join(cells)


def _with_overflowed_fields(row: bytes, form: RowFormat) -> bytes:
    """Neighbouring fields that overflow run together into one stretch of asterisks."""
    cells = row.split()
    stretches = [at for at, cell in enumerate(cells) if cell.startswith(b"*")]
    if form.separator or len(stretches) != 1:
        return row
    cells[stretches[0] : stretches[0]] = [b"***"] * (len(form.kinds) - len(cells))
    return b" ".join(cells)


def _last_line_is_cut(content: bytes, start: int, form: RowFormat) -> bool:
    """Whether a last line with no line feed lacks a field, or digits that every row before it has."""
    *earlier, last = content[max(start, len(content) - _SAMPLE_BYTES) :].decode(errors="replace").split("\n")[-50:]
    before = [cells for line in earlier if fits(cells := split_fields(line, form.separator), form)]
    cells = split_fields(last, form.separator)
    if not before or not last.strip(" \t" + (form.separator or "")) or is_comment(last):
        return False
    if len(cells) < len(form.kinds):
        return starts_like_row(cells, form) or last.strip() in "-+." or (len(cells) == 1 and last.strip()[0].isdigit())
    if len(cells) > len(form.kinds) or form.kinds[-1] != "number" or not fits([*cells[:-1], "0"], form):
        return False
    final, finals = cells[-1].strip(), [row[-1].strip() for row in before]
    if not is_number(final):
        return final not in finals and re.fullmatch(r"[-+]?[\d.,]*([eEdD][-+]?)?", final) is not None
    tails = {_tail_length(each) for each in finals}
    padded = any(each.endswith("0") for each in finals) or all(re.search("[eEdD]", each) for each in finals)
    fixed_format = len(finals) >= 3 and len(tails) == 1 and min(tails) > 2 and padded
    return fixed_format and final[-1] in "0123456789.," and _tail_length(final) < min(tails)


def _tail_length(number: str) -> int:
    return len(number.lstrip("+-0123456789"))


def _account_for_strays(
    strays: list[tuple[int, str]], above: list[str], form: RowFormat, rows: int, last_row: int
) -> list[tuple[int, str]]:
    """Comments and repeated headers are harmless, remarks are reported, and a damaged row is refused."""
    repeated = {line.strip() for line in above}
    remarks = [
        (number, line.strip())
        for number, line in strays
        if not is_comment(line) and line.strip() not in repeated and line.strip(" \t-=+|&*`")
    ]
    if rows == 0 or len(remarks) > max(5, rows // 5):
        raise Unreadable(NOT_A_TABLE)
    for number, line in remarks:
        cells = split_fields(line, form.separator)
        if len(cells) != len(form.kinds):
            if starts_like_row(cells, form):
                raise Unreadable(f"line {number} has {len(cells)} fields where other rows have {len(form.kinds)}")
        elif any(map(is_number, cells)) and (form.separator or starts_like_row(cells, form)):
            pairs = zip(cells, form.kinds, strict=True)
            word = next(
                cell for cell, kind in pairs if kind == "number" and to_number(cell, form.decimal_comma) is None
            )
            raise Unreadable(f"line {number} has {word.strip()[:40]!r} in a column of numbers")
        elif len(cells) > 1 and not any(map(is_number, cells)) and number <= last_row:
            raise Unreadable(
                f"line {number} may be a remark or start a second table; put a blank line before a new table"
            )
    return remarks


def _remarked(file: str, name: str, remarks: list[tuple[int, str]]) -> list[Message]:
    if not remarks:
        return []
    alarming = [each for each in remarks if re.search(r"(?i)^\W*(warning|error|fatal)\s*[:!]|\bdiverged\b", each[1])]
    number, line = (alarming or remarks)[0]
    return [
        Message(
            severity="warning" if alarming else "note",
            text=line[:300],
            file=file,
            line=number,
            dataset=name,
            advice=f"Lines of text among the rows were left out of the table: {len(remarks)} in all.",
        )
    ]


def _named(columns: list[Column], arrays: list[Array]) -> dict[Column, Array]:
    """Give every column a name of its own, and drop the empty one that a trailing separator makes."""
    named: dict[Column, Array] = {}
    taken: set[str] = set()
    for position, (column, values) in enumerate(zip(columns, arrays, strict=True), 1):
        if not column.name and (values != values).all():
            continue
        name = base = column.name or f"column_{position}"
        repeat = 1
        while name in taken:
            repeat += 1
            name = f"{base}_{repeat}"
        taken.add(name)
        named[Column(name=name, unit=column.unit)] = values
    return named
