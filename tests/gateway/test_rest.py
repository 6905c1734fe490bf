import hashlib
import http.client
import json

import pytest

from tests.support.server import (
    AUTONOMY,
    INVESTIGATIONS,
    REPORTS,
    WORKFLOWS,
    eventually,
    ok,
    open_workflow,
    samples,
    upload,
)

pytestmark = pytest.mark.xdist_group("gateway")

EXAMPLE_POLICY = {
    "schema_version": 1,
    "enabled": True,
    "share_with_provider": True,
    "online_research": False,
    "allow_generated_code": False,
    "allow_followup_runs": False,
    "domain_allowlist": [],
    "budgets": {"max_child_runs": 0},
}


def detail(response, status):
    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json")
    assert response.json()["status"] == status
    return response.json()["detail"]


def test_a_policy_is_saved_once_for_each_revision(owner):
    path = f"{AUTONOMY}/workflows/{open_workflow(owner, 'policy')}/policy"
    body = {"expected_revision": 0, "policy": EXAMPLE_POLICY}
    assert ok(owner.get(path))["revision"] == 0
    saved = ok(owner.put(path, json=body))
    assert (saved["revision"], saved["policy"]["budgets"]["max_child_runs"]) == (1, 0)
    assert saved["policy"]["budgets"]["max_tokens"] == 2_000_000
    assert "revision 1, not 0" in detail(owner.put(path, json=body), 409)
    assert "no workflow" in detail(owner.get(f"{AUTONOMY}/workflows/wf-none/policy"), 404)


def test_the_specified_policy_is_accepted_as_written(owner, shared):
    text = (shared / "spec/autonomous-investigations.txt").read_text()
    start = text.index('{\n  "expected_revision"')
    body = text[start : text.index("\n}", start) + 2]
    assert ok(owner.put(f"{AUTONOMY}/workflows/{open_workflow(owner, 'specified')}/policy", content=body))["revision"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b'{"expected_revision": "0", "policy": {}}', "expected_revision must be a whole number"),
        (b'{"expected_revision": 0, "policy": {"enabled": null}}', "policy.enabled must be true or false"),
        (b'{"expected_revision": 0, "policy": {"api_key": "k"}}', "no policy.api_key"),
        (b'{"expected_revision": 0, "policy": {}, "owner": "me"}', "no owner"),
        (b'{"expected_revision": 0, "policy": {"enabled": false, "enabled": true}}', "given twice"),
        (b'{"expected_revision": 99999999999, "policy": {}}', "range"),
        (b'{"expected_revision": NaN}', "not valid JSON"),
        (b'{"\\ud800": 1}', "not valid JSON"),
        (b'{"workflow_id": "wf-other"}', "not the one in the path"),
        (b"\xff\xfe{", "not valid JSON"),
        (b"[]", "must be an object"),
        pytest.param(b"[" * 500_000, "32 levels", id="deep"),
    ],
)
def test_a_bad_body_is_refused_by_its_cause(owner, body, cause):
    path = f"{AUTONOMY}/workflows/{open_workflow(owner, 'strict')}/policy"
    assert cause in detail(owner.put(path, content=body), 400)
    assert ok(owner.get(path))["revision"] == 0


def test_a_large_body_is_refused_before_it_is_sent(server, owner):
    for path in (WORKFLOWS, f"{WORKFLOWS}/{open_workflow(owner, 'large')}/runs"):
        connection = http.client.HTTPConnection(server.url.removeprefix("http://"), timeout=10)
        connection.request("POST", path, headers={**owner.headers, "content-length": str(10**12)})
        assert connection.getresponse().status == 413
        connection.close()
    assert "1 MiB" in detail(owner.post(WORKFLOWS, content=iter([b" " * 600_000] * 2)), 413)


def test_unknown_routes_verbs_and_parameters_are_problems(owner):
    assert "openapi.json" in detail(owner.get("/nothing"), 404)
    assert detail(refused := owner.delete(INVESTIGATIONS), 405)
    assert {"GET", "POST"} <= set(refused.headers["allow"].split(", "))
    assert "'project'" in detail(owner.get(INVESTIGATIONS, params={"project": "other"}), 400)


