"""Gemini's generateContent protocol."""

import json
import re
from collections.abc import Iterator

from pydantic import BaseModel, ConfigDict, JsonValue, NonNegativeInt, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from isaes.sdk.errors import BadInput
from isaes.sdk.investigator import Conversation, Reply, TokenUsage, ToolCall, Turn
from isaes.sdk.provider import ModelSettings
from isaes.sdk.record import Json
from isaes_plugins.providers import history
from isaes_plugins.providers.endpoint import Endpoint, hosted
from isaes_plugins.providers.rejections import Diagnosis, Rejection, diagnose

REFUSALS = r"SAFETY|RECITATION|LANGUAGE|BLOCKLIST|PROHIBITED_CONTENT|SPII"
OUR_ID = "isaes_"
"""Begins the id that we give to a call without one. Gemini is never shown it as an id."""
BYTES_PER_TOKEN = 4


class Gemini:
    def __init__(self, settings: ModelSettings) -> None:
        model = settings.model.strip().removeprefix("models/")
        if not re.fullmatch(r"[\w.-]+", model, re.ASCII):  # it becomes part of the address
            raise BadInput("PF_AI_MODEL is not the name of a Gemini model, such as gemini-3.5-flash.")
        url = hosted(settings, "https://generativelanguage.googleapis.com/v1beta", f"/models/{model}:generateContent")
        self._endpoint = Endpoint(url, settings, lambda key: {"x-goog-api-key": key}, _diagnose)
        self._images = settings.image_inputs
        self._images_in_results = not re.match(r"gemini-[12]\b", model)
        self._generation: Json = {"maxOutputTokens": settings.max_output_tokens}
        if settings.reasoning_effort == "none":
            self._generation["thinkingConfig"] = {"thinkingBudget": 0}
        elif settings.reasoning_effort:
            self._generation["thinkingConfig"] = {"thinkingLevel": settings.reasoning_effort.upper()}

    async def respond(self, conversation: Conversation) -> Reply:
        contents: list[JsonValue] = [{"role": "user", "parts": [{"text": conversation.briefing}]}]
        contents += [content for turn in conversation.turns for content in self._contents(turn)]
        request: Json = {
            "store": False,
            "generationConfig": self._generation,
            "systemInstruction": {"parts": [{"text": conversation.instructions}]},
            "contents": contents,
        }
        declarations: list[JsonValue] = [
            {"name": tool.name, "description": tool.description, "parametersJsonSchema": _schema(tool.parameters)}
            for tool in conversation.tools
        ]
        if declarations:
            request["tools"] = [{"functionDeclarations": declarations}]
        return await self._endpoint.post(request, lambda body: _reply(body, len(conversation.turns)))

    async def aclose(self) -> None:
        await self._endpoint.aclose()

    def _contents(self, turn: Turn) -> Iterator[Json]:
        said: list[JsonValue] = list(history.verbatim(turn.reply))
        if not said or not (turn.reply.calls or turn.reply.text.strip()):
            said = [{"text": history.words(turn.reply)}]
        yield {"role": "model", "parts": said}
        results: list[JsonValue] = []
        after: list[JsonValue] = []
        for answer in history.answers(turn, self._images):
            # As text, because in an object Gemini takes any `$ref` for a reference to an attachment.
            result: Json = {
                "name": answer.call.name,
                "response": {"error" if answer.refused else "output": answer.text},
            }
            if not answer.call.id.startswith(OUR_ID):
                result["id"] = answer.call.id
            images: list[JsonValue] = [{"inlineData": {"mimeType": "image/png", "data": png}} for png in answer.images]
            if images and self._images_in_results:
                result["parts"] = images
            elif images:
                after += [{"text": answer.caption}, *images]
            results.append({"functionResponse": result})
        if remark := history.remark(turn):
            after.append({"text": remark})
        for parts in (results, after):
            if parts:
                yield {"role": "user", "parts": parts}


