"""A PDF's text by page, pictures of chosen pages, and OCR for pages that are only pictures."""

import io
import os
import re
import shutil
import subprocess
from itertools import pairwise
from typing import Any

import pypdfium2 as pdfium
from pypdfium2 import raw

from .extract_answer import DOI, Answer

IMAGE_PIXELS, OCR_PIXELS = 1400, 3000
"""The longer side, so that no page size can exhaust the memory."""
OCR_SECONDS = 12
STAMP_CHARACTERS = 200
"""A scan may have this much real text, such as a library's stamp."""
URL = re.compile(r"https?://[^\s<>\"]*[^\s<>\".,;:)\]]")
MIN_NUMBERED_LINES = 10
MARGIN_POINTS = 3
EDGE_NUMBER = re.compile(
    r"^[0-9]{1,5}(?![^ \r\ufffe]) ?|(?<=[ \ufffe])[0-9]{1,5}(?= ?\r|\Z)|(?<=\ufffe)[0-9]{1,5} ", re.MULTILINE
)
UNMAPPED = re.compile(r"[\x00-\x08\x0b-\x1f]")


def read_pdf(content: bytes, answer: Answer, order: dict[str, Any]) -> None:
    answer.facts |= {"format": "pdf", "extractor": f"pypdfium2 {pdfium.PYPDFIUM_INFO}, PDFium {pdfium.PDFIUM_INFO}"}
    if truncated := b"%%EOF" not in content[-2048:]:
        answer.omit("The PDF is truncated, so some or all of it is missing; get a complete copy.")
    try:
        document = pdfium.PdfDocument(content)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            answer.omit("The PDF is encrypted and cannot be read; supply a copy without a password.")
        elif not truncated:
            answer.omit("The PDF is damaged and cannot be opened.")
        return
    answer.facts["pages"] = len(document)
    if order["images_only"]:
        answer.facts["complete"] = False
    else:
        read_pages(document, answer, order)
    for number in [number for number in order["image_pages"] if 1 <= number <= len(document)]:
        try:
            picture(document[number - 1], IMAGE_PIXELS).save(f"{number}.png", compress_level=1)
        except pdfium.PdfiumError:
            answer.qualify(f"Page {number} could not be pictured.")


def read_pages(document: Any, answer: Answer, order: dict[str, Any]) -> None:
    if len(document) > order["max_pages"]:
        answer.omit(f"Only the first {order['max_pages']} of its {len(document):,} pages were read.")
    if raw.FPDF_GetSecurityHandlerRevision(document) != -1:
        answer.qualify("The PDF is encrypted, but opens without a password.")
    recognised, unread, doi, attempts = [], [], "", 0
    for number in range(1, min(len(document), order["max_pages"]) + 1):
        try:
            page = document[number - 1]
            text = without_line_numbers(page.get_textpage(), answer)
        except pdfium.PdfiumError:
            answer.omit("Some pages are damaged and were not read.")
            continue
        # PDFium marks a hyphen that ends a line, and drops the line's end.
        text = UNMAPPED.sub("\ufffd", text.replace("\r\n", "\n").replace("\r", "\n").replace("\ufffe", "-\n"))
        approximate = is_scan(page, text)
        if approximate and len(text) < STAMP_CHARACTERS:
            attempts += 1
            seen = recognise(page, answer) if attempts <= order["max_images"] else ""
            if not seen:
                unread.append(number)
            text, approximate = seen or text, bool(seen)
        page.close()
        if approximate:
            recognised.append(number)
        if number == 1 and len(dois := set(DOI.findall(text))) == 1:
            doi = "" if re.search(r"^\W*(?:references|bibliography)\W*$", text, re.I | re.M) else dois.pop()
        answer.add("page", text, page=number, approximate=approximate)
        for url in URL.findall(text):
            answer.add_link(url)
        if answer.full:
            answer.omit(f"Reading stopped on page {number} of {len(document):,}.")
            break
    if recognised:
        answer.qualify(f"The text of scanned {listed(recognised)} comes from OCR and is approximate.")
    if unread:
        answer.omit(f"No text was read from scanned {listed(unread)}; OCR tries at most {order['max_images']} pages.")
    if answer.blocks:
        answer.qualify("PDF text loses layout: exponents (10³ reads 103), equations, table columns and plotted values.")
    subject = document.get_metadata_value("Subject")
    answer.identify(document.get_metadata_value("Title"), subject if DOI.search(subject) else doi)


