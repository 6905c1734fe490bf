"""A linear circuit as its modified nodal equations, G x + C dx/dt = b, which no time step has touched."""

import re
from dataclasses import dataclass

import numpy as np

from isaes.sdk.dataset import Array
from isaes_plugins.readers.ngspice.deck import GROUND, TERMINALS, Deck

MOST_UNKNOWNS = 200
FASTEST = 1e6
"""In units of one over the duration. Faster poles cannot be told from those at infinity."""


@dataclass(frozen=True)
class Network:
    unknowns: list[str]
    conductance: Array
    storage: Array
    inputs: dict[str, Array]
    """The right-hand side for one unit of each source."""

    def poles(self, duration: float) -> Array:
        """The natural frequencies s, one of each conjugate pair."""
        shift = 1 / duration
        inverse = np.linalg.eigvals(np.linalg.solve(self.conductance + shift * self.storage, self.storage))
        poles = shift - 1 / inverse[np.abs(inverse) > duration / FASTEST].astype(complex)
        poles[np.abs(poles) < shift / FASTEST] = 0
        # Round-off splits the double pole of critical damping into a pair.
        poles = np.where(np.abs(poles.imag) < 1e-5 * np.abs(poles), poles.real, poles)
        return np.asarray(poles[poles.imag >= 0])

    def response(self, drives: dict[str, complex], frequency: float) -> Array:
        """The phasor of each unknown."""
        driven = sum((size * self.inputs[name] for name, size in drives.items()), np.zeros(len(self.unknowns)))
        return np.linalg.solve(self.conductance + 2j * np.pi * frequency * self.storage, driven)

    def probe(self, vector: str) -> Array | None:
        """The weights of the unknowns in `v(a)`, `v(a,b)`, `i(l1)` or `l1#branch`."""
        name = re.sub(r"^i\((.*)\)$", r"\1#branch", vector.lower().replace(" ", ""))
        match = re.fullmatch(r"v\(([^(),]+)(?:(?:,|\)-v\()([^(),]+))?\)", name)
        ends = (match[1], match[2] or "0") if match else (name, "0")
        return _across(self.unknowns, *ends) if {*ends} <= {*self.unknowns, *GROUND} else None


def linear_network(deck: Deck) -> Network | None:
    """None unless every element is a plain R, L, C, source or voltage-controlled source."""
    if not deck.whole or any(len(words) <= TERMINALS.get(words[0][0], len(words)) for words in deck.elements):
        return None
    nodes = {node for words in deck.elements for node in words[1 : 1 + TERMINALS[words[0][0]]]}
    unknowns = sorted(nodes - {*GROUND}) + [f"{words[0]}#branch" for words in deck.elements if words[0][0] in "lve"]
    if not 0 < len(unknowns) <= MOST_UNKNOWNS:
        return None
    conductance, storage = np.zeros((2, len(unknowns), len(unknowns)))
    inputs = {}
    for name, *words in deck.elements:
        kind = name[0]
        across, branch = _across(unknowns, *words[:2]), _across(unknowns, f"{name}#branch", "0")
        conductance += np.outer(across, branch) + np.outer(branch, across)
        if kind in "vi":
            inputs[name] = branch if kind == "v" else -across
            continue
        if len(words) == TERMINALS[kind]:
            return None
        written, *options = words[TERMINALS[kind] :]
        value = deck.number(written.removeprefix(f"{kind}="))
        if not value or any(not option.startswith("ic=") for option in options):
            return None
        if kind == "r":
            conductance += np.outer(across, across) / value
        elif kind == "c":
            storage += value * np.outer(across, across)
        elif kind == "l":
            storage -= value * np.outer(branch, branch)
        else:
            conductance += value * np.outer(across if kind == "g" else -branch, _across(unknowns, *words[2:4]))
    return Network(unknowns, conductance, storage, inputs)


def _across(unknowns: list[str], plus: str, minus: str) -> Array:
    return np.array([float(each == plus) - float(each == minus) for each in unknowns])
