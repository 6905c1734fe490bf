"""Administration: an admin's members and audit log, and an operator's AI policies, quotas and reservations."""

from typing import Any

from fastapi import Response

from isaes.gateway.workbench.pages import Pages
from isaes.gateway.workbench.visit import Visit

pages = Pages()
HOME = "/administration"
AUDIT_ROWS = 25


@pages.get(HOME)
async def administration_page(visit: Visit) -> Response:
    actor = visit.caller.actor
    context: dict[str, Any] = {"audit": None, "members": [], "reservations": []}
    # Someone who is neither is refused here, in the door's words.
    if actor.role == "admin" or not actor.operator:
        token = visit.query.get("page_token", "")
        context["audit"] = await visit.call("ListAudit", page_size=AUDIT_ROWS, page_token=token)
        context["members"] = (await visit.call("ListMembers")).members
    if actor.operator:
        context["reservations"] = (await visit.call("ListReservations")).reservations
    restrictions = await visit.call("ListRestrictions" if actor.operator else "GetRestrictions")
    return visit.render("administration.html", restrictions=restrictions, **context)


@pages.post(HOME + "/members", back=administration_page)
async def set_member(visit: Visit) -> Response:
    member = await visit.call("SetMember", name=visit.text("member").strip(), role=visit.text("role"))
    stepped_down = member.name == visit.caller.actor.user and member.role != "admin"
    return visit.redirect("/account" if stepped_down else HOME, f"{member.name} now has the {member.role} role.")


@pages.post(HOME + "/members/{name}/remove", back=administration_page)
async def remove_member(visit: Visit, name: str) -> Response:
    await visit.call("RemoveMember", name=name)
    return visit.redirect("/account" if name == visit.caller.actor.user else HOME, f"{name} is no longer a member.")


@pages.post(HOME + "/organisations/{name}", back=administration_page)
async def set_ai_policy(visit: Visit, name: str) -> Response:
    lists = {each: visit.text(each).replace(",", " ").split() for each in ("providers", "models", "hosts")}
    flags = {each: each in visit.form for each in ("enabled", "installation_model")}
    await visit.call("SetAiPolicy", name=name, **lists, **flags)
    return visit.redirect(HOME, f"The external AI policy of {name} is saved.")


@pages.post(HOME + "/quotas", back=administration_page)
async def set_quota(visit: Visit) -> Response:
    limits = {unit: visit.whole(unit, unit.capitalize()) for unit in ("tokens", "calls") if visit.text(unit).strip()}
    await visit.call("SetQuota", scope=visit.text("scope"), name=visit.text("holder").strip(), **limits)
    return visit.redirect(HOME, "The quota is saved." if limits else "The quota is removed.")


@pages.post(HOME + "/reservations/{reservation_id}", back=administration_page)
async def reconcile(visit: Visit, reservation_id: str) -> Response:
    await visit.call("Reconcile", id=reservation_id, tokens=visit.whole(f"billed-{reservation_id}", "Tokens billed"))
    return visit.redirect(HOME, "The reservation is closed.")
