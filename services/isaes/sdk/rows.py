"""Turns lines of text into columns, once their layout is known."""

import csv
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from isaes.sdk.dataset import Array

BULK_BYTES = 2**20
"""Below this, Python has finished before polars would have loaded."""
_SLICE_BYTES = 2**23
COMMENT_MARKS = ("#", "%", "@", "!", "//")

_MISSING = {"", "na", "n/a", "#n/a", "null", "none", "missing", "-", "--", "?"}
_FORTRAN = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+))[dq]([-+]?\d+)|([-+]?\d*\.\d+)([-+]\d{3})")
_UNDEFINED = re.compile(r"[-+]?(nan\(\w*\)|nan[qs]|1\.#(ind|qnan|snan)\d*)|\*{2,}|#(div/0|num|value|ref)!")

Kind = Literal["number", "text", "ignored"]


@dataclass(frozen=True)
class RowFormat:
    kinds: tuple[Kind, ...]
    separator: str | None = None
    """None for any run of blanks."""
    decimal_comma: bool = False


@dataclass
class ParsedRows:
    columns: list[Array] = field(default_factory=list)
    """One for each field that is not ignored."""
    strays: list[tuple[int, str]] = field(default_factory=list)
    """The lines that are neither rows nor blank, comments among them, each with its number."""


def read_rows(content: bytes, start: int, stop: int, form: RowFormat, first_line: int) -> ParsedRows:
    """Parse `content[start:stop]`, which holds whole lines that end in a line feed."""
    parsed = ParsedRows()
    # Numbers grow in place: joining pieces at the end would need twice the memory.
    pieces: list[bytearray | list[Array]] = [
        bytearray() if kind == "number" else [] for kind in form.kinds if kind != "ignored"
    ]
    for text, regular in _in_bulk(content, start, stop, form, _SLICE_BYTES):
        columns = regular or _read_each_line(text, form, first_line, parsed.strays)
        for piece, column in zip(pieces, columns, strict=True):
            if isinstance(piece, bytearray):
                piece += np.ascontiguousarray(column).data
            else:
                piece.append(column)
        first_line += count_lines(text, 0, len(text))
    parsed.columns = [np.frombuffer(each) if isinstance(each, bytearray) else np.concatenate(each) for each in pieces]
    return parsed


def count_lines(content: bytes, start: int, stop: int) -> int:
    """The line feeds in `content[start:stop]`, several times quicker than `bytes.count`."""
    codes = np.frombuffer(content, dtype=np.uint8)[start:stop]
    return sum(int(np.count_nonzero(codes[at : at + 2**18] == ord("\n"))) for at in range(0, len(codes), 2**18))


def _in_bulk(
    content: bytes, start: int, stop: int, form: RowFormat, size: int
) -> Iterator[tuple[bytes, list[Array] | None]]:
    """Each slice, with its columns if polars could read them. One odd line slows only the small slice around it."""
    if stop - start < BULK_BYTES:
        yield content[start:stop], None
        return
    from isaes.sdk.bulk_rows import read_regular_rows

    for text in slices(content, start, stop, size=size):
        columns = read_regular_rows(text, form)
        if columns is None and size == _SLICE_BYTES:
            yield from _in_bulk(text, 0, len(text), form, size // 64)
        else:
            yield text, columns


def slices(content: bytes, start: int, stop: int, boundary: bytes = b"\n", size: int = _SLICE_BYTES) -> Iterator[bytes]:
    """Pieces of a few megabytes, so that working copies stay small. `boundary` begins with a line feed."""
    while start < stop:
        end = content.find(boundary, start + size, stop) + 1 or stop
        yield content[start:end]
        start = end


def plain_lines(content: bytes) -> bytes:
    """Without a byte-order mark, and with every line ending a line feed."""
    content = content.removeprefix(b"\xef\xbb\xbf")
    return content.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in content else content


def split_fields(line: str, separator: str | None) -> list[str]:
    if '"' not in line:
        return line.split(separator)
    if separator is None:
        line = line.strip().replace("\t", " ")
    return next(csv.reader([line], delimiter=separator or " ", skipinitialspace=True))


def to_number(text: str, decimal_comma: bool = False) -> float | None:
    """A number as C, Fortran or a spreadsheet writes it; NaN for a missing value; None for anything else."""
    text = text.strip().lower().replace("−", "-")
    if decimal_comma:
        text = text.replace(",", ".")
    try:
        return None if "_" in text else float(text)
    except ValueError:
        if match := _FORTRAN.fullmatch(text):
            return float("e".join(filter(None, match.groups())))
        return math.nan if text in _MISSING or _UNDEFINED.fullmatch(text) else None


def _read_each_line(text: bytes, form: RowFormat, first_line: int, strays: list[tuple[int, str]]) -> list[Array]:
    numeric = [at for at, kind in enumerate(form.kinds) if kind == "number"]
    textual = [at for at, kind in enumerate(form.kinds) if kind == "text"]
    width, blank = len(form.kinds), " \t" + (form.separator or "")
    numbers: list[float | None] = []
    words: list[str] = []
    for line_number, line in enumerate(text.decode(errors="replace").split("\n"), first_line):
        if not line.strip(blank):
            continue
        cells = split_fields(line, form.separator)
        if len(cells) != width:
            cells = split_fields(line.partition(" #")[0], form.separator)
            if len(cells) > width and not "".join(cells[width:]).strip():
                cells = cells[:width]
        if len(cells) != width or (line.lstrip().startswith(COMMENT_MARKS) and to_number(cells[0]) is None):
            strays.append((line_number, line))
            continue
        row: list[float | None]
        try:
            row = [float(cells[at]) for at in numeric]
        except ValueError:
            row = [to_number(cells[at], form.decimal_comma) for at in numeric]
            if None in row:
                strays.append((line_number, line))
                continue
        numbers += row
        if textual:
            words += [cells[at].strip() for at in textual]
    columns = {at: np.array(numbers[n :: len(numeric)], dtype=np.float64) for n, at in enumerate(numeric)}
    columns |= {at: np.array(words[n :: len(textual)], dtype=object) for n, at in enumerate(textual)}
    return [columns[at] for at in sorted(columns)]
