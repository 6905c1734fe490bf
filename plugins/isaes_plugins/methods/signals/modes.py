"""A linear system can only move in its natural modes, about its forced response. What is left is error."""

import numpy as np
from pydantic import Field

from isaes.sdk.analysis import Outcome, Quantity
from isaes.sdk.dataset import Array
from isaes.sdk.method import Method, Subject
from isaes.sdk.numbers import format_percent
from isaes.sdk.record import Record
from isaes_plugins.methods.series import position
from isaes_plugins.methods.signals import shared
from isaes_plugins.methods.signals.exponentials import MOST_ROWS

DEFAULT_RTOL = 0.02


class Mode(Record):
    decay_rate: float
    frequency: float = Field(0, ge=0)


class Wave(Record):
    """amplitude × cos(2π × frequency × time + phase)"""

    frequency: float = Field(0, ge=0)
    amplitude: float
    phase: float = 0


class Modes(shared.Window):
    modes: tuple[Mode, ...] = Field(description="The natural modes, whose amplitudes are fitted.")
    steady: tuple[Wave, ...] = Field((), description="The forced response, which is taken as given.")
    rtol: float | None = Field(None, gt=0, description="The departure allowed, of the column's range. Default: 2%.")


def run(subject: Subject, request: Modes) -> Outcome:
    series = shared.signal(subject, request)
    if shared.is_blank(series) or len(series.y) < 4 * len(request.modes):
        return shared.insufficient("modes", series)
    # An odd stride keeps a ringing from step to step visible.
    stride = len(series.x) // MOST_ROWS | 1
    x, y = series.x[::stride], series.y[::stride]
    model = np.zeros(len(x))
    for wave in request.steady:
        model += wave.amplitude * np.cos(2 * np.pi * wave.frequency * x + wave.phase)
    if request.modes:
        basis = _basis(x - x[0], request.modes)
        model += basis @ np.linalg.lstsq(basis, y - model, rcond=1e-10)[0]
    whole = subject.table[request.column]
    worst = int(np.abs(y - model).argmax())
    departure = float(abs(y - model)[worst] / np.ptp(whole[np.isfinite(whole)]))
    rtol = request.rtol or DEFAULT_RTOL
    status = shared.grade(departure / rtol, request.rtol is not None)
    expected = "the natural modes and forced response of its linear system"
    text = (
        f"{series.column} follows {expected} to {format_percent(departure)} of its range"
        if status == "pass"
        else f"{series.column} departs from {expected} by {format_percent(departure)} of its range, "
        f"at {series.x_axis.label} {position(x[worst])}"
    )
    return Outcome(
        title=f"Modes of {series.column}",
        values={"departure": departure, "worst_at": float(x[worst]), "expected": {"rtol": rtol}},
        quantities=dict.fromkeys(("departure", "expected.rtol"), Quantity(percent=True))
        | {"worst_at": Quantity(unit=series.x_axis.unit)},
        used=(series.used(),),
        findings=(shared.finding("modes", series, status, f"{text}; {format_percent(rtol)} is allowed.", departure),),
        figures=(shared.overlay(series, "exact modes", x, model, "Only the amplitudes of the modes are fitted."),),
        procedure="Signals were compared with the closest exact solution of the linear system that produced them.",
    )


def _basis(t: Array, modes: tuple[Mode, ...]) -> Array:
    poles = [complex(-mode.decay_rate, 2 * np.pi * mode.frequency) for mode in modes]
    columns = []
    for at, pole in enumerate(poles):
        repeats = sum(abs(pole - other) <= 1e-4 * abs(pole) for other in poles[:at])
        shape = (t / t[-1]) ** repeats * np.exp(pole * t - max(pole.real * t[-1], 0))
        shape /= np.abs(shape).max() or 1
        columns += [shape.real, shape.imag] if pole.imag else [shape.real]
    return np.column_stack(columns)


MODES = Method("modes", "Checks a column against the known modes and forced response of a linear system.", Modes, run)
