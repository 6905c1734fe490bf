"""Reads a rendered report as a reader would, and names what the record says that the file does not."""

import io
import json
import re
import threading
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from itertools import accumulate

from lxml import etree

from isaes.document.outline import outline, some
from isaes.sdk.errors import BadInput
from isaes.sdk.report import Report

MAX_PAGES = 5000
MAX_DECK_BYTES = 256 * 2**20
FOOTER_POINTS = 48
"""The strip at the foot of a PDF page, whose running title would interrupt a sentence that turns the page."""

_ANNOTATION = re.compile(r"\(proposed\)|\[[A-Z]+\d+\]")
"""What a format may print after a number, inside a sentence."""
_INVISIBLE = re.compile(
    r"[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b-\u200f\u202a-\u202e\u2060-\u206f\ufe00-\ufe0f\ufeff\ufffd-\uffff]"
)
_EMOJI = re.compile(r"[\u2600-\u27bf\U0001f000-\U0001faff]")
"""PDFium drops those for which the PDF had no font."""
_REPEATED = re.compile(r"(\w[\u0300-\u036f\u20d0-\u20ff]+)\1+")
"""PDFium reads x̄ once for the letter and once for the bar."""
_RIGHT_TO_LEFT = re.compile(r"[\u0590-\u08ff]")
_DRAWING = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
_pdfium = threading.Lock()
"""PDFium is not thread-safe."""


def omissions(report: Report, name: str, content: bytes) -> list[str]:
    """Name each statement of the record that `report.html`, `.pdf` or `.pptx` lacks or words differently.

    Raises BadInput if the file cannot be read. What a file says besides is not examined.
    """
    words = _words(text_of(name, content))
    text, breaks = "".join(words), {0, *accumulate(map(len, words))}

    def is_said(statement: str) -> bool:
        parts = _words(statement)
        # A PDF holds text of mixed directions in the order it is seen, so only its words can be compared.
        if name.endswith(".pdf") and _RIGHT_TO_LEFT.search(statement):
            return all(_holds(text, breaks, word) for word in re.findall(r"\d+(?:\.\d+)?|[^\W\d]+", " ".join(parts)))
        return _holds(text, breaks, "".join(parts))

    return [what for what, statement in statements(report) if not is_said(statement)]


def statements(report: Report) -> Iterator[tuple[str, str]]:
    """What every format must say in full, each with its name."""
    contents = outline(report)
    yield from [("the title", report.title), ("the question", report.question), ("the answer", report.summary)]
    yield "the verdict", contents.verdict[0]
    for number, finding in enumerate(some(contents.findings).shown, 1):
        yield f"finding {number}", finding.summary
    for result in contents.results.shown:
        yield f"the result for {result.estimate.column}", result.measurement
    for claim in report.claims:
        yield f"claim {claim.id}", claim.text
        yield f"the assessment of claim {claim.id}", f"{claim.id} {claim.assessment.replace('_', ' ')}"
        yield f"the rationale of claim {claim.id}", claim.rationale
        yield from ((f"a caveat on claim {claim.id}", text) for text in claim.caveats)
    for review in report.reviews:
        yield f"the assessment of review {review.id}", f"{review.id} {review.assessment}"
        yield f"the rationale of review {review.id}", review.rationale
    yield from ((f"the line on {each.name.lower()}", each.text) for each in contents.job_findings if each.code)
    yield from ((f"unfinished analysis {each.id}", each.title) for each in contents.unfinished.shown)
    yield from ((f"limitation {number}", text) for number, text in enumerate(report.limitations, 1))
    yield from ((f"assumption {number}", text) for number, text in enumerate(some(report.assumptions).shown, 1))
    yield from ((f"the decision at step {each.step}", each.text) for each in report.decisions)
    yield from ((f"the reason for follow-up {run.id}", run.rationale) for run in report.followups)
    yield from ((f"the version of source {each.id}", each.sha256[:12]) for each in report.sources)
    yield from ((f"citation {each.id}", each.quote) for each in report.citations if not (each.rows or each.figure))
    yield from ((f"the hash of {each.file}", each.sha256) for each in some(report.files).shown)


