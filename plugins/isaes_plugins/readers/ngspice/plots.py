"""The three ways in which ngspice writes vectors: raw files, `wrdata` and printed pages."""

import re
from dataclasses import dataclass

import numpy as np

from isaes.sdk.dataset import Array
from isaes.sdk.errors import Unreadable
from isaes.sdk.rows import plain_lines, to_number
from isaes_plugins.readers.ngspice.deck import Written

_DATA = re.compile(rb"^(Binary|Values):\r?\n", re.MULTILINE)
_KINDS = {"transient": "tran", "ac": "ac", "dc": "dc", "operating": "op"}
_REAL_VALUED = re.compile(r"(?i)(v?db|v[mpri]|mag|abs|c?ph|phase|real|imag|group_delay)\(")
_PAGE_TITLE = re.compile(r"\s+((?:Transient|AC|DC|Noise|Operating) .*?)  \w{3} \w{3} ")


@dataclass
class Plot:
    """One analysis. The first vector is its scale, except in an operating point."""

    title: str
    vectors: dict[str, Array]
    cut: bool = False

    @property
    def kind(self) -> str:
        return _KINDS.get(self.title.lower().partition(" ")[0], "other")


def read_raw(content: bytes) -> list[Plot]:
    plots, at = [], 0
    while mark := _DATA.search(content, at):
        header, _, variables = content[at : mark.start()].decode(errors="replace").partition("\nVariables:")
        fields = {key: value.strip() for key, _, value in (line.partition(":") for line in header.splitlines())}
        names = [words[1] for line in variables.splitlines() if len(words := line.split()) > 2]
        if not names or not fields.get("No. Points", "").isdigit():
            raise Unreadable("a raw file whose header lacks its variables or number of points")
        if "unpadded" in fields.get("Flags", "") or "LTspice" in fields.get("Command", ""):
            raise Unreadable("an unpadded or LTspice raw file; only ngspice's padded layout is read")
        points, is_complex = int(fields["No. Points"]), "complex" in fields.get("Flags", "")
        width = len(names) * (1 + is_complex)
        at = following if (following := content.find(b"Title: ", mark.end())) >= 0 else len(content)
        if mark[1] == b"Binary":
            rows = (at - mark.end()) // (8 * width)
            values = np.frombuffer(content, "<f8", rows * width, mark.end()).reshape(rows, width)
        else:
            cells = content[mark.end() : content.rfind(b"\n", 0, at) + 1].replace(b",", b" ").split()
            rows = len(cells) // (width + 1)
            try:
                values = np.array(cells[: rows * (width + 1)], dtype=float).reshape(rows, width + 1)[:, 1:]
            except ValueError:
                raise Unreadable("a raw file with a value that is not a number") from None
        values = np.ascontiguousarray(values).view(complex) if is_complex else values
        vectors = {name: values[:, column].copy() for column, name in enumerate(names)}
        # The count is filled in when an analysis ends, so one that was killed still says zero.
        plots.append(Plot(fields.get("Plotname", ""), vectors, cut=rows < points or points == 0))
    if not plots:
        raise Unreadable("a raw file that ends before its first values")
    return plots


def read_wrdata(columns: list[Array], written: Written, kind: str) -> Plot | None:
    """None if the columns are not those that the command writes. Each vector follows its own copy of the scale."""
    title = {"tran": "Transient analysis", "ac": "AC analysis", "dc": "DC sweep"}.get(kind, "Written vectors")
    scale, *rest = columns
    vectors = {{"tran": "time", "ac": "frequency", "dc": "sweep"}.get(kind, "scale"): scale}
    for position, name in enumerate(written.vectors):
        if position and not written.single_scale and not (rest and np.array_equal(rest.pop(0), scale)):
            return None
        if not rest:
            return None
        vectors[name] = rest.pop(0)
        if kind == "ac" and rest and not _REAL_VALUED.search(name):
            vectors[name] = vectors[name] + 1j * rest.pop(0)
    return None if rest else Plot(title, vectors)


def read_printed(content: bytes) -> list[Plot]:
    """Pages repeat their heading, and vectors that do not fit the width follow as further tables."""
    tables: list[tuple[str, list[str], list[list[complex]]]] = []
    title, names = "", list[str]()
    for line in plain_lines(content).decode(errors="replace").split("\n")[:-1]:
        if heading := _PAGE_TITLE.match(line):
            title = heading[1]
        elif line.startswith("Index "):
            names = line.split()[1:]
        elif names and re.match(r"\d+\t", line):
            index, *cells = line.replace(",\t", ",").replace(", ", ",").split()
            if index == "0":
                tables.append((title, names, []))
            if tables and len(cells) == len(names):
                tables[-1][2].append([_value(cell) for cell in cells])
    plots: list[Plot] = []
    for title, names, rows in (each for each in tables if each[2]):
        vectors = {name: np.array(column) for name, column in zip(names, zip(*rows, strict=True), strict=True)}
        before = plots[-1].vectors if plots and plots[-1].title == title else {}
        if np.array_equal(before.get(names[0], ()), vectors[names[0]]) and not before.keys() & set(names[1:]):
            before |= vectors
        else:
            plots.append(Plot(title, vectors))
    return plots


def _value(cell: str) -> complex:
    parts = [np.nan if (number := to_number(part)) is None else number for part in cell.split(",")]
    return parts[0] if len(parts) == 1 else complex(parts[0], parts[1])
