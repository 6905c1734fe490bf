"""What function objects write: probes, forces, coefficients, residuals and sampled lines."""

import re
from dataclasses import dataclass

import numpy as np

from isaes.sdk.dataset import Array, Column, Dataset, Layout, Table
from isaes.sdk.errors import Unreadable
from isaes.sdk.expectation import Expectation
from isaes.sdk.reader import Folder, RunFile
from isaes.sdk.reading import Reading, Skipped
from isaes.sdk.record import Json
from isaes.sdk.rows import Kind, RowFormat, plain_lines, read_rows, to_number
from isaes_plugins.readers.openfoam.case import SOLVER, Case
from isaes_plugins.readers.openfoam.dictionary import Dictionary, section
from isaes_plugins.readers.openfoam.expectations import declared_criteria, residual_parameters

_TIME = r"\d[\d.]*(?:e[-+]?\d+)?"
_PATH = re.compile(rf"((?:.*/)?)({_TIME})/([^/]+?)(?:_({_TIME})(?=\.dat))?(\.dat)?(?:\.gz)?")
_HEADER = re.compile(rb"(?:[ \t]*(?:#[^\n]*)?\n)*")
_TIME_HEADER = re.compile(rb"^#\s*Time\b", re.MULTILINE)
_OWN_TITLE = re.compile(rb"# (Probe 0 \(|Forces?\s|Moments?\s|Solver information|Residuals)")
_PROBE = re.compile(r"# Probe (\d+) \(([^)]*)\)(.*)")
_COMPONENTS = {
    1: [""],
    3: list("xyz"),
    6: ["xx", "xy", "xz", "yy", "yz", "zz"],
    9: [a + b for a in "xyz" for b in "xyz"],
}
_UNSET = -1e299
"""A probe outside the mesh reads -1e300."""


@dataclass(frozen=True)
class _Part:
    columns: dict[str, Array]
    comments: list[str]
    first_line: int
    skipped: list[Skipped]
    unbroken: bool = False
    """Whether every line below the header is a row."""


def recognises(file: RunFile) -> bool:
    if not _PATH.fullmatch(file.name):
        return False
    head = plain_lines(file.head())
    if "postProcessing/" in file.name:
        return (
            file.plain_name.suffix in (".xy", ".raw") or head.startswith(b"# Probe") or bool(_TIME_HEADER.search(head))
        )
    return bool(_OWN_TITLE.match(head) and _TIME_HEADER.search(head))


def read(file: RunFile, folder: Folder) -> Reading:
    if file.plain_name.suffix == ".raw":
        raise Unreadable("a sampled surface, which is a bulk field")
    case, versions = Case.of(file, folder), _versions(file, folder)
    if file.plain_name.suffix == ".xy":
        if file.name != versions[-1].name:
            raise Unreadable(f"an earlier sample than {versions[-1].name}")
        return _profile(file, case)
    # The first file stands for all its restarts.
    return _history(file, [_parse(each) for each in versions], case) if file.name == versions[0].name else Reading()


def _versions(file: RunFile, folder: Folder) -> list[RunFile]:
    """The same output under every start time, earliest first. A second start from one time adds it to the name."""
    own = _PATH.fullmatch(file.name)
    found = []
    for other in folder.under(own[1] if own else ""):
        name = other.name
        match = other.size and _PATH.fullmatch(name)
        if own and match and match.group(1, 3, 5) == own.group(1, 3, 5):
            found.append(((to_number(match[2]) or 0, match[4] is not None, name), other))
    return [other for _, other in sorted(found, key=lambda each: each[0])]


