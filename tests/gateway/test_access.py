"""Every public method, by REST and by gRPC, as everyone who should not get through. The cases come from the protos."""

import json
import re
from contextlib import ExitStack, closing
from types import SimpleNamespace

import grpc
import pytest
from google.protobuf.message_factory import GetMessageClass

from isaes.gateway.routes import ROUTES
from isaes.policy import credentials, directory
from isaes.runtime.channel import SERVICES
from isaes.runtime.home import Home
from isaes_protos.accounts.v1.accounts_pb2 import CreateTokenRequest
from isaes_protos.common.v1.common_pb2 import OPERATOR, PUBLIC, SIGNED_IN, VIEWER
from tests.support.server import UNTHROTTLED, furnish, ok, serve

pytestmark = pytest.mark.xdist_group("access")

SECRET = "confidential"
MEMBERS = {
    "owner": (f"{SECRET}-project", "admin"),
    "viewer": (f"{SECRET}-project", "viewer"),
    "revoked": (f"{SECRET}-project", "admin"),
    "other": ("elsewhere", "admin"),
}
STATUSES = {"OK": 200, "INVALID_ARGUMENT": 400, "UNAUTHENTICATED": 401, "PERMISSION_DENIED": 403, "NOT_FOUND": 404}
every_route = pytest.mark.parametrize("route", ROUTES.values(), ids=list(ROUTES))


@pytest.fixture(scope="module")
def world(tmp_path_factory, program):
    program("bwrap", "bubblewrap")
    home, tokens = tmp_path_factory.mktemp("hosted"), {}
    with closing(Home(home).open_database()) as database, database.engine.begin() as db:
        directory.add_organisation(db, "test", "lab")
        for project in {project for project, _ in MEMBERS.values()}:
            directory.add_project(db, "test", project, "lab")
        for user, (project, role) in MEMBERS.items():
            directory.add_user(db, "test", user, "no password")
            directory.set_member(db, "test", project, user, role)
            tokens[user] = credentials.create_token(db, "test", user, project, CreateTokenRequest())
        session = credentials.open_session(db, "revoked", 1)
    with ExitStack() as stack:
        server = stack.enter_context(serve(home, PF_ISAES_HOSTED="1", PF_ISAES_SANDBOX="bubblewrap", **UNTHROTTLED))
        secrets = {user: token.token for user, token in tokens.items()} | {"anonymous": "", "revoked session": ""}
        clients = {user: stack.enter_context(server.client(secret)) for user, secret in secrets.items()}
        clients["revoked session"].cookies = {"isaes_session": session.session}
        clients["revoked session"].headers = {
            "X-CSRF-Token": session.csrf_token,
            "X-Isaes-Project": MEMBERS["owner"][0],
        }
        records = furnish(clients["owner"], SECRET)
        for user in ("revoked", "revoked session"):
            assert SECRET in clients[user].get("/api/assistant/workflows").text
        ok(clients["owner"].delete("/api/project/members/revoked"))
        yield SimpleNamespace(
            clients=clients,
            channel=stack.enter_context(grpc.insecure_channel(server.grpc)),
            ids=[*(record["id"] for record in records.values()), tokens["owner"].id],
            hashes=sorted(set(re.findall(r"[0-9a-f]{64}", json.dumps(records)))),
        )


def requests(route, world):
    """The owner's ids, and a hash, in each field that takes an id; file names and hashes where it takes a name."""
    fields = [name for name in route.asked.DESCRIPTOR.fields_by_name if name == "id" or name.endswith("_id")]
    names = [{"name": name} for name in ("report.json", "samples.csv", "A1.json", world.hashes[0])]
    columns = {"dataset": "samples.csv", "columns": ["time"]} if route.method.name == "ReadColumns" else {}
    for rest in names if "name" in route.variables else [columns]:
        if not set(fields) & set(route.variables):
            yield rest
        for value in (*world.ids, world.hashes[0]) if fields else ():
            if set(fields) & set(route.variables):
                yield rest | dict.fromkeys(set(fields) & set(route.variables), value)
            else:
                yield from (rest | {name: value} for name in fields)


def by_rest(world, user, route, fields):
    rest = {name: value for name, value in fields.items() if name not in route.variables}
    sent = {"files": {"file": ("a.txt", b"1")}} if route.is_upload else {"json" if route.has_body else "params": rest}
    response = world.clients[user].request(route.verb, route.path.format_map(fields), **sent)
    return response.status_code, response.content.decode(errors="replace")


def by_grpc(world, user, route, fields):
    request = GetMessageClass(route.method.input_type)(**{"header": fields} if route.is_upload else fields)
    return call(world, user, route.method, request.SerializeToString())


def call(world, user, method, request):
    metadata = [("authorization", world.clients[user].headers.get("authorization", ""))]
    invoke = world.channel.stream_stream(f"/{method.containing_service.full_name}/{method.name}")
    try:
        return 200, b"".join(invoke(iter([request]), metadata=metadata, timeout=30)).decode(errors="replace")
    except grpc.RpcError as error:
        return STATUSES.get(error.code().name, error.code().name), error.details()


def answers(world, user, route, ways=(by_rest, by_grpc), most=None):
    """A refusal that comes before the request is read needs no more than one."""
    asked = list(requests(route, world))[:most]
    return [(fields, *way(world, user, route, fields)) for fields in asked for way in ways]


def assert_nothing_leaks(world, fields, text):
    assert [each for each in (SECRET, *world.ids, *world.hashes) if each in text and each not in fields.values()] == []


@every_route
def test_strangers_and_revoked_members_get_nothing(world, route):
    for user in ("anonymous", "revoked"):
        for fields, status, text in answers(world, user, route, most=1):
            assert status == 401 or route.access == PUBLIC
            assert_nothing_leaks(world, fields, text)
    for fields, status, text in answers(world, "revoked session", route, [by_rest], most=1):
        assert status == 403 or route.access in (PUBLIC, SIGNED_IN)
        assert_nothing_leaks(world, fields, text)


@every_route
def test_another_owner_cannot_tell_that_a_record_exists(world, route):
    for way in (by_rest, by_grpc):
        for fields, status, text in answers(world, "other", route, [way]):
            assert_nothing_leaks(world, fields, text)
            if known := next((value for value in fields.values() if value in world.ids), None):
                made_up = known[:-6] + "000000"
                twin = {name: made_up if value == known else value for name, value in fields.items()}
                assert way(world, "other", route, twin) == (status, text.replace(known, made_up))
                assert status == (403 if route.access == OPERATOR else 404)


@every_route
def test_a_viewer_reads_and_does_no_more(world, route):
    for way in (by_rest, by_grpc):
        most = 1 if route.access > VIEWER else None
        statuses = {status for _, status, _ in answers(world, "viewer", route, [way], most)}
        if route.access > VIEWER:
            assert statuses == {403}
        elif "session_id" in route.variables:
            assert statuses == {404}  # A discussion is private to whoever began it.
        elif route.verb == "GET":
            # Also shows that the requests which others were refused do reach a real record.
            assert 200 in statuses


def test_internal_methods_are_not_served(world):
    methods = [method for contracts in SERVICES.values() for contract in contracts for method in contract.methods]
    internal = set(methods) - {route.method for route in ROUTES.values()}
    assert {call(world, "owner", method, b"")[0] for method in internal} == {"UNIMPLEMENTED"}
