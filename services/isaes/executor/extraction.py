"""Reads a source in a sandbox, once. The worker has parsed hostile bytes, so its answer is checked like them."""

import asyncio
import json
import struct
from collections.abc import Mapping
from pathlib import PurePosixPath

from isaes.executor.inside import source
from isaes.executor.jobs import Job, Result
from isaes.executor.pool import Pool
from isaes.executor.profiles import profile
from isaes.runtime.idempotency import once
from isaes.runtime.service import Runtime
from isaes.sdk.errors import BadInput
from isaes.sdk.extraction import MAX_CHARACTERS, MAX_IMAGES, MAX_PAGES, Extraction, PageImage
from isaes.sdk.record import sha256
from isaes_protos.executor.v1.executor_pb2 import Extracted, ExtractRequest

PRELOAD: tuple[str, ...] = (
    "pypdfium2",
    "PIL.Image",
    "PIL.PngImagePlugin",
    "lxml.etree",
    "csv",
    "html",
    "subprocess",
    "pkgutil",
)
PRELOAD += ("encodings.utf_8_sig", "encodings.utf_16_le")
MODULES = ("extract", "extract_answer", "extract_markup", "extract_pdf", "extract_text")
MAIN = b"from extracting.extract import main; main()"
SECONDS = 120
OUTPUT_BYTES = 64 << 20
MAX_IMAGE_PIXELS = 2000
PNG_OPENING = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
LABELS = {
    "pdf": {"application/pdf", ".pdf"},
    "html": {"text/html", "application/xhtml+xml", ".html", ".htm"},
    "xml": {"application/xml", "text/xml", ".xml", ".nxml"},
    "text": {"text/plain", "text/markdown", "text/csv", ".txt", ".md", ".csv", ".tsv"},
}


class Provisional(Exception):
    """A result that another try might better, and so is not remembered."""

    def __init__(self, extracted: Extracted) -> None:
        self.extracted = extracted


async def extract(runtime: Runtime, pool: Pool, request: ExtractRequest, project: str) -> Extracted:
    """Raises NoSandbox with the remedy. Whatever is wrong with the bytes is a limitation of the extraction."""
    blobs, pages = runtime.blobs, sorted(set(request.image_pages))
    if len(pages) > MAX_IMAGES:
        raise BadInput(f"At most {MAX_IMAGES} pages can be pictured at a time, not {len(pages)}.")
    bounds = {"max_pages": MAX_PAGES, "max_characters": MAX_CHARACTERS, "max_images": MAX_IMAGES}
    order = json.dumps({"image_pages": pages, "images_only": request.images_only, **bounds}).encode()
    code = {"main.py": MAIN, **{f"extracting/{name}.py": source(f"{name}.py") for name in MODULES}}

    async def work() -> tuple[Extracted, list[str]]:
        inputs = {"order.json": order, "source": await asyncio.to_thread(blobs.read, project, request.content_sha256)}
        result = await pool.run(Job(profile(runtime.settings, PRELOAD), SECONDS, OUTPUT_BYTES, inputs, code))
        extraction, provisional = await asyncio.to_thread(accept, result, pages)
        contents = [extraction.canonical(), *(result.files[f"{image.page}.png"] for image in extraction.images)]
        digests = await blobs.put(project, contents)
        extracted = Extracted(extraction_sha256=digests[0], size=sum(map(len, contents)), image_sha256=digests[1:])
        if provisional:
            raise Provisional(extracted)
        return extracted, digests

    key = f"{request.content_sha256}/{sha256(b''.join([order, *code.values()]))}"
    try:
        extracted = await once(runtime.database, project, key, Extracted, work)
    except Provisional as result:
        extracted = result.extracted
    if request.name or request.content_type:
        extraction = await blobs.load(project, extracted.extraction_sha256, Extraction)
        if mislabelled := _mislabelled(request, extraction):
            noted = extraction.model_copy(update={"limitations": [mislabelled, *extraction.limitations]})
            extracted.extraction_sha256 = await blobs.save(project, noted)
    return extracted


def accept(result: Result, pages: list[int]) -> tuple[Extraction, bool]:
    """The extraction, and whether it is provisional."""
    if result.failure:
        last_words = "".join(result.outcome.stderr.strip().splitlines()[-1:])[:200]
        return _unread(f"{result.failure[:200]} {last_words}".strip()), True
    try:
        answer = dict(json.loads(result.files["answer.json"]))
        provisional = bool(answer.pop("provisional", False))
        extraction = Extraction.model_validate(answer | {"images": _images(result.files, pages)})
        _check(extraction)
    except (KeyError, TypeError, ValueError, RecursionError, struct.error):
        return _unread("The worker gave no valid answer."), True
    return extraction, provisional


def _check(extraction: Extraction) -> None:
    text, blocks, limitations = extraction.text, extraction.blocks, extraction.limitations
    edges = [0, *(edge for block in blocks for edge in (block.start, block.end)), len(text)]
    if edges != sorted(edges) or any(text[a:b].strip() for a, b in zip(edges[::2], edges[1::2], strict=True)):
        raise ValueError("The blocks do not cover the text in order.")
    if any(block.page and block.page > min(extraction.pages or 0, MAX_PAGES) for block in blocks):
        raise ValueError("A block is on no page.")
    if len(limitations) > 30 or any(len(each) > 300 for each in limitations) or len(extraction.links) > 500:
        raise ValueError("Too much.")
    places = {(block.start, block.end) for block in blocks if block.kind == "table"}
    for table in extraction.tables:
        written = "\n".join(" | ".join(row) for row in table.rows).strip()
        if (table.start, table.end) not in places or not text.startswith(written, table.start, table.end):
            raise ValueError("A table differs from the text.")
        places.remove((table.start, table.end))
    extraction.canonical()  # A lone surrogate cannot be written.


def _images(files: Mapping[str, bytes], pages: list[int]) -> list[PageImage]:
    images = []
    for page in pages:
        if content := files.get(f"{page}.png"):
            width, height = struct.unpack_from(">II", content, len(PNG_OPENING))
            if not content.startswith(PNG_OPENING) or max(width, height) > MAX_IMAGE_PIXELS:
                raise ValueError(page)
            images.append(PageImage(page=page, sha256=sha256(content), width=width, height=height))
    return images


def _unread(reason: str) -> Extraction:
    return Extraction(format="unknown", limitations=[f"Nothing was extracted. {reason}"])


def _mislabelled(request: ExtractRequest, extraction: Extraction) -> str:
    labels = {request.content_type.partition(";")[0].strip().lower(), PurePosixPath(request.name).suffix.lower()}
    found = "text" if extraction.format in ("markdown", "csv") else extraction.format
    wrong = [kind for kind, names in LABELS.items() if kind != found and labels & names]
    if not wrong or found == "unknown":
        return ""
    hint = (
        " It may be a sign-in or error page in place of the document." if (wrong[0], found) == ("pdf", "html") else ""
    )
    return f"The file is labelled as {wrong[0].upper()} but holds {found.upper()}, and was read as that.{hint}"
