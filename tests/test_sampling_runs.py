"""Markov chains and quoted error bars, from the folder to the verdict."""

import json
import shutil

import numpy as np
import pytest

from isaes.science.config import load_config
from isaes.science.examination import examine
from isaes.science.inventory import list_run
from isaes.science.reading import read_run


@pytest.fixture
def examined(plugins, tmp_path):
    def run(source=None):
        path = shutil.copytree(source / "run", tmp_path / "run") if source else tmp_path
        config = load_config(path, None)
        return examine(read_run(list_run(path), config, plugins.readers), config, None, plugins)

    return run


@pytest.fixture
def random():
    return np.random.default_rng(3)


def alarms(examination):
    return [(each.topic or each.kind, each.column) for each in examination.findings if each.status in ("warn", "fail")]


def chains(examination):
    return [each for each in examination.analyses if each.method == "chains"]


def save(path, header="", **columns):
    path.parent.mkdir(exist_ok=True)
    rows = np.column_stack(np.broadcast_arrays(*columns.values()))
    np.savetxt(path, rows, "%.8g", ",", header=header + ",".join(columns), comments="")


def agrees(found, value):
    if "range" in value:
        return value["range"][0] <= found <= value["range"][1]
    return found == pytest.approx(value["value"], abs=value["abs_tol"], rel=0)


@pytest.mark.parametrize("name", ["pandas_mcmc_healthy", "numpy_mcmc_unmixed"])
def test_shared_chains(shared, examined, name):
    examination = examined(shared / "runs" / name)
    expected = json.loads((shared / "runs" / name / "expected.json").read_text())
    assert examination.verdict == expected["verdict"]
    assert [each.rows for each in examination.datasets if each.layout == "chain"] == [expected["tables"][0]["rows"]] * 4
    found = {each.parameters["column"]: each.values for each in chains(examination)}
    for value in expected["values"]:
        column, key = value["id"].split("_", 1)
        key = {"rhat": "r_hat", "ess": "bulk_ess", "sem": "standard_error"}.get(key, key)
        assert agrees(found[column][key], value)
        assert found[column][key] == pytest.approx(value["value"], rel=0.002)
    assert alarms(examination) == [("unmixed", "mu")] * len(expected["must_raise"])
    assert "mu" not in {each.column for each in examination.estimates}


def test_shared_ising_sweep(shared, examined):
    examination = examined(shared / "runs/hdf5_ising_sweep")
    expected = json.loads((shared / "runs/hdf5_ising_sweep/expected.json").read_text())
    assert examination.verdict == expected["verdict"]
    assert set(alarms(examination)) == {("switching", "magnetisation")}
    assert "|magnetisation|" in examination.findings[0].advice
    found = {
        (each.dataset[-6:], each.parameters.get("column")): each.values for each in examination.analyses if each.dataset
    }
    for value in expected["values"]:
        if "_energy_" in value["id"]:
            assert agrees(
                found[value["id"][:6], "energy"]["mean" if "mean" in value["id"] else "standard_error"], value
            ), value
    assert 2 <= found["T_2.20", "magnetisation"]["effective_samples"] <= 40


def test_shared_saved_warm_up(shared, examined):
    examination = examined(shared / "traps/stan_saved_warmup")
    assert [each.rows for each in examination.datasets] == [60, 60]
    assert examination.estimates[0].value == pytest.approx(4.98, abs=0.005)
    assert {topic for topic, _ in alarms(examination)} <= {"too_short"}


