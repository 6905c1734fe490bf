"""Real responses, served to each adapter by a server that checks what comes back."""

import json

import pytest

from isaes.sdk.investigator import ToolSpec
from isaes.sdk.provider import ProviderError
from tests.providers.servers import Anthropic, Compatible, DeepSeek, Gemini, Responses
from tests.providers.talking import failure, talk
from tests.support.chat_server import HttpError

FOLDERS = {
    "openai-responses": Responses,
    "openai-chat": Compatible,
    "ollama": Compatible,
    "llamacpp": Compatible,
    "deepseek": DeepSeek,
    "gemini": Gemini,
    "anthropic": Anthropic,
}
ENDINGS = {"truncated": "truncated", "refusal": "refused", "safety": "refused"}
REASONS = {"auth": "provider_key", "context": "provider_capacity", "oversized": "provider_capacity"}


@pytest.mark.parametrize(("folder", "kind"), FOLDERS.items())
def test_every_recording_replays(shared, folder, kind):
    paths = sorted((shared / "recordings" / folder).glob("*.json"))
    assert paths
    for path in paths:
        exchanges, name = json.loads(path.read_text()), path.stem.split("_")
        for exchange in (each for each in exchanges if each["status"] != 200):
            # The marker stands for a million characters, and only size tells Gemini's overflow from a throttle.
            size = json.dumps(exchange["request"]).count("<MASSIVE_TEXT>") * 10**6 * (kind is Gemini)
            error = failure(kind, HttpError(exchange["status"], exchange["response"]), instructions="a" * (size + 1))
            assert error.reason == REASONS.get(name[1], "provider_error"), path
            assert exchange["response"]["error"]["message"][:60] in str(error)
        responses = [each["response"] for each in exchanges if each["status"] == 200]
        with kind([*(HttpError(200, response) for response in responses), "Done."]) as server:
            replies = talk(server.url, kind.provider, rounds=len(responses) + 1)
        for response, reply in zip(responses, replies[:-1], strict=True):
            turn, calls, total = recorded(response)
            assert (reply.ending, len(reply.calls)) == (ENDINGS.get(name[0], "complete"), calls), path
            assert reply.usage.input + reply.usage.output == total, path
            if reply.ending == "complete":
                if kind is DeepSeek:  # which demands the field even of a turn without reasoning
                    turn = [{"reasoning_content": ""} | item for item in turn]
                sent = json.dumps(server.requests[-1], sort_keys=True)
                assert all(json.dumps(item, sort_keys=True) in sent for item in turn), path


def recorded(response):
    """The items of the model's turn, how many calls they hold, and the tokens billed."""
    match response:
        case {"choices": [{"message": message}], "usage": {"total_tokens": total}}:
            return [message], len(message.get("tool_calls") or []), total
        case {"output": items, "usage": {"total_tokens": total}}:
            return items, sum(item["type"] == "function_call" for item in items), total
        case {"candidates": [{"content": content}], "usageMetadata": {"totalTokenCount": total}}:
            return content.get("parts", []), sum("functionCall" in part for part in content.get("parts", [])), total
    blocks, total = response["content"], sum(n for name, n in response["usage"].items() if name.endswith("_tokens"))
    return blocks, sum(block["type"] == "tool_use" for block in blocks), total


def test_a_template_that_drops_the_tools_is_named(shared):
    [exchange] = json.loads((shared / "recordings/llamacpp/tool_call_as_text.json").read_text())
    tools = [ToolSpec(**tool["function"]) for tool in exchange["request"]["tools"]]
    [message] = exchange["request"]["messages"]
    with Compatible([HttpError(200, exchange["response"])]) as server, pytest.raises(ProviderError, match="the tools"):
        talk(server.url, instructions=message["content"], tools=tools)
