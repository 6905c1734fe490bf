"""Short conversations with an adapter."""

import asyncio
import json

import pytest

from isaes.sdk.investigator import Conversation, Reply, ToolSpec, Turn
from isaes.sdk.provider import ModelSettings, ProviderError
from isaes_plugins.providers import isaes_providers

KEY = "sk-test/0123456789abcdef"
PROVIDERS = {each.name: each for each in isaes_providers()}
SCHEMA = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "type": "object",
    "properties": {"x": {"const": 1}},
}
TOOLS = [ToolSpec(name="add", description="Adds.", parameters=SCHEMA)]


def talk(
    url, provider="openai-compatible", rounds=1, instructions="Look.", tools=TOOLS, result=None, images=None, **settings
):
    """Answers each call with its own id, and stores each reply as the journal would. Every turn has a new adapter."""
    settings = ModelSettings(**{"model": "m", "base_url": url, "api_key": KEY, **settings})

    async def run():
        turns = []
        for _ in range(rounds):
            model = PROVIDERS[provider].connect(settings)
            try:
                reply = await model.respond(Conversation(instructions, "{}", tools, turns))
            finally:
                await model.aclose()
            results = [result or json.dumps({"id": call.id}) for call in reply.calls]
            turns.append(Turn(Reply.model_validate_json(reply.canonical()), results, images=images or {}))
        return [turn.reply for turn in turns]

    return asyncio.run(run())


def failure(kind, item, **settings):
    with kind([item, "unused"]) as server, pytest.raises(ProviderError) as raised:
        talk(server.url, kind.provider, **settings)
    assert len(server.requests) == 1
    return raised.value
