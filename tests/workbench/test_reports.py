"""A researcher discusses a report, reviews proposals and explores the data, with a scripted model."""

import queue
import re
import threading

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.chat_server import ChatServer, HttpError
from tests.support.keyboard import press, tab_to
from tests.support.runs import drifting_run, noisy
from tests.support.server import REPORTS, ok, open_workflow, upload

MARKUP = '<img src=x onerror="alert(1)">'
PATIENCE_SECONDS = 120
SCRIPT = queue.SimpleQueue()
LOOSER = {"kind": "conserved", "dataset": "energy.csv", "column": "E", "rtol": 0.5}
MARKED_PIXELS = """canvas => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return data.filter((red, at) => at % 4 === 0 && red === 0xd5 && data[at + 1] === 0x5e && !data[at + 2]).length;
}"""


@pytest.fixture(scope="module")
def server_settings():
    with ChatServer(iter(lambda: SCRIPT.get(timeout=PATIENCE_SECONDS), None)) as model:
        provider = {"PF_AI_PROVIDER": model.provider, "PF_AI_MODEL": "scripted", "PF_AI_BASE_URL": model.url}
        yield provider | {"PF_AI_API_KEY": "test-key", "PF_ISAES_AI_ENABLED": "1"}
    assert not model.violations


def replies(*items):
    for item in items:
        SCRIPT.put(item)


def report_of(owner, name, files):
    run = ok(upload(owner, open_workflow(owner, name), files, name=name, question="Is the energy conserved?"))
    return ok(owner.post(REPORTS, json={"run_id": run["id"]}))


def drifting_report(owner, name, folder):
    return report_of(owner, name, {each.name: each.read_bytes() for each in drifting_run(folder).iterdir()})


def ask(page, question):
    tab_to(page.get_by_label("Your question")).insert_text(question)
    press(page, "Ask")


def test_the_researcher_workflow_by_keyboard(page, owner, audit, tmp_path):
    press(page, "Reports", "link")
    expect(page.get_by_text("There is no report yet")).to_be_visible()
    press(page, "My workflows", "link")
    page.get_by_label("Choose a folder").set_input_files(drifting_run(tmp_path / "drift"))
    press(page, "Check this run")
    press(page, "Open the report", "link")
    (report,) = ok(owner.get(REPORTS))["reports"]
    here = f"{REPORTS}/{report['id']}"
    original = owner.get(f"{here}/artifacts/report.json")
    failed = ok(original)["findings"][0]
    expect(page.locator(".verdict")).to_have_text("Defective")
    expect(page.locator(".findings li").first).to_contain_text(failed["summary"])

    press(page, "Discuss report")
    expect(page.get_by_title(report["sha256"])).to_be_visible()
    cited = {"evidence": [failed["analysis"]]}
    plot = {"dataset": "energy.csv", "x": "time", "y": "E"}
    replies(
        [("report_read", {"section": "findings"})],
        [
            ("propose_interpretation", cited | {"commentary": f"The drift is steady. {MARKUP}"}),
            ("propose_view", cited | {"commentary": "Show the drift itself.", "plots": [plot]}),
            ("propose_analysis", cited | {"commentary": "Try a looser tolerance.", "overrides": [LOOSER]}),
        ],
        f"The energy drifts by more than its tolerance. {MARKUP}",
    )
    ask(page, f"Why did the check fail? {MARKUP}")
    expect(page.get_by_text(f"by more than its tolerance. {MARKUP}")).to_be_visible()
    tab_to(page.get_by_text("Reference checks and interpretation limits")).press("Enter")
    expect(page.get_by_text("all that it cites was supplied")).to_have_count(3)
    expect(page.get_by_text("its statements, numbers and references have not been checked")).to_be_visible()
    tab_to(page.get_by_text("Invocation receipt")).press("Enter")
    expect(page.locator(".receipt:visible")).to_contain_text(["openai-compatible/scripted"] * 3)
    audit(page, "discussion")

    press(page, "Return to the report", "link")
    press(page, "Refresh report proposals", "link")
    expect(page).to_have_url(re.compile("refresh=1"))
    analysis, view, interpretation = (
        page.get_by_role("article", name=f"{kind} proposal") for kind in ("Analysis", "View", "Interpretation")
    )
    expect(analysis.locator(".before")).to_contain_text("Absent")
    expect(analysis.locator(".after")).to_contain_text("rtol = 0.5")
    expect(interpretation).to_contain_text(MARKUP)
    tab_to(analysis.get_by_label("Note")).type("Worth a look.\n")
    assert {each["status"] for each in ok(owner.get(f"{here}/proposals"))["proposals"]} == {"proposed"}
    press(analysis, "Approve")
    expect(analysis).to_contain_text("Worth a look.")
    assert not ok(owner.get(f"{here}/revisions"))["revisions"]
    press(interpretation, "Reject")
    expect(interpretation).to_contain_text("Rejected by")

    press(analysis, "Apply proposal to new revision")
    expect(analysis.locator(".revision .tag")).to_have_text("queued")
    audit(page, "report")
    press(analysis, "Cancel")
    press(analysis, "Retry")
    press(analysis, "Run report")
    press(analysis, "Compare with this report", "link")
    expect(page.get_by_role("region", name="Report A")).to_contain_text(failed["summary"])
    expect(page.get_by_role("region", name="Report B")).not_to_contain_text("Defective")
    audit(page, "comparison")
    press(page.get_by_role("region", name="Report B"), "drift", "link")
    expect(page.get_by_role("region", name="What was revised")).to_contain_text("not prespecified")
    audit(page, "revised")
    press(page, "Read the full report", "link")
    expect(page.get_by_role("heading", level=1)).to_have_text("Revised report on drift")
    assert owner.get(f"{here}/artifacts/report.json").content == original.content

    page.goto(f"/reports/{report['id']}")
    press(view, "Preview the view", "link")
    expect(page.get_by_role("heading", name="E against time")).to_be_visible()
    page.goto("/reports")
    audit(page, "reports")


