"""The log of mdrun: its settings, its energies and how far it got."""

import re
from dataclasses import dataclass

import numpy as np

from isaes.sdk.dataset import Array
from isaes.sdk.reader import RunFile
from isaes.sdk.reading import Progress
from isaes.sdk.rows import plain_lines, to_number
from isaes_plugins.readers.gromacs.remarks import fatal_error, line_at
from isaes_plugins.readers.gromacs.settings import Settings

_PARAMETERS = re.compile(r"^Input Parameters:.*?(?:\n[ \t]*\n|\Z)", re.MULTILINE | re.DOTALL)
_STEP = re.compile(r" Step +Time(?: +Lambda)? *\n *(\d+) +(\S+).*\n")
_ENERGIES = re.compile(r"Energies \(kJ/mol\) *\n((?:.*\S.*\n)+) *\n")
_FIELD = 15
_STOPPED = re.compile(r"Received the .*signal.*|Step \d+: Run time exceeded.*")
_UNCONVERGED = re.compile(r"^.* did not converge to Fmax.*", re.MULTILINE)


@dataclass(frozen=True)
class Log:
    file: str
    text: str
    settings: Settings

    @classmethod
    def read(cls, file: RunFile) -> "Log":
        text = plain_lines(file.content()).decode(errors="replace")
        return cls(file.name, text, settings_in(file.name, text))

    @property
    def is_rerun(self) -> bool:
        return re.search(r"\s-rerun\s", self.text[:10_000]) is not None

    @property
    def command(self) -> str | None:
        """The command line of the last session, which its screen output shows too."""
        return next(reversed(re.findall(r"\nCommand line:\n.*\n", self.text)), None)

    @property
    def convergence(self) -> str | None:
        found = re.search(r"converged to Fmax < \S+ in \d+ steps", self.text) if self.settings.minimises else None
        return found[0] if found else None

    @property
    def last_start(self) -> int:
        """Where the last of the sessions that were appended to this log begins."""
        return max(self.text.rfind("Restarting from checkpoint, appending"), 0)


def settings_in(file: str, text: str) -> Settings:
    parameters, atoms = _PARAMETERS.search(text), re.search(r"There are: (\d+) Atoms", text)
    return Settings.parse(file, parameters[0] if parameters else "", int(atoms[1]) if atoms else None)


def energies_of(log: Log) -> dict[str, Array]:
    """Steps without a whole set of energies, such as a minimiser's rejected ones, are left out."""
    steps = list(_STEP.finditer(log.text))
    rows: list[dict[str, float | None]] = []
    for step, end in zip(steps, [*(each.start() for each in steps[1:]), len(log.text)], strict=False):
        block = _ENERGIES.search(log.text, step.end(), end)
        if block is None or "A V E R A G E S" in log.text[step.end() : block.start()]:
            continue
        row = {"Step": to_number(step[1]), "Time": to_number(step[2])}
        lines = block[1].splitlines()
        for names, values in zip(lines[::2], lines[1::2], strict=False):
            for at, value in enumerate(values.split()):
                row[names[at * _FIELD : (at + 1) * _FIELD].strip().removesuffix(" (bar)")] = to_number(value)
        rows.append(row)
    shared = [name for name in rows[0] if name and all(name in row for row in rows)] if rows else []
    return {name: np.array([row[name] for row in rows], dtype=float) for name in shared}


def progress_of(log: Log, is_last_word: bool) -> Progress:
    """`is_last_word`: nothing was run from its result, so a minimiser that gave up has left the work undone."""
    text, start, settings = log.text, log.last_start, log.settings
    steps = [int(each[1]) for each in _STEP.finditer(text)]
    first = settings.number("initstep")
    done, requested = steps[-1] - first if steps else 0, settings.number("nsteps")
    if override := re.search(r"Overriding nsteps.*: (-?\d+)", text[start:]):
        resumed = _STEP.search(text, start)
        requested = int(override[1]) + (int(resumed[1]) - first if resumed and int(override[1]) >= 0 else 0)
    # A run that was extended keeps its first nsteps in the log, and a minimiser's is only a limit.
    known = settings.is_dynamics and not log.is_rerun and requested > 0 and requested >= done
    progress = Progress(
        file=log.file, solver="GROMACS", ending="finished", done=done, requested=requested if known else None
    )
    if fatal := fatal_error(text, start):
        return progress.model_copy(update={"ending": "crashed", "detail": fatal[0], "line": fatal[1]})
    stopped = None if known and done == requested else _STOPPED.search(text, start)
    if reason := stopped or (_UNCONVERGED.search(text, start) if is_last_word else None):
        detail, at = reason[0].strip(), reason.start()
    elif text.find("Finished mdrun", start) < 0:
        detail, at = 'the log stops with no "Finished mdrun" line and no error', len(text) - 1
    elif known and done < requested:
        detail, at = "mdrun stopped before its last step", text.rfind("Finished mdrun")
    else:
        return progress
    return progress.model_copy(update={"ending": "cut_short", "detail": detail, "line": line_at(text, at)})