def _schema(schema: JsonValue) -> JsonValue:
    """Without `$schema` and `const`, which Gemini does not know. Names of properties and literal values are kept."""
    if isinstance(schema, list):
        return [_schema(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    known: Json = {}
    for keyword, value in schema.items():
        if keyword == "const":
            known["enum"] = [value]
        elif keyword in ("properties", "$defs") and isinstance(value, dict):
            known[keyword] = {name: _schema(each) for name, each in value.items()}
        elif keyword != "$schema":
            known[keyword] = value if keyword in ("default", "enum", "examples") else _schema(value)
    return known


class _Wire(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class _Call(_Wire):
    id: str | None = None
    name: str
    args: Json | None = None


class _Part(_Wire):
    text: str = ""
    thought: bool = False
    function_call: _Call | None = None


class _Content(_Wire):
    parts: list[Json] = []


class _Candidate(_Wire):
    content: _Content = _Content()
    finish_reason: str = ""


class _Usage(_Wire):
    prompt_token_count: NonNegativeInt = 0
    cached_content_token_count: NonNegativeInt = 0
    candidates_token_count: NonNegativeInt = 0
    thoughts_token_count: NonNegativeInt = 0


class _Response(_Wire):
    candidates: list[_Candidate] = []
    prompt_feedback: Json = {}
    usage_metadata: _Usage = _Usage()

    @model_validator(mode="after")
    def _says_something(self) -> "_Response":
        if not (self.candidates or self.prompt_feedback or self.usage_metadata.prompt_token_count):
            raise ValueError("it has no candidates")
        return self


def _reply(body: str, turn: int) -> Reply:
    response = _Response.model_validate_json(body)
    candidate = response.candidates[0] if response.candidates else _Candidate()
    parts = [_Part.model_validate(part) for part in candidate.content.parts]
    ending: history.Ending = "complete" if candidate.finish_reason == "STOP" else "truncated"
    if response.prompt_feedback.get("blockReason") or re.search(REFUSALS, candidate.finish_reason):
        ending = "refused"
    counts = response.usage_metadata
    usage = TokenUsage(
        input=counts.prompt_token_count,
        output=counts.candidates_token_count + counts.thoughts_token_count,
        cached=counts.cached_content_token_count,
    )
    return Reply(
        text="".join(part.text for part in parts if not part.thought),
        calls=tuple(
            ToolCall(id=call.id or f"{OUR_ID}{turn}_{index}", name=call.name, arguments=json.dumps(call.args or {}))
            for index, part in enumerate(parts)
            if (call := part.function_call)
        ),
        ending=ending,
        usage=usage if usage.input else None,
        native=list(candidate.content.parts),
    )


class _Violation(_Wire):
    quota_id: str = ""
    quota_value: int | None = None


class _Detail(_Wire):
    violations: list[_Violation] = []
    retry_delay: str = ""


class _Error(_Wire):
    message: str = ""
    details: list[_Detail] = []


class _Envelope(_Wire):
    error: _Error


def _diagnose(rejection: Rejection) -> Diagnosis:
    """A 429 suggests a delay even where no wait will help."""
    reason, delay = diagnose(rejection)
    if rejection.status != 429:
        return reason, delay
    try:
        error = _Envelope.model_validate_json(rejection.body).error
    except ValidationError:
        return reason, delay
    quotas = [violation for detail in error.details for violation in detail.violations]
    if not error.details or re.search(r"limit: 0\b", error.message) or any("PerDay" in q.quota_id for q in quotas):
        return "provider_quota", None
    tokens = rejection.request_bytes / BYTES_PER_TOKEN
    if any("InputToken" in quota.quota_id and quota.quota_value and tokens > quota.quota_value for quota in quotas):
        return "provider_capacity", None
    delays = (float(found[1]) for each in error.details if (found := re.fullmatch(r"(\d+\.?\d*)s", each.retry_delay)))
    return "provider_throttled", next(delays, delay)
