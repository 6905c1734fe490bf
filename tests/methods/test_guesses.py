"""Plain tables under the names that people give their columns."""

import numpy as np
import pytest

T = np.linspace(0, 20, 400)


@pytest.mark.parametrize(
    ("time", "total"),
    [("t_yr", "E_tot"), ("time_Myr", "energy"), ("time_fs", "total_energy_eV"), ("t", "total"), ("t", "norm")],
)
@pytest.mark.parametrize(("leak", "verdict"), [(1e-7, "healthy"), (0.01, "defective")])
def test_totals(examined, table, time, total, leak, verdict):
    parts = {"kinetic": np.cos(T) ** 2, "potential": np.sin(T) ** 2}
    assert examined(table({time: T, **parts, total: 1 + leak * T})).verdict == verdict


@pytest.mark.parametrize(("leak", "verdict"), [(1e-7, "healthy"), (0.01, "defective")])
def test_a_recorded_relative_error(examined, table, leak, verdict):
    assert examined(table({"t": T, "x": np.sin(3 * T), "dE/E0": leak * T})).verdict == verdict


@pytest.mark.parametrize(
    ("kind", "y"), [("decay", 3 * np.exp(-T / 2)), ("oscillation", np.exp(-T / 4) * np.sin(3 * T))]
)
def test_a_noisy_signal_is_fitted_and_not_averaged(examined, table, noise, kind, y):
    examination = examined(table({"t": T, "y": y + 0.01 * noise(400)}))
    assert {each.kind for each in examination.findings} == {"finite", kind}
    assert not [each for each in examination.findings if each.status in ("warn", "fail")]


def test_a_relaxation_to_equilibrium_is_still_a_warm_up(examined, table, noise):
    time = np.arange(4000.0)
    examination = examined(table({"t": time, "m": 40 * np.exp(-time / 30) + noise(4000, 10)}))
    assert "transient" in [each.topic for each in examination.findings]


def test_values_never_written_are_no_divergence(examined, table):
    y = np.where(T < 19, 1.0, np.nan)
    examination = examined(table({"t": T, "a": y, "b": y}, metadata={"unwritten": {"a": 20, "b": 20}}))
    assert examination.verdict != "failed"
    assert "was not written from" in examination.findings[0].summary


def test_a_momentum_of_round_off_is_not_averaged(examined, table, noise):
    examination = examined(table({"t": T, "E_tot": -1 + 1e-6 * np.sin(T), "px": 1e-18 * np.cumsum(noise(400))}))
    assert (examination.verdict, examination.estimates) == ("healthy", ())
