"""An HTTP request's path, query and JSON body, as one message."""

import json
from collections.abc import AsyncIterator, Iterable
from typing import Any

from fastapi import Request

from isaes.gateway.limits import BODY_BYTES, bounded, check_nesting, check_size
from isaes.gateway.routes import Route
from isaes.runtime.messages import from_json
from isaes.sdk.errors import BadInput
from isaes.sdk.record import Json


async def read_message(route: Route, request: Request) -> Any:
    document = await read_object(request)
    if document and not route.has_body:
        raise BadInput(f"{route.verb} {route.path} takes no body.")
    if request.query_params and route.has_body:
        raise BadInput(f"{route.verb} {route.path} takes its fields in a JSON body, not in the query.")
    document |= fields_from_text(route, request.query_params.multi_items())
    if route.is_events and (last := request.headers.get("last-event-id")):
        document["after"] = parse_json(last, "Last-Event-ID")
    for name, value in request.path_params.items():
        if document.setdefault(name, value) != value:
            raise BadInput(f"The body's {name} is not the one in the path.")
    return from_json(document, route.asked)


async def read_object(request: Request) -> Json:
    body = b"".join([data async for data in body_of(request, BODY_BYTES, "The body")])
    document = parse_json(body, "The body") if body.strip() else {}
    if not isinstance(document, dict):
        raise BadInput("The body must be an object.")
    return document


def body_of(request: Request, most: int, what: str) -> AsyncIterator[bytes]:
    check_size(int(request.headers.get("content-length", 0)), most, what)
    return bounded(request.stream(), len, most, what)


def fields_from_text(route: Route, pairs: Iterable[tuple[str, str]]) -> Json:
    """For a query or a form, where everything is text: a value that is not meant as text is written as JSON."""
    document: dict[str, Any] = {}
    for name, text in pairs:
        if (field := route.fields.get(name)) is None:
            raise BadInput(f"There is no field {name!r}; the choices are {', '.join(route.fields) or 'none'}.")
        value = text if is_text(field) else parse_json(text, name)
        if field.is_repeated and not field.message_type:
            document.setdefault(name, []).append(value)
        elif name in document:
            raise BadInput(f"{name} is given twice.")
        else:
            document[name] = value
    return document


def is_text(field: Any) -> bool:
    return bool(field.type == field.TYPE_STRING and not field.name.endswith("_json"))


def parse_json(content: bytes | str, what: str) -> Any:
    try:
        text = content if isinstance(content, str) else content.decode("utf-8-sig")
        check_nesting(text)
        value = json.loads(text, object_pairs_hook=_without_repeats)
        # Python's parser lets through NaN, 1e999 and half a surrogate pair, none of which can be stored.
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    except ValueError as error:
        raise BadInput(f"{what} is not valid JSON: {error}.") from None
    return value


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    document: Json = {}
    for name, value in pairs:
        if name in document:
            raise ValueError(f"{name!r} is given twice")
        document[name] = value
    return document
