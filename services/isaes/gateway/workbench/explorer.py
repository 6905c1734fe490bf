"""The dataset explorer. The page carries a view's state, and its script fetches the columns and draws them."""

import json
from typing import Literal

from fastapi import Response

from isaes.gateway.workbench.pages import Pages
from isaes.gateway.workbench.proposals import propose
from isaes.gateway.workbench.reports import WHOLE_LIST, content_of
from isaes.gateway.workbench.visit import Visit, api
from isaes.sdk.dataset import Dataset
from isaes.sdk.errors import NotFound
from isaes.sdk.revision import MAX_PLOTS, Plot, Scale, ViewState

pages = Pages()
FIRST_PLOTS = 4


@pages.get("/reports/{report_id}/explorer")
async def explorer(visit: Visit, report_id: str) -> Response:
    report, content = await visit.call("GetReport", id=report_id), await content_of(visit, report_id)
    datasets = [Dataset.model_validate(each) for each in content["datasets"] if each["columns"]]
    saved, proposal = None, None
    if view_id := visit.query.get("view", visit.text("view")):
        saved = await visit.call("GetView", id=view_id)
    elif proposal_id := visit.query.get("proposal"):
        proposal = await visit.call("GetProposal", id=proposal_id)
    if ((source := saved or proposal) and source.report_id != report.id) or (proposal and proposal.kind != "view"):
        raise NotFound("This report has no such view.")
    state = saved.state_json if saved else proposal.after_json if proposal else None
    view = ViewState.model_validate_json(state) if state else _first_view(datasets, visit.query.get("dataset"))
    shown = {plot.analysis for plot in view.plots}
    given = {
        "view": view.model_dump(mode="json"),
        "datasets": [_offered(each) for each in datasets],
        "figures": {each["id"]: each["figures"] for each in content["analyses"] if each["id"] in shown},
        "columns": api("ReadColumns", id=report.id),
        "maxPlots": MAX_PLOTS,
    }
    views = (await visit.call("ListViews", report_id=report.id, page_size=WHOLE_LIST)).views
    return visit.render(
        "explorer.html",
        report=report,
        datasets=datasets,
        given=json.dumps(given, separators=(",", ":")),
        saved=saved,
        proposal=proposal,
        views=views,
    )


@pages.post("/reports/{report_id}/proposals/view", back=explorer)
async def propose_view(visit: Visit, report_id: str) -> Response:
    saved = await visit.call("GetView", id=visit.text("view"))
    reason = f"Show the saved view “{saved.name}” in the report."
    return await propose(visit, report_id, kind="view", commentary=reason, change_json=saved.state_json)


def _first_view(datasets: list[Dataset], wanted: str | None) -> ViewState:
    if not datasets:
        return ViewState()
    dataset = next((each for each in datasets if each.name == wanted), datasets[0])
    columns = [each.name for each in dataset.columns if each.name != dataset.axis] or [dataset.axis or ""]
    y_axis = Scale(log=dataset.layout == "iterations")
    plots = (
        Plot(dataset=dataset.name, x=dataset.axis, y=column, style=_style(dataset), y_axis=y_axis)
        for column in columns[:FIRST_PLOTS]
    )
    return ViewState(plots=tuple(plots))


def _offered(dataset: Dataset) -> dict[str, object]:
    columns = [each.name for each in dataset.columns]
    return {"name": dataset.name, "rows": dataset.rows, "columns": columns, "x": dataset.axis, "style": _style(dataset)}


def _style(dataset: Dataset) -> Literal["points", "line"]:
    """A line would suggest an order that a plain table's rows may not have."""
    return "points" if dataset.layout in ("table", "refinement") else "line"
