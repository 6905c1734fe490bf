import asyncio

import pytest
from pydantic import ValidationError

from isaes.investigation import service
from isaes.runtime.settings import Settings
from isaes.sdk.errors import Conflict
from isaes.sdk.investigator import Reply, TokenUsage, ToolCall
from isaes.sdk.provider import ProviderError
from tests.support.lab import PLAN, WRAP_UP, ScriptedModel, open_lab
from tests.support.recovery import entries
from tests.support.runs import healthy_run

pytestmark = pytest.mark.anyio

THROTTLED = ProviderError("provider_throttled", "Slow down.", 0.01)


def reading(usage, offset=0):
    call = ToolCall(id="r", name="investigate_read", arguments=f'{{"offset": {offset}}}')
    return Reply(calls=(call,), usage=usage)


async def run(path, script, budgets=None, **settings):
    async with open_lab(ScriptedModel(script), **settings) as lab:
        return await lab.investigate(healthy_run(path), share_with_provider=True, budgets=budgets or {})


def reservations(investigation):
    return [entry.reserved_tokens for entry in entries(investigation.id) if entry.kind == "asked"]


@pytest.mark.parametrize("usage", [None, TokenUsage(input=0, output=0), TokenUsage(input=-5, output=1)])
async def test_without_a_count_the_reservation_stays_charged(tmp_path, usage):
    done = await run(tmp_path, [reading(usage), WRAP_UP])
    assert done.usage["tokens"] == reservations(done)[0] + 110


async def test_a_count_above_the_reservation_is_charged_and_believed(tmp_path):
    done = await run(tmp_path, [reading(TokenUsage(input=60_000, output=1)), WRAP_UP], {"max_tokens": 100_000})
    assert reservations(done)[0] < 60_000
    assert (done.status, done.usage["tokens"], done.usage["provider_calls"]) == ("budget_exhausted", 60_001, 1)


async def test_usage_shows_cached_tokens_and_a_known_cost(tmp_path):
    script = [reading(TokenUsage(input=1000, output=100, cached=400)), WRAP_UP]
    priced = await run(tmp_path / "a", list(script), PF_AI_PRICE={"input": 2, "output": 10, "cached": 0.5})
    assert (priced.usage["cached_tokens"], priced.usage["cost_microdollars"]) == (400, 1200 + 200 + 1000 + 300)
    assert "cost_microdollars" not in (await run(tmp_path / "b", script)).usage


async def test_time_running_out_ends_a_request_and_keeps_its_reservation(tmp_path):
    done = await run(tmp_path, [lambda conversation: asyncio.sleep(60)], {"max_active_seconds": 1})
    assert (done.status, done.usage["active_seconds"]) == ("budget_exhausted", 1)
    assert [done.usage["tokens"]] == reservations(done)
    assert done.partial_report


@pytest.mark.parametrize(
    ("script", "reason", "calls"),
    [
        ([THROTTLED, THROTTLED, WRAP_UP], "", 3),
        ([THROTTLED] * 4, "provider_throttled", 3),
        ([ProviderError("provider_throttled", "Come back tomorrow.", 86400)], "provider_throttled", 1),
        ([ProviderError("uncertain_request", "No reply came.")], "uncertain_request", 1),
        ([ProviderError("provider_error", "Server error.")], "provider_error", 1),
    ],
)
async def test_only_throttling_is_tried_again_unasked(tmp_path, script, reason, calls):
    done = await run(tmp_path, list(script))
    assert (done.stop_reason, done.usage["provider_calls"]) == (reason, calls)


@pytest.mark.parametrize(
    ("budget", "limit"), [("tool_calls", 14), ("provider_calls", 8), ("tokens", 150_000), ("active_seconds", 3)]
)
async def test_an_investigator_is_told_once_to_wrap_up_and_has_room_to(tmp_path, budget, limit):
    closing = [[call] for call in WRAP_UP]

    async def wander(conversation):
        if any(turn.remark for turn in conversation.turns):
            return closing.pop(0)
        await asyncio.sleep(0.3 if budget == "active_seconds" else 0)
        return reading(TokenUsage(input=10_000, output=10), len(conversation.turns))

    done = await run(tmp_path, [wander] * 50, {f"max_{budget}": limit})
    [remark] = [entry.text for entry in entries(done.id) if entry.kind == "remarked"]
    assert f"budget of {budget.replace('_', ' ')}" in remark
    assert done.status == "completed"


async def test_there_are_eight_attempts(tmp_path):
    async with open_lab(ScriptedModel([ProviderError("provider_quota", "No credit.")] * 9)) as lab:
        job = await lab.investigate(healthy_run(tmp_path), share_with_provider=True)
        while job.status == "blocked":
            job = await lab.do("process", await lab.do("retry", job))
    assert (job.stop_reason, job.attempts, job.usage["provider_calls"]) == ("attempt_limit", 8, 8)


async def test_a_workflow_retains_512_investigations(tmp_path):
    def fill(connection):
        row = connection.execute(service.investigations.select()).one()._asdict()
        others = [row | {"id": f"inv-{n}", "run_id": f"run-{n}", "status": "completed"} for n in range(510)]
        connection.execute(service.investigations.insert(), others)

    async with open_lab() as lab:
        await lab.enqueue(healthy_run(tmp_path))
        await lab.services.runtime.database.write(fill)
        last = await lab.enqueue(healthy_run(tmp_path, seed=1))
        assert (await lab.enqueue(tmp_path)).id == last.id
        with pytest.raises(Conflict, match="512"):
            await lab.enqueue(healthy_run(tmp_path, seed=2))


async def test_segments_need_two_rounds_and_one_tool_call(tmp_path):
    for setting in ({"segment_rounds": 1}, {"segment_tool_calls": 0}):
        with pytest.raises(ValidationError):
            Settings(**setting)
    done = await run(tmp_path, [[PLAN], reading(None), WRAP_UP], segment_tool_calls=1)
    assert (done.status, sum(entry.kind == "opened" for entry in entries(done.id))) == ("completed", 2)
    assert (await run(tmp_path, [WRAP_UP], {"max_provider_calls": 1})).status == "completed"
