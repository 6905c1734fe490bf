"""A channel to a server's REST interface, derived from the same annotations as its routes."""

import asyncio
import json
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import quote

import httpx
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from isaes.gateway.routes import ROUTES, Route
from isaes.runtime.messages import from_json, to_json
from isaes.sdk import errors
from isaes.sdk.record import Json
from isaes_protos.common.v1.common_pb2 import Actor

ERRORS: dict[int, type[errors.IsaesError]] = {
    400: errors.BadInput,
    401: errors.Denied,
    403: errors.Forbidden,
    404: errors.NotFound,
    409: errors.Conflict,
    413: errors.TooLarge,
    429: errors.Throttled,
    503: errors.Unavailable,
}
CONNECT_SECONDS = 10
QUICK_SECONDS = 60
SLOW_SECONDS = 3600
THROTTLED_TRIES = 5


class RestChannel:
    def __init__(self, server: str, token: str, *, proxies: bool) -> None:
        self._server = server
        # No redirect is followed, so the token goes to this server alone.
        self._http = httpx.AsyncClient(
            base_url=server,
            headers={"Authorization": f"Bearer {token}"},
            transport=None if proxies else httpx.AsyncHTTPTransport(),
        )

    async def call(self, service: str, method: MethodDescriptor, request: Any, actor: Actor) -> Message:
        async with self._exchange(ROUTES[method.name], request) as response:
            return self._message(method, await response.aread())

    async def stream(
        self, service: str, method: MethodDescriptor, request: Any, actor: Actor
    ) -> AsyncIterator[Message]:
        route = ROUTES[method.name]
        async with self._exchange(route, request) as response:
            if route.is_download:
                part: Any = GetMessageClass(route.method.output_type)
                async for data in response.aiter_bytes():
                    yield part(data=data)
                return
            event = ""
            async for line in response.aiter_lines():
                field, _, value = line.partition(": ")
                if field == "event":
                    event = value
                elif field == "data" and event == "end":
                    return
                elif field == "data" and event == "problem":
                    raise self._refusal(value, response)
                elif field == "data":
                    yield self._message(method, value)
            raise errors.Unavailable(f"{self._server} stopped answering; the work is retained there.")

    async def aclose(self) -> None:
        await self._http.aclose()

    @asynccontextmanager
    async def _exchange(self, route: Route, request: Any) -> AsyncIterator[httpx.Response]:
        fields = _given((await anext(request)).header if route.is_upload else request)
        path = route.path.format_map({name: _segment(name, fields.pop(name, "")) for name in route.variables})
        sent: dict[str, Any]
        if route.is_upload:
            boundary = secrets.token_hex(16)
            headers = {"Content-Type": f"multipart/form-data; boundary={boundary}"}
            sent = {"content": _form(boundary, fields, request), "headers": headers}
        else:
            sent = {"json": fields} if route.has_body else {"params": _texts(fields)}
        timeout = httpx.Timeout(QUICK_SECONDS if route.verb == "GET" else SLOW_SECONDS, connect=CONNECT_SECONDS)
        try:
            for tries_left in reversed(range(1 if route.is_upload else THROTTLED_TRIES)):
                async with self._http.stream(route.verb, path, timeout=timeout, **sent) as response:
                    if response.is_success:
                        yield response
                        return
                    if response.status_code != httpx.codes.TOO_MANY_REQUESTS or not tries_left:
                        raise self._refusal(await response.aread(), response)
                await asyncio.sleep(1)
        except httpx.HTTPError as error:
            cause = str(error).rstrip(".") or type(error).__name__
            raise errors.Unavailable(f"{self._server} did not answer ({cause}); is `isaes serve` running?") from None

    def _message(self, method: Any, content: bytes | str) -> Message:
        try:
            document = {name: value for name, value in json.loads(content).items() if value is not None}
            return from_json(document, GetMessageClass(method.output_type))
        except (ValueError, AttributeError, errors.BadInput):
            raise errors.Unavailable(f"{self._server} does not answer as this version of ISAES does.") from None

    def _refusal(self, content: bytes | str, response: httpx.Response) -> errors.IsaesError:
        try:
            problem = json.loads(content)
            return ERRORS.get(problem["status"], errors.IsaesError)(problem["detail"])
        except (ValueError, KeyError, TypeError):
            return errors.Unavailable(f"{self._server} answered with HTTP {response.status_code}, and not as ISAES.")


def _given(message: Message) -> Json:
    named = {field.name.removesuffix("_json") for field, _ in message.ListFields()}
    return {name: value for name, value in to_json(message).items() if name in named}


def _segment(name: str, value: object) -> str:
    """An id stays one segment of the path, whatever it holds."""
    if value in ("", ".", "..") or (name != "name" and "/" in str(value)):
        raise errors.NotFound(f"There is nothing with the {name.replace('_', ' ')} {value!r}.")
    return quote(str(value), safe="", errors="replace")


def _texts(fields: Json) -> dict[str, str]:
    return {name: value if isinstance(value, str) else json.dumps(value) for name, value in fields.items()}


async def _form(boundary: str, fields: Json, messages: AsyncIterator[Any]) -> AsyncIterator[bytes]:
    def opening(disposition: str) -> bytes:
        return f"--{boundary}\r\nContent-Disposition: form-data; {disposition}\r\n\r\n".encode()

    for name, text in _texts(fields).items():
        yield opening(f'name="{name}"') + text.encode() + b"\r\n"
    current = None
    async for message in messages:
        part = message.part
        if (part.name, part.material_role) != current:
            if "\r" in part.name or "\n" in part.name:
                raise errors.BadInput(f"{part.name!r} cannot be sent with a line break in its name; rename it.")
            field = f"material.{part.material_role}" if part.material_role else "file"
            quoted = part.name.replace("\\", "\\\\").replace('"', '\\"')
            yield (b"\r\n" if current else b"") + opening(f'name="{field}"; filename="{quoted}"')
            current = (part.name, part.material_role)
        yield part.data
    yield (b"\r\n" if current else b"") + f"--{boundary}--\r\n".encode()
