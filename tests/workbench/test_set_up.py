"""From an empty installation to a finished investigation, as the manual describes it."""

import io
import re
import zipfile
from contextlib import suppress

import psutil
from playwright.sync_api import expect

from tests.support.keyboard import press, tab_to
from tests.support.server import AUTONOMY, INVESTIGATIONS, WORKFLOWS, eventually, ok, open_workflow, samples, upload

MARKUP = "<img src=x onerror=alert(1)>"
CONFIG = """program = ["python", "solve.py"]
[parameters.dt]
value = 0.1
min = 0.01
max = 0.5
[[checks]]
kind = "conserved"
dataset = "spring.csv"
column = "energy"
rtol = 0.05
"""
# It waits for `release_solvers`, so its runs outlast the browser on any machine.
SOLVER = """import json, signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCONT])
signal.sigwait([signal.SIGCONT])
dt = json.load(open("parameters.json"))["dt"]
x, v = 1.0, 0.0
with open("spring.csv", "w") as out:
    print("time,energy", file=out)
    for step in range(200):
        print(f"{step * dt},{(x * x + v * v) / 2}", file=out)
        x, v = x + v * dt, v - x * dt
"""


def release_solvers(server):
    for process in psutil.Process(server.process.pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if process.cmdline()[-1:] == ["solve.py"]:
                process.resume()


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def file(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def test_the_printed_link_signs_in_once_and_the_example_is_investigated(open_page, server, audit):
    link = re.search(r"http\S+", server.process.stdout.readline())[0]
    page, late = open_page(signed_in=False), open_page(signed_in=False)
    page.goto(link)
    late.goto(link)
    expect(late.get_by_role("alert")).to_contain_text("used already")
    expect(page.get_by_text("New here?")).to_be_visible()
    audit(page, "empty")
    press(page, "Try the example")
    runs = page.get_by_role("region", name="Runs")
    expect(runs).to_contain_text("defective")
    expect(runs.get_by_role("link", name="Completed")).to_be_visible()
    expect(page.get_by_text("send nothing out of this installation")).to_be_visible()
    audit(page, "example")


def test_set_it_up_by_keyboard_and_close_the_browser(open_page, server, owner, audit):
    page = open_page()
    tab_to(page.get_by_label("Workflow name")).press("S")
    page.keyboard.type("pring\n")
    with page.expect_file_chooser() as chooser:
        tab_to(page.get_by_label("Choose a ZIP or files").first).press("Space")
    chooser.value.set_files(file("solve.py", SOLVER.encode()))
    tab_to(page.get_by_label("isaes.toml")).press("Enter")
    page.keyboard.insert_text(CONFIG)
    audit(page, "new-workflow")
    press(page, "Save version")
    expect(button(page, "Run workflow")).to_be_visible()
    here = page.url
    workflow = here.rpartition("/")[2]

    tab_to(page.get_by_text("Automatic investigation permissions and limits")).press("Enter")
    for label in ("Automatically investigate completed runs", "Allow generated analysis programs"):
        tab_to(page.get_by_label(label)).press("Space")
    tab_to(page.get_by_label("Allowed research domains")).press("Enter")
    page.keyboard.type("arxiv.org")
    audit(page, "permissions")
    press(page, "Save automatic investigation settings")
    expect(page.get_by_role("region", name="Autonomous ISAES")).to_contain_text("Revision 1, by owner")
    policy = ok(owner.get(f"{AUTONOMY}/workflows/{workflow}/policy"))["policy"]
    assert {name for name, value in policy.items() if value is True} == {"enabled", "allow_generated_code"}
    assert (policy["domain_allowlist"], policy["budgets"]["max_download_bytes"]) == (["arxiv.org"], 64 << 20)

    tab_to(page.get_by_label("dt", exact=True)).press("Control+a")
    page.keyboard.type("0.1 0,01\n")
    expect(page.get_by_role("alert")).to_contain_text("“0,01” is not a number")
    page.get_by_label("dt", exact=True).fill("0.1, 0.01")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    expect(page.get_by_role("region", name="Runs")).to_contain_text("running")
    page.context.close()

    def finished():
        release_solvers(server)
        listed = ok(owner.get(INVESTIGATIONS, params={"workflow_id": workflow}))["investigations"]
        return [each["status"] for each in listed] == ["completed"] * 2

    eventually(finished, 180)
    page = open_page()
    page.goto(here)
    sweep = page.get_by_role("list", name="Sweep over dt").get_by_role("listitem")
    expect(sweep).to_have_text([re.compile(r"dt = 0.01\s*(healthy|usable)"), re.compile(r"dt = 0.1\s*defective")])
    audit(page, "sweep")
    tab_to(page.get_by_role("region", name="Retained investigations").get_by_role("link").first).press("Enter")
    expect(page).to_have_url(re.compile("/investigations/inv"))
    expect(page.get_by_role("main")).to_contain_text(re.compile("completed", re.IGNORECASE))
    expect(page.get_by_role("link", name=re.compile("pdf", re.IGNORECASE)).first).to_be_visible()

    page.goto(here)
    press(page, "Turn off automatic investigations")
    expect(page.get_by_role("region", name="Autonomous ISAES")).to_contain_text("Revision 2")
    assert not ok(owner.get(f"{AUTONOMY}/workflows/{workflow}/policy"))["policy"]["enabled"]
    sweep.first.click()
    expect(page.get_by_text("How the program ran")).to_be_visible()
    audit(page, "run")
    page.get_by_role("link", name="the active one").click()
    audit(page, "version")
    assert not page.refusals


def test_a_conflict_shows_what_changed_and_an_existing_run_is_investigated(page, owner, audit):
    workflow = open_workflow(owner, "contested")
    run = ok(upload(owner, workflow, {"samples.csv": samples()}))
    address = f"{AUTONOMY}/workflows/{workflow}/policy"
    page.goto(f"/workflows/{workflow}")
    page.get_by_text("Automatic investigation permissions and limits").click()
    page.get_by_label("Automatically investigate completed runs").check()
    page.get_by_label("Tool calls").fill("77")
    ok(owner.put(address, json={"expected_revision": 0, "policy": {"online_research": True}}))
    button(page, "Save automatic investigation settings").click()
    changes = page.get_by_role("table", name="What changed").locator("tbody tr")
    expect(changes).to_have_text(["Allow online literature researchoffon"])
    expect(page.get_by_label("Tool calls")).to_have_value("77")
    expect(page.get_by_role("alert")).to_have_text("Not saved: the settings changed while you were editing.")
    audit(page, "conflict")
    page.get_by_label("Allowed research domains").fill("https://arxiv.org")
    button(page, "Save automatic investigation settings").click()
    expect(page.get_by_role("alert")).to_contain_text("is not a host name")
    page.get_by_label("Allowed research domains").fill("")
    button(page, "Save automatic investigation settings").click()
    expect(page.get_by_text("saved as revision 2")).to_be_visible()
    page.get_by_label("Investigate an existing completed run").select_option(run["id"])
    button(page, "Investigate selected completed run").click()
    page.wait_for_url("**/investigations/*")
    investigation = ok(owner.get(f"{INVESTIGATIONS}/{page.url.rpartition('/')[2]}"))
    assert (investigation["run_id"], investigation["policy"]["budgets"]["max_tool_calls"]) == (run["id"], 77)


def test_a_dropped_folder_keeps_its_paths_and_markup_stays_text(page, audit, tmp_path):
    folder = tmp_path / MARKUP
    (folder / "out").mkdir(parents=True)
    (folder / "out" / f"{MARKUP}.csv").write_bytes(samples())
    box = page.locator(".drop").bounding_box()
    drag = {"x": box["x"] + 20, "y": box["y"] + 20}
    drag["data"] = {"items": [], "files": [str(folder)], "dragOperationsMask": 1}
    devtools = page.context.new_cdp_session(page)
    for kind in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": kind, **drag})
    expect(page.locator(".drop output")).to_have_text(f"{MARKUP}: 1 file")
    page.get_by_text("Attach research materials").click()
    page.get_by_label("Method").set_input_files(file("notes.txt", b"Thermostat notes"))
    button(page, "Check this run").click()
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    assert (
        page.request.get(page.get_by_role("link", name=f"out/{MARKUP}.csv").get_attribute("href")).body() == samples()
    )
    expect(page.get_by_role("rowheader", name="notes.txt method")).to_be_visible()
    audit(page, "imported-run")
    page.goto("/")
    audit(page, "workflows")
    page.get_by_role("link", name=MARKUP).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    assert not page.locator("main img").count()


def test_a_zip_is_checked_then_archived_and_deleted(page, audit):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("cavity/samples.csv", samples(3))
    page.get_by_label("Choose a ZIP or files").set_input_files(file("cavity.zip", packed.getvalue()[:50]))
    button(page, "Check this run").click()
    expect(page.get_by_role("alert")).to_contain_text("not a readable ZIP")
    page.get_by_label("Choose a ZIP or files").set_input_files(file("cavity.zip", packed.getvalue()))
    button(page, "Check this run").click()
    expect(page.get_by_role("link", name="Open the report")).to_be_visible()
    page.get_by_role("link", name="cavity").click()
    page.get_by_role("link", name="Archive or delete").click()
    button(page, "Archive").click()
    expect(button(page, "Unarchive")).to_be_visible()
    page.goto("/")
    expect(page.get_by_role("link", name="cavity")).to_have_count(0)
    page.get_by_role("link", name="Show archived").click()
    page.get_by_role("link", name="cavity").click()
    page.get_by_role("link", name="Archive or delete").click()
    button(page, "Delete for good").click()
    expect(page.get_by_role("alert")).to_contain_text("select “Also delete all that depends on it”")
    audit(page, "record")
    page.get_by_label("Also delete all that depends on it").check()
    button(page, "Delete for good").click()
    expect(page.get_by_text("Deleted 3 records.")).to_be_visible()


def test_forms_need_the_csrf_token_or_a_bearer_token(page, owner, server):
    form = {"key": "by-form", "name": "By form"}
    assert page.request.post("/workflows", form=form).status == 403
    assert "By form" not in owner.get(WORKFLOWS).text
    assert owner.post("/workflows", data=form).status_code == 303
    assert "By form" in owner.get("/").text
    with server.client("wrong") as stranger, server.client("") as visitor:
        assert stranger.get("/").status_code == 401
        assert visitor.post("/sign-in", data={"code": server.token}).status_code == 403
        sent = {"code": server.token, "next": "//elsewhere.invalid"}
        assert visitor.post("/sign-in", data=sent, headers={"Origin": server.url}).headers["location"] == "/"