def test_a_discussion_pauses_survives_a_provider_failure_and_is_deleted(page, owner, audit, tmp_path):
    report = drifting_report(owner, MARKUP.replace('"', ""), tmp_path)
    arrived, released = threading.Event(), threading.Event()

    def held(_):
        arrived.set()
        released.wait(PATIENCE_SECONDS)
        return [("report_read", {"section": "findings"})]

    replies(held, HttpError(500, {"error": {"message": "Out of order."}}), "It drifts.")
    page.goto(f"/reports/{report['id']}")
    expect(page.get_by_role("heading", level=1)).to_contain_text("<img")
    press(page, "Discuss report")
    ask(page, "Is it steady?")
    assert arrived.wait(PATIENCE_SECONDS)
    press(page, "Pause report discussion")
    expect(page.get_by_text("A request in flight may finish first.")).to_be_visible()
    released.set()
    expect(page.locator("#state .tag")).to_have_text("paused")
    press(page, "Continue report discussion")
    expect(page.locator("#state .tag")).to_have_text(re.compile("blocked|failed"))
    audit(page, "discussion-stopped")
    press(page, "Continue report discussion")
    expect(page.get_by_text("It drifts.")).to_be_visible()
    press(page, "Delete discussion")
    expect(page.get_by_text("The discussion is deleted.")).to_be_visible()


def test_a_refused_proposal_keeps_what_was_typed(page, owner, tmp_path):
    page.goto(f"/reports/{drifting_report(owner, 'own', tmp_path)['id']}")
    entries = '[[overrides]]\nkind = "conserved"\nrtol = '
    page.get_by_text("Propose a change of analysis").click()
    page.get_by_label("Entries to add").fill(entries)
    page.get_by_label("Reason").fill("The drift is known.")
    page.get_by_role("button", name="Propose analysis").click()
    expect(page.get_by_role("alert")).to_contain_text("not valid TOML")
    expect(page.get_by_label("Entries to add")).to_have_value(entries)
    page.get_by_label("Entries to add").fill(entries + "0.5")
    page.get_by_role("button", name="Propose analysis").click()
    expect(page.locator(".after")).to_contain_text("rtol = 0.5")
    page.get_by_text("Propose an interpretation").click()
    page.get_by_label("Commentary").fill("The step is too long.")
    page.get_by_label("Evidence").select_option("energy.csv")
    page.get_by_role("button", name="Propose interpretation").click()
    expect(page.get_by_role("article", name="Interpretation proposal")).to_contain_text("energy.csv")


