"""How far a run got, and what LAMMPS said on the way."""

import re
from collections.abc import Mapping
from typing import Literal

from isaes.sdk.reading import Message, Progress
from isaes_plugins.readers.lammps.log import Block, Log, Remark

_SMALLER_STEP = "Try a smaller time step, and check for overlapping atoms."
_KNOWN: tuple[tuple[str, Literal["note", "warning"], str | None], ...] = (
    (r"Too many warnings", "note", "Later warnings were not printed, so a silent block may have had some."),
    (r"FENE bond too long", "warning", "Bonds were stretched near their limit; lower the time step or temperature."),
    (r"Lost atoms", "warning", "Atoms left the box, and LAMMPS says so only once; check the boundaries and time step."),
    (r"(Bond|Angle|Dihedral|Improper) atoms?.* missing|Non-numeric|Out of range atoms", "warning", _SMALLER_STEP),
    (r"Shake determinant|Dihedral problem", "warning", _SMALLER_STEP),
    (r"time integrated more than once", "warning", "Two integrators move the same atoms; unfix one."),
    (r"not charge neutral, net charge = \S+e-\d\d", "note", None),
    (r"not charge neutral", "warning", "Check the charges, or add counter-ions."),
    (r"Dangerous builds", "warning", "Pairs may have been missed; use neigh_modify every 1 delay 0, or a larger skin."),
    (r"Stopping criterion", "note", "The minimiser stopped at its limit, before it met its tolerance."),
    (
        r"OMP_NUM_THREADS|No fixes (defined|with time integration)|New thermo_style command|Fix halt"
        r"|Using 'neigh_modify every 1 delay 0 check yes'|Resetting reneighboring criteria"
        r"|Restart file used different|Restart file version|Temperature for (thermo pressure|fix modify|NPT) is not"
        r"|Replacing a fix, but new group|More than one compute|Using fix \S+ with minimization"
        r"|Communication cutoff (adjusted|is 0)|Increasing communication cutoff|Proc sub-domain size"
        r"|Using \d+-bit tables|Using polynomial approximation|Neighbor exclusions used with KSpace"
        r"|Changing valency_val|Changed valency_val|Converting \w+ potential|Kspace_modify slab param",
        "note",
        None,
    ),
)
_SOURCE = re.compile(r"\s*\(\S+\.(cpp|h):\d+\)")
_UNREMARKABLE = re.compile(r"Dangerous builds (= 0$|not)|Stopping criterion = (?!max)|Wall time limit|ERROR")


def messages_of(log: Log, file: str, datasets: Mapping[Block, str]) -> list[Message]:
    """Each kind of warning once, however its numbers vary. The error that ended the run is part of its progress."""
    groups: dict[str, list[Remark]] = {}
    for remark in sorted(log.remarks, key=lambda each: each.line):
        if not _UNREMARKABLE.match(remark.text):
            kind = re.sub(r"[-+]?\d[\d.]*(e[-+]?\d+)?", "0", _SOURCE.sub("", remark.text))
            groups.setdefault(kind, []).append(remark)
    messages = [_message(group, file, datasets) for group in groups.values()]
    for block in log.blocks:
        start, end = block.deck.atoms, block.final_atoms
        # Where the count is a column, its own check reports the loss.
        if start and end is not None and end < start and block.conditions.keeps_atoms and block.deck.tolerates_loss:
            if "Atoms" not in (block.header or ()):
                text = f"for {block.loop_steps} steps with {end} atoms"
                advice = (
                    f"The block began with {start} atoms and lost {start - end}; check the boundaries and time step."
                )
                messages.append(
                    Message(severity="warning", text=text, file=file, dataset=datasets.get(block), advice=advice)
                )
            break
    return messages


def _message(group: list[Remark], file: str, datasets: Mapping[Block, str]) -> Message:
    # LAMMPS's own tally of warnings only grows, so its last word is the one to quote.
    shown = group[-1] if "Too many warnings" in group[0].text else group[0]
    severity, advice = next((known[1:] for known in _KNOWN if re.search(known[0], shown.text)), ("warning", None))
    blocks = sorted({each.block.number for each in group if each.block})
    if len(blocks) > 1:
        advice = f"{advice or ''} It appears in {len(blocks)} blocks, from {blocks[0]} to {blocks[-1]}.".strip()
    return Message(
        severity=severity,
        text=_SOURCE.sub("", shown.text),
        file=file,
        line=shown.line,
        count=len(group),
        dataset=datasets.get(shown.block) if shown.block else None,
        advice=advice,
    )


def progress_of(log: Log, file: str) -> list[Progress]:
    """Steps are summed over the dynamics blocks that the log shows."""
    if log.blocks and log.blocks[-1].resumed and not _first(log, "ERROR"):
        return []
    dynamics = [block for block in log.blocks if not (block.minimises or block.resumed)]
    asked = [block.requested for block in dynamics]
    if log.pending[:1] == ["run"] and "upto" not in log.pending:
        asked.append(log.deck.number(log.pending[1]))
    facts = {
        "file": file,
        "solver": "LAMMPS",
        "done": sum(block.done for block in dynamics) if asked else None,
        "requested": sum(filter(None, asked)) if asked and None not in asked else None,
    }
    unfinished = [block for block in log.blocks if block.loop_steps is None and not block.resumed]
    if error := _first(log, "ERROR"):
        facts |= {"ending": "crashed", "detail": error.text, "line": error.line}
    elif (timeout := _first(log, "Wall time limit")) and not any(block.resumed for block in log.blocks):
        facts |= {"ending": "cut_short", "detail": timeout.text, "line": timeout.line}
    elif unfinished:
        detail = f'block {unfinished[-1].number} stops with no "Loop time" line and no ERROR'
        facts |= {"ending": "cut_short", "detail": detail, "line": log.lines}
    elif gave_up := _last_minimiser_gave_up(log):
        detail = f'its last minimisation did not converge ("{gave_up.text}")'
        facts |= {"ending": "cut_short", "detail": detail, "line": gave_up.line}
    elif log.ended:
        facts |= {"ending": "finished"}
    elif log.continues_elsewhere:
        return []
    else:
        facts |= {"ending": "cut_short", "detail": 'the log stops with no "Total wall time" line', "line": log.lines}
    return [Progress.model_validate(facts)]


def _last_minimiser_gave_up(log: Log) -> Remark | None:
    """Where dynamics follow, a rough minimisation has done its job; where nothing does, it is the result."""
    last = next((block for block in reversed(log.blocks) if block.minimises or block.requested != 0), None)
    stops = (each for each in log.remarks if each.block is last and each.text.startswith("Stopping criterion = max"))
    return next(stops, None)


def _first(log: Log, start: str) -> Remark | None:
    return next((remark for remark in log.remarks if remark.text.startswith(start)), None)
