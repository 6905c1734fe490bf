"""Loopback servers that enforce each provider's rules. They take ChatServer's scripts, and `Cut(calls)` as well."""

import json

from tests.providers.talking import KEY
from tests.support.chat_server import ChatServer


class Cut(list):
    """Calls in a reply that hit the output cap."""


class Strict(ChatServer):
    """Whatever the protocol, a request extends the one before, with the model's own turn next, or starts afresh."""

    history, opening, key_header = "messages", 1, "Authorization"

    def __init__(self, script):
        super().__init__(script)
        self.issued = []

    def violation(self, body, headers):
        if not headers[self.key_header]:
            return f"No {self.key_header} header."
        if len(body[self.history]) > self.opening:
            before = self.requests[-2]
            if json.dumps(body | {self.history: body[self.history][: len(before[self.history])]}) != json.dumps(before):
                return "The request does not extend the one before."
            if body[self.history][len(before[self.history]) :][: len(self.issued)] != self.issued:
                return "The model's turn did not come back verbatim."
        self.issued = []
        return next((rule for rule, holds in self.rules(body, headers) if not holds), None)

    def reply(self, item, request, number):
        calls = [] if isinstance(item, str) else [(f"c{number}_{n}", *call) for n, call in enumerate(item)]
        text = item if isinstance(item, str) else ""
        body, issued = self.compose(text, calls, isinstance(item, Cut), f"opaque+/{number}==")
        issued = json.loads(json.dumps(issued).replace(KEY, "[key]"))  # the one edit that an adapter may make
        self.issued = issued if item and not isinstance(item, Cut) else []
        return body


class Compatible(Strict):
    opening, reasoning = 2, "reasoning"

    def rules(self, body, headers):
        broken = ChatServer.violation(self, body, headers)
        yield broken, not broken
        yield "Only max_tokens caps the output.", "max_tokens" in body
        yield "The model does not speak last.", body["messages"][-1]["role"] != "assistant"
        yield "Results are text.", all(isinstance(m["content"], str) for m in body["messages"] if m["role"] == "tool")

    def compose(self, text, calls, cut, opaque):
        message = {"role": "assistant", "content": text, self.reasoning: opaque}
        if calls:
            message["tool_calls"] = [
                {"id": id_, "type": "function", "function": {"name": name, "arguments": json.dumps(given)}}
                for id_, name, given in calls
            ]
        size = len(json.dumps(self.requests[-1])) // 3
        usage = {"prompt_tokens": size, "completion_tokens": 9, "prompt_tokens_details": {"cached_tokens": 20}}
        return {"choices": [{"message": message, "finish_reason": "length" if cut else "stop"}], "usage": usage}, [
            message
        ]


class DeepSeek(Compatible):
    provider, reasoning = "deepseek", "reasoning_content"

    def rules(self, body, headers):
        yield from super().rules(body, headers)
        yield "Thinking allows no tool_choice.", "tool_choice" not in body
        yield "Reasoning comes back.", all(self.reasoning in m for m in body["messages"] if m["role"] == "assistant")


class Responses(Strict):
    provider, path, history = "openai", "/v1/responses", "input"

    def rules(self, body, headers):
        items = body["input"]
        yield "Nothing is stored.", body.get("store") is False and "previous_response_id" not in body
        yield (
            "The output is capped and the cache keyed.",
            body.get("max_output_tokens") and body.get("prompt_cache_key"),
        )
        yield "Tools are not strict.", all(tool.get("strict") is False for tool in body["tools"])
        kinds = [item.get("type") for item in items]
        for kind, follower in zip(kinds, [*kinds[1:], None], strict=True):
            yield "Reasoning needs its follower.", kind != "reasoning" or follower
        calls, results = (
            [item["call_id"] for item in items if item.get("type") == kind]
            for kind in ("function_call", "function_call_output")
        )
        yield "Each call has one result.", calls == results

    def compose(self, text, calls, cut, opaque):
        output = [{"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": opaque}]
        if text:
            content = [{"type": "output_text", "text": text}]
            output.append({"type": "message", "role": "assistant", "phase": "commentary", "content": content})
        for id_, name, given in calls:
            output.append({"type": "function_call", "call_id": id_, "name": name, "arguments": json.dumps(given)})
        usage = {"input_tokens": 90, "output_tokens": 9, "input_tokens_details": {"cached_tokens": 20}}
        return {"status": "incomplete" if cut else "completed", "output": output, "usage": usage}, output


