"""What a deck implies about its results, whatever the integration method and step."""

from collections.abc import Iterator

import numpy as np

from isaes.sdk.dataset import Array, Table
from isaes.sdk.expectation import Expectation
from isaes.sdk.record import Json
from isaes_plugins.readers.ngspice.deck import Deck
from isaes_plugins.readers.ngspice.network import FASTEST, Network, linear_network
from isaes_plugins.readers.ngspice.sources import Source, quiet_stretch, read_source

MOST_COLUMNS = 12
_Checks = Iterator[tuple[str, Json]]


def expect(table: Table, analysis: list[str], deck: Deck) -> list[Expectation]:
    if table.dataset.rows < 3 or not analysis or table.dataset.axis is None:
        return []
    x = table[table.dataset.axis]
    step, stop = (deck.number(word) for word in [*analysis, "", ""][1:3])
    if analysis[0] != "tran":
        step = stop = 1.0
    if not (step and stop and np.isfinite(x).all()):
        return []
    found = {words[0]: read_source(words[3:], deck, step, stop) for words in deck.elements if words[0][0] in "vi"}
    sources = {name: source for name, source in found.items() if source}
    network = linear_network(deck) if len(sources) == len(found) else None
    checks: _Checks = iter(())
    if analysis[0] == "tran" and (np.diff(x) >= 0).all():
        checks = _transient(table, x, network, sources) if network else _driven(table, x, sources)
    elif network and analysis[0] == "ac":
        checks = _ac(table, x, network, sources)
    elif network and analysis[0] == "dc" and len(analysis) == 5 and analysis[1] in sources:
        checks = _dc(table, network, analysis[1])
    basis = f"the nodal equations of the linear circuit in {deck.file}" if network else f"the source in {deck.file}"
    try:
        return [
            Expectation(kind=kind, dataset=table.dataset.name, parameters=parameters, origin="read", basis=basis)
            for kind, parameters in checks
        ]
    except np.linalg.LinAlgError:
        return []  # A singular circuit predicts nothing, and ngspice says so in its log.


def _transient(table: Table, time: Array, network: Network, sources: dict[str, Source]) -> _Checks:
    stretch = quiet_stretch(list(sources.values()), float(time[0]), float(time[-1]))
    if stretch is None:
        return
    start, end = stretch
    poles = network.poles(end - start)
    first, stop = (int(row) for row in np.searchsorted(time, [start + 20 * (end - start) / FASTEST, end]))
    if stop - first < 8 + 4 * len(poles):
        return
    forced = {}
    for frequency in {each.frequency for each in sources.values() if each.phasor}:
        drives = {name: each.phasor for name, each in sources.items() if each.frequency == frequency}
        forced[frequency] = network.response(drives, frequency)
    if poles.all():
        forced[0.0] = network.response({name: each.level((start + end) / 2) for name, each in sources.items()}, 0)
    else:
        poles = np.append(poles, 0)  # An integrator turns a constant source into a ramp.
    for column, probe in _probes(table, network):
        y = table[column]
        window: Json = {"column": column, "first_row": first, "stop_row": stop}
        swing = float(np.ptp(y[first:stop]))
        # What hardly moves is rounding, or a source that merely repeats the deck.
        if not swing > max(1e-4 * np.abs(y).max(), 1e-12) or _is_imposed(probe, network):
            continue
        if len(poles) == 1 and list(forced) == [0.0] and swing > 0.05 * np.ptp(y):
            rate, frequency = -float(poles[0].real), float(poles[0].imag / (2 * np.pi))
            if frequency * (end - start) > 2 and 3 * frequency > rate:
                yield "oscillation", {**window, "frequency": frequency, "decay_rate": rate}
                continue
            if not frequency and 1 < rate * (end - start) < (stop - first) / 2:
                yield "decay", {**window, "time_constant": 1 / rate, "final_value": float((probe @ forced[0.0]).real)}
                continue
        modes: list[Json] = [{"decay_rate": -float(s.real), "frequency": float(s.imag / (2 * np.pi))} for s in poles]
        steady: list[Json] = [
            {"frequency": frequency, "amplitude": float(abs(probe @ each)), "phase": float(np.angle(probe @ each))}
            for frequency, each in sorted(forced.items())
        ]
        yield "modes", {**window, "modes": [*modes], "steady": [*steady]}


def _driven(table: Table, time: Array, sources: dict[str, Source]) -> _Checks:
    """A non-linear circuit driven at one frequency usually repeats with it, though it may oscillate by itself."""
    frequencies = {each.frequency for each in sources.values() if each.frequency}
    if len(frequencies) != 1 or (frequency := frequencies.pop()) * (time[-1] - time[0]) < 3:
        return
    imposed = [(each.levels[0], abs(each.phasor)) for each in sources.values() if each.phasor]
    spans = [(middle - size, middle + size) for middle, size in imposed]
    spans += [(min(each.levels), max(each.levels)) for each in sources.values()]
    for column in list(table.data)[1 : 1 + MOST_COLUMNS]:
        span = table[column].min(), table[column].max()
        if not any(np.allclose(span, each, rtol=0, atol=0.01 * np.ptp(each)) for each in spans):
            yield "periodic", {"column": column, "period": 1 / frequency}


def _dc(table: Table, network: Network, swept: str) -> _Checks:
    response = network.response({swept: 1}, 0).real
    for column, probe in _probes(table, network):
        if abs(probe @ response) > 1e-12 and not _is_imposed(probe, network):
            yield "gain", {"column": column, "gain": float(probe @ response)}


def _ac(table: Table, frequency: Array, network: Network, sources: dict[str, Source]) -> _Checks:
    if not 0 < frequency[0] < frequency[-1]:
        return
    resonances = np.abs(network.poles(1 / np.sqrt(frequency[0] * frequency[-1]))) / (2 * np.pi)
    inside = resonances[(resonances > frequency[0]) & (resonances < frequency[-1])]
    drives = {name: each.ac for name, each in sources.items()}
    tried = [*np.geomspace(frequency[0], frequency[-1], 200), *(inside * (1 + 1e-9))]
    responses = np.array([network.response(drives, each) for each in tried])
    for column in list(table.data)[: 3 * MOST_COLUMNS]:
        form, _, inner = column.lower().removesuffix(")").partition("(")
        vector = {"mag": inner, "abs": inner, "db": inner, "vm": f"v({inner})", "vdb": f"v({inner})"}.get(form, "")
        probe = network.probe(vector)
        if probe is None or _is_imposed(probe, network) or (peak := float(np.abs(responses @ probe).max())) < 1e-12:
            continue
        yield "bandwidth", {"column": column, "decibels": form.endswith("db"), "peak": peak}


def _probes(table: Table, network: Network) -> list[tuple[str, Array]]:
    probes = [(column, network.probe(column)) for column in list(table.data)[1:]]
    return [(column, probe) for column, probe in probes if probe is not None][:MOST_COLUMNS]


def _is_imposed(probe: Array, network: Network) -> bool:
    """Whether this is the voltage across a source."""
    rows = [network.conductance[drive.argmax()] for name, drive in network.inputs.items() if name[0] == "v"]
    return any(np.array_equal(np.abs(row), np.abs(probe)) for row in rows)
