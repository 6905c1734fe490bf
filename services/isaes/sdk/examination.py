"""The deterministic result of checking a run."""

from typing import Literal, get_args

from isaes.sdk.analysis import Analysis, Estimate, Finding
from isaes.sdk.dataset import Dataset
from isaes.sdk.reading import Message, Parameter, Progress, RetainedFile, Skipped
from isaes.sdk.record import Record

Verdict = Literal["healthy", "usable_with_caveats", "unassessed", "defective", "incomplete", "failed"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
"""From best to worst."""


class Examination(Record):
    question: str
    verdict: Verdict
    findings: tuple[Finding, ...] = ()
    """Worst first, and each thing said once."""
    estimates: tuple[Estimate, ...] = ()
    """The most important first. A failed run has none."""
    progress: tuple[Progress, ...] = ()
    assumptions: tuple[str, ...] = ()
    """A sentence for each thing that was guessed."""
    datasets: tuple[Dataset, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    files: tuple[RetainedFile, ...] = ()
    parameters: tuple[Parameter, ...] = ()
    messages: tuple[Message, ...] = ()
    analyses: tuple[Analysis, ...] = ()
