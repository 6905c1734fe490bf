"""Recognises a Monte Carlo trace that was saved without a column of steps."""

import re

import numpy as np

from isaes.sdk.dataset import Array, Table
from isaes.sdk.method import Guess, Guesser
from isaes_plugins.methods.series import numeric_columns
from isaes_plugins.methods.statistics import ALARM_SIGMAS, is_constant

MIN_ROWS = 500
_LOOKED_AT = 10_000
_PLACE = re.compile(r"(?i)[vfuq]?_?[xyz]|id|lat\w*|lon\w*|freq\w*")


def guess(table: Table) -> Guess:
    """Rows are in sampling order where every column jitters, and some column remembers the row before."""
    dataset, names = table.dataset, numeric_columns(table)
    if dataset.layout != "table" or dataset.axis or dataset.rows < MIN_ROWS or len(names) < len(table.data):
        return Guess()
    moving = [values for name in names if not is_constant(values := table[name][:_LOOKED_AT])]
    if any(map(_PLACE.fullmatch, names)) or not all(map(_jitters, moving)) or not any(map(_remembers, moving)):
        return Guess()
    return Guess("series", assumptions=("The rows were taken for successive samples, since each resembles the last.",))


def _jitters(values: Array) -> bool:
    steps = np.diff(values)
    turns = np.diff(np.sign(steps[steps != 0])) != 0
    return bool(turns.sum() > max(0.3 * len(turns), 0.02 * len(values)))


def _remembers(values: Array) -> bool:
    return bool(np.corrcoef(values[1:], values[:-1])[0, 1] > ALARM_SIGMAS / np.sqrt(len(values)))


# Guessers run in the order of their names, and this one must settle the layout before names_and_shape reads it.
TRACES = Guesser("monte_carlo_traces", guess)
