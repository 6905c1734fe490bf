"""The Chat Completions protocol, as OpenAI, DeepSeek, Ollama, llama.cpp and vLLM speak it."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field

import httpx
from pydantic import BaseModel, ConfigDict, Field, JsonValue, NonNegativeInt

from isaes.sdk.investigator import Conversation, Reply, TokenUsage, ToolCall, Turn
from isaes.sdk.provider import ModelSettings
from isaes.sdk.record import Json
from isaes_plugins.providers import history
from isaes_plugins.providers.dropping import check_nothing_dropped
from isaes_plugins.providers.endpoint import Endpoint, address, bearer, hosted


@dataclass(frozen=True)
class Dialect:
    """Where servers of this protocol differ."""

    # Ollama and DeepSeek read no other name, and ignore the newer one without a word.
    output_cap: str = "max_tokens"
    extra: Json = field(default_factory=dict)
    no_reasoning: Json = field(default_factory=lambda: {"reasoning_effort": "none"})
    assistant_defaults: Json = field(default_factory=dict)
    """Fields without which a past assistant message is rejected."""
    may_drop: bool = True
    """Whether the server might discard what does not fit, where a hosted provider rejects it."""


# OpenAI's reasoning models reject `max_tokens`, and without `store` a project setting decides what is kept.
OPENAI = Dialect("max_completion_tokens", {"store": False}, may_drop=False)
DEEPSEEK = Dialect(
    no_reasoning={"thinking": {"type": "disabled"}}, assistant_defaults={"reasoning_content": ""}, may_drop=False
)
DIALECTS = {".api.openai.com": OPENAI, ".openai.azure.com": OPENAI, ".api.deepseek.com": DEEPSEEK}
"""By how the host's name ends."""

PATH = "/chat/completions"
UNFINISHED = ("length", "model_length", "abort", "aborted", "error", "insufficient_system_resource")


def compatible(settings: ModelSettings) -> "ChatCompletions":
    url = address(settings.base_url, PATH)
    dialect = next((DIALECTS[end] for end in DIALECTS if f".{url.host}".endswith(end)), Dialect())
    return ChatCompletions(url, settings, dialect)


def deepseek(settings: ModelSettings) -> "ChatCompletions":
    return ChatCompletions(hosted(settings, "https://api.deepseek.com", PATH), settings, DEEPSEEK)


class ChatCompletions:
    def __init__(self, url: httpx.URL, settings: ModelSettings, dialect: Dialect) -> None:
        self._endpoint = Endpoint(url, settings, bearer)
        self._dialect = dialect
        self._images = settings.image_inputs
        self._options: Json = {"model": settings.model, dialect.output_cap: settings.max_output_tokens, **dialect.extra}
        if effort := settings.reasoning_effort:
            self._options |= dialect.no_reasoning if effort == "none" else {"reasoning_effort": effort}

    async def respond(self, conversation: Conversation) -> Reply:
        messages: list[JsonValue] = [
            {"role": "system", "content": conversation.instructions},
            {"role": "user", "content": conversation.briefing},
        ]
        messages += [each for turn in conversation.turns for each in _messages(turn, self._dialect, self._images)]
        request: Json = {**self._options, "messages": messages}
        if conversation.tools:
            request["tools"] = [{"type": "function", "function": tool.model_dump()} for tool in conversation.tools]
        reply = await self._endpoint.post(request, lambda body: _reply(body, len(conversation.turns)))
        if self._dialect.may_drop:
            check_nothing_dropped(conversation, reply)
        return reply

    async def aclose(self) -> None:
        await self._endpoint.aclose()


class _Open(BaseModel):
    """Keeps the fields that we do not know, reasoning among them, so that they go back as they came."""

    model_config = ConfigDict(extra="allow")


class _Function(_Open):
    name: str
    arguments: JsonValue = None


class _Call(_Open):
    id: str | None = None
    function: _Function


class _Part(_Open):
    text: str = ""


class _Message(_Open):
    role: str = "assistant"
    content: str | list[_Part] | None = None
    refusal: str | None = None
    tool_calls: list[_Call] | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _PromptDetails(BaseModel):
    cached_tokens: NonNegativeInt | None = None
    cache_write_tokens: NonNegativeInt | None = None


class _Usage(BaseModel):
    prompt_tokens: NonNegativeInt | None = None
    completion_tokens: NonNegativeInt | None = None
    prompt_tokens_details: _PromptDetails | None = None
    prompt_cache_hit_tokens: NonNegativeInt | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


def _reply(body: str, turn: int) -> Reply:
    completion = _Completion.model_validate_json(body)
    choice = completion.choices[0]
    message = choice.message
    calls: dict[str, ToolCall] = {}
    for index, call in enumerate(message.tool_calls or ()):
        # Some local servers omit ids or repeat one, yet a result can only name its call by id.
        if not call.id or call.id in calls:
            call.id = f"isaes_{turn}_{index}"
        given = call.function.arguments or "{}"
        arguments = given if isinstance(given, str) else json.dumps(given)
        calls[call.id] = ToolCall(id=call.id, name=call.function.name, arguments=arguments)
    text = "".join(part.text for part in message.content) if isinstance(message.content, list) else message.content
    return Reply(
        text=message.refusal or text or "",
        calls=tuple(calls.values()),
        ending=_ending(choice),
        usage=_usage(completion.usage),
        native={"role": "assistant", **message.model_dump(mode="json", exclude_unset=True)},
    )


def _ending(choice: _Choice) -> history.Ending:
    if choice.message.refusal or choice.finish_reason == "content_filter":
        return "refused"
    if choice.finish_reason in UNFINISHED:
        return "truncated"
    return "complete"


def _usage(usage: _Usage | None) -> TokenUsage | None:
    """None where the server counted nothing, so that the call does not pass for free."""
    if usage is None or not usage.prompt_tokens or usage.completion_tokens is None:
        return None
    details = usage.prompt_tokens_details or _PromptDetails()
    return TokenUsage(
        input=usage.prompt_tokens,
        output=usage.completion_tokens,
        cached=details.cached_tokens or usage.prompt_cache_hit_tokens or 0,
        cache_written=details.cache_write_tokens or 0,
    )


def _messages(turn: Turn, dialect: Dialect, image_inputs: bool) -> Iterator[Json]:
    reply, answers = turn.reply, history.answers(turn, image_inputs)
    message: Json = dict(reply.native) if isinstance(reply.native, dict) else {"role": "assistant"}
    message |= {name: value for name, value in dialect.assistant_defaults.items() if message.get(name) is None}
    if not answers:
        message.pop("tool_calls", None)
        message["content"] = message.get("content") or history.words(reply)
    yield message
    # A tool message holds only text, and nothing may come between the results.
    images: list[JsonValue] = []
    for answer in answers:
        yield {"role": "tool", "tool_call_id": answer.call.id, "content": answer.text}
        if answer.images:
            images.append({"type": "text", "text": answer.caption})
            images += [{"type": "image_url", "image_url": {"url": url}} for url in answer.image_urls]
    if images:
        yield {"role": "user", "content": images}
    if remark := history.remark(turn):
        yield {"role": "user", "content": remark}
