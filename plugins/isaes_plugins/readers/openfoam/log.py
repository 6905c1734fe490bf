"""The log of an OpenFOAM solver or utility, or of several written one after another."""

import re
from itertools import pairwise

from isaes.sdk.dataset import Column, Dataset, Table
from isaes.sdk.reader import Folder, RunFile
from isaes.sdk.reading import Message, Progress, Reading
from isaes.sdk.record import Json
from isaes.sdk.rows import plain_lines
from isaes_plugins.readers.openfoam import expectations, health
from isaes_plugins.readers.openfoam.case import PROGRAM, SOLVER, Case
from isaes_plugins.readers.openfoam.dictionary import number
from isaes_plugins.readers.openfoam.scan import Scanner
from isaes_plugins.readers.openfoam.steps import Steps, read_steps

_BANNER = b"\nExec   : "
_MOST_COUNTED_STEPS = 20_000


def read(file: RunFile, folder: Folder) -> Reading:
    scanner = Scanner(plain_lines(file.content()))
    content = scanner.content
    starts = (scanner.after(_BANNER) - len(_BANNER) + 1).tolist()
    solvers = [
        (name, start, stop)
        for start, stop in zip(starts, [*starts[1:], len(content)], strict=True)
        if (match := PROGRAM.match(content, start)) and b"-postProcess" not in match[2]
        if SOLVER.fullmatch(name := match[1].decode(errors="replace")) or _solves(content, start, stop)
    ]
    if not solvers:
        return _utility(file, scanner)

    solver, start, stop = solvers[-1]
    case, ending = Case.of(file, folder), health.ending(scanner, start, stop)
    steps = read_steps(scanner, solvers[0][1], stop, keep_unfinished=ending.kind != "cut_short")
    first_step = content.find(b"\nTime = ", start, stop)
    preamble = content[start : first_step if first_step > 0 else start + 2**16].decode(errors="replace")
    steady = bool(case.steady) or "\nSIMPLE: " in preamble
    converged = b" solution converged in " in content[max(start, stop - 2**16) : stop]
    resumed = case.resumed_at(file, solver, steps.last_begun or 0, ending.kind == "crashed")
    continued = resumed is not None

    reading = Reading(messages=health.warnings(scanner, file.name))
    if resumed is not None and ending.kind == "crashed":
        steps = steps.until(resumed)
        reading.messages.append(_overcome(file, ending, resumed, inherited=bool(len(steps.places))))
    if len(steps.places):
        metadata: Json = {"understood": True, "solver": solver, "case": case.root}
        if continued:
            metadata["stage"] = "preparation"
        if steps.unwritten:
            metadata["unwritten"] = dict.fromkeys(steps.unwritten, 1)
        if lines := _lines_per_step(content, steps):
            metadata["lines_per_row"] = lines
        reading.tables.append(_table(file, solver, steps, steady, metadata, scanner.line(int(steps.places[0]))))
        if not steady:
            reading.expectations = expectations.of_transient_run(file.name, steps, case, preamble)
        elif not continued:
            reading.expectations = expectations.of_steady_run(file.name, steps, case, preamble, converged)
    if continued:
        return reading
    requested = number(case.control, "endTime") if case.control.get("stopAt", "endTime") == "endTime" else None
    reading.progress.append(
        Progress(
            file=file.name,
            solver=solver,
            ending=ending.kind,
            done=steps.last_begun,
            requested=None if converged else requested,
            unit="iterations" if steady else "s",
            detail=ending.detail,
            line=ending.line,
        )
    )
    reading.messages += health.bounding(scanner, file.name, steps.places)
    reading.parameters = case.parameters(file.name, len({"Ux", "Uy", "Uz"} & {*steps.fields}))
    return reading


def _overcome(file: RunFile, ending: health.Ending, resumed: float, inherited: bool) -> Message:
    """The restart's own log decides the verdict; the state that it inherited may already have been going wrong."""
    advice = f"Another log takes over from Time {resumed:g}, so the later steps of this one are left out."
    return Message(
        severity="warning" if inherited else "note",
        text=ending.detail or "",
        file=file.name,
        line=ending.line,
        advice=advice + (" Check that the fields were still sound at that time." if inherited else ""),
    )


def _lines_per_step(content: bytes, steps: Steps) -> int | None:
    """None unless all steps are equally long. A long log is not worth another pass."""
    if len(steps.places) > _MOST_COUNTED_STEPS:
        return None
    lengths = {content.count(b"\n", start, stop) for start, stop in pairwise(steps.places.tolist())}
    return lengths.pop() if len(lengths) == 1 else None


def _solves(content: bytes, start: int, stop: int) -> bool:
    """A solver of the user's own may have any name."""
    first_step = content.find(b"\nTime = ", start, stop)
    return first_step > 0 and content.find(b", Initial residual = ", first_step, stop) > 0


def _table(file: RunFile, solver: str, steps: Steps, steady: bool, metadata: Json, line: int) -> Table:
    dataset = Dataset(
        name=file.name,
        file=file.name,
        rows=len(steps.places),
        columns=tuple(Column(name=name, unit="s" if name == "Time" and not steady else None) for name in steps.columns),
        layout="iterations" if steady else "series",
        axis="Time",
        first_line=line,
        description=f"{solver}, initial residuals of each {'iteration' if steady else 'step'}",
        metadata=metadata,
    )
    return Table(dataset, steps.columns)


def _utility(file: RunFile, scanner: Scanner) -> Reading:
    """The solver's log decides the verdict, so trouble in meshing or post-processing is a warning."""
    reading, ending = Reading(), health.ending(scanner, 0, len(scanner.content))
    if ending.kind == "crashed":
        reading.messages.append(Message(severity="warning", text=ending.detail or "", file=file.name, line=ending.line))
    if failed := re.search(rb"\nFailed \d+ mesh checks", scanner.content):
        faults = re.findall(rb"\n *\*\*\*([^\n]*)", scanner.content)
        # Boundary layers have thin cells by design.
        harmless = bool(faults) and all(b"High aspect ratio" in fault for fault in faults)
        reading.messages.append(
            Message(
                severity="note" if harmless else "warning",
                text=failed[0].decode().strip(),
                file=file.name,
                line=scanner.line(failed.end()),
                advice="checkMesh reports: " + "; ".join(fault.decode(errors="replace") for fault in faults[:3]),
            )
        )
    return reading
