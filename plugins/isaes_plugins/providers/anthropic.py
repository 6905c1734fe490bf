"""Anthropic's Messages protocol."""

import json
from collections.abc import Iterator

from pydantic import BaseModel, JsonValue, NonNegativeInt

from isaes.sdk.investigator import Conversation, Reply, TokenUsage, ToolCall, Turn
from isaes.sdk.provider import ModelSettings
from isaes.sdk.record import Json
from isaes_plugins.providers import history
from isaes_plugins.providers.endpoint import Endpoint, hosted

# The version of the recorded traffic on which this adapter is tested.
VERSION = "2023-06-01"
ENDINGS: dict[str | None, history.Ending] = {
    "end_turn": "complete",
    "tool_use": "complete",
    "stop_sequence": "complete",
    "pause_turn": "complete",
    "refusal": "refused",
}
"""After any other stop, a call may be half-written."""


class Anthropic:
    def __init__(self, settings: ModelSettings) -> None:
        url = hosted(settings, "https://api.anthropic.com/v1", "/messages")
        self._endpoint = Endpoint(url, settings, lambda key: {"x-api-key": key, "anthropic-version": VERSION})
        self._images = settings.image_inputs
        self._options: Json = {
            "model": settings.model,
            "max_tokens": settings.max_output_tokens,
            # At the top level the mark follows the conversation's end, and no earlier message has to be edited.
            "cache_control": {"type": "ephemeral"},
        }
        if settings.reasoning_effort == "none":
            self._options["thinking"] = {"type": "disabled"}
        elif settings.reasoning_effort:
            self._options["output_config"] = {"effort": settings.reasoning_effort}

    async def respond(self, conversation: Conversation) -> Reply:
        messages: list[JsonValue] = [{"role": "user", "content": [_text(conversation.briefing)]}]
        messages += [message for turn in conversation.turns for message in _messages(turn, self._images)]
        # A second mark lets later segments and other investigations reuse the tools and instructions.
        system: Json = {**_text(conversation.instructions), "cache_control": {"type": "ephemeral"}}
        request: Json = {**self._options, "system": [system], "messages": messages}
        if conversation.tools:
            request["tools"] = [
                {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
                for tool in conversation.tools
            ]
        return await self._endpoint.post(request, _reply)

    async def aclose(self) -> None:
        await self._endpoint.aclose()


class _Call(BaseModel):
    id: str
    name: str
    input: JsonValue = {}


class _Usage(BaseModel):
    input_tokens: NonNegativeInt | None = None
    output_tokens: NonNegativeInt | None = None
    cache_read_input_tokens: NonNegativeInt | None = None
    cache_creation_input_tokens: NonNegativeInt | None = None


class _Message(BaseModel):
    content: list[Json]
    stop_reason: str | None
    usage: _Usage | None = None


def _reply(body: str) -> Reply:
    message = _Message.model_validate_json(body)
    calls = [_Call.model_validate(block) for block in message.content if block.get("type") == "tool_use"]
    return Reply(
        text="".join(text for block in message.content if isinstance(text := block.get("text"), str)),
        calls=tuple(ToolCall(id=call.id, name=call.name, arguments=json.dumps(call.input)) for call in calls),
        ending=ENDINGS.get(message.stop_reason, "truncated"),
        usage=_usage(message.usage or _Usage()),
        native=list(message.content),
    )


def _usage(usage: _Usage) -> TokenUsage | None:
    cached, written = usage.cache_read_input_tokens or 0, usage.cache_creation_input_tokens or 0
    total = (usage.input_tokens or 0) + cached + written
    if not total or usage.output_tokens is None:
        return None
    return TokenUsage(input=total, output=usage.output_tokens, cached=cached, cache_written=written)


def _messages(turn: Turn, image_inputs: bool) -> Iterator[Json]:
    # The API can return a blank text block, yet rejects one.
    said: list[JsonValue] = [block for block in history.verbatim(turn.reply) if str(block.get("text", "-")).strip()]
    if not said or not (turn.reply.calls or turn.reply.text.strip()):
        said.append(_text(history.words(turn.reply)))
    yield {"role": "assistant", "content": said}
    blocks: list[JsonValue] = [_result(answer) for answer in history.answers(turn, image_inputs)]
    if remark := history.remark(turn):
        blocks.append(_text(remark))
    yield {"role": "user", "content": blocks}


def _result(answer: history.Answer) -> Json:
    content: list[JsonValue] = [_text(answer.text)]
    for image in answer.images:
        content.append({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": image}})
    # A result marked as an error may hold only text.
    refused = answer.refused and not answer.images
    return {"type": "tool_result", "tool_use_id": answer.call.id, "content": content, "is_error": refused}


def _text(text: str) -> Json:
    return {"type": "text", "text": text}
