"""The state of a simulation, replayed from the commands that its log echoes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

_DEFAULT_TIME_STEP = {
    "lj": 0.005,
    "real": 1.0,
    "metal": 0.001,
    "si": 1e-8,
    "cgs": 1e-8,
    "electron": 0.001,
    "micro": 2.0,
    "nano": 0.00045,
}


@dataclass(frozen=True)
class Fix:
    group: str
    style: str
    arguments: tuple[str, ...]
    line: int

    def after(self, keyword: str, count: int = 1) -> tuple[str, ...]:
        """The values that follow a keyword; none if it is absent."""
        if keyword not in self.arguments:
            return ()
        at = self.arguments.index(keyword) + 1
        return self.arguments[at : at + count]


@dataclass
class Deck:
    units: str | None = None
    dimension: int = 3
    timestep: float | None = None
    atoms: int | None = None
    norm: bool | None = None
    own_temperature: bool = False
    """A thermostat or the output uses another compute than the default, so `Temp` need not meet the target."""
    tolerates_loss: bool = False
    restarted: bool = False
    script: str | None = None
    """The file that the commands came from, if not the log."""
    uncertain_targets: bool = False
    """They come from a script's variables, which the command line may have overridden."""
    pair_style: Fix | None = None
    fixes: dict[str, Fix] = field(default_factory=dict)
    computes: dict[str, str] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)

    def apply(self, words: list[str], line: int) -> None:
        """Take in one command. Those that do not bear on the checks are passed over."""
        match words:
            case ["units", style] if style in _DEFAULT_TIME_STEP:
                self.units, self.timestep = style, _DEFAULT_TIME_STEP[style]
            case ["dimension", "2" | "3" as count]:
                self.dimension = int(count)
            case ["timestep", value]:
                self.timestep = self.number(value)
            case ["read_restart", *_]:
                self.timestep, self.restarted = None, True  # The restart file brings its own time step.
            case ["pair_style", style, *arguments]:
                self.pair_style = Fix("all", style, tuple(arguments), line)
            case ["fix", name, group, style, *arguments] if name != "style:":  # A restart lists its fixes so.
                for suffix in ("/host", "/device", "/kk", "/omp", "/gpu", "/intel", "/opt"):
                    style = style.removesuffix(suffix)
                self.fixes[name] = Fix(group, style, tuple(arguments), line)
            case ["unfix", name]:
                self.fixes.pop(name, None)
            case ["compute", name, _, style, *_]:
                self.computes[name] = style
            case ["variable", name, "equal", *formula]:
                self.variables[name] = " ".join(formula).strip("\"'")
            case ["variable", name, _, *_]:
                # An index or loop variable moves on with `next`, and -var overrides it, both unseen.
                self.variables.pop(name, None)
            case ["thermo_style", *_]:
                self.norm = None
            case ["thermo_modify" | "fix_modify", *options]:
                self.own_temperature |= "temp" in options
                self.tolerates_loss |= "lost" in options
                if "norm" in options[:-1]:
                    self.norm = options[options.index("norm") + 1] in ("yes", "on", "true", "1")

    def assume_default_units(self) -> None:
        """For a box that was made with no `units` command before it."""
        self.units, self.timestep = "lj", self.timestep or _DEFAULT_TIME_STEP["lj"]

    def copy(self) -> "Deck":
        return replace(self, fixes=dict(self.fixes), computes=dict(self.computes), variables=dict(self.variables))

    @property
    def time_step(self) -> float | None:
        return None if any(fix.style == "dt/reset" for fix in self.fixes.values()) else self.timestep

    @property
    def per_atom(self) -> bool:
        """Whether energies are printed per atom."""
        return self.units == "lj" if self.norm is None else self.norm

    def number(self, word: str) -> float | None:
        """A literal, or a reference to a variable that is one."""
        try:
            value = float(self.variables.get(word[2:], "") if word.startswith("v_") else word)
        except ValueError:
            return None
        return value if math.isfinite(value) else None

    def constants(self) -> Iterator[tuple[str, float]]:
        for name in self.variables:
            if (value := self.number(f"v_{name}")) is not None:
                yield name, value

    def keyword_of(self, column: str) -> str:
        """The thermo keyword that a column shows, directly or through a variable, in lower case."""
        return (self.variables.get(column[2:], column) if column.startswith("v_") else column).lower()

    def fix_writing(self, file: str) -> Fix | None:
        name = PurePosixPath(file).name.removesuffix(".gz")
        for fix in self.fixes.values():
            if any(PurePosixPath(path).name == name for path in fix.after("file") + fix.after("append")):
                return fix
        return None
