"""Investigators: anything that reads a conversation and answers with tool calls."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from pydantic import JsonValue

from isaes.sdk.record import Json, Record


class ToolSpec(Record):
    name: str
    description: str
    parameters: Json
    """A JSON Schema with `type: object` at its root."""


class ToolCall(Record):
    id: str
    name: str
    arguments: str
    """JSON text exactly as the investigator wrote it; it may be malformed."""


class TokenUsage(Record):
    input: int
    """Cached tokens included."""
    output: int
    """Reasoning included."""
    cached: int = 0
    cache_written: int = 0
    """Input put into the cache, for which some providers charge more."""


class Reply(Record):
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    ending: Literal["complete", "truncated", "refused"] = "complete"
    """Only the calls of a complete reply are executed."""
    usage: TokenUsage | None = None
    native: JsonValue = None
    """The turn in the provider's own form, to be sent back verbatim."""


@dataclass
class Turn:
    reply: Reply
    results: list[str] = field(default_factory=list)
    """A JSON object, as text, for each call in order. A refused call has `error`."""
    remark: str | None = None
    """What ISAES says after the results, as a user message."""
    images: dict[int, list[bytes]] = field(default_factory=dict)
    """PNG files by the index of the result that carries them. Sent only with `ModelSettings.image_inputs`."""


@dataclass(frozen=True)
class Conversation:
    """Append-only: each request of a segment extends the one before."""

    instructions: str
    briefing: str
    """A JSON object, as text: the first user message."""
    tools: Sequence[ToolSpec]
    turns: Sequence[Turn]


class Investigator(Protocol):
    async def respond(self, conversation: Conversation) -> Reply:
        """Depends on the conversation alone, so that a resumed investigation goes on where it stopped."""

    async def aclose(self) -> None: ...


@dataclass(frozen=True)
class LocalInvestigator:
    """An investigator that shares nothing and spends no provider budget."""

    name: str
    create: Callable[[], Investigator]
