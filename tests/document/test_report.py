import base64
import hashlib
import json
import re
import subprocess
import sys

import pytest

from isaes.document.assembly import assemble
from isaes.document.binding import bind
from isaes.document.drawing import draw
from isaes.document.formats import LEADING_KEYS, render
from isaes.sdk.analysis import Analysis, Estimate, Finding, Rows
from isaes.sdk.claim import Claim, Decision
from isaes.sdk.dataset import Column, Dataset
from isaes.sdk.errors import BadInput
from isaes.sdk.examination import Examination
from isaes.sdk.figure import Axis, Figure, Region, Series
from isaes.sdk.reading import Progress, RetainedFile, Skipped
from isaes.sdk.report import Conclusions, Report, Snapshot


def figure(label="T", y=(1.0, 2.0, None, 1.5), log=False):
    return Figure(
        title=label,
        x=Axis(label="Step", log=log),
        y=Axis(label=label, unit="K", log=log),
        series=(Series(label=label, x=tuple(range(len(y))), y=y),),
        regions=(Region(label="discarded", start=0, end=1),),
    )


def examination(name="T", count=1):
    shared = {"method": "stationary", "title": name, "origin": "read", "values": {"mean": 1.512}}
    used = (Rows(dataset="t.csv", columns=(name,), start=10, stop=100),)
    ids = [f"A{index + 1}" for index in range(count)]
    return Examination(
        question=name,
        verdict="defective",
        findings=[
            Finding(kind="k", status="fail", summary=name, advice=name, file="t.csv", line=7, analysis=each)
            for each in ids
        ],
        estimates=[Estimate(dataset="t.csv", column=name, value=1.512, standard_error=0.04, unit="K", analysis="A1")],
        progress=[Progress(file="t.csv", ending="crashed", done=1500, requested=20000, detail=name)],
        datasets=[Dataset(name="t.csv", file="t.csv", rows=100, columns=[Column(name=name)])],
        skipped=[Skipped(file="dump.bin", reason=name)],
        files=[RetainedFile(file="t.csv", size=9, sha256="ab" * 32)],
        analyses=[Analysis(id=each, used=used, figures=[figure(name + each)], **shared) for each in ids],
    )


def snapshot(cited, **conclusions):
    text, numbers = bind(f"The mean is {{{{{cited.id}.mean}}}}.", "text", analyses=[cited], parameters=[])
    claim = Claim(id="C1", text=text, assessment="supports", rationale="So.", attribution="rules", numbers=numbers)
    failed = Analysis(id="A9999", method="order", title="Order", origin="adaptive", status="failed", error="No grid.")
    plan = Decision(step=1, kind="plan", text="Planned.", steps=["Look."], gaps=["No deck."])
    return Snapshot(
        conclusions=Conclusions(claims=[claim], decisions=[plan], limitations=["Mine."], **conclusions),
        analyses=[failed],
    )


def page(report):
    return render(report, ["html"])["report.html"].decode()


def test_a_partial_report_keeps_its_failures_and_shows_its_stop():
    run = examination()
    stop = {"status": "budget_exhausted", "stop_reason": "max_tokens", "missing_stages": ["presentation"]}
    report = assemble(run, "run", snapshot(run.analyses[0], next_step="Raise the budget.", **stop))
    assert [analysis.id for analysis in report.analyses] == ["A1", "A9999"]
    assert report.limitations[0] == "Mine."
    for expected in ("Not done: presentation", "A9999 (Order) failed: No grid.", "dump.bin", "investigator (rules)"):
        assert expected in " ".join(report.limitations)
    for expected in ("Partial report", "Raise the budget.", "1,500 of 20,000 steps", "t.csv:7", "1.51 ± 0.04 K"):
        assert expected in page(report)


def test_json_leads_with_the_contract_and_reads_back():
    report = assemble(examination(), "run")
    content = render(report, ["json"])["report.json"]
    assert tuple(json.loads(content))[: len(LEADING_KEYS)] == LEADING_KEYS
    assert Report.model_validate_json(content) == report
    assert b'"y": [1.0, 2.0, null, 1.5]' in content
    with pytest.raises(BadInput, match="json, html"):
        render(report, ["docx"])


def test_text_stays_text_and_the_policy_admits_only_our_style():
    html = page(assemble(examination('</svg><script>x</script>$\\bad{$"温度\x01'), "<script>"))
    assert "<script" not in html
    assert " style=" not in html
    style = re.search(r"<style>(.*?)</style>", html, re.DOTALL)[1]
    assert base64.b64encode(hashlib.sha256(style.encode()).digest()).decode() in html


def test_a_huge_run_gives_a_small_page_whose_links_all_resolve():
    run = examination(count=3000)
    html = page(assemble(run, "run", snapshot(run.analyses[-1])))
    ids = re.findall(r' id="([^"]+)"', html)
    assert len(html) < 400_000
    assert len(ids) == len(set(ids))
    assert {"A3000"} < set(re.findall(r'href="#([^"]+)"', html)) <= set(ids)


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("y", [(), (None, None), (0.0, 0.0), (-1.7e308, 1.7e308), (1e-300, 1.0, 1e308), (1.0,) * 5000])
def test_any_series_can_be_drawn(y, log):
    assert "T (K)" in draw(figure(y=y, log=log)).svg


def test_another_process_writes_the_same_bytes_and_json_needs_no_matplotlib():
    report = assemble(examination(), "run")
    script = """
import sys
import isaes.document.binding
from isaes.document.formats import render
assert "numpy" not in sys.modules
from isaes.sdk.report import Report
report = Report.model_validate_json(sys.stdin.buffer.read())
render(report, ["json"])
assert "matplotlib" not in sys.modules
sys.stdout.buffer.write(render(report, ["html"])["report.html"])
"""
    done = subprocess.run([sys.executable, "-c", script], input=report.canonical(), capture_output=True, check=True)
    assert done.stdout.decode() == page(report)
