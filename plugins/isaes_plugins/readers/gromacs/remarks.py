"""What GROMACS says when something is wrong, in a log or on the screen."""

import re
from typing import Literal

from isaes.sdk.reading import Message

_UNSTABLE = "The system is close to blowing up; minimise and equilibrate it further, or lower the time step."
_MINIMISER = "The forces are still above emtol; minimise further, or look for overlapping atoms."
# Each pattern begins with fixed words, which makes the search of a long log quick.
_KNOWN = {
    r"LINCS WARNING": _UNSTABLE,
    r"Constraint error in algorithm": _UNSTABLE,
    r"can ?not be settled": _UNSTABLE,
    r"Shake did not converge": _UNSTABLE,
    r"WARNING: Listed nonbonded interaction between": _UNSTABLE,
    r"Pressure scaling more than 1%": "The box changes too quickly; equilibrate further, or raise tau-p.",
    r"did not converge to Fmax": _MINIMISER,
    r"did not reach the requested Fmax": _MINIMISER,
}
_CONSTRAINT_FAILURE = re.compile(r"[Ss]tep (\d+)[,:] ?.*(?:LINCS WARNING|can ?not be settled)")
_BURST, _BURST_STEPS = 3, 100
_FATAL = re.compile(
    r"^(?:Fatal error|Error in user input|Inconsistency in user input|Assertion failed|Range checking error"
    r"|File input/output error|System I/O error|Feature not implemented|Internal error \(bug\)"
    r"|Memory allocation failed|Simulation instability detected):[ \t]*\n((?:.*\S.*\n?){1,3})",
    re.MULTILINE,
)


def messages_in(text: str, file: str, dataset: str | None = None, harmless: bool = False) -> list[Message]:
    """Each kind once. They are `harmless` in a minimisation that dynamics went on from."""
    severity: Literal["note", "warning"] = "note" if harmless else "warning"
    messages = []
    for pattern, advice in _KNOWN.items():
        if found := [each.start() for each in re.finditer(pattern, text)]:
            start = text.rfind("\n", 0, found[0]) + 1
            messages.append(
                Message(
                    severity=severity,
                    text=text[start : start + 300].partition("\n")[0].strip(),
                    file=file,
                    line=line_at(text, start),
                    count=len(found),
                    dataset=dataset,
                    advice=advice,
                )
            )
    return messages


def last_straw(text: str, start: int, logged_step: float) -> tuple[str, int] | None:
    """The last of a burst of constraint failures that the log never got past. A run can outlive a stray one."""
    failures = list(_CONSTRAINT_FAILURE.finditer(text, start))[-_BURST:]
    steps = [int(each[1]) for each in failures]
    if len(steps) < _BURST or steps[-1] < logged_step or not 0 <= steps[-1] - steps[0] <= _BURST_STEPS:
        return None
    return failures[-1][0], line_at(text, failures[-1].start())


def fatal_error(text: str, start: int = 0) -> tuple[str, int] | None:
    """The opening of the error, without the advice that follows it, and its line."""
    if not (found := _FATAL.search(text, start)):
        return None
    return " ".join(found[1].partition("\nIf you ")[0].split()), line_at(text, found.start(1))


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1
