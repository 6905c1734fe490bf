"""`isaes discuss` and the REST routes, with a provider that enforces its wire protocol."""

import json
import threading

from tests.support.chat_server import ChatServer, HttpError
from tests.support.commands import isaes, launch, provider_settings
from tests.support.runs import drifting_run
from tests.support.server import ok, serve

SESSIONS = "/api/assistant/sessions"
READ = [("report_read", {"section": "datasets"})]
PROPOSE = [("propose_interpretation", {"commentary": "It drifts.", "evidence": ["energy.csv"]})]


def test_a_killed_command_leaves_no_answer_and_resumes_only_when_asked(tmp_path):
    run, asked, killed = drifting_run(tmp_path / "run"), threading.Event(), threading.Event()

    def hang(_):
        asked.set()
        killed.wait(30)
        return "Lost."

    refused = isaes("discuss", run, "Why?")
    assert refused.returncode == 2
    assert "PF_ISAES_AI_ENABLED=1" in refused.stderr
    with ChatServer([READ, hang, PROPOSE, "It drifts.\x1b[2J"]) as provider:
        settings = provider_settings(provider) | {"PF_ISAES_AI_ENABLED": "1"}
        with launch("discuss", run, "Why?", **settings) as process:
            assert asked.wait(30)
            process.kill()
        killed.set()
        (listed,) = json.loads(isaes("discuss", "--json").stdout)
        lost = isaes("discuss", listed["id"], "--resume", **settings)
        assert lost.returncode == 21
        assert "No answer" in lost.stdout
        assert "may have been billed" in lost.stdout
        done = isaes("discuss", listed["id"], "--resume", **settings)
        assert done.returncode == 0
        assert "\x1b" not in done.stdout
        assert not provider.violations
        assert all(words in done.stdout for words in ("It drifts.", "unassessed", "awaits your review"))
    records = json.loads(isaes("discuss", listed["id"], "--invocations", "--json").stdout)["invocations"]
    assert [each["outcome"] for each in records] == ["called_tools", "uncertain", "called_tools", "answered"]


def test_a_server_holds_the_conversation(tmp_path):
    run = drifting_run(tmp_path / "run")
    with (
        ChatServer([READ, "First.", HttpError(500), "Second."]) as provider,
        serve(tmp_path / "served", PF_ISAES_AI_ENABLED="1", **provider_settings(provider)) as server,
        server.client() as client,
    ):
        remote = {"PF_ISAES_SERVER": server.url, "PF_ISAES_TOKEN": server.token}
        discussion = json.loads(isaes("discuss", run, "Why?", "--json", **remote).stdout)
        session = f"{SESSIONS}/{discussion['id']}"
        assert discussion["exchanges"][0]["answer"] == "First."
        assert client.post(f"{session}/message", json={"text": "So?", "provider": "mine"}).status_code == 400
        assert ok(client.post(f"{session}/message", json={"text": "So?"}))["exchanges"][1]["outcome"] == "unanswered"
        assert ok(client.post(f"{session}/resume", json={}))["exchanges"][1]["answer"] == "Second."
        assert provider.requests[-1]["messages"][-1] == {"role": "user", "content": "So?"}
        assert not provider.violations
        assert ok(client.post(f"{session}/reporting-pause", json={}))["status"] == "idle"
        assert len(ok(client.get(f"{session}/reporting-invocations"))["invocations"]) == 4
        assert isaes("discuss", discussion["id"], "--delete", **remote).returncode == 0
        assert client.get(session).status_code == 404
        assert ok(client.get(SESSIONS))["sessions"] == []
