import numpy as np
import pytest

TIME = np.linspace(0, 10, 500)
STEPS = 0.1 / 2.0 ** np.arange(6)


@pytest.mark.parametrize(("gain", "status"), [(0.001, "pass"), (0.3, "fail")])
def test_drift_is_judged_against_its_scale(check, table, gain, status):
    columns = {"step": 100 * TIME, "E": -1000 + gain * TIME / 10, "K": 2 + 0 * TIME}
    run = table(columns, axis="step", metadata={"time_per_step": 0.01, "time_unit": "ps"})
    analysis = check("conserved", run, column="E", scale_column="K")
    assert analysis.findings[0].status == status
    assert analysis.values["relative_drift"] == pytest.approx(gain / 2)
    assert analysis.values["drift_rate"] == pytest.approx(gain / 10)


def test_one_lost_atom_fails(check, table):
    assert check("conserved", table({"N": [500] * 99 + [499]}), column="N", rtol=0).findings[0].status == "fail"


def test_a_zero_is_no_scale(check, table, noise):
    momentum = table({"p": 1e-15 * noise(100)})
    assert check("conserved", momentum, column="p").status == "insufficient"
    assert check("conserved", momentum, column="p", atol=1e-10).findings[0].status == "pass"


def test_order_and_limit_with_unequal_ratios_in_any_row_order(check, table):
    h = np.array([0.02, 0.1, 0.013, 0.06])
    analysis = check("order", table({"h": h, "f": 3 + 5 * h**1.5}), column="f", step_column="h", expected=1.5)
    assert analysis.values["observed_order"] == pytest.approx(1.5)
    assert analysis.estimates[0].value == pytest.approx(3)
    assert analysis.estimates[0].error_kind == "discretisation"


@pytest.mark.parametrize(
    ("errors", "topic", "status"),
    [
        (STEPS**4, "order", "pass"),
        (STEPS**2, "below", "fail"),
        (np.maximum(1e-7 * STEPS**4, [0, 0, 0, 2e-14, 5e-14, 3e-14]), "order", "pass"),
        (STEPS**4 + 1e-8, "floor", "warn"),
        (np.cumprod(2.0 ** -np.array([0, 1, 1.5, 2, 2.7, 3.3])), "pre_asymptotic", "warn"),
        (1e-16 * np.array([1, 3, 2, 7, 4, 9]), "round_off", "insufficient"),
        (1 / STEPS, "diverges", "fail"),
    ],
)
def test_order_of_errors(check, table, errors, topic, status):
    study = table({"N": np.round(1 / STEPS), "error": errors})
    finding = check("order", study, column="error", step_column="N", expected=4).findings[0]
    assert (finding.topic, finding.status) == (topic, status)


@pytest.mark.parametrize("values", [1 / STEPS, STEPS * (-1) ** np.arange(6), np.log(STEPS)])
def test_only_converging_values_are_extrapolated(check, table, values):
    analysis = check("order", table({"h": STEPS, "f": values}), column="f", step_column="h")
    assert analysis.findings[0].status in ("warn", "fail")
    assert not analysis.estimates
