"""Statistics of one correlated series. Each function takes finite float64 values in sampling order."""

import math
from dataclasses import dataclass

import numpy as np

from isaes.sdk.dataset import Array

MIN_ROWS = 10
MIN_EFFECTIVE_SAMPLES = 20
"""With fewer, the error of the error bar is too large for it to be honest."""
ALARM_SIGMAS = 4.0
"""Chance exceeds this once in 16,000 tests, so a run of many columns raises no alarm by luck."""
_CERTAIN = 40.0
_MAX_BLOCKS = 4096
_COARSE_BLOCKS = 256


@dataclass(frozen=True)
class Average:
    mean: float
    sd: float
    standard_error: float
    inefficiency: float
    """Rows for each independent sample."""
    effective_samples: float
    freedom: float
    """Degrees of freedom of the standard error."""

    @property
    def too_short(self) -> bool:
        return self.effective_samples < MIN_EFFECTIVE_SAMPLES


@dataclass(frozen=True)
class Trend:
    slope: float
    slope_error: float
    intercept: float
    change: float
    """Of the fitted line, from the first row to the last."""
    scatter: float
    """Standard deviation about the line."""
    sigmas: float
    """Significance of the slope, allowing for correlation."""


@dataclass(frozen=True)
class Shift:
    row: int
    change: float
    scatter: float
    """Standard deviation about the two levels."""
    sigmas: float
    """Overstated by about one, because the best of all rows was chosen."""


@dataclass(frozen=True)
class WarmUp:
    rows: int
    sigmas: float
    """How clearly those rows differ from the rest."""


