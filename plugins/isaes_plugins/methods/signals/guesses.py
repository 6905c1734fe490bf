"""What names and shape suggest about a deterministic signal: a budget, a decay or a cycle."""

import re

import numpy as np

from isaes.sdk.dataset import Array
from isaes.sdk.record import Json
from isaes_plugins.methods.series import OVERFLOW
from isaes_plugins.methods.signals.balance import integral
from isaes_plugins.methods.signals.exponentials import MOST_ROWS, fit_exponential
from isaes_plugins.methods.signals.periodic import MIN_CYCLES, find_cycles

_SINKS = {
    "energy": r"(.*_)?(dissipat\w*|diss|loss(es)?|lost|p_?out|power_out)(_.*)?",
    "mass": r"(.*_)?(outflow|outflux|flux_out|mass_out|mdot_out|sink|lost)(_.*)?",
}
_SOURCES = {
    "energy": r"(.*_)?(inject\w*|production|work|p_?in|power(_in(put)?)?|energy_in(put)?)(_rate|_total)?",
    "mass": r"(.*_)?(inflow|influx|flux_in|mass_in|mdot_in|source)(_.*)?",
}


def is_budget_term(name: str) -> bool:
    return any(re.fullmatch(pattern, name, re.IGNORECASE) for pattern in (*_SINKS.values(), *_SOURCES.values()))


def budget(quantity: str, x: Array, y: Array, terms: dict[str, tuple[str, Array]]) -> Json | None:
    """Names do not tell a rate from a running total, nor a sink's sign, so the reading that closes best stands."""
    sources, sinks = (
        [column for column, (name, _) in terms.items() if re.fullmatch(patterns[quantity], name, re.IGNORECASE)]
        for patterns in (_SOURCES, _SINKS)
    )
    sources = [each for each in sources if each not in sinks]
    signed = [each for each in sinks if np.nanmax(terms[each][1]) <= 0]
    sources, sinks = sources + signed, [each for each in sinks if each not in signed]
    if not (sources or sinks):
        return None
    # A rate and its running total may both be recorded.
    choices = [(sources, sinks), *((sources, [each]) for each in sinks)]

    def gap(added: list[str], taken: list[str], cumulative: bool) -> float:
        net = np.nan_to_num(np.sum([terms[each][1] for each in added] + [-terms[each][1] for each in taken], axis=0))
        return float(np.nanmax(np.abs(y - y[0] - (net - net[0] if cumulative else integral(x, net)))))

    added, taken, cumulative = min(
        ((*each, total) for each in choices for total in (False, True)), key=lambda r: gap(*r)
    )
    return {"sources": [*added], "sinks": [*taken], "cumulative": cumulative}


def looks_like_decay(x: Array, y: Array) -> bool:
    """An exponential under a little measuring noise, as opposed to the warm-up of a sampled series.

    A system that relaxes to equilibrium fluctuates as slowly as it relaxes, and is then run for far longer.
    """
    noise, swing = float(np.diff(y[len(y) // 2 :]).std()) / np.sqrt(2), abs(float(y[:3].mean() - y[-3:].mean()))
    if not swing > 15 * noise or not np.abs(y).max() < OVERFLOW:
        return False
    span = float(x[-1] - x[0])
    fit = fit_exponential(x, y, [(rate / span,) for rate in (1, 5, 25, 125)])
    folds, left = float(fit.rates[0]) * span, np.interp(fit.x, x, y) - fit.model
    if not 1 < folds < len(y) / 4 or not _is_white(left):
        return False
    vanishes = abs(fit.amplitudes[0]) < 0.02 * swing
    return bool(vanishes or (swing > 50 * noise and np.log(swing / noise) > folds / 3))


def looks_like_ringing(x: Array, y: Array) -> bool:
    """One steady or damped cosine under measuring noise. A thermal oscillation does not keep its phase."""
    stride = -(-len(x) // MOST_ROWS)
    x, y = x[::stride], y[::stride]
    if len(y) < 50 or not np.diff(y).var() < 0.5 * y.var() < OVERFLOW:
        return False
    power = np.abs(np.fft.rfft(y - y.mean())) ** 2
    peak, span = int(power.argmax()), float(x[-1] - x[0])
    if peak < MIN_CYCLES or power[peak - peak // 3 : peak + peak // 3 + 1].sum() < 0.6 * power.sum():
        return False
    starts = [(rate / span, 2 * np.pi * (peak + off) / span) for rate in (0, 3, 10) for off in (-0.4, 0, 0.4)]
    fit = fit_exponential(x, y, [*starts])
    return fit.misfit < 0.4 and _is_white(y - fit.model)


def _is_white(left: Array) -> bool:
    return bool(left[1:] @ left[:-1] < 0.3 * (left @ left))


def looks_periodic(x: Array, y: Array) -> bool:
    """Well resolved cycles of even length, whose swing holds or moves one way. Beats and chaos do neither."""
    cycles = find_cycles(x, y)
    if cycles is None or np.searchsorted(x, cycles.edges[-1]) - np.searchsorted(x, cycles.edges[-2]) < 10:
        return False
    lengths, steps = np.diff(cycles.edges), np.diff(cycles.later)
    even = np.abs(lengths[1:] / lengths[:-1] - 1)[-MIN_CYCLES:].max() < 0.2
    return bool(even and (np.ptp(cycles.later) < 0.02 * cycles.later.max() or (steps > 0).all() or (steps < 0).all()))
