import json
import shutil
import tomllib

import numpy as np
import pytest
from typer.testing import CliRunner

import isaes
from isaes.cli.main import app
from isaes.document.formats import render
from isaes.sdk.errors import BadInput


def write(file, seed, mean=5.0, warm_up=0.0, diverges=False, column="pressure"):
    y = mean + np.random.default_rng(seed).normal(size=600) + warm_up * np.exp(-np.arange(600) / 20)
    if diverges:
        y[-40:] = np.append(10.0 ** np.arange(10, 310, 10), [np.nan] * 10)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f"step,{column}\n" + "".join(f"{step},{value}\n" for step, value in enumerate(y)))


def found(report, kind):
    return [(each.column, each.status) for each in report.findings if each.kind == kind]


def command(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).stdout


def test_a_failed_run_leads_the_table_and_costs_the_others_nothing(tmp_path):
    for at, (temperature, seed) in enumerate((t, s) for t in (1.5, 2, 10) for s in (1, 2, 3)):
        write(tmp_path / f"T={temperature}/seed{seed}/out.csv", at, temperature, diverges=at == 4)
    report = isaes.report(tmp_path)
    worst = report.study.members[0]
    assert (report.study.kind, report.verdict) == ("sweep", "failed")
    assert (worst.name, worst.verdict, worst.parameters) == ("T=2/seed2", "failed", {"T": 2, "seed": 2})
    assert worst.results == (None,)
    assert len(report.estimates) == 8
    assert found(report, "replicas") == [("pressure", "pass")]
    [sensitivity] = [each for each in report.analyses if each.method == "sensitivity"]
    assert sensitivity.values["change"] == pytest.approx(8.5, abs=0.1)
    assert b"T=2/seed2" in render(report, ["html"])["report.html"]


def test_replicas_are_pooled_only_where_they_agree(tmp_path):
    for seed in range(4):
        write(tmp_path / f"seed{seed}.csv", seed)
    report = isaes.report(tmp_path)
    assert (report.study.kind, report.verdict) == ("replicas", "healthy")
    assert report.estimates[0].standard_error == pytest.approx(2400**-0.5, rel=0.4)
    write(tmp_path / "seed2.csv", 2, mean=6)
    report = isaes.report(tmp_path)
    assert found(report, "replicas") == [("pressure", "warn")]
    assert not any(each.dataset.startswith("study#") for each in report.estimates)


@pytest.mark.parametrize(
    "names", [("run1", "run2", "run3"), ("0", "1", "2"), ("argon_seed1", "neon_seed1", "air_seed2")]
)
def test_runs_that_may_differ_in_an_unknown_input_do_not_disagree(tmp_path, names):
    for at, name in enumerate(names):
        write(tmp_path / name / "out.csv", at, mean=at + 3)
    report = isaes.report(tmp_path)
    assert (len(report.study.members), report.verdict) == (3, "healthy")


def test_a_run_that_never_started_is_not_overlooked(tmp_path):
    for seed in range(2):
        write(tmp_path / f"seed{seed}/out.csv", seed)
    (tmp_path / "seed2").mkdir()
    (tmp_path / "seed2/out.csv").touch()
    report = isaes.report(tmp_path)
    assert (report.verdict, report.study.members[0].name) == ("usable_with_caveats", "seed2")


def test_a_warning_that_many_runs_share_is_said_once(tmp_path):
    for seed in range(6):
        write(tmp_path / f"seed{seed}/out.csv", seed, warm_up=30)
    report = isaes.report(tmp_path)
    [warning] = [each for each in report.findings if each.status == "warn"]
    assert warning.summary.endswith("and 3 more.")
    assert {each.verdict for each in report.study.members} == {"usable_with_caveats"}


def test_pieces_of_one_run_are_no_study(tmp_path):
    for at, name in enumerate(("u_t0.1.csv", "u_t0.2.csv", "md.part0001.csv", "md.part0002.csv")):
        write(tmp_path / name, at)
    assert isaes.report(tmp_path).study is None


def test_only_what_converges_is_extrapolated(tmp_path):
    for dt, wobble in ((0.4, 1), (0.2, -1), (0.1, 2)):
        row = f"{3 + dt**2},{np.log(dt)},{7 + wobble * 1e-4},{1 + dt**2},{wobble * 1e-5}"
        (tmp_path / f"result_dt{dt}.csv").write_text(f"drag,peak,flat,u_x,u_y\n{row}\n")
    report = isaes.report(tmp_path)
    assert (report.study.kind, report.verdict) == ("refinement", "usable_with_caveats")
    assert [(each.column, each.also) for each in report.findings if each.status == "warn"] == [("peak", ())]
    assert {each.column: each.value for each in report.estimates} == pytest.approx({"drag": 3, "u_x": 1})


