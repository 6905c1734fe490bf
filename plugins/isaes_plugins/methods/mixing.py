"""Diagnostics of Markov chains after Vehtari et al. (2021). Each function takes finite draws, one chain a row."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from isaes.sdk.dataset import Array
from isaes_plugins.methods.statistics import chi_squared_sigmas


@dataclass(frozen=True)
class Mixing:
    r_hat: float
    bulk_ess: float
    tail_ess: float
    standard_error: float
    sigmas: float
    """How far the halves of the chains differ beyond what their own autocorrelation explains."""


def mixing(draws: Array) -> Mixing:
    half = draws.shape[1] // 2
    halves = np.concatenate([draws[:, :half], draws[:, -half:]])
    bulk, folded = _normal_scores(halves), _normal_scores(np.abs(halves - np.median(halves)))
    tails = [_effective_samples((halves <= edge).astype(float)) for edge in np.quantile(draws, [0.05, 0.95])]
    return Mixing(
        r_hat=max(_r_hat(bulk), _r_hat(folded)),
        bulk_ess=_effective_samples(bulk),
        tail_ess=min(tails),
        standard_error=float(draws.std(ddof=1)) / math.sqrt(_effective_samples(halves)),
        sigmas=max(_disagreement(bulk), _disagreement(folded)),
    )


def _r_hat(chains: Array) -> float:
    count = chains.shape[1]
    within, between = float(chains.var(axis=1, ddof=1).mean()), float(chains.mean(axis=1).var(ddof=1))
    if within < 1e-20:
        return math.inf if between > 1e-20 else 1.0
    return math.sqrt((count - 1) / count + between / within)


def _effective_samples(chains: Array) -> float:
    """Geyer's initial monotone sequence, on correlations that count differences between chains."""
    if chains.min() == chains.max():
        return float(chains.size)
    count, means = chains.shape[1], chains.mean(axis=1, keepdims=True)
    size = 1 << (2 * count - 1).bit_length()
    power = (np.abs(np.fft.rfft(chains - means, size)) ** 2).mean(axis=0)
    covariance = np.fft.irfft(power, size)[:count] / count
    correlation = 1 - (covariance[0] * count / (count - 1) - covariance) / (covariance[0] + means.var(ddof=1))
    correlation[0] = 1
    pairs = correlation[: (count - 1) // 2 * 2].reshape(-1, 2).sum(axis=1)
    ends = np.flatnonzero(pairs <= 0)
    used = int(ends[0]) if len(ends) else len(pairs) - 1
    inefficiency = 2 * float(np.minimum.accumulate(pairs[:used]).sum()) - 1 + max(float(correlation[2 * used]), 0)
    return chains.size / max(inefficiency, 1 / math.log10(chains.size))


def _disagreement(chains: Array) -> float:
    """The chi-squared of the chains' means as a normal deviate."""
    means, freedom = chains.mean(axis=1, keepdims=True), len(chains) - 1
    centred = chains - means
    reduced = float(means.var(ddof=1)) * _effective_samples(centred) / len(chains) / max(float(centred.var()), 1e-20)
    return chi_squared_sigmas(reduced, freedom)


def _normal_scores(chains: Array) -> Array:
    _, position, ties = np.unique(chains.ravel(), return_inverse=True, return_counts=True)
    ranks = np.cumsum(ties) - (ties - 1) / 2
    scores = np.interp((ranks - 3 / 8) / (chains.size + 1 / 4), *_normal_distribution())
    return np.asarray(scores[position].reshape(chains.shape))


@functools.cache
def _normal_distribution() -> tuple[Array, Array]:
    # Inverting a table is good to five decimals, and spares a report the import of SciPy.
    deviates = np.linspace(-7, 7, 4001)
    return np.array([math.erfc(-each / math.sqrt(2)) / 2 for each in deviates]), deviates
