"""The arithmetic of a refinement study. Steps run from coarse to fine."""

import math
from dataclasses import dataclass

import numpy as np

from isaes.sdk.dataset import Array

SAFETY_FACTOR = 1.25


@dataclass(frozen=True)
class Convergence:
    orders: list[float | None]
    """For each pair of errors or triple of values; None where the changes alternate in sign or vanish."""
    chosen: int | None
    """The finest of those orders that round-off has not spoilt."""
    settled: bool
    """The order before the chosen one agrees with it, as in the asymptotic range."""

    @property
    def order(self) -> float | None:
        return None if self.chosen is None else self.orders[self.chosen]


def from_errors(steps: Array, errors: Array) -> Convergence:
    orders = [
        math.log(errors[i] / errors[i + 1]) / math.log(steps[i] / steps[i + 1]) if errors[i] and errors[i + 1] else None
        for i in range(len(steps) - 1)
    ]
    # Errors come without the size of the solution, which is taken to be one unless they say otherwise.
    return _choose(orders, errors[1:] / max(1.0, float(errors.max())))


def from_values(steps: Array, values: Array) -> Convergence:
    changes = np.diff(values)
    orders = [_triple_order(steps[i : i + 3], changes[i], changes[i + 1]) for i in range(len(steps) - 2)]
    return _choose(orders, np.abs(changes[1:]) / np.abs(values).max())


def _choose(orders: list[float | None], remaining: Array) -> Convergence:
    """Step back from the fine end while the order is erratic and the relative error small enough for round-off."""
    for index in reversed(range(len(orders))):
        order, settled = orders[index], index > 0 and _agree(orders[index - 1], orders[index])
        converging = order is not None and order > 0.25
        if (settled and converging) or remaining[index] > 1e-10 or (index == 0 and converging and remaining[0] > 1e-14):
            return Convergence(orders, index, settled)
    return Convergence(orders, None, False)


def _agree(coarser: float | None, finer: float | None) -> bool:
    return coarser is not None and finer is not None and abs(coarser - finer) <= max(0.1, 0.05 * abs(finer))


def _triple_order(steps: Array, coarse_change: float, fine_change: float) -> float | None:
    """Solve f = f0 + C h^p through three points, for any ratios of step; a negative order is divergence."""
    if coarse_change == 0 or fine_change / coarse_change <= 0:
        return None
    return _apparent_order(steps, coarse_change / fine_change)


def _apparent_order(steps: Array, ratio: float) -> float:
    """Celik's equation for the ratio of the two changes, without the absolute value that would hide divergence."""
    coarse, fine, sign = float(steps[0] / steps[1]), float(steps[1] / steps[2]), math.copysign(1, ratio)
    low, high = -20.0, 20.5
    for _ in range(60):
        order = (low + high) / 2
        if (coarse**order - sign) / (1 - sign * fine**-order) < abs(ratio):
            low = order
        else:
            high = order
    return order


def three_grid_table(steps: Array, values: Array) -> dict[str, float | None] | None:
    """What Celik et al. ask a paper to report of three levels; None unless they converge, steadily or by turns."""
    coarse_change, fine_change = np.diff(values).tolist()
    if not (coarse_change and fine_change) or (order := _apparent_order(steps, coarse_change / fine_change)) < 0.5:
        return None
    correction = richardson_correction(steps, values, order)
    _, medium, fine = values.tolist()

    def share(error: float, of: float) -> float | None:
        return abs(error / of) if abs(of) > abs(error) else None

    return {
        "apparent_order": order,
        "extrapolated": fine + correction,
        "relative_change": share(fine_change, fine),
        "relative_error": share(correction, fine + correction),
        "gci_fine": share(SAFETY_FACTOR * correction, fine),
        "gci_medium": share(SAFETY_FACTOR * richardson_correction(steps[:2], values[:2], order), medium),
    }


def richardson_correction(steps: Array, values: Array, order: float) -> float:
    """What to add to the last value to reach zero step."""
    return float((values[-1] - values[-2]) / ((steps[-2] / steps[-1]) ** order - 1))
