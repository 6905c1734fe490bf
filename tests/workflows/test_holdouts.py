"""No holdout reaches an investigator, and a report says when each analysis was chosen and how much was tried."""

import hashlib
import json
import random
import struct

import pytest

from isaes.cli.client import LocalRun
from isaes.cli.wiring import OWNER
from isaes.executor.pool import Pool
from isaes.sdk.numbers import holm
from isaes_protos.investigation.v1.investigation_pb2 import EnqueueInvestigationRequest
from isaes_protos.workflow.v1 import workflow_pb2 as pb
from tests.support.lab import PLAN, WRAP_UP, ScriptedModel, open_lab
from tests.workflows.test_workflows import SOUND_OUTPUT, workflow

pytestmark = [pytest.mark.anyio, pytest.mark.usefixtures("bubblewrap")]
POLICY = {"share_with_provider": True, "allow_followup_runs": True, "allow_generated_code": True}
SECTIONS = "intent findings estimates study datasets analyses messages parameters progress assumptions skipped rows"
CONFIG = """
program = ["python", "solve.py"]
outputs = ["e.csv", "log.lammps", "mixed.json", "parts.json", "summary.csv"]
parameters.dt = {{ value = 0.1, min = 0.0{n}, max = 0.{n} }}
parameters.{word} = {{ value = {n} }}
[datasets]
"e.csv" = {{ role = "analysis" }}
"copy.csv" = {{ role = "analysis" }}
"test.csv" = {{ role = "holdout", meaning = "{word}" }}
"mixed.json#train" = {{ role = "analysis" }}
"mixed.json" = {{ role = "holdout", pointer = "/test" }}
"parts.json" = {{ role = "analysis", pointer = "/train" }}
[[checks]]
name = "{word}"
kind = "conserved"
dataset = "test.csv"
column = "{word}"
[[checks]]
kind = "conserved"
dataset = "e.csv"
column = "E"
after = ["{word}"]
[[checks]]
kind = "stationary"
dataset = "e.csv"
column = "E"
target = {n}
[[checks]]
name = "level"
kind = "conserved"
dataset = "parts.json"
column = "y"
rtol = 0.5
"""
SOLVER = """
import hashlib, sys
secret = open("test.csv").read()
print(secret, hashlib.sha256(secret.encode()).hexdigest())
open("summary.csv", "w").write(secret + "99,{n}\\n")
log = "LAMMPS (2 Aug 2023)\\nWARNING: {word} {n}\\nStep Temp\\n0 {n}\\n1 {n}\\n"
open("log.lammps", "w").write(log + "Loop time of 1 on 1 procs for 1 steps with 2 atoms\\n")
parts = {{"best": {n}, "train": {{"x": [1, 2, 3], "y": [1, 1, 1]}}, "test": {{"x": [1, 2], "{word}": [{n}, 1]}}}}
json.dump(parts, open("mixed.json", "w"))
json.dump(parts | {{"other": 1}}, open("parts.json", "w"))
if dt < 0.085: sys.exit(secret)
"""
ECHO = "def analyze(data, context):\n    print(context, data)\n    return {'values': {'sum': data['e.csv']['E'].sum()}}"


def generate(source):
    return "science_generate", {"title": "Look", "source": source}


def follow_up(**parameters):
    return "science_followup", {"parameters": parameters, "rationale": "Vary it."}


def claim(text, *analyses):
    return "investigate_assess", {"claim": text, "assessment": "insufficient", "rationale": "So.", "analyses": analyses}


def random_calls(draw):
    names = ["e.csv", "test.csv", "copy.csv", "summary.csv", "mixed.json#train", "mixed.json#test", "parts.json#train"]
    names += ["parts.json#test", "log.lammps", "F1/e.csv", "F1/test.csv", "F2/summary.csv"]
    calls = [("science_read", {"section": each}) for each in SECTIONS.split()]
    calls += [("investigate_read", {"section": each}) for each in ("status", "briefing", "decisions")]
    calls += [("science_read", {"section": "rows", "dataset": each}) for each in names]
    calls += [("science_read", {"analysis": f"{draw.choice('AAR')}{number}"}) for number in range(1, 9)]
    for method in ("messages", "completion", "finite", "describe", "conserved"):
        calls.append(("science_analyze", {"method": method, "dataset": draw.choice([None, *names])}))
    calls += [follow_up(dt=0.095), follow_up(dt=0.08), follow_up(dt=draw.choice([-1, 5])), follow_up(other=1)]
    calls += [generate(ECHO), generate(f"def analyze(data, context): return data[{draw.choice(names)!r}]['?']")]
    calls.append(("science_present", {"title": "So far"}))
    return [*draw.sample(calls, len(calls)), generate(ECHO + "\n# With the children.")]


async def investigate_executed(lab, folder, materials=()):
    workflow_id, _ = await lab.adopt(folder, **POLICY)
    started = await lab.client.start_run(workflow_id, LocalRun.at(folder, materials=materials), {})
    run = await lab.peers.workflow.process_run(pb.GetRunRequest(id=started.id), OWNER)
    queued = await lab.peers.investigation.enqueue_investigation(EnqueueInvestigationRequest(run_id=run.id), OWNER)
    return await lab.do("process", queued)