def average(values: Array) -> Average:
    """The mean, with a standard error that allows for autocorrelation."""
    count = len(values)
    mean = float(values.mean())
    centred = values - mean
    variance = _dot(centred, centred) / max(count - 1, 1)
    if variance == 0 or count < 4:
        return Average(mean, math.sqrt(variance), math.sqrt(variance / count), 1.0, float(count), max(count - 1, 1))
    # Block means keep the variance of the mean, and make a million rows as quick as a few thousand.
    blocks = block_means(centred, -(-count // _MAX_BLOCKS))
    mean_variance, freedom = _variance_of_mean(blocks)
    inefficiency = min(max(mean_variance * count / variance, 1.0), count)
    error = math.sqrt(variance * inefficiency / count)
    return Average(mean, math.sqrt(variance), error, inefficiency, count / inefficiency, freedom)


def warm_up(values: Array) -> WarmUp:
    """The initial transient, at most half of the series; no rows where the start looks like the rest.

    The marginal standard error rule compares every start with every other, so a huge first sample hides nothing.
    """
    count = len(values)
    if count < MIN_ROWS:
        return WarmUp(0, 0.0)
    width = -(-count // _MAX_BLOCKS)
    backwards = block_means(values - values[count // 2 :].mean(), width)[::-1]
    kept = np.arange(1.0, len(backwards) + 1)
    squares = np.cumsum(backwards**2) - np.cumsum(backwards) ** 2 / kept
    cut = width * int(np.argmin((squares / kept**2)[::-1][: len(backwards) // 2 + 1]))
    if cut == 0:
        return WarmUp(0, 0.0)
    # The rule cuts where the transient sinks into the noise, while its tail would still bias the mean.
    rows = min(2 * cut, count // 2)
    rest = average(values[rows:])
    if rest.sd == 0:
        return WarmUp(min(cut, rows), _CERTAIN)
    # Where the later half of the cut already looks like the rest, the rule overshot and needs no margin.
    later = values[cut // 2 : cut]
    if abs(later.mean() - rest.mean) < 2 * rest.sd * math.sqrt(min(1.0, rest.inefficiency / len(later))):
        rows = min(cut, rows)
    # A transient may overshoot, so that its mean is unremarkable: try its opening parts as well.
    offsets = {length: abs(float(values[:length].mean()) - rest.mean) for length in (cut, max(cut // 4, 1), 1)}
    # A transient is at its strongest at the start; a burst further in is a heavy tail, and belongs in the mean.
    if max(offsets[1], abs(float(values[: max(cut // 8, 1)].mean()) - rest.mean)) < 0.75 * offsets[cut]:
        return WarmUp(0, 0.0)
    clearest = max(
        sigmas(
            offset,
            math.hypot(rest.sd * math.sqrt(min(1.0, rest.inefficiency / length)), rest.standard_error),
            rest.freedom if length > rest.inefficiency else rest.effective_samples,
        )
        for length, offset in offsets.items()
    )
    # With heavy tails, sigmas overstate the surprise: what the rest of the series nearly matches is no alarm.
    if all(
        offset < 1.5 * np.abs(block_means(values[rows:], length) - rest.mean).max()
        for length, offset in offsets.items()
    ):
        clearest = min(clearest, ALARM_SIGMAS)
    return WarmUp(rows, clearest) if clearest > 3 else WarmUp(0, clearest)


def trend(x: Array, values: Array) -> Trend:
    """The least-squares line, with an error that allows for the autocorrelation of its residuals."""
    x_mean, mean = float(x.mean()), float(values.mean())
    across, centred = x - x_mean, values - mean
    spread = _dot(across, across)
    slope = _dot(across, centred) / spread if spread else 0.0
    residual = average(centred - slope * across)
    error = residual.standard_error * math.sqrt(len(x) / spread) if spread else 0.0
    change = slope * float(x[-1] - x[0])
    return Trend(slope, error, mean - slope * x_mean, change, residual.sd, sigmas(slope, error, residual.freedom))


def shift(values: Array) -> Shift:
    """The single change of level that best explains the series, with at least five rows on each side."""
    count = len(values)
    width = -(-count // _MAX_BLOCKS)
    blocks = block_means(values - values.mean(), width)
    before = np.arange(5, len(blocks) - 4)
    gains = np.cumsum(blocks)[before - 1] ** 2 / (before * (len(blocks) - before))
    row = width * int(before[np.argmax(gains)])
    first, second = float(values[:row].mean()), float(values[row:].mean())
    residual = average(np.concatenate([values[:row] - first, values[row:] - second]))
    error = residual.sd * math.sqrt(sum(min(1.0, residual.inefficiency / rows) for rows in (row, count - row)))
    return Shift(row, second - first, residual.sd, sigmas(second - first, error, residual.freedom))


def sigmas(difference: float, error: float, freedom: float) -> float:
    """Student's t as the equally surprising normal deviate (Wallace 1959), since the error is itself estimated."""
    if error == 0:
        return _CERTAIN if difference else 0.0
    # A series that never settles has almost no degrees of freedom, and must still be able to raise an alarm.
    freedom = max(freedom, 8.0)
    ratio = min(abs(difference / error), 1e100)
    return min(math.sqrt((freedom - 0.5) * math.log1p(ratio**2 / freedom)), _CERTAIN)


def half_width_95(result: Average) -> float:
    """Half of the 95% interval of the mean, from the Cornish-Fisher expansion of Student's t."""
    freedom = max(result.freedom, 3.0)
    return result.standard_error * (1.959964 + 2.372272 / freedom + 2.822499 / freedom**2 + 2.55585 / freedom**3)


def is_constant(values: Array) -> bool:
    """To within round-off."""
    low, high = float(values.min()), float(values.max())
    return high - low <= 1e-13 * max(abs(low), abs(high))


def block_means(values: Array, width: int) -> Array:
    """Means of consecutive blocks; a last, partial block is left out."""
    if width == 1:
        return values
    return np.asarray(values[: len(values) // width * width].reshape(-1, width).mean(axis=1))


def _variance_of_mean(values: Array) -> tuple[float, float]:
    """Geyer's initial monotone sequence estimate, and its degrees of freedom."""
    centred = _without_oscillation(values - values.mean())
    # Coarse blocks lift a weak, slow correlation out of the noise, at which the sum would otherwise stop.
    centred = block_means(centred, -(-len(values) // _COARSE_BLOCKS))
    count = len(centred)
    size = 1 << (2 * count - 1).bit_length()
    covariance = np.fft.irfft(np.abs(np.fft.rfft(centred, size)) ** 2, size)[: count // 2 * 2] / count
    pairs = covariance[0::2] + covariance[1::2]
    ends = np.flatnonzero(pairs <= 0)
    used = max(int(ends[0]), 1) if len(ends) else len(pairs)
    total = 2 * float(np.minimum.accumulate(pairs[:used]).sum()) - float(covariance[0])
    window = 4 * used - 1
    # Subtracting the sample mean lowers every covariance in the window by the variance of that mean.
    # The monotone sequence tapers its window, which steadies the sum as a triangular window would.
    return total / max(count - window, count / 4), min(1.5 * count / window, count - 1)


def _without_oscillation(centred: Array) -> Array:
    """Remove sharp spectral lines. They average out, yet would pass for a long correlation time."""
    count = len(centred)
    for _ in range(3 if count >= 64 else 0):
        power = np.abs(np.fft.rfft(centred * np.hanning(count))) ** 2
        peak = int(np.argmax(power))
        if peak < 6 or power[peak] < 100 * np.median(power[max(peak - 20, 1) : peak + 20]):
            break
        fine = np.abs(np.fft.rfft(centred, 32 * count))
        frequency = (peak - 1 + np.argmax(fine[32 * (peak - 1) : 32 * (peak + 1)]) / 32) / count
        phase = 2 * np.pi * frequency * np.arange(count)
        # The ramped terms absorb what is left of the error in the frequency.
        ramp = np.linspace(-1, 1, count)
        waves = np.column_stack([np.cos(phase), np.sin(phase), ramp * np.cos(phase), ramp * np.sin(phase)])
        centred = centred - waves @ np.linalg.lstsq(waves, centred, rcond=None)[0]
        centred = centred - centred.mean()
    return centred


def _dot(left: Array, right: Array) -> float:
    # Not BLAS, whose sum depends on the number of threads.
    return float(np.einsum("i,i->", left, right))
