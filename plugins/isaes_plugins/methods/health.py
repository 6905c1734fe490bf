"""Run health: whether the solver finished, what it said, and whether its numbers stayed finite."""

from typing import Any, Literal

import numpy as np

from isaes.sdk.analysis import Finding, FindingStatus, Outcome, Quantity, Rows
from isaes.sdk.dataset import Array, Table
from isaes.sdk.figure import Axis, Figure
from isaes.sdk.method import Method, Subject
from isaes.sdk.numbers import format_number, format_percent
from isaes.sdk.reading import Message, Progress
from isaes.sdk.record import Record
from isaes_plugins.methods.series import OVERFLOW, curve, numbers, numeric_columns, position, samples

_SAWTOOTH_ROWS = 16
_BLOW_UP_ADVICE = "Look at the rows just before this, and repeat that stretch with a smaller step."


class NoParameters(Record):
    pass


def completion(subject: Subject, _: NoParameters) -> Outcome:
    runs: list[Any] = [
        each.model_dump(include={"file", "ending", "done", "requested"})
        | {"fraction": each.done / each.requested if each.done is not None and each.requested else None}
        for each in subject.progress
    ]
    return Outcome(
        title="Completion",
        status="completed" if runs else "insufficient",
        error=None if runs else "Nothing in the run records how far the solver got.",
        values={"runs": runs},
        quantities={"runs.*.fraction": Quantity(percent=True)},
        findings=tuple(map(_ending, subject.progress)),
        procedure="The work that the solver recorded was compared with the work requested of it.",
    )


def _ending(progress: Progress) -> Finding:
    solver, extent = progress.solver or "The solver", ""
    if progress.done is not None:
        extent = f" after {position(progress.done)} {progress.unit}"
        if progress.requested:
            extent = f" after {position(progress.done)} of {position(progress.requested)} {progress.unit}"
            if progress.done < progress.requested:
                extent += f" ({format_percent(progress.done / progress.requested)})"
    detail = (progress.detail or "").strip()
    verdict: Literal["failed", "incomplete"] | None = None
    advice = None
    if progress.ending == "crashed":
        text = f"{solver} stopped with an error{extent}" + (f': "{detail}"' if detail else ".")
        verdict, advice = "failed", "Fix the cause and run again; do not use averages from this run."
    elif progress.ending == "cut_short":
        text = f"{solver} was cut short{extent}" + (f": {detail.rstrip('.')}." if detail else ".")
        verdict, advice = "incomplete", "If it is not still running, check the job's time and memory limits and resume."
    else:
        text = f"{solver} finished normally{extent}."
    return Finding(
        kind="completion",
        status="fail" if verdict else "pass",
        summary=text,
        advice=advice,
        file=progress.file,
        line=progress.line,
        verdict=verdict,
        numerical=False,
    )


def messages(subject: Subject, _: NoParameters) -> Outcome:
    # The error that ended the run is quoted by the completion check.
    quoted = [(each.file, each.detail) for each in subject.progress if each.detail and each.ending != "finished"]
    findings = [
        _said(message, subject)
        for message in subject.messages
        if not any(file == message.file and message.text in detail for file, detail in quoted)
    ]
    listed: list[Any] = [each.model_dump(include={"severity", "text", "count", "dataset"}) for each in subject.messages]
    totals = {
        f"{severity}s": sum(each.count for each in subject.messages if each.severity == severity)
        for severity in ("error", "warning", "note")
    }
    return Outcome(
        title="Solver messages",
        values={**totals, "messages": listed},
        findings=tuple(findings),
        procedure="The solver's warnings and errors were collected and counted.",
    )


def _said(message: Message, subject: Subject) -> Finding:
    times = f" {message.count} times" if message.count > 1 else ""
    place = message.dataset or message.file
    if message.dataset in subject.tables and (description := subject.tables[place].dataset.description):
        place += f" ({description})"
    statuses: dict[str, FindingStatus] = {"note": "note", "warning": "warn", "error": "fail"}
    verb = {"note": "Noted", "warning": "Warned", "error": "Error reported"}[message.severity]
    return Finding(
        kind="messages",
        status=statuses[message.severity],
        dataset=message.dataset,
        summary=f'{verb}{times} in {place}: "{message.text}"',
        advice=message.advice,
        file=message.file,
        line=message.line,
        size=message.count,
        numerical=False,
    )


