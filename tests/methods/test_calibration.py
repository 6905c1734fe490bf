"""The calibration benchmark in small, with bounds widened for the fewer series."""

import numpy as np
import pytest

from benchmarks import calibration


@pytest.fixture
def random():
    return np.random.default_rng(1)


@pytest.mark.parametrize("kind", ["white", "two time scales", "Student's t, 3 degrees", "log-normal"])
def test_coverage(random, kind):
    covered, too_short = calibration.coverage(random, calibration.KINDS[kind], 150)
    assert 0.9 <= covered <= 0.99
    assert too_short <= 0.05


def test_a_short_series_seldom_gets_an_error_bar(random):
    assert calibration.overconfident(random, 200) <= 0.025


def test_healthy_runs_pass(random, plugins):
    assert calibration.false_alarms(random, plugins, 10) == 0


@pytest.mark.parametrize("defect", calibration.DEFECTS)
def test_defects_are_found(random, plugins, defect):
    assert calibration.detected(random, plugins, calibration.DEFECTS[defect], 20) >= 0.95