def test_linked_plots_are_saved_and_restored_exactly(page, open_page, owner, audit):
    time = np.arange(3000)
    columns = zip(time, np.exp(-time / 300) * (time != 7), noisy(rows=3000), strict=True)
    text = "time,residual,<b>p</b>,phase\n" + "".join(f"{t},{r},{p},{'ab'[t // 1500]}\n" for t, r, p in columns)
    report = report_of(owner, "explored", {"<i>.csv": text.encode()})
    page.goto(f"/reports/{report['id']}")
    press(page, "Explore the data", "link")
    first, second = page.locator(".plot").nth(0), page.locator(".plot").nth(1)
    expect(second.get_by_role("heading")).to_have_text("<b>p</b> against time")

    tab_to(first.get_by_label("y log")).press("Space")
    expect(first).to_contain_text("1 not drawn")
    keyboard = tab_to(first.get_by_label("x from"))
    for end in ("999.5", "1099.5"):
        keyboard.type(end)
        keyboard.press("Tab")
    expect(second.get_by_label("x to")).to_have_value("1099.5")
    assert not second.locator("canvas").evaluate(MARKED_PIXELS)
    tab_to(second.locator("canvas")).press("s")
    ids = page.get_by_label("Selected observation ids")
    expect(ids).to_have_value("1000-1099")
    assert first.locator("canvas").evaluate(MARKED_PIXELS)
    for key in ("-", "-", "ArrowRight"):
        keyboard.press(key)
    expect(first.get_by_label("x from")).to_have_value("929.5")

    box = first.locator("canvas").bounding_box()
    page.mouse.move(box["x"] + 100, box["y"] + 100)
    page.mouse.down()
    page.mouse.move(box["x"] + 450, box["y"] + 100)
    page.mouse.up()
    assert 929.5 < float(second.get_by_label("x from").input_value()) < 1000
    ids.fill("3000")
    ids.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("There is no observation 3000; the last is 2999.")
    ids.fill("1010-1040, 1200 7")
    ids.press("Enter")
    expect(page.locator("#selected tbody tr").first.locator("td")).to_contain_text(["7", "7", "0"])
    tab_to(page.get_by_role("button", name="Add plot")).press("Enter")
    fourth = page.locator(".plot").nth(3)
    fourth.get_by_label("x column").select_option("")
    fourth.get_by_label("y column").select_option("<b>p</b>")
    fourth.get_by_label("Draw as").select_option("points")

    def pictures(window):
        expect(window.locator("#explorer")).to_have_attribute("aria-busy", "false")
        return window.locator("canvas").evaluate_all("all => all.map(each => each.toDataURL())")

    drawn = pictures(page)
    tab_to(page.get_by_label("Name of the view")).type(f"{MARKUP}\n")
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    other = open_page()
    other.goto(page.url)
    assert pictures(other) == drawn
    assert len(set(drawn)) == 4
    expect(other.get_by_label("Selected observation ids")).to_have_value("7, 1010-1040, 1200")
    audit(page, "explorer")

    press(page, "Propose the saved view for the report")
    for control in ("Approve", "Apply proposal to new revision", "Run report"):
        press(page, control)
    expect(page.locator(".revision .tag")).to_have_text("completed")


def test_a_view_may_hold_the_reports_own_figures(page, owner, tmp_path):
    report = drifting_report(owner, "figures", tmp_path)
    analyses = ok(owner.get(f"{REPORTS}/{report['id']}/artifacts/report.json"))["analyses"]
    figures = [(each["id"], at, figure) for each in analyses for at, figure in enumerate(each["figures"])]
    state = {"plots": [{"analysis": name, "figure": at} for name, at, _ in figures]}
    asked = {"name": "All", "report_sha256": report["sha256"], "state": state}
    view = ok(owner.post(f"{REPORTS}/{report['id']}/views", json=asked))
    page.goto(f"/reports/{report['id']}/explorer?view={view['id']}")
    assert figures
    expect(page.locator(".plot h2")).to_have_text([figure["title"] for *_, figure in figures])
