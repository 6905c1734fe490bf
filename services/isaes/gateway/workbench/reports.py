"""Reports: the list, one report with its proposals and revisions, and two side by side."""

import json
from typing import Any

from fastapi import Response

from isaes.document.outline import VERDICTS
from isaes.gateway.workbench.pages import Pages
from isaes.gateway.workbench.visit import HEADERS, Visit
from isaes.sdk.numbers import format_measurement

pages = Pages()
DOCUMENT_POLICY = (
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'; sandbox allow-popups"
)
"""The document's own policy narrows this to its one stylesheet. The sandbox keeps it out of the workbench's origin."""
WHOLE_LIST = 500


@pages.get("/reports")
async def reports(visit: Visit) -> Response:
    listed = await visit.call("ListReports", page_token=visit.query.get("page", ""))
    return visit.render("reports.html", listed=listed, verdicts=VERDICTS)


@pages.get("/reports/{report_id}")
async def report_page(visit: Visit, report_id: str) -> Response:
    report = await visit.call("GetReport", id=report_id)
    of_report = {"report_id": report_id, "page_size": WHOLE_LIST}
    family = (await visit.call("ListReports", run_id=report.run_id, page_size=WHOLE_LIST)).reports
    recent = (await visit.call("ListReports")).reports
    return visit.render(
        "report.html",
        report=report,
        content=await content_of(visit, report_id),
        outdated=(await visit.call("GetReportPlan", id=report_id)).outdated,
        proposals=await visit.call("ListProposals", report_id=report_id, page_token=visit.query.get("page", "")),
        revisions=(await visit.call("ListRevisions", **of_report)).revisions,
        discussions=(await visit.call("ListDiscussions", **of_report)).sessions,
        views=(await visit.call("ListViews", **of_report)).views,
        others=list({each.id: each for each in (*family, *recent) if each.id != report_id}.values()),
        verdicts=VERDICTS,
        measurement=format_measurement,
    )


@pages.get("/reports/{report_id}/document")
async def document(visit: Visit, report_id: str) -> Response:
    """The retained bytes themselves."""
    html = await visit.read("ReadReport", id=report_id, name="report.html")
    return Response(html, headers=HEADERS | {"Content-Security-Policy": DOCUMENT_POLICY}, media_type="text/html")


@pages.get("/reports/{report_id}/comparison")
async def comparison(visit: Visit, report_id: str) -> Response:
    a, b = [await visit.call("GetReport", id=each) for each in (report_id, visit.query.get("with", ""))]
    compared = await visit.call("CompareReports", id=a.id, other_id=b.id)
    return visit.render(
        "comparison.html", a=a, b=b, compared=compared, verdicts=VERDICTS, measurement=format_measurement
    )


async def content_of(visit: Visit, report_id: str) -> Any:
    return json.loads(await visit.read("ReadReport", id=report_id, name="report.json"))
