"""A real `isaes serve` and a real Chromium. Any console error fails the test that caused it."""

import os
import re
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.support.server import UNTHROTTLED, ok, serve

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
WAIT_MILLISECONDS = 60_000
# Chromium logs the status of a page that shows a refusal, though nothing is wrong with the page.
REFUSAL = re.compile(r"Failed to load resource: the server responded with a status of 4\d\d")
# Sifted in the page: carrying all of axe's results out of the browser takes longer than finding them.
SERIOUS_FINDINGS = """async () => (await axe.run({ resultTypes: ["violations"] })).violations
  .filter((each) => ["serious", "critical"].includes(each.impact))
  .map((each) => [each.id, each.nodes.slice(0, 3).map((node) => node.html)])"""


@pytest.fixture(scope="module")
def server_settings():
    """A module overrides this to give its server a provider."""
    return {}


@pytest.fixture(scope="module")
def server(tmp_path_factory, program, server_settings):
    program("bwrap", "bubblewrap")
    settings = UNTHROTTLED | {"PF_ISAES_SANDBOX": "bubblewrap"} | server_settings
    with serve(tmp_path_factory.mktemp("served"), **settings) as running:
        yield running


@pytest.fixture(scope="module")
def owner(server):
    with server.client() as client:
        yield client


@pytest.fixture(scope="module")
def browser(program):
    """Not for the session: Playwright holds the thread's event loop, which asynchronous tests need."""
    expect.set_options(timeout=WAIT_MILLISECONDS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium", "chromium"), args=FLAGS)


@pytest.fixture
def open_page(browser, server, owner):
    """Opens a new window, signed in unless told otherwise. `page.refusals` lists the 4xx answers that it met."""
    contexts, errors = [], []

    def opened(signed_in=True):
        contexts.append(browser.new_context(base_url=server.url, viewport={"width": 1280, "height": 900}))
        page = contexts[-1].new_page()
        page.set_default_timeout(WAIT_MILLISECONDS)
        page.refusals = []

        def logged(message):
            if message.type == "error":
                refusal = REFUSAL.match(message.text) and "/static/" not in message.location["url"]
                (page.refusals if refusal else errors).append(f"{message.text} {message.location['url']}")

        page.on("console", logged)
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("dialog", lambda dialog: dialog.accept())
        if signed_in:
            page.goto(f"/sign-in?code={ok(owner.post('/api/account/sign-in-codes'))['code']}")
        return page

    yield opened
    for context in contexts:
        context.close()
    assert not errors


@pytest.fixture
def page(open_page):
    return open_page()


@pytest.fixture(scope="session")
def audit():
    """`audit(page, name)` fails on a serious axe finding, or on a page too wide for a phone.

    With ISAES_TEST_PICTURES naming a folder, it audits both colour schemes and saves each at both widths.
    """
    axe, pictures = Axe(), os.environ.get("ISAES_TEST_PICTURES")

    def check(page, name="page"):
        for scheme in ("dark", "light") if pictures else ("light",):
            page.emulate_media(color_scheme=scheme)
            for width in (390, 1280):
                page.set_viewport_size({"width": width, "height": 900})
                if pictures:
                    page.screenshot(path=Path(pictures) / f"{name}-{width}-{scheme}.png", full_page=True)
                assert page.evaluate("document.documentElement.scrollWidth") <= width, f"{name} scrolls sideways"
            page.evaluate(axe.axe_script)
            assert not page.evaluate(SERIOUS_FINDINGS), name

    return check