def _parse(file: RunFile) -> _Part:
    content = plain_lines(file.content())
    header = _HEADER.match(content)
    start = header.end() if header else 0
    comments = [line for line in content[:start].decode(errors="replace").splitlines() if line.strip()]
    first_line = content.count(b"\n", 0, start) + 1
    # A line without its line feed may end in mid-number, unless a parenthesis closes it.
    content += b"\n" if content.endswith(b")") else b""
    body = content[start : content.rfind(b"\n") + 1].translate(bytes.maketrans(b"()", b"  "))
    cells = body[: body.find(b"\n") + 1].decode(errors="replace").split()
    if not cells:
        return _Part({}, comments, first_line, [])
    kinds: list[Kind] = ["ignored" if to_number(cell) is None else "number" for cell in cells]
    rows = read_rows(body, 0, len(body), RowFormat(tuple(kinds)), first_line)
    names = [name for name, kind in zip(_names(comments, len(cells)), kinds, strict=True) if kind == "number"]
    strays = [number for number, line in rows.strays if not line.lstrip().startswith("#")]
    if content[content.rfind(b"\n") + 1 :].strip():
        strays.append(content.count(b"\n") + 1)
    reason = f"{len(strays)} cut or irregular lines, from line {strays[0]}" if strays else None
    columns = {name: np.where(y < _UNSET, np.nan, y) for name, y in zip(names, rows.columns, strict=True)}
    skipped = [Skipped(file=file.name, reason=reason)] if reason else []
    return _Part(columns, comments, first_line, skipped, body.count(b"\n") == len(rows.columns[0]))


