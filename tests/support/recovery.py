"""A model that can be interrupted anywhere, and what must hold of a journal however often it was."""

import asyncio
import json
from collections import Counter

from isaes.investigation.entries import ENTRY
from isaes.sdk.investigator import Reply, TokenUsage, ToolCall
from tests.support.commands import query
from tests.support.lab import CLAIM, FINISH, PLAN, PRESENT, ScriptedModel

MEAN = ("science_analyze", {"method": "stationary", "dataset": "samples.csv", "parameters": {"column": "pressure"}})
ROUNDS = [[PLAN, MEAN], [CLAIM], [PRESENT, FINISH]]
TOKENS_A_REPLY = 110


class SteadyModel(ScriptedModel):
    """Answers from the conversation alone, as a real model does. `asked` is awaited with each request."""

    def __init__(self, asked=lambda: asyncio.sleep(0)):
        super().__init__(ROUNDS)
        self.asked = asked

    async def respond(self, conversation):
        await self.asked()
        calls = [
            ToolCall(id=f"c{index}", name=name, arguments=json.dumps(arguments))
            for index, (name, arguments) in enumerate(self.script[len(conversation.turns)])
        ]
        return Reply(calls=tuple(calls), usage=TokenUsage(input=100, output=10))


def entries(investigation_id, home=None):
    rows = query(f"SELECT entry FROM journal WHERE investigation_id = '{investigation_id}' ORDER BY sequence", home)
    return [ENTRY.validate_json(entry) for (entry,) in rows]


def receipts(journal):
    return [entry.step for entry in journal if entry.kind == "receipt"]


def check_accounts(investigation, journal):
    """Each step has one receipt and one charge, every unanswered request stays charged, and no budget is exceeded."""
    kinds, usage = Counter(entry.kind for entry in journal), Counter(dict(investigation.usage))
    assert receipts(journal) == list(range(1, kinds["receipt"] + 1))
    assert usage["tool_calls"] == kinds["called"] <= kinds["receipt"] + 1
    assert usage["provider_calls"] == kinds["asked"]
    tokens = reserved = 0
    for entry in journal:
        if entry.kind == "asked":
            reserved = entry.reserved_tokens
            tokens += reserved
        elif entry.kind == "replied" and entry.reply.usage:
            tokens += TOKENS_A_REPLY - reserved
        elif entry.kind == "settled":
            tokens += entry.charges.get("tokens", 0)
    assert usage["tokens"] == tokens
    assert investigation.attempts <= 8
    for field, limit in investigation.policy.budgets.ListFields():
        assert usage[field.name.removeprefix("max_")] <= limit
