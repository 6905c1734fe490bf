"""What kind of study a set of runs is, from the inputs that differ between them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from isaes.science.members import INDEX, SEED, Run, Setting
from isaes.science.verdict import listed
from isaes.sdk.examination import StudyKind

COUNT = re.compile(r"n?_?cells|n[xyz]|mesh|grid|res(olution)?|elements", re.IGNORECASE)
_STEP = re.compile(r"d[xyzt]|h|delta_?[txyz]|time_?step|spacing", re.IGNORECASE)
_BOOKKEEPING = re.compile(
    r".*(steps|sweeps|interval|every|iterations|procs|threads|job|host|date|elapsed|wall|file|path).*"
    r"|n_?(run|eq|equil|prod)|end_?time|points|faces|n_?samples",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Design:
    resolution: str | None
    """The grid size or time step that is refined."""
    swept: tuple[str, ...]
    """The other inputs that differ, without those that merely follow another."""
    seeds: tuple[str, ...]
    repeated: bool
    """Some runs share all their inputs."""

    @property
    def inputs(self) -> tuple[str, ...]:
        return (*filter(None, [self.resolution]), *self.swept)

    @property
    def kind(self) -> StudyKind:
        if self.resolution:
            return "refinement"
        if set(self.swept) - {"variant"}:
            return "sweep"
        return "replicas" if self.repeated else "runs"

    def describe(self, count: int) -> str:
        repeats = ", with replicas" if self.repeated else ""
        if self.resolution:
            at = f" at each {listed(self.swept)}" if self.swept else ""
            return f"{count:,} runs that refine {self.resolution}{at}{repeats}"
        if self.kind == "sweep":
            return f"{count:,} runs that sweep {listed(self.swept)}{repeats}"
        if self.kind == "replicas":
            return f"{count:,} replicas" if self.seeds else f"{count:,} runs whose known inputs are the same"
        return f"{count:,} runs with no known input in which they differ"


def design_of(runs: Sequence[Run]) -> Design:
    names = dict.fromkeys(name for run in runs for name in run.settings)
    columns = {name: [run.settings.get(name) for run in runs] for name in names}
    # A run that died early may lack a setting, which is no difference.
    varied = [name for name, values in columns.items() if len(set(values) - {None}) > 1]
    seeds = tuple(name for name in varied if SEED.fullmatch(name))
    inputs = [name for name in varied if not any(each.fullmatch(name) for each in (SEED, INDEX, _BOOKKEEPING))]
    sizes = [name for pattern in (COUNT, _STEP) for name in inputs if pattern.fullmatch(name)]
    sizes = [name for name in sizes if all(v is None or (not isinstance(v, str) and v > 0) for v in columns[name])]
    # A reader's count of cells comes with its dimensions, which a number in a name does not.
    sizes.sort(key=lambda name: name != "cells")
    resolution = sizes[0] if sizes else None
    swept: list[str] = []
    for name in sorted(inputs, key=lambda name: (name in sizes, name == "variant")):
        # A physical input that changes with the grid makes the runs different problems; a label does not.
        label = name in sizes or name == "variant" or _is_level(name)
        leaders = [*swept, resolution] if resolution and label else swept
        if name != resolution and not any(_in_step(columns[name], columns[each]) for each in leaders):
            swept.append(name)
    if resolution:
        levels: dict[tuple[Setting | None, ...], set[Setting | None]] = {}
        for run in runs:
            levels.setdefault(point(run, swept), set()).add(run.settings.get(resolution))
        if all(len(each - {None}) < 2 for each in levels.values()):
            resolution = None
    points = {point(run, [*filter(None, [resolution]), *swept]) for run in runs}
    return Design(resolution, tuple(swept), seeds, len(points) < len(runs))


def point(run: Run, names: Sequence[str]) -> tuple[Setting | None, ...]:
    return tuple(run.settings.get(name) for name in names)


def _is_level(name: str) -> bool:
    return name.lower() in ("n", "x", "level", "lev", "refine", "refinement", "value")


def _in_step(one: Sequence[Setting | None], other: Sequence[Setting | None]) -> bool:
    pairs = {pair for pair in zip(one, other, strict=True) if None not in pair}
    return 1 < len(pairs) == len({left for left, _ in pairs}) == len({right for _, right in pairs})