def _names(comments: list[str], width: int) -> list[str]:
    if probes := [match[1] for line in comments if (match := _PROBE.match(line))]:
        suffixes = _COMPONENTS.get((width - 1) // len(probes), [])
        names = ["Time", *(f"probe{probe}_{each}".rstrip("_") for probe in probes for each in suffixes)]
    else:
        header = comments[-1].lstrip("# ") if comments else ""
        names = header.split()
        if groups := re.findall(r"(force|moment)s?\(([a-z ]+)\)", header):
            vectors = [f"{what}_{part}" for what, parts in groups for part in parts.split()]
            names = ["Time", *(f"{vector}_{axis}" for vector in vectors for axis in "xyz")]
        elif header.count("(") and re.search(r"\s\(", header):
            names = header.replace("(", " ").replace(")", " ").split()
        elif len(names) > 1 and len(names) != width == 1 + 3 * (len(names) - 1):
            names = [names[0], *(f"{name}_{axis}" for name in names[1:] for axis in "xyz")]
    if len(set(names)) == len(names) == width:
        return names
    return ["Time", *(f"column{at}" for at in range(2, width + 1))]


def _history(file: RunFile, parts: list[_Part], case: Case) -> Reading:
    skipped = [each for part in parts for each in part.skipped]
    if not (parts := [part for part in parts if part.columns]):
        raise Unreadable("it has a header but no rows")
    columns = _joined(parts)
    comments, axis = parts[-1].comments, next(iter(columns))
    probes = [match for line in comments if (match := _PROBE.match(line))]
    groups = _monitored(file, list(columns)[1:], comments)
    metadata: Json = {"understood": True, "monitor": bool(groups), "restarts": len(parts) - 1, "case": case.root}
    if len(parts) == 1 and parts[0].unbroken and len(columns[axis]) == len(parts[0].columns[axis]):
        metadata["lines_per_row"] = 1
    if probes:
        metadata["probes"] = {f"probe{each[1]}": [to_number(x) for x in each[2].split()] for each in probes}
    layout: Layout = "iterations" if case.steady else "series"
    reading = Reading(
        [_table(file, columns, layout, parts[0].first_line, metadata, case.steady is False)], skipped=skipped
    )

    def expect(kind: str, parameters: Json, basis: str) -> None:
        reading.expectations.append(
            Expectation(kind=kind, dataset=file.name, parameters=parameters, origin="read", basis=basis)
        )

    for column, related in groups.items() if case.steady is not None else ():
        if np.nan_to_num(columns[column]).any():
            basis = "a monitor of a steady solver" if case.steady else "a monitor of a transient run"
            expect("steady", {"column": column, "scale_columns": list(related), "transient": not case.steady}, basis)
    is_residuals = comments[:1] and "Residuals" in comments[0]
    residuals = [name for name in columns if name != axis and (name.endswith("_initial") or is_residuals)]
    if residuals and case.steady and not any(SOLVER.fullmatch(program) for program, _ in case.logs):
        expect("residuals", residual_parameters(residuals, declared_criteria(case)), "a steady case with no log")
    return reading


def _joined(parts: list[_Part]) -> dict[str, Array]:
    """A restart replaces every row from its first time on."""
    names = list(parts[-1].columns)
    pieces, until = [], np.inf
    for part in reversed(parts):
        times = next(iter(part.columns.values()))
        kept = times < until
        pieces.append([part.columns.get(name, np.full(len(times), np.nan))[kept] for name in names])
        until = min([until, *times[:1]])
    return {name: np.concatenate(each[::-1]) for name, each in zip(names, zip(*pieces, strict=True), strict=True)}


def _monitored(file: RunFile, names: list[str], comments: list[str]) -> dict[str, list[str]]:
    """The columns that should settle, each with those of its kind, whose size tells what a small change is."""
    title = comments[0].lstrip("# ") if comments else ""
    if title.startswith("Probe"):
        return dict.fromkeys(names, names)
    if coefficients := [name for name in names if name in ("Cd", "Cl")]:
        return dict.fromkeys(coefficients, coefficients)
    if title.startswith(("Force", "Moment")):
        alike = [name for name in names if not name.startswith("moment")]
        return dict.fromkeys([name for name in alike if name.startswith("total")] or alike, alike)
    if "FieldValue" in file.name or title.startswith("Region"):
        return dict.fromkeys(names, names) if any(name.endswith("_x") for name in names) else {n: [n] for n in names}
    return {}


def _profile(file: RunFile, case: Case) -> Reading:
    part = _parse(file)
    if not part.columns:
        raise Unreadable("it has no rows")
    values = list(part.columns.values())
    names = list(part.columns) if "Time" not in part.columns else _sampled_names(file, case, len(values))
    table = _table(file, dict(zip(names, values, strict=True)), "profile", part.first_line, {"understood": True})
    return Reading([table], skipped=part.skipped)


def _sampled_names(file: RunFile, case: Case, width: int) -> list[str]:
    """With no header, the fields are in the file's name and the axis in the controlDict."""
    *_, function, _, name = file.name.split("/")
    settings = section(case.control, "functions", function) or case.dictionary(f"system/{function}")
    stem = name.removesuffix(".gz").removesuffix(".xy")
    line = max((key for key in _sets(settings) if stem.startswith(key + "_")), key=len, default=stem.partition("_")[0])
    axis = str(_sets(settings).get(line, "position"))
    axes = list("xyz") if axis == "xyz" else [axis]
    fields = re.findall(r"p_rgh|[^_]+", stem[len(line) :])
    suffixes = _COMPONENTS.get((width - len(axes)) // max(len(fields), 1), [])
    names = [*axes, *(field + each for field in fields for each in suffixes)]
    return names if len(set(names)) == len(names) == width else [f"column{at}" for at in range(1, width + 1)]


def _sets(settings: Dictionary) -> dict[str, str]:
    """The axis of each sampled line, whether the lines stand in a list or in a dictionary."""
    lines = settings | section(settings, "sets")
    return {name: str(each["axis"]) for name, each in lines.items() if isinstance(each, dict) and "axis" in each}


def _table(
    file: RunFile, columns: dict[str, Array], layout: Layout, first_line: int, metadata: Json, seconds: bool = False
) -> Table:
    axis = next(iter(columns))
    dataset = Dataset(
        name=file.name,
        file=file.name,
        rows=len(columns[axis]),
        columns=tuple(Column(name=name, unit="s" if seconds and name == axis else None) for name in columns),
        layout=layout,
        axis=axis,
        first_line=first_line,
        metadata=metadata,
    )
    return Table(dataset, columns)
