"""What a report says and in what order, chosen and worded once for every format that lays it out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from isaes.document.assembly import gaps
from isaes.document.bibliography import conflicts
from isaes.document.job import Fact, facts
from isaes.document.job import findings as job_findings
from isaes.document.values import values_of
from isaes.sdk.analysis import Analysis, Estimate, Finding, Rows
from isaes.sdk.claim import BoundNumber, Claim, Review
from isaes.sdk.dataset import Dataset
from isaes.sdk.figure import Figure
from isaes.sdk.numbers import format_measurement, format_number
from isaes.sdk.reading import Progress
from isaes.sdk.report import FollowUp, Report

T = TypeVar("T")

FIGURES, MAX_FIGURES = 3, 9
"""Each takes tens of milliseconds to draw, so only a problem or a claim earns one beyond the first few."""
MAX_SELECTED = 24
MAX_ANALYSES = 60
MAX_ROWS = 150
MAX_VALUES = 40

VERDICTS = {
    "healthy": ("Healthy", "pass", "Every check that could be made passed."),
    "usable_with_caveats": ("Usable with caveats", "warn", "Read the warnings first."),
    "unassessed": ("Unassessed", "insufficient", "Nothing numerical could be checked."),
    "defective": ("Defective", "fail", "A check failed. Do not rely on what it affects."),
    "incomplete": ("Incomplete", "fail", "The run was cut short."),
    "failed": ("Failed", "fail", "The run crashed or diverged, so no averages are given."),
}
"""Each verdict's name, the finding status whose colour it takes, and its meaning."""
LEAD_INS = {
    "supports": "",
    "challenges": "Contradicted:",
    "mixed": "Only partly supported:",
    "not_comparable": "Cannot be compared:",
    "insufficient": "Not established:",
}
"""Put before a claim's text, so that what the evidence does not support never reads as a finding."""
SEVERITY = ("fail", "warn", "insufficient", "note", "pass")
ENDINGS = {"crashed": "Crashed", "cut_short": "Cut short", "finished": "Finished"}
"""Worst first."""


@dataclass(frozen=True)
class Some(Generic[T]):
    """The first few of a list, and a count of those left to `report.json`."""

    shown: Sequence[T]
    more: int


@dataclass(frozen=True)
class Ending:
    progress: Progress
    word: str
    extent: str


@dataclass(frozen=True)
class Result:
    estimate: Estimate
    measurement: str
    error_kind: str
    window: str
    samples: str


@dataclass(frozen=True)
class Plate:
    number: int
    figure: Figure
    analysis: Analysis


@dataclass(frozen=True)
class Source:
    """Where the numbers of an analysis came from."""

    dataset: str
    columns: str
    window: str
    file: str | None
    sha256: str | None


@dataclass(frozen=True)
class Evidence:
    analysis: Analysis
    sources: Some[Source]
    values: Some[tuple[str, str]]


@dataclass(frozen=True)
class Contradiction:
    """Something that speaks against the run, a claim or a source."""

    kind: str
    """A finding's status, a claim's assessment, `conflict` or `retracted`."""
    text: str
    refers_to: Sequence[str]
    """Ids of claims, analyses and sources."""


@dataclass(frozen=True)
class Outline:
    report: Report
    verdict: tuple[str, str, str]
    endings: Some[Ending]
    findings: Sequence[Finding]
    leading: int
    """How many findings page one holds. An answer takes the room of two, but never that of a problem."""
    gaps: Sequence[str]
    """What was left unchecked or unread."""
    results: Some[Result]
    plates: Sequence[Plate]
    """The first belongs on page one. The figures of one analysis follow each other."""
    undrawn: int
    evidence: Some[Evidence]
    contradictions: Some[Contradiction]
    unfinished: Some[Analysis]
    methods: str
    references: Sequence[str]
    job_findings: Sequence[Fact]
    job: Sequence[Fact]
    """The five outcomes and the brief."""


