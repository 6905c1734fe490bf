"""The OpenAPI document, from the same descriptors as the routes and from the comments in the contracts."""

import re
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from typing import Any

from isaes.gateway.parsing import is_text
from isaes.gateway.routes import ROUTES, Route
from isaes.gateway.sessions import COOKIE, CSRF_HEADER, PATH, PROJECT_HEADER, SIGN_IN_FIELDS
from isaes.gateway.unpacking import MATERIAL_FIELDS
from isaes_protos.common.v1.common_pb2 import PUBLIC, Access

Spec = dict[str, Any]

PROBLEMS = {
    400: "The request cannot be used as given.",
    401: "There is no valid credential.",
    403: "The credential's role does not allow this, or a session's CSRF token is missing.",
    404: "There is no such record in the credential's project.",
    409: "The record is not in the state that the request assumed.",
    413: "The request is larger than a stated limit.",
    429: "Too many requests; wait for Retry-After.",
    503: "A service did not answer, or the server is shutting down.",
}
_TEXT, _FILE = {"type": "string"}, {"type": "string", "format": "binary"}
_PROBLEM = {
    "type": "object",
    "description": "RFC 9457. `detail` gives the cause and the way forward.",
    "properties": {"type": _TEXT, "title": _TEXT, "status": {"type": "integer"}, "detail": _TEXT},
    "required": ["type", "title", "status", "detail"],
}
_REFUSALS = {str(status): {"$ref": f"#/components/responses/{status}"} for status in PROBLEMS}
_DECLARATION = re.compile(r"^( *)((?://.*\n *)*)(?:(?:message|service|rpc) (\w+)|\w.* (\w+) = \d+)", re.MULTILINE)


@cache
def openapi() -> Spec:
    schemas: Spec = {"Problem": _PROBLEM}
    paths: Spec = {PATH: _session()}
    for route in ROUTES.values():
        paths.setdefault(route.path, {})[route.verb.lower()] = _operation(route, schemas)
    services = {_tag(route): route.method.containing_service for route in ROUTES.values()}
    problem = {"application/problem+json": {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "ISAES",
            "version": version("isaes"),
            "description": "Checks and investigates finished simulation runs. The credential decides the owner.",
        },
        "tags": [{"name": name, "description": _comment(each.file, each.name)} for name, each in services.items()],
        "security": [{"bearer": []}, {"session": []}],
        "paths": paths,
        "components": {
            "schemas": schemas,
            "responses": {str(status): {"description": text, "content": problem} for status, text in PROBLEMS.items()},
            "securitySchemes": {
                "bearer": {"type": "http", "scheme": "bearer"},
                "session": {
                    "type": "apiKey",
                    "in": "cookie",
                    "name": COOKIE,
                    "description": f"Anything but a GET needs {CSRF_HEADER} too. {PROJECT_HEADER} chooses a project.",
                },
            },
        },
    }


def _operation(route: Route, schemas: Spec) -> Spec:
    method, service = route.method, route.method.containing_service
    access = Access.Name(route.access).lower().replace("_", " ")
    fields = {name: _field(field, schemas) for name, field in route.fields.items()}
    parameters: list[Spec] = [{"name": n, "in": "path", "required": True, "schema": _TEXT} for n in route.variables]
    operation: Spec = {
        "operationId": method.name,
        "tags": [_tag(route)],
        "summary": re.sub(r"(?<!^)(?=[A-Z])", " ", method.name).capitalize(),
        "description": f"{_comment(service.file, f'{service.name}.{method.name}')} Access: {access}.".strip(),
        "parameters": parameters,
        "responses": {"200": _answer(route, schemas)} | _REFUSALS,
    }
    if route.is_upload:
        operation["requestBody"] = _upload(fields)
        fields = {name: schema for name, schema in fields.items() if is_text(route.fields[name])}
    if route.has_body and not route.is_upload:
        operation["requestBody"] = {"content": {"application/json": {"schema": _object(fields)}}}
    else:
        parameters += [{"name": name, "in": "query", "schema": schema} for name, schema in fields.items()]
    if route.is_events:
        parameters.append({"name": "Last-Event-ID", "in": "header", "schema": {"type": "integer"}})
    return operation | ({"security": []} if route.access == PUBLIC else {})


