import asyncio
import json
from pathlib import Path

import pytest

from isaes.cli.wiring import OWNER
from isaes.sdk.errors import Conflict
from isaes_protos.investigation.v1.investigation_pb2 import EnqueueInvestigationRequest
from isaes_protos.workflow.v1 import workflow_pb2 as pb
from tests.support.commands import isaes, query
from tests.support.lab import WRAP_UP, ScriptedModel, open_lab

pytestmark = pytest.mark.usefixtures("bubblewrap")
EXAMPLES = Path(__file__).parents[2] / "examples"
CONFIG = """
program = ["python", "solve.py"]
[parameters.dt]
value = 0.1
min = 0.01
max = 0.2
[[checks]]
kind = "conserved"
dataset = "e.csv"
column = "E"
rtol = 1e-3
"""
SOLVER = """
import json
dt = json.load(open("parameters.json"))["dt"]
{before}
open("e.csv", "{mode}").write("time,E\\n" + "".join(f"{{i}},{{1 + {drift} * i / 100}}\\n" for i in range(101)))
"""
OLD_OUTPUT = "time,E\n" + "".join(f"{i},{1 + i / 1000}\n" for i in range(101))
SOUND_OUTPUT = "time,E\n" + "".join(f"{i},1\n" for i in range(101))
FOLLOW_UP = ("science_followup", {"parameters": {"dt": 0.05}, "rationale": "Try 0.05 instead."})
DELEGATED = {"share_with_provider": True, "allow_followup_runs": True}


def workflow(tmp_path, drift="dt ** 2", before="", mode="w", config=CONFIG, files=()):
    folder = tmp_path / "flow"
    folder.mkdir(exist_ok=True)
    solver = SOLVER.format(drift=drift, before=before, mode=mode)
    for name, text in {"isaes.toml": config, "solve.py": solver, **dict(files)}.items():
        (folder / name).write_text(text)
    return folder


def command(tmp_path, *arguments, code=0):
    done = isaes(*arguments, "--json", "--formats", "json,html", "--out", tmp_path / "out")
    assert done.returncode == code, done.stderr
    return json.loads(done.stdout)


def refinement(report):
    [study] = [each for each in report["analyses"] if each["method"] == "step_refinement"]
    return study["values"], next((each for each in report["claims"] if study["id"] in each["analyses"]), None)


async def enqueue(lab, folder):
    workflow_id, local = await lab.adopt(folder, **DELEGATED)
    run = await lab.client.import_run(workflow_id, local, await lab.client.register(workflow_id, local))
    return await lab.peers.investigation.enqueue_investigation(EnqueueInvestigationRequest(run_id=run.id), OWNER)


def test_the_orbit_goes_from_its_program_to_an_investigation_with_two_children(tmp_path):
    report = command(tmp_path, "run", EXAMPLES / "orbit/run", "--allow", "followups")
    assert (report["status"], report["verdict"], report["usage"]["child_runs"]) == ("completed", "defective", 2)
    assert [each["parameters"] for each in report["followups"]] == [{"dt": 0.01}, {"dt": 0.005}]
    assert report["followups"][0]["numbers"][0]["kind"] == "proposal"
    values, claim = refinement(report)
    assert (values["observed_order"], claim["assessment"]) == (pytest.approx(5, abs=0.2), "supports")
    assert query("SELECT count(*) FROM investigations") == [(1,)]
    edges = "SELECT count(*) FROM \"references\" WHERE holder_kind = 'investigation' AND target_kind = 'run'"
    assert query(edges) == [(2,)]


def test_lammps_is_refined_over_the_same_simulated_time(tmp_path, program):
    program("lmp", "lammps")
    report = command(tmp_path, "run", EXAMPLES / "melt", "--allow", "followups")
    assert report["followups"][1]["parameters"] == {"dt": 0.003, "steps": 8000}
    assert refinement(report)[0]["remaining"] < 0.25


def test_a_leak_in_the_model_is_not_blamed_on_the_step(tmp_path):
    folder = workflow(tmp_path, drift="0.1", files={"e.csv": OLD_OUTPUT})
    values, claim = refinement(command(tmp_path, "investigate", folder, "--allow", "followups"))
    assert (values["result"], claim["assessment"]) == ("persists", "challenges")


@pytest.mark.parametrize(
    ("before", "verdict", "words"),
    [("raise SystemExit('no mesh')", "failed", "no mesh"), ("import time; time.sleep(60)", "incomplete", "time limit")],
)
def test_a_program_that_fails_is_reported_and_old_output_is_not(tmp_path, before, verdict, words):
    folder = workflow(tmp_path, before=before, config="time_limit_seconds = 1" + CONFIG, files={"e.csv": OLD_OUTPUT})
    report = command(tmp_path, "run", folder, "--validate", code=21)
    assert (report["verdict"], report["datasets"]) == (verdict, [])
    assert words in report["findings"][0]["summary"]
    assert query("SELECT kind, status FROM runs") == [("validation", "failed")]


