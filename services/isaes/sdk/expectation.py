"""An expectation is a statement about a run that a registered method can evaluate."""

from collections.abc import Iterator
from typing import Literal

from pydantic import JsonValue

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
    name: str | None = None
    """By which later checks depend on it."""
    after: tuple[str, ...] = ()
    """The checks or analyses that must succeed first."""

    @property
    def prerequisites(self) -> tuple[str, ...]:
        """Those in `after`, and those from which a parameter takes its value."""
        return tuple(dict.fromkeys([*self.after, *linked_steps(self.parameters)]))


def link(parameter: JsonValue) -> tuple[str, str] | None:
    """The step and dotted path of a parameter written as `{from = "burn_in", value = "first_row"}`."""
    match parameter:
        case {"from": str(step), "value": str(path), **rest} if not rest:
            return step, path
    return None


def linked_steps(node: JsonValue) -> Iterator[str]:
    if linked := link(node):
        yield linked[0]
    elif isinstance(node, dict | list):
        for each in node.values() if isinstance(node, dict) else node:
            yield from linked_steps(each)
