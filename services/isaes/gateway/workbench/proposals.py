"""The forms of a report's page: proposing, deciding, applying, and running a revision."""

import asyncio
import json
import tomllib

from fastapi import Response
from starlette.background import BackgroundTask

from isaes.gateway.workbench.pages import Pages
from isaes.gateway.workbench.reports import report_page
from isaes.gateway.workbench.visit import Visit
from isaes.sdk.errors import BadInput

pages = Pages()
PATIENCE_SECONDS = 2
"""A revision that takes longer goes on behind the page, where it can be cancelled."""


@pages.post("/reports/{report_id}/proposals/interpretation", back=report_page)
async def propose_interpretation(visit: Visit, report_id: str) -> Response:
    evidence = [str(each) for each in visit.form.getlist("evidence")]
    return await propose(visit, report_id, kind="interpretation", commentary=visit.text("words"), evidence=evidence)


@pages.post("/reports/{report_id}/proposals/analysis", back=report_page)
async def propose_analysis(visit: Visit, report_id: str) -> Response:
    try:
        change = json.dumps({"add": tomllib.loads(visit.text("entries"))}, default=str)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise BadInput(f"The entries are not valid TOML: {error}.") from None
    return await propose(visit, report_id, kind="analysis", commentary=visit.text("reason"), change_json=change)


async def propose(visit: Visit, report_id: str, **fields: object) -> Response:
    made = await visit.call("Propose", report_id=report_id, report_sha256=visit.text("report_sha256"), **fields)
    return _back_to(visit, made.report_id, made.id)


@pages.post("/reports/{report_id}/proposals/{proposal_id}/decision", back=report_page)
async def decide(visit: Visit, report_id: str, proposal_id: str) -> Response:
    if not (method := {"approve": "ApproveProposal", "reject": "RejectProposal"}.get(visit.text("decision"))):
        raise BadInput("Choose Approve or Reject.")
    decided = await visit.call(
        method, id=proposal_id, note=visit.text("note"), report_sha256=visit.text("report_sha256")
    )
    return _back_to(visit, decided.report_id, decided.id)


@pages.post("/reports/{report_id}/proposals/{proposal_id}/apply", back=report_page)
async def apply(visit: Visit, report_id: str, proposal_id: str) -> Response:
    revision = await visit.call("ApplyProposal", id=proposal_id, report_sha256=visit.text("report_sha256"))
    return _back_to(visit, revision.report_id, revision.id)


@pages.post("/reports/{report_id}/regenerate", back=report_page)
async def regenerate(visit: Visit, report_id: str) -> Response:
    revision = await visit.call("RegenerateReport", id=report_id)
    return _back_to(visit, revision.report_id, revision.id)


@pages.post("/reports/{report_id}/revisions/{revision_id}/run", back=report_page)
async def run(visit: Visit, report_id: str, revision_id: str) -> Response:
    revision = await visit.call("GetRevision", id=revision_id)
    running = asyncio.create_task(visit.call("RunRevision", id=revision.id))
    await asyncio.wait([running], timeout=PATIENCE_SECONDS)
    if running.done():
        running.result()
    response = _back_to(visit, revision.report_id, revision.id)
    response.background = BackgroundTask(asyncio.wait, [running])
    return response


@pages.post("/reports/{report_id}/revisions/{revision_id}/cancel", back=report_page)
async def cancel(visit: Visit, report_id: str, revision_id: str) -> Response:
    revision = await visit.call("CancelRevision", id=revision_id)
    return _back_to(visit, revision.report_id, revision.id)


@pages.post("/reports/{report_id}/revisions/{revision_id}/retry", back=report_page)
async def retry(visit: Visit, report_id: str, revision_id: str) -> Response:
    revision = await visit.call("RetryRevision", id=revision_id)
    return _back_to(visit, revision.report_id, revision.id)


def _back_to(visit: Visit, report_id: str, record_id: str) -> Response:
    return visit.redirect(f"/reports/{report_id}#{record_id}")
