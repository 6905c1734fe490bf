"""One real request, which shows whether a model can call a tool."""

import secrets

from isaes.sdk.investigator import Conversation, Investigator, ToolSpec
from isaes.sdk.provider import ProviderError


async def probe(model: Investigator) -> str:
    """Says what happened, or raises ProviderError. No run is involved, so nothing of the user's is shared."""
    # Only the tool's description holds the word, so a model that was not shown the tool cannot know it.
    word = secrets.token_hex(3)
    tool = ToolSpec(
        name="confirm",
        description=f"Confirm that you can call tools. The word is {word}.",
        parameters={"type": "object", "properties": {"word": {"type": "string"}}, "required": ["word"]},
    )
    briefing = '{"task":"Call the tool once, with the word from its description."}'
    reply = await model.respond(Conversation("Act only through tool calls.", briefing, [tool], []))
    if reply.ending == "truncated":
        raise ProviderError("provider_error", "The reply was cut off; raise PF_ISAES_MAX_OUTPUT_TOKENS.")
    if reply.ending == "refused":
        raise ProviderError("provider_refusal", "The model declined the request.")
    if any(call.name == tool.name and word in call.arguments for call in reply.calls):
        spent = f" for {reply.usage.input + reply.usage.output:,} tokens" if reply.usage else ""
        return f"The model called the tool{spent}."
    if reply.calls:
        raise ProviderError("provider_error", "The model made a call, but not the one that the tool describes.")
    if word in reply.text:
        raise ProviderError("provider_error", "The model saw the tool, but its call came back as plain text.")
    raise ProviderError("provider_error", "The server drops the tools, or the model cannot use them: it made no call.")