def finite(subject: Subject, _: NoParameters) -> Outcome:
    tables = [subject.table] if subject.dataset else list(subject.tables.values())
    findings: list[Finding] = []
    figures: list[Figure] = []
    used = []
    checked = non_finite = 0
    for table in tables:
        columns = {name: numbers(table, name) for name in numeric_columns(table) if table.dataset.rows}
        # NaN fails both comparisons, so two passes clear a sound column.
        peaks = {name: max(-float(y.min()), float(y.max())) for name, y in columns.items()}
        damaged = {name for name, peak in peaks.items() if not peak < OVERFLOW}
        measured = [name for name in columns if name != table.dataset.axis]
        all_lost = len(measured) > 1 and all(np.isnan(columns[name][-2:]).all() for name in measured)
        for name, y in columns.items():
            checked += len(y)
            if name in damaged:
                non_finite += int((~np.isfinite(y)).sum())
                finding = _damage(table, name, y, all_lost)
            else:
                finding = _runaway(table, name, y) if peaks[name] > 1e3 and name in measured else None
            if finding is None and name in measured and name not in damaged:
                finding = _sawtooth(table, name, y)
            if finding is not None:
                findings.append(finding)
                if finding.status == "fail" and not figures:
                    figures = _growth_figure(table, name)
        used.append(Rows(dataset=table.dataset.name, columns=tuple(columns), start=0, stop=table.dataset.rows))
    findings = _once_for_each_case(findings, subject)
    if checked and not findings:
        text = f"All {checked} values are finite, and none runs away."
        findings.append(Finding(kind="finite", status="pass", summary=text, numerical=False))
    return Outcome(
        title="Finite values",
        status="completed" if checked else "insufficient",
        error=None if checked else "There are no numbers to check.",
        values={"checked": checked, "non_finite": non_finite},
        used=tuple(used),
        findings=tuple(findings),
        figures=tuple(figures),
        procedure="Every numeric column was searched for non-finite values, overflow and runaway growth.",
    )


def _once_for_each_case(findings: list[Finding], subject: Subject) -> list[Finding]:
    """A divergence shows in every table of its case, and the first of them speaks for the rest."""
    cases: dict[str, list[Finding]] = {}
    said = []
    for finding in findings:
        case = subject.tables[finding.dataset or ""].dataset.metadata.get("case")
        if isinstance(case, str) and finding.status == "fail":
            cases.setdefault(case, []).append(finding)
        else:
            said.append(finding)
    for lead, *rest in cases.values():
        others = len({each.dataset for each in rest} - {lead.dataset})
        more = f" It shows in {others} more {'table' if others == 1 else 'tables'}." if others else ""
        alike = [each for each in (lead, *rest) if (each.dataset, each.topic) == (lead.dataset, lead.topic)]
        said += [each.model_copy(update={"summary": each.summary + more}) for each in alike]
    return said


def _damage(table: Table, column: str, y: Array, all_lost: bool) -> Finding | None:
    """A blow-up does not recover, and is announced by growth or takes every column with it; the rest are gaps."""
    bad = ~(np.abs(y) < OVERFLOW)
    overflowed = bad & ~np.isnan(y)
    good = np.flatnonzero(~bad)
    count, total = int(bad.sum()), len(y)
    lost = int(good[-1]) + 1 if len(good) else 0
    counts = table.dataset.metadata.get("unwritten")
    if isinstance(counts, dict) and counts.get(column) == count:
        return _unwritten(table, column, y, good)
    if 0 < lost < total and _evolves(table):
        where = _place(table, lost)
        if overflowed[lost:].any() or all_lost or _growth(y[good]) > 100:
            what = "overflows" if overflowed[lost] else "becomes NaN"
            text = f"{column} {what} at {where} and never recovers: the run diverged."
            return _finding(table, column, "blow_up", "fail", -lost, text, _BLOW_UP_ADVICE, lost)
        # One last row with a gap is a file cut in mid-line.
        if total - lost > 1:
            text = f"{column} has no values from {where} on ({total - lost} of {total} rows), with no growth before."
            advice = "Check whether the solver wrote NaN here or only stopped recording this column."
            return _finding(table, column, "ends_early", "warn", total - lost, text, advice, lost)
    if len(good) and (runaway := _runaway(table, column, y[good])):
        return runaway
    # A rate or ratio is often undefined in the first row alone.
    if overflowed[1:].any():
        row = int(overflowed.argmax())
        first = _place(table, row)
        text = f"{column} is infinite or overflows in {int(overflowed.sum())} of {total} rows, first at {first}."
        return _finding(table, column, "overflow", "warn", count, text, "Look for a division by zero at that row.", row)
    if not len(good) and all_lost and _evolves(table):
        text = f"{column} holds no finite value in any of its {total} rows."
        return _finding(table, column, "blow_up", "fail", 0, text, "Check the initial state and the inputs.")
    text = f"{column} has no finite value in {count} of {total} rows; the checks leave those out."
    return _finding(table, column, "missing", "note", count, text, row=int(bad.argmax()))


