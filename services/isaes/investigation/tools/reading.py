"""The tools that read a source and cite it."""

import json
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from isaes.document.cited import printed_figure
from isaes.investigation import outline, sources
from isaes.investigation.briefing import of_citation, of_source
from isaes.investigation.case import Case
from isaes.investigation.entries import Gains
from isaes.investigation.tools.tool import AnyTool, Arguments, Done, Text, Tool
from isaes.sdk.errors import BadInput
from isaes.sdk.extraction import MAX_CHARACTERS, MAX_IMAGES, Extraction
from isaes.sdk.source import Citation, FigureValue, Shown, Source
from isaes_protos.literature.v1.literature_pb2 import CiteRequest, ReadRequest

Page = Annotated[int, Field(ge=1, lt=2**31)]


class Read(Arguments):
    source: str
    query: str = Field("", max_length=300)
    page: Page | None = None
    offset: int = Field(0, ge=0, le=MAX_CHARACTERS)


class ReadOrView(Read):
    images: list[Page] = Field([], max_length=MAX_IMAGES, description="PDF pages to see.")


async def read(case: Case, arguments: Read) -> Done:
    request = ReadRequest(
        source_json=(await sources.source_of(case, arguments.source)).model_dump_json(),
        query=arguments.query,
        page=arguments.page,
        offset=arguments.offset,
        image_pages=dict.fromkeys(arguments.images if isinstance(arguments, ReadOrView) else ()),
    )
    reading = await case.runtime.peers.literature.read(request, case.actor)
    source, downloaded = await sources.identified(case, Source.model_validate_json(reading.source_json))
    shown = Shown.model_validate_json(reading.shown_json)
    assert source.extraction_sha256
    extraction = await case.runtime.blobs.load(case.actor.project, source.extraction_sha256, Extraction)
    result: outline.Item = {"source": source.id, "characters": len(extraction.text)}
    if shown.spans and not arguments.query and shown.spans[-1][1] < len(extraction.text):
        result["next_offset"] = shown.spans[-1][1]
    if shown.images:
        result["images_of_pages"] = list(shown.images)
    about = {name: each for name, each in of_source(source).items() if name != "id"}
    if source.limitations:
        about["limitations"] = source.limitations
    result |= outline.fenced(about | {"passages": [_passage(extraction, *span) for span in shown.spans]})
    # Reading the same again is no new evidence, so it leaves a presentation current.
    gains = Gains(source=source, shown=shown if shown.images or shown not in case.state.shown else None)
    return Done(result, f"Read {source.id}", gains, {"artifact_bytes": reading.size, "download_bytes": downloaded})


def _passage(extraction: Extraction, start: int, end: int) -> outline.Item:
    marks = {"page": extraction.block_at(start).page, "approximate": extraction.is_approximate(start, end)}
    return {name: each for name, each in marks.items() if each} | {"offset": start, "text": extraction.text[start:end]}


class Cite(Arguments):
    source: str
    quote: Text
    whole_table: bool = False


class Estimate(Arguments):
    page: Page
    value: float
    uncertainty: float = Field(gt=0)
    unit: str | None = Field(None, max_length=60, pattern=r"^[^\d\s]\S*( [^\d\s]\S*)?$|^1/\S+$")
    method: Text = Field(max_length=300)


class CiteOrEstimate(Arguments):
    source: str
    quote: Text | None = None
    whole_table: bool = False
    figure: Estimate | None = Field(None, description="Instead: a value that you read off a page image.")


async def cite(case: Case, arguments: Cite | CiteOrEstimate) -> Done:
    source, citation_id = await sources.source_of(case, arguments.source), f"Q{len(case.state.citations) + 1}"
    figure = arguments.figure if isinstance(arguments, CiteOrEstimate) else None
    if figure and not arguments.quote:
        citation = _from_figure(case, citation_id, source, figure)
    elif arguments.quote and not figure:
        request = CiteRequest(
            citation_id=citation_id,
            source_json=source.model_dump_json(),
            spans_json=json.dumps(await sources.spans_shown(case, source)),
            quote=arguments.quote,
            whole_table=arguments.whole_table,
        )
        cited = await case.runtime.peers.literature.cite(request, case.actor)
        citation = Citation.model_validate_json(cited.citation_json)
    else:
        raise BadInput("Give either `quote` or `figure`.")
    earlier = (
        each for each in case.state.citations.values() if each.model_copy(update={"id": citation_id}) == citation
    )
    citation = next(earlier, citation)
    source, downloaded = await sources.identified(case, source)
    result: outline.Item = {"id": citation.id}
    if citation.figure:
        result["write_as"] = f"{{{{{citation.id}.value}}}}"
    if source.work.standing == "retracted":
        result["retracted"] = True
    note = f"{citation.id} cites {source.id}" + (f": {printed_figure(citation)}" if citation.figure else "")
    gains = Gains(source=source, citation=citation)
    return Done(result | outline.fenced(of_citation(citation)), note, gains, {"download_bytes": downloaded})


def _from_figure(case: Case, citation_id: str, source: Source, estimate: Estimate) -> Citation:
    if not (image := case.state.inspected.get((source.id, estimate.page))):
        raise BadInput(
            f"You have not seen page {estimate.page} of {source.id}. Ask literature_read for its image, look at it, "
            "and cite it in a later reply."
        )
    figure = FigureValue(**estimate.model_dump(exclude={"page"}), image_sha256=image)
    return Citation(
        id=citation_id,
        source=source.id,
        source_sha256=source.sha256,
        quote="",
        page=estimate.page,
        figure=figure,
        approximate=True,
    )


def _can_have_sources(case: Case) -> bool:
    return case.policy.online_research or bool(case.materials)


_READ: AnyTool = Tool(
    "literature_read",
    "Read a source (S1) or a lead's abstract (L1): the best passages for `query`, else from `page` or `offset`.",
    Read,
    read,
    useful=lambda case: _can_have_sources(case) and not case.sees_images,
)
_CITE: AnyTool = Tool(
    "literature_cite",
    "Get a citation for exact words that you have read. A claim that cites it may use its words and numbers; "
    'to compare them, give method `reference` "citation":"Q1".',
    Cite,
    cite,
    useful=_READ.useful,
)
TOOLS: tuple[AnyTool, ...] = (
    _READ,
    _CITE,
    *(
        replace(tool, arguments=arguments, useful=lambda case: _can_have_sources(case) and case.sees_images)
        for tool, arguments in ((_READ, ReadOrView), (_CITE, CiteOrEstimate))
    ),
)
