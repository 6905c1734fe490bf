"""Recognises a server that answers without having shown the model the whole request.

The only witness is the count of prompt tokens that it reports, set against the fewest that the request can make.
"""

import json
import re
from collections.abc import Iterator

from isaes.sdk.investigator import Conversation, Reply, ToolSpec, Turn
from isaes.sdk.provider import ProviderError

# Tokenizers first cut text into such pieces, and make at least one token of each.
PIECE = re.compile(r"[^\r\na-zA-Z0-9]?[a-zA-Z]+|[0-9]{1,3}|[^\sa-zA-Z0-9]+")
MARGIN = 0.85
# No server has a smaller context, so a lower count is a placeholder or leaves out what was cached.
SMALLEST_CONTEXT = 1024
REMEMBERED_TEXTS = 50_000

_counts: dict[int, int] = {}
"""Every request repeats the texts of the last. They are remembered by hash, so that none outlives its conversation."""


def check_nothing_dropped(conversation: Conversation, reply: Reply) -> None:
    if reply.usage is None:
        return
    counted, cached, turns = reply.usage.input, reply.usage.cached, conversation.turns
    messages = _fewest(conversation.instructions, conversation.briefing) + sum(map(_fewest_in_turn, turns))
    tools = _fewest(*(text for tool in conversation.tools for text in _rendered(tool)))
    called = reply.calls or any(turn.reply.calls for turn in turns)
    if not called and cached <= counted and MARGIN * messages <= counted < MARGIN * (messages + tools):
        raise ProviderError(
            "provider_error",
            f"The server silently drops the tools: it counted {counted:,} prompt tokens where messages and tools make "
            f"about {messages + tools:,} or more, and the model called none. Use a model and chat template that "
            "support tools, with a context that holds them.",
        )
    sent = max(messages + tools, _fewest_by_earlier_counts(conversation))
    # Some gateways leave cached tokens out of the total.
    if SMALLEST_CONTEXT <= counted < MARGIN * sent - cached and not _counts_only_news(conversation, counted):
        raise ProviderError(
            "provider_capacity",
            f"The server silently drops old messages: it counted {counted:,} prompt tokens of about {sent:,} or more "
            "that were sent. Raise its context length (for Ollama, OLLAMA_CONTEXT_LENGTH).",
        )


def _fewest_by_earlier_counts(conversation: Conversation) -> int:
    """A request holds every earlier one, less the reasoning that a chat template may remove."""
    fewest = written = 0
    for turn in conversation.turns:
        if usage := turn.reply.usage:
            fewest = max(fewest, usage.input - written)
            written += usage.output
        fewest += _fewest_in_turn(turn)
    return fewest


def _counts_only_news(conversation: Conversation, counted: int) -> bool:
    """Whether the count fits a server that reports only what its cache did not hold."""
    if not conversation.turns:
        return MARGIN * _fewest(conversation.briefing) <= counted <= len(conversation.briefing) / 2
    last = conversation.turns[-1]
    most = sum(map(len, last.results)) / 2 + len(json.dumps(last.reply.native)) / 2
    return MARGIN * _fewest(*last.results) <= counted <= most


def _fewest_in_turn(turn: Turn) -> int:
    return _fewest(*turn.results, turn.remark or "") if turn.reply.ending == "complete" else 0


def _rendered(tool: ToolSpec) -> Iterator[str]:
    """What every chat template keeps of a tool. Some discard the rest of its schema."""
    yield f"{tool.name} {tool.description}"
    properties = tool.parameters.get("properties")
    for name, schema in properties.items() if isinstance(properties, dict) else ():
        yield f"{name}: {schema.get('type', '')} {schema.get('description', '')}" if isinstance(schema, dict) else name


def _fewest(*texts: str) -> int:
    return sum(map(_fewest_in_text, texts))


def _fewest_in_text(text: str) -> int:
    """Never above one token for four characters, since some servers merely estimate at that rate."""
    if (count := _counts.get(hash(text))) is None:
        if len(_counts) >= REMEMBERED_TEXTS:
            _counts.clear()
        count = _counts[hash(text)] = min(len(PIECE.findall(text)), len(text) // 4)
    return count
