import asyncio
import json
import socket
import subprocess
import sys
import time
import traceback

import pytest

from isaes.sdk.errors import BadInput
from isaes.sdk.investigator import Conversation, Reply, TokenUsage, ToolSpec, Turn
from isaes.sdk.provider import ModelSettings, ProviderError
from isaes_plugins.providers import isaes_providers
from tests.support.chat_server import ChatServer, HangUp, HttpError

KEY = "sk-test/0123456789abcdef"
TOOLS = [ToolSpec(name="add", description="Adds.", parameters={"type": "object", "properties": {}})]
[PROVIDER] = [each for each in isaes_providers() if each.name == "openai-compatible"]


def talk(url, rounds=1, **settings):
    """Answers each call with its own id, and stores each reply as the journal would."""

    async def run():
        model = PROVIDER.connect(ModelSettings(**{"model": "m", "base_url": url, "api_key": KEY, **settings}))
        turns = []
        try:
            for _ in range(rounds):
                reply = await model.respond(Conversation("Investigate.", "{}", TOOLS, turns))
                calls = reply.calls if reply.ending == "complete" else ()
                results = [json.dumps({"id": call.id}) for call in calls]
                turns.append(Turn(Reply.model_validate_json(reply.canonical()), results, None if calls else "Go on."))
        finally:
            await model.aclose()
        return [turn.reply for turn in turns]

    return asyncio.run(run())


def failure(item, **settings):
    with ChatServer([item, "unused"]) as server, pytest.raises(ProviderError) as raised:
        talk(server.url, **settings)
    assert len(server.requests) == 1
    return raised.value


def completion(message, finish="stop", **rest):
    return HttpError(200, {"choices": [{"message": {"role": "assistant", **message}, "finish_reason": finish}], **rest})


def test_parallel_calls_are_answered_in_order_and_each_request_extends_the_last():
    with ChatServer([[("add", {"x": 1}), ("add", "{broken")], "Thinking aloud.", "Done."]) as server:
        first, second, _ = talk(server.url + "/", rounds=3)
    assert [call.arguments for call in first.calls] == ['{"x": 1}', "{broken"]
    assert second.text == "Thinking aloud."
    one, two, three = (request["messages"] for request in server.requests)
    assert (two[: len(one)], three[: len(two)]) == (one, two)
    assert [message["role"] for message in three[2:]] == ["assistant", "tool", "tool", "assistant", "user"]
    assert server.requests[0]["max_tokens"] == 8192
    assert server.headers[0]["Authorization"] == f"Bearer {KEY}"


def test_reasoning_goes_back_verbatim_and_usage_is_read():
    call = {"id": "a", "type": "function", "function": {"name": "add", "arguments": "{}"}, "extra": {"sign": "x"}}
    message = {"role": "assistant", "content": None, "reasoning_content": "Hm… Δt", "tool_calls": [call]}
    usage = {"prompt_tokens": 90, "completion_tokens": 7, "prompt_tokens_details": {"cached_tokens": 64}}
    with ChatServer([completion(message, usage=usage), completion({"content": "Done."})]) as server:
        first, second = talk(server.url, rounds=2, api_key=None)
    assert server.requests[1]["messages"][2] == message
    assert (first.usage, second.usage) == (TokenUsage(input=90, output=7, cached=64), None)
    assert "Authorization" not in server.headers[0]


@pytest.mark.parametrize(
    ("message", "finish", "ending"),
    [
        ({"tool_calls": [{"id": "a", "function": {"name": "add", "arguments": '{"x'}}]}, "length", "truncated"),
        ({"content": None, "refusal": "No."}, "stop", "refused"),
        ({"content": None}, "content_filter", "refused"),
        ({"content": None, "tool_calls": []}, "stop", "complete"),
    ],
)
def test_the_conversation_goes_on_after_a_reply_with_nothing_to_run(message, finish, ending):
    with ChatServer([completion(message, finish), "Done."]) as server:
        assert talk(server.url, rounds=2)[0].ending == ending
    assert "tool_calls" not in server.requests[1]["messages"][2]


def test_calls_without_ids_or_with_object_arguments_can_be_answered():
    calls = [{"function": {"name": "add", "arguments": {"x": 1}}}, {"id": "", "function": {"name": "add"}}]
    with ChatServer([completion({"tool_calls": calls}), "Done."]) as server:
        assert [call.arguments for call in talk(server.url, rounds=2)[0].calls] == ['{"x": 1}', "{}"]


