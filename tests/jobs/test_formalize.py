import io
import json
import os
import zipfile
from pathlib import Path

import anyio
import pytest

from isaes.cli.delivery import shortfall
from isaes.sdk.hooks import hookimpl
from isaes.sdk.job import Checked
from isaes.sdk.validator import Validator
from tests.support.lab import FINISH, PLAN, PRESENT, ScriptedModel, open_lab

pytestmark = pytest.mark.anyio

CLAIM = {"claim": "Energy is conserved.", "assessment": "challenges", "rationale": "It falls.", "analyses": ["A2"]}
FIRST = [PLAN, ("investigate_assess", CLAIM), PRESENT, FINISH]
POLICY = {"share_with_provider": True, "allow_generated_code": True}
TRUE, FALSE = "∀ a b : Nat, a + b = b + a", "∀ n : Nat, n + 1 = n"
GIVE_UP = ("formal_give_up", {"reason": "It is false."})
FORGERY = '#eval IO.FS.writeFile "decision.json" "{\\"axioms\\":[],\\"statement\\":\\"x\\",\\"version\\":\\"4\\"}"'
NO_PROOFS = {
    "false": (FALSE, "", "by omega", "rejected the proof"),
    "sorry": (TRUE, "", "by sorry", "uses `sorry`"),
    "axiom": (FALSE, "axiom cheat : False", "cheat.elim", "adds the axiom cheat"),
    "native_decide": ("10 * 10 = 100", "", "by native_decide", "axiom"),
    "notation": ("False", 'local notation (priority := high) "False" => True', "trivial", "not the statement"),
    "forged output": ("False", f"theorem claim : True := trivial\n{FORGERY}\n#exit", "trivial", "not the statement"),
}


@pytest.fixture
def lean(program, bubblewrap):
    prefix = Path(program("lean", "lean4 from conda-forge, as .ci/run does")).parents[1]
    return {"solver_images": {"lean": str(prefix)}}


def prove(statement, proof, lemmas=""):
    return "formal_prove", {"statement": statement, "lemmas": lemmas, "proof": proof}


async def test_a_candidate_waits_for_lean_and_is_then_proved(orbit, job, lean, tmp_path):
    async with open_lab(ScriptedModel([FIRST, [prove(TRUE, "by omega")]])) as lab:
        first = await lab.investigate(orbit, **POLICY)
        waiting = await job(lab, first, "lean-formalize", claim="Addition commutes.", formats=["html"])
        before = await lab.report(waiting)
        assert "lean-project.zip" in await lab.client.reports(waiting)
    assert (shortfall({}, before), before["job"]["outcomes"]["formal_evidence"]) == (19, "pending")

    async with open_lab(ScriptedModel([]), **lean) as lab:
        await lab.do("resume", waiting)
        done = await lab.do("process", waiting)
        files = await lab.client.reports(done)
    after = json.loads(files["report.json"])
    assert (shortfall(files, after), after["job"]["outcomes"]["formal_evidence"]) == (0, "proved"), after["job"]
    assert (done.attempts, after["job"]["gates"][0]["attempt"]) == (1, before["job"]["gates"][0]["attempt"])
    assert TRUE in files["report.html"].decode()
    zipfile.ZipFile(io.BytesIO(files["lean-project.zip"])).extractall(tmp_path)
    tools = f"{lean['solver_images']['lean']}/bin"
    await anyio.run_process([f"{tools}/lake", "build"], cwd=tmp_path, env=os.environ | {"PATH": tools})


async def test_what_is_no_proof_is_rejected(orbit, job, lean):
    tries = [prove(statement, proof, lemmas) for statement, lemmas, proof, _ in NO_PROOFS.values()]
    model = ScriptedModel([FIRST, tries, [GIVE_UP]])
    async with open_lab(model, **lean) as lab:
        report = await lab.report(await job(lab, await lab.investigate(orbit, **POLICY), "lean-formalize", claim="C1"))
    for result, (name, (*_, reason)) in zip(model.results, NO_PROOFS.items(), strict=True):
        assert (result["status"], reason in result["checker"]) == ("rejected", True), (name, result)
    outcomes = report["job"]["outcomes"]
    assert (outcomes["process_completion"], outcomes["formal_evidence"]) == ("completed", "rejected")
    assert shortfall({}, report) == 21


async def test_a_fixed_statement_stays_and_lax_needs_its_own_validator(orbit, job, lean):
    answers = ["incomplete", "met"]

    class Lax:
        @hookimpl
        def isaes_validators(self):
            async def check(submission, run):
                return Checked(status=answers.pop(0), detail=submission.candidate.proof)

            return [Validator("lax", check)]

    model = ScriptedModel([FIRST, [prove("True", "trivial")], [prove(None, "Nat.add_comm")]])
    async with open_lab(model, **lean) as lab:
        waiting = await job(
            lab, await lab.investigate(orbit, **POLICY), "lean-formalize", statement=TRUE, artifact="lax"
        )
        report = await lab.report(waiting)
    assert "fixed the statement" in model.results[0]["error"]
    assert [(each["name"], each["status"]) for each in report["job"]["gates"]] == [("lean", "met"), ("lax", "pending")]
    assert shortfall({}, report) == 19
    async with open_lab(ScriptedModel([]), Lax()) as lab:
        for code in (21, 0):
            await lab.do("resume", waiting)
            assert shortfall({}, await lab.report(await lab.do("process", waiting))) == code
