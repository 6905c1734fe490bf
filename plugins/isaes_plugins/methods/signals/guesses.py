"""What names and shape suggest about a deterministic signal: a budget, or a cycle."""

import re

import numpy as np

from isaes.sdk.dataset import Array
from isaes.sdk.record import Json
from isaes_plugins.methods.signals.balance import integral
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


def looks_periodic(x: Array, y: Array) -> bool:
    """Well resolved cycles of even length, whose swing holds or moves one way. Beats and chaos do neither."""
    cycles = find_cycles(x, y)
    if cycles is None or np.searchsorted(x, cycles.edges[-1]) - np.searchsorted(x, cycles.edges[-2]) < 10:
        return False
    lengths, steps = np.diff(cycles.edges), np.diff(cycles.later)
    even = np.abs(lengths[1:] / lengths[:-1] - 1)[-MIN_CYCLES:].max() < 0.2
    return bool(even and (np.ptp(cycles.later) < 0.02 * cycles.later.max() or (steps > 0).all() or (steps < 0).all()))
