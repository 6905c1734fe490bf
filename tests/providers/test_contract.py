"""What every adapter promises."""

import json
import logging
import os
import socket
import time
import traceback
from base64 import b64encode
from pathlib import Path

import pytest

from isaes.sdk.errors import BadInput
from isaes.sdk.provider import ModelSettings, ProviderError
from tests.providers.servers import SERVERS, Anthropic, Compatible, Cut, DeepSeek, Gemini, Responses
from tests.providers.talking import KEY, PROVIDERS, failure, talk
from tests.support.chat_server import HangUp, HttpError
from tests.support.lab import CLAIM, FINISH, PLAN, PRESENT, open_lab
from tests.support.runs import healthy_run

each_provider = pytest.mark.parametrize("kind", SERVERS)
TWO_CALLS = [("add", {"x": 1}), ("add", {"x": "Δt"})]
PNG = b"\x89PNG\r\n\x1a\n"


def everything_kept():
    return b"".join(path.read_bytes() for path in Path(os.environ["PF_ISAES_HOME"]).rglob("*") if path.is_file())


@each_provider
@pytest.mark.anyio
async def test_an_investigation_completes_across_segments_and_keeps_no_key(kind, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    mean = ("science_analyze", {"method": "stationary", "dataset": "samples.csv", "parameters": {"column": "pressure"}})
    script = [[PLAN, mean, ("unknown", {"key": KEY})], Cut([FINISH]), f"I hold {KEY}.", [CLAIM], [PRESENT], [FINISH]]
    with kind(script) as server:
        model = {"PF_AI_PROVIDER": kind.provider, "PF_AI_MODEL": "m", "PF_AI_BASE_URL": server.url}
        async with open_lab(**model, PF_AI_API_KEY=KEY, segment_rounds=4) as lab:
            done = await lab.investigate(healthy_run(tmp_path / "run"), share_with_provider=True)
            report = await lab.report(done)
    assert (server.violations, report["status"], len(server.requests)) == ([], "completed", 6)
    assert report["claims"][0]["attribution"] == f"{kind.provider}/m"
    assert [len(request[kind.history]) == kind.opening for request in server.requests].count(True) == 2
    kept = everything_kept()
    assert b"[key]" in kept
    assert KEY.encode() not in kept + caplog.text.encode()


@each_provider
def test_parallel_cut_empty_and_prose_turns_all_lead_on(kind):
    with kind([TWO_CALLS, Cut(TWO_CALLS), "", "Hm.", TWO_CALLS, "Done."]) as server:
        replies = talk(server.url, kind.provider, rounds=6)
    assert [(call.name, json.loads(call.arguments)) for call in replies[0].calls] == TWO_CALLS
    assert [reply.ending for reply in replies[:3]] == ["complete", "truncated", "complete"]
    assert (replies[3].text, replies[3].usage.output, replies[3].usage.cached) == ("Hm.", 9, 20)
    assert "cut off" in json.dumps(server.requests[2][kind.history][-1])
    assert KEY in server.headers[0][kind.key_header]


@pytest.mark.parametrize(
    ("kind", "form"),
    [
        (Responses, '{"type": "input_image", "image_url": "data:image/png;base64,%s"}'),
        (Compatible, '{"type": "image_url", "image_url": {"url": "data:image/png;base64,%s"}}'),
        (DeepSeek, '{"type": "image_url", "image_url": {"url": "data:image/png;base64,%s"}}'),
        (Gemini, '"parts": [{"inlineData": {"mimeType": "image/png", "data": "%s"}}]}}'),
        (Anthropic, '{"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "%s"}}'),
    ],
)
@pytest.mark.parametrize("enabled", [True, False])
def test_images_are_sent_only_when_enabled(kind, form, enabled):
    with kind([TWO_CALLS, "Seen."]) as server:
        talk(server.url, kind.provider, rounds=2, images={0: [PNG]}, image_inputs=enabled)
    sent, image = json.dumps(server.requests[1]), b64encode(PNG).decode()
    assert sent.count(image) == sent.count(form % image) == enabled


def test_an_older_gemini_gets_images_after_the_results():
    with Gemini([TWO_CALLS, "Seen."]) as server:
        server.path = "/v1/models/gemini-2.5-pro:generateContent"
        talk(server.url, "gemini", rounds=2, images={1: [PNG]}, image_inputs=True, model="models/gemini-2.5-pro")
    assert "inlineData" in server.requests[1]["contents"][-1]["parts"][1]


@pytest.mark.parametrize(
    ("kind", "effort", "field"),
    [
        (Responses, "high", '"reasoning": {"effort": "high"}'),
        (Compatible, "none", '"reasoning_effort": "none"'),
        (DeepSeek, "none", '"thinking": {"type": "disabled"}'),
        (Gemini, "low", '"thinkingConfig": {"thinkingLevel": "LOW"}'),
        (Anthropic, "max", '"output_config": {"effort": "max"}'),
    ],
)
def test_reasoning_effort_is_sent_only_when_set(kind, effort, field):
    with kind(["One.", "Two."]) as server:
        talk(server.url, kind.provider, reasoning_effort=effort)
        talk(server.url, kind.provider)
    assert [field in json.dumps(request) for request in server.requests] == [True, False]


@each_provider
def test_a_key_is_in_no_error(kind):
    error = failure(kind, HttpError(401, {"error": {"message": f"{KEY} is wrong."}}))
    assert error.reason == "provider_key"
    assert KEY not in "".join(traceback.format_exception(error))
    for key in (f"{KEY}\n", f"{KEY}\u200b", f"“{KEY}”", f"{KEY}\r\nX: y"):
        with pytest.raises(BadInput, match="PF_AI_API_KEY") as raised:
            PROVIDERS[kind.provider].connect(ModelSettings(model="m", base_url="http://localhost", api_key=key))
        assert KEY not in str(raised.value)


@pytest.mark.parametrize("provider", ["openai", "deepseek", "gemini", "anthropic"])
def test_a_hosted_provider_needs_a_key(provider):
    with pytest.raises(BadInput, match="PF_AI_API_KEY is not set"):
        PROVIDERS[provider].connect(ModelSettings(model="m"))


@each_provider
def test_a_request_that_left_is_uncertain_and_one_that_did_not_is_not(kind):
    assert failure(kind, HangUp()).reason == "uncertain_request"
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(ProviderError) as raised:
            talk(f"http://127.0.0.1:{deaf.getsockname()[1]}/v1", kind.provider)
    assert raised.value.reason == "provider_unreachable"


def test_a_time_out_is_uncertain_only_once_connected():
    assert failure(Responses, lambda _: time.sleep(1.5) or HangUp(), timeout_seconds=1).reason == "uncertain_request"
    with socket.create_server(("127.0.0.1", 0)) as mute, pytest.raises(ProviderError) as raised:
        talk(f"https://127.0.0.1:{mute.getsockname()[1]}/v1", timeout_seconds=0.9)
    assert raised.value.reason == "provider_unreachable"


@each_provider
@pytest.mark.parametrize("body", ["<html>Welcome</html>", {}, [], b"\xff"])
def test_what_is_no_reply_is_an_error(kind, body):
    assert failure(kind, HttpError(200, body)).reason == "provider_error"


def quota(quota_id):
    return [{"violations": [{"quotaId": quota_id, "quotaValue": "250000"}]}, {"retryDelay": "48s"}]


@pytest.mark.parametrize(
    ("kind", "status", "error", "reason", "delay"),
    [
        (Responses, 429, {"type": "insufficient_quota"}, "provider_quota", None),
        (Responses, 200, {"code": "rate_limit_exceeded"}, "provider_throttled", None),
        (DeepSeek, 402, {}, "provider_quota", None),
        (Anthropic, 529, {"type": "overloaded_error"}, "provider_throttled", None),
        (Anthropic, 429, {"details": {"error_code": "enforced_spend_limit_reached"}}, "provider_quota", None),
        (Anthropic, 400, {"message": "You have reached your specified API usage limits."}, "provider_quota", None),
        (Gemini, 429, {"details": quota("InputTokensPerMinute")}, "provider_throttled", 48),
        (Gemini, 429, {"details": quota("RequestsPerDay")}, "provider_quota", None),
        (Gemini, 429, {"details": quota("RequestsPerMinute"), "message": "limit: 0,"}, "provider_quota", None),
        (Gemini, 429, {}, "provider_quota", None),
        (Gemini, 400, {"message": "The input token count (2000000) exceeds the maximum"}, "provider_capacity", None),
    ],
)
def test_errors_are_told_apart(kind, status, error, reason, delay):
    raised = failure(kind, HttpError(status, {"error": {"message": "No."} | error}))
    assert (raised.reason, raised.retry_after_seconds) == (reason, delay)


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        (Responses, {"status": "incomplete", "incomplete_details": {"reason": "content_filter"}, "output": []}),
        (Anthropic, {"content": [], "stop_reason": "refusal"}),
        (Gemini, {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}),
    ],
)
def test_a_refusal_is_recognised_and_can_be_retried(kind, body):
    with kind([HttpError(200, body), "Done."]) as server:
        assert [reply.ending for reply in talk(server.url, kind.provider, rounds=2)] == ["refused", "complete"]