def _session() -> Spec:
    answer = {"application/json": {"schema": _object({"csrf_token": _TEXT, "expires_at": _TEXT})}}
    shared = {"tags": ["accounts"], "responses": {"200": {"description": "Session", "content": answer}} | _REFUSALS}
    body = {"content": {"application/json": {"schema": _object(dict.fromkeys(SIGN_IN_FIELDS, _TEXT))}}}
    return {
        "post": shared | {"operationId": "SignIn", "summary": "Sign in", "requestBody": body, "security": []},
        "get": shared | {"operationId": "GetSession", "summary": "Get the session's CSRF token"},
        "delete": shared | {"operationId": "SignOut", "summary": "Sign out"},
    }


def _tag(route: Route) -> str:
    return str(route.method.containing_service.name.removesuffix("Service").lower())


def _answer(route: Route, schemas: Spec) -> Spec:
    if route.is_download:
        return {"description": "The file, checked against its hash, as an attachment.", "content": {"*/*": {}}}
    answer, schema = route.method.output_type.name, _message(route.method.output_type, schemas)
    if route.is_events:
        return {"description": f"Events whose data is a {answer}, then `end`.", "content": {"text/event-stream": {}}}
    return {"description": answer, "content": {"application/json": {"schema": schema}}}


def _upload(fields: Spec) -> Spec:
    several = {"type": "array", "items": _FILE}
    form = {
        "file": several | {"description": "Each with its path in the run as its file name."},
        "archive": _FILE | {"description": "A ZIP of the folder."},
        **dict.fromkeys(MATERIAL_FIELDS, several),
    }
    content = {"multipart/form-data": {"schema": _object(form | fields)}, "application/zip": {"schema": _FILE}}
    return {"required": True, "content": content}


def _message(message: Any, schemas: Spec) -> Spec:
    """A schema is named with its package, since two services may use one name."""
    name = f"{message.file.package.split('.')[1]}.{message.name}"
    if name not in schemas:
        schemas[name] = _described({}, _comment(message.file, message.name))
        schemas[name] |= _object({each.name.removesuffix("_json"): _field(each, schemas) for each in message.fields})
    return {"$ref": f"#/components/schemas/{name}"}


def _field(field: Any, schemas: Spec) -> Spec:
    if field.message_type and field.message_type.GetOptions().map_entry:
        schema: Spec = {"type": "object", "additionalProperties": _value(field.message_type.fields[1], schemas)}
    elif field.is_repeated:
        schema = {"type": "array", "items": _value(field, schemas)}
    else:
        schema = _value(field, schemas)
    return _described(schema, _comment(field.file, f"{field.containing_type.name}.{field.name}"))


def _value(field: Any, schemas: Spec) -> Spec:
    if field.message_type:
        return _message(field.message_type, schemas)
    scalars: dict[int, Spec] = {
        field.TYPE_BOOL: {"type": "boolean"},
        field.TYPE_INT32: {"type": "integer", "format": "int32"},
        field.TYPE_INT64: {"type": "integer", "format": "int64"},
        field.TYPE_DOUBLE: {"type": "number"},
        field.TYPE_STRING: {} if field.name.endswith("_json") else _TEXT,
    }
    return scalars[field.type]


def _object(properties: Spec) -> Spec:
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _described(schema: Spec, description: str) -> Spec:
    return schema | {"description": description} if description else schema


def _comment(file: Any, name: str) -> str:
    return _comments(file.name).get(name, "")


@cache
def _comments(proto: str) -> dict[str, str]:
    """By `Outer` or `Outer.member`. Generated descriptors drop comments, so they are read from the source."""
    package, _, path = proto.partition("/")
    comments, outer = {}, ""
    for indent, comment, declared, field in _DECLARATION.findall((files(package) / path).read_text("utf-8")):
        outer = outer if indent else declared
        comments[f"{outer}.{declared or field}" if indent else outer] = " ".join(re.findall(r"// ?(.*)", comment))
    return comments
