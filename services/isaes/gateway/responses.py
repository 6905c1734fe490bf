"""What goes back over HTTP: JSON, problems, files and server-sent events."""

import asyncio
import json
from collections.abc import AsyncIterator, Mapping
from http import HTTPStatus
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import quote

from fastapi.responses import Response, StreamingResponse

from isaes.runtime.messages import to_json
from isaes.sdk import errors
from isaes.sdk.record import Json

STATUSES: dict[type[errors.IsaesError], int] = {
    errors.TooLarge: 413,
    errors.Throttled: 429,
    errors.Forbidden: 403,
    errors.Denied: 401,
    errors.BadInput: 400,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.NoSandbox: 409,
    errors.Unavailable: 503,
    errors.IsaesError: 500,
}
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'; sandbox",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
ADVICE = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "1"}}
INERT_TYPES = {".json": "application/json", ".pdf": "application/pdf", ".png": "image/png", ".zip": "application/zip"}
"""Anything else, HTML and SVG above all, goes out as plain bytes."""
REFUSAL_SECONDS = 1
KEEP_ALIVE_SECONDS = 15


def json_response(document: Json) -> Response:
    return Response(json.dumps(document), headers=HEADERS, media_type="application/json")


def problem_response(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    sent = {**HEADERS, **ADVICE.get(status, {}), **(headers or {})}
    return Response(json.dumps(_problem(status, detail)), status, sent, "application/problem+json")


def status_of(error: Exception) -> int:
    return next(status for kind, status in STATUSES.items() if isinstance(error, kind))


async def file_response(name: str, chunks: AsyncIterator[Any]) -> Response:
    """The first chunk is awaited here, so that a missing or damaged file is an error and not an empty download."""
    first, path = await anext(chunks, None), PurePosixPath(name)

    async def content() -> AsyncIterator[bytes]:
        if first is not None:
            yield first.data
            async for chunk in chunks:
                yield chunk.data

    headers = HEADERS | {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(path.name, safe='')}"}
    return StreamingResponse(content(), 200, headers, INERT_TYPES.get(path.suffix, "application/octet-stream"))


async def events_response(messages: AsyncIterator[Any]) -> Response:
    """A refusal comes at once, and gets its status. Progress may be long in coming, and is not waited for."""
    first = asyncio.ensure_future(anext(messages, None))
    await asyncio.wait([first], timeout=REFUSAL_SECONDS)
    if first.done():
        first.result()
    headers = HEADERS | {"X-Accel-Buffering": "no"}
    return StreamingResponse(_events(first, messages), 200, headers, "text/event-stream")


async def _events(coming: asyncio.Future[Any], messages: AsyncIterator[Any]) -> AsyncIterator[str]:
    try:
        while True:
            await asyncio.wait([coming], timeout=KEEP_ALIVE_SECONDS)
            if not coming.done():
                yield ": waiting\n\n"
            elif (message := coming.result()) is None:
                yield "event: end\ndata: {}\n\n"
                return
            else:
                yield f"id: {message.sequence}\ndata: {json.dumps(to_json(message))}\n\n"
                coming = asyncio.ensure_future(anext(messages, None))
    except errors.IsaesError as error:
        yield f"event: problem\ndata: {json.dumps(_problem(status_of(error), str(error)))}\n\n"
    finally:
        coming.cancel()


def _problem(status: int, detail: str) -> Json:
    """RFC 9457."""
    return {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail}