def outline(report: Report) -> Outline:
    """Choose what to show. However large the run, what a claim or bound number cites is among it."""
    findings = sorted(
        report.findings, key=lambda finding: SEVERITY.index("insufficient" if finding.accepted else finding.status)
    )
    runs: list[Report | FollowUp] = [report, *report.followups]
    datasets = {dataset.name: dataset for run in runs for dataset in run.datasets}
    hashes = {file.file: file.sha256 for run in runs for file in run.files}
    cited = _cited(report)
    ranked = _by_importance(report, findings, cited)
    chosen = {analysis.id for analysis in ranked[:MAX_ANALYSES]} | {*cited, *report.figures}
    shown = [analysis for analysis in report.analyses if analysis.id in chosen]
    troubled = [finding.analysis for finding in findings if finding.status in ("fail", "warn")]
    drawn = _figures([analysis for analysis in ranked if analysis.id in chosen], {*cited, *troubled})
    if report.figures:
        drawn = _selected(report, drawn)
    plates = [Plate(number, figure, analysis) for number, (analysis, figure) in enumerate(drawn, 1)]
    quoted = {(number.analysis, number.path) for number in _numbers(report)}
    endings = sorted(report.progress, key=lambda progress: list(ENDINGS).index(progress.ending))
    completed = [analysis for analysis in report.analyses if analysis.status == "completed"]
    results = some(report.estimates)
    return Outline(
        report=report,
        verdict=VERDICTS[report.verdict],
        endings=some([Ending(each, ENDINGS[each.ending], _extent(each)) for each in endings]),
        findings=findings,
        leading=min(5, max(3 if report.summary else 5, sum(each.status in ("fail", "warn") for each in findings))),
        gaps=list(gaps(report, report.analyses)),
        results=Some([_result(each, datasets.get(each.dataset)) for each in results.shown], results.more),
        plates=plates,
        job=list(facts(report.job)) if report.job else [],
        job_findings=list(job_findings(report.job)) if report.job else [],
        undrawn=sum(len(analysis.figures) for analysis in report.analyses) - len(plates),
        evidence=Some([_evidence(each, datasets, hashes, quoted) for each in shown], len(report.analyses) - len(shown)),
        contradictions=some(list(_contradictions(report))),
        unfinished=some([analysis for analysis in report.analyses if analysis.status != "completed"]),
        methods=" ".join(some(_once(analysis.procedure for analysis in completed)).shown),
        references=some(_once(reference for analysis in completed for reference in analysis.references)).shown,
    )


def some(items: Sequence[T], limit: int = MAX_ROWS) -> Some[T]:
    return Some(items[:limit], max(0, len(items) - limit))


def reviews_of(claim: Claim, report: Report) -> list[Review]:
    """They stand directly below the claim."""
    return [each for each in report.reviews if each.claim == claim.id]


def spans(text: str, numbers: Iterable[BoundNumber], field: str) -> list[tuple[str, BoundNumber | None]]:
    """Split a field's text into plain stretches and the numbers that link to evidence."""
    parts: list[tuple[str, BoundNumber | None]] = []
    position = 0
    for number in sorted((each for each in numbers if each.field == field), key=lambda each: each.start):
        parts += [(text[position : number.start], None), (text[number.start : number.end], number)]
        position = number.end
    return [*parts, (text[position:], None)]


def _numbers(report: Report) -> list[BoundNumber]:
    groups = [report.numbers, *(each.numbers for each in report.claims), *(each.numbers for each in report.decisions)]
    others: list[FollowUp | Review] = [*report.followups, *report.reviews]
    return [number for group in (*groups, *(each.numbers for each in others)) for number in group]


def _cited(report: Report) -> list[str]:
    numbers = _numbers(report)
    assessed: list[Claim | Review] = [*report.claims, *report.reviews]
    return _once([*(name for each in assessed for name in each.analyses), *(each.analysis for each in numbers)])


def _by_importance(report: Report, findings: Sequence[Finding], cited: Sequence[str]) -> list[Analysis]:
    """Problems first, then the leading result, what claims rest on, and the rest."""
    across = report.study.analyses if report.study else ()
    order = _once(
        [
            *(finding.analysis for finding in findings if finding.status in ("fail", "warn")),
            *(estimate.analysis for estimate in report.estimates[:1] if not across or estimate.analysis in across),
            *across[:FIGURES],
            *cited,
            *(finding.analysis for finding in findings[:5]),
            *(estimate.analysis for estimate in report.estimates[:5]),
            *(analysis.id for analysis in report.analyses if analysis.status in ("failed", "blocked")),
            *(finding.analysis for finding in findings),
            *(analysis.id for analysis in report.analyses),
        ]
    )
    analyses = {analysis.id: analysis for analysis in report.analyses}
    return [analyses[name] for name in order if name in analyses]


def _figures(ranked: Sequence[Analysis], needed: set[str]) -> list[tuple[Analysis, Figure]]:
    """Every analysis's main figure gets room before any second one, which then stands beside its first."""
    drawn: list[tuple[Analysis, Figure]] = []
    candidates = [(place, each, figure) for each in ranked for place, figure in enumerate(each.figures)]
    for _, analysis, figure in sorted(candidates, key=lambda candidate: candidate[0]):
        room = len(drawn) < (MAX_FIGURES if analysis.id in needed else FIGURES)
        if room and all(other != figure for _, other in drawn):
            drawn.append((analysis, figure))
    order = [analysis.id for analysis in ranked]
    return sorted(drawn, key=lambda pair: order.index(pair[0].id))


