"""`isaes mcp`, driven by the official client over standard input and output."""

import asyncio
import json
import os

import pytest
from mcp import Client, StdioServerParameters, types

from tests.support.chat_server import ChatServer
from tests.support.commands import ISAES, isaes, journal, provider_settings, query
from tests.support.lab import CLAIM, FINISH, PLAN, PRESENT, WRAP_UP
from tests.support.runs import healthy_run


@pytest.fixture(autouse=True)
def _patient_client(monkeypatch):
    """On a busy machine the client would kill the server before its partial report is written."""
    monkeypatch.setattr("mcp.client.stdio.PROCESS_TERMINATION_TIMEOUT", 60)


def connect(tmp_path, *flags, name="desk", mode="auto", **settings):
    arguments = ["mcp", str(tmp_path / "run"), "--share", "--out", str(tmp_path / "out"), "--formats=json", *flags]
    server = StdioServerParameters(command=ISAES, args=arguments, env=os.environ | settings)
    return Client(server, client_info=types.Implementation(name=name, version="1"), mode=mode)


async def call(client, name, arguments):
    return json.loads((await client.call_tool(name, arguments)).content[0].text)


def report(tmp_path):
    return json.loads((tmp_path / "out" / "report.json").read_text())


def test_it_needs_consent_to_share(tmp_path):
    refused = isaes("mcp", healthy_run(tmp_path / "run"))
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "--share" in refused.stderr


@pytest.mark.anyio
async def test_a_client_leaves_returns_and_finishes_with_no_provider_taking_over(tmp_path):
    healthy_run(tmp_path / "run")
    name = "<b>desk</b>\n" + "x" * 500
    with ChatServer([WRAP_UP]) as provider:
        settings = provider_settings(provider)
        async with connect(tmp_path, name=name, mode="legacy", **settings) as client:
            assert '"verdict":"healthy"' in client.instructions
            assert "science_generate" not in [tool.name for tool in (await client.list_tools()).tools]
            assert (await client.call_tool(*FINISH)).is_error
            assert await call(client, *PLAN) == {"id": "P1"}
            # More calls than an investigation has attempts, all at once.
            reads = [
                call(client, "science_read", {"section": "rows", "dataset": "samples.csv", "offset": n})
                for n in range(9)
            ]
            assert [page["items"][0][0] for page in await asyncio.gather(*reads)] == list(range(9))
        assert report(tmp_path)["status"] == "paused"
        assert not provider.requests

        other = isaes(
            "investigate", tmp_path / "run", "--share", "--out", tmp_path / "other", "--formats=json", **settings
        )
        assert other.returncode == 0
        async with connect(tmp_path, name=name, **settings) as client:
            assert '"your_plan":["Check the run."]' in client.instructions
            *_, finished = [await call(client, *each) for each in (CLAIM, PRESENT, FINISH)]
            assert "completed" in (await call(client, *PLAN))["error"]
        assert len(provider.requests) == 1
    assert finished["reports"] == [str(tmp_path / "out" / "report.json")]
    final = report(tmp_path)
    assert (final["status"], final["usage"]["provider_calls"], final["usage"]["tool_calls"]) == ("completed", 0, 14)
    assert final["claims"][0]["attribution"] == f"external client (b desk /b {'x' * 50})"


@pytest.mark.anyio
async def test_idle_time_is_free_and_tool_budgets_hold(tmp_path):
    healthy_run(tmp_path / "run")
    async with connect(tmp_path, "--budget", "max_tool_calls=2") as client:
        await call(client, *PLAN)
        [(before,)] = query("SELECT max(active_seconds) FROM journal")
        await asyncio.sleep(1.5)
        [(after,)] = query("SELECT max(active_seconds) FROM journal")
        assert (after, query("SELECT status FROM investigations")) == (before, [("queued",)])
        entries = len(journal())
        await call(client, *CLAIM)
        [(resumed,)] = query(f"SELECT active_seconds FROM journal WHERE sequence = {entries + 1}")
        assert resumed - before < 1.5
        stopped = await call(client, *PRESENT)
    assert stopped["investigation"] == report(tmp_path)["status"] == "budget_exhausted"
