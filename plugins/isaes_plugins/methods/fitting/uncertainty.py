"""What a fit's residuals say about its errors, and about its rivals."""

import math
from dataclasses import dataclass

import numpy as np

from isaes_plugins.methods import statistics
from isaes_plugins.methods.fitting.models import Data, Solution

_MIN_FREEDOM = 8
"""Independent residuals, beyond the parameters, below which their correlation time cannot be measured."""


@dataclass(frozen=True)
class Residuals:
    rows: int
    parameters: int
    squares: float
    """The weighted sum of squares."""
    inefficiency: float
    """Rows for each independent residual."""
    freedom: float
    exact: bool
    """Nothing is left but round-off."""

    @property
    def variance(self) -> float:
        return self.squares / (self.rows - self.parameters)

    @property
    def systematic(self) -> bool:
        """They follow a pattern, or wander too slowly for an honest error."""
        return self.inefficiency > 1 and self.rows / self.inefficiency - self.parameters < _MIN_FREEDOM

    @property
    def widening(self) -> float:
        """How much correlation widens errors. Each parameter absorbs one independent residual, not one row."""
        absorbed = (self.parameters - 1) * (self.inefficiency - 1)
        return math.sqrt(self.inefficiency / (1 - absorbed / (self.rows - self.parameters)))


def residuals_of(solution: Solution, data: Data) -> Residuals:
    weighted = (data.y - solution.fitted) * data.weights
    rows, count, squares = len(weighted), len(solution.parameters), float(np.sum(weighted**2))
    exact = math.sqrt(squares) <= 1e-13 * float(np.linalg.norm(data.y * data.weights))
    inefficiency, freedom = 1.0, float(rows - count)
    if rows >= statistics.MIN_ROWS and not exact:
        average = statistics.average(weighted)
        lag_one = float(np.sum(weighted[1:] * weighted[:-1])) / squares
        # Without clear correlation the textbook errors stand, since an estimated correction only adds noise.
        if lag_one > 2 / math.sqrt(rows) or (rows >= 100 and average.inefficiency > 2):
            # Lag one also sees a smooth or periodic misfit, which the average of a series sets aside.
            inefficiency = max(average.inefficiency, min((1 + lag_one) / max(1 - lag_one, 1e-12), rows))
            freedom = max(min(average.freedom, rows / inefficiency - count), 1.0)
    return Residuals(rows, count, squares, inefficiency, freedom, exact)


def aicc(residuals: Residuals, inefficiency: float, floor: float) -> float | None:
    """Hurvich and Tsai's criterion, counting independent rows only. Sums of squares below `floor` are all alike."""
    rows, count = residuals.rows / inefficiency, residuals.parameters + 1
    if rows <= count + 1:
        return None
    return rows * math.log(max(residuals.squares, floor) / residuals.rows) + 2 * count * rows / (rows - count - 1)
