"""Works out how a text table is laid out: its separator, the kind of each column, and where its rows begin."""

import math
import re
from collections import Counter
from dataclasses import dataclass

from isaes.sdk.errors import Unreadable
from isaes.sdk.rows import COMMENT_MARKS, Kind, RowFormat, split_fields, to_number

NOT_A_TABLE = "no table of numbers was found in it"
_SAMPLE_LINES = 120
_SEPARATORS = ("\t", ";", ",", "|", None)
_DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+([eEdD][-+]?\d+)?")
_ERROR_CELL = re.compile(r"\s*#(N/A|(DIV/0|NUM|VALUE|REF)!)")
_ACCOUNTING = re.compile(r"\(\d*\.\d+\)|\d*[.,]\d+-")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_GROUPED_DECIMAL = re.compile(r"[-+]?\d{1,3}([,. '\u00a0\u202f]\d{3})+([.,]\d+)?")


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
        return all(is_number(cell) for cells in list(self.rows.values())[-5:-1] or self.rows.values() for cell in cells)


def find_layout(lines: list[str]) -> tuple[RowFormat, int]:
    """The format of the rows, and the index of the first."""
    sample = {at: line for at, line in enumerate(lines) if line.strip(" \t,;") and not is_comment(line)}
    sample = dict(list(sample.items())[:_SAMPLE_LINES])
    split = _best_split(sample)
    rows = list(split.rows.values())
    cells = [[row[at].strip() for row in rows] for at in range(split.width)]
    if split.separator is None and any(cell[:1] == "(" and is_number(cell[1:]) for cell in rows[-1]):
        raise Unreadable("vectors in parentheses are not read")
    kinds = tuple(_kind(column) for column in cells)
    numeric = [cell for column, kind in zip(cells, kinds, strict=True) if kind == "number" for cell in column]
    form = RowFormat(kinds, split.separator, _has_decimal_commas(numeric, split.separator))

    found = [at for at, row in split.rows.items() if fits(row, form)]
    if len(found) > 1 and _is_positional_header(split.rows[found[0]], split.rows[found[1]]):
        del found[0]
    if not found or not any(map(is_number, numeric)):
        raise Unreadable(NOT_A_TABLE)
    first = found[0]
    # A damaged or empty first row is still a row: it must be read or refused, never taken for a title.
    while first - 1 in sample and starts_like_row(above := split_fields(sample[first - 1], form.separator), form):
        if len(above) != len(kinds) and first - 2 not in sample and all(cell.isdecimal() for cell in above):
            break  # A count of rows, as Fortran programs like to write first.
        if _is_positional_header(above, split.rows[found[0]]):
            break
        first -= 1
    if {first - 1, first - 2} <= sample.keys() and _is_row_under_header(sample[first - 1], sample[first - 2], form):
        first -= 1
    titles = sum(at < first for at in sample)
    wordy = form.separator is None and "text" in kinds
    if titles > max(10, len(found)) or (wordy and (len(found) < 2 or (titles == first == 0 and kinds[0] == "text"))):
        raise Unreadable(NOT_A_TABLE)
    return form, first


def _best_split(sample: dict[int, str]) -> _Split:
    splits = [_split(sample, separator) for separator in _SEPARATORS]
    blanks = splits[-1]
    most = max(len(split.rows) for split in splits)
    if most == 0:
        raise Unreadable(NOT_A_TABLE)
    best = next(split for split in splits if len(split.rows) >= 0.6 * most)
    names = split_fields(sample.get(min(best.rows) - 1, ""), best.separator)
    if best.separator == "\t" and len(names) == best.width and all(names):
        return best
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
    rows = {at: cells for at, cells in rows.items() if any(map(is_number, cells))}
    widths = Counter(map(len, rows.values()))
    width = max(widths, key=lambda each: (widths[each], each), default=0)
    return _Split(separator, {at: cells for at, cells in rows.items() if len(cells) == width})


def _kind(cells: list[str]) -> Kind:
    if grouped := [cell for cell in cells if _GROUPED_DECIMAL.fullmatch(cell) and not is_number(cell)]:
        raise Unreadable(f"the number {grouped[0]!r} has a thousands separator; save it without one")
    if negative := next(filter(_ACCOUNTING.fullmatch, cells), None):
        raise Unreadable(f"{negative!r} may be a negative number; save it with a leading minus sign")
    numbers = sum(map(is_number, cells))
    words = sum(to_number(cell, True) is None for cell in cells)
    return "number" if numbers >= words else "text"


def _has_decimal_commas(cells: list[str], separator: str | None) -> bool:
    commas = [cell for cell in cells if _DECIMAL_COMMA.fullmatch(cell)]
    if commas and (any("." in cell for cell in cells) or (separator != ";" and all(map(_GROUPED.fullmatch, commas)))):
        raise Unreadable(
            f"the comma in {commas[0]!r} may mark decimals or thousands; save with decimal points and no grouping"
        )
    return bool(commas) or (separator == ";" and not any("." in cell for cell in cells))


def is_number(cell: str) -> bool:
    """Also `nan` and `inf`, but not a mark for a missing value."""
    value = to_number(cell, decimal_comma=not cell.endswith(","))
    return value is not None and (not math.isnan(value) or "nan" in cell.lower())


def is_comment(line: str) -> bool:
    return line.lstrip().startswith(COMMENT_MARKS) and not _ERROR_CELL.match(line)


def fits(cells: list[str], form: RowFormat) -> bool:
    return len(cells) == len(form.kinds) and all(
        kind != "number" or to_number(cell, form.decimal_comma) is not None
        for cell, kind in zip(cells, form.kinds, strict=True)
    )


def starts_like_row(cells: list[str], form: RowFormat) -> bool:
    numeric = [cell for cell, kind in zip(cells, form.kinds, strict=False) if kind == "number"]
    return bool(numeric) and is_number(numeric[0]) and 2 * sum(map(is_number, numeric)) >= len(numeric)


def _is_row_under_header(line: str, above: str, form: RowFormat) -> bool:
    """Names may be numbers, as in `time,300,310`, but not when the line above has the names."""
    cells, names = split_fields(line, form.separator), split_fields(above, form.separator)
    named = len(names) == len(cells) == len(form.kinds) and all(to_number(name) is None for name in names)
    return named and form.separator is not None and 2 * sum(map(is_number, cells)) >= form.kinds.count("number")


def _is_positional_header(cells: list[str], following: list[str]) -> bool:
    """pandas names unnamed columns 0, 1, 2."""
    indexed = cells[0] == ""
    names = cells[indexed:]
    counts = names == [str(at) for at in range(len(names))]
    return counts and (indexed or (len(names) > 2 and all("." in cell for cell in following)))
