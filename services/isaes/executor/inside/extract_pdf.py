"""A PDF's text by page, pictures of chosen pages, and OCR for pages that are only pictures."""

import io
import os
import re
import shutil
import subprocess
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
            text = page.get_textpage().get_text_range(errors="replace")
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
