"""Account: the caller's projects, tokens and own model key."""

from typing import Any

from fastapi import Response

from isaes.gateway import sessions
from isaes.gateway.workbench.pages import Pages
from isaes.gateway.workbench.visit import Visit
from isaes.sdk.errors import NotFound

pages = Pages()


@pages.get("/account")
async def account_page(visit: Visit) -> Response:
    return await _draw(visit, created=None)


@pages.post("/account/project", back=account_page)
async def switch_project(visit: Visit) -> Response:
    project = visit.text("project")
    if project not in (await visit.call("GetAccount")).projects:
        raise NotFound("You are not a member of that project.")
    response = visit.redirect("/", f"You are now working in {project}.")
    response.set_cookie(sessions.PROJECT_COOKIE, project, httponly=True, samesite="lax")
    return response


@pages.post("/account/tokens", back=account_page)
async def create_token(visit: Visit) -> Response:
    """Answered with the page itself, since a redirect would have to carry the secret in an address or a cookie."""
    days = visit.whole("days", "Days until it expires")
    return await _draw(
        visit, await visit.call("CreateToken", label=visit.text("label"), role=visit.text("role"), days=days)
    )


@pages.post("/account/tokens/{token_id}/revoke", back=account_page)
async def revoke_token(visit: Visit, token_id: str) -> Response:
    await visit.call("RevokeToken", id=token_id)
    return visit.redirect("/account", "The token is revoked.")


@pages.post("/account/provider", back=account_page)
async def save_key(visit: Visit) -> Response:
    typed = {name: visit.text(name) for name in ("provider", "model", "api_key", "base_url")}
    await visit.call("SetProviderKey", image_inputs="image_inputs" in visit.form, **typed)
    return visit.redirect("/account", "Your key is saved.")


@pages.post("/account/provider/remove", back=account_page)
async def remove_key(visit: Visit) -> Response:
    await visit.call("RemoveProviderKey")
    return visit.redirect("/account", "Your key is removed.")


async def _draw(visit: Visit, created: Any) -> Response:
    account = await visit.call("GetAccount")
    if not account.role:
        return visit.render("account.html", account=account)
    return visit.render(
        "account.html",
        account=account,
        created=created,
        provider=await visit.call("GetProviderState"),
        tokens=(await visit.call("ListTokens")).tokens,
        restrictions=await visit.call("GetRestrictions"),
    )
