"""Archiving and deleting a record of any kind, with what depends on it in view."""

from fastapi import Response

from isaes.gateway.workbench.pages import Pages
from isaes.gateway.workbench.visit import Visit

pages = Pages()
KINDS_WITH_PAGES = ("workflow", "version", "run", "report", "investigation")


@pages.get("/records/{record_id}")
async def record_page(visit: Visit, record_id: str) -> Response:
    found = await visit.call("GetDependents", id=record_id)
    # The refusal names the API's option, where this page has a box.
    visit.problem = visit.problem.replace(
        "delete them too with `cascade`", "select “Also delete all that depends on it”"
    )
    name = ""
    if found.record.kind in ("workflow", "run") and found.record.state != "deleted":
        name = (await visit.call(f"Get{found.record.kind.title()}", id=record_id)).name
    return visit.render("record.html", found=found, name=name, linked=KINDS_WITH_PAGES)


@pages.post("/records/{record_id}/archive", back=record_page)
async def archive(visit: Visit, record_id: str) -> Response:
    await visit.call("ArchiveRecord", id=record_id)
    return visit.redirect(f"/records/{record_id}", "It is archived: hidden from lists, with everything kept.")


@pages.post("/records/{record_id}/unarchive", back=record_page)
async def unarchive(visit: Visit, record_id: str) -> Response:
    await visit.call("UnarchiveRecord", id=record_id)
    return visit.redirect(f"/records/{record_id}", "It is back in the lists.")


@pages.post("/records/{record_id}/delete", back=record_page)
async def delete(visit: Visit, record_id: str) -> Response:
    count = len((await visit.call("DeleteRecord", id=record_id, cascade="cascade" in visit.form)).records)
    return visit.redirect("/", f"Deleted {count:,} record{'s' * (count != 1)}.")
