import json

import numpy as np
import pytest

from isaes.cli.wiring import OWNER
from isaes.sdk.investigator import Reply, ToolCall
from isaes.sdk.provider import ProviderError
from isaes_protos.presentation.v1.presentation_pb2 import PrepareReportRequest, ReadReportRequest
from isaes_protos.workflow.v1.workflow_pb2 import ReadRunFileRequest
from tests.support.commands import journal, query
from tests.support.lab import CLAIM, FINISH, PLAN, PRESENT, WRAP_UP, ScriptedModel, open_lab
from tests.support.runs import drifting_run, healthy_run, noisy, write_csv

pytestmark = pytest.mark.anyio

MEAN = ("science_analyze", {"method": "stationary", "dataset": "samples.csv", "parameters": {"column": "pressure"}})


async def run_script(path, script, **policy):
    model = ScriptedModel(script)
    async with open_lab(model) as lab:
        investigation = await lab.investigate(path, share_with_provider=True, **policy)
        return investigation, await lab.report(investigation), model


async def test_finishing_needs_a_plan_claims_and_a_current_presentation(tmp_path):
    script = [[FINISH], [PLAN, CLAIM, FINISH], [PRESENT, MEAN, FINISH], [PRESENT, ("science_methods", {}), FINISH]]
    investigation, report, model = await run_script(healthy_run(tmp_path), script)
    first, second, stale = [result["error"] for result in model.results if "error" in result]
    assert "investigate_plan" in first
    assert "investigate_plan" not in second
    assert "science_present" in second
    assert "science_present" in stale
    assert investigation.status == report["status"] == "completed"
    assert report["claims"][0]["attribution"] == "scripted/model"
    assert (report["usage"]["provider_calls"], report["usage"]["tokens"], report["usage"]["executions"]) == (4, 440, 1)


async def test_a_failed_check_cannot_be_passed_over(tmp_path):
    async def cite_it(conversation):
        [failed] = [each for each in json.loads(conversation.briefing)["findings"] if each["status"] == "fail"]
        return [("investigate_assess", CLAIM[1] | {"analyses": [failed["analysis"]]}), PRESENT, FINISH]

    _, report, model = await run_script(drifting_run(tmp_path), [WRAP_UP, cite_it])
    assert "cite each failed check" in model.results[-1]["error"]
    assert (report["status"], report["verdict"]) == ("completed", "defective")


async def test_bad_calls_are_refused_with_the_remedy_and_the_work_goes_on(tmp_path):
    bad = [
        ("set_policy", {}),
        ("science_analyze", {"method": "guess"}),
        ("science_analyze", MEAN[1] | {"parameters": {"column": "nope"}}),
        ("science_read", {"section": "rows", "dataset": "../x"}),
        ("science_read", {"section": "secrets"}),
        ("investigate_assess", CLAIM[1] | {"assessment": "supports"}),
        ("investigate_assess", CLAIM[1] | {"analyses": ["A99"]}),
        ("investigate_assess", CLAIM[1] | {"citations": ["Q1"]}),
        ("investigate_assess", CLAIM[1] | {"claim": "The mean is 7.77."}),
    ]
    broken = Reply(calls=(ToolCall(id="x", name="investigate_plan", arguments='{"steps": ["a'),))
    cut = Reply(calls=(ToolCall(id="y", name="investigate_plan", arguments='{"steps": ["a"]}'),), ending="truncated")
    _, report, model = await run_script(healthy_run(tmp_path), [bad, broken, cut, WRAP_UP])
    assert all(result.keys() == {"error"} for result in model.results)
    assert len(model.results) == len(bad) + 2
    assert (report["status"], len(report["claims"])) == ("completed", 1)
    assert "7.77" not in json.dumps([report["claims"], report["decisions"]])


async def test_every_section_can_be_read(tmp_path):
    sections = ["intent", "findings", "estimates", "datasets", "analyses", "messages", "parameters", "rows"]
    reads = [("science_read", {"section": section, "dataset": "samples.csv"}) for section in sections]
    reads += [("investigate_read", {"section": section}) for section in ("status", "plan", "claims", "decisions")]
    reads += [("science_methods", {"method": "stationary"})]
    _, _, model = await run_script(healthy_run(tmp_path), [reads, WRAP_UP])
    assert not [result for result in model.results if "error" in result]
    rows = model.results[7]
    assert (rows["total"], rows["next_offset"], rows["items"][0]) == (2000, 50, [0.0, noisy()[0]])
    assert "column" in model.results[-1]["parameters"]["properties"]


@pytest.mark.parametrize(
    ("budget", "limit"),
    [("tool_calls", 2), ("provider_calls", 1), ("executions", 1), ("tokens", 500), ("artifact_bytes", 10)],
)
async def test_a_spent_budget_stops_with_a_partial_report(tmp_path, budget, limit):
    script = [[PLAN, MEAN], [MEAN], WRAP_UP]
    investigation, report, _ = await run_script(healthy_run(tmp_path), script, budgets={f"max_{budget}": limit})
    assert investigation.status == report["status"] == "budget_exhausted"
    assert f"max_{budget}" in report["next_step"]
    assert report["usage"][budget] <= limit
    assert " ".join(report["limitations"]).count("budget_exhausted") == 1
    assert report["verdict"] == "healthy"


