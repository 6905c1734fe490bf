"""Blocks that an expert would read as one run: a loop of identical `run`s, and a job that was resumed."""

from dataclasses import dataclass, replace

import numpy as np

from isaes.sdk.dataset import Array
from isaes_plugins.readers.lammps.log import Block, Log
from isaes_plugins.readers.restarts import spliced

_FEWEST_IN_A_LOOP = 3
"""Two equal runs are as likely to be an equilibration and its production."""
_STATE = ("Temp", "PotEng", "KinEng", "TotEng", "E_pair", "Volume", "Econserve")


@dataclass(frozen=True, eq=False)
class Stretch:
    """The rows of one block, or of several that were joined."""

    file: str
    log: Log
    block: Block
    data: dict[str, Array]
    members: tuple[Block, ...]
    restarts: tuple[int, ...] = ()
    """The rows at which another job took over."""

    @property
    def name(self) -> str:
        return f"{self.file}#{self.block.number}"


def joined(stretches: list[Stretch]) -> list[Stretch]:
    loops: list[list[Stretch]] = []
    for each in stretches:
        if loops and _repeats(loops[-1][-1], each):
            loops[-1].append(each)
        else:
            loops.append([each])
    jobs: list[list[Stretch]] = []
    for loop in loops:
        for each in [_merged(loop)] if len(loop) >= _FEWEST_IN_A_LOOP else loop:
            if jobs and _resumes(jobs[-1][-1], each):
                jobs[-1][-1].members[-1].resumed = True
                jobs[-1].append(each)
            else:
                jobs.append([each])
    return [_merged(job) if len(job) > 1 else job[0] for job in jobs]


def _alike(before: Stretch, after: Stretch) -> bool:
    one, other = before.block, after.block
    steps = {one.deck.time_step, other.deck.time_step} - {None}
    same = list(before.data) == list(after.data) and one.conditions == other.conditions and len(steps) < 2
    return same and one.conditions.steady and one.step_range is not None and other.step_range is not None


def _same_job(before: Stretch, after: Stretch) -> bool:
    return before.log is after.log and before.block.system == after.block.system


def _repeats(before: Stretch, after: Stretch) -> bool:
    """The state must carry over, since a loop may also rescale, strain or perturb the system between its runs."""
    return (
        _same_job(before, after)
        and _alike(before, after)
        and before.block.requested == after.block.requested
        and before.data["Step"][-1] == after.data["Step"][0]
        and any(name in after.data for name in _STATE)
        and all(
            np.isclose(before.data[name][-1], after.data[name][0], 1e-5, 0) for name in _STATE if name in after.data
        )
    )


def _resumes(before: Stretch, after: Stretch) -> bool:
    """A finished equilibration is not joined to the production that starts from its restart file."""
    if _same_job(before, after) or not (after.block.deck.restarted and _alike(before, after)):
        return False
    last = before.members[-1]
    interrupted = last.loop_steps is None or last.loop_steps < (last.requested or 0)
    # A killed job's log may stop short of its last restart file.
    end = before.data["Step"][0] + (before.block.requested or 0) if interrupted else before.data["Step"][-1]
    inside = before.data["Step"][0] < after.data["Step"][0] <= max(end, before.data["Step"][-1])
    return bool(inside) and (interrupted or last.command == after.members[0].command)


def _merged(parts: list[Stretch]) -> Stretch:
    first, last = parts[0], parts[-1]
    data = spliced([part.data for part in parts], "Step")
    steps = data["Step"]
    requested = last.data["Step"][0] - steps[0] + (last.block.requested or last.block.done)
    block = replace(
        first.block,
        command=["run", str(requested)],
        loop_steps=None,
        rows=len(steps),
        step_range=(float(steps[0]), float(steps[-1])),
    )
    taken_over = [] if _same_job(first, last) else [part.data["Step"][0] for part in parts[1:]]
    members = tuple(member for part in parts for member in part.members)
    return Stretch(first.file, first.log, block, data, members, tuple(np.searchsorted(steps, taken_over).tolist()))