def stan(path, random, saved="true", thin=1, rows=600, data="a.json", mean=0, divergent=0, depth=3, wander=0):
    warm_up = -(-100 // thin) if saved in ("true", "1") else 0
    row = np.arange(-warm_up, rows)
    header = (
        "# stan_version_major = 2\n# model = m\n# method = sample (Default)\n#   sample\n"
        f"#     num_samples = {600 * thin}\n"
        f"#     num_warmup = 100\n#     save_warmup = {saved}\n#     thin = {thin}\n#     max_depth = 8\n"
        f"# data\n#   file = {data}\n# output\n#   file = {path.name}\n"
    )
    mu, lp, energy = random.normal(size=(3, len(row)))
    sampler = {"treedepth__": depth, "divergent__": row < divergent, "energy__": energy + wander * np.sin(row / 50)}
    save(path, header, lp__=lp, **sampler, mu=mean + mu + 50 * (row < 0))


@pytest.mark.parametrize(("saved", "thin"), [("true", 1), ("1", 3), ("false (Default)", 1), ("0", 2)])
def test_stan_warm_up_and_separate_fits(tmp_path, examined, random, saved, thin):
    for at in range(4):
        stan(tmp_path / f"out_{at}.csv", random, saved, thin, data=f"{at // 2}.json", mean=at // 2 * 9)
    examination = examined()
    assert examination.verdict == "healthy"
    assert [each.rows for each in examination.datasets] == [600] * 4
    assert [round(each.value) for each in examination.estimates if each.column == "mu"] == [0, 9]


@pytest.mark.parametrize(
    ("defect", "verdict", "topic"),
    [
        ({"divergent": 2}, "usable_with_caveats", "divergent"),
        ({"divergent": 60}, "defective", "divergent"),
        ({"depth": 8}, "usable_with_caveats", "depth"),
        ({"wander": 9}, "usable_with_caveats", "energy"),
        ({"mean": 3}, "defective", "unmixed"),
        ({"rows": 400}, "incomplete", "completion"),
        ({"rows": -50}, "incomplete", "completion"),
    ],
)
def test_stan_defects(tmp_path, examined, random, defect, verdict, topic):
    stan(tmp_path / "out_1.csv", random)
    stan(tmp_path / "out_2.csv", random, **defect)
    examination = examined()
    assert (examination.verdict, [each for each, _ in alarms(examination)]) == (verdict, [topic])


@pytest.mark.parametrize("told_by", ["folder", "name", "header", "column", "long table", "nothing"])
def test_other_conditions_are_not_disagreeing_chains(tmp_path, examined, random, told_by):
    draw, beta = np.arange(500), np.array([1, 1, 5, 5])
    x = random.normal(size=(4, 500)) + beta[:, None]
    if told_by == "long table":
        save(
            tmp_path / "all.csv",
            beta=beta.repeat(500),
            chain=np.repeat([0, 1, 0, 1], 500),
            draw=np.tile(draw, 4),
            x=x.ravel(),
        )
    for at, value in enumerate(() if told_by == "long table" else beta):
        prefix = {"folder": f"beta={value}/", "name": f"beta{value}_"}.get(told_by, "")
        header = f"# seed = {at}" + (f", beta = {value}\n" if told_by == "header" else "\n")
        save(
            tmp_path / f"{prefix}chain_{at}.csv",
            header,
            draw=draw,
            x=x[at],
            **({"beta": value} if told_by == "column" else {}),
        )
    examination = examined()
    assert alarms(examination) == ([("unmixed", "x")] if told_by == "nothing" else [])
    assert [each.values["chains"] for each in chains(examination)] == ([4] if told_by == "nothing" else [2, 2])


def test_a_warm_up_left_in_is_discarded(tmp_path, examined, random):
    for at in range(4):
        save(tmp_path / f"chain{at}.csv", x=random.normal(size=2000) + 20 * at * np.exp(-np.arange(2000) / 40))
    examination = examined()
    assert alarms(examination) == [("transient", "x")]
    assert abs(examination.estimates[0].value) < 0.05


def test_a_stuck_chain_fails(tmp_path, examined, random):
    for at in range(4):
        save(tmp_path / f"chain{at}.csv", x=random.normal(size=500) * bool(at))
    assert alarms(examined()) == [("unmixed", "x")]


@pytest.mark.parametrize(("error", "verdict"), [(0.003, "defective"), (0.014, "healthy")])
def test_an_error_quoted_in_a_header(tmp_path, examined, random, error, verdict):
    y = np.convolve(random.normal(size=5019), np.ones(20) / 20, "valid")
    save(tmp_path / "out.csv", f"# mean_E = {y.mean():.4f} +/- {error}\n", step=np.arange(5000), E=y)
    assert examined().verdict == verdict


@pytest.mark.parametrize(("error", "verdict"), [(0.02, "defective"), (0.1, "healthy")])
def test_errors_quoted_for_replicas(tmp_path, examined, random, error, verdict):
    heat = np.repeat([1.0, 2, 3], 5)
    save(tmp_path / "out.csv", T=heat, seed=np.arange(15), m=heat + random.normal(0, 0.1, 15), m_err=error)
    assert examined().verdict == verdict


@pytest.mark.parametrize("steps", [[], [700], [500, 1400], [300, 900, 1500]])
def test_change_points(tmp_path, examined, random, steps):
    row = np.arange(2000)
    save(tmp_path / "out.csv", step=row, y=random.normal(size=2000) + 3 * (np.searchsorted(steps, row, "right") % 2))
    (tmp_path / "isaes.toml").write_text('[[checks]]\nkind = "change_points"\ndataset = "out.csv"\ncolumn = "y"\n')
    (analysis,) = (each for each in examined().analyses if each.method == "change_points")
    assert [each["row"] for each in analysis.values["changes"]] == pytest.approx(steps, abs=6)


def test_rare_switches_in_a_trace_without_steps(tmp_path, examined, random):
    sign = np.repeat([1, -1, 1, -1, 1], [900, 1500, 300, 700, 600])
    save(tmp_path / "out.csv", e=random.normal(size=4000), m=sign + random.normal(0, 0.15, 4000))
    examination = examined()
    assert alarms(examination) == [("switching", "m")]
    assert [each.column for each in examination.estimates] == ["e"]