def test_an_investigator_can_analyse_the_derived_table(tmp_path):
    for dt in (0.8, 0.4, 0.2, 0.1):
        (tmp_path / f"run/dt={dt}").mkdir(parents=True)
        (tmp_path / f"run/dt={dt}/result.csv").write_text(f"drag,lift\n{3 + dt**2},{1 + dt}\n")
    report = json.loads(
        command("investigate", tmp_path / "run", "--out", tmp_path / "out", "--formats", "json", "--json")
    )
    followed = [each for each in report["analyses"] if each["origin"] == "adaptive"]
    assert {(each["dataset"], each["status"]) for each in followed} == {("study#result.csv", "completed")}


def test_one_override_serves_a_whole_sweep(tmp_path):
    for seed in range(3):
        write(tmp_path / f"seed{seed}/out.csv", seed)
    (tmp_path / "isaes.toml").write_text('[[overrides]]\ndataset = "*/out.csv"\nfirst_row = 100\n')
    assert {each.results[0].first_row for each in isaes.report(tmp_path).study.members} == {100}
    (tmp_path / "isaes.toml").write_text('[[overrides]]\ncolumn = "presure"\ntarget = 9\n')
    with pytest.raises(BadInput, match="no check of this run matches"):
        isaes.report(tmp_path)


@pytest.mark.parametrize(
    ("defect", "setting", "verdict"),
    [
        ({"warm_up": 30}, "", "healthy"),
        ({}, "[[overrides]]\ntarget = 9", "usable_with_caveats"),
        ({"diverges": True}, "", "failed"),
    ],
)
def test_accepting_lowers_a_finding_by_one_step_and_never_a_crash(tmp_path, defect, setting, verdict):
    write(tmp_path / "out.csv", 0, **defect)
    blocks = (f'[[accepted]]\nkind = "{kind}"\nreason = "<known>"\n' for kind in ("stationary", "finite"))
    (tmp_path / "isaes.toml").write_text("".join(blocks) + setting)
    report = isaes.report(tmp_path)
    assert report.verdict == verdict
    assert (b"&lt;known&gt;" in render(report, ["html"])["report.html"]) == (verdict != "failed")


def test_init_changes_no_verdict_keeps_text_as_text_and_never_overwrites(tmp_path):
    name = 'a"b\\\n[x]\x7f.csv'
    write(tmp_path / name, 0, warm_up=30)
    before = isaes.report(tmp_path).verdict
    command("init", tmp_path)
    text = (tmp_path / "isaes.toml").read_text()
    assert isaes.report(tmp_path).verdict == before == "usable_with_caveats"
    blocks = "\n".join(line.removeprefix("# ") for line in text.split("\n") if "[[" in line or " = " in line)
    assert tomllib.loads(blocks)["overrides"][0]["dataset"] == name
    with pytest.raises(BadInput, match="already exists"):
        command("init", tmp_path)
    assert (tmp_path / "isaes.toml").read_text() == text


def test_compare_finds_the_one_real_difference_among_many(tmp_path):
    for side, name in enumerate("ab"):
        for at in range(40):
            write(tmp_path / name / f"q{at}.csv", 100 * side + at, mean=5 + side * (at == 7))
    comparison = json.loads(command("compare", tmp_path / "a", tmp_path / "b", "--json"))
    assert [each["a"]["dataset"] for each in comparison["quantities"] if each["result"] == "differs"] == ["q7.csv"]
    assert "1 of 1 differ" in command("compare", tmp_path / "a/q1.csv", tmp_path / "b/q7.csv")


def test_cavity_grids(shared, tmp_path):
    report = isaes.report(shutil.copytree(shared / "runs/openfoam_cavity_re100_grids/run", tmp_path / "run"))
    assert report.verdict == "usable_with_caveats"
    assert [each.parameters["cells"] for each in report.study.members] == [256, 1024, 4096]
    orders = {(each.dataset, each.parameters["column"]): each for each in report.analyses if each.method == "order"}
    [centre] = [each for (name, column), each in orders.items() if name.endswith("U") and column == "probe0_x"]
    assert centre.values["observed_order"] == pytest.approx(1.8369, abs=0.03)
    assert centre.values["extrapolated"] == pytest.approx(-0.20942, abs=1e-4)
    assert centre.values["gci"] == pytest.approx(0.011476, abs=5e-4)
    [force] = [each for (name, column), each in orders.items() if "force.dat" in name and column == "total_x"]
    assert [each.status for each in force.findings] == ["warn"]
    assert not force.estimates
    assert "extrapolated" not in force.values
    assert not [each for each in report.findings if each.status == "warn" and each.dataset == centre.dataset]


def test_ising_sweep(shared, tmp_path):
    report = isaes.report(shutil.copytree(shared / "runs/hdf5_ising_sweep/run", tmp_path / "run"))
    assert (report.verdict, report.study.kind, len(report.study.members)) == ("usable_with_caveats", "sweep", 11)
    assert not found(report, "replicas")
    energy = next(e for e in report.analyses if e.method == "sensitivity" and e.parameters["column"] == "energy")
    assert 2.1 <= energy.values["steepest_from"] < energy.values["steepest_to"] <= 2.5