class Anthropic(Strict):
    provider, path, key_header = "anthropic", "/v1/messages", "x-api-key"

    def rules(self, body, headers):
        messages = body["messages"]
        yield "A version and max_tokens are required.", headers["anthropic-version"] and body.get("max_tokens")
        yield "Caching is on.", body.get("cache_control") == {"type": "ephemeral"}
        yield "No sampling or forced tool.", not {"temperature", "top_p", "top_k", "tool_choice"} & set(body)
        yield "A schema is an object.", all(tool["input_schema"]["type"] == "object" for tool in body["tools"])
        yield (
            "Roles alternate.",
            [m["role"] for m in messages] == ["user", *["assistant", "user"] * (len(messages) // 2)],
        )
        yield (
            "No blank text.",
            all(m["content"] and all(b.get("text", "-").strip() for b in m["content"]) for m in messages),
        )
        for said, answer in zip(messages[1::2], messages[2::2], strict=True):
            calls = [block["id"] for block in said["content"] if block["type"] == "tool_use"]
            results = [block.get("tool_use_id") for block in answer["content"]]
            yield "A turn does not end in thinking.", said["content"][-1]["type"] != "thinking"
            yield (
                "All results open the next message.",
                results[: len(calls)] == calls and not any(results[len(calls) :]),
            )

    def compose(self, text, calls, cut, opaque):
        content = [{"type": "thinking", "thinking": "", "signature": opaque}]
        content += [{"type": "text", "text": text}] if text else []
        content += [{"type": "tool_use", "id": id_, "name": name, "input": given} for id_, name, given in calls]
        usage = {
            "input_tokens": 3,
            "cache_read_input_tokens": 20,
            "cache_creation_input_tokens": 67,
            "output_tokens": 9,
        }
        body = {"content": content, "stop_reason": "max_tokens" if cut else "end_turn", "usage": usage}
        return body, [{"role": "assistant", "content": content}]


class Gemini(Strict):
    provider, path, history, key_header = "gemini", "/v1/models/m:generateContent", "contents", "x-goog-api-key"

    def rules(self, body, headers):
        contents, tools = body["contents"], json.dumps(body["tools"])
        yield "Nothing is stored.", body.get("store") is False
        yield "The output is capped.", body["generationConfig"].get("maxOutputTokens")
        yield "Schemas have no $schema or const.", '"$schema":' not in tools and '"const":' not in tools
        yield (
            "No turn is empty, and the user's is last.",
            all(c["parts"] for c in contents) and contents[-1]["role"] == "user",
        )
        for said, answer in zip(contents, contents[1:], strict=False):  # noqa: RUF007
            calls, results = (
                [(part[kind]["name"], part[kind].get("id")) for part in content["parts"] if kind in part]
                for content, kind in ((said, "functionCall"), (answer, "functionResponse"))
            )
            yield "All results come in one turn, alone.", calls == results and len(calls) in (0, len(answer["parts"]))

    def compose(self, text, calls, cut, opaque):
        # Older models give their calls no id.
        parts = [
            {"functionCall": {"name": name, "args": given} | ({"id": id_} if index % 2 else {})}
            for index, (id_, name, given) in enumerate(calls)
        ] or [{"text": text}]
        parts[0]["thoughtSignature"] = opaque
        content = {"role": "model", "parts": parts}
        usage = {
            "promptTokenCount": 90,
            "cachedContentTokenCount": 20,
            "candidatesTokenCount": 4,
            "thoughtsTokenCount": 5,
        }
        candidate = {"content": content, "finishReason": "MAX_TOKENS" if cut else "STOP"}
        return {"candidates": [candidate], "usageMetadata": usage}, [content]


SERVERS = [Responses, Compatible, DeepSeek, Gemini, Anthropic]
