"""From what was read to a verdict: decide what to expect, evaluate it, and say what was found."""

from collections.abc import Iterable, Sequence

from isaes.science.analysis import analyse, column_of, unevaluated
from isaes.science.config import Config
from isaes.science.design import design_of
from isaes.science.expectations import Plan, plan
from isaes.science.members import Run, find_runs
from isaes.science.overrides import Overrides, accept
from isaes.science.results import final_values
from isaes.science.study import Judged, derive, relative_error, tabulate, temper
from isaes.science.verdict import curate_estimates, curate_findings, findings_of, said_once_across_runs, verdict
from isaes.sdk.analysis import Analysis, Estimate, Finding
from isaes.sdk.dataset import Table
from isaes.sdk.errors import BadInput
from isaes.sdk.examination import Examination, Study
from isaes.sdk.expectation import Expectation
from isaes.sdk.method import Subject
from isaes.sdk.plugins import Plugins
from isaes.sdk.reading import Reading

DEFAULT_QUESTION = "Is this run sound, and which of its results can be trusted?"
MAX_ILLUSTRATED = 60
"""How many of the runs' own analyses keep their figures, which are most of a report's size."""


def examine(reading: Reading, config: Config, question: str | None, plugins: Plugins, prefix: str = "A") -> Examination:
    """Deterministic. Raises BadInput for a declared check that cannot be evaluated as written."""
    return examine_with_tables(reading, config, question, plugins, prefix)[0]


def examine_with_tables(
    reading: Reading, config: Config, question: str | None, plugins: Plugins, prefix: str = "A"
) -> tuple[Examination, list[Table]]:
    """Also returns the values of every dataset, those derived from a study among them."""
    planned, runs = plan(reading, plugins), find_runs(reading)
    examiner = _Examiner(reading, planned, runs, config, plugins, prefix)
    examiner.check_runs()
    own = len(examiner.analyses)
    study = examiner.check_study() if runs else None
    analyses = examiner.analyses
    if verdict(findings_of(analyses)) != "failed":
        examiner.overrides.refuse_unused()

    # What the runs say together comes before what each says alone.
    ranked = sorted(analyses[own:], key=relative_error) + analyses[:own]
    findings = said_once_across_runs(curate_findings(findings_of(ranked)), examiner.owners)
    estimates = curate_estimates(ranked)
    examination = Examination(
        question=(question or "").strip() or config.question or DEFAULT_QUESTION,
        verdict=verdict(findings),
        findings=findings,
        estimates=estimates,
        study=study,
        progress=tuple(reading.progress),
        assumptions=planned.assumptions([each for each in analyses if each.origin == "guessed"]),
        datasets=tuple(table.dataset for table in examiner.tables.values()),
        skipped=tuple(reading.skipped),
        files=tuple(reading.files),
        parameters=tuple(reading.parameters),
        messages=tuple(reading.messages),
        analyses=(*_with_few_figures(analyses[:own], findings, estimates), *analyses[own:]),
    )
    return examination, list(examiner.tables.values())


