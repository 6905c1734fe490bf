"""What differs between two retained reports."""

import asyncio
import json
from typing import Any

from sqlalchemy import Row

from isaes.presentation import plans
from isaes.presentation.columns import read_table
from isaes.runtime.service import Runtime
from isaes.science.comparison import Difference, compare
from isaes.sdk.dataset import Table
from isaes.sdk.report import Report
from isaes.sdk.run import Manifest, View
from isaes_protos.revisions.v1.revisions_pb2 import ReportComparison


async def compare_reports(runtime: Runtime, a: Row[Any], b: Row[Any]) -> ReportComparison:
    (left, left_tables, left_choices), (right, right_tables, right_choices) = [await _side(runtime, r) for r in (a, b)]
    results = await asyncio.to_thread(compare, (left, left_tables), (right, right_tables))
    if same_run := a.run_id == b.run_id:
        quantities = sorted(map(_of_same_data, results.quantities), key=lambda each: each.result == "consistent")
        results = results.model_copy(update={"quantities": tuple(quantities)})
    return ReportComparison(
        results_json=results.model_dump_json(),
        changes_json=json.dumps([each.model_dump() for each in plans.changes_between(left_choices, right_choices)]),
        findings_only_in_a_json=_only_in(left, right),
        findings_only_in_b_json=_only_in(right, left),
        same_run=same_run,
    )


async def _side(runtime: Runtime, row: Row[Any]) -> tuple[Report, list[Table], dict[str, Any]]:
    blobs, project = runtime.blobs, row.project
    report, view = await blobs.load(project, row.sha256, Report), await blobs.load(project, row.view_sha256, View)
    tables = await asyncio.to_thread(
        lambda: [read_table(each, blobs.read(project, view.tables[each.name])) for each in report.datasets]
    )
    choices = plans.plan_of(await blobs.load(project, row.manifest_sha256, Manifest))
    if revised := report.revision:
        choices["commentary"] = [each.text for each in revised.commentary]
        choices |= revised.view.model_dump(mode="json") if revised.view else {}
    return report, tables, choices


def _of_same_data(each: Difference) -> Difference:
    """Two estimates from the same data are not independent, so the test between two runs does not apply."""
    same = (each.a.value, each.a.standard_error) == (each.b.value, each.b.standard_error)
    return Difference(a=each.a, b=each.b, result="consistent" if same else "untested", difference=each.difference)


def _only_in(one: Report, other: Report) -> str:
    """Whatever their analyses are numbered."""
    shared = {each.model_dump_json(exclude={"analysis"}) for each in other.findings}
    own = (each for each in one.findings if each.model_dump_json(exclude={"analysis"}) not in shared)
    return json.dumps([each.model_dump(mode="json") for each in own])
