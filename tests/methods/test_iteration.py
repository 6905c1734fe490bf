"""Residuals, monitors, bounds, and the published examples of the grid convergence index."""

import numpy as np
import pytest

N = np.arange(1.0, 501)


@pytest.mark.parametrize(
    ("residual", "state", "status"),
    [
        (10 ** (-N / 50), "converged", "pass"),
        (10 ** (-N / 250), "unconverged", "fail"),
        (10 ** (-N / 30) + 0.01 * (1.5 + np.sin(N)), "stalled", "fail"),
        (10 ** (-N / 30) + 3e-8, "stalled", "warn"),
        (10 ** (-N / 50) + 10 ** (N / 70 - 8), "diverging", "fail"),
    ],
)
def test_residuals(check, table, residual, state, status):
    (finding,) = check("residuals", table({"n": N, "r": residual}, axis="n"), column="r", tolerance=1e-8).findings
    assert (finding.topic, finding.status) == (state, status)


@pytest.mark.parametrize(
    ("lift", "transient", "state", "status"),
    [
        (1e-9 * np.sin(N), False, "flat", "pass"),
        (N / 1000, False, "moving", "warn"),
        (0.3 * np.sin(N / 5), False, "oscillates", "fail"),
        (0.3 * np.sin(N / 5), True, "fluctuates", "pass"),
        (np.exp(N / 100 - 5) * np.sin(N / 5), True, "evolving", "note"),
        (N / 1000, True, "evolving", "note"),
    ],
)
def test_monitors(check, table, lift, transient, state, status):
    forces = table({"n": N, "lift": lift, "drag": N * 0 + 1}, axis="n")
    analysis = check("steady", forces, column="lift", scale_columns=["drag"], transient=transient)
    assert [(each.topic, each.status) for each in analysis.findings] == [(state, status)]
    assert bool(analysis.estimates) == (state == "fluctuates")


def test_shedding_is_averaged_over_time_not_over_rows(check, table):
    phase = np.linspace(0, 80 * np.pi, 8000)
    time = phase + 0.8 * np.cos(phase)
    drag = table({"t": time, "drag": 2 + np.sin(time)}, axis="t", layout="series")
    assert abs(drag["drag"].mean() - 2) > 0.1
    assert check("steady", drag, column="drag", transient=True).estimates[0].value == pytest.approx(2, abs=0.01)


@pytest.mark.parametrize(
    ("rows", "peak", "status"),
    [(slice(0), 0, "pass"), (slice(3), 5, "note"), (slice(99, None), 3, "warn"), (-1, 1e3, "fail")],
)
def test_bounds(check, table, rows, peak, status):
    courant = np.full(500, 0.5)
    courant[rows] = peak
    assert check("bounded", table({"Co": courant}), column="Co", limit=1, failure=100).findings[0].status == status


@pytest.mark.parametrize(
    ("cells", "phi", "order", "extrapolated", "percentages", "monotonic"),
    [
        ((18000, 8000, 4500), (6.063, 5.972, 5.863), 1.533969, 6.168496, (1.5009, 1.7102, 2.1750), True),
        ((18000, 4500, 980), (10.788, 10.725, 10.605), 0.751901, 10.880104, (0.5840, 0.8465, 1.0672), True),
        ((18000, 4500, 980), (6.0042, 5.9624, 6.0909), 1.507692, 6.026874, (0.6962, 0.3762, 0.4720), False),
    ],
)
def test_table_1_of_celik_et_al_2008(check, table, cells, phi, order, extrapolated, percentages, monotonic):
    analysis = check("order", table({"cells": cells, "phi": phi}), column="phi", step_column="cells", dimensions=2)
    found = analysis.values["three_grid"]
    assert (found["apparent_order"], found["extrapolated"]) == pytest.approx((order, extrapolated), abs=1e-6)
    shares = [100 * found[name] for name in ("relative_change", "relative_error", "gci_fine")]
    assert shares == pytest.approx(percentages, abs=5e-5)
    assert [each.value for each in analysis.estimates] == pytest.approx([extrapolated] * monotonic, abs=1e-6)


def test_the_nparc_tutorial(check, table):
    values = check(
        "order", table({"h": (1, 2, 4), "f": (0.9705, 0.96854, 0.96178)}), column="f", step_column="h"
    ).values
    found = (
        values["observed_order"],
        values["extrapolated"],
        100 * values["gci"],
        100 * values["three_grid"]["gci_medium"],
    )
    assert found == pytest.approx((1.7861696, 0.9713003, 0.1030826, 0.3562493), abs=1e-7)


@pytest.mark.parametrize("phi", [(1.0, 1.1, 1.5), (1.0, 1.1, 0.7)])
def test_diverging_values_get_no_index(check, table, phi):
    analysis = check("order", table({"h": (4, 2, 1), "f": phi}), column="f", step_column="h")
    assert not analysis.estimates
    assert not analysis.values.get("three_grid")
