"""An investigator written as a straight script, yet with no memory: each turn replays it over the results so far."""

import json
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any, TypeVar

from isaes.sdk.investigator import Conversation, Reply, ToolCall

T = TypeVar("T")
Result = dict[str, Any]
Steps = Generator[tuple[str, Result], Result, T]
"""Yields a tool's name and arguments, is sent its result, and at last returns a T."""


@dataclass(frozen=True)
class Scripted:
    script: Callable[[Result], Steps[None]]
    """Takes the briefing. It must depend on nothing but that and the results that it is sent."""

    async def respond(self, conversation: Conversation) -> Reply:
        steps = self.script(json.loads(conversation.briefing))
        try:
            name, arguments = next(steps)
            for turn in conversation.turns:
                for result in turn.results:
                    name, arguments = steps.send(json.loads(result))
        except StopIteration:
            return Reply(text="The rules have nothing further to try.")
        call = ToolCall(id=f"call_{len(conversation.turns) + 1}", name=name, arguments=json.dumps(arguments))
        return Reply(calls=(call,))

    async def aclose(self) -> None:
        pass
