"""What an investigation has gathered so far, for its owner. Everything is found by id, and nothing by hash."""

import re
from collections.abc import AsyncIterator, Sequence
from typing import Any

from sqlalchemy import Row

from isaes.investigation.case import Case
from isaes.investigation.entries import ENTRY
from isaes.investigation.outcomes import as_it_stands
from isaes.investigation.presenting import conclusions_of
from isaes.investigation.progress import describe
from isaes.sdk.errors import NotFound
from isaes_protos.investigation.v1.investigation_pb2 import AnalysisListing, Evidence, PageImage, Progress

_NAME = re.compile(r"(?P<id>[AS][0-9]{1,9})(?:\.(?P<form>json|original)|-(?P<picture>[0-9]{1,9})\.png)")


async def evidence_of(case: Case, rows: Sequence[Row[Any]]) -> Evidence:
    state = case.state
    job = await case.runtime.database.read(lambda connection: as_it_stands(connection, case.row, state))
    conclusions = conclusions_of(
        state, status=case.row.status, sources=list(case.sources.values()), missing_stages=state.missing_stages, **job
    )
    entries = ((row, ENTRY.validate_json(row.entry)) for row in rows)
    return Evidence(
        conclusions_json=conclusions.model_dump_json(),
        analyses=(
            AnalysisListing(
                id=analysis.id,
                title=analysis.title,
                method=analysis.method,
                dataset=analysis.dataset,
                status=analysis.status,
                origin=analysis.origin,
                findings=[finding.status for finding in analysis.findings],
            )
            for analysis in await case.analyses(case.analysis_ids)
        ),
        page_images=(PageImage(source=source, page=page) for source, page in sorted(_page_images(case))),
        timeline=(
            Progress(sequence=row.sequence, kind=entry.kind, text=text, at=row.at)
            for row, entry in entries
            if (text := describe(entry))
        ),
    )


async def evidence_file(case: Case, name: str) -> AsyncIterator[bytes]:
    digest, asked = None, _NAME.fullmatch(name)
    if asked and asked["id"] in case.analysis_ids:
        analysis = await case.analysis(asked["id"])
        if asked["form"] == "json":
            yield analysis.canonical()
            return
        if asked["picture"] and analysis.program:
            drawn = dict(enumerate((each.png_sha256 for each in analysis.program.compositions), 1))
            digest = drawn.get(int(asked["picture"]))
    elif asked and (source := case.sources.get(asked["id"])):
        if asked["picture"]:
            digest = _page_images(case).get((source.id, int(asked["picture"])))
        else:
            digest = source.extraction_sha256 if asked["form"] == "json" else source.sha256
    if not digest:
        raise NotFound(f"Investigation {case.row.id} has no evidence named {name[:100]!r}.")
    async for data in case.runtime.blobs.stream(case.actor.project, digest):
        yield data


def _page_images(case: Case) -> dict[tuple[str, int], str]:
    return {(shown.source, page): image for shown in case.state.shown for page, image in shown.images.items()}
