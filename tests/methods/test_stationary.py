import numpy as np
import pytest

ROW = np.arange(2000.0)


def alarms(analysis):
    return [finding.topic for finding in analysis.findings if finding.status not in ("pass", "note")]


@pytest.mark.parametrize(
    "signal", [0 * ROW, 10 * np.exp(-ROW / 60), 2 * np.sin(ROW / 9.3)], ids=["correlated", "transient", "periodic"]
)
def test_intervals_cover_the_true_mean(check, table, noise, signal):
    results = [check("stationary", table({"y": signal + noise(2000, 10)}), column="y").values for _ in range(200)]
    assert 0.91 <= np.mean([abs(each["mean"]) < each["half_width_95"] for each in results]) <= 0.99


def test_healthy_columns_raise_no_alarm(examined, table, noise):
    examination = examined(table({"step": ROW} | {f"y{i}": noise(2000, 10) for i in range(200)}))
    assert examination.verdict == "healthy"
    assert len(examination.estimates) == 200
    assert len(examination.findings) < 5


def test_a_huge_first_sample_hides_no_transient(check, table, noise):
    analysis = check("stationary", table({"y": noise(2000, 3) + 20 * np.exp(-ROW / 50) + 1e9 * (ROW == 0)}), column="y")
    assert alarms(analysis) == ["transient"]
    assert 150 < analysis.estimates[0].first_row < 600
    assert abs(analysis.values["mean"]) < 0.15
    assert analysis.figures[0].regions
    assert len(analysis.figures[0].series[0].x) < 650


@pytest.mark.parametrize(
    "signal",
    [ROW / 500, ROW / 50, 3.0 * (ROW > 1400), 50 * np.exp((ROW - 2000) / 60)],
    ids=["slow", "fast", "step", "late"],
)
def test_a_series_that_never_settles_has_no_estimate(check, table, noise, signal):
    analysis = check("stationary", table({"y": signal + noise(2000, 5)}), column="y")
    assert alarms(analysis) == ["drift"]
    assert not analysis.estimates


def test_a_significant_but_negligible_drift_passes(check, table, noise):
    assert not alarms(check("stationary", table({"y": noise(200_000) + np.linspace(0, 0.1, 200_000)}), column="y"))


def test_too_short_gives_no_error_bar(check, table, noise):
    analysis = check("stationary", table({"y": noise(300, 100)}), column="y")
    assert alarms(analysis) == ["too_short"]
    assert analysis.estimates[0].standard_error is None


@pytest.mark.parametrize(("target", "expected"), [(300, []), (301, []), (320, ["target"])])
def test_a_target_is_missed_only_clearly_and_materially(check, table, noise, target, expected):
    assert alarms(check("stationary", table({"y": 300 + noise(2000)}), column="y", target=target)) == expected


def test_given_parameters_are_not_results(check, table, noise):
    values = check("stationary", table({"y": noise(2000)}), column="y", first_row=777, target=0.125).values
    assert values.pop("expected")["first_row"] == 777
    assert not {777, 0.125} & set(values.values())


def test_uneven_steps_are_weighted_by_time(check, table, noise):
    high = np.arange(4000) % 20 < 10
    time = np.cumsum(np.where(high, 0.1, 1.0))
    analysis = check("stationary", table({"t": time, "y": high + 0.1 * noise(4000)}, axis="t"), column="y")
    assert analysis.values["mean"] == pytest.approx(np.trapezoid(high * 1.0, time) / np.ptp(time), abs=0.01)


def test_a_constant_column_is_ignored(check, table):
    analysis = check("stationary", table({"y": 0 * ROW}), column="y")
    assert not analysis.findings
    assert not analysis.estimates
