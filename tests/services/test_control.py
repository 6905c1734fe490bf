import asyncio
import io
import itertools
import json
import zipfile
from contextlib import AsyncExitStack, suppress

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from isaes.cli.wiring import OWNER
from isaes.document.bundle.archive import Archive
from isaes.document.bundle.verifying import verify
from isaes.investigation import ending
from isaes.sdk.errors import Conflict
from isaes.sdk.provider import ProviderError
from isaes_protos.investigation.v1.investigation_pb2 import DrainInvestigationsRequest, GetInvestigationRequest
from tests.support.lab import CLAIM, PLAN, PRESENT, WRAP_UP, ScriptedModel, open_lab
from tests.support.recovery import SteadyModel, check_accounts, entries
from tests.support.runs import healthy_run

pytestmark = pytest.mark.anyio

FINAL = ("completed", "cancelled", "budget_exhausted")
STOPPED = ("paused", "blocked", "failed", "cancelled", "budget_exhausted")
ALLOWED = {
    "pause": {"queued": "paused", "paused": "paused"},
    "resume": {"paused": "queued", "queued": "queued"},
    "retry": {"blocked": "queued", "failed": "queued"},
    "cancel": dict.fromkeys(("queued", "paused", "blocked", "failed", "cancelled"), "cancelled"),
}


def current(lab, job):
    return lab.peers.investigation.get_investigation(GetInvestigationRequest(id=job.id, brief=True), OWNER)


