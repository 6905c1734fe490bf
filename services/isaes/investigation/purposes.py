"""What a job is for. Every purpose runs on the same loop and journal, and differs only in what this table holds."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from isaes.investigation import ending
from isaes.investigation.briefing import INSTRUCTIONS, briefing
from isaes.investigation.case import Case
from isaes.investigation.stops import Stop
from isaes.investigation.tools import TOOLS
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


PURPOSES = {
    purpose.name: purpose
    for purpose in [
        Purpose("isaes_autonomous", INSTRUCTIONS, TOOLS, briefing),
    ]
}


def purpose_of(case: Case) -> Purpose:
    return PURPOSES[case.row.purpose]


def offered(case: Case) -> dict[str, AnyTool]:
    return {tool.name: tool for tool in purpose_of(case).tools if tool.allowed(case.policy) and tool.useful(case)}
