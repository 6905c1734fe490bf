import numpy as np
import pytest
from scipy import stats

from isaes.science.analysis import analyse
from isaes.sdk.dataset import Column, Dataset, Table
from isaes.sdk.errors import BadInput
from isaes.sdk.expectation import Expectation
from isaes.sdk.method import Subject
from isaes_plugins.methods.units import NotComparable, conversion


@pytest.fixture
def compare(plugins):
    """Datasets `a` and `b`, whose columns are named `name` or `name unit`."""

    def build(name, columns):
        schema = [Column(name=key.partition(" ")[0], unit=key.partition(" ")[2] or None) for key in columns]
        data = {each.name: np.asarray(y, dtype=float) for each, y in zip(schema, columns.values(), strict=True)}
        axis = "t" if "t" in data else None
        return Table(Dataset(name=name, file=name, rows=len(data["y"]), columns=schema, axis=axis), data)

    def run(kind, *datasets, **parameters):
        tables = {name: build(name, columns) for name, columns in zip("ab", datasets, strict=False)}
        expectation = Expectation(kind=kind, dataset="a", parameters={"column": "y"} | parameters, origin="adaptive")
        return analyse(expectation, Subject("a", tables), plugins, "A1")

    return run


@pytest.mark.parametrize(
    ("source", "target", "scale", "offset"),
    [
        ("°C", "K", 1, 273.15),
        ("g/cm³", "kg m-3", 1000, 0),
        ("kcal/mol", "kJ/mol", 4.184, 0),
        ("eV/atom", "kJ/mol", 96.48533, 0),
        ("Å^2/ps", "m**2/s", 1e-8, 0),
        ("1/ms", "Hz", 1000, 0),
    ],
)
def test_units_convert(source, target, scale, offset):
    found = conversion(source, target)
    assert (found.scale, found.offset) == pytest.approx((scale, offset))


@pytest.mark.parametrize("unit", ["K", "rad/s", "1/τ", "wibble", "s**9**9**9", "9^9^9", "(s", "dB", None])
def test_units_that_do_not_convert(unit):
    with pytest.raises(NotComparable):
        conversion(unit, "Hz")


def test_independent_samples_give_welchs_test(compare):
    a, b = [1.0, 1.4, 0.9, 1.2], [1500, 1900, 2600, 1700, 2000]
    found = compare("two_sample", {"y m": a}, {"y mm": b}, other_dataset="b", independent=True, expect="same")
    assert found.values["p_value"] == pytest.approx(stats.ttest_ind(a, np.divide(b, 1000), equal_var=False).pvalue)


def test_correlated_samples_differ_only_when_they_do(compare, noise):
    def once(shift):
        a, b = {"y": noise(3000, 20) + shift}, {"y": noise(3000, 20)}
        return compare("two_sample", a, b, other_dataset="b", expect="same")

    assert 0.01 <= np.mean([once(0).values["p_value"] < 0.05 for _ in range(200)]) <= 0.09
    shifted = once(1)
    assert shifted.findings[0].status == "fail"
    assert shifted.values["effect_size"] == pytest.approx(1, abs=0.35)


def test_columns_of_one_series_are_paired(compare, noise):
    common = noise(2000)
    values = compare("two_sample", {"y": common + 0.01, "z": common + 0.01 * noise(2000)}, other_column="z").values
    assert values["paired"]
    assert values["differs"]
    with pytest.raises(BadInput, match="share rows"):
        compare("two_sample", {"y": common})


def test_other_kinds_of_unit_are_not_comparable(compare, noise):
    a, b = {"y K": noise(99)}, {"y bar": noise(99)}
    for found in compare("two_sample", a, b, other_dataset="b"), compare("reference", a, value=0, unit="bar"):
        assert found.status == found.findings[0].status == "insufficient"
        assert "not comparable" in found.error


def test_a_reference_value_counts_both_errors(compare, noise):
    run = {"y K": 300 + noise(5000, 5)}
    given = {"value": 27.85, "unit": "degC", "citation": "A handbook"}
    loose, tight = (compare("reference", run, **given, error=error) for error in (1, 0.05))
    assert (loose.findings[0].status, tight.findings[0].status) == ("pass", "fail")
    assert given.items() <= tight.values["expected"].items()
    assert tight.values["expected"]["reference"] == pytest.approx(301)


def test_curves_are_interpolated_and_never_extrapolated(compare):
    t = np.linspace(0, 1, 101)
    run = {"t s": t, "y V": 2 * t}
    inline = compare("reference", run, points=[[255, 510], [1000, 2000], [3000, 0]], x_unit="ms", unit="mV")
    assert [inline.values[key] for key in ("agrees", "points_compared", "points_outside_range")] == [True, 2, 1]
    other = compare("reference", run, {"t ms": [900, 100], "y V": [1.9, 0.2]}, reference_dataset="b")
    assert (other.findings[0].status, other.values["max_deviation"]) == ("fail", pytest.approx(0.1))
    assert compare("reference", run, points=[[2, 4], [3, 6]]).status == "insufficient"


def test_a_closed_form(compare):
    t = np.linspace(0, 5, 200)
    for tau, status in (2, "pass"), (2.2, "fail"):
        found = compare("reference", {"t": t, "y": np.exp(-t / 2)}, expression="exp(-t/tau)", constants={"tau": tau})
        assert found.findings[0].status == status
