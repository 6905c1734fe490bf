"""The case that a file belongs to: its settings, its mesh and its other logs."""

import posixpath
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from isaes.sdk.errors import Unreadable
from isaes.sdk.reader import Folder, RunFile
from isaes.sdk.reading import Parameter
from isaes.sdk.rows import plain_lines
from isaes_plugins.readers.openfoam.dictionary import Dictionary, number, parse, section

PROGRAM = re.compile(rb"^Exec {3}: (?:\S*/)?(\S+)([^\n]*)", re.MULTILINE)
SOLVER = re.compile(r"(?!potential|.*To)\w+Foam|foam(Multi)?Run")
_START = re.compile(rb"Create \w*[mM]esh[^\n]* for time = (\d[\d.]*(?:e[-+]?\d+)?)")
_CLOCK = re.compile(rb"\nDate {3}: (\w+ \d+ \d+)\s+Time {3}: ([\d:]+)")
_STEADY = re.compile(rb"^SIMPLE: |in steady-state mode|^Exec {3}: \S*[sS]imple\w*Foam", re.MULTILINE)
_CELLS = (
    ("checkMesh", rb"\n +cells: +(\d+)"),
    ("snappyHexMesh", rb"esh : cells:(\d+)"),
    ("blockMesh", rb"\n +nCells: (\d+)"),
)
"""The mesh's own header aside, the best witness of the final mesh comes first."""


def is_log(file: RunFile) -> bool:
    head = plain_lines(file.head())
    return b"\nExec   : " in head and b"Build  : " in head


def start_time(log: RunFile) -> float:
    match = _START.search(log.head())
    return float(match[1]) if match else 0.0


def _launched(log: RunFile) -> datetime | None:
    if match := _CLOCK.search(log.head()):
        with suppress(ValueError):
            return datetime.strptime(b" ".join(match.groups()).decode(), "%b %d %Y %H:%M:%S")
    return None


@dataclass
class Case:
    folder: Folder
    root: str
    """Empty, or ending in a slash."""

    @classmethod
    def of(cls, file: RunFile, folder: Folder) -> "Case":
        """The nearest folder above the file that has a controlDict, or else the one that holds it."""
        parts = file.name.split("/")[:-1]
        roots = ["".join(f"{part}/" for part in parts[:depth]) for depth in range(len(parts), -1, -1)]
        nearest = roots[0].partition("postProcessing/")[0]
        return cls(folder, next((root for root in roots if f"{root}system/controlDict" in folder.files), nearest))

    @cached_property
    def control(self) -> Dictionary:
        return self.dictionary("system/controlDict")

    @cached_property
    def algorithm(self) -> Dictionary:
        """The settings of the pressure-velocity coupling."""
        solution = self.dictionary("system/fvSolution")
        names = ("SIMPLE", "PIMPLE") if self.steady else ("PIMPLE", "PISO")
        return next((section(solution, name) for name in names if name in solution), {})

    @cached_property
    def steady(self) -> bool | None:
        """Whether "time" counts iterations; None if nothing tells."""
        heads = [file.head() for program, file in self.logs if SOLVER.fullmatch(program)]
        scheme = str(section(self.dictionary("system/fvSchemes"), "ddtSchemes").get("default", "none"))
        if "steadyState" in scheme or "localEuler" in scheme or (heads and all(map(_STEADY.search, heads))):
            return True
        return False if heads or scheme != "none" else None

    @cached_property
    def logs(self) -> list[tuple[str, RunFile]]:
        """Each log of the case, with the program that began it."""
        found = []
        for file in self.folder.under(self.root):
            name = file.name
            if re.fullmatch(r"(logs?/)?[^/]+", name[len(self.root) :]):
                with suppress(Unreadable):
                    if match := PROGRAM.search(plain_lines(file.head())):
                        found.append((match[1].decode(errors="replace"), file))
        return found

    def resumed_at(self, log: RunFile, solver: str, reached: float, crashed: bool) -> float | None:
        """The time from which another log takes over from this one."""
        start, launched, times = start_time(log), _launched(log), []
        for program, other in self.logs:
            if other.name == log.name or not (program == solver or SOLVER.fullmatch(program)):
                continue
            time, clock = start_time(other), _launched(other)
            delay = (clock - launched).total_seconds() if clock and launched else 0
            # A log left from an earlier attempt must not excuse a crash.
            resumes = start < time <= reached and not (crashed and delay < 0)
            if resumes or (crashed and program == solver and time == start and delay > 0):
                times.append(time)
        return min(times, default=None)

    def dictionary(self, name: str) -> Dictionary:
        def include(other: str) -> str:
            from_case = re.sub(r"^(\$FOAM_CASE|\$\{FOAM_CASE\}|<case>)/|^<(system|constant)>(?=/)", r"\2", other)
            return self._text(posixpath.join(posixpath.dirname(name), other) if from_case == other else from_case)

        return parse(self._text(name), include)

    def parameters(self, log: str, velocity_components: int) -> list[Parameter]:
        found = [("cells", self._cells()), ("dimensions", self._dimensions(log, velocity_components))]
        step = number(self.control, "deltaT")
        if step and not self.steady and self.control.get("adjustTimeStep") not in ("yes", "on", "true"):
            found.append(("timestep", (step, self.root + "system/controlDict")))
        for name in ("constant/transportProperties", "constant/physicalProperties"):
            if viscosity := number(self.dictionary(name), "nu"):
                found.append(("viscosity", (viscosity, self.root + name)))
        units = {"timestep": "s", "viscosity": "m^2/s"}
        return [Parameter(name=name, value=at[0], unit=units.get(name), file=at[1]) for name, at in found if at]

    def _cells(self) -> tuple[float, str] | None:
        owner = self._file("constant/polyMesh/owner")
        if owner and (match := re.search(rb"nCells: ?(\d+)", owner.head())):
            return float(match[1]), owner.name
        return next(filter(None, (self._logged(program, pattern) for program, pattern in _CELLS)), None)

    def _dimensions(self, log: str, velocity_components: int) -> tuple[float, str] | None:
        if checked := self._logged("checkMesh", rb"Mesh has (\d) geometric"):
            return checked
        for name in ("constant/polyMesh/boundary", "system/blockMeshDict"):
            # An axisymmetric case solves for three components on a plane of cells.
            if re.search(r"\btype\s+wedge\b", self._text(name)):
                return 2, self.root + name
        if velocity_components:
            return velocity_components, log
        for name in ("constant/polyMesh/boundary", "system/blockMeshDict"):
            if re.search(r"\btype\s+empty\b", self._text(name)):
                return 2, self.root + name
        return None

    def _logged(self, program: str, pattern: bytes) -> tuple[float, str] | None:
        for name, file in self.logs:
            if name == program and (values := re.findall(pattern, file.content())):
                return float(values[-1]), file.name
        return None

    def _file(self, name: str) -> RunFile | None:
        name = posixpath.normpath(self.root + name)
        return self.folder.files.get(name) or self.folder.files.get(name + ".gz")

    def _text(self, name: str) -> str:
        file = self._file(name)
        return file.content().decode("utf-8-sig", errors="replace") if file else ""