def _selected(report: Report, usual: Sequence[tuple[Analysis, Figure]]) -> list[tuple[Analysis, Figure]]:
    """The investigator's choice, then every usual figure that shows a problem or qualifies a claim."""
    analyses = {analysis.id: analysis for analysis in report.analyses}
    adverse = {name for claim in report.claims if _is_qualified(claim) for name in claim.analyses}
    adverse |= {finding.analysis for finding in report.findings if finding.status in ("fail", "warn")}
    adverse |= {
        each.id
        for each in report.analyses
        if each.status != "completed" or any(finding.status in ("fail", "warn") for finding in each.findings)
    }
    chosen = [(analyses[name], figure) for name in report.figures for figure in analyses[name].figures]
    chosen = chosen[:MAX_SELECTED]
    return chosen + [pair for pair in usual if pair[0].id in adverse and pair not in chosen]


def _is_qualified(claim: Claim) -> bool:
    return claim.assessment != "supports" or bool(claim.caveats)


def _contradictions(report: Report) -> Iterator[Contradiction]:
    """Failed checks include those of an investigator's analyses, whether or not it made a claim of them."""
    for place, claim in enumerate(report.claims):
        if claim.assessment in ("challenges", "mixed"):
            text = f"{LEAD_INS[claim.assessment]} “{claim.text}”"
            yield Contradiction(claim.assessment, text, (claim.id, *claim.analyses, *claim.citations))
        for other in conflicts(claim, report.claims[:place]):
            text = f"One claim has two assessments, {other.assessment} and {claim.assessment}; both stand."
            yield Contradiction("conflict", text.replace("_", " "), (other.id, claim.id))
    for review in (each for each in report.reviews if each.assessment in ("weakened", "refuted")):
        text = f"The review by {review.attribution} finds {review.claim} {review.assessment}."
        yield Contradiction(review.assessment, text, (review.claim, *review.analyses))
    failed = [(each.analysis, each) for each in report.findings]
    failed += [
        (analysis.id, each)
        for analysis in report.analyses
        if report.standing[analysis.id] == "exploratory"
        for each in analysis.findings
    ]
    for name, finding in dict.fromkeys(failed):
        if finding.status == "fail":
            accepted = f" Accepted: {finding.accepted}" if finding.accepted else ""
            yield Contradiction("fail", finding.summary + accepted, (name,))
    for source in report.sources:
        if source.work.standing == "retracted":
            yield Contradiction("retracted", f"“{source.label}” has been retracted.", (source.id,))


def _extent(progress: Progress) -> str:
    if progress.done is None:
        return ""
    requested = "" if progress.requested is None else f" of {progress.requested:,.12g}"
    return f"{progress.done:,.12g}{requested} {progress.unit}"


def _result(estimate: Estimate, dataset: Dataset | None) -> Result:
    samples = estimate.effective_samples
    return Result(
        estimate,
        format_measurement(estimate.value, estimate.standard_error, estimate.unit),
        "too short for an error bar" if estimate.standard_error is None else estimate.error_kind,
        _window(estimate.first_row, dataset.rows) if dataset else f"from {estimate.first_row + 1:,}",
        "–" if samples is None else f"{samples:,.0f}" if samples >= 10 else format_number(samples, 2),
    )


def _window(start: int, stop: int) -> str:
    """Rows as people count them: from 1, with both ends included."""
    return f"{start + 1:,}–{stop:,}" if stop > start else "none"


def _evidence(
    analysis: Analysis, datasets: dict[str, Dataset], hashes: dict[str, str], quoted: set[tuple[str | None, str | None]]
) -> Evidence:
    def source(rows: Rows) -> Source:
        file = datasets[rows.dataset].file if rows.dataset in datasets else None
        columns = ", ".join(rows.columns[:8]) + (" …" if len(rows.columns) > 8 else "")
        return Source(rows.dataset, columns, _window(rows.start, rows.stop), file, hashes.get(file or ""))

    used = some(analysis.used, 8)
    defined = (value for value in values_of(analysis) if value.content is not None)
    ordered = sorted(defined, key=lambda value: ((analysis.id, value.path) not in quoted, value.siblings > 1))
    values = some(ordered, MAX_VALUES)
    return Evidence(
        analysis,
        Some([source(rows) for rows in used.shown], used.more),
        Some([(value.path, value.printed()) for value in values.shown], values.more),
    )


def _once(texts: Iterable[str | None]) -> list[str]:
    return [text for text in dict.fromkeys(texts) if text]
