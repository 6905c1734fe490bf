"""The amplitude spectrum and its strongest line."""

import numpy as np
from pydantic import Field

from isaes.sdk.analysis import FindingStatus, Outcome, Quantity
from isaes.sdk.dataset import Array
from isaes.sdk.figure import Axis, Figure
from isaes.sdk.method import Method, Subject
from isaes.sdk.numbers import format_percent
from isaes_plugins.methods.series import curve, with_unit
from isaes_plugins.methods.signals.shared import Window, finding, insufficient, is_blank, rate_units, signal

_PADDING = 4


class Spectrum(Window):
    frequency: float | None = Field(None, gt=0, description="Where the strongest line should be, in cycles.")
    rtol: float = Field(0.01, gt=0, description="The miss allowed, beyond half the resolution.")


def run(subject: Subject, request: Spectrum) -> Outcome:
    series = signal(subject, request)
    if is_blank(series):
        return insufficient("spectrum", series)
    frequencies, amplitudes = amplitude_spectrum(series.x, series.y)
    top, resolution, unit = int(amplitudes.argmax()), float(1 / np.ptp(series.x)), rate_units(series)[0]
    peak = float(frequencies[top])
    if peak < 2 * resolution:
        return insufficient("spectrum", series, "holds fewer than two cycles of its strongest component")
    share = float(np.sum(amplitudes[np.abs(frequencies - peak) <= 2 * resolution] ** 2) / np.sum(amplitudes**2))
    text = (
        f"The strongest line of {series.column} is at {with_unit(peak, unit)}, resolved to "
        f"{with_unit(resolution, unit)}, and holds {format_percent(share)} of its power"
    )
    status: FindingStatus = "note"
    if request.frequency:
        status = (
            "pass" if abs(peak - request.frequency) <= request.rtol * request.frequency + resolution / 2 else "fail"
        )
        text += f"; {with_unit(request.frequency, unit)} is expected"
    figure = Figure(
        title=f"Spectrum of {series.column}",
        x=Axis(label="frequency", unit=unit, log=True),
        y=Axis(label="amplitude", unit=series.unit),
        series=(curve(series.column, frequencies[1:], amplitudes[1:]),),
    )
    return Outcome(
        title=figure.title,
        values={
            "frequency": peak,
            "resolution": resolution,
            "amplitude": float(amplitudes[top]),
            "power_share": share,
            "expected": {"frequency": request.frequency},
        },
        quantities=dict.fromkeys(("frequency", "resolution", "expected.frequency"), Quantity(unit=unit))
        | {"amplitude": Quantity(unit=series.unit), "power_share": Quantity(percent=True)},
        used=(series.used(),),
        findings=(finding("spectrum", series, status, text + "."),),
        figures=(figure,),
        procedure="Signals were resampled evenly and Fourier transformed under a Hann window (Harris 1978).",
        references=("F. J. Harris, Proceedings of the IEEE 66, 51 (1978)",),
    )


def amplitude_spectrum(x: Array, y: Array, tapered: bool = True) -> tuple[Array, Array]:
    even = np.interp(np.linspace(x[0], x[-1], len(x)), x, y)
    window = np.hanning(len(x)) if tapered else np.ones(len(x))
    size = 1 << (_PADDING * len(x) - 1).bit_length()
    amplitudes = 2 * np.abs(np.fft.rfft((even - np.average(even, weights=window)) * window, size)) / window.sum()
    return np.fft.rfftfreq(size, (x[-1] - x[0]) / (len(x) - 1)), amplitudes


SPECTRUM = Method("spectrum", "Finds the strongest line in the amplitude spectrum of a column.", Spectrum, run)
