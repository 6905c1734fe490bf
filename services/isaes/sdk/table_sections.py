"""Finds where one text table ends and another begins."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from isaes.sdk.errors import Unreadable
from isaes.sdk.table_header import find_columns
from isaes.sdk.table_layout import find_layout, is_number

_SAMPLE_BYTES = 2**15
_SAMPLE_ROWS = 12
# A line that starts with a word, after any comment mark, and in which no field is a number.
_HEADING = re.compile(
    rb"\n[ \t\",;#%!]*+[A-Za-z\x80-\xff](?![^\n]*?[,;\t| ]\"?[-+]?\.?\d[-+.\deEdD]*+\"?[,;\t| \n])[^\n]*+"
)
_ROW = re.compile(
    rb"^(?![ \t]*[#%!@])(?:[^\n]*?[,;\t|])?[ \t\"]*[-+]?\.?\d|^[^#%!@\n]* [-+]?\.?\d\S* +[-+]?\.?\d", re.M
)


@dataclass(frozen=True)
class _Outline:
    names: tuple[str, ...]
    """Empty strings where there is no header."""
    rows: int
    numeric: bool


def table_starts(content: bytes) -> list[int]:
    """The offset of each table with its titles. A header that is repeated, as after a restart, starts none."""
    starts = [0]
    current: _Outline | None = None
    harmless: set[bytes] = set()
    breaks = [*_breaks(content), (len(content), len(content))]
    for (start, heading_end), (stop, _) in pairwise(breaks):
        heading = content[start:heading_end]
        current = current or _outline(content, 0, start)
        # What comes first may be settings, one to a line, and no table.
        if not current or not (any(current.names) or (current.numeric and current.rows > 2)):
            current = None
        elif heading not in harmless:
            following = _outline(content, start, stop)
            if following and _is_new(current, following, spaced=not heading.split(b"\n")[0].strip(b" \t,;")):
                starts.append(start)
                current, harmless = following, set()
            else:
                harmless.add(heading)
    return starts


def _is_new(current: _Outline, following: _Outline, spaced: bool) -> bool:
    if not any(following.names) or following.names == current.names:
        return False
    if len(following.names) != len(current.names):
        return len(following.names) > 1 or spaced
    # With the same width, the words may be a remark that happens to have one for each column.
    shared = set(following.names) & set(current.names)
    return bool(shared) or (spaced and any(current.names))


def _breaks(content: bytes) -> Iterator[tuple[int, int]]:
    """Each stretch of titles and headings that comes after a row: its start, and the end of its first heading."""
    searched = 0
    for heading in _HEADING.finditer(content):
        if is_number(re.split(r"[\s,;]", heading[0].decode(errors="replace").strip())[0]):
            continue  # A row of nan.
        if _ROW.search(content, searched, heading.start()):
            start = heading.start() + 1
            while start > searched + 1 and not _ROW.match(
                content, above := content.rfind(b"\n", 0, start - 1) + 1, start
            ):
                start = above
            yield start, heading.end()
        searched = heading.end()


def _outline(content: bytes, start: int, stop: int) -> _Outline | None:
    stop = min(stop, content.find(b"\n", start + _SAMPLE_BYTES) + 1 or stop)
    lines, rows = [], 0
    for line in content[start:stop].split(b"\n"):
        rows += bool(_ROW.match(line))
        if rows > _SAMPLE_ROWS:
            break
        lines.append(line.decode(errors="replace"))
    try:
        form, first = find_layout(lines)
    except Unreadable:
        return None
    columns, _ = find_columns(lines[:first], form)
    names = [column.name for column in columns]
    while len(names) > 1 and not names[-1] and any(names):
        names.pop()  # Left by a trailing separator.
    return _Outline(tuple(names), rows, "text" not in form.kinds)
