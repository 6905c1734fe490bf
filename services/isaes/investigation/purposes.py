"""What a job is for. Every purpose runs on the same loop and journal, and differs only in what this table holds."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from isaes.investigation import ending
from isaes.investigation.briefing import INSTRUCTIONS, NUDGE, WRAP_UP, briefing
from isaes.investigation.briefs import FORMALIZE, RESEARCH, REVIEW
from isaes.investigation.case import Case
from isaes.investigation.discussion import turn
from isaes.investigation.stops import Stop
from isaes.investigation.tools import TOOLS, formal, review
from isaes.investigation.tools.tool import AnyTool


@dataclass(frozen=True)
class Purpose:
    name: str
    instructions: str
    tools: tuple[AnyTool, ...]
    briefing: Callable[[Case], Awaitable[str]]
    finished: Callable[[Case], bool] = lambda case: bool(case.state.finish)
    """Whether the investigator has nothing more to do."""
    complete: Callable[[Case], Awaitable[None]] = ending.complete
    stop: Callable[[Case, Stop], Awaitable[None]] = ending.stop
    rules: str = "rules"
    """The investigator plugin that works where nothing is shared."""
    check: Callable[[Case], Awaitable[None]] | None = None
    """Raises Stop if an attempt may not begin."""
    nudge: str = NUDGE
    wrap_up: str = WRAP_UP


PURPOSES = {
    purpose.name: purpose
    for purpose in [
        Purpose(RESEARCH, INSTRUCTIONS, TOOLS, briefing),
        Purpose(
            REVIEW, review.INSTRUCTIONS, review.TOOLS, review.briefing, wrap_up=review.WRAP_UP, rules="rules-review"
        ),
        Purpose(FORMALIZE, formal.INSTRUCTIONS, formal.TOOLS, formal.briefing, formal.finished, wrap_up=formal.WRAP_UP),
        Purpose(
            "discussion",
            turn.INSTRUCTIONS,
            turn.TOOLS,
            turn.briefing,
            finished=lambda case: case.state.answered,
            complete=turn.complete,
            stop=turn.stop,
            check=turn.check,
            nudge=turn.NUDGE,
            wrap_up=turn.WRAP_UP,
        ),
    ]
}


def purpose_of(case: Case) -> Purpose:
    return PURPOSES[case.row.purpose]


def offered(case: Case) -> dict[str, AnyTool]:
    return {tool.name: tool for tool in purpose_of(case).tools if tool.allowed(case.policy) and tool.useful(case)}
