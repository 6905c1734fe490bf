import json
import subprocess
import sys
import traceback

import pytest

from isaes.sdk.errors import BadInput
from isaes.sdk.investigator import TokenUsage, ToolSpec
from isaes.sdk.provider import ModelSettings, ProviderError
from tests.providers import talking
from tests.providers.talking import KEY, PROVIDERS, talk
from tests.support.chat_server import ChatServer, HttpError

PROVIDER = PROVIDERS["openai-compatible"]


def failure(item, **settings):
    return talking.failure(ChatServer, item, **settings)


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


@pytest.mark.parametrize(
    "echo",
    [
        KEY,
        KEY.replace("/", "\\/"),
        KEY.replace("/", "%2F"),
        "sk-test*********cdef",
        "****cdef",
        "\\u0073" + KEY[1:],
        "x" * 390 + KEY,
    ],
)
def test_an_echoed_key_is_struck_out(echo):
    error = failure(HttpError(401, '{"error": {"message": "Bad: ' + echo + '"}}'))
    assert "[key]" in str(error)
    assert "sk-t" not in "".join(traceback.format_exception(error))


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


PROSE = "The energy of the system drifts slowly upward over time, which suggests that the step is too long. "
NUMBERS = json.dumps({"values": [round(n**0.5, 5) for n in range(300)]})
MANY_TOOLS = [ToolSpec(name=f"t{n}", description=PROSE * 3, parameters={"type": "object"}) for n in range(15)]


def counting(count, item=(("t0", {}),)):
    """A server whose `count(messages, tools)` gives the prompt tokens that it reports."""

    def answer(request):
        body = ChatServer.reply(None, item, request, len(request["messages"]))
        body["usage"]["prompt_tokens"] = count(request["messages"], request["tools"])
        return HttpError(200, body)

    return ChatServer([answer] * 8)


def tokens(*parts, characters=4):
    return int(len(json.dumps(parts)) / characters)


def converse(server, result=NUMBERS):
    return talk(server.url, rounds=8, instructions=PROSE * 50, tools=MANY_TOOLS, result=result)


def test_a_server_that_drops_the_tools_is_named():
    with (
        counting(lambda messages, _: tokens(messages, characters=4.5), "I have no tools.") as server,
        pytest.raises(ProviderError, match="silently drops the tools"),
    ):
        converse(server)
    assert len(server.requests) == 1


@pytest.mark.parametrize("characters", [2.5, 4])
def test_a_server_that_drops_old_messages_is_named(characters):
    def within_context(messages, tools):
        while (count := tokens(messages, tools, characters=characters)) > 16_384 / characters:
            messages = messages[:1] + messages[2:]
        return count

    with counting(within_context) as server, pytest.raises(ProviderError, match="drops old messages") as raised:
        converse(server)
    assert raised.value.reason == "provider_capacity"


@pytest.mark.parametrize("result", [NUMBERS * 3, json.dumps({"text": PROSE * 40}), json.dumps({"s": "=" * 9000}), "{}"])
@pytest.mark.parametrize(
    "count",
    [
        tokens,
        lambda *parts: tokens(*parts, characters=2),
        lambda *parts: tokens(*parts, characters=4.5),
        lambda messages, tools: tokens(messages[-2:]) if len(messages) > 2 else tokens(messages, tools),
        lambda *_: 10,
        lambda *_: 0,
    ],
    ids=["estimate", "fine", "coarse", "uncached-only", "placeholder", "none"],
)
def test_an_honest_server_raises_no_alarm(count, result):
    with counting(count) as server:
        assert len(converse(server, result)) == 8
