import numpy as np
import pytest

from isaes.sdk.dataset import Column, Dataset, Table
from isaes.sdk.errors import BadInput
from isaes.sdk.method import Subject
from isaes_plugins.methods.followups import METHODS

T = np.linspace(0, 100, 2000)


def analyse(name, data, **parameters):
    [method] = [each for each in METHODS if each.name == name]
    rows = len(next(iter(data.values())))
    columns = tuple(Column(name=each) for each in data)
    dataset = Dataset(name="d", file="d", rows=rows, columns=columns, axis="t" if "t" in data else None)
    return method.run(Subject("d", {"d": Table(dataset, data)}), method.parameters(**parameters))


def correlated(seed, memory=0.8):
    """Unit variance."""
    kicks = np.random.default_rng(seed).normal(size=len(T) + 200) * np.sqrt(1 - memory**2)
    return np.convolve(kicks, memory ** np.arange(200))[200 : 200 + len(T)]


@pytest.mark.parametrize(
    ("signal", "onset", "pace", "near"),
    [
        (0.2 * T, "start", "steady", 0),
        (0.5 * np.maximum(T - 60, 0), "partway", "steady", 60),
        (-np.clip(T, 40, 60), "partway", "levels_off", 40),
        (30.0 * (T > 70), "partway", "abrupt", 70),
        (np.exp(T / 12), "partway", "accelerating", None),
        (-50 * np.exp(-T / 8), "start", "levels_off", 0),
        (5 * T + 2000 / (102 - T), "start", "accelerating", 0),
    ],
)
def test_onset_and_pace_are_recovered(signal, onset, pace, near):
    for seed in range(3):
        values = analyse("drift_onset", {"t": T, "y": signal + correlated(seed)}, column="y").values
        assert (values["onset"], values["pace"]) == (onset, pace)
        assert near is None or values["onset_at"] == pytest.approx(near, abs=3)


@pytest.mark.parametrize("y", [np.ones(len(T)), np.sin(3 * T), 1.0 * (np.arange(len(T)) == 900)])
def test_a_bounded_series_has_no_onset(y):
    assert analyse("drift_onset", {"t": T, "y": y}, column="y").values["onset"] == "none"


def test_stationary_noise_raises_no_alarm():
    for seed in range(30):
        data = {"t": T, "y": 5 + correlated(seed)}
        assert analyse("drift_onset", data, column="y").values["onset"] == "none"
        assert analyse("window_sensitivity", data, column="y").values["result"] != "sensitive"
        assert analyse("mean_shift", data, columns=["y"]).values["columns"][0]["result"] != "moved"


def test_a_warm_up_makes_a_mean_sensitive_until_it_is_discarded():
    data = {"t": T, "y": correlated(1) - 4 * np.exp(-T / 8)}
    assert analyse("window_sensitivity", data, column="y").values["result"] == "sensitive"
    values = analyse("window_sensitivity", data, column="y", first_row=800).values
    assert values["result"] == "robust"
    assert values["burn_in"]["bias"] == pytest.approx(data["y"].mean() - data["y"][800:].mean())
    assert values["expected"] == {"first_row": 800}


def test_a_shift_is_measured_against_correlated_errors():
    data = {"t": T, "moves": 10 + correlated(2) + 1.5 * (T > 60), "stays": correlated(3)}
    data["moves"][::97] = np.nan
    moves, stays = analyse("mean_shift", data, columns=["moves", "stays"], split_row=1200).values["columns"]
    assert (moves["result"], stays["result"]) == ("moved", "unmoved")
    assert moves["shift"] == pytest.approx(1.5, abs=0.4)
    assert stays["shift_error"] == pytest.approx(3 * np.sqrt(1 / 1200 + 1 / 800), rel=0.3)
    assert "relative_shift" not in stays
    with pytest.raises(BadInput, match="split_row"):
        analyse("mean_shift", data, columns=["moves"], split_row=5000)


H = 0.5 ** np.arange(1, 8)


@pytest.mark.parametrize(
    ("error", "result"),
    [(H**2, "stable"), (H**2 + 30 * H**5, "part_of_range"), (H**2 * np.where(H[-1] == H, 0.3, 1), "unstable")],
)
def test_an_order_is_tried_on_subsets(error, result):
    outcome = analyse("order_stability", {"h": H, "error": error}, column="error", step_column="h", expected=2)
    assert outcome.values["result"] == result


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("drift_onset", {"column": "y"}),
        ("window_sensitivity", {"column": "y"}),
        ("mean_shift", {"columns": ["y"]}),
        ("order_stability", {"column": "y", "step_column": "h"}),
    ],
)
@pytest.mark.parametrize("y", [1 + H[:3] ** 2, np.full(3, np.nan)])
def test_too_little_data_is_insufficient(name, parameters, y):
    outcome = analyse(name, {"h": H[:3], "y": y}, **parameters)
    assert (outcome.status, outcome.findings[0].status) == ("insufficient", "insufficient")