def test_an_upload_is_investigated_unasked(owner):
    run = ok(upload(owner, open_workflow(owner, "standing", enabled=True), {"samples.csv": samples(1)}))
    listed = lambda: ok(owner.get(INVESTIGATIONS, params={"run_id": run["id"]}))["investigations"]  # noqa: E731
    eventually(lambda: [each["status"] for each in listed()] == ["completed"])


def test_a_report_is_read_without_an_investigation(owner):
    run = ok(upload(owner, open_workflow(owner, "reported"), {"samples.csv": samples(2)}))
    (report,) = eventually(lambda: ok(owner.get(REPORTS, params={"run_id": run["id"]}))["reports"])
    document = ok(owner.get(f"{REPORTS}/{report['id']}/artifacts/report.json"))
    assert document["verdict"] == report["verdict"]
    assert document["estimates"][0]["value"] == pytest.approx(5, abs=0.05)
    assert ok(owner.get(INVESTIGATIONS, params={"run_id": run["id"]}))["investigations"] == []


def test_pages_give_every_record_once_and_newest_first(owner):
    workflow = open_workflow(owner, "paged")
    made = [ok(upload(owner, workflow, {"a.txt": b"%d" % number}))["id"] for number in range(5)]
    seen, query = [], {"workflow_id": workflow, "page_size": 2}
    for _ in range(3):
        page = ok(owner.get(f"{WORKFLOWS}/runs", params=query))
        seen += [run["id"] for run in page["runs"]]
        query["page_token"] = page["next_page_token"]
    assert (seen, query["page_token"]) == (made[::-1], "")


def test_events_resume_after_the_last_one_seen(owner, records):
    path = f"{INVESTIGATIONS}/{records['investigation']['id']}/events"
    events = owner.get(path).text.strip().split("\n\n")
    assert events[-1].startswith("event: end")
    number, data = (line.partition(": ")[2] for line in events[1].splitlines())
    assert json.loads(data)["sequence"] == int(number)
    assert owner.get(path, headers={"Last-Event-ID": number}).text.strip().split("\n\n") == events[2:]


def test_downloads_match_their_hashes(owner, records):
    investigation = records["investigation"]
    for artifact in investigation["artifacts"]:
        response = owner.get(f"{INVESTIGATIONS}/{investigation['id']}/artifacts/{artifact['name']}")
        assert hashlib.sha256(response.content).hexdigest() == artifact["sha256"]


def test_a_download_is_never_a_page_and_never_damaged(server, owner):
    page = b"<script>alert(1)</script>"
    run = ok(
        upload(owner, open_workflow(owner, "pages"), {"plots/é x.html": page, "empty.txt": b"", "a.csv": samples()})
    )
    path = f"{WORKFLOWS}/runs/{run['id']}/files"
    response = owner.get(f"{path}/plots/é x.html")
    assert (response.content, response.headers["content-type"]) == (page, "application/octet-stream")
    assert response.headers["content-disposition"] == "attachment; filename*=UTF-8''%C3%A9%20x.html"
    assert response.headers["x-content-type-options"] == "nosniff"
    assert "sandbox" in response.headers["content-security-policy"]
    assert owner.get(f"{path}/empty.txt").content == b""
    eventually(lambda: ok(owner.get(REPORTS, params={"run_id": run["id"]}))["reports"])
    next(server.home.rglob(hashlib.sha256(page).hexdigest())).write_bytes(b"changed")
    assert "damaged" in detail(owner.get(f"{path}/plots/é x.html"), 500)


def test_a_session_changes_nothing_without_its_csrf_token(server):
    with server.client("") as browser:
        assert detail(browser.post("/api/session", json={"code": "wrong"}), 401)
        assert detail(browser.post("/api/session", content=json.dumps({"code": server.token})), 403)
        signed_in = browser.post("/api/session", json={"code": server.token})
        csrf, cookies = {"X-CSRF-Token": ok(signed_in)["csrf_token"]}, dict(browser.cookies)
        assert "HttpOnly" in signed_in.headers["set-cookie"]
        ok(browser.get(WORKFLOWS))
        for headers in ({}, {"X-CSRF-Token": "guess"}):
            assert "CSRF" in detail(browser.post(WORKFLOWS, json={"key": "k", "name": "n"}, headers=headers), 403)
        ok(browser.post(WORKFLOWS, json={"key": "k", "name": "n"}, headers=csrf))
        ok(browser.delete("/api/session", headers=csrf))
        browser.cookies = cookies
        assert detail(browser.get(WORKFLOWS), 401)
