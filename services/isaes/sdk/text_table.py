"""Reads a delimited or whitespace table as people and programs really write one."""

import math
import re
from collections import Counter
from dataclasses import dataclass

from isaes.sdk.dataset import Array, Column, Dataset, Table
from isaes.sdk.errors import Unreadable
from isaes.sdk.reading import Message, Progress, Reading
from isaes.sdk.rows import COMMENT_MARKS, Kind, RowFormat, plain_lines, read_rows, split_fields, to_number
from isaes.sdk.table_header import find_columns

_SAMPLE_BYTES = 2**18
_SAMPLE_LINES = 120
_SEPARATORS = ("\t", ";", ",", "|", None)
_DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+([eEdD][-+]?\d+)?")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_GROUPED_DECIMAL = re.compile(r"[-+]?\d{1,3}([,. '\u00a0\u202f]\d{3})+([.,]\d+)?")
_ORDER_NAME = re.compile(r"(?i)(.*[_ ])?(order|rate|ratio|eoc)([_ (].*|\d*)")
_NOT_A_TABLE = "no table of numbers was found in it"


def read_text_table(name: str, content: bytes) -> Reading:
    """One table named `name`, with what stood above it in `metadata["comments"]`. Raises Unreadable."""
    content = plain_lines(content)
    sample_end = content.find(b"\n", _SAMPLE_BYTES) + 1 or len(content)
    raw_lines = content[:sample_end].split(b"\n")
    lines = [line.decode(errors="replace") for line in raw_lines]
    form, first = _find_layout(lines)
    columns, comments = find_columns(lines[:first], form)
    start = sum(len(line) + 1 for line in raw_lines[:first])

    if filled := _with_missing_orders(lines[first], columns, form):
        content = content[:start] + filled.encode() + content[start + len(raw_lines[first]) :]

    reading = Reading()
    stop = len(content)
    if not content.endswith(b"\n") and _last_line_is_cut(content, start, form):
        stop = content.rfind(b"\n") + 1
        reading.progress.append(
            Progress(
                file=name,
                ending="cut_short",
                unit="rows",
                detail="the last line is cut off, and was left out",
                line=content.count(b"\n") + 1,
            )
        )
    rows = read_rows(content, start, stop, form, first + 1)
    count = len(rows.columns[0])
    reading.messages = _account_for_strays(name, rows.strays, lines[:first], form, count)
    reading.progress = [each.model_copy(update={"done": float(count)}) for each in reading.progress]
    data = _named(columns, rows.columns)
    dataset = Dataset(
        name=name,
        file=name,
        rows=count,
        columns=tuple(data),
        first_line=first + 1,
        metadata={"comments": list(comments)} if comments else {},
    )
    reading.tables.append(Table(dataset, {column.name: values for column, values in data.items()}))
    return reading


@dataclass(frozen=True)
class _Split:
    """The sampled lines that hold numbers and agree on their width, under one separator."""

    separator: str | None
    rows: dict[int, list[str]]

    @property
    def width(self) -> int:
        return len(next(iter(self.rows.values()), ()))

    @property
    def all_numbers(self) -> bool:
        return all(
            _is_number(cell) for cells in list(self.rows.values())[-5:-1] or self.rows.values() for cell in cells
        )


def _find_layout(lines: list[str]) -> tuple[RowFormat, int]:
    """The format of the rows, and the index of the first."""
    sample = {at: line for at, line in enumerate(lines) if line.strip(" \t,;") and not _is_comment(line)}
    sample = dict(list(sample.items())[:_SAMPLE_LINES])
    split = _best_split(sample)
    rows = list(split.rows.values())
    cells = [[row[at].strip() for row in rows] for at in range(split.width)]
    if split.separator is None and any(cell[:1] == "(" and _is_number(cell[1:]) for cell in rows[-1]):
        raise Unreadable("vectors in parentheses are not read")
    kinds = tuple(_kind(column) for column in cells)
    numeric = [cell for column, kind in zip(cells, kinds, strict=True) if kind == "number" for cell in column]
    form = RowFormat(kinds, split.separator, _has_decimal_commas(numeric, split.separator))

    found = [at for at, row in split.rows.items() if _fits(row, form)]
    if len(found) > 1 and _is_positional_header(split.rows[found[0]], split.rows[found[1]]):
        del found[0]
    if not found or not any(map(_is_number, numeric)):
        raise Unreadable(_NOT_A_TABLE)
    first = found[0]
    # A damaged or empty first row is still a row: it must be read or refused, never taken for a title.
    while first - 1 in sample and _starts_like_row(above := split_fields(sample[first - 1], form.separator), form):
        if len(above) != len(kinds) and first - 2 not in sample and all(cell.isdecimal() for cell in above):
            break  # A count of rows, as Fortran programs like to write first.
        if _is_positional_header(above, split.rows[found[0]]):
            break
        first -= 1
    titles = sum(at < first for at in sample)
    wordy = form.separator is None and "text" in kinds
    if titles > max(10, len(found)) or (wordy and (len(found) < 2 or (titles == first == 0 and kinds[0] == "text"))):
        raise Unreadable(_NOT_A_TABLE)
    return form, first


def _best_split(sample: dict[int, str]) -> _Split:
    splits = [_split(sample, separator) for separator in _SEPARATORS]
    blanks = splits[-1]
    most = max(len(split.rows) for split in splits)
    if most == 0:
        raise Unreadable(_NOT_A_TABLE)
    best = next(split for split in splits if len(split.rows) >= 0.6 * most)
    # Tabs may be mere alignment, and commas may be decimal.
    if blanks.width > 1 and blanks.all_numbers and len(blanks.rows) >= len(best.rows) and not best.all_numbers:
        return blanks
    if best.separator == "," and best.width == 2 and blanks.width == 1 and blanks.all_numbers:
        above = sample.get(min(best.rows) - 1)
        if above is not None and "," not in above:
            raise Unreadable(
                f"line {min(best.rows) + 1} may be two columns or one number with a decimal comma; "
                "name both columns or write decimal points"
            )
    return best


def _split(sample: dict[int, str], separator: str | None) -> _Split:
    rows = {
        at: split_fields(line.partition(" #")[0], separator) for at, line in sample.items() if (separator or "") in line
    }
    rows = {at: cells for at, cells in rows.items() if any(map(_is_number, cells))}
    widths = Counter(map(len, rows.values()))
    width = max(widths, key=lambda each: (widths[each], each), default=0)
    return _Split(separator, {at: cells for at, cells in rows.items() if len(cells) == width})


def _kind(cells: list[str]) -> Kind:
    if grouped := [cell for cell in cells if _GROUPED_DECIMAL.fullmatch(cell) and not _is_number(cell)]:
        raise Unreadable(f"the number {grouped[0]!r} has a thousands separator; save it without one")
    numbers = sum(map(_is_number, cells))
    words = sum(to_number(cell, True) is None for cell in cells)
    return "number" if numbers >= words else "text"


def _has_decimal_commas(cells: list[str], separator: str | None) -> bool:
    commas = [cell for cell in cells if _DECIMAL_COMMA.fullmatch(cell)]
    if commas and (any("." in cell for cell in cells) or (separator != ";" and all(map(_GROUPED.fullmatch, commas)))):
        raise Unreadable(
            f"the comma in {commas[0]!r} may mark decimals or thousands; save with decimal points and no grouping"
        )
    return bool(commas) or (separator == ";" and not any("." in cell for cell in cells))


def _is_number(cell: str) -> bool:
    """Also `nan` and `inf`, but not a mark for a missing value."""
    value = to_number(cell, decimal_comma=not cell.endswith(","))
    return value is not None and (not math.isnan(value) or "nan" in cell.lower())


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith(COMMENT_MARKS)


def _fits(cells: list[str], form: RowFormat) -> bool:
    return len(cells) == len(form.kinds) and all(
        kind != "number" or to_number(cell, form.decimal_comma) is not None
        for cell, kind in zip(cells, form.kinds, strict=True)
    )


def _starts_like_row(cells: list[str], form: RowFormat) -> bool:
    numeric = [cell for cell, kind in zip(cells, form.kinds, strict=False) if kind == "number"]
    return bool(numeric) and _is_number(numeric[0]) and 2 * sum(map(_is_number, numeric)) >= len(numeric)


def _is_positional_header(cells: list[str], following: list[str]) -> bool:
    """pandas names unnamed columns 0, 1, 2."""
    indexed = cells[0] == ""
    names = cells[indexed:]
    counts = names == [str(at) for at in range(len(names))]
    return counts and (indexed or (len(names) > 2 and all("." in cell for cell in following)))


def _with_missing_orders(line: str, columns: list[Column], form: RowFormat) -> str | None:
    """The first row of a convergence table has no orders yet, and programs leave them out."""
    cells = split_fields(line, form.separator)
    orders = [at for at, column in enumerate(columns) if _ORDER_NAME.fullmatch(column.name)]
    if not orders or len(cells) + len(orders) != len(columns):
        return None
    for at in orders:
        cells.insert(at, "nan")
    return (form.separator or " ").join(cells)


def _last_line_is_cut(content: bytes, start: int, form: RowFormat) -> bool:
    """Whether a last line with no line feed lacks a field, or digits that every row before it has."""
    *earlier, last = content[max(start, len(content) - _SAMPLE_BYTES) :].decode(errors="replace").split("\n")[-50:]
    before = [cells for line in earlier if _fits(cells := split_fields(line, form.separator), form)]
    cells = split_fields(last, form.separator)
    if not before or not last.strip(" \t" + (form.separator or "")) or _is_comment(last):
        return False
    if len(cells) < len(form.kinds):
        return _starts_like_row(cells, form) or last.strip() in "-+." or (len(cells) == 1 and last.strip()[0].isdigit())
    if len(cells) > len(form.kinds) or form.kinds[-1] != "number" or not _fits([*cells[:-1], "0"], form):
        return False
    final, finals = cells[-1].strip(), [row[-1].strip() for row in before]
    if not _is_number(final):
        return final not in finals and re.fullmatch(r"[-+]?[\d.,]*([eEdD][-+]?)?", final) is not None
    tails = {_tail_length(each) for each in finals}
    padded = any(each.endswith("0") for each in finals) or all(re.search("[eEdD]", each) for each in finals)
    fixed_format = len(finals) >= 3 and len(tails) == 1 and min(tails) > 2 and padded
    return fixed_format and final[-1] in "0123456789.," and _tail_length(final) < min(tails)


def _tail_length(number: str) -> int:
    return len(number.lstrip("+-0123456789"))


def _account_for_strays(
    name: str, strays: list[tuple[int, str]], above: list[str], form: RowFormat, rows: int
) -> list[Message]:
    """Comments and repeated headers are harmless, remarks are reported, and a damaged row is refused."""
    repeated = {line.strip() for line in above}
    remarks = [
        (number, line.strip())
        for number, line in strays
        if not _is_comment(line) and line.strip() not in repeated and line.strip(" \t-=+|&")
    ]
    if rows == 0 or len(remarks) > max(5, rows // 5):
        raise Unreadable(_NOT_A_TABLE)
    for number, line in remarks:
        cells = split_fields(line, form.separator)
        if len(cells) != len(form.kinds):
            if _starts_like_row(cells, form):
                raise Unreadable(f"line {number} has {len(cells)} fields where other rows have {len(form.kinds)}")
        elif any(map(_is_number, cells)) and (form.separator or _starts_like_row(cells, form)):
            pairs = zip(cells, form.kinds, strict=True)
            word = next(
                cell for cell, kind in pairs if kind == "number" and to_number(cell, form.decimal_comma) is None
            )
            raise Unreadable(f"line {number} has {word.strip()[:40]!r} in a column of numbers")
        elif len(cells) > 1 and not any(map(_is_number, cells)) and number - len(above) <= rows:
            raise Unreadable(f"line {number} seems to start a second table; save each table in its own file")
    if not remarks:
        return []
    alarming = [each for each in remarks if re.search(r"(?i)^\W*(warning|error|fatal)\s*[:!]|\bdiverged\b", each[1])]
    number, line = (alarming or remarks)[0]
    return [
        Message(
            severity="warning" if alarming else "note",
            text=line[:300],
            file=name,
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
