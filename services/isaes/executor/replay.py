"""Computes a report's analyses again from its runs' files, and says how each compares."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from isaes.document.cited import stated_in
from isaes.document.differences import differences
from isaes.executor.generated.evidence import evidence_of
from isaes.executor.generated.order import PRELOAD, Order, context_of
from isaes.executor.pool import Pool
from isaes.executor.profiles import profile
from isaes.executor.readings import Seen, views_of
from isaes.runtime.settings import Settings
from isaes.science.analysis import analyse
from isaes.sdk.analysis import Analysis
from isaes.sdk.bundle import ORIGINAL, Logbook, Replayed, RunRecord
from isaes.sdk.dataset import Array, Table
from isaes.sdk.errors import BadInput, IsaesError
from isaes.sdk.examination import Examination
from isaes.sdk.expectation import Expectation
from isaes.sdk.method import Subject
from isaes.sdk.plugins import Plugins
from isaes.sdk.program import Check
from isaes.sdk.reader import Folder, RunFile
from isaes.sdk.record import Json
from isaes.sdk.report import Report

TOLERANCE = 1e-9
"""Relative. Another processor or BLAS adds in another order."""
VERDICT = "verdict"
"""Stands in the place of an analysis's id for what the examination concluded from them all."""
_CONCLUDED: Any = {"verdict", "findings", "estimates", "study", "progress", "messages", "parameters", "datasets"}
_COMPUTED: Any = {
    "status": True,
    "values": True,
    "findings": {"__all__": {"status", "summary"}},
    "estimates": {"__all__": {"column", "value", "standard_error", "effective_samples", "first_row"}},
    "figures": {"__all__": {"series"}},
    "program": {"tables", "constants"},
}
"""A follow-up's analyses are renamed when they are adopted, so names are not compared."""


async def replay(
    report: Report,
    runs: Mapping[str, RunRecord],
    logbook: Logbook,
    locate: Callable[[str], Path | None],
    *,
    plugins: Plugins,
    pool: Pool,
    settings: Settings,
) -> list[Replayed]:
    """`locate` finds a file by its hash. Solvers are not run again, and generated code runs only in `pool`.

    An investigator's analysis that was blocked computed nothing, and is left out.
    """
    bench = _Bench(report, runs, locate, plugins, pool, settings, runs[ORIGINAL].view or runs[ORIGINAL].examination)
    await bench.examine(ORIGINAL)
    for gains in logbook.steps():
        if child := gains.get("child"):
            await bench.examine(child["record"]["id"])
        elif citation := gains.get("citation"):
            bench.cited.add(citation["id"])
        elif made := gains.get("analysis"):
            await bench.repeat(bench.analyses[made["id"]])
    return bench.results


def compare(stated: Analysis, found: Analysis | None) -> Replayed:
    if found is None:
        return Replayed(analysis=stated.id, outcome="different", detail="The inputs no longer give this analysis.")
    return _judged(stated.id, *(each.model_dump(mode="json", include=_COMPUTED) for each in (stated, found)))


def _judged(name: str, stated: Json, found: Json) -> Replayed:
    differing = list(differences(stated, found))
    if beyond := [each for each in differing if not each.within(TOLERANCE)]:
        more = f" {len(beyond) - 1} more differ." if len(beyond) > 1 else ""
        return Replayed(analysis=name, outcome="different", detail=beyond[0].told("the replay") + more)
    if differing:
        return Replayed(analysis=name, outcome="within_tolerance", detail=differing[0].told("the replay"))
    return Replayed(analysis=name, outcome="identical")