async def test_sharing_without_a_provider_blocks_and_never_falls_back(tmp_path):
    async with open_lab() as lab:
        investigation = await lab.investigate(healthy_run(tmp_path), share_with_provider=True)
        assert (investigation.status, investigation.stop_reason) == ("blocked", "provider_missing")
        assert not (await lab.report(investigation))["claims"]


async def test_a_configured_provider_sees_nothing_without_consent(tmp_path):
    model = ScriptedModel([])
    async with open_lab(model) as lab:
        investigation = await lab.investigate(healthy_run(tmp_path))
    assert (investigation.status, investigation.investigator, model.seen) == ("completed", "rules", [])


async def test_a_provider_failure_waits_for_a_retry_and_keeps_what_was_spent(tmp_path):
    model = ScriptedModel([[PLAN], ProviderError("provider_quota", "No credit."), WRAP_UP])
    async with open_lab(model) as lab:
        blocked = await lab.investigate(healthy_run(tmp_path), share_with_provider=True)
        assert (blocked.status, blocked.stop_reason) == ("blocked", "provider_quota")
        assert (await lab.do("process", blocked)).status == "blocked"
        done = await lab.do("process", await lab.do("retry", blocked))
    assert (done.status, done.partial_report, done.usage["provider_calls"]) == ("completed", "", 3)
    assert done.usage["tokens"] == blocked.usage["tokens"] + 110
    assert {each.name for each in blocked.artifacts} < {each.name for each in done.artifacts}


async def test_a_pause_takes_effect_at_the_next_boundary(tmp_path):
    async def pause_meanwhile(conversation):
        await lab.do("pause", queued)
        return WRAP_UP

    async with open_lab(ScriptedModel([pause_meanwhile])) as lab:
        queued = await lab.enqueue(healthy_run(tmp_path), share_with_provider=True)
        paused = await lab.do("process", queued)
        assert (paused.status, paused.usage.get("tool_calls", 0)) == ("paused", 0)
        assert (await lab.do("process", await lab.do("resume", paused))).status == "completed"


async def test_the_investigator_sees_nothing_of_a_holdout(tmp_path):
    healthy_run(tmp_path)
    write_csv(tmp_path / "secret.csv", time=np.arange(2000.0), canary=noisy(mean=73110.0))
    (tmp_path / "isaes.toml").write_text(
        '[datasets."samples.csv"]\nrole="analysis"\n[datasets."secret.csv"]\nrole="holdout"\n'
    )
    reads = [("science_read", {"section": section}) for section in ("intent", "findings", "estimates", "analyses")]
    attempt = ("science_analyze", {"method": "stationary", "dataset": "other.csv", "parameters": {"column": "x"}})
    _, report, model = await run_script(tmp_path, [[*reads, attempt, MEAN], WRAP_UP])
    assert not any(word in model.seen[-1] for word in ("secret", "canary", "7311", "7310"))
    assert "canary" in [estimate["column"] for estimate in report["estimates"]]
    ids = [analysis["id"] for analysis in report["analyses"]]
    assert len(ids) == len(set(ids))


async def test_the_run_and_its_first_report_are_left_as_they_were(tmp_path):
    async def whole(parts):
        return b"".join([part.data async for part in parts])

    async with open_lab(ScriptedModel([[MEAN], WRAP_UP])) as lab:
        queued = await lab.enqueue(healthy_run(tmp_path), share_with_provider=True)
        report = await lab.peers.presentation.prepare_report(PrepareReportRequest(run_id=queued.run_id), OWNER)
        first = ReadReportRequest(id=report.id, name="report.json")
        before = await whole(lab.peers.presentation.read_report(first, OWNER))
        assert (await lab.do("process", queued)).status == "completed"
        assert await whole(lab.peers.presentation.read_report(first, OWNER)) == before
        kept = lab.peers.workflow.read_run_file(ReadRunFileRequest(id=queued.run_id, name="samples.csv"), OWNER)
        assert await whole(kept) == (tmp_path / "samples.csv").read_bytes()


async def test_every_blob_that_is_named_is_retained_and_referenced(tmp_path):
    investigation, _, _ = await run_script(healthy_run(tmp_path), [[MEAN], WRAP_UP])
    referenced = {digest for (digest,) in query("SELECT target_id FROM \"references\" WHERE target_kind = 'blob'")}
    assert referenced == {digest for (digest,) in query("SELECT sha256 FROM blobs")}
    assert {artifact.sha256 for artifact in investigation.artifacts} <= referenced
    assert [entry["step"] for entry in journal() if entry["kind"] == "receipt"] == [1, 2, 3, 4, 5]
