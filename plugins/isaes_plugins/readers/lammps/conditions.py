"""What a set of fixes means physically: the ensemble, its targets, and whether anything drives the system."""

import re
from dataclasses import dataclass, field

from isaes_plugins.readers.lammps.deck import Deck, Fix

_NEWTONIAN = re.compile(r"nve(/(a?sphere|body|line|tri))?|rigid(/nve)?(/small)?")
_THERMOSTAT = re.compile(r"(rigid/)?(nvt|npt|tgnvt|tgnpt)(/.*)?|langevin(/.*)?|temp/.*|gld|gle|gjf|brownian(/.*)?")
_BAROSTAT = re.compile(r"(rigid/)?(npt|nph|tgnpt)(/.*)?|press/.*")
_PASSIVE = re.compile(
    r"ave/.*|print|vector|halt|store/.*|property/atom|balance|dt/reset|shake|rattle|enforce2d|momentum|recenter"
    r"|wall/reflect|planeforce|lineforce|qeq/.*|reaxf?f?/.*|cmap|box/relax"
)
_CHANGES_ATOMS = re.compile(r"deposit|evaporate|pour|gcmc|append/atoms|bond/react|charge/regulation")
_DRIVES = re.compile(
    r"deform.*|move|indent|smd|heat|ehex|viscous|nve/limit|nve/noforce|msst|nphug|wall/piston|adapt.*|ttm.*"
    r"|deposit|evaporate|pour|append/atoms|bond/(react|create.*|break)|plumed|colvars|thermal/conductivity|viscosity"
)
_DAMPS = ("viscous", "nve/limit")
"""These only remove heat. Under a thermostat the system settles all the same, and is still meant to be on target."""
_LEAVES_HEAT_UNCOUNTED = re.compile(r"gld|gle|gjf|brownian.*|press/.*|rigid(/small)?|dpd.*|langevin/.*")

Ends = tuple[float, float]


@dataclass(frozen=True)
class Conditions:
    ensemble: str | None = None
    """None where the log does not show how the atoms are moved."""
    temperature: Ends | None = None
    pressure: Ends | None = None
    steady: bool = False
    thermostat_covers_all: bool = False
    conserves_energy: bool = False
    conserves_extended_energy: bool = False
    keeps_atoms: bool = True
    cause: Fix | None = field(default=None, compare=False)
    """The command that sets the ensemble."""
    damping: Fix | None = field(default=None, compare=False)
    """One that works against the thermostat."""

    def describe(self) -> str:
        if self.ensemble is None:
            return ""
        if self.temperature:
            start, stop = self.temperature
            if start != stop:
                return f"{self.ensemble}, temperature ramp from {start:g} to {stop:g}"
            damped = f", damped by fix {self.damping.style}" if self.damping else ""
            return f"{self.ensemble} at temperature {start:g}{'' if self.steady else ', driven'}{damped}"
        return self.ensemble if self.steady else f"{self.ensemble}, driven"


def conditions_of(deck: Deck) -> Conditions:
    fixes = list(deck.fixes.values())
    pair = " ".join([deck.pair_style.style, *deck.pair_style.arguments]) if deck.pair_style else ""
    newtonian = [fix for fix in fixes if _NEWTONIAN.fullmatch(fix.style) and not fix.after("langevin")]
    thermostats = [fix for fix in fixes if _THERMOSTAT.fullmatch(fix.style) or fix.after("langevin")]
    if deck.pair_style and re.search(r"\bdpd", pair):
        thermostats.append(deck.pair_style)
    barostats = [fix for fix in fixes if _BAROSTAT.fullmatch(fix.style)]
    others = [fix for fix in fixes if fix not in newtonian + thermostats + barostats and not _is_passive(fix)]
    damping = [fix for fix in others if thermostats and fix.style in _DAMPS and fix.group == "all"]
    driving = [fix for fix in others if _DRIVES.fullmatch(fix.style) and fix not in damping]
    if not (newtonian or thermostats or barostats or driving):
        return Conditions()

    temperatures = {_ends(_temperature_words(fix), deck) for fix in thermostats}
    pressures = {_ends(words, deck) for fix in barostats for words in _pressure_words(fix)}
    ramps = any(ends is None or ends[0] != ends[1] for ends in temperatures | pressures)
    dissipates = re.search(r"\b(gran|lubricate|brownian|sph/)", pair) is not None
    isolated = not (others or dissipates)
    hydrostatic = all(len(_pressure_words(fix)) >= 3 or {"iso", "aniso", "tri"} & {*fix.arguments} for fix in barostats)
    # Walls, frozen atoms and outside forces carry part of the load, which the printed pressure need not show.
    hydrostatic = hydrostatic and isolated and all(fix.group == "all" for fix in barostats)
    only_damped = others == damping and not dissipates
    known = not deck.uncertain_targets
    return Conditions(
        ensemble=("NPT" if barostats else "NVT") if thermostats else ("NPH" if barostats else "NVE"),
        temperature=next(iter(temperatures)) if len(temperatures) == 1 and known else None,
        pressure=next(iter(pressures)) if len(pressures) == 1 and hydrostatic and known else None,
        # Without a thermostat, any outside force may be heating the system on purpose.
        steady=not (ramps or driving or dissipates) and (bool(thermostats) or isolated),
        thermostat_covers_all=any(fix.group == "all" for fix in thermostats)
        and only_damped
        and not deck.own_temperature,
        conserves_energy=isolated and not (thermostats or barostats),
        conserves_extended_energy=isolated and not ramps and all(map(_tallies, thermostats + barostats)),
        keeps_atoms=not any(_CHANGES_ATOMS.fullmatch(fix.style) for fix in fixes),
        cause=(thermostats + barostats + newtonian + driving)[0],
        damping=next(iter(damping), None),
    )


def _is_passive(fix: Fix) -> bool:
    return _PASSIVE.fullmatch(fix.style) is not None


def _tallies(fix: Fix) -> bool:
    """Whether the energy that it exchanges with its bath is counted in `econserve`."""
    if fix.style == "langevin":
        return fix.after("tally") == ("yes",)
    return not _LEAVES_HEAT_UNCOUNTED.fullmatch(fix.style) and not fix.after("drag")


def _temperature_words(fix: Fix) -> tuple[str, ...]:
    if fix.style in ("temp/rescale", "gle"):
        return fix.arguments[1:3]
    if fix.style.startswith("brownian") or (fix.style.startswith("dpd") and "tstat" not in fix.style):
        return fix.arguments[:1] * 2
    return fix.after("temp", 2) or fix.after("langevin", 2) or fix.arguments[:2]


def _pressure_words(fix: Fix) -> list[tuple[str, ...]]:
    return [words for keyword in ("iso", "aniso", "tri", "x", "y", "z") if (words := fix.after(keyword, 2))]


def _ends(words: tuple[str, ...], deck: Deck) -> Ends | None:
    """None for a target that a formula varies."""
    if len(words) != 2:
        return None
    start = deck.number(words[0])
    stop = start if words[0].startswith("v_") else deck.number(words[1])
    return None if start is None or stop is None else (start, stop)
