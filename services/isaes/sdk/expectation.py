"""An expectation is a statement about a run that a registered method can evaluate."""

from typing import Literal

from isaes.sdk.record import Json, Record

Origin = Literal[
    "declared",  # in isaes.toml
    "read",  # a reader found it in the solver's deck, log or header
    "guessed",  # from names and shape; shown as an assumption
    "adaptive",  # chosen by an investigator after seeing the results
]


class Expectation(Record):
    kind: str
    """The name of the method that evaluates it."""
    dataset: str | None = None
    """None for a statement about the whole run."""
    parameters: Json = {}
    """The method's parameters, `column` among them."""
    origin: Origin
    basis: str | None = None
    """Why this is expected, as a clause: "fix nve with no thermostat (log.lammps line 20)"."""
