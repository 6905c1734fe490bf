"""How a page or a form is declared, and what every request for one goes through."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlencode

from fastapi import Request, Response
from starlette.datastructures import FormData

from isaes.gateway import sessions
from isaes.gateway.door import Door
from isaes.gateway.limits import BODY_BYTES
from isaes.gateway.parsing import body_of
from isaes.gateway.responses import status_of
from isaes.gateway.workbench.visit import Visit
from isaes.sdk.errors import BadInput, Denied, IsaesError

Handler = Callable[..., Awaitable[Response]]
"""Takes the visit, then the path's variables by name."""


@dataclass(frozen=True)
class Page:
    verb: str
    pattern: str
    handler: Handler
    back: Handler | None = None
    public: bool = False


class Pages:
    def __init__(self) -> None:
        self.all: list[Page] = []

    def get(self, pattern: str, *, public: bool = False) -> Callable[[Handler], Handler]:
        return self._adding("GET", pattern, None, public)

    def post(self, pattern: str, *, back: Handler, public: bool = False) -> Callable[[Handler], Handler]:
        """If the form is refused, `back` draws its page again, given those of the path's variables that it takes."""
        return self._adding("POST", pattern, back, public)

    def _adding(self, verb: str, pattern: str, back: Handler | None, public: bool) -> Callable[[Handler], Handler]:
        def add(handler: Handler) -> Handler:
            self.all.append(Page(verb, pattern, handler, back, public))
            return handler

        return add


async def answer(door: Door, page: Page, request: Request) -> Response:
    visit = Visit(door, request)
    try:
        if not page.public:
            visit.caller = await door.identify(sessions.credential_of(request), sessions.address_of(request))
        if page.back is None:
            return await page.handler(visit, **request.path_params)
        visit.form = await _read_form(request)
        visit.caller.check_csrf(visit.text("csrf_token") or request.headers.get(sessions.CSRF_HEADER, ""))
        return await _submit(visit, page.handler, page.back)
    except IsaesError as error:
        if isinstance(error, Denied) and "authorization" not in request.headers:
            wanted = request.url.path + f"?{request.url.query}".rstrip("?") if page.verb == "GET" else "/"
            return visit.redirect("/sign-in" + ("" if wanted == "/" else f"?{urlencode({'next': wanted})}"))
        visit.status = status_of(error)
        return visit.render("problem.html", problem=str(error))


async def _submit(visit: Visit, handler: Handler, back: Handler) -> Response:
    variables = visit.request.path_params
    try:
        return await handler(visit, **variables)
    except IsaesError as error:
        visit.problem, visit.status = str(error), status_of(error)
        taken = back.__code__.co_varnames[: back.__code__.co_argcount]
        return await back(visit, **{name: value for name, value in variables.items() if name in taken})


async def _read_form(request: Request) -> FormData:
    body = b"".join([data async for data in body_of(request, BODY_BYTES, "The form")])
    try:
        pairs = parse_qsl(body.decode(), keep_blank_values=True, errors="strict")
    except UnicodeDecodeError:
        raise BadInput("The form is not UTF-8 text.") from None
    return FormData([(name, value.replace("\r\n", "\n")) for name, value in pairs])
