"""One row for each time step or iteration of a solver's log."""

import re
from dataclasses import dataclass

import numpy as np

from isaes.sdk.dataset import Array
from isaes_plugins.readers.openfoam.scan import Scanner

_FIELD = re.compile(rb"([^\s,]{1,64}), Initial residual = ")
_MAX_FIELDS = 500


@dataclass(frozen=True)
class Steps:
    columns: dict[str, Array]
    fields: list[str]
    """The columns that hold initial residuals."""
    places: Array
    """Where each step begins in the log."""
    last_begun: float | None
    unwritten: tuple[str, ...] = ()
    """The columns that the solver did not live to print in its last step."""

    def until(self, time: float) -> "Steps":
        kept = self.columns["Time"] <= time if self.columns else slice(0)
        columns = {name: values[kept] for name, values in self.columns.items()}
        return Steps(columns, self.fields, self.places[kept], self.last_begun)


def read_steps(scanner: Scanner, start: int, stop: int, keep_unfinished: bool) -> Steps:
    """The last step of a crash shows its cause; that of a log that just stops is left out, being partial."""
    starts = scanner.after(b"\nTime = ")
    starts = starts[(starts > start) & (starts < stop)]
    times = scanner.numbers(starts)
    starts, times = starts[np.isfinite(times)], times[np.isfinite(times)]
    if not len(starts):
        return Steps({}, [], starts, None)

    def column(places: Array, rows: Array, last: bool = False) -> Array:
        """Of several values in one step, the first or the last."""
        chosen = np.diff(rows, append=len(starts) + 1) > 0 if last else np.diff(rows, prepend=-1) > 0
        chosen &= (rows >= 0) & (rows < len(starts))
        values = np.full(len(starts), np.nan)
        values[rows[chosen]] = scanner.numbers(places[chosen])
        return values

    def row(places: Array) -> Array:
        return np.searchsorted(starts, places) - 1

    residuals, solves = {}, scanner.after(b"Solving for ")
    first_solve = np.append(solves, len(scanner.content))[np.searchsorted(solves, starts)]
    for _ in range(_MAX_FIELDS):
        if not len(solves):
            break
        if not (match := _FIELD.match(scanner.content, solves[0])):
            # Something else, such as "Solving for fluid region", goes with all its repeats.
            solves = solves[~scanner.holds(solves, scanner.content[solves[0] : solves[0] + 12])][: len(solves) - 1]
            continue
        same = scanner.holds(solves, match[0])
        places, solves = solves[same] + len(match[0]), solves[~same]
        rows = row(places)
        # A field that is solved only once or now and then, such as wall distance, has no history to judge.
        if rows[-1] >= max(len(starts) - 2, 0):
            residuals[match[1].decode(errors="replace")] = column(places, rows)

    columns = {"Time": times, **residuals}
    if len(places := scanner.after(b"continuity errors : sum local = ")):
        columns["continuity"] = column(places, row(places), last=True)
    for name, phrase in (
        ("Courant", b"\nCourant Number mean: "),
        ("Courant_interface", b"\nInterface Courant Number "),
    ):
        if len(places := scanner.after(phrase)):
            places = scanner.next(places, b" max: ")
            rows = row(places)
            # PIMPLE prints the Courant number just before the "Time =" line of its step, and PISO just after.
            ahead = (rows < 0) | (places > first_solve[rows])
            columns[name] = column(places, rows + ahead, last=True)

    kept = latest_rows(times)
    if not keep_unfinished and scanner.content.find(b"\nExecutionTime", starts[-1]) < 0:
        kept[-1] = False
    if not kept.all():
        columns = {name: values[kept] for name, values in columns.items()}
    last_step = scanner.content[starts[-1] : stop]
    broke_off = kept[-1] and not re.search(rb"(?i)\nExecutionTime|\bnan\b", last_step)
    unwritten = tuple(name for name, values in columns.items() if broke_off and np.isnan(values[-1]))
    return Steps(columns, list(residuals), starts[kept], float(times[-1]), unwritten)


def latest_rows(times: Array) -> Array:
    """Which rows stand, given that a restart replaces everything from its first time on."""
    restarts = np.where(np.diff(times) < 0, times[1:], np.inf)
    kept: Array = times < np.append(np.minimum.accumulate(restarts[::-1])[::-1], np.inf)
    return kept
