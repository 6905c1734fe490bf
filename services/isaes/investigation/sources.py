"""Finds the source that a tool call names, and keeps what is known of its work up to date."""

from collections.abc import Iterator

from isaes.investigation.case import Case
from isaes.investigation.support import marks
from isaes.investigation.tools.search import lead_of
from isaes.sdk.discovery import Lead, Search
from isaes.sdk.errors import BadInput
from isaes.sdk.extraction import Block, Extraction
from isaes.sdk.source import Source, Work
from isaes_protos.literature.v1.literature_pb2 import IdentifyRequest


async def source_of(case: Case, name: str) -> Source:
    """A lead's id names its abstract, which becomes a source when it is first used."""
    if name in case.sources:
        return case.sources[name]
    if name not in case.state.leads:
        known = f"they are {', '.join(case.sources)}" if case.sources else "retrieve one"
        raise BadInput(f"There is no source {name[:80]!r}; {known}.")
    if earlier := next((each for each in case.sources.values() if (each.kind, each.lead) == ("abstract", name)), None):
        return earlier
    lead = await lead_of(case, name)
    if not lead.abstract:
        raise BadInput(f"{name} has no abstract; retrieve it with literature_retrieve.")
    block = Block(kind="abstract", start=0, end=len(lead.abstract))
    extraction = Extraction(format="text", text=lead.abstract, blocks=[block], complete=True, abstract_only=True)
    content = lead.abstract.encode()
    digest, extracted = await case.runtime.blobs.put(case.actor.project, [content, extraction.canonical()])
    search = search_of(case, name)
    return Source(
        id=next_id(case),
        kind="abstract",
        name=name,
        sha256=digest,
        size=len(content),
        purpose=search.purpose,
        lead=name,
        retrieved_at=search.searched_at,
        work=Work.of(lead),
        extraction_sha256=extracted,
        abstract_only=True,
    )


async def spans_shown(case: Case, source: Source) -> list[tuple[int, int]]:
    """Of an abstract, the search has shown one passage already."""
    spans = [span for shown in case.state.shown if shown.source == source.id for span in shown.spans]
    if source.kind == "abstract":
        lead = await lead_of(case, source.name)
        if lead.passage and (start := lead.abstract.find(lead.passage)) >= 0:
            spans.append((start, start + len(lead.passage)))
    return spans


async def identified(case: Case, source: Source, spent_bytes: int = 0) -> tuple[Source, int]:
    """The source with its retractions and corrections, looked up once if the policy allows; and the bytes it took."""
    earlier = case.sources.get(source.id)
    if earlier and earlier.extraction_sha256:
        return source, 0
    work, downloaded, room = source.work, 0, case.budget.left("download_bytes") - spent_bytes
    if case.policy.online_research and work.doi and room > 0:
        request = IdentifyRequest(
            key=case.key,
            work_json=work.model_dump_json(),
            domain_allowlist=case.policy.domain_allowlist,
            max_download_bytes=room,
        )
        answer = await case.runtime.peers.literature.identify(request, case.actor)
        work, downloaded = Work.model_validate_json(answer.work_json), answer.download_bytes
    # A copy from another address is no less retracted.
    for listed in (Work.of(lead) for lead in leads(case) if lead.retracted):
        if marks(listed) & marks(work):
            work = work.model_copy(update={"standing": "retracted", "notices": listed.notices})
    return source.model_copy(update={"work": work}), downloaded


def next_id(case: Case) -> str:
    return f"S{len(case.sources) + 1}"


def leads(case: Case) -> Iterator[Lead]:
    """Without their abstracts."""
    return (lead for search in _searches(case) for lead in search.leads)


def search_of(case: Case, lead_id: str) -> Search:
    return next(search for search in _searches(case) if any(lead.id == lead_id for lead in search.leads))


def _searches(case: Case) -> Iterator[Search]:
    return (decision.search for decision in case.state.decisions if decision.search)
