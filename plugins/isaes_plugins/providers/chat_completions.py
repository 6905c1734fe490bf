"""The Chat Completions protocol, as OpenAI, Ollama, llama.cpp and vLLM speak it."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue, NonNegativeInt

from isaes.sdk.errors import BadInput
from isaes.sdk.investigator import Conversation, Reply, TokenUsage, ToolCall, Turn
from isaes.sdk.provider import Failure, ModelSettings
from isaes.sdk.record import Json
from isaes_plugins.providers.endpoint import Endpoint, Rejection, address


@dataclass(frozen=True)
class Dialect:
    """Where servers of this protocol differ."""

    # Ollama reads no other name, and ignores the newer one without a word.
    output_cap: str = "max_tokens"
    extra: Json = field(default_factory=dict)


# OpenAI's reasoning models reject `max_tokens`, and without `store` a project setting decides what is kept.
OPENAI = Dialect("max_completion_tokens", {"store": False})
DIALECTS = {".api.openai.com": OPENAI, ".openai.azure.com": OPENAI}
"""By how the host's name ends."""

WORDING: dict[Failure, str] = {
    "provider_quota": r"insufficient_quota|credit_balance_exhausted|spend_limit_exceeded|usage_limit_exceeded",
    "provider_capacity": r"context_length_exceeded|exceed_context_size|max(imum)? (context|model) length"
    r"|prompt (is )?too long",
    "provider_refusal": r"content_filter|content_policy_violation",
}
"""Looked for before the status, because a spent quota shares 429 with throttling and an overflow is a plain 400."""

STATUSES: dict[int, Failure] = {
    401: "provider_key",
    402: "provider_quota",
    413: "provider_capacity",
    429: "provider_throttled",
    503: "provider_throttled",
    504: "uncertain_request",  # a gateway gave up; the model behind it may have finished
    529: "provider_throttled",
}
"""500 is absent: llama.cpp uses it for faults that no wait will cure."""

NOT_RUN = json.dumps({"error": "This call was not run."})


def connect(settings: ModelSettings) -> "ChatCompletions":
    host = "." + address(settings.base_url, "").host
    return ChatCompletions(settings, next((DIALECTS[end] for end in DIALECTS if host.endswith(end)), Dialect()))


class ChatCompletions:
    def __init__(self, settings: ModelSettings, dialect: Dialect) -> None:
        if not settings.model.strip():
            raise BadInput("PF_AI_MODEL is not set; name a model that can call tools.")
        self._options: Json = {"model": settings.model, dialect.output_cap: settings.max_output_tokens, **dialect.extra}
        self._endpoint = Endpoint(address(settings.base_url, "/chat/completions"), settings, _bearer, _classify)

    async def respond(self, conversation: Conversation) -> Reply:
        messages: list[JsonValue] = [
            {"role": "system", "content": conversation.instructions},
            {"role": "user", "content": conversation.briefing},
        ]
        messages += [message for turn in conversation.turns for message in _messages(turn)]
        request: Json = {**self._options, "messages": messages}
        if conversation.tools:
            request["tools"] = [{"type": "function", "function": tool.model_dump()} for tool in conversation.tools]
        return _reply(await self._endpoint.post(request, _Completion), len(conversation.turns))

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


class _Usage(BaseModel):
    prompt_tokens: NonNegativeInt | None = None
    completion_tokens: NonNegativeInt | None = None
    prompt_tokens_details: _PromptDetails | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


def _reply(completion: _Completion, turn: int) -> Reply:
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


def _ending(choice: _Choice) -> Literal["complete", "truncated", "refused"]:
    if choice.message.refusal or choice.finish_reason == "content_filter":
        return "refused"
    if choice.finish_reason in ("length", "model_length", "abort", "error"):
        return "truncated"
    return "complete"


def _usage(usage: _Usage | None) -> TokenUsage | None:
    """None where the server counted nothing, so that the call does not pass for free."""
    if usage is None or not usage.prompt_tokens or usage.completion_tokens is None:
        return None
    cached = usage.prompt_tokens_details.cached_tokens if usage.prompt_tokens_details else 0
    return TokenUsage(input=usage.prompt_tokens, output=usage.completion_tokens, cached=cached or 0)


def _messages(turn: Turn) -> Iterator[Json]:
    reply = turn.reply
    plain: Json = {"role": "assistant", "content": reply.text}
    message = dict(reply.native) if isinstance(reply.native, dict) else plain
    # Servers parse the arguments in the history, so a half-written call would fail every later request.
    calls = reply.calls if reply.ending == "complete" else ()
    if not calls:
        message.pop("tool_calls", None)
        message["content"] = message.get("content") or ""
    elif "tool_calls" not in message:
        message["tool_calls"] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in calls
        ]
    yield message
    for index, call in enumerate(calls):
        result = turn.results[index] if index < len(turn.results) else NOT_RUN
        yield {"role": "tool", "tool_call_id": call.id, "content": result}
    if turn.remark:
        yield {"role": "user", "content": turn.remark}


def _bearer(key: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {key}"} if key else {}


def _classify(rejection: Rejection) -> Failure:
    for reason, wording in WORDING.items():
        if re.search(wording, rejection.body, re.IGNORECASE):
            return reason
    return STATUSES.get(rejection.status, "provider_error")
