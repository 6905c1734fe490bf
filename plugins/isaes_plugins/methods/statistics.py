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
    values = with_normal_tails(values)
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
    if clearest <= 3:
        return WarmUp(0, clearest)
    # A weak, slow transient sinks into the noise of single rows long before it leaves the mean of many.
    side = np.sign(values[:cut].mean() - rest.mean)
    while 2 * rows <= count // 2:
        rest = average(values[2 * rows :])
        error = math.hypot(rest.sd * math.sqrt(min(1.0, rest.inefficiency / rows)), rest.standard_error)
        if side * (values[rows : 2 * rows].mean() - rest.mean) < 2 * error:
            break
        rows *= 2
    return WarmUp(rows, clearest)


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
    return shift_at(values, width * int(before[np.argmax(gains)]))


def shift_at(values: Array, row: int) -> Shift:
    count = len(values)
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


def chi_squared_sigmas(reduced: float, freedom: float) -> float:
    """A reduced chi-squared as the equally surprising normal deviate (Wilson and Hilferty 1931)."""
    variance = 2 / (9 * freedom)
    return (math.cbrt(reduced) - 1 + variance) / math.sqrt(variance)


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


def with_normal_tails(values: Array) -> Array:
    """Pull in a tail that is clearly heavy in the later half, so that an ordinary burst is no surprise.

    Each sigma of a log-normal tail is a fixed factor wider than the last; the quantiles give that factor.
    """
    late = values[len(values) // 2 :]
    late = late[:: -(-len(late) // _MAX_BLOCKS)]
    far_low, low, median, high, far_high = np.quantile(late, [0.0228, 0.1587, 0.5, 0.8413, 0.9772]).tolist()
    tails = [(high - median, far_high - high), (low - median, far_low - low)]
    heavy = [(first, second / first) for first, second in tails if first and second / first > 1.3]
    if not heavy or (independent := average(late).effective_samples) < MIN_EFFECTIVE_SAMPLES:
        return values
    values = values.copy()
    for first, factor in heavy:
        if factor > 1 + 3 / math.sqrt(independent):
            reach = (values - median) / first
            tail = reach > 1
            values[tail] = median + first * np.log1p(reach[tail] * (factor - 1)) / math.log(factor)
    return values


def _variance_of_mean(values: Array) -> tuple[float, float]:
    """With its degrees of freedom."""
    centred = _without_oscillation(values - values.mean())
    fine, fine_freedom = _initial_sequence(centred)
    if len(centred) <= _COARSE_BLOCKS:
        return fine, fine_freedom
    # Coarse blocks lift a weak, slow correlation out of the noise, at which the sum would otherwise stop.
    # Their estimate is the noisier, so it is used only where it shows more than that noise.
    coarse, freedom = _initial_sequence(block_means(centred, -(-len(values) // _COARSE_BLOCKS)))
    if fine_freedom > 2 * freedom and coarse < fine * (1 + 1.5 * math.sqrt(2 / freedom)) and fine < 2 * coarse:
        return fine, fine_freedom
    return coarse, freedom


def _initial_sequence(centred: Array) -> tuple[float, float]:
    """Geyer's initial monotone sequence estimate of the variance of the mean, and its degrees of freedom."""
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
    variance = total / max(count - window, count / 4)
    # In a short series the sum may stop early by chance. The early decay of the correlation is far better known.
    lag = int(np.argmax(covariance < 0.7 * covariance[0]))
    if lag > 1 and covariance[lag] > 0 and variance * 2 * MIN_EFFECTIVE_SAMPLES > covariance[0]:
        # Subtracting the mean makes an exponential decay look faster, by about four e-foldings over the series.
        foldings = count / lag * math.log(covariance[0] / covariance[lag]) - 4
        if foldings < 2 * MIN_EFFECTIVE_SAMPLES:
            variance = max(variance, 2 * float(covariance[0]) / max(foldings, 2))
    return variance, min(1.5 * count / window, count - 1)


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
