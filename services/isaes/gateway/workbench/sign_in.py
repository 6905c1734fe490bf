"""Signing in and out."""

import re

from fastapi import Response

from isaes.gateway import sessions
from isaes.gateway.workbench.pages import Pages
from isaes.gateway.workbench.visit import Visit
from isaes.sdk.errors import Denied, Forbidden
from isaes_protos.accounts.v1.accounts_pb2 import SignInRequest
from isaes_protos.common.v1.common_pb2 import Actor

pages = Pages()
_OWN_PAGE = re.compile(r"/(?![/\\])[!-~]*")


@pages.get("/sign-in", public=True)
async def sign_in_page(visit: Visit) -> Response:
    if not visit.problem and (code := visit.query.get("code")):
        try:
            return await _start(visit, SignInRequest(code=code))
        except Denied:
            visit.problem = "That link has been used already, or is more than ten minutes old."
    return visit.render("sign_in.html", hosted=visit.door.hosted)


@pages.post("/sign-in", back=sign_in_page, public=True)
async def sign_in(visit: Visit) -> Response:
    # There is no session yet to hold a CSRF token, and another site must not sign its visitor in to its own account.
    headers = visit.request.headers
    own = headers.get("origin", "").partition("://")[2] == headers.get("host")
    if not own and headers.get("sec-fetch-site") != "same-origin":
        raise Forbidden("Sign in from this page.")
    asked = SignInRequest(
        username=visit.text("username"), password=visit.text("password"), code=visit.text("code").strip()
    )
    return await _start(visit, asked)


@pages.post("/sign-out", back=sign_in_page)
async def sign_out(visit: Visit) -> Response:
    await visit.door.peers.accounts.sign_out(visit.caller.credential, Actor())
    response = visit.redirect("/sign-in", "You are signed out. Runs and investigations carry on.")
    response.delete_cookie(sessions.COOKIE)
    response.delete_cookie(sessions.PROJECT_COOKIE)
    return response


async def _start(visit: Visit, asked: SignInRequest) -> Response:
    asked.address = visit.caller.address
    visit.door.anonymous_rate.spend(asked.address)
    started = await visit.door.peers.accounts.sign_in(asked, Actor())
    wanted = visit.text("next")
    response = visit.redirect(wanted if _OWN_PAGE.fullmatch(wanted) else "/")
    sessions.keep(started.session, visit.request, response)
    response.delete_cookie(sessions.PROJECT_COOKIE)
    return response
