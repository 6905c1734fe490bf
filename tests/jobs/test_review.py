import json

import pytest

from isaes.document.readback import omissions
from isaes.sdk.errors import BadInput, Conflict
from isaes.sdk.report import Report
from tests.support.commands import isaes
from tests.support.lab import FINISH, PRESENT, ScriptedModel, open_lab

pytestmark = pytest.mark.anyio

SECRET_PLAN = ("investigate_plan", {"steps": ["Follow the zebra hypothesis."]})
OVERCLAIM = {
    "claim": "Energy is conserved.",
    "assessment": "supports",
    "rationale": "It is finite.",
    "analyses": ["A1"],
}
HONEST = {"claim": "Energy is conserved.", "assessment": "challenges", "rationale": "It falls.", "analyses": ["A2"]}
FIRST = [SECRET_PLAN, ("investigate_assess", OVERCLAIM), ("investigate_assess", HONEST), PRESENT, FINISH]


def assessed(claim, assessment, rationale="See the check.", analyses=("A2",)):
    return "review_assess", {"claim": claim, "assessment": assessment, "rationale": rationale, "analyses": analyses}


async def test_rules_catch_a_planted_overclaim_in_every_format(orbit, job):
    async with open_lab(ScriptedModel([FIRST])) as lab:
        first = await lab.investigate(orbit, share_with_provider=True)
        review = await job(lab, first, "review", executor="rules", formats=["html", "pdf", "pptx"], gates=["upheld"])
        files, since = await lab.client.reports(review), await lab.do("process", first)
    report = Report.model_validate_json(files["report.json"])
    assert [(each.claim, each.assessment) for each in report.reviews] == [("C1", "refuted"), ("C2", "upheld")]
    assert report.job.outcomes.model_dump() == {
        "process_completion": "completed",
        "artifact_quality": "rejected",
        "review_acceptance": "disputed",
        "formal_evidence": "not_requested",
        "publication": "not_published",
    }
    assert report.job.independence.model_family == "different"
    assert sorted(files) == ["report.html", "report.json", "report.pdf", "report.pptx"]
    for name in ("report.html", "report.pdf", "report.pptx"):
        assert omissions(report, name, files[name]) == []
    assert json.loads(since.conclusions_json)["job"]["outcomes"]["review_acceptance"] == "disputed"


async def test_a_reviewer_sees_claims_but_no_conversation_and_resumes_as_the_same_review(orbit, job):
    finish = ("review_finish", {"summary": "One claim falls."})
    refused = [finish, assessed("C1", "refuted", "It is off by 77.7 J."), ("investigate_assess", HONEST)]
    model = ScriptedModel([FIRST, refused, [assessed("C1", "refuted"), assessed("C2", "upheld"), finish]])
    async with open_lab(model) as lab:
        first = await lab.investigate(orbit, share_with_provider=True)
        review = await job(lab, first, "review")
        assert (await job(lab, first, "review")).id == review.id
        report = await lab.report(review)
    assert "Energy is conserved." in model.seen[1]
    assert "zebra" not in model.seen[1]
    assert "Nothing was settled" not in model.seen[1]
    assert ["error" in each for each in model.results] == [True, True, True]
    assert report["job"]["independence"]["model_family"] == "same"
    assert [each["assessment"] for each in report["claims"]] == ["supports", "challenges"]


async def test_a_brief_only_narrows_the_policy(orbit, job):
    async with open_lab() as lab:
        first = await lab.investigate(orbit)
        for wider in ({"executor": "model"}, {"allow": "code"}, {"budgets": {"max_tool_calls": 151}}):
            with pytest.raises(Conflict, match="only narrow"):
                await job(lab, first, "review", **wider)
        for bad in ({"budgets": {"max_tool_calls": 0}}, {"max_attempts": 9}, {"claim": "C1"}, {"formats": ["doc"]}):
            with pytest.raises(BadInput):
                await job(lab, first, "review", **bad)
        with pytest.raises(Conflict, match="only narrow"):
            await job(lab, first, "lean-formalize", claim="C1")
        short = await job(lab, first, "review", budgets={"max_tool_calls": 1})
        assert short.status == "budget_exhausted"
        assert (await lab.report(short))["job"]["outcomes"]["review_acceptance"] == "incomplete"
        again = await job(lab, first, "research", budgets={"max_executions": 1})
        assert (again.status, again.usage["executions"]) == ("completed", 1)


def test_the_commands_show_the_brief_and_leave_a_missing_gate_pending(orbit, tmp_path):
    made = isaes("investigate", orbit, "--out", tmp_path / "first", "--json")
    first = json.loads(made.stdout)["investigation"]["id"]
    done = isaes("review", first, "--out", tmp_path / "review")
    assert done.returncode == 0, done.stderr
    assert isaes("verify", tmp_path / "review/report.zip", "--replay").returncode == 0
    shown = " ".join(isaes("show", first).stdout.split())
    for said in ("Review acceptance accepted", "Executor rules", "Network none", "C1 upheld"):
        assert said in shown
    pending = isaes("review", first, "--gate", "absent", "--attempts", "1", "--json")
    assert pending.returncode == 19
    assert isaes("resume", json.loads(pending.stdout)["investigation"]["id"]).returncode == 19
