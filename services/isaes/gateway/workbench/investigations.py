"""Retained investigations: their progress, their evidence and their controls."""

import asyncio
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from fastapi import Response
from markupsafe import Markup

from isaes.document import bibliography, outline
from isaes.document.values import values_of
from isaes.gateway.workbench.excerpts import excerpts
from isaes.gateway.workbench.pages import Pages
from isaes.gateway.workbench.visit import Visit
from isaes.sdk.analysis import Analysis
from isaes.sdk.errors import NotFound
from isaes.sdk.extraction import Extraction
from isaes.sdk.numbers import format_measurement
from isaes.sdk.report import Conclusions

pages = Pages()

CONTROLS = {
    "pause": ("queued", "running"),
    "resume": ("paused",),
    "retry": ("blocked", "failed"),
    "cancel": ("queued", "running", "paused", "blocked", "failed"),
}
"""The statuses at which each is offered."""
WORDING = {
    "spans": outline.spans,
    "verdicts": outline.VERDICTS,
    "lead_ins": outline.LEAD_INS,
    "entry": bibliography.entry,
    "conflicts": bibliography.conflicts,
    "identity": bibliography.IDENTITY,
    "measurement": format_measurement,
}
"""The report's own, so that a page and a report never say one thing in two ways."""


@dataclass(frozen=True)
class Meter:
    name: str
    used: int
    limit: int


@pages.get("/investigations")
async def investigation_list(visit: Visit) -> Response:
    filters = {name: visit.query[name] for name in ("workflow_id", "run_id") if visit.query.get(name)}
    archived = "archived" in visit.query
    found = await visit.call(
        "ListInvestigations", page_token=visit.query.get("page_token", ""), include_archived=archived, **filters
    )
    return visit.render("investigations.html", found=found, filters=filters, archived=archived, **WORDING)


@pages.get("/investigations/{investigation_id}")
async def investigation_page(visit: Visit, investigation_id: str) -> Response:
    context = await _gather(visit, investigation_id)
    investigation = context["investigation"]
    return visit.render(
        "investigation.html",
        controls=[action for action, statuses in CONTROLS.items() if investigation.status in statuses],
        meters=list(_meters(investigation)),
        in_browser=_in_browser,
        **context,
    )


@pages.post("/investigations/{investigation_id}/controls/{action}", back=investigation_page)
async def control(visit: Visit, investigation_id: str, action: str) -> Response:
    if action not in CONTROLS:
        raise NotFound(f"An investigation's controls are {', '.join(CONTROLS)}.")
    await visit.call(f"{action.capitalize()}Investigation", id=investigation_id)
    return visit.redirect(f"/investigations/{investigation_id}")


@pages.post("/investigations/{investigation_id}/review", back=investigation_page)
async def review(visit: Visit, investigation_id: str) -> Response:
    job = await visit.call("StartJob", id=investigation_id, purpose="review", executor=visit.text("executor"))
    return visit.redirect(f"/investigations/{job.id}")


@pages.get("/investigations/{investigation_id}/analyses/{analysis_id}")
async def analysis_page(visit: Visit, investigation_id: str, analysis_id: str) -> Response:
    context = await _gather(visit, investigation_id)
    if all(each.id != analysis_id for each in context["evidence"].analyses):
        raise NotFound(f"This investigation has no analysis {analysis_id[:80]!r}.")
    content = await visit.read("ReadEvidence", id=investigation_id, name=f"{analysis_id}.json")
    analysis = Analysis.model_validate_json(content)
    plates = await asyncio.to_thread(_plates, analysis) if analysis.figures else []
    return visit.render("analysis.html", analysis=analysis, values=values_of(analysis), plates=plates, **context)


@pages.get("/investigations/{investigation_id}/sources/{source_id}")
async def source_page(visit: Visit, investigation_id: str, source_id: str) -> Response:
    context = await _gather(visit, investigation_id)
    conclusions = context["conclusions"]
    if not (source := next((each for each in conclusions.sources if each.id == source_id), None)):
        raise NotFound(f"This investigation has no source {source_id[:80]!r}.")
    citations, text = [each for each in conclusions.citations if each.source == source.id], []
    if source.extraction_sha256:
        content = await visit.read("ReadEvidence", id=investigation_id, name=f"{source.id}.json")
        text = excerpts(Extraction.model_validate_json(content), citations)
    pictured = [each.page for each in context["evidence"].page_images if each.source == source.id]
    return visit.render("source.html", source=source, citations=citations, text=text, pictured=pictured, **context)


async def _gather(visit: Visit, investigation_id: str) -> dict[str, Any]:
    # The status first: a page that has stopped refreshing then holds all that led up to the stop.
    investigation = await visit.call("GetInvestigation", id=investigation_id, brief=True)
    evidence = await visit.call("GetEvidence", id=investigation_id)
    conclusions = Conclusions.model_validate_json(evidence.conclusions_json)
    home = f"/investigations/{investigation.id}"
    places = {each.id: f"{home}/analyses/{each.id}" for each in evidence.analyses}
    places |= {each.id: f"{home}/sources/{each.id}" for each in conclusions.sources}
    places |= {each.id: f"{home}/sources/{each.source}#{each.id}" for each in conclusions.citations}
    places |= {each.id: f"{home}#{each.id}" for each in conclusions.claims}
    return WORDING | {
        "investigation": investigation,
        "evidence": evidence,
        "conclusions": conclusions,
        "home": home,
        "places": places,
    }


def _meters(investigation: Any) -> Iterator[Meter]:
    for field, limit in investigation.policy.budgets.ListFields():
        name = field.name.removeprefix("max_")
        yield Meter(name, investigation.usage.get(name, 0), limit)


def _in_browser(advice: str) -> str:
    """A stop's advice names a command, where this page has a button."""

    def button(found: re.Match[str]) -> str:
        return f"{'Choose' if found[1] == 'R' else 'choose'} {found[2].capitalize()} investigation"

    return re.sub(r"([Rr])un `isaes (resume|retry) [\w-]+`", button, advice)


def _plates(analysis: Analysis) -> list[Markup]:
    # An analysis without figures is spared matplotlib's import.
    from isaes.document.drawing import draw

    return [Markup(draw(figure).svg) for figure in analysis.figures]
