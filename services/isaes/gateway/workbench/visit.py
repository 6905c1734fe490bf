"""One request to the workbench: who asks, what they typed, and the ways to answer."""

import json
from collections.abc import AsyncIterator
from datetime import datetime
from functools import cache
from typing import Any
from urllib.parse import quote, unquote, urlencode

from fastapi import Request, Response
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from starlette.datastructures import FormData

from isaes.gateway import responses, sessions
from isaes.gateway.door import Caller, Door
from isaes.gateway.routes import ROUTES
from isaes.sdk.errors import BadInput
from isaes_protos.accounts.v1.accounts_pb2 import Credential
from isaes_protos.common.v1.common_pb2 import Actor

HEADERS = responses.HEADERS | {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
}
NOTICE_COOKIE = "isaes_notice"
TONES = {
    "pass": ("pass", "healthy", "completed", "active", "on", "supports"),
    "warn": ("warn", "usable_with_caveats", "blocked", "paused", "interrupted", "budget_exhausted", "mixed"),
    "fail": ("fail", "defective", "incomplete", "failed", "challenges"),
    "busy": ("queued", "running"),
}


class Visit:
    def __init__(self, door: Door, request: Request) -> None:
        self.door, self.request = door, request
        self.caller = Caller(Credential(), sessions.address_of(request), Actor())
        self.query = request.query_params
        self.form = FormData()
        self.problem, self.status = "", 200

    async def call(self, method: str, /, **fields: Any) -> Any:
        """Calls a public method by name, with its request's fields, under the API's own checks."""
        return await self.door.call(ROUTES[method], _request(method, fields), self.caller)

    def stream(self, method: str, /, **fields: Any) -> AsyncIterator[Any]:
        return self.door.stream(ROUTES[method], _request(method, fields), self.caller)

    async def read(self, method: str, /, **fields: Any) -> bytes:
        return b"".join([chunk.data async for chunk in self.stream(method, **fields)])

    @property
    def can_edit(self) -> bool:
        """Only decides which controls are drawn. The door decides what is allowed."""
        return self.caller.actor.role in ("editor", "admin")

    def text(self, name: str) -> str:
        return str(self.form.get(name, ""))

    def whole(self, name: str, label: str) -> int:
        try:
            return int(self.text(name))
        except ValueError:
            raise BadInput(f"{label} must be a whole number.") from None

    def refused(self, action: str) -> bool:
        """Whether this page is being drawn again because the form that posts to `action` was refused."""
        return bool(self.problem) and self.request.scope["path"] == unquote(action.partition("#")[0])

    def typed(self, name: str, otherwise: Any = "") -> Any:
        return self.form.get(name, otherwise)

    def render(self, template: str, /, **context: Any) -> Response:
        notice = unquote(self.request.cookies.get(NOTICE_COOKIE, ""))
        html = templates().get_template(template).render(visit=self, notice=notice, **context)
        response = Response(html, self.status, HEADERS, "text/html")
        if notice:
            response.delete_cookie(NOTICE_COOKIE)
        return response

    def redirect(self, url: str, notice: str = "") -> Response:
        """The notice shows once, on the next page. It travels in a cookie, so that no link can put words there."""
        response = Response(status_code=303, headers=HEADERS | {"Location": url})
        if notice:
            response.set_cookie(NOTICE_COOKIE, quote(notice[:300], safe=""), max_age=30, httponly=True)
        return response


def api(method: str, /, **fields: Any) -> str:
    """The REST address of a method, for downloads, event streams and uploads."""
    route = ROUTES[method]
    path = route.path.format(**{name: quote(fields.pop(name)) for name in route.variables})
    return f"{path}?{urlencode(fields)}" if fields else path


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals["api"] = api
    environment.filters |= {"when": _when, "size": _size, "tag": _tag, "commas": "{:,}".format, "parsed": _parsed}
    environment.filters["literal"] = lambda value: json.dumps(value, ensure_ascii=False)
    return environment


def _request(method: str, fields: dict[str, Any]) -> Any:
    try:
        return ROUTES[method].asked(**fields)
    except ValueError as error:
        raise BadInput(f"{error}.") from None


def _when(moment: str) -> Markup:
    """In UTC, until the page's script has put it in the reader's own zone."""
    if not moment:
        return Markup()
    return Markup('<time datetime="{}">{:%d %b %Y, %H:%M} UTC</time>').format(moment, datetime.fromisoformat(moment))


def _size(count: int) -> str:
    unit = min(max(count.bit_length() - 1, 0) // 10, 3)
    return f"{round(count / 1024**unit, 1):g} {('bytes', 'KiB', 'MiB', 'GiB')[unit]}"


def _tag(word: str) -> Markup:
    tone = next((tone for tone, words in TONES.items() if word.lower() in words), "note")
    return Markup('<span class="tag {}">{}</span>').format(tone, word.replace("_", " ")) if word else Markup()


def _parsed(text: str) -> Any:
    return json.loads(text or "null")
