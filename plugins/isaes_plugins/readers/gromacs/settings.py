"""The settings of a run, from an mdp file or from the log's copy of them, and what they mean physically."""

import math
import re
from dataclasses import dataclass

from isaes.sdk.reading import Parameter
from isaes.sdk.rows import to_number

_ENTRY = re.compile(r"^[ \t]*([A-Za-z][\w-]*)(?:\[ ?(\d)\])?[ \t]*[=:]([^;\n]*)", re.MULTILINE)
_OFF = ("no", "false", "none", "")


@dataclass(frozen=True)
class Settings:
    file: str
    entries: dict[str, str]
    """In lower case and without dashes or underscores in the names, which GROMACS ignores too."""
    atoms: int | None = None

    @classmethod
    def parse(cls, file: str, text: str, atoms: int | None = None) -> "Settings":
        entries: dict[str, str] = {}
        for name, row, value in _ENTRY.findall(text.lower()):
            key, words = re.sub(r"[-_]", "", name), re.sub(r"[{},]", " ", value).split()
            if row and key in ("refp", "compressibility"):
                words = words[int(row) : int(row) + 1]  # The log prints tensors, of which the diagonal counts.
            entries[key] = " ".join([*entries.get(key, "").split(), *words])
        return cls(file, entries, atoms)

    def numbers(self, name: str) -> list[float]:
        found = map(to_number, self.entries.get(name, "").split())
        return [each for each in found if each is not None and math.isfinite(each)]

    def number(self, name: str, default: float = 0) -> float:
        return next(iter(self.numbers(name)), default)

    def is_on(self, name: str) -> bool:
        return any(word not in _OFF for word in self.entries.get(name, "").split())

    @property
    def integrator(self) -> str:
        return self.entries.get("integrator", "md").partition(" ")[0]

    @property
    def minimises(self) -> bool:
        return self.integrator in ("steep", "cg", "l-bfgs")

    @property
    def is_dynamics(self) -> bool:
        return self.integrator.startswith(("md", "sd", "bd"))

    @property
    def duration(self) -> float:
        steps = self.number("nsteps")
        return math.inf if steps < 0 else steps * self.number("dt", 0.001)

    @property
    def thermostat(self) -> str | None:
        if self.integrator in ("sd", "bd"):
            return self.integrator
        return self.entries["tcoupl"] if self.is_on("tcoupl") else None

    @property
    def ensemble(self) -> str:
        if self.is_on("pcoupl"):
            return "NPT" if self.thermostat else "NPH"
        return "NVT" if self.thermostat else "NVE"

    @property
    def is_driven(self) -> bool:
        """Whether something does work on the system, or changes its Hamiltonian, on purpose."""
        rates = ["deform", "cosacceleration", "acc", "accelerate", "e0", "deltalambda", "rate"]
        rates += [name for name in self.entries if re.fullmatch(r"pullcoord\d+rate|electricfield[xyz]", name)]
        switches = ("awh", "rotation", "simulatedtempering", "swapcoords")
        expanded = self.entries.get("freeenergy") == "expanded"
        return expanded or any(any(self.numbers(name)) for name in rates) or any(map(self.is_on, switches))

    @property
    def is_steady(self) -> bool:
        return not (self.is_driven or self.is_on("annealing"))

    @property
    def temperature(self) -> float | None:
        """The target, if every group is held at the same one."""
        targets = set(self.numbers("reft"))
        held = self.thermostat and not self.is_on("annealing") and min(self.numbers("taut"), default=0) >= 0
        return targets.pop() if held and len(targets) == 1 else None

    @property
    def pressure(self) -> float | None:
        """The target, if the box can yield to the same one in every direction."""
        targets = set(self.numbers("refp")[:3])
        held = self.is_on("pcoupl") and all(self.numbers("compressibility")[:3])
        tension = "surface" in self.entries.get("pcoupltype", "")
        return targets.pop() if held and not tension and len(targets) == 1 else None

    @property
    def freedoms(self) -> float:
        """Zero where they are unknown, as in an mdp file."""
        return sum(self.numbers("nrdf"))

    def prepares(self, other: "Settings") -> bool:
        """Whether the other run looks like the one that this equilibrates the system for."""
        if not (other.is_dynamics and other.duration >= self.duration):
            return False
        if other.is_on("continuation"):
            return not self.is_on("continuation") or other.duration > self.duration
        return other.duration >= 5 * self.duration

    def describe(self) -> str:
        if not self.is_dynamics:
            return "minimisation" if self.minimises else f"integrator {self.integrator}"
        words = [self.ensemble + (f" at {self.temperature:g} K" if self.temperature else "")]
        words += ["annealing"] * self.is_on("annealing") + ["driven"] * self.is_driven
        return ", ".join([*words, f"time step {self.number('dt', 0.001):g} ps"])

    def parameters(self, dataset: str, file: str) -> list[Parameter]:
        found: list[tuple[str, float | str | None, str | None]] = [
            ("timestep", self.number("dt", 0.001), "ps"),
            ("steps", self.number("nsteps") if self.number("nsteps") > 0 else None, None),
            ("ensemble", self.ensemble, None),
            ("temperature", self.temperature, "K"),
            ("pressure", self.pressure, "bar"),
            ("atoms", self.atoms, None),
            ("degrees_of_freedom", self.freedoms or None, None),
        ]
        return [
            Parameter(name=name, value=value, unit=unit, file=file, dataset=dataset)
            for name, value, unit in found
            if value is not None and self.is_dynamics
        ]
