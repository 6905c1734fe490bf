import re

import numpy as np
import pytest

from isaes.sdk.errors import BadInput
from isaes_plugins.methods.expression import parse


def estimates(analysis, key="value"):
    return [each[key] for each in analysis.values["parameters"].values()]


def statuses(analysis):
    return [each.status for each in analysis.findings]


def nist(shared, kind):
    for path in sorted((shared / "reference/nist-strd" / kind).glob("*.dat")):
        *opening, body = re.split(r"\n *Data ?:", path.read_text())
        head = "".join(opening)
        yield path.stem, head, np.loadtxt([line for line in body.splitlines()[1:] if line.strip("- ")], ndmin=2).T


def test_nist_univariate(shared, table, check):
    sets = list(nist(shared, "univariate"))
    assert len(sets) == 8
    for name, head, (y,) in sets:
        certified = [float(re.search(rf"Sample {key}.*: +(\S+)", head)[1]) for key in ("Mean", "Standard", "Auto")]
        values = check("describe", table({"y": y}), column="y").values
        found = [values[key] for key in ("mean", "sd", "lag_1_autocorrelation")]
        assert found == pytest.approx(certified, rel=1e-7, abs=0), name


def test_nist_linear(shared, table, check):
    sets = list(nist(shared, "linear"))
    assert len(sets) == 11
    for name, head, (y, *xs) in sets:
        index, value, error = np.array(re.findall(r"^\s+B(\d+) +(\S+) +(\S+)\s*$", head, re.M), dtype=float).T
        columns = {f"x{at}": x for at, x in enumerate(xs)}
        model = {"model": "polynomial", "degree": int(index[-1])} if len(xs) == 1 else {}
        model |= {"x_column": list(columns), "intercept": bool(index[0] == 0)}
        found = check("fit", table({"y": y} | columns), column="y", **model)
        assert estimates(found) == pytest.approx(value, rel=1e-7, abs=0), name
        errors = estimates(found, "error_if_independent")
        assert errors == pytest.approx(error, rel=1e-7, abs=0 if error.any() else 1e-7), name


def test_nist_non_linear_from_the_second_start(shared, table, check):
    sets = list(nist(shared, "nonlinear"))
    assert len(sets) == 27
    for name, head, (y, *xs) in sets:
        response, formula = re.search(r"^\s+(y|log\[y\]) += (.*?)\+\s+e\s*$", head, re.M | re.S).groups()
        rows = re.findall(r"^\s+(b\d) = +\S+ +(\S+) +(\S+) +(\S+)", head, re.M)
        columns = {f"x{at}": x for at, x in enumerate(xs, 1)}
        found = check(
            "fit",
            table({"y": y if response == "y" else np.log(y)} | columns),
            column="y",
            x_column=list(columns),
            model=formula.replace("[", "(").replace("]", ")"),
            start={row[0]: float(row[1]) for row in rows},
        )
        assert found.status == "completed", (name, found.error)
        assert estimates(found) == pytest.approx([float(row[2]) for row in rows], rel=1e-4, abs=0), name
        if name != "Lanczos1":  # Its residuals are round-off.
            errors = estimates(found, "error_if_independent")
            assert errors == pytest.approx([float(row[3]) for row in rows], rel=1e-3, abs=0), name


def test_description_leaves_out_and_counts_gaps(table, check):
    values = check("describe", table({"y": [1e9 + 1, np.nan, 1e9 + 3, 1e9 + 2]}), column="y").values
    assert [values[key] for key in ("mean", "sd", "missing")] == pytest.approx([1e9 + 2, 1, 1], rel=1e-12)
    assert values["lag_1_autocorrelation"] == pytest.approx(-0.5)


@pytest.mark.parametrize(
    ("model", "shape", "truth"),
    [
        ("quadratic", lambda x: 1 + 2 * x - 3 * x**2, [1, 2, -3]),
        ("exponential", lambda x: 3e-12 * np.exp(-x / 2), [3e-12, 2]),
        ("relaxation", lambda x: 300 - 40 * np.exp(-x / 1.5), [300, -40, 1.5]),
        ("power", lambda x: 2 * x**1.5, [2, 1.5]),
        ("arrhenius", lambda x: 1e6 * np.exp(-30 / x), [1e6, 30]),
        ("gaussian", lambda x: 1 + 4 * np.exp(-(((x - 6) / 0.4) ** 2) / 2), [1, 4, 6, 0.4]),
        ("logistic", lambda x: 2 - 3 / (1 + np.exp(-(x - 4) / 0.5)), [2, -3, 4, 0.5]),
    ],
)
def test_named_models_need_no_start(table, check, noise, model, shape, truth):
    x = np.linspace(0.5, 10, 200)
    y = shape(x) + 1e-5 * np.ptp(shape(x)) * noise(200)
    found = check("fit", table({"x": x, "y": y}, axis="x"), column="y", model=model)
    assert estimates(found) == pytest.approx(truth, rel=5e-3, abs=0)
    assert len(found.figures) == 2


@pytest.mark.parametrize("inefficiency", [1, 30])
def test_slope_intervals_cover_under_correlation(table, check, noise, inefficiency):
    x, hits = np.arange(2000.0), []
    for _ in range(200):
        data = table({"x": x, "y": 0.01 * x + noise(2000, inefficiency)}, axis="x")
        slope = check("fit", data, column="y").values["parameters"]["b1"]
        hits.append(abs(slope["value"] - 0.01) < slope["half_width_95"])
    assert 0.91 <= np.mean(hits) <= 0.99


def test_a_wrong_model_has_no_error_bars_and_loses(table, check, noise):
    x = np.linspace(0, 5, 300)
    data = table({"x": x, "y": x**2 + 0.05 * noise(300)}, axis="x")
    found = check("fit", data, column="y", compare=["quadratic", "exponential"])
    assert estimates(found, "error") == [None, None]
    assert found.values["models"][0]["model"] == "quadratic"
    assert statuses(found) == ["note", "warn"]


def test_weights_and_expected_values(table, check, noise):
    x, errors = np.arange(40.0), np.tile([0.01, 10], 20)
    data = table({"x": x, "y": 2 * x + errors * noise(40), "s": errors}, axis="x")
    right, wrong = (check("fit", data, column="y", error_column="s", expected={"b1": b1}) for b1 in (2, 2.1))
    assert estimates(right, "error")[1] < 1e-3
    assert (statuses(right)[-1], statuses(wrong)[-1]) == ("pass", "fail")
    assert wrong.values["p_value"] < 1e-9 < right.values["p_value"]


@pytest.mark.parametrize("model", ["a*b*x", "a*log(-x) + b", "a*9^9^9^9 + b", "cubic"])
def test_undetermined_fits_are_insufficient(table, check, model):
    data = table({"x": [1, 2, 3, 4], "y": [1, 2.1, 2.9, 4]}, axis="x")
    assert check("fit", data, column="y", model=model, start={"a": 1, "b": 1}).status == "insufficient"


@pytest.mark.parametrize(
    "text",
    ["open('f')", "x.real", "x[0]", "[x for x in x]", "lambda: 1", "'a'*9", "1j", "exp(x, x)", "-" * 900 + "x", ""],
)
def test_formulas_are_arithmetic_only(text):
    with pytest.raises(BadInput, match="formula"):
        parse(text)


def test_formulas_have_a_bounded_cost():
    assert parse("-2^2 + 2*x^2")({"x": 3.0}) == 14
    with pytest.raises(BadInput, match="limit"):
        parse("+".join("x" * 90)).evaluations_allowed(10**8)
