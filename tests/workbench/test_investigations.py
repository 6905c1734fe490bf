"""Retained investigations, with a scripted model that reads a paper, runs code and starts a child run."""

import threading
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect

from isaes.gateway.workbench.excerpts import excerpts
from isaes.sdk.extraction import Block, Extraction
from isaes.sdk.source import Citation
from tests.literature.test_extraction import pdf
from tests.support.chat_server import ChatServer, HttpError
from tests.support.lab import PLAN
from tests.support.server import INVESTIGATIONS, WORKFLOWS, eventually, ok, open_workflow, samples, upload

pytestmark = pytest.mark.xdist_group("workbench-investigations")

MARKUP = "<img src=x onerror=alert(x)>"
QUOTE = "An explicit integrator makes the energy of an orbit drift"
PAPER = pdf([["On long orbits", f"{QUOTE} {MARKUP}", "unless its step is small."], ["A second page."]])
PROGRAM = f"""\
def analyze(data, context):  # {MARKUP}
    energy = data["orbit.csv"]["energy"]
    return {{"values": {{"change": energy[-1] - energy[0]}}}}

def render(data, result):
    import matplotlib.pyplot as plt
    figure, axes = plt.subplots(figsize=(6, 2.5))
    axes.hist(data["orbit.csv"]["energy"])
    return figure
"""
CLAIM = {"claim": f"The energy changes by {{{{A4.change}}}}. {MARKUP}", "assessment": "supports"}
CLAIM |= {
    "rationale": "The first and last rows differ, as the paper expects.",
    "analyses": ["A4", "A2"],
    "citations": ["Q1"],
}
turns = []
"""What the model says next. An Event holds its answer back until it is set."""


def next_turn(request):
    while isinstance(turn := turns.pop(0), threading.Event):
        assert turn.wait(300)
    return turn


@pytest.fixture(scope="module")
def server_settings():
    with ChatServer([next_turn] * 100) as model:
        provider = {"PF_AI_PROVIDER": model.provider, "PF_AI_MODEL": "scripted", "PF_AI_BASE_URL": model.url}
        yield provider | {"PF_AI_IMAGE_INPUTS": "1"}


def started(owner, run):
    return ok(owner.post(INVESTIGATIONS, json={"run_id": run["id"]}))["id"]


def test_evidence_is_readable_while_the_work_goes_on(owner, page, audit):
    held = threading.Event()
    turns[:] = [
        [PLAN, ("literature_read", {"source": "S1", "page": 1, "images": [1]})],
        [
            ("literature_cite", {"source": "S1", "quote": QUOTE}),
            ("science_generate", {"title": "Change in energy", "source": PROGRAM}),
            ("science_followup", {"parameters": {"dt": 0.01}, "rationale": "Try a step of 0.01."}),
            ("investigate_assess", CLAIM),
        ],
        held,
        [("science_present", {"title": "The energy drifts"}), ("investigate_finish", {"summary": "It drifts."})],
    ]
    allowed = dict.fromkeys(["enabled", "share_with_provider", "allow_generated_code", "allow_followup_runs"], True)
    workflow = open_workflow(owner, "orbit", **allowed)
    files = {path.name: path.read_bytes() for path in Path("examples/orbit/run").glob("*.*")}
    version = ok(upload(owner, workflow, files, "versions"))
    ok(owner.post(f"{WORKFLOWS}/versions/{version['id']}/activate"))
    parts = [*(("file", each) for each in files.items()), ("material", ("paper.pdf", PAPER))]
    run = ok(owner.post(f"{WORKFLOWS}/{workflow}/runs", files=parts, data={"version_id": version["id"]}))
    investigation = started(owner, run)

    page.goto(f"/investigations/{investigation}")
    expect(page.locator("#C1")).to_contain_text(MARKUP)
    expect(page.get_by_role("status")).to_have_text("running")
    expect(page.locator("#child-runs")).to_contain_text("dt = 0.01")
    audit(page, "investigation-running")

    page.locator("#C1 .number").press("Enter")
    expect(page.locator("tr:target")).to_contain_text("change")
    expect(page.locator("pre").first).to_contain_text(MARKUP)
    expect(page.locator(".receipt")).to_contain_text("bubblewrap")
    expect(page.locator("figure img")).not_to_have_js_property("naturalWidth", 0)
    audit(page, "analysis-generated")

    page.go_back()
    page.locator("#C1").get_by_role("link", name="Q1").click()
    expect(page.locator("#Q1:target + mark")).to_have_text(QUOTE)
    expect(page.locator(".extracted")).to_contain_text(MARKUP)
    expect(page.locator("img.page")).not_to_have_js_property("naturalWidth", 0)
    audit(page, "source")

    evidence = f"{INVESTIGATIONS}/{investigation}/evidence"
    assert owner.get(f"{evidence}/S1.original").content == PAPER
    digest = ok(owner.get(evidence))["conclusions"]["sources"][0]["sha256"]
    for name in (digest, "S1-2.png", "S2.json", "A4-0.png", "A4.original", "A999.json"):
        assert owner.get(f"{evidence}/{name}").status_code == 404

    page.goto(f"/investigations/{investigation}/analyses/A2")
    expect(page.locator("figure svg").first).to_be_visible()
    audit(page, "analysis")

    page.goto(f"/investigations/{investigation}")
    held.set()
    with page.expect_download() as download:
        page.get_by_role("link", name="PDF", exact=True).click()
    assert download.value.path().read_bytes().startswith(b"%PDF")
    for link in page.locator("main a[href^='/']").evaluate_all("links => links.map(each => each.href)"):
        assert page.request.head(link).ok, link

    page.get_by_role("button", name="Review the claims").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Review of")
    expect(page.get_by_role("status")).to_have_text("completed")
    page.get_by_role("link", name="an earlier investigation").click()
    expect(page.locator("#C1 .review")).to_contain_text("Reviewed by rules")
    audit(page, "investigation-completed")


