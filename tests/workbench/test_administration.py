"""Account, administration and documentation, on a hosted installation."""

import re
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest
from cryptography.fernet import Fernet
from playwright.sync_api import expect

from isaes.policy import directory, metering
from isaes.policy.passwords import hash_password
from isaes.runtime.home import Home
from isaes_protos.accounts.v1.accounts_pb2 import AdmitRequest, ModelUse
from isaes_protos.common.v1.common_pb2 import Actor
from tests.support.server import UNTHROTTLED, ok, serve

pytestmark = pytest.mark.xdist_group("workbench-administration")

PASSWORD = "a long enough password"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    home, hashed = tmp_path_factory.mktemp("hosted"), hash_password(PASSWORD)
    with closing(Home(home).open_database()) as database, database.engine.begin() as db:
        directory.add_organisation(db, "test", "uni")
        for user in ("lead", "analyst", "reader"):
            directory.add_user(db, "test", user, hashed)
        for project in ("plasma", "solids"):
            directory.add_project(db, "test", project, "uni")
            directory.set_member(db, "test", project, "lead", "admin")
        directory.set_member(db, "test", "plasma", "reader", "viewer")
        directory.set_operator(db, "test", "lead", True)
        lost = AdmitRequest(use=ModelUse(provider="openai", model="scripted"), tokens=9000, purpose="inv-1")
        metering.reserve(db, Actor(user="lead", project="plasma", organisation="uni"), lost, timedelta())
    keys = Fernet.generate_key().decode()
    with serve(home, PF_ISAES_HOSTED="1", PF_ISAES_ENCRYPTION_KEYS=keys, **UNTHROTTLED) as running:
        yield running


@pytest.fixture(scope="module")
def owner():
    """A hosted installation has none."""


@pytest.fixture
def visit(open_page):
    def signed_in(user, path):
        page = open_page(signed_in=False)
        page.goto(path)
        page.locator("[name=username]").fill(user)
        page.locator("[name=password]").fill(PASSWORD)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        return page

    return signed_in


def submit(page, button, fields=()):
    for label, value in dict(fields).items():
        page.get_by_label(label, exact=True).fill(value)
    with page.expect_navigation():
        page.get_by_role("button", name=button, exact=True).press("Enter")


def test_an_operator_administers_and_a_member_keeps_a_key_and_tokens(server, visit, audit):
    page = visit("lead", "/administration")
    submit(page, "Add or change member", {"User": "<b>nobody</b>"})
    expect(page.locator("#members").get_by_role("alert")).to_contain_text("<b>nobody</b>")
    expect(page.get_by_label("User", exact=True)).to_have_value("<b>nobody</b>")
    submit(page, "Add or change member", {"User": "analyst"})
    expect(page.locator("#audit")).to_contain_text("analyst")

    page.get_by_text("Change the policy of uni").click()
    page.get_by_label("Allow evidence to go to a model").check()
    submit(page, "Save AI policy", {"Allowed providers": "openai, anthropic"})
    submit(page, "Save quota", {"Name": "plasma", "Tokens a month": "50000"})
    expect(page.locator("#quotas")).to_contain_text("9,000 of 50,000")
    page.get_by_text("Change the policy of uni").click()
    audit(page, "administration")
    submit(page, "Reconcile", {"Tokens billed": "1200"})
    expect(page.locator("#quotas")).to_contain_text("1,200 of 50,000")

    page.goto("/account")
    expect(page.locator("main")).to_contain_text("openai, anthropic")
    submit(page, "Save my key", {"Provider": "openai", "Model": "scripted", "API key": "sk-never-shown"})
    expect(page.locator("#provider")).to_contain_text("openai / scripted, with your own key")
    assert "sk-never-shown" not in page.content()

    submit(page, "Create token", {"Label": "<i>cluster</i>"})
    expect(page.get_by_role("rowheader")).to_have_text("<i>cluster</i>")
    audit(page, "account")
    with server.client(page.locator("#new-token").inner_text()) as client:
        assert ok(client.get("/api/account"))["user"] == "lead"
        submit(page, "Revoke")
        assert client.get("/api/account").status_code == 401
    submit(page, "Remove my key")
    expect(page.locator("#provider")).to_contain_text("No model is configured")

    submit(page, "Switch to solids")
    page.goto("/administration")
    expect(page.locator("#members")).to_contain_text("Members of solids")


def test_a_viewer_reads_the_manual_and_administers_nothing(visit, audit):
    page = visit("reader", "/administration")
    expect(page.locator("main")).to_contain_text("needs the admin role")

    page.get_by_role("link", name="Documentation").click()
    audit(page, "documentation")
    submit(page, "Search", {"Words to find": "Argon2id reservation"})
    page.get_by_role("link", name="Hosting").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Hosting")
    audit(page, "documentation-topic")

    topics = {f"/docs/{path.stem}": page.request.get(f"/docs/{path.stem}").text() for path in Path("docs").glob("*.md")}
    for address, html in topics.items():
        assert ' style="' not in html
        article = html.partition("<article>")[2].partition("</article>")[0]
        for target, anchor in re.findall(r'href="(?!https:)([^"#]*)#?([^"]*)"', article):
            assert f'id="{anchor or "main"}"' in topics[target or address], (address, target, anchor)
