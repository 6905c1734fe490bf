"""The OpenAPI document, held against the server by schemathesis."""

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from isaes.gateway.openapi import openapi
from isaes.gateway.routes import ROUTES
from tests.support.server import UNTHROTTLED, furnish, ok, serve

pytestmark = pytest.mark.xdist_group("schema")

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
# Deletions go last, so that the others meet real records.
OPERATIONS = sorted(
    ((path, verb, it["operationId"]) for path, verbs in openapi()["paths"].items() for verb, it in verbs.items()),
    key=lambda each: (each[1] != "get", each[2].startswith("Delete")),
)


@pytest.fixture(scope="module")
def target(tmp_path_factory):
    with serve(tmp_path_factory.mktemp("fuzzed"), **UNTHROTTLED) as server, server.client() as client:
        yield server, schemathesis.openapi.from_dict(ok(client.get("/openapi.json"))), furnish(client, "fuzzed")


def test_the_document_is_valid_and_carries_the_contracts_comments(target):
    target[1].validate()
    schemas = openapi()["components"]["schemas"]
    assert schemas["policy.Policy"]["properties"]["enabled"]["description"] == "Investigate completed runs."
    assert {name for _, _, name in OPERATIONS} >= set(ROUTES)


@pytest.mark.parametrize(("path", "verb", "name"), OPERATIONS, ids=[name for _, _, name in OPERATIONS])
def test_no_request_fails_or_departs_from_the_document(target, path, verb, name):
    server, schema, records = target
    operation = schema[path][verb]
    modes = [GenerationMode.POSITIVE, *([GenerationMode.NEGATIVE] if operation.body or operation.query else [])]
    kind = next((kind for kind in records if f"/{kind}s/{{id}}" in path), "workflow")

    @settings(max_examples=10, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(st.one_of([operation.as_strategy(generation_mode=mode) for mode in modes]), st.booleans())
    def probe(case, made_up):
        for variable in {"id", "workflow_id"} & set(() if made_up else case.path_parameters or ()):
            case.path_parameters[variable] = records[kind]["id"]
        if isinstance(case.body, dict):
            # A made-up address or consent must not send the server anywhere.
            case.body.pop("base_url", None)
            if isinstance(case.body.get("policy"), dict):
                case.body["policy"].pop("online_research", None)
        headers = {"Authorization": f"Bearer {server.token}"}
        case.call_and_validate(base_url=server.url, headers=headers, checks=CHECKS)

    probe()
