"""Grace files as the GROMACS tools write them: legends name the columns, and axis labels give the units."""

import re
from dataclasses import dataclass

from isaes.sdk.dataset import Column, Dataset, Table
from isaes.sdk.errors import Unreadable
from isaes.sdk.reader import RunFile
from isaes.sdk.reading import Progress, Reading
from isaes.sdk.rows import RowFormat, plain_lines, read_rows
from isaes_plugins.readers.gromacs.expectations import unit_of

_FIRST_ROW = re.compile(rb"^[ \t]*[-+.\d].*", re.MULTILINE)
_LABEL = re.compile(r"(.*?)\s*\((.*)\)")


@dataclass(frozen=True)
class Header:
    text: str

    @classmethod
    def of(cls, content: bytes) -> "Header":
        row = _FIRST_ROW.search(content)
        return cls(content[: row.start() if row else None].decode(errors="replace"))

    def quoted(self, keyword: str) -> str:
        found = re.search(rf'^@\s*{keyword}\s+"(.*)"', self.text, re.MULTILINE)
        return found[1] if found else ""

    @property
    def legends(self) -> dict[int, str]:
        found = re.findall(r'^@\s*(?:s(\d+)\s+legend|legend\s+string\s+(\d+))\s+"(.*)"', self.text, re.MULTILINE)
        return {int(new or old): name for new, old, name in found}

    @property
    def holds_energies(self) -> bool:
        return self.quoted("title").lower() == "gromacs energies"

    @property
    def source(self) -> str | None:
        """The energy file that it was drawn from, without its directory and extension."""
        found = re.search(r"energy\b.* -f +(?:\S*/)?(\S+)", self.text)
        return found[1].removesuffix(".edr") if found else None


def read_xvg(file: RunFile) -> tuple[Reading, Header]:
    """One table for each set of rows; `&` separates them."""
    content = plain_lines(file.content())
    header, reading = Header.of(content), Reading()
    sets = re.split(rb"\n&[ \t]*(?=\n|\Z)", content) if b"\n&" in content else [content]
    sets = [each + b"\n" for each in sets[:-1]] + sets[-1:]
    several, line = sum(_FIRST_ROW.search(each) is not None for each in sets) > 1, 1
    for text in sets:
        if first := _FIRST_ROW.search(text):
            name = f"{file.name}#{len(reading.tables) + 1}" if several else file.name
            _read_set(text, first, line + text.count(b"\n", 0, first.start()), name, file, header, reading)
        line += text.count(b"\n")
    if not reading.tables:
        raise Unreadable("it has no rows")
    return reading, header


def _read_set(
    text: bytes, first: re.Match[bytes], line: int, name: str, file: RunFile, header: Header, reading: Reading
) -> None:
    width = len(first[0].split())
    stop = len(text) if text.endswith(b"\n") or _ends_whole(text, width) else text.rfind(b"\n") + 1
    rows = read_rows(
        text, first.start(), max(stop, first.start()), RowFormat(tuple("number" for _ in range(width))), line
    )
    for number, stray in rows.strays:
        if not stray.lstrip().startswith(("#", "@")):
            raise Unreadable(f"line {number} is not a row of {width} numbers: {stray.strip()[:60]!r}")
    count = len(rows.columns[0])
    if text[stop:].strip():
        detail, last = "the last line is cut off, and was left out", line + text.count(b"\n", first.start())
        reading.progress.append(
            Progress(file=file.name, ending="cut_short", done=count, unit="rows", detail=detail, line=last)
        )
    if count:
        columns = _columns(header, width)
        dataset = Dataset(name=name, file=file.name, rows=count, columns=columns, axis=columns[0].name, first_line=line)
        reading.tables.append(Table(dataset, {each.name: y for each, y in zip(columns, rows.columns, strict=True)}))


def _ends_whole(text: bytes, width: int) -> bool:
    """Whether a last line with no line ending has every field, and as many digits in the last as the line above."""
    above, last = (line.split() for line in [b"", *text[-(2**16) :].split(b"\n")][-2:])
    if not len(above) == len(last) == width:
        return False
    return last[-1][-1:].isdigit() and len(last[-1].partition(b".")[2]) >= len(above[-1].partition(b".")[2])


def _columns(header: Header, width: int) -> tuple[Column, ...]:
    x_name, x_unit = _name_and_unit(header.quoted(r"xaxis\s+label"))
    y_name, y_unit = _name_and_unit(header.quoted(r"yaxis\s+label"))
    columns = {x_name or "column_1": x_unit}
    legends = header.legends
    for at in range(width - 1):
        name = legends.get(at) or (y_name if width == 2 else "") or f"column_{at + 2}"
        # The label of gmx energy lists each unit once, however many columns have it.
        unit = y_unit if "), (" not in (y_unit or "") else unit_of(name)
        if y_unit and y_unit.startswith("kJ/mol ["):  # Free energies; lambda has no unit.
            unit = None if "state" in name else "kJ/mol"
        columns[f"{name} ({at + 2})" if name in columns else name] = unit
    return tuple(Column(name=name, unit=unit) for name, unit in columns.items())


def _name_and_unit(label: str) -> tuple[str, str | None]:
    label = re.sub(r"\\S(.*?)\\N", r"^\1", label)
    found = _LABEL.fullmatch(label)
    return (found[1], found[2] or None) if found and label != "g(r)" else (label, None)
