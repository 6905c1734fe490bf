"""The unit of a thermo column under each `units` style."""

import re

from isaes_plugins.readers.lammps.deck import Deck

_DIMENSIONS = (
    r"time",
    r"temp",
    r"toteng|poteng(\+.*)?|kineng|e_\w+|enthalpy|econserve|ecouple|etotal|pe|ke|e(pair|mol|vdwl|coul|long|bond|angle)",
    r"press|p[xyz][xyz]",
    r"l[xyz]|cell[abc]|[xyz](lo|hi)|xy|xz|yz",
    r"density",
)
_STYLES = {
    "lj": ("τ", "ε/kB", "ε", "ε/σ³", "σ", "m/σ³"),
    "real": ("fs", "K", "kcal/mol", "atm", "Å", "g/cm³"),
    "metal": ("ps", "K", "eV", "bar", "Å", "g/cm³"),
    "si": ("s", "K", "J", "Pa", "m", "kg/m³"),
    "cgs": ("s", "K", "erg", "dyn/cm²", "cm", "g/cm³"),
    "electron": ("fs", "K", "hartree", "Pa", "bohr", None),
    "micro": ("µs", "K", "pg·µm²/µs²", "pg/(µm·µs²)", "µm", "pg/µm³"),
    "nano": ("ns", "K", "ag·nm²/ns²", "ag/(nm·ns²)", "nm", "ag/nm³"),
}
BOLTZMANN = {
    "lj": 1.0,
    "real": 0.0019872067,
    "metal": 8.617343e-5,
    "si": 1.3806504e-23,
    "cgs": 1.3806504e-16,
    "electron": 3.16681534e-6,
    "micro": 1.3806504e-8,
    "nano": 0.013806504,
}


def unit_of(column: str, deck: Deck) -> str | None:
    if deck.units not in _STYLES:
        return None
    _, _, energy, _, length, _ = units = _STYLES[deck.units]
    keyword = deck.keyword_of(column)
    if keyword == "cpu":
        return "s"
    if keyword in ("vol", "volume"):
        return length + ("²" if deck.dimension == 2 else "³")
    unit = next((unit for names, unit in zip(_DIMENSIONS, units, strict=True) if re.fullmatch(names, keyword)), None)
    if unit == energy and deck.per_atom:
        return f"{energy}/atom"
    return None if deck.dimension == 2 and unit and "³" in unit else unit