def test_a_validation_run_is_not_investigated_under_a_standing_policy(tmp_path):
    folder = workflow(tmp_path)
    command(tmp_path, "run", folder, "--material", f"method={folder / 'solve.py'}")
    assert command(tmp_path, "run", folder, "--validate", "--set", "dt=0.01")["verdict"] == "healthy"
    assert query("SELECT count(*) FROM investigations") == [(1,)]
    trial, _ = json.loads(isaes("workflow", "runs", "--json").stdout)
    isaes("workflow", "export", trial["id"], "--out", tmp_path / "copy")
    assert json.loads((tmp_path / "copy/parameters.json").read_text()) == trial["parameters"] == {"dt": 0.01}
    refused = isaes("run", folder, "--set", "dt=5", "--out", tmp_path / "out")
    assert (refused.returncode, "outside its bounds" in refused.stderr) == (2, True)


@pytest.mark.anyio
async def test_a_refusal_is_free_and_rows_added_to_old_output_are_not_the_childs(tmp_path):
    too_large = ("science_followup", {"parameters": {"dt": 9}, "rationale": "Coarser."})
    model = ScriptedModel([[too_large, FOLLOW_UP], WRAP_UP])
    async with open_lab(model) as lab:
        done = await lab.do("process", await enqueue(lab, workflow(tmp_path, mode="a", files={"e.csv": SOUND_OUTPUT})))
    refusal, child = model.results[:2]
    assert "outside its bounds" in refusal["error"]
    assert (done.status, child["datasets"], done.usage["child_runs"]) == ("completed", [], 1)
    assert "earlier run" in child["problem"]


@pytest.mark.anyio
async def test_a_child_gets_the_holdout_and_the_investigator_does_not(tmp_path):
    roles = '[datasets."e.csv"]\nrole = "analysis"\n[datasets."test.csv"]\nrole = "holdout"\n'
    files = {"e.csv": SOUND_OUTPUT, "test.csv": "x,y\n1,987654\n2,3\n"}
    folder = workflow(
        tmp_path, before="raise SystemExit(open('test.csv').readlines()[1])", config=CONFIG + roles, files=files
    )
    model = ScriptedModel([[FOLLOW_UP], WRAP_UP])
    async with open_lab(model) as lab:
        await lab.do("process", await enqueue(lab, folder))
        [child] = (await lab.peers.workflow.list_runs(pb.ListRunsRequest(kind="child"), OWNER)).runs
        contents = await lab.peers.workflow.get_run_contents(pb.GetRunRequest(id=child.id), OWNER)
    assert "987654" in contents.receipt_json
    assert model.results[0]["verdict"] == "failed"
    assert "987654" not in "".join(model.seen)


@pytest.mark.anyio
async def test_another_active_version_blocks_a_follow_up_until_it_is_restored(tmp_path):
    async with open_lab(ScriptedModel([[FOLLOW_UP], WRAP_UP])) as lab:
        queued = await enqueue(lab, workflow(tmp_path, files={"e.csv": SOUND_OUTPUT}))
        await lab.client.register(*await lab.adopt(workflow(tmp_path, drift="0"), **DELEGATED))
        blocked = await lab.do("process", queued)
        assert (blocked.status, blocked.stop_reason, blocked.usage["child_runs"]) == ("blocked", "workflow_changed", 0)
        service = lab.peers.workflow
        _, first = (await service.list_versions(pb.ListVersionsRequest(), OWNER)).versions
        await service.activate_version(pb.VersionId(id=first.id), OWNER)
        done = await lab.do("process", await lab.do("retry", blocked))
        assert (done.status, done.usage["child_runs"]) == ("completed", 1)
        again = pb.ChildRequest(key=f"{done.id}/1", parent_run_id=done.run_id, parameters_json='{"dt": 0.05}')
        assert (await service.run_child(again, OWNER)).id == (await lab.report(done))["followups"][0]["run"]
        await service.pause_workflow(pb.GetWorkflowRequest(id=done.workflow_id), OWNER)
        with pytest.raises(Conflict, match="paused"):
            await service.run_child(again, OWNER)


@pytest.mark.anyio
async def test_an_interrupted_run_says_so_and_is_taken_up_again(tmp_path):
    folder = workflow(tmp_path, before="import time; time.sleep(0.5)")
    async with open_lab() as lab:
        request = pb.GetRunRequest(id=(await lab.client.start_run(*await lab.adopt(folder), {})).id)
        await asyncio.sleep(0.1)
    async with open_lab() as lab:
        assert (await lab.peers.workflow.get_run(request, OWNER)).status == "interrupted"
        assert (await lab.client.start_run(*await lab.adopt(folder), {})).id == request.id
        assert (await lab.peers.workflow.process_run(request, OWNER)).status == "completed"
