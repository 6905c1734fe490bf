"""What the independent sources of a deck do over time."""

import cmath
import math
import re
from dataclasses import dataclass, replace

import numpy as np

from isaes_plugins.readers.ngspice.deck import Deck

_MOST_PULSES = 1000


@dataclass(frozen=True)
class Source:
    """Straight lines between corners, plus a sinusoid from the last corner on."""

    times: tuple[float, ...] = (0.0,)
    levels: tuple[float, ...] = (0.0,)
    known_until: float = math.inf
    frequency: float = 0.0
    """Of the sinusoid, or of the train of pulses."""
    phasor: complex = 0
    ac: complex = 0

    def level(self, time: float) -> float:
        return float(np.interp(time, self.times, self.levels))


def read_source(words: list[str], deck: Deck, step: float, stop: float) -> Source | None:
    """From the words after the nodes. None for a waveform or expression that is not understood."""
    groups: dict[str, list[float]] = {"dc": []}
    current = groups["dc"]
    for word in re.sub(r"\b(dc|ac)=", r"\1 ", " ".join(words)).split():
        if word in ("dc", "ac", "sin", "sine", "pulse", "pwl"):
            current = groups.setdefault(word.replace("sine", "sin"), [])
        elif (value := deck.number(word)) is not None:
            current.append(value)
        else:
            return None
    source: Source | None = Source(levels=(groups["dc"][0] if groups["dc"] else 0.0,))
    if "sin" in groups:
        source = _sine(groups["sin"], stop)
    elif "pulse" in groups:
        source = _pulses(groups["pulse"], step, stop)
    elif corners := groups.get("pwl"):
        source = None if len(corners) % 2 else Source(tuple(corners[::2]), tuple(corners[1::2]))
    if source and "ac" in groups:
        size, degrees = [*(groups["ac"] or [1.0]), 0.0][:2]
        source = replace(source, ac=cmath.rect(size, math.radians(degrees)))
    return source


def quiet_stretch(sources: list[Source], start: float, stop: float) -> tuple[float, float] | None:
    """The longest stretch without a corner or a ramp, in which a linear circuit follows its modes."""
    stop = min([stop, *(each.known_until for each in sources)])
    start = max([start, *(each.times[-1] for each in sources if each.phasor)])
    corners = np.unique([start, stop, *(time for each in sources for time in each.times if start < time < stop)])
    lengths = np.diff(corners)
    for each in sources:
        lengths[np.abs(np.diff(np.interp(corners, each.times, each.levels))) > 1e-9 * np.ptp(each.levels)] = 0
    if start >= stop or not lengths.any():
        return None
    # After a corner there is something to see; before the first the circuit usually rests.
    lengths[0] *= 1e-6
    at = int(np.argmax(lengths > 0.999 * lengths.max()))
    return float(corners[at]), float(corners[at + 1])


def _sine(values: list[float], stop: float) -> Source | None:
    offset, amplitude, frequency, delay, damping, degrees = [*values, *[0.0] * 6][:6]
    frequency = frequency or 1 / stop
    phasor = cmath.rect(amplitude, math.radians(degrees - 90) - 2 * math.pi * frequency * delay)
    return None if damping else Source((delay,), (offset,), frequency=frequency, phasor=phasor)


def _pulses(values: list[float], step: float, stop: float) -> Source | None:
    low, high, delay, rise, fall, width, period = [*values, *[0.0] * 7][:7]
    edges = np.cumsum([0, rise or step, width or stop, fall or step])
    repeats = 0 < period < stop - delay
    if len(values) > 7 or (repeats and edges[-1] > period * (1 + 1e-9)):
        return None
    if not repeats:
        return Source(tuple(delay + edges), (low, high, high, low))
    count = min(math.ceil((stop - delay) / period), _MOST_PULSES)
    times = (delay + period * np.arange(count)[:, None] + edges).ravel()
    return Source(tuple(times), (low, high, high, low) * count, delay + count * period, 1 / period)