def test_any_sequence_of_controls(tmp_path):
    revisions = itertools.count(1)

    class Controls(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.meanwhile, self.revoked, self.requests = [], False, 0
            model.asked = self.asked
            budgets = {"max_searches": next(revisions)}
            self.job = run(lab.enqueue(tmp_path, share_with_provider=True, budgets=budgets))

        async def asked(self):
            assert not self.revoked
            self.requests += 1
            while self.meanwhile:
                if (action := self.meanwhile.pop(0)) == "fail":
                    self.meanwhile.clear()
                    raise ProviderError("provider_quota", "No credit.")
                with suppress(Conflict):
                    await lab.do(action, self.job)

        @rule(action=st.sampled_from(list(ALLOWED)))
        def control(self, action):
            if (expected := ALLOWED[action].get(self.job.status)) is None:
                with pytest.raises(Conflict):
                    run(lab.do(action, self.job))
            else:
                blocked = self.revoked and action == "pause" and self.job.status == "queued"
                assert run(lab.do(action, self.job)).status == ("blocked" if blocked else expected)

        @rule(meanwhile=st.lists(st.sampled_from(["pause", "resume", "fail", "cancel"]), max_size=3))
        def work(self, meanwhile):
            self.meanwhile, asked_before = list(meanwhile), self.requests
            done = run(lab.do("process", self.job))
            heard = list(itertools.takewhile(lambda action: action != "fail", meanwhile))
            if self.job.status != "queued":
                assert (done.status, self.requests) == (self.job.status, asked_before)
            elif self.revoked:
                assert done.stop_reason == "policy_changed"
            elif self.requests > asked_before:
                paused, failed = heard[-1:] == ["pause"], "fail" in meanwhile
                expected = {"blocked"} if failed else {"paused"} if paused else {"completed"}
                assert done.status in ({"cancelled"} if "cancel" in heard else expected)

        @rule()
        def revoke(self):
            run(lab.adopt(tmp_path, enabled=False))
            self.revoked = True

        @invariant()
        def holds(self):
            before, self.job = self.job, run(current(lab, self.job))
            assert before.status not in FINAL or self.job.status == before.status
            assert bool(self.job.partial_report) == bool(self.job.next_step) == (self.job.status in STOPPED)
            assert all(artifact in self.job.artifacts for artifact in before.artifacts)
            assert self.job.usage.get("provider_calls", 0) == self.requests
            check_accounts(self.job, entries(self.job.id))

    healthy_run(tmp_path)
    with asyncio.Runner() as runner:
        run, stack, model = runner.run, AsyncExitStack(), SteadyModel()
        lab = run(stack.enter_async_context(open_lab(model)))
        try:
            run_state_machine_as_test(Controls, settings=settings(max_examples=25, stateful_step_count=8))
        finally:
            run(stack.aclose())


@pytest.mark.parametrize(("action", "status"), [("resume", "completed"), ("cancel", "cancelled")])
async def test_a_request_made_while_pausing_is_not_lost(tmp_path, monkeypatch, action, status):
    present, pending = ending.present, [action]

    async def overtaken(*arguments, **fields):
        if pending:
            await lab.do(pending.pop(), job)
        return await present(*arguments, **fields)

    monkeypatch.setattr(ending, "present", overtaken)
    async with open_lab() as lab:
        job = await lab.enqueue(healthy_run(tmp_path))
        assert (await lab.do("pause", job)).status == status


@pytest.mark.parametrize(("action", "reason"), [("pause", "paused"), ("close", "shutdown")])
async def test_a_cooldown_gives_way(tmp_path, action, reason):
    async with open_lab(ScriptedModel([ProviderError("provider_throttled", "Slow down.", 59)])) as lab:
        job = await lab.enqueue(healthy_run(tmp_path), share_with_provider=True)
        working = asyncio.create_task(lab.do("process", job))
        while "unanswered" not in [entry.kind for entry in entries(job.id)]:  # noqa: ASYNC110
            await asyncio.sleep(0.02)
        async with asyncio.timeout(20):
            await (lab.do("pause", job) if action == "pause" else lab.services.servicers["investigation"].aclose())
            stopped = await working
    assert stopped.stop_reason == reason
    assert stopped.partial_report


@pytest.mark.parametrize("paused", [False, True])
async def test_a_changed_policy_blocks_a_waiting_job(tmp_path, paused):
    async with open_lab() as lab:
        job = await lab.enqueue(healthy_run(tmp_path))
        if paused:
            await lab.do("pause", job)
        await lab.adopt(tmp_path, enabled=False)
        await lab.peers.investigation.drain_investigations(DrainInvestigationsRequest(), OWNER)
        blocked = await current(lab, job)
        assert (blocked.status, blocked.stop_reason, blocked.attempts) == ("blocked", "policy_changed", 0)
        assert (await lab.report(blocked))["stop_reason"] == "policy_changed"


async def test_a_changed_model_needs_a_retry_and_keeps_the_account(tmp_path):
    async def pause(conversation):
        await lab.do("pause", job)
        return [PLAN]

    async with open_lab(ScriptedModel([pause])) as lab:
        job = await lab.enqueue(healthy_run(tmp_path), share_with_provider=True)
        await lab.do("process", job)
    async with open_lab(ScriptedModel([WRAP_UP]), PF_AI_MODEL="another") as lab:
        assert (await lab.do("process", await lab.do("resume", job))).stop_reason == "provider_changed"
        done = await lab.do("process", await lab.do("retry", job))
    assert (done.status, done.investigator, done.usage["tokens"]) == ("completed", "scripted/another", 220)


async def test_a_partial_report_has_its_zip_and_promotes_no_presentation(tmp_path):
    script = [[PLAN, CLAIM, PRESENT, CLAIM], ProviderError("provider_key", "Bad key.")]
    async with open_lab(ScriptedModel(script)) as lab:
        files = await lab.client.reports(await lab.investigate(healthy_run(tmp_path), share_with_provider=True))
    bundle = zipfile.ZipFile(io.BytesIO(files.pop("report.zip")))
    assert {name: bundle.read(name) for name in ("report.json", "report.html")} == files
    assert verify(Archive(bundle)).problems == []
    assert any("is stale" in each for each in json.loads(files["report.json"])["limitations"])
