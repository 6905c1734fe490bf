import json
import os
import time

import pytest

import isaes as library
from isaes.sdk.errors import BadInput
from tests.support.chat_server import ChatServer
from tests.support.commands import isaes, journal, launch, provider_settings, query
from tests.support.lab import FINISH, PLAN, PRESENT
from tests.support.runs import drifting_run, healthy_run


def test_report_writes_outside_the_run_and_keeps_no_state(tmp_path):
    run = drifting_run(tmp_path / "run")
    (run / "notes.bin").write_bytes(bytes(range(256)))
    before = sorted(run.iterdir())
    done = isaes("report", ".", "--json", "--fail-on", "usable_with_caveats", "--question", "Is E constant?", cwd=run)
    report = json.loads(done.stdout)
    assert (done.returncode, report["verdict"], report["question"]) == (1, "defective", "Is E constant?")
    assert [each["file"] for each in report["skipped"]] == ["notes.bin"]
    [folder] = (tmp_path / "isaes-reports").iterdir()
    assert sorted(file.name for file in folder.iterdir()) == ["report.html", "report.json"]
    assert sorted(run.iterdir()) == before
    assert not os.listdir(os.environ["PF_ISAES_HOME"])  # noqa: PTH208
    assert library.report(run, question="Is E constant?").model_dump(mode="json") == report


@pytest.mark.parametrize("command", ["report", "investigate"])
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing"], "does not exist"),
        (["empty"], "empty"),
        (["binary"], "x.bin"),
        (["run", "--config", "bad.toml"], "bad.toml"),
        (["run", "--out", "bad.toml/out"], "cannot be written"),
        (["run", "--out", "run/out"], "inside the run"),
        (["run", "--formats", "docx"], "docx"),
        (["run", "--fail-on", "bad"], "no verdict"),
    ],
)
def test_bad_input_gets_one_sentence_and_exit_2(tmp_path, command, arguments, cause):
    healthy_run(tmp_path / "run")
    for name in ("empty", "binary"):
        (tmp_path / name).mkdir()
    (tmp_path / "binary" / "x.bin").write_bytes(bytes(range(256)))
    (tmp_path / "bad.toml").write_text("question = ")
    done = isaes(command, *arguments, cwd=tmp_path)
    [sentence] = [line for line in done.stderr.splitlines() if not line.startswith("·")]
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in sentence


def test_python_raises_where_the_command_exits_2(tmp_path):
    with pytest.raises(BadInput, match="does not exist"):
        library.report(tmp_path / "missing")


def test_repeating_investigate_returns_the_same_result(tmp_path):
    run = drifting_run(tmp_path / "run")
    first, again = (isaes("investigate", run, "--out", tmp_path / name) for name in ("first", "again"))
    assert (first.returncode, again.returncode) == (0, 0)
    assert "defective" in first.stdout
    assert "Made a plan" in first.stderr
    for name in ("report.json", "report.html"):
        assert (tmp_path / "first" / name).read_bytes() == (tmp_path / "again" / name).read_bytes()

    [listed] = json.loads(isaes("list", "--json").stdout)
    assert listed["id"] in isaes("list").stdout
    shown = json.loads(isaes("show", listed["id"], "--json").stdout)
    assert (shown["status"], shown["policy"]["budgets"]["max_tool_calls"]) == ("completed", 150)
    assert shown["conclusions"]["claims"] == json.loads((tmp_path / "first" / "report.json").read_text())["claims"]
    assert "C1" in isaes("show", listed["id"]).stdout
    assert isaes("show", "inv-0").returncode == 2


def test_a_stop_exits_21_with_a_partial_report(tmp_path):
    done = isaes(
        "investigate", healthy_run(tmp_path / "run"), "--budget", "max_tool_calls=1", "--out", tmp_path / "out"
    )
    report = json.loads((tmp_path / "out" / "report.json").read_text())
    assert (done.returncode, report["status"], report["stop_reason"]) == (21, "budget_exhausted", "budget_exhausted")
    assert isaes("investigate", tmp_path / "run", "--budget", "max_fun=1", cwd=tmp_path).returncode == 2


def test_a_model_drives_an_investigation_and_cannot_invent_a_number(tmp_path):
    def claims(request):
        cited = json.loads(request["messages"][-1]["content"])["id"]
        claim = {"assessment": "supports", "rationale": "The series is steady.", "analyses": [cited]}
        texts = ("The mean pressure is 6.28.", f"The mean pressure is {{{{{cited}.mean}}}}.")
        return [("investigate_assess", claim | {"claim": text}) for text in texts]

    mean = ("science_analyze", {"method": "stationary", "dataset": "samples.csv", "parameters": {"column": "pressure"}})
    with ChatServer([[PLAN, mean], claims, [PRESENT, FINISH]]) as server:
        run = healthy_run(tmp_path / "run")
        done = isaes("investigate", run, "--share", "--json", "--out", tmp_path / "out", **provider_settings(server))
    report = json.loads(done.stdout)
    assert (done.returncode, report["status"]) == (0, "completed")
    assert "6.28" in json.loads(server.requests[-1]["messages"][-2]["content"])["error"]
    [claim] = report["claims"]
    assert claim["attribution"] == "openai-compatible/scripted"
    assert claim["numbers"][0]["value"] == pytest.approx(5, abs=0.02)


def receipts():
    try:
        return [entry["step"] for entry in journal() if entry["kind"] == "receipt"]
    except Exception:  # noqa: BLE001 - the store may not exist yet
        return []


def test_a_killed_investigation_resumes_without_repeating_a_receipt(tmp_path):
    arguments = ("investigate", drifting_run(tmp_path / "run"), "--out", tmp_path / "out")
    with launch(*arguments) as running:
        while len(receipts()) < 2 and running.poll() is None:
            time.sleep(0.005)
        running.kill()
    before = journal()
    assert query("SELECT status FROM investigations") == [("running",)]

    assert isaes(*arguments).returncode == 0
    assert journal()[: len(before)] == before
    assert receipts() == list(range(1, len(receipts()) + 1))
    assert query("SELECT status, attempts FROM investigations") == [("completed", 2)]


def test_eight_commands_share_one_new_home(tmp_path):
    runs = [healthy_run(tmp_path / f"run{seed}", seed) for seed in range(5)]
    extra = [(runs[0],), (runs[0], "--budget", "max_tool_calls=99"), (runs[1], "--question", "Steady?")]
    jobs = [*((run,) for run in runs), *extra]
    running = [launch("investigate", *job, "--out", tmp_path / f"out{index}") for index, job in enumerate(jobs)]
    complaints = [each.communicate(timeout=200)[1] for each in running]
    assert [each.returncode for each in running] == [0] * 8, complaints
    assert query("SELECT DISTINCT status FROM investigations") == [("completed",)]