def without_line_numbers(textpage: Any, answer: Answer) -> str:
    """A manuscript's line numbers would fall inside its sentences. They count up, beside prose, outside all of it."""
    text: str = textpage.get_text_range(errors="replace")
    if len(re.findall(r"[\n\ufffe][0-9]+ |[ \ufffe][0-9]+\r", text)) < MIN_NUMBERED_LINES:
        return text
    numbers = list(EDGE_NUMBER.finditer(text))
    if not counts_up(numbers):
        return text

    def box(offset: int) -> Any:
        units = len(text[:offset].encode("utf-16-le")) // 2
        return textpage.get_charbox(max(raw.FPDFText_GetCharIndexFromTextIndex(textpage, units), 0))

    lines = [line for line in re.finditer(r"[^\W\d][^\r\n\ufffe]*[^\W\d]", text) if len(line.group().split()) > 5]
    if len(lines) < MIN_NUMBERED_LINES:
        return text
    left = min(box(line.start())[0] for line in lines) - MARGIN_POINTS
    right = max(box(line.end() - 1)[2] for line in lines) + MARGIN_POINTS
    outside = [each for each in numbers if not left < box(each.start() + len(each.group().strip()) - 1)[2] < right]
    if not counts_up(outside) or len(outside) > 2 * len(lines):
        return text
    answer.qualify("Line numbers in the margins were left out.")
    values = set(map(value, outside))
    for number in reversed(outside):
        if values & {value(number) - 1, value(number) + 1}:
            text = text[: number.start()] + text[number.end() :]
    return text


def counts_up(numbers: list[re.Match[str]]) -> bool:
    return sum(value(after) == value(before) + 1 for before, after in pairwise(numbers)) >= MIN_NUMBERED_LINES


def value(number: re.Match[str]) -> int:
    return int(number.group())


def is_scan(page: Any, text: str) -> bool:
    """Whether a picture covers the page. Text that lies with such a picture is someone's earlier OCR."""
    count = raw.FPDFPage_CountObjects(page)
    if not text.strip():
        return bool(count)
    if len(text) < STAMP_CHARACTERS:
        pictures = page.get_objects([raw.FPDF_PAGEOBJ_IMAGE], max_depth=1)
    else:
        ends = (raw.FPDFPage_GetObject(page, index) for index in (0, count - 1))
        images = (end for end in ends if raw.FPDFPageObj_GetType(end) == raw.FPDF_PAGEOBJ_IMAGE)
        pictures = (pdfium.PdfObject(image, page=page, pdf=page.pdf) for image in images)
    areas = ((right - left) * (top - bottom) for left, bottom, right, top in (each.get_bounds() for each in pictures))
    return any(area > 0.7 * page.get_width() * page.get_height() for area in areas)


def recognise(page: Any, answer: Answer) -> str:
    if not shutil.which("tesseract"):
        answer.facts["provisional"] = True
        answer.omit("OCR is not available: the sandbox has no tesseract.")
        return ""
    image = io.BytesIO()
    picture(page, OCR_PIXELS, grayscale=True).save(image, "PPM")
    os.environ["OMP_THREAD_LIMIT"] = "1"
    try:
        command = ["tesseract", "-", "-"]
        done = subprocess.run(command, input=image.getvalue(), capture_output=True, timeout=OCR_SECONDS, check=True)
    except subprocess.SubprocessError:
        answer.facts["provisional"] = True
        answer.omit(f"OCR failed, or took more than {OCR_SECONDS} s for a page.")
        return ""
    answer.facts["extractor"] = answer.facts["extractor"].removesuffix(", tesseract") + ", tesseract"
    return done.stdout.decode(errors="replace").strip()


def picture(page: Any, pixels: int, *, grayscale: bool = False) -> Any:
    return page.render(scale=pixels / max(*page.get_size(), 1), grayscale=grayscale).to_pil()


def listed(numbers: list[int]) -> str:
    more = f" and {len(numbers) - 8} more" if len(numbers) > 8 else ""
    return f"page{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers[:8]))}{more}"
