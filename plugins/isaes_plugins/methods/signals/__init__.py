"""Methods for deterministic signals: oscillations, decays, cycles, spectra, gains and budgets."""

from typing import Any

from isaes.sdk.method import Method
from isaes_plugins.methods.signals import balance, decay, modes, oscillation, periodic, response, spectrum

METHODS: tuple[Method[Any], ...] = (
    oscillation.OSCILLATION,
    decay.DECAY,
    modes.MODES,
    periodic.PERIODIC,
    spectrum.SPECTRUM,
    response.GAIN,
    response.BANDWIDTH,
    balance.BALANCE,
)
