"""What the public requests cannot say, read from their descriptors."""

import re

import pytest
from google.api import annotations_pb2

from isaes.gateway.routes import ROUTES
from isaes.runtime.channel import SERVICES
from isaes_protos.common.v1 import common_pb2

FORBIDDEN = re.compile(
    r"(^|_)(owner|actor|user|username|project|organisation|tenant"
    r"|password|secret|credentials?|session|api_key|access_key|(?<!page_)token"
    r"|paths?|folder|directory|dir|url|host|endpoint|interpreter|python|executable|command|image(?!_inputs)"
    r"|sha256|digest|hash|blob)(_|$)"
)
OWN_KEY = {("SetProviderKey", "api_key"), ("SetProviderKey", "base_url")}
# The first is only compared with the report's own; the second names a discussion, and is no credential.
HARMLESS = {"report_sha256", "session_id"}


def field_names(message):
    for field in message.fields:
        yield field.name
        if field.message_type:
            yield from field_names(field.message_type)


def test_no_request_names_an_owner_credential_path_interpreter_image_or_hash():
    fields = {(name, field) for name, route in ROUTES.items() for field in field_names(route.method.input_type)}
    assert {(name, field) for name, field in fields if FORBIDDEN.search(field) and field not in HARMLESS} == OWN_KEY


def test_a_method_has_both_annotations_or_neither():
    methods = [method for contracts in SERVICES.values() for contract in contracts for method in contract.methods]
    options = [method.GetOptions() for method in methods]
    annotated = [it for it in options if it.HasExtension(common_pb2.access) or it.HasExtension(annotations_pb2.http)]
    assert len(annotated) == len({(route.verb, route.path) for route in ROUTES.values()})


def test_a_viewer_changes_nothing_but_their_own_credentials():
    open_to_viewers = [route for route in ROUTES.values() if route.access <= common_pb2.VIEWER]
    assert all(route.verb == "GET" or route.path.startswith("/api/account/") for route in open_to_viewers)


@pytest.mark.parametrize(
    "promised",
    [
        *(f"{verb} /workflows/{{workflow_id}}/policy" for verb in ("GET", "PUT")),
        *(f"{verb} /investigations" for verb in ("GET", "POST")),
        *(f"GET /investigations/{{id}}{rest}" for rest in ("", "/events", "/artifacts/{name}")),
        *(f"POST /investigations/{{id}}/{action}" for action in ("pause", "resume", "retry", "cancel")),
        "POST /drain",
    ],
)
def test_the_promised_routes_stay(promised):
    base = "/api/assistant/workflows/reporting/autonomy"
    assert promised.replace(" ", f" {base}") in {f"{route.verb} {route.path}" for route in ROUTES.values()}
