"""Asks the investigator for its next move, within the budget, and keeps its conversation in order."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from isaes.investigation.budget import reservation
from isaes.investigation.case import Case
from isaes.investigation.entries import Asked, Opened, Remarked, Replied, Unanswered
from isaes.investigation.model import Ticket, admit, resolve_model
from isaes.investigation.purposes import offered, purpose_of
from isaes.investigation.stops import Stop
from isaes.sdk.investigator import Conversation, Investigator, TokenUsage
from isaes.sdk.provider import ProviderError
from isaes.sdk.record import sha256

THROTTLED_TRIES = 3
MAX_COOLDOWN_SECONDS = 60
IDLE_REPLIES = 4


@dataclass(frozen=True)
class Engaged:
    """The investigator that the policy calls for."""

    investigator: Investigator
    name: str
    endpoint: str = ""
    """A digest of where requests go, since an address can hold a secret."""
    metered: bool = False
    cost: Callable[[TokenUsage], float | None] = lambda usage: None
    """US dollars, where the price is known."""


async def engage(case: Case) -> Engaged:
    """Sharing with no usable provider blocks. It never falls back to `rules`."""
    plugins = case.runtime.plugins
    if case.policy.external_client:
        assert case.visit, "only a call of its client starts an attempt"
        return Engaged(case.visit, case.visit.name, case.visit.connection)
    if not case.policy.share_with_provider:
        return Engaged(plugins.investigators[purpose_of(case).rules].create(), "rules")
    model = case.model = await resolve_model(case.runtime, case.actor)
    investigator = model.connect(plugins)
    cost = partial(plugins.providers[model.use.provider].cost, model.settings)
    return Engaged(investigator, model.name, model.endpoint, metered=True, cost=cost)


class Asker:
    def __init__(self, case: Case, engaged: Engaged, wait: Callable[[float], Awaitable[None]]) -> None:
        self._wait = wait
        self._case = case
        self._engaged = engaged
        self._tools = [tool.spec for tool in offered(case).values()]
        self._purpose = purpose_of(case)
        template = self._purpose.instructions.encode() + b"".join(tool.canonical() for tool in self._tools)
        self._template_sha256, self._template_bytes = sha256(template), len(template)

    async def ask(self) -> None:
        case, state = self._case, self._case.state
        await self._load_pictures()
        await self._heed_last_outcome()
        if self._needs_segment():
            await self._open_segment()
        assert state.segment
        ticket = await self._intend()
        conversation = Conversation(
            self._purpose.instructions, state.segment.opening.briefing, self._tools, state.segment.turns
        )
        try:
            reply = await self._engaged.investigator.respond(conversation)
        except ProviderError as error:
            await self._unanswered(error)
            await ticket.settle(error)
        else:
            cost = self._engaged.cost(reply.usage) if reply.usage else None
            case.journal.note(Replied(reply=reply, cost_microdollars=None if cost is None else round(cost * 1e6)))
            await ticket.settle(reply)
            if reply.ending == "refused":
                await self._unanswered(ProviderError("provider_refusal", "The model declined to go on"))

    async def _intend(self) -> Ticket:
        """Reserves the request against the budget and the quotas, and commits the intent."""
        case = self._case
        if not case.model:
            await case.journal.intend()
            return Ticket()
        asked = Asked(reserved_tokens=self._reservation())
        case.budget.admit(asked.charges)
        ticket = await admit(case.runtime, case.actor, case.model, asked.reserved_tokens, case.row.id)
        try:
            await case.journal.intend(asked)
        except Exception:
            await ticket.settle(None)
            raise
        return ticket

    async def _load_pictures(self) -> None:
        """The journal names page images by hash, so a resumed conversation gets the same ones."""
        case, segment = self._case, self._case.state.segment
        for turn, index, shown in segment.pictures if segment else ():
            if index not in turn.images:
                read = partial(case.runtime.blobs.read, case.actor.project)
                turn.images[index] = [await asyncio.to_thread(read, digest) for digest in shown.images.values()]

    def _reservation(self) -> int:
        segment, settings = self._case.state.segment, self._case.runtime.settings
        assert segment
        return reservation(
            self._template_bytes, segment, settings.max_output_tokens, with_images=self._case.sees_images
        )

    def _warn_near_a_limit(self) -> None:
        """Once in a conversation."""
        case, segment, turn = self._case, self._case.state.segment, self._case.state.last_turn
        if not (case.policy.share_with_provider and segment and turn) or segment.told_to_wrap_up or turn.remark:
            return
        if low := case.budget.running_low(self._reservation(), len(turn.reply.calls)):
            text = self._purpose.wrap_up.format(budget=low.replace("_", " "), left=case.budget.left(low))
            case.journal.note(Remarked(text=text, wrap_up=True))

    async def _unanswered(self, error: ProviderError) -> None:
        failure = Unanswered(reason=error.reason, message=str(error), retry_after_seconds=error.retry_after_seconds)
        await self._case.journal.commit(failure)

    async def _heed_last_outcome(self) -> None:
        """Only throttling is tried again unasked; anything else waits for the owner's retry."""
        state = self._case.state
        if state.failures:
            last, tries = state.failures[-1], len(state.failures)
            cooldown = 2.0**tries if last.retry_after_seconds is None else last.retry_after_seconds
            if last.reason != "provider_throttled" or tries >= THROTTLED_TRIES or cooldown > MAX_COOLDOWN_SECONDS:
                raise Stop(last.reason, last.message)
            await self._wait(cooldown)
        if state.idle_replies >= IDLE_REPLIES:
            raise Stop("stalled", f"The investigator made no new tool call in {IDLE_REPLIES} replies running")
        self._warn_near_a_limit()
        turn = state.last_turn
        if turn and not turn.remark and (state.idle_replies > 1 or not turn.reply.calls):
            self._case.journal.note(Remarked(text=self._purpose.nudge))

    def _needs_segment(self) -> bool:
        state, settings = self._case.state, self._case.runtime.settings
        if not state.segment or state.overflowed or self.changed:
            return True
        full = len(state.segment.turns) >= settings.segment_rounds or state.segment.size > settings.segment_bytes
        full |= state.segment.calls >= settings.segment_tool_calls
        outdated = state.segment.opening.template_sha256 != self._template_sha256
        return self._engaged.metered and (outdated or (full and len(state.segment.turns) >= 2))

    @property
    def changed(self) -> bool:
        """Whether another provider, model or address began this conversation."""
        segment = self._case.state.segment
        engaged = (self._engaged.name, self._engaged.endpoint)
        return bool(segment and (segment.opening.investigator, segment.opening.endpoint) != engaged)

    async def _open_segment(self) -> None:
        case = self._case
        case.journal.note(
            Opened(
                investigator=self._engaged.name,
                endpoint=self._engaged.endpoint,
                template_sha256=self._template_sha256,
                briefing=await self._purpose.briefing(case),
            )
        )
