"""OpenAI's Responses protocol, with nothing stored at the provider."""

from collections.abc import Iterator
from typing import Literal

from pydantic import BaseModel, JsonValue, NonNegativeInt

from isaes.sdk.investigator import Conversation, Reply, TokenUsage, ToolCall, Turn
from isaes.sdk.provider import ModelSettings
from isaes.sdk.record import Json, sha256
from isaes_plugins.providers import history
from isaes_plugins.providers.endpoint import Endpoint, bearer, hosted


class Responses:
    def __init__(self, settings: ModelSettings) -> None:
        self._endpoint = Endpoint(hosted(settings, "https://api.openai.com/v1", "/responses"), settings, bearer)
        self._images = settings.image_inputs
        self._options: Json = {
            "model": settings.model,
            "max_output_tokens": settings.max_output_tokens,
            "store": False,
            "include": ["reasoning.encrypted_content"],
        }
        if settings.reasoning_effort:
            self._options["reasoning"] = {"effort": settings.reasoning_effort}

    async def respond(self, conversation: Conversation) -> Reply:
        items: list[JsonValue] = [{"role": "user", "content": conversation.briefing}]
        items += [item for turn in conversation.turns for item in _items(turn, self._images)]
        request: Json = {
            **self._options,
            # Routes the requests of one conversation to the same cache.
            "prompt_cache_key": sha256(conversation.briefing.encode())[:32],
            "instructions": conversation.instructions,
            "input": items,
        }
        if conversation.tools:
            # Unless told otherwise, OpenAI makes every optional parameter mandatory.
            request["tools"] = [
                {"type": "function", **tool.model_dump(), "strict": False} for tool in conversation.tools
            ]
        return await self._endpoint.post(request, _reply)

    async def aclose(self) -> None:
        await self._endpoint.aclose()


class _Call(BaseModel):
    call_id: str
    name: str
    arguments: str = ""


class _Part(BaseModel):
    text: str = ""
    refusal: str | None = None


class _Message(BaseModel):
    content: list[_Part] = []


class _InputDetails(BaseModel):
    cached_tokens: NonNegativeInt | None = None
    cache_write_tokens: NonNegativeInt | None = None


class _Usage(BaseModel):
    input_tokens: NonNegativeInt | None = None
    output_tokens: NonNegativeInt | None = None
    input_tokens_details: _InputDetails | None = None


class _Response(BaseModel):
    status: Literal["completed", "incomplete"]
    output: list[Json]
    incomplete_details: Json | None = None
    usage: _Usage | None = None


def _reply(body: str) -> Reply:
    response = _Response.model_validate_json(body)
    calls = [_Call.model_validate(item) for item in response.output if item.get("type") == "function_call"]
    messages = [_Message.model_validate(item) for item in response.output if item.get("type") == "message"]
    parts = [part for message in messages for part in message.content]
    ending: history.Ending = "complete" if response.status == "completed" else "truncated"
    if any(part.refusal for part in parts) or (response.incomplete_details or {}).get("reason") == "content_filter":
        ending = "refused"
    return Reply(
        text="\n".join(part.refusal or part.text for part in parts),
        calls=tuple(ToolCall(id=call.call_id, name=call.name, arguments=call.arguments or "{}") for call in calls),
        ending=ending,
        usage=_usage(response.usage),
        native=list(response.output),
    )


def _usage(usage: _Usage | None) -> TokenUsage | None:
    if usage is None or not usage.input_tokens or usage.output_tokens is None:
        return None
    details = usage.input_tokens_details or _InputDetails()
    return TokenUsage(
        input=usage.input_tokens,
        output=usage.output_tokens,
        cached=details.cached_tokens or 0,
        cache_written=details.cache_write_tokens or 0,
    )


def _items(turn: Turn, image_inputs: bool) -> Iterator[Json]:
    said = history.verbatim(turn.reply)
    while said and said[-1].get("type") == "reasoning":  # rejected without the item that it led to
        said.pop()
    yield from said or [{"role": "assistant", "content": history.words(turn.reply)}]
    for answer in history.answers(turn, image_inputs):
        images: list[JsonValue] = [{"type": "input_image", "image_url": url} for url in answer.image_urls]
        output: JsonValue = [{"type": "input_text", "text": answer.text}, *images] if images else answer.text
        yield {"type": "function_call_output", "call_id": answer.call.id, "output": output}
    if remark := history.remark(turn):
        yield {"role": "user", "content": remark}
