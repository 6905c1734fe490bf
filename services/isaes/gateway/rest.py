"""The transcoder: each public method as an HTTP route."""

from collections import defaultdict
from functools import partial
from typing import Any

from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from isaes.gateway import sessions
from isaes.gateway.door import Door
from isaes.gateway.health import check_ready
from isaes.gateway.openapi import openapi
from isaes.gateway.parsing import read_message
from isaes.gateway.responses import events_response, file_response, json_response, problem_response, status_of
from isaes.gateway.routes import ROUTES, Route
from isaes.gateway.uploads import read_upload
from isaes.gateway.workbench.mount import mount
from isaes.runtime.messages import to_json
from isaes.sdk.errors import IsaesError


def rest_app(door: Door, grpc_port: int) -> FastAPI:
    async def alive(_: Request) -> Response:
        return json_response({"status": "ok"})

    async def ready(_: Request) -> Response:
        await check_ready(door)
        return json_response({"status": "ready", "grpc_port": grpc_port})

    async def document(_: Request) -> Response:
        return json_response(openapi())

    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.add_route("/healthz", alive)
    app.add_route("/readyz", ready)
    app.add_route("/openapi.json", document)
    app.add_route(sessions.PATH, partial(sessions.session, door), ["GET", "POST", "DELETE"])
    by_pattern: dict[str, dict[str, Route]] = defaultdict(dict)
    for route in ROUTES.values():
        by_pattern[route.pattern][route.verb] = route
    # A word goes before a variable, so that `/workflows/runs` is never taken for a workflow's id.
    for pattern in sorted(by_pattern, key=lambda each: [part.startswith("{") for part in each.split("/")]):
        app.add_route(pattern, partial(_transcode, door, by_pattern[pattern]), list(by_pattern[pattern]))
    mount(app, door)
    for kind in (IsaesError, HTTPException, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _as_problem)
    return app


async def _transcode(door: Door, by_verb: dict[str, Route], request: Request) -> Response:
    route = by_verb["GET" if request.method == "HEAD" else request.method]
    caller = await door.admit(route, sessions.credential_of(request), sessions.address_of(request))
    sessions.check_csrf(caller, request)
    if route.is_upload:
        if workflow_id := request.path_params.get("workflow_id"):
            await door.check_workflow(workflow_id, caller)
        async with read_upload(route, request, door.upload_bytes) as messages:
            return json_response(to_json(await door.call(route, messages, caller)))
    message = await read_message(route, request)
    if route.is_download:
        return await file_response(request.scope["path"], door.stream(route, message, caller))
    if route.is_events:
        return await events_response(door.stream(route, message, caller))
    return json_response(to_json(await door.call(route, message, caller)))


async def _as_problem(request: Request, error: Any) -> Response:
    if isinstance(error, IsaesError):
        return problem_response(status_of(error), str(error))
    if isinstance(error, HTTPException):
        detail = f"There is no route {request.method} {request.scope['path']}; /openapi.json lists them."
        return problem_response(error.status_code, detail, error.headers)
    if isinstance(error, ClientDisconnect):
        return problem_response(400, "The request was cut short.")
    return problem_response(
        500, "ISAES failed unexpectedly; the server's log has the details.", {"Connection": "close"}
    )