def test_a_stop_says_what_to_do_and_the_controls_do_it(owner, page, audit):
    held = threading.Event()
    turns[:] = [HttpError(401, {"error": {"message": "Bad key."}}), held, [PLAN], HttpError(401)]
    workflow = open_workflow(owner, "stopping", enabled=True, share_with_provider=True)
    started(owner, ok(upload(owner, workflow, {"samples.csv": samples()}, name=MARKUP)))

    page.goto(f"/investigations?workflow_id={workflow}")
    page.get_by_role("link", name=MARKUP).press("Enter")
    expect(page.locator("#standing")).to_contain_text("then choose Retry investigation.")
    expect(page.locator("#downloads")).to_contain_text("Partial report Web page")
    audit(page, "investigation-blocked")

    page.get_by_role("button", name="Retry investigation").press("Enter")
    eventually(lambda: held not in turns)
    page.get_by_role("button", name="Pause investigation").press("Enter")
    expect(page.locator("#standing")).to_contain_text("It will pause")
    held.set()
    page.get_by_role("button", name="Resume investigation").press("Enter")
    expect(page.get_by_role("status")).to_have_text("blocked")
    page.get_by_role("button", name="Cancel investigation").press("Enter")
    expect(page.get_by_role("status")).to_have_text("cancelled")
    page.goto("/investigations")
    audit(page, "investigations")


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.integers(0, 26), max_size=4), st.lists(st.tuples(st.integers(0, 25), st.integers(1, 26)), max_size=4)
)
def test_marks_cover_exactly_what_was_quoted(starts, spans):
    text = "abcdefghijklmnopqrstuvwxyz"
    blocks = [Block(kind="paragraph", start=start, end=start) for start in sorted(starts)]
    citations = [
        Citation(
            id=f"Q{n}", source="S1", source_sha256="", quote=text[start : start + size], start=start, end=start + size
        )
        for n, (start, size) in enumerate(spans)
    ]
    found = excerpts(Extraction(format="text", text=text, blocks=blocks), citations)
    stretches = [stretch for excerpt in found for stretch in excerpt.stretches]
    assert "".join(each.text for each in stretches) == text
    for citation in citations:
        assert "".join(each.text for each in stretches if citation.id in each.within) == citation.quote
        assert sum(citation.id in each.begins for each in stretches) == 1