@dataclass
class _Bench:
    """What the investigator had before it at one point of the journal."""

    report: Report
    runs: Mapping[str, RunRecord]
    locate: Callable[[str], Path | None]
    plugins: Plugins
    pool: Pool
    settings: Settings
    view: Examination | None
    data: dict[str, Mapping[str, Array]] = field(default_factory=dict)
    cited: set[str] = field(default_factory=set)
    results: list[Replayed] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.analyses = {each.id: each for each in self.report.analyses}

    async def examine(self, label: str) -> None:
        run = self.runs[label]
        self.view = run.view or self.view
        if not run.examination:
            return
        if label == ORIGINAL:
            ids = [
                each.id for examination in (run.examination, run.view) if examination for each in examination.analyses
            ]
        else:
            ids = next(list(each.analyses) for each in self.report.followups if each.id == label)
        try:
            views = await asyncio.to_thread(self._read, run, run.examination)
        except IsaesError as error:
            self.results += [Replayed(analysis=name, outcome="not_replayed", detail=str(error)) for name in ids]
            return
        prefix = "" if label == ORIGINAL else f"{label}/"
        self.data |= {prefix + table.dataset.name: table.data for table in views[-1].tables}
        found = [each for view in (views[-1:] if prefix else views) for each in view.examination.analyses]
        self.results += [
            compare(self.analyses[name], found[at] if at < len(found) else None) for at, name in enumerate(ids)
        ]
        whole = views[0].examination.model_dump(mode="json", include=_CONCLUDED)
        self.results.append(
            _judged(prefix + VERDICT, run.examination.model_dump(mode="json", include=_CONCLUDED), whole)
        )

    async def repeat(self, stated: Analysis) -> None:
        if stated.status == "blocked" and not stated.values:
            return
        try:
            found = await self._execute(stated) if stated.program else await asyncio.to_thread(self._apply, stated)
        except IsaesError as error:
            self.results.append(Replayed(analysis=stated.id, outcome="not_replayed", detail=str(error)))
        else:
            self.results.append(compare(stated, found))

    def _read(self, run: RunRecord, examination: Examination) -> list[Seen]:
        files = {}
        for file in examination.files:
            if not (path := self.locate(file.sha256)):
                raise BadInput(f"{file.file} is known only by its hash.")
            files[file.file] = RunFile(file.file, path, file.size)
        folder = Folder(files, tuple(each for each in examination.skipped if each.file not in files))
        return list(
            views_of(run.manifest, run.receipt, folder, self.plugins, investigated=bool(self.report.investigation))
        )

    def _tables(self, stated: Analysis) -> tuple[Examination, dict[str, Table]]:
        assert self.view
        tables = {each.name: Table(each, self.data[each.name]) for each in self.view.datasets if each.name in self.data}
        needed = {each.dataset for each in stated.used} | {stated.dataset or ""}
        if not self.data or needed & {each.name for each in self.view.datasets} - tables.keys():
            raise BadInput("Its inputs could not be read.")
        return self.view, tables

    def _apply(self, stated: Analysis) -> Analysis:
        view, tables = self._tables(stated)
        of_child = stated.dataset in tables and "followup" in tables[stated.dataset].dataset.metadata
        subject = Subject(stated.dataset, tables, *(((), ()) if of_child else (view.messages, view.progress)))
        asked = Expectation(kind=stated.method, dataset=stated.dataset, parameters=stated.parameters, origin="adaptive")
        return analyse(asked, subject, self.plugins, stated.id)

    async def _execute(self, stated: Analysis) -> Analysis:
        assert stated.program
        view, tables = self._tables(stated)
        checks = [Check(**each.model_dump(include=set(Check.model_fields))) for each in stated.program.receipt.checks]
        citations = [
            each.model_dump(mode="json") | {"numbers": [float(number.value) for number in stated_in(each)]}
            for each in self.report.citations
            if each.id in self.cited
        ]
        literature: dict[str, Any] = {"sources": [each.model_dump(mode="json") for each in self.report.sources]}
        literature["citations"] = citations
        order = Order(tables, stated.program.source, checks, context_of(view) | literature)
        result = await self.pool.run(await asyncio.to_thread(order.job, profile(self.settings, PRELOAD)))
        return evidence_of(order, result, stated.id, stated.title).analysis
