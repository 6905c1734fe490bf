"""From what was read to a verdict: decide what to expect, evaluate it, and say what was found."""

from isaes.science.analysis import analyse, column_of, unevaluated
from isaes.science.config import Config
from isaes.science.expectations import plan
from isaes.science.verdict import curate_estimates, curate_findings, verdict
from isaes.sdk.analysis import Analysis
from isaes.sdk.errors import BadInput
from isaes.sdk.examination import Examination
from isaes.sdk.expectation import Expectation
from isaes.sdk.method import Subject
from isaes.sdk.plugins import Plugins
from isaes.sdk.reading import Reading

DEFAULT_QUESTION = "Is this run sound, and which of its results can be trusted?"


def examine(reading: Reading, config: Config, question: str | None, plugins: Plugins, prefix: str = "A") -> Examination:
    """Deterministic. Raises BadInput for a declared check that cannot be evaluated as written."""
    planned = plan(reading, plugins)
    subject = Subject(None, planned.tables, reading.messages, reading.progress)
    analyses: list[Analysis] = []
    for expectation in planned.health:
        analyses.append(_evaluate(expectation, subject, plugins, f"{prefix}{len(analyses) + 1}"))
    failed = verdict(curate_findings(analyses)) == "failed"
    for expectation in planned.checks:
        # Averages of a run that crashed or diverged mean nothing, though its other checks may show the cause.
        withheld = failed and expectation.kind == "stationary"
        if withheld and expectation.origin != "declared":
            continue
        analysis = _evaluate(expectation, subject, plugins, f"{prefix}{len(analyses) + 1}")
        if withheld:
            analysis = unevaluated(expectation, "a run that failed has no valid averages", subject, analysis.id)
        if analysis.findings or analysis.estimates or analysis.status != "completed" or analysis.origin == "declared":
            analyses.append(analysis)

    findings = curate_findings(analyses)
    outcome = verdict(findings)
    if outcome == "failed":
        analyses = [analysis.model_copy(update={"estimates": ()}) for analysis in analyses]
    return Examination(
        question=(question or "").strip() or config.question or DEFAULT_QUESTION,
        verdict=outcome,
        findings=findings,
        estimates=curate_estimates(analyses),
        progress=tuple(reading.progress),
        assumptions=planned.assumptions([each for each in analyses if each.origin == "guessed"]),
        datasets=tuple(table.dataset for table in planned.tables.values()),
        skipped=tuple(reading.skipped),
        files=tuple(reading.files),
        parameters=tuple(reading.parameters),
        messages=tuple(reading.messages),
        analyses=tuple(analyses),
    )


def _evaluate(expectation: Expectation, subject: Subject, plugins: Plugins, analysis_id: str) -> Analysis:
    try:
        return analyse(expectation, subject, plugins, analysis_id)
    except BadInput as error:
        if expectation.origin != "declared":
            return unevaluated(expectation, str(error), subject, analysis_id)
        column = column_of(expectation)
        check = f"{expectation.kind} check" + (f" of {column}" if column else "")
        raise BadInput(f"The {check} in isaes.toml cannot be evaluated: {error}") from None
