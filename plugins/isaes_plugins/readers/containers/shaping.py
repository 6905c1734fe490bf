"""Sorts a container's arrays into flat datasets: tables, Markov chains and summaries of fields."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Literal

import numpy as np

from isaes.sdk.dataset import Array, Column, Dataset, Layout, Table
from isaes.sdk.reading import Parameter, Progress, Reading, Skipped
from isaes.sdk.record import Json
from isaes_plugins.readers.containers.variables import MAX_FIELD_VALUES, Group, Variable, check_size, scalar

_MAX_COMPONENTS = 32
_MAX_CHAINS = 128
_TIME = re.compile(r"(?-i:ts?)|times?|time_\w+|(time_?)?steps?|frames?|records?", re.IGNORECASE)
_SPACE = re.compile(
    r"n?[xyzr][sc]?|(lat|lon|lev|depth|height|cell|node|grid|atom|particle|point|radi|freq|wavenumber)\w*",
    re.IGNORECASE,
)
_SAMPLER = re.compile(r"chain|mcmc|posterior|draws|walker|accept|warm_?up|burn_?in|log_?p(rob|ost)?\b|\blp_*\b", re.I)


@dataclass(frozen=True)
class _Placed:
    """A variable, and the axes that come first: its rows, or its chains and draws."""

    variable: Variable
    role: Literal["columns", "chains", "field"]
    leading: tuple[int, ...]

    def values(self) -> Array:
        """With the leading axes first and all the others flattened into one."""
        values = self.variable.values()
        order = (*self.leading, *(at for at in range(values.ndim) if at not in self.leading))
        return values.transpose(order).reshape(*self.lengths, -1)

    @property
    def lengths(self) -> tuple[int, ...]:
        return tuple(self.variable.shape[at] for at in self.leading)

    def columns(self) -> list[Column]:
        name, unit = self.variable.name, self.variable.unit
        others = [range(length) for at, length in enumerate(self.variable.shape) if at not in self.leading]
        indices = [",".join(map(str, index)) for index in product(*others)]
        if not name:
            return [Column(name=f"column_{at + 1}") for at in range(len(indices))]
        return [Column(name=f"{name}[{index}]" if index else name, unit=unit) for index in indices]


@dataclass
class _Part:
    label: str
    columns: dict[Column, Array]
    layout: Layout = "table"
    axis: str | None = None
    description: str | None = None
    metadata: Json = field(default_factory=dict)


def shape_groups(file: str, groups: Sequence[Group]) -> Reading:
    """Nothing is loaded until the sizes of all that will be loaded are known to be within the limit."""
    placed = [_place_all(file, group) for group in groups]
    check_size(sum(each.variable.size * each.variable.item_bytes for group in placed for each in group))
    reading = Reading()
    for group, members in zip(groups, placed, strict=True):
        parts = list(_parts([each for each in members if each.leading]))
        words = [f"{name}: {text[:300]}" for name, text in _settings(groups[0], group) if isinstance(text, str)]
        for part in parts:
            path = "/".join(filter(None, (group.path, part.label if len(parts) > 1 else "")))
            if (dropped := _drop_unwritten(part)) and not reading.progress:
                detail = f"its last {dropped} records were never written, and were left out"
                reading.progress.append(Progress(file=file, ending="cut_short", unit="records", detail=detail))
            reading.tables.append(_table(file, path, part, words))
        for name, reason in group.left_out.items():
            reading.skipped.append(Skipped(file=_name(file, f"{group.path}/{name}".strip("/")), reason=reason))
    reading.parameters = list(_parameters(file, groups, placed, reading.tables))
    return reading


def _place_all(file: str, group: Group) -> list[_Placed]:
    variables = [_squeezed(each) for each in group.variables if each.size]
    vectors = {each.name: each.shape[0] for each in variables if len(each.shape) == 1}
    names = " ".join([file.rpartition("/")[2], group.path, *(each.name for each in variables), *group.attributes])
    sampled = bool(_SAMPLER.search(names))
    # Three axes tell draws from chains whichever comes first; two alone may as well be draws of several variables.
    ensembles: set[tuple[int, ...]] = {each.shape[:2] for each in variables if len(each.shape) == 3}
    placed = [_place(_with_axes(each, vectors), set(vectors.values()), sampled, ensembles) for each in variables]
    bulk = {each.variable.name for each in placed if each.role == "field" and each.variable.size > MAX_FIELD_VALUES}
    group.left_out |= dict.fromkeys(sorted(bulk), f"a bulk field, past the limit of {MAX_FIELD_VALUES:,} values")
    return [each for each in placed if each.variable.name not in bulk]


def _squeezed(variable: Variable) -> Variable:
    axes = variable.axes + (None,) * (len(variable.shape) - len(variable.axes))
    kept = [at for at, length in enumerate(variable.shape) if length > 1]
    if not kept and variable.axes:  # A table of one row is still a table.
        kept = [0]
    return replace(variable, shape=tuple(variable.shape[at] for at in kept), axes=tuple(axes[at] for at in kept))


def _with_axes(variable: Variable, vectors: dict[str, int]) -> Variable:
    """Where the format names no dimensions, a vector such as `t` or `x` of the same length does."""
    if len(variable.shape) < 2 or any(variable.axes):
        return variable
    spare = [name for pattern in (_TIME, _SPACE) for name in vectors if pattern.fullmatch(name)]
    axes = []
    for length in variable.shape:
        axes.append(name := next((each for each in spare if vectors[each] == length), None))
        spare = [each for each in spare if each != name]
    return replace(variable, axes=tuple(axes))


def _place(variable: Variable, lengths: set[int], sampled: bool, ensembles: set[tuple[int, ...]]) -> _Placed:
    shape, axes = variable.shape, variable.axes
    if len(shape) < 2:
        return _Placed(variable, "columns", (0,) * len(shape))
    if "chain" in axes and "draw" in axes:
        return _Placed(variable, "chains", (axes.index("chain"), axes.index("draw")))
    few, many = sorted((0, 1), key=shape.__getitem__)
    slim = shape[few] <= _MAX_CHAINS and 2 * shape[few] < shape[many] and math.prod(shape[2:]) <= 1000
    if sampled and slim and not any(axes) and (few == 0 or shape[:2] in ensembles):
        return _Placed(variable, "chains", (few, many))
    rows = next((at for at, name in enumerate(axes) if _TIME.fullmatch(name or "") or name == "draw"), None)
    if rows is None:
        lies_flat = len(shape) == 2 and shape[0] <= _MAX_COMPONENTS and shape[0] not in lengths
        rows = int(lies_flat and shape[1] > shape[0] and (shape[1] in lengths or shape[1] >= 10 * shape[0]))
    spatial = any(_SPACE.fullmatch(name or "") for at, name in enumerate(axes) if at != rows)
    narrow = variable.size <= _MAX_COMPONENTS * shape[rows]
    return _Placed(variable, "columns" if narrow and not spatial else "field", (rows,))


def _parts(members: list[_Placed]) -> Iterator[_Part]:
    together: dict[tuple[str, str | None, tuple[int, ...]], list[_Placed]] = {}
    named = {each.variable.axes[0] for each in members if len(each.variable.shape) == 1}
    for each in members:
        dimension = each.variable.axes[each.leading[-1]]
        if each.role != "field":
            together.setdefault((each.role, dimension if dimension in named else None, each.lengths), []).append(each)
    chains = 0
    for (role, dimension, lengths), alike in together.items():
        alike.sort(key=lambda each: not (each.variable.name == dimension or _TIME.fullmatch(each.variable.name)))
        arrays = [(each.columns(), each.values()) for each in alike]
        columns = {column: values[..., at] for names, values in arrays for at, column in enumerate(names)}
        first = alike[0].variable
        if role == "chains":
            for at in range(lengths[0]):
                chains += 1
                metadata: Json = {"shape": list(lengths), "axes": ["chain", "draw"], "chain": at + 1}
                draws = {column: values[at] for column, values in columns.items()}
                yield _Part(f"chain{chains}", draws, "chain", metadata=metadata)
        elif len(columns) > 1 or not _is_coordinate(first, members):
            part = _Part(dimension or first.name, columns)
            if first.name == dimension and len(first.shape) == 1:
                timed, spatial = _TIME.fullmatch(first.name), _SPACE.fullmatch(first.name)
                part.layout, part.axis = "series" if timed else "profile" if spatial else "table", dimension
            yield part
    vectors = {each.variable.name: each.variable for each in members if len(each.variable.shape) == 1}
    yield from (_field(each, vectors) for each in members if each.role == "field")


def _is_coordinate(variable: Variable, members: list[_Placed]) -> bool:
    return any(variable.name in each.variable.axes for each in members if len(each.variable.shape) > 1)


def _field(placed: _Placed, vectors: dict[str, Variable]) -> _Part:
    """A row for each time, with what shows a blow-up. Marked as understood, so that nothing averages it."""
    variable, values = placed.variable, placed.values()
    unwritten, cells = np.ma.getmaskarray(values), np.ma.filled(values, np.nan)
    holes = np.isnan(cells)
    present = np.where(holes, 0, cells)
    counts = (~holes).sum(axis=1)
    with np.errstate(all="ignore"):
        extreme = present[np.arange(len(present)), np.abs(present).argmax(axis=1)]
        rms = np.sqrt(np.einsum("ij,ij->i", present, present) / counts)
    along = variable.axes[placed.leading[0]]
    evolves = along is None or bool(_TIME.fullmatch(along)) or along == "draw"
    # NaN that is there from the start, or comes and goes, is a mask such as land; NaN that only spreads is damage.
    computed = (holes & ~unwritten).sum(axis=1)
    spreads = evolves and bool((np.diff(computed[~unwritten.all(axis=1)]) >= 0).all())
    lost = (counts == 0) | ((computed > computed[0]) & spreads)
    name, coordinate = variable.name or "field", vectors.get(along or "")
    columns = {}
    if coordinate and coordinate.size == len(cells):
        columns[Column(name=coordinate.name, unit=coordinate.unit)] = coordinate.values()
    axis = along if columns else None
    for label, summary in ((name, extreme), (f"rms({name})", rms)):
        masked: Array = np.ma.MaskedArray(np.where(lost, np.nan, summary), unwritten.all(axis=1))
        columns[Column(name=label, unit=variable.unit)] = masked
    size = " × ".join(map(str, variable.shape))
    description = f"a {size} field, as its value of largest magnitude and its RMS at each {along or 'index'}"
    metadata: Json = {"shape": list(variable.shape), "axes": list(variable.axes), "field": True, "understood": True}
    return _Part(name, columns, "series" if evolves else "profile", axis, description, metadata)


def _drop_unwritten(part: _Part) -> int:
    """Final records in which none of several variables was written are where the output stopped."""
    measured = [values for column, values in part.columns.items() if column.name != part.axis]
    if len(measured) < 2 or not all(np.ma.is_masked(values[-1]) for values in measured):
        return 0
    written = np.flatnonzero(~np.logical_and.reduce([np.ma.getmaskarray(values) for values in measured]))
    if not len(written):
        part.layout = "profile"
        return 0
    part.columns = {column: values[: written[-1] + 1] for column, values in part.columns.items()}
    return len(measured[0]) - int(written[-1]) - 1


def _table(file: str, path: str, part: _Part, comments: list[str]) -> Table:
    data = {column.name: np.ascontiguousarray(np.ma.filled(values, np.nan)) for column, values in part.columns.items()}
    notes: Json = {"comments": list(comments)} if comments else {}
    if missing := {
        column.name: int(np.ma.getmask(y).sum()) for column, y in part.columns.items() if np.ma.is_masked(y)
    }:
        notes["unwritten"] = dict(missing)
    dataset = Dataset(
        name=_name(file, path),
        file=file,
        rows=len(next(iter(data.values()))),
        columns=tuple(part.columns),
        layout=part.layout,
        axis=part.axis,
        description=part.description,
        metadata=part.metadata | notes,
    )
    return Table(dataset, data)


def _parameters(
    file: str, groups: Sequence[Group], placed: list[list[_Placed]], tables: list[Table]
) -> Iterator[Parameter]:
    """Attributes and single values describe the datasets under their group, or else under the nearest above it."""
    under: dict[str, list[str | None]] = {}
    for table in tables:
        path = table.dataset.name[len(file) + 1 :]
        while path:
            under.setdefault(path, []).append(table.dataset.name)
            path = path.rpartition("/")[0]
    for group, members in zip(groups, placed, strict=True):
        path = group.path
        while path and path not in under:
            path = path.rpartition("/")[0]
        found: list[tuple[str, float | str | None, str | None]] = [(*each, None) for each in _settings(group)]
        singles = [each.variable for each in members if not each.leading]
        found += [(each.name or "value", scalar(each.values()), each.unit) for each in singles]
        for (name, value, unit), dataset in product(found, under.get(path, [None])):
            if value is not None:
                yield Parameter(name=name, value=value, unit=unit, file=file, dataset=dataset)


def _settings(*groups: Group) -> list[tuple[str, float | str]]:
    merged = {name: scalar(value) for group in groups for name, value in group.attributes.items()}
    return [(name, value) for name, value in merged.items() if value is not None and not name.startswith("_")]


def _name(file: str, path: str) -> str:
    return f"{file}#{path}" if path else file
