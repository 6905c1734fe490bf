"""The PDF and the slides, and that every format says what the record says."""

import io
import json
import os
import random
import subprocess
import sys
import zipfile
from functools import cache

import openpyxl
import pptx
import pypdfium2
import pytest

from isaes.document.formats import render
from isaes.document.manuscript.blocks import plain, say
from isaes.document.readback import omissions, statements, text_of
from isaes.document.slides import setting, theme
from isaes.sdk.errors import BadInput
from tests.support.reports import ACCENTED, CJK, GREEK, HOSTILE, REPORTS

LAID_OUT = ("report.html", "report.pdf", "report.pptx")


@cache
def files(name):
    return render(REPORTS[name](), ["json", "html", "pdf", "pptx"])


def slides(name):
    return list(pptx.Presentation(io.BytesIO(files(name)["report.pptx"])).slides)


@pytest.mark.parametrize("name", REPORTS)
def test_every_format_has_the_same_numbers_claims_and_limitations(name):
    report, record = REPORTS[name](), json.loads(files(name)["report.json"])
    said = {text for _, text in statements(report)}
    assert record["claims"]
    assert {claim[field] for claim in record["claims"] for field in ("text", "rationale")} <= said
    assert {record["summary"], *record["limitations"], *(each["summary"] for each in record["findings"])} <= said
    assert {file: omissions(report, file, files(name)[file]) for file in LAID_OUT} == {file: [] for file in LAID_OUT}


@pytest.mark.parametrize("file", LAID_OUT)
def test_a_changed_number_assessment_or_limitation_is_named(file):
    report = REPORTS["healthy"]()
    claim, number = report.claims[0], report.claims[0].numbers[0]
    changes = {"text": claim.text[: number.start] + "7" + claim.text[number.start :], "assessment": "challenges"}
    changed = report.model_copy(update={"claims": (claim.model_copy(update=changes),), "limitations": ("Unsaid.",)})
    assert omissions(changed, file, files("healthy")[file]) == [
        "claim C1",
        "the assessment of claim C1",
        "limitation 1",
    ]


@pytest.mark.parametrize("printed", ["1.55", "-1.5", "21.5", "1.5e3"])
def test_a_number_is_not_found_inside_another(printed):
    report = REPORTS["healthy"]().model_copy(update={"summary": "1.5"})
    assert "the answer" in omissions(report, "report.html", f"<p>It is {printed} bar</p>".encode())
    assert "the answer" not in omissions(report, "report.html", b"<p>It is 1.5 bar</p>")


@pytest.mark.parametrize("file", ["report.json", "report.pdf", "report.pptx"])
def test_a_truncated_file_is_refused_by_name(file):
    with pytest.raises(BadInput, match=f"{file} cannot be read"):
        text_of(file, files("healthy")[file][:900])


@pytest.mark.parametrize("seed", range(3))
def test_any_text_stays_text(seed):
    pieces = [
        GREEK,
        ACCENTED,
        CJK,
        HOSTILE,
        "\x00\x1b[31m",
        "a\x0bb\r\nc\td",
        "x" * 300,
        "well-mixed-",
        "10⁻³ Å²",
        "e\u0301",
    ]
    pieces += [
        "\u202e12",
        "ﬁ office",
        "-- ... 'q' \"q\"",
        "Привет",
        "∂ρ/∂t ≈ ⟨x⟩",
        "_x000D_",
        "1.5 ± 0.2",
        "soft\xadhyphen",
    ]
    pieces += ["x̄ and q̇", "done ✅"]
    choose, report = random.Random(seed), REPORTS["failed"]()

    def words(count):
        return " ".join(choose.choices(pieces, k=count))

    claim = report.claims[0].model_copy(update={"text": words(30), "rationale": words(120), "numbers": ()})
    changes = {name: words(15) for name in ("title", "question", "summary", "run_name")}
    report = report.model_copy(
        update=changes | {"claims": (claim,), "limitations": (*pieces, "mean שלום עולם 1.5 bar"), "numbers": ()}
    )
    for file, content in render(report, ["pdf", "pptx"]).items():
        assert omissions(report, file, content) == [], file


def test_another_process_with_no_system_fonts_writes_the_same_bytes(tmp_path):
    (tmp_path / "record.json").write_text(REPORTS["crowded"]().model_dump_json(), encoding="utf-8")
    (tmp_path / "fonts.conf").write_text("<fontconfig/>")
    script = (
        "from pathlib import Path; from isaes.document.formats import render; from isaes.sdk.report import Report\n"
        "report = Report.model_validate_json(Path('record.json').read_bytes())\n"
        "for name, content in render(report, ['pdf', 'pptx']).items(): Path(name).write_bytes(content)"
    )
    environment = os.environ | {"FONTCONFIG_FILE": str(tmp_path / "fonts.conf"), "TZ": "Asia/Tokyo"}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, check=True)
    for file in ("report.pdf", "report.pptx"):
        assert (tmp_path / file).read_bytes() == files("crowded")[file], file
    assert b"NotoSansCJK" in files("crowded")["report.pdf"]


def test_the_pdf_has_bookmarks_links_and_vector_figures():
    content = files("healthy")["report.pdf"]
    with pypdfium2.PdfDocument(content) as document:
        bookmarks = [each.get_title().partition(" ")[2] for each in document.get_toc()]
        images = [each for page in document for each in page.get_objects() if isinstance(each, pypdfium2.PdfImage)]
    assert [each for each in bookmarks if each in ("Claims", "Evidence", "Limitations")] == [
        "Claims",
        "Evidence",
        "Limitations",
    ]
    assert b"/Link" in content
    assert "Figure 1." in text_of("report.pdf", content)
    assert not images


def test_a_claim_heads_its_slide_with_its_evidence_in_the_notes():
    claim = REPORTS["failed"]().claims[0]
    (slide,) = [each for each in slides("failed") if claim.text in each.shapes.title.text]
    assert slide.shapes.title.text.startswith("Contradicted:")
    assert any(shape.has_chart for shape in slide.shapes)
    assert REPORTS["failed"]().files[0].sha256[:12] in slide.notes_slide.notes_text_frame.text


def test_slides_hold_only_placeholders_within_their_edges():
    shapes = [shape for slide in slides("crowded") for shape in slide.shapes]
    assert all(shape.is_placeholder for shape in shapes)
    assert all(shape.top + shape.height <= 540 * 12700 and shape.left + shape.width <= 960 * 12700 for shape in shapes)
    assert all(shape.text_frame.text for shape in shapes if shape.has_text_frame)
    assert any(getattr(shape, "has_table", False) for shape in shapes)


def test_a_chart_shows_its_worksheet_in_which_no_label_is_a_formula():
    labels = []
    for chart in (
        shape.chart for slide in slides("crowded") for shape in slide.shapes if getattr(shape, "has_chart", False)
    ):
        blob = io.BytesIO(chart.part.chart_workbook.xlsx_part.blob)
        assert b"<f>" not in zipfile.ZipFile(blob).read("xl/worksheets/sheet1.xml")
        label, *values = (cell.value for cell in openpyxl.load_workbook(blob).active["B"])
        shown = list(chart.plots[0].series[0].values)
        assert shown == pytest.approx(values[: len(shown)])
        labels.append(label)
    assert any(label.startswith("=1+1") for label in labels)


def test_text_too_long_for_a_slide_continues_whole():
    words = f"{GREEK} {CJK} " * 80
    pages = setting.paginate([say(words)], theme.BODY)
    assert len(pages) > 3
    assert "".join(plain(each.runs) for page in pages for each in page) == words