def _unwritten(table: Table, column: str, y: Array, good: Array) -> Finding:
    """The reader knows that these gaps were never written, so they are no NaN that the solver computed."""
    if runaway := _runaway(table, column, y[good]):
        return runaway
    count, lost = len(y) - len(good), int(good[-1]) + 1 if len(good) else 0
    if 0 < lost < len(y) - 1 and _evolves(table):
        text = f"{column} was not written from {_place(table, lost)} on ({len(y) - lost} of {len(y)} rows)."
        return _finding(table, column, "ends_early", "warn", count, text, "Check why its output stopped.", lost)
    text = f"{column} was not written in {count} of {len(y)} rows; the checks leave those out."
    return _finding(table, column, "unwritten", "note", count, text, row=int(np.isnan(y).argmax()))


def _runaway(table: Table, column: str, y: Array) -> Finding | None:
    if not _evolves(table) or len(y) < 4:
        return None
    growth, peak = _growth(y), float(np.abs(y[-max(len(y) // 10, 1) :]).max())
    # Growth out of round-off, or from a small seed to an ordinary size, is physics.
    size = min(growth, peak)
    if size < 1e3:
        return None
    text = f"{column} grows {format_number(growth, 2)}-fold to {format_number(peak)} and is still growing at the end"
    row = int((np.abs(table[column]) > 10 * peak / growth).argmax())  # Where it first leaves its early range.
    if size < 1e6:
        return _finding(table, column, "runaway", "warn", size, f"{text}.", "Check that this growth is physical.", row)
    return _finding(table, column, "runaway", "fail", size, f"{text}: the run diverged.", _BLOW_UP_ADVICE, row)


def _sawtooth(table: Table, column: str, y: Array) -> Finding | None:
    """A step past the stability limit flips the error's sign at every step, long before anything overflows."""
    if table.dataset.layout != "series" or len(y) < _SAWTOOTH_ROWS:
        return None
    bends = np.diff(y[-_SAWTOOTH_ROWS:], 2)
    size = np.abs(bends)
    flips, grows = (bends[1:] * bends[:-1] < 0).all(), (size[2:] > 1.001 * size[:-2]).all()
    if not (flips and grows and size[-1] > 1e-3 * np.ptp(y)):
        return None
    text = (
        f"{column} zigzags from row to row at the end, by {format_number(float(size[-1]) / 2)} and more each time, "
        "as a scheme does past its stability limit."
    )
    return _finding(table, column, "sawtooth", "warn", float(size[-1] / size[0]), text, _BLOW_UP_ADVICE, len(y) - 1)


def _growth(y: Array) -> float:
    """How far the last rows exceed the first quarter, if they at least double all that went before; otherwise 1."""
    tail = max(len(y) // 10, 1)
    if len(y) < 4:
        return 1.0
    magnitude = np.abs(y)
    early, before, last = magnitude[: len(y) // 4 + 1].max(), magnitude[:-tail].max(), magnitude[-tail:].max()
    # One spike that came back down is no runaway.
    sustained = magnitude[-max(tail // 4, 1) :].max() > last / 100
    return min(float(last / early), OVERFLOW) if early > 0 and last > 2 * before and sustained else 1.0


def _evolves(table: Table) -> bool:
    return table.dataset.layout in ("series", "iterations", "chain")


def _place(table: Table, row: int) -> str:
    axis = table.dataset.axis
    if axis in numeric_columns(table) and axis is not None and np.isfinite(table[axis][row]):
        return f"{axis} {position(table[axis][row])}"
    return f"row {row}"


def _finding(
    table: Table,
    column: str,
    topic: str,
    status: FindingStatus,
    size: float,
    text: str,
    advice: str | None = None,
    row: int | None = None,
) -> Finding:
    first, stride = table.dataset.first_line, table.dataset.metadata.get("lines_per_row")
    return Finding(
        kind="finite",
        topic=topic,
        status=status,
        dataset=table.dataset.name,
        column=column,
        summary=text,
        advice=advice,
        line=first + row * stride if first and row and isinstance(stride, int) else None,
        size=size,
        verdict="failed" if status == "fail" else None,
        numerical=False,
    )


def _growth_figure(table: Table, column: str) -> list[Figure]:
    series = samples(table, column)
    shown = series.y != 0
    if not shown.any():
        return []
    figure = Figure(
        title=f"Growth of {column}",
        caption="The magnitude of each finite value, on a logarithmic scale.",
        x=series.x_axis,
        y=Axis(label=f"|{column}|", unit=series.unit, log=True),
        series=(curve(column, series.x[shown], np.abs(series.y[shown])),),
    )
    return [figure]


COMPLETION = Method("completion", "Compares the steps done with those requested.", NoParameters, completion)
MESSAGES = Method("messages", "Lists each solver warning and error once, with its count.", NoParameters, messages)
FINITE = Method("finite", "Finds non-finite values, overflow and runaway growth.", NoParameters, finite)
