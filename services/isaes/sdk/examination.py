"""The deterministic result of checking a run."""

from typing import Literal, get_args

from isaes.sdk.analysis import Analysis, Estimate, Finding
from isaes.sdk.dataset import Dataset
from isaes.sdk.reading import Message, Parameter, Progress, RetainedFile, Skipped
from isaes.sdk.record import Record

Verdict = Literal["healthy", "usable_with_caveats", "unassessed", "defective", "incomplete", "failed"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
"""From best to worst."""
StudyKind = Literal["refinement", "replicas", "sweep", "runs"]


class Member(Record):
    """One run of a study."""

    name: str
    parameters: dict[str, float | str]
    verdict: Verdict
    finding: Finding | None
    """Its worst, unless all is well."""
    results: tuple[Estimate | None, ...]
    """One for each of the study's quantities."""


class Study(Record):
    kind: StudyKind
    description: str
    parameters: tuple[str, ...]
    """The inputs that differ."""
    quantities: tuple[str, ...]
    """The main results."""
    members: tuple[Member, ...]
    """Bad runs first."""
    analyses: tuple[str, ...]
    """Those that look across the runs."""


class Examination(Record):
    question: str
    verdict: Verdict
    revised: bool = False
    """The declared checks were changed after the results were seen."""
    executed: bool = False
    """ISAES ran the program itself, from a retained version, so the declared checks predate the results."""
    findings: tuple[Finding, ...] = ()
    """Worst first, and each thing said once."""
    estimates: tuple[Estimate, ...] = ()
    """The most important first. A failed run has none."""
    study: Study | None = None
    progress: tuple[Progress, ...] = ()
    assumptions: tuple[str, ...] = ()
    """A sentence for each thing that was guessed."""
    datasets: tuple[Dataset, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    files: tuple[RetainedFile, ...] = ()
    parameters: tuple[Parameter, ...] = ()
    messages: tuple[Message, ...] = ()
    analyses: tuple[Analysis, ...] = ()