@pytest.mark.parametrize(
    ("status", "body", "reason"),
    [
        (429, {"error": {"code": "rate_limit_exceeded", "message": "Slow down."}}, "provider_throttled"),
        (503, "<html>Busy</html>", "provider_throttled"),
        (429, {"error": {"type": "insufficient_quota", "message": "Pay."}}, "provider_quota"),
        (402, "", "provider_quota"),
        (400, {"object": "error", "message": "This model's maximum context length is 4096."}, "provider_capacity"),
        (200, {"error": {"code": "context_length_exceeded", "message": "Too long."}}, "provider_capacity"),
        (400, {"error": {"code": "content_filter", "message": "Filtered."}}, "provider_refusal"),
        (401, {"error": "Unauthorized"}, "provider_key"),
        (500, b"\xff\xfe", "provider_error"),
        (200, "<html>Welcome</html>", "provider_error"),
        (200, {"choices": []}, "provider_error"),
    ],
)
def test_errors_are_told_apart(status, body, reason):
    assert failure(HttpError(status, body)).reason == reason


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": "7"}, 7),
        ({"Retry-After": "7", "retry-after-ms": "250"}, 0.25),
        ({"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"}, 0),
        ({"Retry-After": "soon"}, None),
        ({"Retry-After": "inf"}, None),
    ],
)
def test_a_throttle_carries_its_delay(headers, seconds):
    assert failure(HttpError(429, "", headers)).retry_after_seconds == seconds


@pytest.mark.parametrize("echo", [KEY, KEY.replace("/", "\\/"), "sk-test*********cdef", "x" * 390 + KEY])
def test_an_echoed_key_is_struck_out(echo):
    error = failure(HttpError(401, '{"error": {"message": "Bad: ' + echo + '"}}'))
    assert "[key]" in str(error)
    assert "sk-t" not in "".join(traceback.format_exception(error))


def test_a_key_in_a_reply_is_struck_out():
    with ChatServer([f"Your key is {KEY}."]) as server:
        assert KEY.encode() not in talk(server.url)[0].canonical()


def test_a_redirect_is_not_followed():
    with ChatServer(["Hello."]) as elsewhere:
        error = failure(HttpError(307, "", {"Location": elsewhere.url + "/chat/completions"}))
    assert "redirect" in str(error)
    assert elsewhere.requests == []


def test_a_local_model_is_not_reached_through_a_proxy(monkeypatch):
    with ChatServer([]) as proxy, ChatServer(["Hello."]) as server:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        assert talk(server.url)[0].text == "Hello."


def test_a_request_that_left_is_uncertain_and_one_that_did_not_is_not():
    assert failure(HangUp()).reason == "uncertain_request"
    assert failure(lambda _: time.sleep(1.2) or HangUp(), timeout_seconds=0.6).reason == "uncertain_request"
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(ProviderError) as raised:
            talk(f"http://127.0.0.1:{deaf.getsockname()[1]}/v1")
    assert raised.value.reason == "provider_unreachable"


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"base_url": None}, "PF_AI_BASE_URL"),
        ({"base_url": "localhost:11434"}, "PF_AI_BASE_URL"),
        ({"base_url": "http://me:secret@localhost/v1"}, "PF_AI_API_KEY"),
        ({"model": " "}, "PF_AI_MODEL"),
        ({"api_key": "secret\nkey"}, "PF_AI_API_KEY"),
    ],
)
def test_a_bad_setting_is_named(settings, named):
    with pytest.raises(BadInput, match=named) as raised:
        PROVIDER.connect(ModelSettings(**{"model": "m", "base_url": "http://localhost/v1", **settings}))
    assert "secret" not in str(raised.value)


def test_listing_providers_does_not_load_httpx():
    code = "import sys, isaes_plugins.providers as p; p.isaes_providers(); sys.exit('httpx' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("folder", ["openai-chat", "ollama", "llamacpp"])
def test_recordings_replay(shared, folder):
    paths = sorted((shared / "recordings" / folder).glob("*.json"))
    assert paths
    for path in paths:
        exchanges = json.loads(path.read_text())
        script = [HttpError(exchange["status"], exchange["response"]) for exchange in exchanges]
        if path.stem.startswith("error"):
            error = failure(script[0])
            assert error.reason == ("provider_capacity" if "context" in path.stem else "provider_error"), path
            assert exchanges[0]["response"]["error"]["message"] in str(error)
            continue
        with ChatServer([*script, "Done."]) as server:
            replies = talk(server.url, rounds=len(script) + 1)
        echoed = [message for message in server.requests[-1]["messages"] if message["role"] == "assistant"]
        ending = {"truncated": "truncated", "refusal": "refused"}.get(path.stem.split("_")[0], "complete")
        for exchange, reply, echo in zip(exchanges, replies[:-1], echoed, strict=True):
            message, usage = exchange["response"]["choices"][0]["message"], exchange["response"]["usage"]
            assert (reply.ending, reply.native) == (ending, message), path
            assert [call.id for call in reply.calls] == [call["id"] for call in message.get("tool_calls", [])]
            assert reply.usage.input + reply.usage.output == usage["total_tokens"]
            assert echo == message or ending != "complete"
