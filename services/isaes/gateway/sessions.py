"""A browser's way in: a session in a cookie. These routes are REST alone, since gRPC has no cookies."""

from fastapi import Request, Response

from isaes.gateway.door import Caller, Door, bearer
from isaes.gateway.parsing import read_object
from isaes.gateway.responses import json_response
from isaes.runtime.messages import from_json
from isaes.sdk.errors import BadInput, Forbidden
from isaes_protos.accounts.v1.accounts_pb2 import Credential, SignInRequest
from isaes_protos.common.v1.common_pb2 import Actor

PATH = "/api/session"
COOKIE = "isaes_session"
CSRF_HEADER = "X-CSRF-Token"
PROJECT_HEADER = "X-Isaes-Project"
PROJECT_COOKIE = "isaes_project"
SIGN_IN_FIELDS = ("username", "password", "code")


async def session(door: Door, request: Request) -> Response:
    """POST signs in, GET gives the CSRF token again, and DELETE signs out."""
    if request.method == "POST":
        return await _sign_in(door, request)
    caller = await door.identify(credential_of(request), address_of(request))
    check_csrf(caller, request)
    if request.method != "DELETE":
        return json_response({"csrf_token": caller.csrf_token})
    await door.peers.accounts.sign_out(caller.credential, Actor())
    response = json_response({"csrf_token": ""})
    response.delete_cookie(COOKIE)
    return response


def credential_of(request: Request) -> Credential:
    if "authorization" in request.headers:
        return bearer(request.headers["authorization"])
    project = request.headers.get(PROJECT_HEADER) or request.cookies.get(PROJECT_COOKIE, "")
    return Credential(session=request.cookies.get(COOKIE, ""), project=project)


def keep(session: str, request: Request, response: Response) -> None:
    response.set_cookie(COOKIE, session, httponly=True, samesite="lax", secure=request.url.scheme == "https")


def address_of(request: Request) -> str:
    return request.client.host if request.client else ""


def check_csrf(caller: Caller, request: Request) -> None:
    if request.method not in ("GET", "HEAD"):
        caller.check_csrf(request.headers.get(CSRF_HEADER, ""))


async def _sign_in(door: Door, request: Request) -> Response:
    door.anonymous_rate.spend(address_of(request))
    # Another site's page cannot send this type unasked, and so cannot sign its visitor in to an account of its own.
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise Forbidden("Sign in with Content-Type: application/json.")
    given = await read_object(request)
    if given.keys() - set(SIGN_IN_FIELDS):
        raise BadInput("Sign in with a username and a password, or with a code.")
    asked = from_json(given | {"address": address_of(request)}, SignInRequest)
    started = await door.peers.accounts.sign_in(asked, Actor())
    response = json_response({"csrf_token": started.csrf_token, "expires_at": started.expires_at})
    keep(started.session, request, response)
    return response
