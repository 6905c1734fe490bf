"""A run: how it stands, how it lies among the others of a sweep, and its page."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any

from fastapi import Response

from isaes.gateway.workbench.pages import Pages
from isaes.gateway.workbench.visit import Visit

pages = Pages()
REPORT_WAIT = timedelta(minutes=2)
INVESTIGATION_WAIT = timedelta(seconds=10)


@dataclass(frozen=True)
class Standing:
    run: Any
    reports: Sequence[Any]
    investigations: Sequence[Any]

    @cached_property
    def parameters(self) -> dict[str, Any]:
        return json.loads(self.run.parameters_json or "null") or {}

    @property
    def verdict(self) -> str:
        """That of the first report, which no revision alters."""
        return str(self.reports[-1].verdict) if self.reports else ""

    @property
    def checking(self) -> bool:
        """A run that cannot be read never gets a report, so the wait for one has an end."""
        return bool(self.run.manifest_sha256) and not self.reports and _age(self.run.finished_at) < REPORT_WAIT

    @property
    def busy(self) -> bool:
        if self.run.status in ("running", "interrupted") or self.checking:
            return True
        if self.investigations:
            return self.investigations[0].status in ("queued", "running")
        return (
            bool(self.reports and self.run.policy_revision) and _age(self.reports[-1].created_at) < INVESTIGATION_WAIT
        )


@dataclass(frozen=True)
class Sweep:
    varied: list[str]
    points: list[Standing]


async def standing_of(visit: Visit, run: Any) -> Standing:
    reports = await visit.call("ListReports", run_id=run.id, page_size=500)
    investigations = await visit.call("ListInvestigations", run_id=run.id)
    return Standing(run, reports.reports, investigations.investigations)


def sweep_of(standings: Sequence[Standing]) -> Sweep | None:
    """The runs of the latest version to have run, in the order of the parameters in which they differ."""
    given = [each for each in standings if each.parameters]
    alike = [each for each in given if each.run.version_id == given[0].run.version_id]
    points = [each for each in alike if each.parameters.keys() == alike[0].parameters.keys()]
    names = points[0].parameters if points else {}
    varied = [name for name in names if any(each.parameters[name] != names[name] for each in points)]

    def place(point: Standing) -> list[tuple[float, str]]:
        values = [point.parameters[name] for name in varied]
        return [(value, "") if isinstance(value, int | float) else (0, str(value)) for value in values]

    return Sweep(varied, sorted(points, key=place)) if varied else None


@pages.get("/runs/{run_id}")
async def run_page(visit: Visit, run_id: str) -> Response:
    run = await visit.call("GetRun", id=run_id)
    contents = await visit.call("GetRunContents", id=run_id) if run.manifest_sha256 else None
    return visit.render(
        "run.html",
        standing=await standing_of(visit, run),
        workflow=await visit.call("GetWorkflow", id=run.workflow_id),
        manifest=contents and json.loads(contents.manifest_json),
        receipt=contents and json.loads(contents.receipt_json or "null"),
    )


@pages.post("/runs/{run_id}/check", back=run_page)
async def check(visit: Visit, run_id: str) -> Response:
    await visit.call("PrepareReport", run_id=run_id)
    return visit.redirect(f"/runs/{run_id}")


@pages.post("/runs/{run_id}/retry", back=run_page)
async def retry(visit: Visit, run_id: str) -> Response:
    await visit.call("ProcessRun", id=run_id)
    return visit.redirect(f"/runs/{run_id}")


@pages.post("/runs/{run_id}/investigate", back=run_page)
async def investigate(visit: Visit, run_id: str) -> Response:
    return visit.redirect(f"/investigations/{(await visit.call('EnqueueInvestigation', run_id=run_id)).id}")


def _age(moment: str) -> timedelta:
    return datetime.now(UTC) - datetime.fromisoformat(moment) if moment else timedelta.max