@pytest.mark.parametrize("seed", range(3))
async def test_no_canary_reaches_the_investigator_or_its_code(tmp_path, monkeypatch, seed):
    draw = random.Random(seed)
    canary = {"n": draw.randrange(200_001, 799_999, 10), "word": "".join(draw.choices("qxzjkv", k=12))}
    secret = "# {word} {n}\ntime,{word}\n".format(**canary) + "".join(f"{i},{canary['n']}\n" for i in range(30))
    files = {"test.csv": secret, "copy.csv": secret}
    folder = workflow(tmp_path, "0", SOLVER.format(**canary), config=CONFIG.format(**canary), files=files)
    jobs, run = [], Pool.run
    monkeypatch.setattr(Pool, "run", lambda pool, job: jobs.append(job) or run(pool, job))

    calls = random_calls(draw)
    model = ScriptedModel([calls[:25], calls[25:], WRAP_UP])
    async with open_lab(model) as lab:
        done = await investigate_executed(lab, folder)
        report = await lab.report(done)
    assert (done.status, [each["status"] for each in report["followups"]].count("failed")) == ("completed", 1)

    solvers = [job.inputs for job in jobs if "command.json" in job.code]
    assert [each["test.csv"] for each in solvers] == [secret.encode()] * 3
    assert all(each.keys() == solvers[0].keys() for each in solvers)
    generated = [job.inputs for job in jobs if "command.json" not in job.code]
    given = json.loads(generated[-1]["order.json"])["data"].keys()
    assert given > {"e.csv", "parts.json#train"}
    shown = "".join(model.seen).encode() + b"".join(content for each in generated for content in each.values())
    marks = [str(canary["n"]), f"{canary['n']:,}", canary["word"], hashlib.sha256(secret.encode()).hexdigest()]
    for mark in [*map(str.encode, marks), struct.pack("d", canary["n"])]:
        assert mark not in shown, shown[shown.index(mark) - 200 :][:300]
    assert canary["word"] in json.dumps(report)


async def test_a_holdout_material_protects_its_copy_in_the_run(tmp_path):
    config = 'program = ["python", "solve.py"]\noutputs = ["e.csv"]\ndatasets."x.csv".role = "analysis"'
    folder = workflow(tmp_path, config=config + "\nparameters.dt.value = 1", files={"x.csv": "t,y\n1,987654\n2,3\n"})
    model = ScriptedModel([[("science_read", {"section": "rows", "dataset": "x.csv"})], WRAP_UP])
    async with open_lab(model) as lab:
        await investigate_executed(lab, folder, [f"holdout={folder / 'x.csv'}"])
    assert "no dataset" in model.results[0]["error"]
    assert "987654" not in "".join(model.seen)


async def test_standing_follows_from_when_a_check_was_chosen_and_every_try_counts(tmp_path):
    tests = "def analyze(data, context):\n    p = 0.01 * data['e.csv']['E'].mean()\n"
    tests += "    return {'values': {'p_value': p, 'late': {'p_value': 4 * p}}}"
    tries = [generate(tests), generate("1 / 0"), ("science_analyze", {"method": "none"})]

    async def claims(conversation):
        declared, adaptive = model.results[0]["items"][0]["check"]["id"], model.results[1]["id"]
        return [
            claim("The prespecified check holds.", declared),
            claim("This is not confirmatory.", adaptive),
            claim("This is Confirmatory.", declared, adaptive),
            claim("It was pre-registered.", declared),
            ("science_present", {"title": "A confirmatory result"}),
        ]

    model = ScriptedModel([[("science_read", {"section": "intent"}), *tries], claims, WRAP_UP])
    async with open_lab(model) as lab:
        done = await investigate_executed(lab, workflow(tmp_path, drift="0"))
        report, page = await lab.report(done), (await lab.client.reports(done))["report.html"].decode()
    assert ["error" in each for each in model.results[4:9]] == [False, False, True, True, True]
    tried = report["tried"]
    assert (tried["by_standing"]["prespecified"], tried["by_standing"]["exploratory"]) == (1, 2)
    assert (tried["analyses"], tried["by_status"]["failed"], tried["refused"]) == (len(report["analyses"]), 1, 1)
    assert [each["holm_p_value"] for each in tried["tests"]] == pytest.approx([0.02, 0.04])
    assert all(words in page for words in ("1 prespecified", "(exploratory)", "Holm-adjusted p", ">Finished<"))


async def test_an_imported_runs_checks_are_only_declared(tmp_path):
    model = ScriptedModel([[PLAN, claim("The prespecified check holds.", "A2")], WRAP_UP])
    async with open_lab(model) as lab:
        folder = workflow(tmp_path, files={"e.csv": SOUND_OUTPUT})
        report = await lab.report(await lab.investigate(folder, share_with_provider=True))
    assert (report["standing"]["A2"], "Leave out" in model.results[1]["error"]) == ("declared", True)


def test_holm_keeps_the_order_and_never_passes_one():
    assert holm([0.04, 0.01, 0.03, 0.6, 0.7]) == pytest.approx([0.12, 0.05, 0.12, 1, 1])
