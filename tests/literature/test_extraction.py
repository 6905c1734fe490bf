import asyncio
import io
import json
from types import SimpleNamespace

import pypdfium2
import pytest

from isaes.cli.wiring import OWNER
from isaes.executor.extraction import accept
from isaes.executor.pool import Pool
from isaes.literature.passages import best_passages
from isaes.sdk.errors import BadInput
from isaes.sdk.extraction import Extraction
from isaes_protos.executor.v1.executor_pb2 import ExtractRequest
from tests.support.lab import open_lab

SENTENCE = "The melting point of argon is 83.8 K at this pressure."


def pdf(pages, trailer=""):
    """Each page is a list of lines, which are text or (x, row, text)."""
    objects = ["<</Type/Catalog/Pages 2 0 R>>", "", "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"]
    for lines in pages:
        placed = [(72, row, line) if isinstance(line, str) else line for row, line in enumerate(lines)]
        stream = "".join(f"BT/F 12 Tf {x} {720 - 16 * row} Td({text})Tj ET\n" for x, row, text in placed)
        objects.append(f"<</Length {len(stream)}>>stream\n{stream}endstream")
        objects.append(f"<</Type/Page/Parent 2 0 R/Resources<</Font<</F 3 0 R>>>>/Contents {len(objects)} 0 R>>")
    kids = " ".join(f"{number} 0 R" for number in range(5, len(objects) + 1, 2))
    objects[1] = f"<</Type/Pages/MediaBox[0 0 612 792]/Count {len(pages)}/Kids[{kids}]>>"
    body = "".join(f"{number} 0 obj\n{each}\nendobj\n" for number, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R{trailer}>>\n%%EOF\n".encode()


def scan(content):
    buffer = io.BytesIO()
    pypdfium2.PdfDocument(content)[0].render(scale=2, grayscale=True).to_pil().save(buffer, "PDF", resolution=144)
    return buffer.getvalue()


def extract(content, *requests):
    async def run():
        async with open_lab() as lab:
            blobs, found = lab.services.runtime.blobs, []
            [digest] = await blobs.put(OWNER.project, [content])
            for request in requests or [{}]:
                done = await lab.peers.executor.extract(ExtractRequest(content_sha256=digest, **request), OWNER)
                assert all(blobs.read(OWNER.project, each).startswith(b"\x89PNG") for each in done.image_sha256)
                found.append(await blobs.load(OWNER.project, done.extraction_sha256, Extraction))
            return found if len(found) > 1 else found[0]

    return asyncio.run(run())


def test_pages_are_read_once_and_pictured_on_request(each_sandbox, monkeypatch):
    jobs, run = [], Pool.run
    monkeypatch.setattr(Pool, "run", lambda pool, job: jobs.append(job) or run(pool, job))
    first, renamed, later = extract(
        pdf([["doi:10.1234/argon.5"], [SENTENCE], ["The end."]]),
        {"image_pages": [1]},
        {"image_pages": [1], "name": "paper.html"},
        {"image_pages": [3, 9], "images_only": True},
    )
    assert first.block_at(first.text.index(SENTENCE)).page == 2
    assert (first.pages, first.complete, first.doi) == (3, True, "10.1234/argon.5")
    assert "labelled as HTML but holds PDF" in renamed.limitations[0]
    assert ([image.page for image in later.images], later.text, len(jobs)) == ([3], "", 2)


def test_a_long_pdf_is_bounded_and_costs_one_passage(bubblewrap):
    found = extract(pdf([[SENTENCE if page == 299 else "The pressure of argon was held."] for page in range(502)]))
    assert (len(found.blocks), found.complete) == (500, False)
    assert [each.page for each in best_passages(found, "argon melting points", 1000)] == [300]
    assert best_passages(found, "xenon", 1000) == []


def test_text_and_images_are_bounded(bubblewrap):
    found = extract(b"value 123456 " * 60_000)
    assert "650,000 characters" in found.limitations[0]
    assert set(found.text.split()) == {"value", "123456"}
    with pytest.raises(BadInput, match="At most 8"):
        extract(pdf([[SENTENCE]]), {"image_pages": range(1, 10)})


def test_line_numbers_go_and_a_table_keeps_its_first_column(bubblewrap):
    numbered = [each for row in range(20) for each in ((40, row, row + 1), (72, row, SENTENCE))]
    table = [SENTENCE] * 12 + [f"{row} 0.5" for row in range(1, 21)]
    found = extract(pdf([numbered, table]))
    assert found.text.split() == " ".join([SENTENCE] * 20 + table).split()


def test_a_scan_is_recognised_and_marked_approximate(bubblewrap, program):
    program("tesseract", "tesseract-ocr")
    found = extract(scan(pdf([[SENTENCE]])))
    assert "melting point of argon" in found.text
    assert found.is_approximate(0, 10)


@pytest.mark.xdist_group("docker")
def test_a_scan_without_ocr_says_so(docker_sandbox):
    assert "OCR is not available" in extract(scan(pdf([[SENTENCE]]))).limitations[0]


@pytest.mark.parametrize(
    ("content", "limitation"),
    [
        (pdf([[SENTENCE]], f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O({'o' * 32})/U({'u' * 32})>>"), "encrypted"),
        (pdf([[SENTENCE]])[:300], "truncated"),
        (b"%PDF-1.4\nnothing\n%%EOF", "damaged"),
        (b"<!DOCTYPE html><html><body>Please sign in</body></html>", "labelled as PDF but holds HTML"),
        (b"<?xml version='1.0'?><article><body><p>Half a sen", "truncated"),
        (b"PK\x03\x04\0\0", "not a PDF"),
        (b"", "no text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gives_a_limitation(bubblewrap, content, limitation):
    assert limitation in " ".join(extract(content, {"name": "paper.pdf"}).limitations)


def test_html_gives_blocks_tables_and_links(bubblewrap):
    found = extract(
        """<html><head><meta name="citation_title" content="Argon"><script>unseen()</script></head><body>
        <div class="abstract"><p>Å is <i>near</i> 10<sup>3</sup>.<!-- unseen --></p></div><p hidden>unseen</p>
        <table><caption>Points</caption><tr><th rowspan=2>Ar<th>T<tr><td>83.8</table>
        <img src="f1.png" alt="Figure 1"><a href="/data.csv">Data</a><a href="javascript:x()">x</a></body>""".encode()
    )
    assert found.text == "Å is near 10³.\n\nPoints\n\nAr | T\nAr | 83.8\n\nDatax"
    assert (found.title, found.abstract_only, found.tables[0].rows[1]) == ("Argon", True, ["Ar", "83.8"])
    assert [(link.kind, link.url) for link in found.links] == [("figure", "f1.png"), ("supplement", "/data.csv")]


def test_jats_loads_no_external_entity(bubblewrap):
    found = extract(b"""<?xml version="1.0"?><!DOCTYPE article SYSTEM "jats.dtd" [<!ENTITY e SYSTEM "order.json">]>
        <article xmlns:xlink="http://www.w3.org/1999/xlink"><front><article-meta>
        <article-id pub-id-type="doi">10.1234/ar</article-id><article-title>Argon</article-title>
        <abstract><p>Short.</p></abstract></article-meta></front><body><p>It is &minus;3 &e;</p>
        <table-wrap><label>Table 1</label><table><tr><td>83.8</td></tr></table></table-wrap>
        <fig><graphic xlink:href="f1"/></fig></body></article>""")
    assert found.text.endswith("It is −3 &e;\n\nTable 1\n\n83.8")
    assert (found.title, found.doi, found.abstract_only, found.links[0].url) == ("Argon", "10.1234/ar", False, "f1")


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (b"# Notes\n| gas | T |\n|---|--:|\n| Ar | 83,8 |\n", "markdown"),
        (b'\xef\xbb\xbfgas,T\r\nAr,"83,8"\r\n', "csv"),
        ("# measured\ngas;T\nAr;83,8\n".encode("utf-16"), "csv"),
    ],
)
def test_tables_in_text(bubblewrap, content, kind):
    found = extract(content)
    assert (found.format, found.tables[0].rows) == (kind, [["gas", "T"], ["Ar", "83,8"]])


@pytest.mark.parametrize(
    "change",
    [
        {"blocks": [{"kind": "table", "start": 0, "end": 99}]},
        {"blocks": []},
        {"tables": [{"rows": [["2"]], "start": 0, "end": 1}]},
        {"limitations": ["x" * 1000]},
        {"text": "\ud800"},
    ],
)
def test_a_workers_answer_is_checked(change):
    def accepted(answer):
        return accept(SimpleNamespace(failure=None, files={"answer.json": json.dumps(answer).encode()}), [])[0]

    honest = {"format": "csv", "text": "1", "blocks": [{"kind": "table", "start": 0, "end": 1}]}
    assert accepted(honest).text == "1"
    assert "no valid answer" in accepted(honest | change).limitations[0]
