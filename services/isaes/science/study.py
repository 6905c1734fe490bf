"""A study's one table, and the derived datasets on which its runs are analysed together."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from isaes.science.design import COUNT, Design, point
from isaes.science.members import Run
from isaes.sdk.analysis import Analysis, Estimate, Finding
from isaes.sdk.dataset import Array, Column, Dataset, Table
from isaes.sdk.examination import VERDICTS, Member, Study, Verdict
from isaes.sdk.expectation import Expectation
from isaes.sdk.figure import Axis, Figure, Series
from isaes.sdk.numbers import format_number
from isaes.sdk.record import Json

MAIN_RESULTS = 4
NEGLIGIBLE = 0.005
"""Of a quantity's own size, or that of the vector of which it is a component."""
LEAST_ORDER = 0.5
_DERIVED = "study#"
_COST = re.compile(r".*(cpu|wall|elapsed|runtime|seconds|memory|iter|steps).*|time|seed", re.IGNORECASE)
_COMPONENT = re.compile(r"_?[xyz]{1,2}$")


@dataclass(frozen=True)
class Judged:
    """A run with what its own checks found."""

    run: Run
    verdict: Verdict
    findings: Sequence[Finding]
    results: Mapping[tuple[str, str], Estimate]
    """By the dataset's name within the run, and the column."""


def tabulate(design: Design, judged: Sequence[Judged], analyses: Sequence[Analysis]) -> Study:
    values: dict[tuple[str, str], set[float]] = {}
    for each in judged:
        for key, result in each.results.items():
            values.setdefault(key, set()).add(result.value)
    analyses = sorted(analyses, key=relative_error)
    best = [(each.dataset, each.column) for analysis in analyses for each in analysis.estimates]
    ranks = {(name.removeprefix(_DERIVED), column): rank for rank, (name, column) in enumerate(best)}
    keys = [key for key in values if len(values[key]) > 1 and not _COST.fullmatch(key[1])] or list(values)
    keys = sorted(keys, key=lambda key: ranks.get(key, len(ranks)))[:MAIN_RESULTS]
    columns = [column for _, column in keys]
    inputs = [name for name in (*design.inputs, *design.seeds) if name != "variant"]
    members = [
        Member(
            name=each.run.name,
            parameters={name: each.run.settings[name] for name in inputs if name in each.run.settings},
            verdict=each.verdict,
            finding=next((found for found in each.findings if found.status not in ("pass", "note")), None),
            results=tuple(each.results.get(key) for key in keys),
        )
        for each in sorted(judged, key=lambda each: (-VERDICTS.index(each.verdict), _size(each.run, design)))
    ]
    return Study(
        kind=design.kind,
        description=design.describe(len(judged)),
        parameters=tuple(inputs),
        quantities=tuple(column if columns.count(column) == 1 else f"{column} ({part})" for part, column in keys),
        members=tuple(members),
        analyses=tuple(each.id for each in analyses),
    )


def relative_error(analysis: Analysis) -> float:
    """Puts the best-determined extrapolations first, since a study of a flow has dozens."""
    extrapolated = [each for each in analysis.estimates if each.error_kind == "discretisation" and each.value]
    return min(((each.standard_error or 0) / abs(each.value) for each in extrapolated), default=np.inf)


def derive(
    design: Design, judged: Sequence[Judged], tables: Mapping[str, Table]
) -> Iterator[tuple[Table, list[Expectation]]]:
    """For each dataset that the sound runs share: a table with a row for each run, and what to ask of it."""
    sound = [each for each in judged if VERDICTS.index(each.verdict) < VERDICTS.index("defective")]
    sound = [each for each in sound if None not in point(each.run, design.inputs)]
    groups: dict[str, list[Judged]] = {}
    for each in sorted(sound, key=lambda each: _size(each.run, design)):
        # Each problem has its own refinement.
        at = "".join(f", {name}={each.run.settings[name]}" for name in design.swept) if design.resolution else ""
        groups.setdefault(at, []).append(each)
    for at, group in groups.items():
        for part in dict.fromkeys(part for each in group for part, _ in each.results):
            rows = [each for each in group if any(key[0] == part for key in each.results)]
            if len(rows) > 1 and (derived := _derived(design, part, at, rows, tables)):
                yield derived


def _size(run: Run, design: Design) -> float:
    """Coarse before fine."""
    size = run.settings.get(design.resolution or "")
    return 0 if size is None or isinstance(size, str) else size if COUNT.fullmatch(design.resolution or "") else -size


def _derived(
    design: Design, part: str, at: str, rows: Sequence[Judged], tables: Mapping[str, Table]
) -> tuple[Table, list[Expectation]] | None:
    units = {column: found.unit for each in rows for (of, column), found in each.results.items() if of == part}
    sources = list(
        dict.fromkeys(found.dataset for each in rows for key, found in each.results.items() if key[0] == part)
    )
    together = _end_together([tables[name] for name in sources])
    names = {name: f"{name} (input)" if name in units else name for name in design.inputs}
    data: dict[str, Array] = {"run name": np.array([each.run.name for each in rows], dtype=object)}
    for name, label in names.items():
        settings = [each.run.settings[name] for each in rows]
        text = any(isinstance(each, str) for each in settings)
        data[label] = np.array(list(map(str, settings)), dtype=object) if text else np.array(settings, dtype=float)
    errors: dict[str, str | None] = {}
    for column, unit in list(units.items()):
        found = [each.results.get((part, column)) for each in rows]
        found = [each if each and each.unit == unit else None for each in found]
        sampled = any(each and (each.standard_error or each.effective_samples) is not None for each in found)
        if _COST.fullmatch(column) or not (sampled or together):
            continue
        data[column] = np.array([each.value if each else np.nan for each in found])
        errors[column] = f"{column} error" if sampled else None
        if sampled:
            data[f"{column} error"] = np.array([each and each.standard_error for each in found], dtype=float)
            units[f"{column} error"] = unit
    if not errors:
        return None
    dataset = Dataset(
        name=f"{_DERIVED}{part}{at}",
        file="",
        rows=len(rows),
        columns=tuple(Column(name=name, unit=units.get(name)) for name in data),
        layout="refinement" if design.resolution else "table",
        axis=names.get(design.resolution or ""),
        description="one row for each sound run",
        metadata={"understood": True, "derived_from": [*sources]},
    )
    table, basis = Table(dataset, data), f"the folder holds {design.describe(len(rows))}"
    return table, [
        Expectation(kind=kind, dataset=dataset.name, parameters={"column": column, **more}, origin="read", basis=basis)
        for column, error in errors.items()
        if np.isfinite(data[column]).sum() > 1
        and np.nanmax(data[column]) - np.nanmin(data[column]) > 1e-9 * _scale(table, column)
        for kind, more in _questions(design, table, names, column, error, rows[0].run)
    ]


