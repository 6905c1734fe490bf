"""My workflows."""

from fastapi import Response

from isaes.gateway.workbench.pages import Pages
from isaes.gateway.workbench.visit import Visit

pages = Pages()


@pages.get("/")
async def my_workflows(visit: Visit) -> Response:
    return visit.render("workflows.html", workflows=(await visit.call("ListWorkflows")).workflows)