class _Examiner:
    def __init__(
        self, reading: Reading, planned: Plan, runs: Sequence[Run], config: Config, plugins: Plugins, prefix: str
    ) -> None:
        self.planned, self.runs, self.config, self.plugins, self.prefix = planned, runs, config, plugins, prefix
        self.tables = dict(planned.tables)
        self.subject = Subject(None, self.tables, reading.messages, reading.progress)
        self.overrides = Overrides(config.overrides, plugins)
        self.owners = {name: run.name for run in runs for name in (run.name, *run.parts)}
        self.analyses: list[Analysis] = []
        self.named: dict[str, list[Analysis]] = {}

    def check_runs(self) -> None:
        for expectation in self.planned.health:
            self.keep(self.evaluate(expectation))
        failed = self.failed_runs()
        for expectation in self.planned.checks:
            # Averages of a run that crashed or diverged mean nothing, though its other checks may show the cause.
            withheld = expectation.kind == "stationary" and self.owner(expectation.dataset) in failed
            if withheld and expectation.origin != "declared":
                self.overrides.apply(expectation)
                continue
            analysis = self.evaluate(expectation)
            if withheld:
                analysis = unevaluated(
                    expectation, "a run that failed has no valid averages", self.subject, analysis.id
                )
            if (
                analysis.findings
                or analysis.estimates
                or analysis.status != "completed"
                or analysis.origin == "declared"
            ):
                self.keep(analysis)
                if expectation.name:
                    self.named.setdefault(expectation.name, []).append(self.analyses[-1])
        failed = self.failed_runs()
        for at, analysis in enumerate(self.analyses):
            sources = {self.owner(name) for name in _datasets(analysis)}
            if analysis.estimates and sources & failed:
                self.analyses[at] = analysis.model_copy(update={"estimates": ()})

    def check_study(self) -> Study:
        design, own = design_of(self.runs), len(self.analyses)
        if barren := [run.name for run in self.runs if not run.parts]:
            self.keep(_without_results(barren, self.next_id()))
        judged = self.judge_runs()
        for table, expectations in derive(design, judged, self.planned.tables):
            self.tables[table.dataset.name] = table
            for expectation in expectations:
                self.keep(temper(self.evaluate(expectation), table))
        return tabulate(design, judged, self.analyses[own:])

    def judge_runs(self) -> list[Judged]:
        findings: dict[str | None, list[Finding]] = {}
        for finding in findings_of(self.analyses):
            findings.setdefault(self.owner(finding.dataset, finding.file), []).append(finding)
        failed, averages = self.failed_runs(), curate_estimates(self.analyses)
        results: dict[str | None, list[Estimate]] = {}
        for result in (*averages, *final_values(self.planned.tables.values(), self.analyses)):
            if self.owner(result.dataset) not in failed:
                results.setdefault(self.owner(result.dataset), []).append(result)
        judged = []
        for run in self.runs:
            own = curate_findings(findings.get(run.name, ()))
            keyed: dict[tuple[str, str], Estimate] = {}
            for result in results.get(run.name, ()):
                keyed.setdefault((run.parts[result.dataset], result.column), result)
            judged.append(Judged(run, verdict(own), own, keyed))
        return judged

    def owner(self, *names: str | None) -> str | None:
        """The run of a study to which a dataset or file belongs; None for all the rest."""
        return next((self.owners[name] for name in names if name in self.owners), None)

    def failed_runs(self) -> set[str | None]:
        failed = {
            self.owner(finding.dataset, finding.file)
            for finding in findings_of(self.analyses)
            if finding.status == "fail" and finding.verdict == "failed"
        }
        crashes = {self.owner(each.file) for each in self.subject.progress if each.ending == "crashed"}
        if None in crashes:
            # A crash that names no run may be that of any which does not show that it finished.
            finished = {self.owner(each.file) for each in self.subject.progress if each.ending == "finished"}
            failed |= {run.name for run in self.runs} - finished
        return failed

    def next_id(self) -> str:
        return f"{self.prefix}{len(self.analyses) + 1}"

    def keep(self, analysis: Analysis) -> None:
        self.analyses.append(accept(analysis, self.config.accepted))

    def evaluate(self, expectation: Expectation) -> Analysis:
        expectation = self.overrides.apply(expectation)
        try:
            return analyse(expectation, self.subject, self.plugins, self.next_id(), self.named)
        except BadInput as error:
            if expectation.origin != "declared":
                return unevaluated(expectation, str(error), self.subject, self.next_id())
            column = column_of(expectation)
            check = f"{expectation.kind} check" + (f" of {column}" if column else "")
            raise BadInput(f"The {check} in isaes.toml cannot be evaluated: {error}") from None


def _datasets(analysis: Analysis) -> Iterable[str]:
    return {each.dataset for each in analysis.estimates} | {each.dataset for each in analysis.used}


def _without_results(names: Sequence[str], analysis_id: str) -> Analysis:
    findings = tuple(
        Finding(
            kind="study",
            status="warn",
            summary=f"{name} holds no results that could be read, unlike the runs beside it.",
            advice="Check whether its job started.",
            file=name,
            analysis=analysis_id,
            numerical=False,
        )
        for name in names
    )
    return Analysis(
        id=analysis_id,
        method="study",
        origin="read",
        title="Runs without results",
        values={"runs": len(names)},
        findings=findings,
    )


def _with_few_figures(
    analyses: Sequence[Analysis], findings: Sequence[Finding], estimates: Sequence[Estimate]
) -> list[Analysis]:
    drawn = {each.id for each in analyses if each.figures}
    problems = [each.analysis for each in findings if each.status in ("fail", "warn")]
    leading = [each.analysis for each in estimates[:10]] + [each.analysis for each in findings]
    ranked = (*problems, *leading, *(each.id for each in analyses))
    kept = set([name for name in dict.fromkeys(ranked) if name in drawn][:MAX_ILLUSTRATED])
    return [each if each.id in kept else each.model_copy(update={"figures": ()}) for each in analyses]