def text_of(name: str, content: bytes) -> str:
    """The text of a rendered file, in the format that its name ends with. Raises BadInput if it is damaged."""
    try:
        return _READERS[name.rpartition(".")[2]](content)
    except (ValueError, KeyError, RuntimeError, EOFError, zipfile.BadZipFile, zlib.error, etree.LxmlError) as error:
        raise BadInput(f"{name} cannot be read: {error}") from error


def _words(text: str) -> list[str]:
    text = unicodedata.normalize("NFKD", _EMOJI.sub("", _INVISIBLE.sub("", text)))
    return _ANNOTATION.sub("", _REPEATED.sub(r"\1", text)).split()


def _holds(text: str, breaks: set[int], said: str) -> bool:
    """Spacing is ignored, since lines break anywhere, but 1.5 is not found in 1.55 or in −1.5."""
    start = text.find(said)
    while said and start >= 0:
        end = start + len(said)
        before = start not in breaks and said[0].isdigit() and re.match(r"[\d.−-]", text[start - 1])
        after = end not in breaks and said[-1].isdigit() and re.match(r"[.e]?\d", text[end : end + 2])
        if not (before or after):
            return True
        start = text.find(said, start + 1)
    return not said


def _json(content: bytes) -> str:
    def leaves(node: object) -> Iterator[str]:
        if isinstance(node, dict | list):
            for child in node.values() if isinstance(node, dict) else node:
                yield from leaves(child)
        else:
            yield str(node)

    return "\n".join(leaves(json.loads(content)))


def _html(content: bytes) -> str:
    page = etree.fromstring(content, etree.HTMLParser(encoding="utf-8", remove_comments=True, huge_tree=True))
    if page is None:
        raise ValueError("it is empty")
    etree.strip_elements(page, "head", "style", "script", "template", with_tail=False)
    etree.strip_tags(page, "a")
    return " ".join(page.itertext())


def _pdf(content: bytes) -> str:
    import pypdfium2

    with _pdfium, pypdfium2.PdfDocument(content) as document:
        if len(document) > MAX_PAGES:
            raise ValueError(f"it has more than {MAX_PAGES:,} pages")
        text = "\n".join(page.get_textpage().get_text_bounded(bottom=FOOTER_POINTS) for page in document)
    # PDFium takes any hyphen at the end of a line for a soft one.
    return text.replace("\x02", "-").replace("\ufffe", "-")


def _pptx(content: bytes) -> str:
    """The slides without their notes. Headlines come last, so that a sentence continued overleaf stays whole."""
    bodies: list[str] = []
    furniture: list[str] = []
    with zipfile.ZipFile(io.BytesIO(content)) as deck:
        if sum(member.file_size for member in deck.infolist()) > MAX_DECK_BYTES:
            raise ValueError(f"it unpacks to more than {MAX_DECK_BYTES:,} bytes")
        slides = [name for name in deck.namelist() if re.fullmatch(r"ppt/slides/slide\d+\.xml", name)]
        for name in sorted(slides, key=lambda name: (len(name), name)):
            slide = etree.fromstring(deck.read(name), etree.XMLParser(resolve_entities=False))
            for shape in slide.iter("{*}sp", "{*}graphicFrame"):
                kinds = {placeholder.get("type") for placeholder in shape.iter("{*}ph")}
                (furniture if kinds & {"title", "ctrTitle", "ftr", "sldNum"} else bodies).extend(
                    "".join(run.text or "" for run in paragraph.iter(f"{_DRAWING}t"))
                    for paragraph in shape.iter(f"{_DRAWING}p")
                )
    return "\n".join(bodies + furniture)


_READERS: dict[str, Callable[[bytes], str]] = {"json": _json, "html": _html, "pdf": _pdf, "pptx": _pptx}