def _end_together(sources: Sequence[Table]) -> bool:
    """The last rows of trajectories are comparable only at one time; equal rows at unequal steps are not."""
    ends = [
        float(each[each.dataset.axis][-1]) for each in sources if each.dataset.layout == "series" and each.dataset.axis
    ]
    return not ends or max(ends) - min(ends) <= 1e-6 * abs(max(ends))


def _questions(
    design: Design, table: Table, names: Mapping[str, str], column: str, error: str | None, run: Run
) -> Iterator[tuple[str, Json]]:
    inputs = [names[design.resolution]] if design.resolution else list(names.values())
    repeated = not inputs or len(set(zip(*(table[name] for name in inputs), strict=True))) < table.dataset.rows
    if error and repeated:
        yield "replicas", {"error_column": error, "by": [*inputs], "certain": bool(design.seeds)}
    # An order is meaningless where sampling noise rivals the change between levels.
    clear = not error or bool((np.abs(np.diff(table[column])) > 10 * table[error].max()).all())
    if design.resolution and clear and not repeated and table.dataset.rows > 2:
        dimensions = run.settings.get("dimensions", 1) if design.resolution == "cells" else 1
        counts = bool(COUNT.fullmatch(design.resolution))
        yield "order", {"step_column": inputs[0], "holds": "values", "counts": counts, "dimensions": dimensions}
        return
    for name in inputs:
        if table[name].dtype.kind == "f":
            others: Json = {"by": [each for each in inputs if each != name]}
            yield "sensitivity", {"parameter": name, "error_column": error, **others}


def _scale(table: Table, column: str) -> float:
    stem = _COMPONENT.sub("", column)
    family = [name for name in table.data if _COMPONENT.sub("", name) == stem and table[name].dtype.kind == "f"]
    return max(float(np.nanmax(np.abs(table[name]), initial=0)) for name in family)


def temper(analysis: Analysis, table: Table) -> Analysis:
    """Nobody claimed that every quantity converges: one that does not warns, unless its change is negligible."""
    order = analysis.values.get("observed_order")
    if analysis.method != "order" or analysis.status != "completed" or analysis.parameters.get("expected"):
        return analysis
    slow = not isinstance(order, float) or order < LEAST_ORDER
    if not slow and all(each.status in ("pass", "note") for each in analysis.findings):
        return _with_gci(analysis)
    column = str(analysis.parameters["column"])
    known, scale = table[column][np.isfinite(table[column])], _scale(table, column)
    before, last = (format_number(float(change)) for change in np.diff(known)[-2:])
    change = float(np.ptp(known[-3:]))
    if change <= NEGLIGIBLE * scale:
        summary = f"{column} shows no order, but changes by only {format_number(change)} over the three finest levels."
        update = {"status": "note", "topic": "negligible", "summary": summary, "advice": None}
    else:
        summary = f"{column} does not converge under refinement: it changes by {before} and then by {last}"
        summary += f" (order {order:.2f})." if isinstance(order, float) else "."
        advice = "Do not quote or extrapolate it. Add a finer level, or look for a singularity that it depends on."
        update = {"status": "warn", "topic": "diverges", "summary": summary, "advice": advice}
    finding = analysis.findings[0].model_copy(update={**update, "size": change})
    values = {key: each for key, each in analysis.values.items() if not re.match("extrapol|discretis|gci", key)}
    return analysis.model_copy(
        update={"findings": (finding,), "estimates": (), "values": values, "figures": (_levels(table, column),)}
    )


def _with_gci(analysis: Analysis) -> Analysis:
    """Each quantity has an order and an uncertainty of its own, so none speaks for another."""
    gci, order = analysis.values.get("gci"), analysis.values["observed_order"]
    if not isinstance(gci, float):
        return analysis
    summary = (
        f"{analysis.parameters['column']} converges at order {order:.2f}; "
        f"its value on the finest level has a GCI of {format_number(100 * gci, 2)}%."
    )
    plain = {"summary": summary, "topic": None}
    findings = tuple(each.model_copy(update=plain) if each.status == "pass" else each for each in analysis.findings)
    return analysis.model_copy(update={"findings": findings})


def _levels(table: Table, column: str) -> Figure:
    """Where there is no order, the values say more than their differences."""
    axis, known = str(table.dataset.axis), np.isfinite(table[column])
    x, y = (tuple(table[name][known].tolist()) for name in (axis, column))
    return Figure(
        title=f"{column} on each level",
        caption="A quantity that converges levels off towards the finest level.",
        x=Axis(label=axis, log=True),
        y=Axis(label=column, unit=table.unit(column)),
        series=(Series(label=column, style="points", x=x, y=y),),
    )
