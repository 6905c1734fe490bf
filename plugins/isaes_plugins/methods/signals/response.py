"""The gain of a transfer curve, and the peak and band of a frequency response."""

import numpy as np
from pydantic import Field

from isaes.sdk.analysis import FindingStatus, Outcome, Quantity
from isaes.sdk.errors import BadInput
from isaes.sdk.method import Method, Subject
from isaes.sdk.numbers import format_number, format_percent
from isaes.sdk.record import Record
from isaes_plugins.methods.series import numbers, samples, with_unit
from isaes_plugins.methods.signals import shared


class Gain(Record):
    column: str
    input_column: str | None = Field(None, description="By default, the dataset's axis.")
    gain: float | None = Field(None, description="The slope expected.")
    rtol: float = Field(0.01, gt=0)


class Bandwidth(Record):
    column: str
    decibels: bool = Field(False, description="Whether the column holds 20 log10 of the magnitude.")
    peak: float | None = Field(None, gt=0, description="The largest magnitude expected, not in decibels.")
    rtol: float = Field(0.1, gt=0)


def gain(subject: Subject, request: Gain) -> Outcome:
    series = samples(subject.table, request.column)
    name = request.input_column or subject.table.dataset.axis
    if name is None:
        raise BadInput(f"{subject.dataset} has no axis; give input_column.")
    x = numbers(subject.table, name)[series.rows]
    x, y = x[np.isfinite(x)], series.y[np.isfinite(x)]
    if len(x) < 3 or not np.ptp(x):
        return shared.insufficient("gain", series)
    slope, offset = map(float, np.polyfit(x, y, 1))
    bend = float(np.abs(y - slope * x - offset).max() / (np.ptp(y) or 1))
    text = f"The gain from {name} to {series.column} is {format_number(slope, 4)}"
    status: FindingStatus = "note"
    if request.gain is not None:
        status = "pass" if abs(slope - request.gain) <= request.rtol * abs(request.gain) else "fail"
        text += f"; {format_number(request.gain, 4)} is expected"
    advice = "Check that the inputs are those that produced this output."
    return Outcome(
        title=f"Gain of {series.column}",
        values={"gain": slope, "offset": offset, "nonlinearity": bend, "expected": {"gain": request.gain}},
        quantities={"offset": Quantity(unit=series.unit), "nonlinearity": Quantity(percent=True)},
        used=(series.used(),),
        findings=(shared.finding("gain", series, status, text + ".", advice=advice),),
        procedure="Gains are least-squares slopes of output against input.",
    )


def bandwidth(subject: Subject, request: Bandwidth) -> Outcome:
    series = samples(subject.table, request.column)
    if len(series.y) < 3:
        return shared.insufficient("bandwidth", series)
    x, unit = series.x, series.x_axis.unit
    magnitude = 10 ** (series.y / 20) if request.decibels else np.abs(series.y)
    top = int(magnitude.argmax())
    peak = float(magnitude[top])
    above = magnitude - peak / np.sqrt(2)
    at = np.flatnonzero((above[:-1] < 0) != (above[1:] < 0))
    crossings = x[at] + above[at] / (above[at] - above[at + 1]) * (x[at + 1] - x[at])
    lower = max(crossings[at < top].tolist(), default=None)
    upper = min(crossings[at >= top].tolist(), default=None)
    text = f"{series.column} peaks at a magnitude of {format_number(peak)} at {with_unit(x[top], unit)}"
    if corners := [with_unit(each, unit) for each in (lower, upper) if each is not None]:
        text += f", and is 3 dB down near {' and '.join(corners)}"
    status: FindingStatus = "note"
    if request.peak is not None:
        miss = peak / request.peak - 1
        status = "fail" if miss > request.rtol else shared.grade(-miss / request.rtol, strict=False)
        text += f". That is {format_percent(abs(miss))} from the peak of {format_number(request.peak)} expected"
    advice = "Sweep more finely around the resonance, and check that the inputs are those that produced this output."
    return Outcome(
        title=f"Frequency response of {series.column}",
        values={
            "peak": peak,
            "peak_at": float(x[top]),
            "lower_corner": lower,
            "upper_corner": upper,
            "expected": {"peak": request.peak},
        },
        quantities=dict.fromkeys(("peak_at", "lower_corner", "upper_corner"), Quantity(unit=unit)),
        used=(series.used(),),
        findings=(shared.finding("bandwidth", series, status, text + ".", advice=advice),),
        procedure="Half-power frequencies were interpolated on either side of the largest magnitude.",
    )


GAIN = Method("gain", "Measures the slope of an output against its input.", Gain, gain)
BANDWIDTH = Method("bandwidth", "Finds the peak and half-power points of a frequency response.", Bandwidth, bandwidth)
