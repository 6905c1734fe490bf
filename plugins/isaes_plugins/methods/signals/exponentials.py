"""Least squares for a constant plus one exponential or damped cosine, by variable projection."""

from dataclasses import dataclass

import numpy as np

from isaes.sdk.dataset import Array

MOST_ROWS = 20_000
_GROWTH_LIMIT = 100.0
"""In e-foldings over the window, to keep the squares finite."""


@dataclass(frozen=True)
class Fit:
    x: Array
    model: Array
    rates: Array
    """The decay rate, then any angular frequency."""
    covariance: Array
    """Of the constant, the amplitudes and the rates, in that order."""
    amplitudes: Array
    """The constant first."""
    misfit: float
    """The root mean square of what is left, over that of the signal about its mean."""

    def error(self, index: int) -> float:
        """At least a millionth of the scale: a noiseless signal fits to more digits than its solver has."""
        size = np.ptp(self.model) if 0 <= index < len(self.amplitudes) else np.linalg.norm(self.rates)
        return float(max(np.sqrt(abs(self.covariance[index, index])), 1e-6 * size))


def fit_exponential(x: Array, y: Array, starts: list[tuple[float, ...]]) -> Fit:
    """From the best of `starts`, each a decay rate or a decay rate and an angular frequency."""
    stride = -(-len(x) // MOST_ROWS)
    x, y = x[::stride], y[::stride]
    span, scale = x[-1] - x[0], np.ptp(y) or 1.0
    t, weights = (x - x[0]) / span, root_weights(x)
    target = (y - y[-1]) / scale * weights

    def left(rates: Array) -> Array:
        basis = _basis(t, rates) * weights[:, None]
        return np.asarray(target - basis @ np.linalg.lstsq(basis, target)[0])

    def cost(rates: Array) -> float:
        return float(np.sum(left(rates) ** 2))

    rates = min((np.array(start) * span for start in starts), key=cost)
    for _ in range(50):
        residual = left(rates)
        nudges = np.diag(1e-7 * np.maximum(np.abs(rates), 1))
        slopes = np.column_stack([(left(rates + nudge) - residual) / nudge.max() for nudge in nudges])
        step, before = np.linalg.lstsq(slopes, -residual)[0], float(residual @ residual)
        trials = (rates + step / 4**cuts for cuts in range(6))
        better = next((trial for trial in trials if cost(trial) < before * (1 - 1e-8)), None)
        if better is None:
            break
        rates = better
    rates[1:] = np.abs(rates[1:])

    basis, residual = _basis(t, rates), left(rates)
    amplitudes = np.linalg.lstsq(basis * weights[:, None], target)[0]
    derivatives = [-t * (basis[:, 1:] @ amplitudes[1:])]
    if len(rates) > 1:
        derivatives.append(t * (basis[:, 1] * amplitudes[2] - basis[:, 2] * amplitudes[1]))
    jacobian = np.column_stack([basis, *derivatives]) * weights[:, None]
    # The sandwich form, since the weights stand for time and not for precision.
    influence = np.linalg.pinv(jacobian) * residual
    units = np.array([scale] * len(amplitudes) + [1 / span] * len(rates))
    covariance = influence @ influence.T * _inefficiency(residual) * np.outer(units, units)
    spread = np.linalg.norm(target - weights * (weights @ target))
    amplitudes *= scale
    amplitudes[0] += y[-1]
    misfit = float(np.linalg.norm(residual) / spread) if spread else 1.0
    return Fit(x, basis @ amplitudes, rates / span, covariance, amplitudes, misfit)


def root_weights(x: Array) -> Array:
    """Each row counts for the time that it covers, since an adaptive solver crowds its rows."""
    covered = np.gradient(x)
    return np.asarray(np.sqrt(covered / covered.sum()))


def _basis(t: Array, rates: Array) -> Array:
    envelope = np.exp(-max(rates[0], -_GROWTH_LIMIT) * t)
    envelope /= envelope.max()
    waves = [np.cos(rates[1] * t), np.sin(rates[1] * t)] if len(rates) > 1 else [1.0]
    return np.column_stack([np.ones_like(t), *(envelope * wave for wave in waves)])


def _inefficiency(residual: Array) -> float:
    """A smooth misfit is few independent errors, however many rows show it."""
    correlation = max(0.0, float(residual[1:] @ residual[:-1] / (residual @ residual or 1)))
    return min((1 + correlation) / max(1 - correlation, 1e-12), len(residual))
