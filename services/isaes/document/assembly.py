"""Puts an examination and an investigation's conclusions together as one report."""

import base64
from collections.abc import Iterable, Iterator, Sequence
from importlib.metadata import version

from isaes.document.bibliography import source_gaps
from isaes.document.standing import standing_of, tried
from isaes.sdk.analysis import Analysis
from isaes.sdk.examination import Examination
from isaes.sdk.record import sha256
from isaes.sdk.report import Conclusions, Report, Snapshot

LISTED = 5
"""A limitation names this many things and counts the rest, which the report lists elsewhere."""


def assemble(
    examination: Examination, run_name: str, snapshot: Snapshot | None = None, images: Iterable[bytes] = ()
) -> Report:
    """Build the report. Limitations that follow from the evidence are added whatever the investigator wrote."""
    conclusions = snapshot.conclusions if snapshot else Conclusions()
    analyses = examination.analyses + (snapshot.analyses if snapshot else ())
    # The investigator's own come first, because bound numbers refer to them by position.
    limitations = (
        *conclusions.limitations,
        *_stop(conclusions),
        *gaps(examination, analyses),
        *source_gaps(conclusions),
        "Only the listed checks were made. They do not show that the model describes the real system.",
        *_judgement(conclusions),
    )
    return Report(
        **dict(examination)
        | dict(conclusions)
        | {
            "analyses": analyses,
            "standing": {each.id: standing_of(each, examination) for each in analyses},
            "tried": tried(examination, analyses, conclusions.decisions),
            "limitations": limitations,
            "title": conclusions.title or f"{'Investigation of' if snapshot else 'Report on'} {run_name}",
            "run_name": run_name,
            "isaes_version": version("isaes"),
            "images": {sha256(image): base64.b64encode(image).decode() for image in images},
        }
    )


def gaps(examination: Examination, analyses: Sequence[Analysis]) -> Iterator[str]:
    """A sentence for each kind of thing that was not read, or not checked to the end."""
    yield from _unfinished(analyses)
    yield from _unchecked(examination, analyses)


def _stop(conclusions: Conclusions) -> Iterator[str]:
    if conclusions.status != "completed":
        reason = "" if conclusions.stop_reason in (None, "", conclusions.status) else f" ({conclusions.stop_reason})"
        missing = f" Not done: {', '.join(conclusions.missing_stages)}." if conclusions.missing_stages else ""
        yield f"This report is partial: the investigation's status is {conclusions.status}{reason}.{missing}"


def _unfinished(analyses: Sequence[Analysis]) -> Iterator[str]:
    outcomes = {"failed": "failed", "blocked": "could not be run", "insufficient": "had too little to go on"}
    for status, outcome in outcomes.items():
        found = [analysis for analysis in analyses if analysis.status == status]
        if len(found) == 1:
            reason = f": {found[0].error.rstrip('.')}" if found[0].error else ""
            yield f"{found[0].id} ({found[0].title}) {outcome}{reason}."
        elif found:
            yield f"{len(found)} analyses {outcome}: {_some([f'{each.id} ({each.title})' for each in found])}."


def _unchecked(examination: Examination, analyses: Sequence[Analysis]) -> Iterator[str]:
    if examination.skipped:
        yield f"Not read: {_some([skipped.file for skipped in examination.skipped])}."
    completed = [analysis for analysis in analyses if analysis.status == "completed"]
    checked = {each.dataset for each in completed} | {rows.dataset for each in completed for rows in each.used}
    if unchecked := [dataset.name for dataset in examination.datasets if dataset.name not in checked]:
        yield f"Read, but no check of its own was completed: {_some(unchecked)}."
    if examination.verdict == "unassessed":
        yield "No numerical expectation could be checked; declare one under [[checks]] in isaes.toml."


def _judgement(conclusions: Conclusions) -> Iterator[str]:
    if authors := sorted({claim.attribution for claim in conclusions.claims}):
        yield (
            f"Assessments are the judgement of the investigator ({', '.join(authors)}). Their numbers are checked "
            "against the evidence; their reasoning is not."
        )


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:LISTED]) + (f" and {len(names) - LISTED} more" if len(names) > LISTED else "")
