"""Opens a source in the sandbox, and chooses what of it to show."""

import re

from isaes.literature.passages import best_passages
from isaes.runtime.service import Runtime
from isaes.sdk.errors import BadInput
from isaes.sdk.extraction import Extraction
from isaes.sdk.source import Shown, Source, Work
from isaes_protos.common.v1.common_pb2 import Actor
from isaes_protos.executor.v1.executor_pb2 import ExtractRequest
from isaes_protos.literature.v1.literature_pb2 import Reading, ReadRequest

STRETCH_CHARACTERS = 6000
PASSAGE_BYTES = 1600
OWN_REPORT = re.compile(
    r"analysed\s+with\s+ISAES\b|\bisaes_version\b|Only\s+the\s+listed\s+checks\s+were\s+made\.\s+They\s+do\s+not\s+show"
)
"""Every report of ours has one of these, in whatever format it was saved."""


async def read(runtime: Runtime, request: ReadRequest, actor: Actor) -> Reading:
    source, extraction, size = await open_source(runtime, Source.model_validate_json(request.source_json), actor)
    images: dict[int, str] = {}
    if request.image_pages:
        for page in request.image_pages:
            _require_page(source, page)
        order = ExtractRequest(content_sha256=source.sha256, image_pages=request.image_pages, images_only=True)
        pictured = await runtime.peers.executor.extract(order, actor)
        pictures = await runtime.blobs.load(actor.project, pictured.extraction_sha256, Extraction)
        if not pictures.images:
            raise BadInput(f"No page of {source.id} could be pictured. {' '.join(pictures.limitations)}")
        images, size = {image.page: image.sha256 for image in pictures.images}, size + pictured.size
    if request.query:
        spans = [(each.start, each.end) for each in best_passages(extraction, request.query, PASSAGE_BYTES)]
    elif images and not (request.page or request.offset):
        spans = []
    else:
        spans = _stretch(source, extraction, request.page, request.offset)
    shown = Shown(source=source.id, spans=tuple(spans), images=images)
    return Reading(source_json=source.model_dump_json(), shown_json=shown.model_dump_json(), size=size)


async def open_source(runtime: Runtime, source: Source, actor: Actor) -> tuple[Source, Extraction, int]:
    """The source with what its content says of it, that content, and the bytes newly stored."""
    if source.extraction_sha256:
        return source, await runtime.blobs.load(actor.project, source.extraction_sha256, Extraction), 0
    name = source.name if source.kind == "material" else ""
    order = ExtractRequest(content_sha256=source.sha256, name=name, content_type=source.content_type)
    extracted = await runtime.peers.executor.extract(order, actor)
    extraction = await runtime.blobs.load(actor.project, extracted.extraction_sha256, Extraction)
    work, doi, limitations = source.work, extraction.doi.lower(), [*source.limitations, *extraction.limitations]
    if work.basis == "unresolved" and (extraction.title or doi):
        work = Work(title=extraction.title, doi=work.doi or doi, basis="document")
    elif doi and doi not in (work.doi, *work.identifiers):
        work = work.model_copy(update={"identifiers": (*work.identifiers, doi)})
        limitations.append(f"The document gives the DOI {doi}, which its lead does not, so it may be another work.")
    known = {
        "work": work,
        "extraction_sha256": extracted.extraction_sha256,
        "pages": extraction.pages,
        "abstract_only": extraction.abstract_only,
        "own_report": bool(OWN_REPORT.search(extraction.text)),
        "limitations": tuple(limitations),
    }
    return source.model_copy(update=known), extraction, extracted.size


def _stretch(source: Source, extraction: Extraction, page: int, offset: int) -> list[tuple[int, int]]:
    """From the page or offset on, divided where a page ends, and stopping between words."""
    text, last = extraction.text, len(extraction.text)
    if page:
        _require_page(source, page)
        if not (blocks := [block for block in extraction.blocks if block.page == page]):
            raise BadInput(f"No text was extracted from page {page} of {source.id}. {' '.join(source.limitations)}")
        offset, last = max(offset, blocks[0].start), blocks[-1].end
    if offset > last:
        raise BadInput(f"That text of {source.id} ends at offset {last}.")
    end = min(offset + STRETCH_CHARACTERS, last)
    if end < last and (gaps := list(re.compile(r"\s").finditer(text, end - 200, end))):
        end = gaps[-1].end()
    starts = [offset, *(block.start for block in extraction.blocks if block.page and offset < block.start < end)]
    return [span for span in zip(starts, [*starts[1:], end], strict=True) if span[0] < span[1]]


def _require_page(source: Source, page: int) -> None:
    if not source.pages:
        raise BadInput(f"{source.id} has no pages; read it by `query` or `offset`.")
    if not 1 <= page <= source.pages:
        raise BadInput(f"{source.id} has pages 1 to {source.pages}.")
