"""Puts every page and its stylesheets and scripts on the gateway."""

import hashlib
from functools import partial
from importlib import import_module
from importlib.resources import files
from pathlib import Path

from fastapi import FastAPI, Request, Response

from isaes.gateway.door import Door
from isaes.gateway.workbench.pages import answer
from isaes.gateway.workbench.visit import HEADERS
from isaes.sdk.errors import NotFound

SECTIONS = (
    "sign_in",
    "workflows",
    "runs",
    "records",
    "investigations",
    "account",
    "administration",
    "documentation",
    "reports",
    "proposals",
    "discussions",
    "explorer",
)
"""The modules of this package that have `pages`."""
MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def mount(app: FastAPI, door: Door) -> None:
    for section in SECTIONS:
        for page in import_module(f"{__package__}.{section}").pages.all:
            app.add_route(page.pattern, partial(answer, door, page), [page.verb])
    assets = [*files(__package__).joinpath("static").iterdir(), files("isaes.document") / "templates/report.css"]
    app.add_route("/static/{name}", partial(_static, {each.name: each.read_bytes() for each in assets}))


async def _static(assets: dict[str, bytes], request: Request) -> Response:
    if (name := request.path_params["name"]) not in assets:
        raise NotFound(f"The workbench has no {name}.")
    headers = HEADERS | {"Cache-Control": "no-cache", "ETag": f'"{hashlib.sha256(assets[name]).hexdigest()}"'}
    if request.headers.get("if-none-match") == headers["ETag"]:
        return Response(status_code=304, headers=headers)
    return Response(assets[name], headers=headers, media_type=MEDIA_TYPES[Path(name).suffix])
